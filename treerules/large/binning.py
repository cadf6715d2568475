"""Rows as bins, which is how an engine keeps them between passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treerules.large.engine import Block
from treerules.learn.prune.outliers import Bounds
from treerules.learn.tree.lists import Words, label_array
from treerules.learn.validation.hashing import extended, group_hashes, input_hashes, reseeded
from treerules.model.schema import Flags, Floats, Ints, Schema
from treerules.model.table import Dataset, Table
from treerules.parallel import kernel


@dataclass(frozen=True, eq=False)
class Holdouts:
    """Says which rows are held out for pruning, and which for scoring, from nothing but their values.

    Attributes:
        shares: The size of each of the two.
        hashes, parts: If chance explains the table's repeats: the sorted hash of each different row, and the
            part of it that each holdout takes.
    """

    shares: tuple[float, float]
    seed: int
    hashes: Words | None = None
    parts: Floats | None = None

    def of(self, data: Dataset) -> Ints:
        """See `Block.held`."""
        inputs = input_hashes(data)
        if self.hashes is None or self.parts is None or data.groups is not None:
            draws = reseeded(group_hashes(data, inputs), self.seed).view(np.uint32).reshape(-1, 2).T
            parts = draws < np.array(self.shares)[:, None] * 2**32
        else:
            parts = self.parts[:, np.searchsorted(self.hashes, extended(inputs, [data.y]))]
        held: Ints = np.rint(parts * Block.WHOLE).astype(np.uint16)
        return held


@dataclass(frozen=True, eq=False)
class Binning:
    """A column's bins are its categories, or ranges of values; the next number is for missing values.

    Attributes:
        values: For each column, one value from each bin, which takes the same branches as all the others.
        exact: For each column, whether each bin holds just one value. If not, `values` are the cut points.
        target_range: The lowest and the highest target.
        max_weight: That of any one row.
    """

    schema: Schema
    values: list[Floats]
    exact: Flags
    whole: Flags
    target_range: Bounds
    max_weight: float

    @property
    def n_bins(self) -> Ints:
        return np.array([len(values) for values in self.values])

    def with_cuts(self, cuts: Mapping[int, Sequence[float]]) -> "Binning":
        """The same, with further cut points in some columns."""
        values = list(self.values)
        for column, added in cuts.items():
            edges = np.union1d(values[column][:-1], added)
            values[column] = np.append(edges, np.nextafter(edges[-1], np.inf))
        return replace(self, values=values)

    def encode(self, data: Dataset, holdouts: Holdouts) -> Block:
        n_rows = data.table.n_rows
        bins = np.empty((len(self.values), n_rows), np.uint16 if self.n_bins.max() < 2**16 - 1 else np.uint32)
        for column, values, edges, into in zip(
            self.schema.columns, data.table.values, self.values, bins, strict=True
        ):
            if column.kind.is_ordered:
                _find_bins(values, edges, into)
            else:
                into[:] = np.nan_to_num(values, nan=len(edges))
        narrow = bins.T.astype(np.min_scalar_type(bins.max()), order="C")
        return Block(narrow, label_array(data.y, len(self.schema.classes)), data.weights, holdouts.of(data))

    def decode(self, block: Block, weights: Floats) -> Dataset:
        """The rows that have some of these weights, with values that any tree on these bins treats alike."""
        rows = np.flatnonzero(weights)
        bins = block.bins if len(rows) == len(weights) else block.bins[rows]
        starts = np.cumsum(self.n_bins + 1) - self.n_bins - 1
        matrix = np.empty(bins.shape)
        _look_up(bins, starts, np.concatenate([np.append(values, np.nan) for values in self.values]), matrix)
        table = Table(self.schema.columns, tuple(matrix.T), len(rows), matrix)
        return Dataset(table, self.schema.target, block.y[rows].astype(np.float64), weights[rows])


@kernel
def _find_bins(values: Floats, edges: Floats, bins: Ints) -> None:
    """The first bin whose edge is not below each value; the last bin has no upper edge.

    All rows take each step of the binary search together, so no step waits for the one before it. The step is
    read off a sign bit, because the compiler would turn a comparison into a jump that cannot be predicted.
    """
    found = np.empty(1024, np.uint64)
    for first in range(0, len(values), len(found)):
        part, size = values[first : first + len(found)], len(edges)
        found[:] = 0
        while size > 1:
            half = np.uint64(size // 2)
            for row in range(len(part)):
                # Between equal infinities the gap is NaN, which has either sign.
                gap = np.float64(edges[found[row] + half - np.uint64(1)] - part[row])
                found[row] += half & np.uint64(gap.view(np.int64) >> 63) * np.uint64(gap == gap)
            size -= size // 2
        for row in range(len(part)):
            bins[first + row] = found[row] if part[row] == part[row] else np.uint64(len(edges))


@kernel
def _look_up(bins: Ints, starts: Ints, values: Floats, matrix: Floats) -> None:
    for row in range(len(bins)):
        for column in range(len(starts)):
            matrix[row, column] = values[np.uint64(starts[column] + bins[row, column])]
