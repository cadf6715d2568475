"""A table as training rows: whole, in batches, or from the arrays that scikit-learn passes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from treerules.data.batch import Batch, BatchSource, held, joined
from treerules.data.cells import Cells, Place, Stored, to_cells
from treerules.data.convert import Converter, distinct
from treerules.data.inference.planning import Planner, converted
from treerules.data.inference.target import KeptRows, TargetStatistics, require_finite
from treerules.data.options import DEFAULTS, Names, ReadOptions, Roles
from treerules.data.origin import Origin
from treerules.data.sources import open_source
from treerules.data.sources.frames import IN_MEMORY, frame_batch
from treerules.errors import TreerulesError
from treerules.model.schema import Column, Flags, Floats, Kind, Schema
from treerules.model.table import Dataset, Table


@dataclass(frozen=True, eq=False)
class Scan:
    """Training rows that can be read any number of times, a batch at a time.

    Attributes:
        n_rows, total_weight: Of the rows that have an answer and some weight.
    """

    schema: Schema
    n_rows: int
    total_weight: float
    batches: Callable[[], Iterator[Dataset]]


def scan_training(data: Any, roles: Roles, options: ReadOptions = DEFAULTS) -> Scan:
    """What `read_training` gives, in bounded memory."""
    return _scan(open_source(data, options, [roles.target], streamed=True), roles, options)


def read_training(data: Any, roles: Roles, options: ReadOptions = DEFAULTS) -> Dataset:
    """The rows of a path, pattern or frame that have an answer and some weight."""
    source = held(list(open_source(data, options, [roles.target])(None)))
    return joined(list(_scan(source, roles, options).batches()))


def _scan(source: BatchSource, roles: Roles, options: ReadOptions) -> Scan:
    plan, answers = Planner(source, options).plan(roles)

    def batches() -> Iterator[Dataset]:
        return (dataset for dataset in map(plan.dataset, source(plan.names)) if dataset.table.n_rows)

    return Scan(plan.schema, answers.n_kept, answers.total_weight, batches)


def from_arrays(X: Any, y: Any, weights: Any = None, *, task: str, categorical: Names = ()) -> Dataset:
    """Training rows as scikit-learn passes them. No number column is left out, and `y` is never missing."""
    batch = frame_batch(X)
    if not len(batch) or not batch.origin.names:
        raise TreerulesError(f"X has {len(batch)} rows and {len(batch.origin.names)} columns, so is empty.")
    target, values = _answers(_beside(batch, y, _target_name(y, batch.origin)), task)
    answers, kept = KeptRows(), None
    if weights is not None:
        cells = _beside(batch, weights, "sample_weight")
        kept, weights = answers.pick(values, cells, Converter(Column("", Kind.NUMBER)).floats(cells))
        answers.report(target.name, "X")
    dataset = Dataset(_features(batch, categorical, kept, weights), target, values)
    return replace(dataset if kept is None else dataset.take(kept), weights=weights)


def with_target(X: Any, y: Any) -> tuple[Batch, str]:
    """A table in memory with `y` as a column, and its name. A series replaces the column of its name."""
    batch = frame_batch(X)
    own = "x" * batch.origin.numbered + str(getattr(y, "name", ""))
    name = own if own and own in batch.origin.names else _target_name(y, batch.origin)
    y = _one_for_each_row(batch, y, name)
    names = [*batch.origin.names, *[name] * (name not in batch.origin.names)]

    def raw(position: int) -> Any:
        return y if names[position] == name else batch.raw(position)

    return Batch(replace(batch.origin, names=names), batch.rows, raw), name


def _target_name(y: Any, origin: Origin) -> str:
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name else "y"
    while name in origin.names:
        name += "_"
    return name


def _beside(batch: Batch, column: Any, name: str) -> Cells:
    """A column that is passed apart from the table."""
    return to_cells(
        _one_for_each_row(batch, column, name), Place(Origin(IN_MEMORY, [name]), name, batch.rows)
    )


def _one_for_each_row(batch: Batch, column: Any, name: str) -> Any:
    if not isinstance(column, list | tuple) and not hasattr(column, "name") and not hasattr(column, "type"):
        column = np.asarray(column)
    if getattr(column, "ndim", 1) != 1 or len(column) != len(batch):
        shape = getattr(column, "shape", None) or len(np.atleast_1d(column))
        raise TreerulesError(f"{name} has shape {shape}, but needs one value for each of {len(batch)} rows.")
    return column


def _answers(cells: Cells, task: str) -> tuple[Column, Floats]:
    name = cells.place.name
    if task == "regression":
        converter = Converter(Column(name, Kind.NUMBER))
        require_finite(cells, y := converter.floats(cells))
    elif isinstance(cells, Stored) and cells.kind is Kind.INTEGER and cells.absent is None:
        classes, codes = distinct(cells.values)
        return Column(name, Kind.INTEGER, tuple(classes)), codes.astype(np.float64)  # type: ignore[arg-type]
    else:
        kind = cells.kind if isinstance(cells, Stored) and not cells.kind.is_time else Kind.TEXT
        column_stats = TargetStatistics(Converter(Column(name, kind)), task)
        column_stats.add(cells, column_stats.converter.floats(cells), None, None)
        converter = column_stats.settle(KeptRows(), ReadOptions(spellings="keep"))
        y = converter.floats(cells)
    if (is_missing := np.isnan(y)).any():
        raise TreerulesError(
            f"{name} is missing (NaN) in row {is_missing.argmax() + 1}. Leave such rows out."
        )
    return converter.column, y.astype(np.float64, copy=False)


@lru_cache(maxsize=8)
def _number_columns(names: tuple[str, ...]) -> tuple[Column, ...]:
    return tuple(Column(name, Kind.NUMBER) for name in names)


def _features(batch: Batch, categorical: Names, kept: Flags | None, weights: Floats | None) -> Table:
    names, as_categories = tuple(batch.origin.names), batch.origin.own_names(categorical)
    if batch.matrix is not None and not as_categories and len(set(names)) == len(names):
        return Table(_number_columns(names), tuple(batch.matrix.T), len(batch), batch.matrix)
    stored = [cells for cells in map(batch.cells, names) if isinstance(cells, Stored)]
    numbers = [
        cells for cells in stored if cells.kind in (Kind.NUMBER, Kind.INTEGER) and not cells.categorical
    ]
    if len(numbers) == len(names) and not as_categories:
        return Table(_number_columns(names), tuple(cells.floats for cells in numbers), len(batch))
    # Columns known only by position all stay, or the later ones would change places.
    roles = Roles(None, categorical=as_categories, keep=names if batch.origin.unnamed else ())
    planner = Planner(held([batch]), DEFAULTS)
    planner.inference(names)
    planner.open_statistics(names, roles, counters=False)
    planner.tally(batch, kept, weights)
    return converted(batch, planner.settle(roles, "categorical"))
