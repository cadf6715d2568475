"""One run of training, in memory or on an engine, with the score that goes with it."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treerules.api.held_out import HeldOutReader
from treerules.data.timeline import split_by_time
from treerules.data.training import read_training, scan_training
from treerules.feedback import progress
from treerules.learn.cautions import point_out_risks
from treerules.learn.fitting import fit_observations, refits
from treerules.learn.settings import Settings
from treerules.learn.validation.folds import Observations
from treerules.learn.validation.overlap import CountCopies, count_copies
from treerules.model.core import RuleModel
from treerules.model.risk import with_risk
from treerules.model.schema import Label, Schema
from treerules.model.table import Dataset
from treerules.review.assess import Refit, assess

if TYPE_CHECKING:
    from treerules.large.engine import Engine
    from treerules.large.learning import EngineLearner


@dataclass(frozen=True, eq=False)
class Job:
    """See `train`. `columns` holds the arguments of `read_training`."""

    data: Any
    columns: dict[str, Any]
    settings: Settings
    validation: Any
    test: Any
    assess: bool
    positive: Label | None
    cutoff: float | None

    def in_memory(self, split_by: str | None, test_size: float) -> RuleModel:
        latest, method = None, ""
        if split_by is None:
            data = read_training(self.data, **self.columns)
        else:
            data, latest, method = split_by_time(self.data, split_by, test_size, **self.columns)
        reader = self._reader(data.schema, partial(count_copies, training=[data]))
        validation = None if self.validation is None else reader.validation(self.validation)
        progress("Learning")
        rows = Observations.of(data, examine=self.settings.weighs_evidence)
        model = with_risk(fit_observations(rows, self.settings, validation), self.positive, self.cutoff)
        point_out_risks(model, data)
        if latest is not None:
            return assess(model, data, test=latest, method=method)

        def trials() -> tuple[str, Iterable[Refit]]:
            examined = rows if self.settings.weighs_evidence else Observations.of(data)
            return refits(examined, self.settings, validation)

        return self._scored(model, data, reader, trials)

    def on_files(self, cut_points: int | None) -> RuleModel:
        from treerules.large.files import FileEngine
        from treerules.large.learning import FEWEST_SCORED

        def trials() -> tuple[str, Iterable[Refit]]:
            if files.n_rows < FEWEST_SCORED or (refit := learner.refit()) is None:
                return "", ()
            held_out = learner.datasets(files.blocks(), held_out=True)
            return "a holdout of 20%", ((refit, held) for held in held_out)

        with closing(FileEngine(scan_training(self.data, **self.columns))) as files:
            learner, reader = self._on_engine(files, cut_points)
            model = with_risk(learner.fit(), self.positive, self.cutoff)
            point_out_risks(model, next(learner.datasets(files.blocks())))
            return self._scored(model, learner.datasets(files.blocks()), reader, trials)

    def on_spark(self, cut_points: int | None) -> RuleModel:
        from treerules.large.spark import SparkEngine, spark_errors
        from treerules.large.spark_schema import describe

        with spark_errors(), closing(SparkEngine(describe(self.data, **self.columns))) as cluster:
            learner, reader = self._on_engine(cluster, cut_points)
            model = with_risk(learner.fit(), self.positive, self.cutoff)
            return self._scored(model, None, reader, lambda: ("", ()))

    def _on_engine(self, engine: "Engine", cut_points: int | None) -> tuple["EngineLearner", HeldOutReader]:
        from treerules.large.learning import EngineLearner, engine_copies

        reader = self._reader(engine.schema, partial(engine_copies, engine))
        validation = None if self.validation is None else reader.validation(self.validation)
        return EngineLearner(engine, self.settings, validation, cut_points), reader

    def _reader(self, schema: Schema, copies: CountCopies) -> HeldOutReader:
        return HeldOutReader(schema, self.columns["weight"], self.columns["options"], copies)

    def _scored(
        self,
        model: RuleModel,
        data: Dataset | Iterable[Dataset] | None,
        reader: HeldOutReader,
        refitted: Callable[[], tuple[str, Iterable[Refit]]],
    ) -> RuleModel:
        """The model with its score: on the test if there is one and training did not see it, or by refits."""
        if self.test is not None and (test := reader.test(self.test, model)) is not None:
            return assess(model, data, test=test, method=file_name(self.test) or "the test rows")
        if not self.assess and self.test is None:
            return model
        assert model.training
        positive, (method, trials) = model.training.positive, refitted()
        trials = ((with_risk(refit, positive, self.cutoff), rows) for refit, rows in trials)
        return assess(model, data, trials=trials, method=method)


def file_name(data: Any) -> str:
    return Path(data).name if isinstance(data, str | os.PathLike) else ""
