"""A table as the inputs of a model, whose schema decides each column's kind."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treerules.data.batch import Batch, BatchSource, stacked
from treerules.data.cells import Cells, Stored
from treerules.data.convert import Converter, group_numbers
from treerules.data.inference.kinds import AmbiguousError, KindInference
from treerules.data.inference.missing import DeclaredCodes
from treerules.data.inference.target import KeptRows, require_finite
from treerules.data.options import DEFAULTS, ReadOptions, listed
from treerules.data.origin import Origin, quoted, some
from treerules.data.sources import open_source
from treerules.data.sources.frames import IN_MEMORY
from treerules.errors import TreerulesError
from treerules.feedback import collecting_notes, note
from treerules.figures_text import plural
from treerules.model.schema import Column, Floats, Kind, Outcome, Schema, value_text
from treerules.model.table import Dataset, Table

# A missing rate is judged on at least this many rows, and in each batch on about this many at most.
_FEWEST_ROWS, _MOST_ROWS = 10, 2_000
_UNSEEN_LISTED = 1_000


def read_inputs(
    data: Any, columns: Sequence[Column], options: ReadOptions = DEFAULTS, *, schema: Schema | None = None
) -> Table:
    """These columns of a path, pattern or frame, found by name.

    With `schema`, the columns of an unnamed array are the schema's, in order. An array of floats then
    comes back whole and uncopied, so the table may have more columns than were asked for.
    """
    return stacked([table for _, table in input_batches(data, columns, options, schema)])


def boolean_columns(data: Any, schema: Schema) -> set[str]:
    """Those of the schema's columns that the data stores as true and false."""
    batch = next(open_source(data, DEFAULTS, schema.positions, streamed=True)(None))
    batch = _by_position(batch, schema) if batch.origin.unnamed else batch
    found = {
        name: batch.cells(name, schema.positions) for name in schema.positions if name in batch.origin.names
    }
    return {name for name, cells in found.items() if isinstance(cells, Stored) and cells.kind is Kind.BOOLEAN}


def stream_labelled(
    data: Any,
    columns: Sequence[Column],
    target: Column,
    *,
    weight: str | None = None,
    group: str | None = None,
    options: ReadOptions = DEFAULTS,
) -> Iterator[Dataset]:
    """In batches, the rows that have an answer and some weight. New labels are added after the target's."""
    names = [target.name, *listed(weight), *listed(group), *(column.name for column in columns)]
    source = open_source(data, options, names, streamed=True)
    return _Reader(source, options, names).datasets(columns, target, weight, group)


def stream_rows(
    data: Any,
    columns: Sequence[Column],
    target: Column,
    *,
    weight: str | None = None,
    options: ReadOptions = DEFAULTS,
) -> Iterator[Dataset | Table]:
    """Every row, in batches: a `Dataset` of those that have an answer, and a `Table` of those that do not.

    The data may lack the target's column. With `weight`, this is `stream_labelled`.
    """
    if weight is not None:
        return stream_labelled(data, columns, target, weight=weight, options=options)
    names = [target.name, *(column.name for column in columns)]
    source = open_source(data, options, names, streamed=True)
    return _Reader(source, options, names).rows(columns, target)


def input_batches(
    data: Any,
    columns: Sequence[Column],
    options: ReadOptions,
    schema: Schema | None,
    *,
    streamed: bool = False,
    all_columns: bool = False,
) -> Iterator[tuple[Batch, Table]]:
    """Each batch as it was read, with the table made from it."""
    names = [column.name for column in columns]
    features = schema.positions if schema else names
    source = open_source(data, options, names, streamed=streamed, inputs=features)
    return _Reader(source, options, features).tables(columns, schema, None if all_columns else names)


def _fits(batch: Batch, schema: Schema) -> bool:
    """Whether the batch's columns are the schema's, in order, and need nothing done to them."""
    return batch.origin.names == list(schema.positions) and all(
        column.kind is Kind.NUMBER and not column.missing_codes for column in schema.columns
    )


