"""`train`: choosing an engine, learning, and scoring what was learned."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from treerules.api.docstrings import documented
from treerules.api.jobs import Job, training_table
from treerules.api.model import Model
from treerules.api.options import RunOptions, TrainRequest, TreeRequest, is_spark_frame, takes
from treerules.data.options import listed
from treerules.data.sources import estimate_size, source_name
from treerules.data.sources.database import DatabaseTable
from treerules.data.training import read_training
from treerules.declarations import given
from treerules.errors import TreerulesError
from treerules.feedback import collecting_notes, note, option
from treerules.learn.prune.cost_complexity import PruningPath
from treerules.learn.settings import Settings
from treerules.learn.trees import path_of
from treerules.model.risk import check_cutoff

# What training in memory was measured to need at its peak: the table, its sorted copy, and a refit's.
_BYTES_A_CELL, _BYTES_A_ROW = 28, 64
# Streaming takes this much itself, so it can spare a smaller table nothing.
STREAMING_BYTES = 256_000_000


@documented
@takes(TrainRequest)
def train(request: TrainRequest) -> Model:
    """Learn rules that predict one column of a table.

    For a table in memory, `target` may also be the values themselves, one for each row in order.

    Returns:
        The rules, with a record of their training: options, notes, importances and any score.

    Example:
        >>> model = treerules.train("examples/loans.csv", "status", max_depth=2)
        >>> model.n_rules
        4
    """
    _check_agreement(request.part(Settings), request.part(RunOptions))
    job = Job(request)
    with collecting_notes() as notes:
        engine = _engine(job)
        _refuse_on(engine, job)
        model = {"memory": job.in_memory, "duckdb": job.on_files, "spark": job.on_spark}[engine]()
    assert model.training
    options = given(job.settings) | given(job.roles) | {"engine": None if engine == "memory" else engine}
    options |= {name: getattr(job.run, name) for name in ("split_by", "test_size", "cut_points")}
    del options["target"]
    record = replace(
        model.training,
        options=_as_json(options),
        source=source_name(job.data, job.reading),
        notes=tuple(notes),
        source_table=job.data.source_table if isinstance(job.data, DatabaseTable) else None,
    )
    return Model.of(replace(model, training=record))


@documented
@takes(TreeRequest)
def pruning_path(request: TreeRequest) -> PruningPath:
    """Grow a whole tree, and find each `ccp_alpha` at which it loses leaves.

    Returns:
        The arrays `ccp_alphas`, and the `n_leaves` and `impurities` that remain at each.

    Example:
        >>> path = treerules.pruning_path("examples/loans.csv", "status")
        >>> int(path.n_leaves[-1])
        1
    """
    settings = replace(request, prune=None, ccp_alpha=0).part(Settings)
    return path_of(read_training(*training_table(request)), settings)


def _check_agreement(settings: Settings, run: RunOptions) -> None:
    check_cutoff(run.cutoff)
    if run.test is not None and run.split_by is not None:
        raise TreerulesError(f"{option('test')} and {option('split_by')} each give a test. Use one of them.")
    if run.test_size is not None and run.split_by is None:
        raise TreerulesError(f"{option('test_size')} is a share between 0 and 1, for {option('split_by')}.")
    if is_spark_frame(run.validation) or is_spark_frame(run.test):
        raise TreerulesError(
            "Validation and test rows cannot be a Spark frame. Give a file, or frame.toArrow()."
        )
    if run.validation is None:
        return
    if not (settings.needs_holdout or settings.chooses_alpha):
        raise TreerulesError(
            f"{option('validation')} is for pruning on held-out rows, such as "
            f"{option('prune', 'reduced-error')}. To score on a file, use {option('test')}."
        )
    for name in sorted(given(settings).keys() & {"n_folds", "validation_fraction"}):
        raise TreerulesError(f"{option('validation')} takes the place of {option(name)}. Use one of them.")


def _refuse_on(engine: str, job: Job) -> None:
    """Stop at an option that the engine has no use for."""
    run, settings = job.run, job.settings
    if engine == "memory":
        if run.cut_points is not None:
            raise TreerulesError(
                f"Training in memory tries every value, so {option('cut_points')} does not apply. "
                f"Leave it out, or use {option('engine', 'duckdb')}."
            )
        return
    asked = {
        option("algorithm", settings.algorithm): not settings.method.is_tree,
        option("n_folds"): settings.n_folds,
        option("split_by"): run.split_by,
        option("assess"): engine == "spark" and run.assess and run.test is None,
    }
    remedy = "train on a sample" if engine == "spark" else f"use {option('engine', 'memory')}"
    for typed in filter(asked.get, asked):
        raise TreerulesError(
            f"{typed} needs all the rows in memory, so the {engine} engine cannot do it. "
            f"Leave it out, or {remedy}."
        )


def _engine(job: Job) -> str:
    engine, memory_limit = job.run.engine, job.run.memory_limit
    if is_spark_frame(job.data) and engine in ("auto", "spark"):
        return "spark"
    if is_spark_frame(job.data) or engine == "spark":
        raise TreerulesError(
            f"A Spark frame trains on Spark, and nothing else does. Leave out {option('engine')}."
        )
    size = re.fullmatch(r"(\d+\.?\d*) *([KMGT]?)I?B?", str(memory_limit).strip().upper())
    if size is None:
        raise TreerulesError(f"{option('memory_limit', memory_limit)} is not a size such as 500MB or 4GB.")
    if engine != "auto":
        return engine
    n_rows, n_columns = estimate_size(job.data, job.reading)
    needed = n_rows * ((n_columns - len(listed(job.roles.ignore))) * _BYTES_A_CELL + _BYTES_A_ROW)
    if needed <= max(float(size[1]) * 1000 ** "_KMGT".index(size[2] or "_"), STREAMING_BYTES):
        return "memory"
    note(
        f"About {n_rows:,} rows of {n_columns} columns are too many for "
        f"{option('memory_limit', memory_limit)}, so they were streamed. "
        f"{option('engine', 'memory')} overrides."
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
