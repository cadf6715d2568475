"""A table as training rows. Each column's kind is decided from all of its cells.

There are three passes, each over only the columns that need it: a survey of how text is written, a
census of the values, and the conversion. Over batches held in memory, they share their work.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from treerules.data.answers import TASKS, Answers, TargetCensus, require_finite
from treerules.data.batch import Batch, Source, held, joined
from treerules.data.cells import Cells, Place, Stored, to_cells
from treerules.data.census import MAX_CATEGORIES, Census
from treerules.data.convert import Converter, distinct
from treerules.data.frames import frame_batch
from treerules.data.missing import DeclaredCodes, point_out_codes
from treerules.data.options import DEFAULTS, ReadOptions, listed
from treerules.data.origin import Origin
from treerules.data.sources import open_source
from treerules.data.survey import Survey
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.model.schema import Column, Flags, Floats, Kind, Schema
from treerules.model.table import Dataset, Table

Names = str | Sequence[str | int] | None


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


def scan_training(
    data: Any,
    *,
    target: str,
    weight: str | None = None,
    task: str | None = None,
    ignore: Names = (),
    categorical: Names = (),
    keep: Names = (),
    options: ReadOptions = DEFAULTS,
) -> Scan:
    """What `read_training` gives, in bounded memory."""
    source = open_source(data, options, [target], streamed="duckdb")
    return _Planner(source, options).scan(target, weight, task, ignore, categorical, keep)


def read_training(
    data: Any,
    *,
    target: str,
    weight: str | None = None,
    task: str | None = None,
    ignore: Names = (),
    categorical: Names = (),
    keep: Names = (),
    options: ReadOptions = DEFAULTS,
) -> Dataset:
    """The rows of a path, pattern or frame that have an answer and some weight.

    Args:
        categorical: Columns to read as categories, whatever they look like.
        keep: Columns to keep although they look like identifiers.
    """
    source = held(list(open_source(data, options, [target])(None)))
    scan = _Planner(source, options).scan(target, weight, task, ignore, categorical, keep)
    return joined(list(scan.batches()))


class _Planner:
    """Decides how to read each column of one source."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self._first = next(source(None))
        self._origin = self._first.origin
        self._codes = DeclaredCodes(options, self._origin)
        self._surveys: dict[str, Survey] = {}

    def own_names(self, names: Names) -> list[str]:
        return [self._origin.own_name(name) for name in listed(names)]

    def scan(
        self,
        target: str,
        weight: str | None,
        task: str | None,
        ignore: Names,
        categorical: Names,
        keep: Names,
    ) -> Scan:
        target, weight = (
            self._origin.own_name(target),
            None if weight is None else self._origin.own_name(weight),
        )
        ignored, as_categories, wanted = map(self.own_names, (ignore, categorical, keep))
        _refuse_contradictions(task, target, weight, ignored, as_categories, wanted)
        answer_names = [target, *listed(weight)]
        names = [name for name in self._origin.names if name not in {*ignored, *answer_names}]
        self.survey([*answer_names, *names])
        if target in as_categories or self._surveys[target].categorical:
            task = task or "classification"
        y = TargetCensus(self._target(target, task), task)
        rows = _Rows(y.converter, self._converter(weight, Kind.NUMBER) if weight else None)
        censuses = self.censuses(
            [name for name in names if not self._is_empty(name, wanted)], as_categories, wanted
        )
        answers = Answers()
        for batch in self._passes(censuses, answer_names):
            values, kept, weights = rows.pick(batch, answers)
            y.add(batch.cells(target), values, kept, weights)
            _tally(censuses, batch, kept, weights)
        answers.report(target, self._origin.label)
        rows = replace(rows, target=y.settle(answers, self._options))
        converters = self.settle(censuses, [*wanted, *as_categories], "keep")
        if not converters:
            raise TreerulesError(
                f'There is no column to learn from in {self._origin.label}, beside "{target}".'
            )
        numbers = (each for each in (rows.target, *converters) if each.column.kind is Kind.NUMBER)
        point_out_codes(
            {each.column.name: each.floats(self._first.cells(each.column.name)) for each in numbers}
        )
        schema = Schema(tuple(converter.column for converter in converters), rows.target.column)
        source, needed = self._source, [*answer_names, *schema.positions]

        def batches() -> Iterator[Dataset]:
            datasets = (rows.dataset(batch, converters) for batch in source(needed))
            return (dataset for dataset in datasets if dataset.table.n_rows)

        return Scan(schema, answers.n_kept, answers.total_weight, batches)

    def survey(self, names: Sequence[str]) -> None:
        for name in names:
            self._surveys[name] = Survey(self._origin, self._options, self._codes.texts(name))
            self._surveys[name].add(self._first.cells(name))
        if texts := [name for name in names if not self._surveys[name].stored]:
            for batch in islice(self._source(texts), 1, None):
                for name in texts:
                    self._surveys[name].add(batch.cells(name))

    def _passes(self, censuses: Mapping[str, Census], also: Sequence[str]) -> Iterator[Batch]:
        """Every batch. After the first, they hold only the columns whose census is still open."""
        yield self._first
        unfinished = [name for name, census in censuses.items() if not census.is_done]
        yield from islice(self._source([*also, *unfinished]), 1, None)

    def _is_empty(self, name: str, wanted: Sequence[str]) -> bool:
        if not self._surveys[name].is_empty or name in wanted:
            return False
        if name not in self._origin.made_up and len(self._first):
            note(f'Column "{name}" has no values, and was left out.')
        return True

    def _converter(self, name: str, kind: Kind) -> Converter:
        return self._surveys[name].converter(Column(name, kind, missing_codes=self._codes.typed(name, kind)))

    def _target(self, name: str, task: str | None) -> Converter:
        if task == "regression":
            return self._converter(name, Kind.NUMBER)
        remedy = option("task", "classification")
        kind = self._surveys[name].kind(as_categories=task is not None, remedy=remedy)
        if kind.is_time:
            raise TreerulesError(f'The target "{name}" holds dates. Predict a number of days, or a label.')
        return self._converter(name, kind)

    def censuses(
        self, names: Sequence[str], as_categories: Sequence[str], wanted: Sequence[str]
    ) -> dict[str, Census]:
        censuses = {}
        for name in names:
            survey, asked = self._surveys[name], name in as_categories
            kind = survey.kind(as_categories=asked, remedy=option("categorical", [name]))
            if asked and kind.is_time:
                raise TreerulesError(
                    f'Column "{name}" holds dates. To make them categories, turn them into text.'
                )
            if kind is Kind.NUMBER and (asked or survey.categorical):
                kind = Kind.INTEGER
            stays = asked or name in wanted or len(names) == 1
            censuses[name] = Census(self._converter(name, kind), math.inf if stays else MAX_CATEGORIES)
        return censuses

    def settle(self, censuses: Mapping[str, Census], wanted: Sequence[str], flag: str) -> list[Converter]:
        """The converter of each column that is not left out as an identifier."""
        reasons = {name: census.identifies_rows for name, census in censuses.items() if name not in wanted}
        identifiers = {name: reason for name, reason in reasons.items() if reason}
        if len(identifiers) == len(censuses):
            identifiers = {name: why for name, why in identifiers.items() if censuses[name].overflowed}
        for name, reason in identifiers.items():
            note(
                f'Column "{name}" {reason}, so it was left out as an identifier. {option(flag, [name])} keeps it.'
            )
        converters = []
        for name, census in censuses.items():
            if (cell := census.fraction()) is not None:
                raise TreerulesError(
                    f"{cell}. Categories are text, whole numbers or booleans. "
                    "Turn the column into text, or let it be a number."
                )
            if name not in identifiers:
                column, converter = census.column(self._options.spellings), census.converter
                converters.append(
                    converter if column is converter.column else replace(converter, column=column)
                )
        return converters