def _by_position(batch: Batch, schema: Schema) -> Batch:
    """An array with the schema's names. A numbered frame that still has the target already has them."""
    names = list(schema.positions)
    if batch.origin.numbered and {schema.target.name, *names} <= {*batch.origin.names}:
        return batch
    if len(batch.origin.names) != len(names):
        raise TreerulesError(
            f"The array has {plural(len(batch.origin.names), 'column')}, but the model has {len(names)}: "
            f"{some(names, 12)}. Give them in this order, or give a data frame with their names."
        )
    return replace(batch, origin=Origin(batch.origin.label, names))


class _Reader:
    """Converts the batches of one source, and keeps count of what the model did not meet in training."""

    def __init__(self, source: BatchSource, options: ReadOptions, names: Collection[str]) -> None:
        self._source, self._options, self._names = source, options, names
        self._kinds: dict[str, KindInference] = {}
        self._unseen: dict[str, Counter[Outcome | None]] = {}
        self._missing: dict[str, tuple[float, int]] = {}
        self._notes: dict[str, None] = {}

    def tables(
        self, columns: Sequence[Column], schema: Schema | None, read: Sequence[str] | None
    ) -> Iterator[tuple[Batch, Table]]:
        for batch in self._source(read):
            if schema and batch.origin.unnamed:
                batch = _by_position(batch, schema)
            if schema and batch.matrix is not None and not self._options.missing and _fits(batch, schema):
                table = Table(schema.columns, tuple(batch.matrix.T), len(batch), batch.matrix)
                self._count_missing(
                    columns, [table.values[schema.positions[column.name]] for column in columns]
                )
            else:
                table = self._table(batch, columns)
                self._count_missing(columns, table.values)
            yield batch, table
        self._report(columns)

    def datasets(
        self, columns: Sequence[Column], target: Column, weight: str | None, group: str | None
    ) -> Iterator[Dataset]:
        answers, label = KeptRows(), ""
        for batch in self._source(list(self._names)):
            label = batch.origin.label
            target, y = self._answers(batch, target)
            cells = None if weight is None else batch.cells(weight, self._names)
            weights = None if cells is None else self._weights(cells)
            kept, weights = answers.pick(y, cells, weights)
            groups = None if group is None else group_numbers(batch.cells(group, self._names))
            dataset = Dataset(self._table(batch, columns), target, y, groups=groups)
            dataset = replace(dataset if kept is None else dataset.take(kept), weights=weights)
            self._count_missing(columns, dataset.table.values)
            if dataset.table.n_rows:
                yield dataset
        answers.report(target.name, label)
        self._report(columns)

    def rows(self, columns: Sequence[Column], target: Column) -> Iterator[Dataset | Table]:
        for batch, table in self.tables(columns, None, list(self._names)):
            answered = np.zeros(len(batch), bool)
            if batch.origin.find(target.name, self._names) is not None:
                target, y = self._answers(batch, target)
                if (answered := ~np.isnan(y)).any():
                    yield Dataset(table, target, y).take(answered)
            if not answered.all():
                yield table.take(~answered)

    def _converter(self, cells: Cells, column: Column) -> Converter:
        origin = cells.place.origin
        if self._options.missing:
            declared = DeclaredCodes(self._options, origin).typed(cells.place.name, column.kind)
            column = replace(column, missing_codes=(*column.missing_codes, *declared))
        if isinstance(cells, Stored) or column.kind in (Kind.TEXT, Kind.BOOLEAN):
            return Converter(column, merge=self._options.spellings == "merge")
        inference = self._kinds.setdefault(
            column.name, KindInference(origin, self._options, column.missing_codes)
        )
        inference.add(cells)
        if origin.label == IN_MEMORY:
            inference.require_no_guess(column)
        with collecting_notes(show=False) as notes:
            try:
                converter = inference.converter(column, alone=origin.label == IN_MEMORY)
            except AmbiguousError:
                # A later row may settle it.
                for batch in self._source([column.name]):
                    inference.add(batch.cells(column.name, self._names))
                converter = inference.converter(column)
        self._notes.update(dict.fromkeys(notes))
        return converter

    def _weights(self, cells: Cells) -> Floats:
        """The model knows nothing of their column, so it may have any unit."""
        inference = KindInference(cells.place.origin, self._options, ())
        inference.add(cells)
        column = inference.described(Column(cells.place.name, Kind.NUMBER))
        return self._converter(cells, column).floats(cells)

    def _floats(self, batch: Batch, column: Column) -> Floats:
        cells = batch.cells(column.name, self._names)
        converter = self._converter(cells, column)
        if column.kind.is_ordered:
            return converter.floats(cells)
        labels, codes = converter.labels(cells)
        new = [place for place, label in enumerate(labels) if label is not None and label not in column.codes]
        if new:
            counts = np.bincount(codes + 1, minlength=len(labels))[1:].tolist()
            unseen = self._unseen.setdefault(column.name, Counter())
            for place in new:
                listable = len(unseen) < _UNSEEN_LISTED or labels[place] in unseen
                unseen[labels[place] if listable else None] += counts[place]
        return converter.positions((labels, codes))

    def _table(self, batch: Batch, columns: Sequence[Column]) -> Table:
        if not len(batch) and not batch.origin.names:
            return Table(tuple(columns), tuple(np.empty(0) for _ in columns), 0)
        absent = [column.name for column in columns if batch.origin.find(column.name, self._names) is None]
        if len(absent) > 1:
            raise TreerulesError(
                f"The model needs the columns {some(list(map(quoted, absent)), 12)}, which are not in "
                f"{batch.origin.label}. That has: {some(batch.origin.names, 12)}."
            )
        return Table(tuple(columns), tuple(self._floats(batch, column) for column in columns), len(batch))

    def _answers(self, batch: Batch, target: Column) -> tuple[Column, Floats]:
        """The target, with any new labels after its own, and each row's answer."""
        cells = batch.cells(target.name, self._names)
        converter = self._converter(cells, target)
        if target.kind.is_ordered:
            require_finite(cells, y := converter.floats(cells))
            return target, y.astype(np.float64, copy=False)
        labels, codes = converter.labels(cells)
        new = {labels[code] for code in np.unique(codes)} - {None, *target.categories}
        for fraction in (label for label in new if isinstance(label, float)):
            cell = cells.cell((codes == labels.index(fraction)).argmax())
            raise TreerulesError(f"{cell}, but the model's classes are whole numbers. Correct it.")
        target = replace(target, categories=(*target.categories, *sorted(new)))
        return target, Converter(target).positions((labels, codes))

    def _count_missing(self, columns: Sequence[Column], arrays: Sequence[Floats]) -> None:
        for column, values in zip(columns, arrays, strict=True):
            if column.missing_rate is not None and len(values) > 1:
                # An odd step keeps clear of patterns that repeat every 2, 10 or 100 rows.
                sample = values[:: len(values) // _MOST_ROWS | 1]
                n_missing, n_rows = self._missing.get(column.name, (0.0, 0))
                rate = np.count_nonzero(np.isnan(sample)) / len(sample)
                self._missing[column.name] = (n_missing + rate * len(values), n_rows + len(values))

    def _report(self, columns: Sequence[Column]) -> None:
        for text in self._notes:
            note(text)
        for column in columns:
            if column.categories and (unseen := +self._unseen.get(column.name, Counter())):
                shown = [quoted(value_text(label)) for label, _ in unseen.most_common() if label is not None]
                note(
                    f'Column "{column.name}" has an unseen category, one that the model does not list, in '
                    f"{plural(unseen.total(), 'row')}: {some(shown)}."
                )
            n_missing, n_rows = self._missing.get(column.name, (0, 0))
            if n_rows >= _FEWEST_ROWS and _is_jump(column.missing_rate or 0, n_missing / n_rows, n_rows):
                note(
                    f'Column "{column.name}" is missing in {n_missing / n_rows:.0%} of rows, '
                    f"against {column.missing_rate:.0%} in training."
                )


def _is_jump(before: float, now: float, n_rows: int) -> bool:
    """Whether a rate rose by enough to matter, and by more than chance would explain."""
    spread = math.sqrt(max(before * (1 - before), 0.01) / n_rows)
    return now - before > max(0.05, 4 * spread)
