"""Rows in the form that models and learners work on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treerules.model.schema import Column, Flags, Floats, Ints, Schema, Value, value_text
from treerules.model.values import cleaned, coded_values


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns, each one array of the float form that `Column` describes.

    Attributes:
        values: float32 or float64 arrays, which may be strided views of the user's data. Never written to.
        matrix: Set where `values` are exactly the columns of one 2-D array, which then needs no copy.
    """

    columns: tuple[Column, ...]
    values: tuple[Floats, ...]
    n_rows: int
    matrix: Floats | None = None

    def __getitem__(self, name: str) -> Floats:
        return self.values[[column.name for column in self.columns].index(name)]

    def take(self, rows: Ints | Flags) -> "Table":
        n_rows = int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows)
        if self.matrix is not None:
            matrix = self.matrix[rows]
            return Table(self.columns, tuple(matrix.T), n_rows, matrix)
        return Table(self.columns, tuple(values[rows] for values in self.values), n_rows)

    def recoded(self, columns: Sequence[Column]) -> "Table":
        """These columns by name, with category positions that follow theirs."""
        own = {column.name: position for position, column in enumerate(self.columns)}
        positions = [own[column.name] for column in columns]
        values = tuple(
            recode(self.columns[position], self.values[position], column)
            for position, column in zip(positions, columns, strict=True)
        )
        return Table(tuple(columns), values, self.n_rows)


def table_of_rows(columns: tuple[Column, ...], rows: Sequence[Mapping[str, Value | None]]) -> Table:
    """A table of rows whose values already have their columns' types."""
    return Table(
        columns, tuple(_encoded(column, [row[column.name] for row in rows]) for column in columns), len(rows)
    )


def _encoded(column: Column, values: Sequence[Value | None]) -> Floats:
    if column.cleaning:
        values = cleaned(column, [value_text(value or "") for value in values])
    floats = np.array(
        [math.nan if value is None or value == "" else column.encode(value) for value in values]
    )
    codes = {*coded_values(column).values()}
    compared = floats.tolist() if column.kind.is_ordered else values
    return np.where([value in codes for value in compared], math.nan, floats)


def recode(source: Column, values: Floats, column: Column) -> Floats:
    """The `values` of `source`, in the float form of `column`."""
    if source.categories == column.categories:
        return values
    unseen = len(column.categories)
    codes = np.array(
        [*(column.codes.get(category, unseen) for category in source.categories), unseen, np.nan]
    )
    return codes[np.nan_to_num(values, nan=-1).astype(np.intp)]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows with their answers.

    Attributes:
        y: The target's float form as float64, never missing.
        weights: How many rows each row stands for, all above zero; None if one each.
        groups: A number that the rows of one customer, say, share; NaN for a row that has no group.
    """

    table: Table
    target: Column
    y: Floats
    weights: Floats | None = None
    groups: Floats | None = None

    @property
    def schema(self) -> Schema:
        return Schema(self.table.columns, self.target)

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.table.n_rows) if self.weights is None else self.weights

    @property
    def total_weight(self) -> float:
        return float(self.table.n_rows if self.weights is None else self.weights.sum())

    def take(self, rows: Ints | Flags) -> "Dataset":
        weights, groups = (None if values is None else values[rows] for values in (self.weights, self.groups))
        return Dataset(self.table.take(rows), self.target, self.y[rows], weights, groups)

    def weighted(self, weights: Floats) -> "Dataset":
        """The rows that have some of these new weights."""
        kept = weights > 0
        return replace(self, weights=None if np.all(weights[kept] == 1) else weights).take(kept)

    def tally(self, groups: Ints, n_groups: int) -> Floats:
        """The weight in each group of rows: shape (groups, classes), or (groups, 1) in regression."""
        width = max(len(self.target.categories), 1)
        cells = groups.astype(np.intp) * width + (self.y.astype(np.intp) if self.target.categories else 0)
        return np.bincount(cells, self.weights, n_groups * width).astype(np.float64).reshape(n_groups, width)


def sums_by(groups: Ints, amounts: Floats, n_groups: int = 0) -> Floats:
    """The total of `amounts` in each group. Groups are numbered from 0."""
    return np.bincount(groups, amounts, n_groups).astype(np.float64, copy=False)