def _tally(censuses: Mapping[str, Census], batch: Batch, kept: Flags | None, weights: Floats | None) -> None:
    for name, census in censuses.items():
        if not census.is_done:
            census.add(batch.cells(name), kept, weights)


def _refuse_contradictions(
    task: str | None,
    target: str,
    weight: str | None,
    ignored: Sequence[str],
    as_categories: Sequence[str],
    wanted: Sequence[str],
) -> None:
    if task not in (None, *TASKS):
        raise TreerulesError(f'{option("task")} is "classification" or "regression", not "{task}".')
    roles = {"target": [target], "weight": listed(weight), "ignore": ignored, "keep": wanted}
    roles["categorical"] = [name for name in as_categories if name != target or task == "regression"]
    for name in {name for names in roles.values() for name in names}:
        given = [role for role, names in roles.items() if name in names]
        if len(given) > 1 and given != ["keep", "categorical"]:
            flags = " and ".join(map(option, given))
            raise TreerulesError(f'Column "{name}" is given for both {flags}. Take it out of one.')


@dataclass(frozen=True)
class _Rows:
    """Reads the answers and weights of a batch."""

    target: Converter
    weight: Converter | None

    def pick(self, batch: Batch, answers: Answers) -> tuple[Floats, Flags | None, Floats | None]:
        y = self.target.floats(batch.cells(self.target.column.name)).astype(np.float64, copy=False)
        if self.weight is None:
            return y, *answers.pick(y, None, None)
        cells = batch.cells(self.weight.column.name)
        return y, *answers.pick(y, cells, self.weight.floats(cells))

    def dataset(self, batch: Batch, converters: Sequence[Converter]) -> Dataset:
        y, kept, weights = self.pick(batch, Answers())
        table = _table(batch, converters)
        if kept is not None:
            table, y = table.take(kept), y[kept]
        return Dataset(table, self.target.column, y, weights)


