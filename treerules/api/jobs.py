"""One run of training, in memory or on an engine, with the score that goes with it."""

import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from treerules.data.scoring import read_labelled, stream_labelled
from treerules.data.timeline import split_by_time
from treerules.data.training import read_training, scan_training
from treerules.feedback import collecting_notes, progress
from treerules.learn.cautions import point_out_risks
from treerules.learn.fitting import fit, refits
from treerules.learn.settings import Settings
from treerules.model.core import RuleModel
from treerules.model.risk import with_risk
from treerules.model.schema import Label, Schema
from treerules.model.table import Dataset
from treerules.review.assess import Trial, assess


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
        validation = self._validation(data.schema)
        progress("Learning")
        model = with_risk(fit(data, self.settings, validation), self.positive, self.cutoff)
        point_out_risks(model, data)
        if latest is not None:
            return assess(model, data, test=latest, method=method)
        return self._scored(model, data, *(refits(data, self.settings, validation) if self.assess else ()))

    def on_files(self, cut_points: int | None) -> RuleModel:
        from treerules.large.files import FileEngine
        from treerules.large.learning import FEWEST_SCORED, EngineLearner

        scan = scan_training(self.data, **self.columns)
        with closing(FileEngine(scan)) as files:
            learner = EngineLearner(files, self.settings, self._validation(scan.schema), cut_points)
            model = with_risk(learner.fit(), self.positive, self.cutoff)
            point_out_risks(model, next(learner.datasets(files.blocks())))
            rows = learner.datasets(files.blocks())
            if not self.assess or self.test is not None or scan.n_rows < FEWEST_SCORED:
                return self._scored(model, rows)
            with collecting_notes(show=False):
                refit = learner.fit(for_scoring=True)
            trials = ((refit, held) for held in learner.datasets(files.blocks(), held_out=True))
            return self._scored(model, rows, "a holdout of 20%", trials)

    def on_spark(self, cut_points: int | None) -> RuleModel:
        from treerules.large.learning import EngineLearner
        from treerules.large.spark import SparkEngine, spark_errors
        from treerules.large.spark_schema import describe

        with spark_errors(), closing(SparkEngine(describe(self.data, **self.columns))) as cluster:
            learner = EngineLearner(cluster, self.settings, self._validation(cluster.schema), cut_points)
            return self._scored(with_risk(learner.fit(), self.positive, self.cutoff), None)

    def _reading(self) -> dict[str, Any]:
        return {"weight": self.columns["weight"], "options": self.columns["options"]}

    def _validation(self, schema: Schema) -> Dataset | None:
        if self.validation is None:
            return None
        rows = read_labelled(self.validation, schema.columns, schema.target, **self._reading())
        if schema.is_regression:
            return rows
        # No pruning can get a class right that training never saw.
        return replace(rows, target=schema.target).take(rows.y < len(schema.classes))

    def _scored(
        self,
        model: RuleModel,
        data: Dataset | Iterable[Dataset] | None,
        method: str = "",
        trials: Iterable[Trial] = (),
    ) -> RuleModel:
        if self.test is not None:
            test = stream_labelled(self.test, model.inputs, model.schema.target, **self._reading())
            return assess(model, data, test=test, method=file_name(self.test) or "the test rows")
        if not self.assess:
            return model
        assert model.training
        positive = model.training.positive
        trials = ((with_risk(refit, positive, self.cutoff), rows) for refit, rows in trials)
        return assess(model, data, trials=trials, method=method)


def file_name(data: Any) -> str:
    return Path(data).name if isinstance(data, str | os.PathLike) else ""
