"""`train`: choosing an engine, learning, and scoring what was learned."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from treerules.api.model import Model
from treerules.api.options import field_names, is_spark_frame, read_options
from treerules.data.files import is_path
from treerules.data.options import ReadOptions, listed
from treerules.data.scoring import read_labelled, stream_labelled
from treerules.data.sources import estimate_size
from treerules.data.training import Names, read_training, scan_training
from treerules.errors import TreerulesError, suggestion
from treerules.feedback import collecting_notes, note, option, progress
from treerules.learn.cautions import point_out_risks
from treerules.learn.complexity import PruningPath
from treerules.learn.fitting import fit, refits
from treerules.learn.settings import Settings
from treerules.learn.source import MemorySource
from treerules.learn.trees import TreeLearner
from treerules.model.core import RuleModel
from treerules.model.risk import check_cutoff, with_risk
from treerules.model.schema import Label, Schema, value_text
from treerules.model.table import Dataset, Table
from treerules.review.assess import Trial
from treerules.review.assess import assess as assessed

ENGINES = ("auto", "memory", "duckdb")
MEMORY_LIMIT = "2GB"
TEST_SIZE = 0.2
# What training in memory needs at its peak for each cell: the table, its sorted copy, and a refit's.
_BYTES_A_CELL = 32
_COLUMN_OPTIONS = ("weight", "task", "ignore", "categorical", "keep")


def train(
    data: Any,
    target: str,
    *,
    weight: str | None = None,
    task: str | None = None,
    ignore: Names = (),
    categorical: Names = (),
    keep: Names = (),
    validation: Any = None,
    test: Any = None,
    split_by: str | None = None,
    test_size: float | None = None,
    assess: bool = False,
    positive: Label | None = None,
    cutoff: float | None = None,
    engine: str = "auto",
    memory_limit: str | int = MEMORY_LIMIT,
    cut_points: int | None = None,
    **options: Any,
) -> Model:
    """Learn rules that predict the column `target`.

    Args:
        data: A path or pattern, or a pandas, polars, Arrow or Spark table.
        validation: Rows to prune on, instead of rows split off from `data`.
        test: Rows to score on, which training never sees.
        split_by: A date column. The latest `test_size` of the rows are then the test.
        assess: Without a test, score by cross-validating the whole learner, as the command line does.
        options: Those of the learner, such as `algorithm` and `max_depth`, and those for reading tables.
    """
    settings, reading = _sorted(options)
    check_cutoff(cutoff)
    _check_agreement(settings, validation, test, split_by, test_size)
    columns = dict(zip(_COLUMN_OPTIONS, (weight, task, ignore, categorical, keep), strict=True))
    job = _Job(
        data,
        {"target": target, **columns, "options": reading},
        settings,
        validation,
        test,
        assess,
        positive,
        cutoff,
    )
    with collecting_notes() as notes:
        engine = _engine(data, engine, memory_limit, reading)
        if engine != "memory":
            model = job.on_engine(engine, cut_points, split_by)
        elif cut_points is not None:
            raise TreerulesError(
                f"Training in memory tries every value, so {option('cut_points')} does not apply. "
                f"Leave it out, or use {option('engine', 'duckdb')}."
            )
        else:
            model = job.in_memory(split_by, test_size or TEST_SIZE)
    assert model.training
    given = {
        **settings.given(),
        **columns,
        "split_by": split_by,
        "test_size": test_size,
        "cut_points": cut_points,
    }
    given["engine"] = None if engine == "memory" else engine
    record = replace(model.training, options=_as_json(given), source=_name(data, ""), notes=tuple(notes))
    return Model.of(replace(model, training=record))


def pruning_path(data: Any, target: str, **options: Any) -> PruningPath:
    """Each `ccp_alpha` at which the tree loses leaves, with the leaves and impurity that remain.

    The options are those of `train` that say how to read the data and grow the tree.
    """
    columns = {name: options.pop(name) for name in _COLUMN_OPTIONS if name in options}
    settings, reading = _sorted({**options, "prune": "none"})
    dataset = read_training(data, target=target, **columns, options=reading)
    return TreeLearner(MemorySource(dataset, settings), settings).path()


@dataclass(frozen=True, eq=False)
class _Job:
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
            data, latest, method = _split_by_time(self.data, self.columns, split_by, test_size)
        validation = self._validation(data.schema)
        progress("Learning")
        model = with_risk(fit(data, self.settings, validation), self.positive, self.cutoff)
        point_out_risks(model, data)
        if latest is not None:
            return assessed(model, data, test=latest, method=method)
        return self._scored(model, data, *(refits(data, self.settings, validation) if self.assess else ()))

    def on_engine(self, engine: str, cut_points: int | None, split_by: str | None) -> RuleModel:
        from treerules.large.files import FileEngine
        from treerules.large.learning import EngineLearner, refuse_unsupported

        refuse_unsupported(self.settings, engine, split_by=split_by)
        if engine == "spark":
            return self._on_spark(cut_points)
        scan = scan_training(self.data, **self.columns)
        with closing(FileEngine(scan)) as files:
            learner = EngineLearner(files, self.settings, self._validation(scan.schema), cut_points)
            model = with_risk(learner.fit(), self.positive, self.cutoff)
            point_out_risks(model, next(learner.datasets(files.blocks())))
            if not self.assess or self.test is not None:
                return self._scored(model, learner.datasets(files.blocks()) if self.assess else None)
            with collecting_notes(show=False):
                refit = learner.fit(for_scoring=True)
            trials = ((refit, rows) for rows in learner.datasets(files.blocks(), held_out=True))
            return self._scored(model, learner.datasets(files.blocks()), "a holdout of 20%", trials)

    def _on_spark(self, cut_points: int | None) -> RuleModel:
        from treerules.large.learning import EngineLearner, refuse_unsupported
        from treerules.large.spark import SparkEngine, spark_errors
        from treerules.large.spark_schema import describe

        refuse_unsupported(self.settings, "spark", assess=self.assess and self.test is None)
        with spark_errors(), closing(SparkEngine(describe(self.data, **self.columns))) as cluster:
            learner = EngineLearner(cluster, self.settings, self._validation(cluster.schema), cut_points)
            return self._scored(with_risk(learner.fit(), self.positive, self.cutoff), None)

    def _reading(self) -> dict[str, Any]:
        return {"weight": self.columns["weight"], "options": self.columns["options"]}

    def _validation(self, schema: Schema) -> Dataset | None:
        if self.validation is None:
            return None
        rows = read_labelled(self.validation, schema.columns, schema.target, **self._reading())
        # No pruning can get a class right that training never saw.
        return (
            rows
            if schema.is_regression
            else replace(rows, target=schema.target).take(rows.y < len(schema.classes))
        )

    def _scored(
        self,
        model: RuleModel,
        data: Dataset | Iterable[Dataset] | None,
        method: str = "",
        trials: Iterable[Trial] = (),
    ) -> RuleModel:
        if self.test is not None:
            test = stream_labelled(self.test, model.inputs, model.schema.target, **self._reading())
            return assessed(model, data, test=test, method=_name(self.test, "the test rows"))
        if not self.assess:
            return model
        assert model.training
        positive = model.training.positive
        trials = ((with_risk(refit, positive, self.cutoff), rows) for refit, rows in trials)
        return assessed(model, data, trials=trials, method=method)


def _sorted(options: dict[str, Any]) -> tuple[Settings, ReadOptions]:
    names = field_names(Settings)
    reading = read_options(options, [*names, *_COLUMN_OPTIONS])
    return Settings(**{name: options[name] for name in names if options.get(name) is not None}), reading


def _check_agreement(
    settings: Settings, validation: Any, test: Any, split_by: str | None, test_size: Any
) -> None:
    if test is not None and split_by is not None:
        raise TreerulesError(f"{option('test')} and {option('split_by')} each give a test. Use one of them.")
    if test_size is not None and (split_by is None or not 0 < test_size < 1):
        raise TreerulesError(f"{option('test_size')} is a share between 0 and 1, for {option('split_by')}.")
    if is_spark_frame(validation) or is_spark_frame(test):
        raise TreerulesError(
            "Validation and test rows cannot be a Spark frame. Give a file, or frame.toArrow()."
        )
    if validation is None:
        return
    if not (settings.needs_holdout or settings.chooses_alpha):
        raise TreerulesError(
            f"{option('validation')} is for pruning on held-out rows, such as "
            f"{option('prune', 'reduced-error')}. To score on a file, use {option('test')}."
        )
    for name in ("n_folds", "validation_fraction"):
        if name in settings.given():
            raise TreerulesError(
                f"{option('validation')} takes the place of {option(name)}. Use one of them."
            )


def _engine(data: Any, engine: str, memory_limit: str | int, reading: ReadOptions) -> str:
    if is_spark_frame(data):
        if engine not in ("auto", "spark"):
            raise TreerulesError(
                f"A Spark frame trains on Spark. Leave out {option('engine')}, or collect it."
            )
        return "spark"
    if engine not in ENGINES:
        raise TreerulesError(f"{option('engine', engine)} is not known. {suggestion(str(engine), ENGINES)}")
    size = re.fullmatch(r"(\d+\.?\d*) *([KMGT]?)I?B?", str(memory_limit).strip().upper())
    if size is None:
        raise TreerulesError(f"{option('memory_limit', memory_limit)} is not a size such as 500MB or 4GB.")
    if engine != "auto":
        return engine
    n_rows, n_columns = estimate_size(data, reading) if is_path(data) else (0, 0)
    if n_rows * n_columns * _BYTES_A_CELL <= float(size[1]) * 1000 ** "_KMGT".index(size[2] or "_"):
        return "memory"
    note(
        f"About {n_rows:,} rows of {n_columns} columns would not fit in {option('memory_limit', memory_limit)}, "
        f"so DuckDB streamed them. {option('engine', 'memory')} overrides."
    )
    return "duckdb"


def _split_by_time(
    source: Any, columns: dict[str, Any], name: str, share: float
) -> tuple[Dataset, Dataset, str]:
    """The earlier rows, the latest `share`, and a name for those. One date is never on both sides."""
    ignore = [other for other in listed(columns["ignore"]) if str(other).casefold() != name.casefold()]
    data = read_training(source, **{**columns, "ignore": ignore, "keep": [*listed(columns["keep"]), name]})
    names = list(data.schema.positions)
    column = data.schema[
        name if name in names else next(own for own in names if own.casefold() == name.casefold())
    ]
    if not column.kind.is_ordered:
        raise TreerulesError(
            f'{option("split_by")} needs dates or numbers, but "{column.name}" holds categories.'
        )
    values = data.table[column.name]
    known = np.sort(values[~np.isnan(values)])
    if not len(known) or known[0] == known[-1]:
        raise TreerulesError(f'{option("split_by")} needs at least two different values in "{column.name}".')
    first = max(known[min(round(len(known) * (1 - share)), len(known) - 1)], known[known > known[0]][0])
    if len(ignore) < len(listed(columns["ignore"])):
        others = tuple(other for other in data.table.columns if other is not column)
        if not others:
            raise TreerulesError(f'There is no column to learn from, beside "{column.name}".')
        data = replace(
            data, table=Table(others, tuple(data.table[other.name] for other in others), len(values))
        )
    method = f"the rows with {column.name} from {value_text(column.decode(first))} on"
    return data.take(~(values >= first)), data.take(values >= first), method


def _name(data: Any, otherwise: str) -> str:
    return Path(data).name if isinstance(data, str | os.PathLike) else otherwise


def _as_json(options: dict[str, Any]) -> dict[str, object]:
    def plain(value: Any) -> Any:
        if hasattr(value, "items"):
            return {" as ".join(map(str, listed(key))): plain(item) for key, item in value.items()}
        return value.tolist() if hasattr(value, "tolist") else value

    given = {name: plain(value) for name, value in options.items() if len(listed(plain(value)))}
    copied: dict[str, object] = json.loads(
        json.dumps(given, default=lambda value: plain(value) if hasattr(value, "tolist") else list(value))
    )
    return copied