def _table(batch: Batch, converters: Sequence[Converter]) -> Table:
    values = tuple(converter.floats(batch.cells(converter.column.name)) for converter in converters)
    return Table(tuple(converter.column for converter in converters), values, len(batch))


def from_arrays(X: Any, y: Any, weights: Any = None, *, task: str, categorical: Names = ()) -> Dataset:
    """Training rows as scikit-learn passes them. No number column is left out, and `y` has no gaps."""
    batch = frame_batch(X)
    if not len(batch) or not batch.origin.names:
        raise TreerulesError(f"X has {len(batch)} rows and {len(batch.origin.names)} columns, so is empty.")
    target, values = _answers(_beside(batch, y, _target_name(y, batch.origin)), task)
    answers, kept = Answers(), None
    if weights is not None:
        cells = _beside(batch, weights, "sample_weight")
        kept, weights = answers.pick(values, cells, Converter(Column("", Kind.NUMBER)).floats(cells))
        answers.report(target.name, "X")
    dataset = Dataset(_features(batch, categorical, kept, weights), target, values)
    return replace(dataset if kept is None else dataset.take(kept), weights=weights)


def _target_name(y: Any, origin: Origin) -> str:
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name else "y"
    while name in origin.names:
        name += "_"
    return name


def _beside(batch: Batch, column: Any, name: str) -> Cells:
    """A column that is passed apart from the table."""
    if not isinstance(column, list | tuple) and not hasattr(column, "name") and not hasattr(column, "type"):
        column = np.asarray(column)
    if getattr(column, "ndim", 1) != 1 or len(column) != len(batch):
        shape = getattr(column, "shape", None) or len(np.atleast_1d(column))
        raise TreerulesError(f"{name} has shape {shape}, but needs one value for each of {len(batch)} rows.")
    return to_cells(column, Place(Origin("the data", [name]), name, batch.rows))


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
        census = TargetCensus(Converter(Column(name, kind)), task)
        census.add(cells, census.converter.floats(cells), None, None)
        converter = census.settle(Answers(), ReadOptions(spellings="keep"))
        y = converter.floats(cells)
    if (gaps := np.isnan(y)).any():
        raise TreerulesError(f"{name} is missing (NaN) in row {gaps.argmax() + 1}. Leave such rows out.")
    return converter.column, y.astype(np.float64, copy=False)


@lru_cache(maxsize=8)
def _number_columns(names: tuple[str, ...]) -> tuple[Column, ...]:
    return tuple(Column(name, Kind.NUMBER) for name in names)


def _features(batch: Batch, categorical: Names, kept: Flags | None, weights: Floats | None) -> Table:
    names = tuple(batch.origin.names)
    if not listed(categorical):
        if batch.matrix is not None:
            return Table(_number_columns(names), tuple(batch.matrix.T), len(batch), batch.matrix)
        if all(_is_number(batch.cells(name)) for name in names):
            values = tuple(batch.cells(name).floats for name in names)  # type: ignore[union-attr]
            return Table(_number_columns(names), values, len(batch))
    planner = _Planner(held([batch]), DEFAULTS)
    planner.survey(names)
    as_categories = planner.own_names(categorical)
    # Columns known only by position all stay, or the later ones would change places.
    wanted = names if batch.origin.unnamed else as_categories
    censuses = planner.censuses(names, as_categories, wanted)
    _tally(censuses, batch, kept, weights)
    numbers = [name for name, census in censuses.items() if census.converter.column.kind is Kind.NUMBER]
    return _table(batch, planner.settle(censuses, [*wanted, *numbers], "categorical"))


def _is_number(cells: Cells) -> bool:
    return isinstance(cells, Stored) and cells.kind in (Kind.NUMBER, Kind.INTEGER) and not cells.categorical
