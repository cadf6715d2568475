"""One look at all the rows, which settles each column's bins and which rows are held out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from treerules.large.engine import Block, Cells, Engine, combined
from treerules.learn.folds import dealt, row_hashes
from treerules.learn.lists import Words, label_array
from treerules.learn.objective import require_modest
from treerules.model.schema import Column, Flags, Floats, Ints, Schema
from treerules.model.table import Dataset, Table
from treerules.model.thresholds import readable
from treerules.parallel import kernel

CUT_POINTS = 256
# The share of rows that is held out of a refit, to score it.
SCORING_SHARE = 0.2
# Quantiles come from about this many rows for each cut point, chosen by hash.
_SAMPLE_A_CUT = 400
_N_BUCKETS = 1 << 20


@dataclass(frozen=True, eq=False)
class Binning:
    """A column's bins are its categories, or ranges of values; the next number is for missing values.

    Attributes:
        values: For each column, one value from each bin, which takes the same branches as all the others.
        exact: For each column, whether each bin holds just one value. If not, `values` are the cut points.
        repeated: By bucket of row hashes, whether it holds some row very many times.
        center, radius: Every regression target is within `radius` of `center`.
        max_weight: That of any one row.
    """

    schema: Schema
    values: list[Floats]
    exact: Flags
    whole: Flags
    repeated: Flags
    center: float
    radius: float
    max_weight: float
    seed: int

    @property
    def n_bins(self) -> Ints:
        return np.array([len(values) for values in self.values])

    def encode(self, data: Dataset, pruning_share: float) -> Block:
        n_rows = data.table.n_rows
        bins = np.empty((len(self.values), n_rows), np.uint16 if self.n_bins.max() < 2**16 - 1 else np.uint32)
        for column, values, edges, into in zip(
            self.schema.columns, data.table.values, self.values, bins, strict=True
        ):
            if column.kind.is_ordered:
                _find_bins(values, edges, into)
            else:
                into[:] = np.nan_to_num(values, nan=len(edges))
        hashes = _hashes(data, self.seed)
        # Copies of a row share a hash. Holding out all or none of a million copies would skew both sides.
        repeated = self.repeated[(hashes % _N_BUCKETS).astype(np.intp)]
        weights = data.row_weights
        held = np.empty((2, n_rows), np.uint16)
        for into, share, shift in zip(held, (pruning_share, SCORING_SHARE), (20, 40), strict=True):
            part = dealt((hashes >> shift) % _N_BUCKETS + weights, weights, share) / weights
            into[:] = np.rint(np.where(repeated, share, part) * Block.WHOLE)
        y = label_array(data.y, len(self.schema.classes))
        return Block(bins.T.astype(np.min_scalar_type(bins.max()), order="C"), y, data.weights, held)

    def decode(self, block: Block, weights: Floats) -> Dataset:
        """The rows that have some of these weights, with values that any tree on these bins treats alike."""
        rows = np.flatnonzero(weights)
        bins = block.bins if len(rows) == len(weights) else block.bins[rows]
        starts = np.cumsum(self.n_bins + 1) - self.n_bins - 1
        matrix = np.empty(bins.shape)
        _look_up(bins, starts, np.concatenate([np.append(values, np.nan) for values in self.values]), matrix)
        table = Table(self.schema.columns, tuple(matrix.T), len(rows), matrix)
        return Dataset(table, self.schema.target, block.y[rows].astype(np.float64), weights[rows])


def survey(engine: Engine, n_cuts: int, seed: int) -> Binning:
    rate = min(1.0, _SAMPLE_A_CUT * n_cuts / engine.n_rows)
    peaks, buckets, *by_column = engine.count_rows(partial(_look, engine.schema, n_cuts, rate, seed))
    highs = peaks.dense(3 + len(engine.schema.columns))
    whole = highs[3:] < 1
    values: list[Floats] = []
    exact = []
    for column, is_whole, distinct, sample in zip(
        engine.schema.columns, whole, by_column[::2], by_column[1::2], strict=True
    ):
        exact.append(len(distinct.keys) <= n_cuts + 1)
        if not column.kind.is_ordered:
            values.append(np.arange(len(column.categories), dtype=np.float64))
        elif exact[-1]:
            values.append(np.sort(distinct.keys.view(np.float64)))
        else:
            values.append(_quantile_cuts(column, sample, n_cuts, bool(is_whole)))
    sizes = buckets.dense(_N_BUCKETS)
    usual = np.median(sizes)
    require_modest(engine.schema.target.name, highs[:2].max())
    center = highs[0] / 2 - highs[1] / 2
    radius = 2.0 ** np.ceil(np.log2(max(highs[0] - center, 1e-300)))
    return Binning(
        engine.schema, values, np.array(exact), whole, sizes > 2 * usual + 20, center, radius, highs[2], seed
    )


def _hashes(data: Dataset, seed: int) -> Words:
    return row_hashes((*data.table.values, data.y), data.table.n_rows, seed)


def _value_counts(values: Floats) -> Cells:
    distinct, counts = np.unique(values[values == values].astype(np.float64) + 0.0, return_counts=True)
    return Cells(distinct.view(np.int64), counts)


def _look(schema: Schema, n_cuts: int, rate: float, seed: int, batches: Iterator[Dataset]) -> list[Cells]:
    """Extremes, the size of each hash bucket, then each column's first distinct values and sampled values."""
    peaks, buckets = np.full(3 + len(schema.columns), -np.inf), np.zeros(_N_BUCKETS, np.int64)
    distinct = [_value_counts(np.zeros(0)) for _ in schema.columns]
    samples: list[list[Floats]] = [[np.zeros(0)] for _ in schema.columns]
    for data in batches:
        heaviest = 1.0 if data.weights is None else data.weights.max()
        peaks[:3] = np.maximum(peaks[:3], (data.y.max(), -data.y.min(), heaviest))
        hashes = _hashes(data, seed)
        np.add.at(buckets, (hashes % _N_BUCKETS).astype(np.intp), 1)
        # Mixing in nothing but the hash keeps the sample the same however the rows are ordered or parted.
        sampled = np.flatnonzero(hashes >> 11 < rate * 2**53)
        for position, (column, values) in enumerate(zip(schema.columns, data.table.values, strict=True)):
            if not column.kind.is_ordered:
                continue
            samples[position].append(values[sampled])
            if peaks[3 + position] < 1 and np.any(np.floor(values) < values):
                peaks[3 + position] = 1
            # A few rows are enough to show that most columns have too many values.
            for part in (values[:4096], values[4096:]):
                if len(distinct[position].keys) <= n_cuts + 1:
                    distinct[position] = combined([distinct[position], _value_counts(part)])
    distinct = [Cells(keys[: n_cuts + 2], counts[: n_cuts + 2]) for keys, counts in distinct]
    sampled_values = (_value_counts(np.concatenate(parts)) for parts in samples)
    pairs = zip(distinct, sampled_values, strict=True)
    return [Cells.of(peaks), Cells.of(buckets), *(cells for pair in pairs for cells in pair)]


def _quantile_cuts(column: Column, sample: Cells, n_cuts: int, whole: bool) -> Floats:
    """The cut points, and last a value above them all."""
    order = np.argsort(sample.keys.view(np.float64))
    values, passed = sample.keys.view(np.float64)[order], sample.values[order].cumsum()
    if len(values) < 2:
        values, passed = values.sum() + np.arange(2.0), np.arange(2)
    below = np.arange(len(values) - 1)
    above = below + 1
    if len(below) > n_cuts:
        # Each cut may wander a little from its quantile, in search of a short decimal.
        step = passed[-1] / (n_cuts + 1)
        quantiles = np.arange(1, n_cuts + 1) * step
        below = np.minimum(np.searchsorted(passed, quantiles - step / 2), len(values) - 2)
        above = np.clip(np.searchsorted(passed, quantiles + step / 2), below + 1, len(values) - 1)
    cuts = np.unique(readable(values[below], values[above], whole, clock=column.kind.has_clock))
    return np.append(cuts, np.nextafter(cuts[-1], np.inf))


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
