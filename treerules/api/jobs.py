"""One run of training, in memory or on an engine, with the score that goes with it."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from treerules.api.held_out import HeldOutReader
from treerules.api.options import RunOptions, TableRequest, TrainRequest, is_spark_frame
from treerules.data.options import ReadOptions, Roles
from treerules.data.sources import fetched, source_name
from treerules.data.sources.files import is_path
from treerules.data.sources.frames import is_column
from treerules.data.timeline import split_by_time
from treerules.data.training import read_training, scan_training, with_target
from treerules.errors import TreerulesError
from treerules.feedback import progress
from treerules.learn.cautions import point_out_risks
from treerules.learn.fitting import fit_observations, refits
from treerules.learn.settings import Settings
from treerules.learn.validation.folds import Observations
from treerules.learn.validation.overlap import CountCopies, count_copies
from treerules.model.core import RuleModel
from treerules.model.risk import with_risk
from treerules.model.schema import Schema
from treerules.model.table import Dataset
from treerules.review.assess import Refit, assess

if TYPE_CHECKING:
    from treerules.large.engine import Engine
    from treerules.large.learning import EngineLearner


TEST_SIZE = 0.2


class Job:
    """The checked parts of one call of `train`."""

    def __init__(self, request: TrainRequest) -> None:
        self.settings, self.run = request.part(Settings), request.part(RunOptions)
        data, self.roles, self.reading = training_table(request)
        self.data = fetched(data, self.reading)

    def in_memory(self) -> RuleModel:
        latest, method = None, ""
        if self.run.split_by is None:
            data = read_training(self.data, self.roles, self.reading)
        else:
            share = self.run.test_size or TEST_SIZE
            data, latest, method = split_by_time(
                self.data, self.run.split_by, share, self.roles, self.reading
            )
        reader = self._reader(data.schema, partial(count_copies, training=[data]))
        validation = None if self.run.validation is None else reader.validation(self.run.validation)
        progress("Learning")
        rows = Observations.of(data, examine=self.settings.weighs_evidence)
        model = with_risk(
            fit_observations(rows, self.settings, validation), self.settings.positive, self.run.cutoff
        )
        point_out_risks(model, data)
        if latest is not None:
            return assess(model, data, test=latest, method=method)

        def trials() -> tuple[str, Iterable[Refit]]:
            examined = rows if self.settings.weighs_evidence else Observations.of(data)
            return refits(examined, self.settings, validation)

        return self._scored(model, data, reader, trials)

    def on_files(self) -> RuleModel:
        from treerules.large.files import FileEngine
        from treerules.large.learning import FEWEST_SCORED

        def trials() -> tuple[str, Iterable[Refit]]:
            if files.n_rows < FEWEST_SCORED or (refit := learner.refit()) is None:
                return "", ()
            held_out = learner.datasets(files.blocks(), held_out=True)
            return "a holdout of 20%", ((refit, held) for held in held_out)

        with closing(FileEngine(scan_training(self.data, self.roles, self.reading))) as files:
            learner, reader = self._on_engine(files)
            model = with_risk(learner.fit(), self.settings.positive, self.run.cutoff)
            point_out_risks(model, next(learner.datasets(files.blocks())))
            return self._scored(model, learner.datasets(files.blocks()), reader, trials)

    def on_spark(self) -> RuleModel:
        from treerules.large.spark import SparkEngine, spark_errors
        from treerules.large.spark_schema import describe

        with spark_errors(), closing(SparkEngine(describe(self.data, self.roles, self.reading))) as cluster:
            learner, reader = self._on_engine(cluster)
            model = with_risk(learner.fit(), self.settings.positive, self.run.cutoff)
            return self._scored(model, None, reader, lambda: ("", ()))

    def _on_engine(self, engine: "Engine") -> tuple["EngineLearner", HeldOutReader]:
        from treerules.large.learning import EngineLearner, engine_copies

        reader = self._reader(engine.schema, partial(engine_copies, engine))
        validation = None if self.run.validation is None else reader.validation(self.run.validation)
        return EngineLearner(engine, self.settings, validation, self.run.cut_points), reader

    def _reader(self, schema: Schema, copies: CountCopies) -> HeldOutReader:
        return HeldOutReader(schema, self.roles.weight, self.reading, copies)

    def _scored(
        self,
        model: RuleModel,
        data: Dataset | Iterable[Dataset] | None,
        reader: HeldOutReader,
        refitted: Callable[[], tuple[str, Iterable[Refit]]],
    ) -> RuleModel:
        """The model with its score: on the test if there is one and training did not see it, or by refits."""
        if self.run.test is not None and (test := reader.test(self.run.test, model)) is not None:
            return assess(
                model, data, test=test, method=source_name(self.run.test, self.reading) or "the test rows"
            )
        if not self.run.assess and self.run.test is None:
            return model
        assert model.training
        positive, (method, trials) = model.training.positive, refitted()
        trials = ((with_risk(refit, positive, self.run.cutoff), rows) for refit, rows in trials)
        return assess(model, data, trials=trials, method=method)


def training_table(request: TableRequest) -> tuple[Any, Roles, ReadOptions]:
    """The table and how to read it. A target that was given as values becomes one of its columns."""
    data, roles = request.data, request.part(Roles)
    if is_column(roles.target):
        if is_path(data) or is_spark_frame(data):
            raise TreerulesError(
                "With a file, a database or a Spark frame, give the target as the name of a column."
            )
        data, name = with_target(data, roles.target)
        roles = replace(roles, target=name)
    return data, roles, request.part(ReadOptions)
