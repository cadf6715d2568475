"""`train`: choosing an engine, learning, and scoring what was learned."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from treerules.api.jobs import Job, file_name
from treerules.api.model import Model
from treerules.api.options import field_names, is_spark_frame, read_options
from treerules.data.inference.planning import Names
from treerules.data.options import ReadOptions, listed
from treerules.data.sources import estimate_size
from treerules.data.sources.files import is_path
from treerules.data.training import read_training
from treerules.errors import TreerulesError, suggestion
from treerules.feedback import collecting_notes, note, option
from treerules.learn.prune.cost_complexity import PruningPath
from treerules.learn.settings import Settings
from treerules.learn.source import MemorySource
from treerules.learn.trees import TreeLearner
from treerules.learn.validation.folds import Observations
from treerules.model.risk import check_cutoff
from treerules.model.schema import Label

ENGINES = ("auto", "memory", "duckdb")
MEMORY_LIMIT = "2GB"
TEST_SIZE = 0.2
# What training in memory was measured to need at its peak: the table, its sorted copy, and a refit's.
_BYTES_A_CELL, _BYTES_A_ROW = 28, 64
# Streaming takes this much itself, so it can spare a smaller table nothing.
STREAMING_BYTES = 256_000_000
_COLUMN_OPTIONS = ("weight", "group", "task", "ignore", "categorical", "keep")


def train(
    data: Any,
    target: str,
    *,
    weight: str | None = None,
    group: str | None = None,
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
        group: A column, such as a customer number, whose rows stay together whenever rows are held out.
        validation: Rows to prune on, instead of rows split off from `data`.
        test: Rows to score on, which training never sees.
        split_by: A date column. The latest `test_size` of the rows are then the test.
        assess: Without a test, score by cross-validating the whole learner, as the command line does.
        options: Those of the learner, such as `algorithm` and `max_depth`, and those for reading tables.
    """
    settings, reading = _sorted(options)
    check_cutoff(cutoff)
    _check_agreement(settings, validation, test, split_by, test_size)
    columns = dict(zip(_COLUMN_OPTIONS, (weight, group, task, ignore, categorical, keep), strict=True))
    job = Job(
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
        engine = _engine(data, engine, memory_limit, reading, len(listed(ignore)))
        if engine != "memory":
            in_memory = {
                "algorithm": settings.algorithm == "rules",
                "n_folds": settings.n_folds,
                "split_by": split_by,
            }
            _refuse_on_engine(engine, in_memory | {"assess": engine == "spark" and assess and test is None})
            model = job.on_spark(cut_points) if engine == "spark" else job.on_files(cut_points)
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
    record = replace(model.training, options=_as_json(given), source=file_name(data), notes=tuple(notes))
    return Model.of(replace(model, training=record))


def pruning_path(data: Any, target: str, **options: Any) -> PruningPath:
    """Each `ccp_alpha` at which the tree loses leaves, with the leaves and impurity that remain.

    The options are those of `train` that say how to read the data and grow the tree.
    """
    columns = {name: options.pop(name) for name in _COLUMN_OPTIONS if name in options}
    settings, reading = _sorted({**options, "prune": None, "ccp_alpha": 0})
    dataset = read_training(data, target=target, **columns, options=reading)
    return TreeLearner(MemorySource(Observations.of(dataset), settings), settings).path()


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


def _refuse_on_engine(engine: str, asked: dict[str, Any]) -> None:
    remedy = "train on a sample" if engine == "spark" else f"use {option('engine', 'memory')}"
    for name in filter(asked.get, asked):
        raise TreerulesError(
            f"{option(name, 'rules' if name == 'algorithm' else None)} needs all the rows in memory, so the "
            f"{engine} engine cannot do it. Leave it out, or {remedy}."
        )


def _engine(data: Any, engine: str, memory_limit: str | int, reading: ReadOptions, n_ignored: int) -> str:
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
    needed = n_rows * ((n_columns - n_ignored) * _BYTES_A_CELL + _BYTES_A_ROW)
    if needed <= max(float(size[1]) * 1000 ** "_KMGT".index(size[2] or "_"), STREAMING_BYTES):
        return "memory"
    note(
        f"About {n_rows:,} rows of {n_columns} columns are too many for "
        f"{option('memory_limit', memory_limit)}, "
        f"so DuckDB streamed them. {option('engine', 'memory')} overrides."
    )
    return "duckdb"


def _as_json(options: dict[str, Any]) -> dict[str, object]:
    """The options that were given, as JSON values."""

    def plain(value: Any) -> Any:
        if hasattr(value, "items"):
            return {" as ".join(map(str, listed(key))): plain(item) for key, item in value.items()}
        if hasattr(value, "tolist"):
            return value.tolist()
        return value if isinstance(value, str) or not isinstance(value, Iterable) else list(map(plain, value))

    return {name: plain(value) for name, value in options.items() if listed(value)}
