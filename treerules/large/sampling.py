"""One look at all the rows, which settles each column's bins and what repeated rows are worth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from treerules.data.batch import joined
from treerules.large.binning import Binning, Holdouts
from treerules.large.engine import Engine, SparseArray, combined
from treerules.learn.objective import require_modest
from treerules.learn.ranks import rank_column
from treerules.learn.tree.lists import Words
from treerules.learn.validation.folds import WeightScale, divided, require_groups
from treerules.learn.validation.hashing import group_hashes, input_hashes, is_sampled, row_hashes
from treerules.learn.validation.repeats import MergedRows, examine_repeats
from treerules.model.schema import Column, Floats, Ints, Schema
from treerules.model.table import Dataset, Table
from treerules.model.thresholds import readable

# The share of rows that is held out of a refit, to score it.
SCORING_SHARE = 0.2
# The sample has about this many different rows for each cut point, and never aims at fewer than this.
_SAMPLE_A_CUT, _LEAST_SAMPLE = 400, 100_000
# The highest target and its negative, the highest weight, and 1 if any weight has a fraction.
_N_PEAKS = 4
# Of fewer groups, a hash may hold out none or all.
_FEWEST_GROUPS = 50


@dataclass(frozen=True, eq=False)
class Summary:
    """What one pass over all the rows settles for the later ones.

    Attributes:
        sample: Different rows, chosen by hash, each with the weight of all its copies.
    """

    binning: Binning
    holdouts: Holdouts
    scale: WeightScale
    sample: Dataset


def summarise(engine: Engine, n_cuts: int, pruning_share: float, seed: int) -> Summary:
    """Look at the rows once or, if most of them are repeats, until the sample has enough different ones."""
    schema = replace(engine.schema, columns=tuple(map(rank_column, engine.schema.columns)))
    wanted = max(_SAMPLE_A_CUT * n_cuts, _LEAST_SAMPLE)
    # Weights are added as whole numbers, so that the order of the rows cannot change their sums.
    scale = 2.0 ** np.floor(61 - np.log2(engine.total_weight))
    rate = min(1.0, wanted / engine.n_rows)
    while True:
        look = partial(_look, schema, n_cuts, rate, scale)
        peaks, groups, n_rows, weights, y, *by_column = engine.count_rows(look)
        if rate == 1 or len(y.keys) >= wanted / 4:
            break
        rate = min(1.0, rate * wanted / (len(y.keys) + 3))
    if len(groups.keys):
        require_groups(len(groups.keys), _FEWEST_GROUPS, ", or train in memory")
    table = Table(schema.columns, tuple(cells.values for cells in by_column[::2]), len(y.keys))
    sample = Dataset(table, schema.target, y.values, np.maximum(weights.values, 1) / scale)
    highs = peaks.dense(_N_PEAKS + len(schema.columns))
    require_modest(schema.target.name, highs[:2].max())

    # In the order that the rows have in memory, so that the same rows are held out.
    hashes = y.keys.view(np.uint64)
    order = np.argsort(hashes)
    merged = MergedRows(
        table,
        order,
        input_hashes(sample)[order],
        n_rows.values[order],
        sample.row_weights[order],
        highs[3] < 1,
    )
    repeats, shares = examine_repeats(merged), (pruning_share, SCORING_SHARE)
    holdouts = Holdouts(shares, seed)
    if repeats.counts is not None and rate == 1:
        parts = [next(divided(repeats.counts, [share], seed + place)) for place, share in enumerate(shares)]
        holdouts = Holdouts(shares, seed, hashes[order], np.array(parts))
    row = min(1.0, round(engine.total_weight / engine.n_rows, 12) or engine.total_weight / engine.n_rows)
    binning = _binning(sample, n_rows.values, by_column[1::2], highs, n_cuts)
    return Summary(binning, holdouts, WeightScale(repeats.unit, row), sample)


def _binning(
    sample: Dataset, n_rows: Ints, distinct: list[SparseArray], highs: Floats, n_cuts: int
) -> Binning:
    whole = highs[_N_PEAKS:] < 1
    exact = np.array([len(found.keys) <= n_cuts + 1 for found in distinct])
    values: list[Floats] = []
    for position, column in enumerate(sample.table.columns):
        if not column.kind.is_ordered:
            values.append(np.arange(len(column.categories), dtype=np.float64))
        elif exact[position]:
            values.append(np.sort(distinct[position].keys.view(np.float64)))
        else:
            sampled = sample.table.values[position]
            values.append(_quantile_cuts(column, sampled, n_rows, n_cuts, bool(whole[position])))
    return Binning(sample.schema, values, exact, whole, (float(-highs[1]), float(highs[0])), highs[2])


def _distinct(values: Floats) -> SparseArray:
    distinct = np.unique(values[values == values].astype(np.float64) + 0.0)
    return SparseArray(distinct.view(np.int64), np.zeros(len(distinct), np.int64))


def _look(
    schema: Schema, n_cuts: int, rate: float, scale: float, batches: Iterator[Dataset]
) -> list[SparseArray]:
    """Extremes; some groups; the sample's counts, weights and targets; each column's sample and values."""
    peaks = np.full(_N_PEAKS + len(schema.columns), -np.inf)
    distinct = [_distinct(np.zeros(0)) for _ in schema.columns]
    groups, sample = np.zeros(0, np.uint64), _Collector(schema)
    for data in batches:
        weights = data.row_weights
        peaks[:_N_PEAKS] = np.maximum(
            peaks[:_N_PEAKS],
            (data.y.max(), -data.y.min(), weights.max(), np.any(np.floor(weights) < weights)),
        )
        if data.groups is not None and len(groups) < _FEWEST_GROUPS:
            groups = np.union1d(groups, group_hashes(data, input_hashes(data)))[:_FEWEST_GROUPS]
        # Choosing by nothing but the hash keeps the sample the same however the rows are ordered or parted.
        hashes = row_hashes(data)
        sampled = np.flatnonzero(is_sampled(hashes, rate))
        sample.add(data.take(sampled), hashes[sampled], np.rint(weights[sampled] * scale).astype(np.int64))
        for position, (column, values) in enumerate(zip(schema.columns, data.table.values, strict=True)):
            if not column.kind.is_ordered:
                continue
            if peaks[_N_PEAKS + position] < 1 and np.any(np.floor(values) < values):
                peaks[_N_PEAKS + position] = 1
            # A few rows are enough to show that most columns have too many values.
            for part in (values[:4096], values[4096:]):
                if len(distinct[position].keys) <= n_cuts + 1:
                    distinct[position] = combined([distinct[position], _distinct(part)])
    distinct = [SparseArray(keys[: n_cuts + 2], counts[: n_cuts + 2]) for keys, counts in distinct]
    n_rows, weight, y, *columns = sample.cells()
    pairs = zip(columns, distinct, strict=True)
    some_groups = SparseArray(groups.view(np.int64), np.zeros(len(groups), np.int64))
    return [
        SparseArray.of(peaks),
        some_groups,
        n_rows,
        weight,
        y,
        *(cells for pair in pairs for cells in pair),
    ]


class _Collector:
    """Gathers rows, and merges the identical ones often enough that their number cannot fill the memory."""

    def __init__(self, schema: Schema) -> None:
        nothing = np.zeros(0)
        self._rows = [
            Dataset(Table(schema.columns, (nothing,) * len(schema.columns), 0), schema.target, nothing)
        ]
        self._hashes: list[Words] = [np.zeros(0, np.uint64)]
        self._sums: list[Ints] = [np.zeros((0, 2), np.int64)]

    def add(self, rows: Dataset, hashes: Words, weights: Ints) -> None:
        self._rows.append(Dataset(rows.table, rows.target, rows.y))
        self._hashes.append(hashes)
        self._sums.append(np.column_stack((np.ones_like(weights), weights)))
        if sum(map(len, self._hashes)) > 2 * len(self._hashes[0]) + _LEAST_SAMPLE:
            self._merge()

    def cells(self) -> list[SparseArray]:
        """By row hash: the number of copies, their weight, the target, and each column."""
        self._merge()
        (rows,), (hashes,), (sums,) = self._rows, self._hashes, self._sums
        floats = (values.astype(np.float64) + 0.0 for values in (rows.y, *rows.table.values))
        return [SparseArray(hashes.view(np.int64), values) for values in (*sums.T, *floats)]

    def _merge(self) -> None:
        hashes, first, places = np.unique(
            np.concatenate(self._hashes), return_index=True, return_inverse=True
        )
        sums = np.zeros((len(hashes), 2), np.int64)
        np.add.at(sums, places, np.concatenate(self._sums))
        self._rows, self._hashes, self._sums = [joined(self._rows).take(first)], [hashes], [sums]


def _quantile_cuts(column: Column, sampled: Floats, n_rows: Ints, n_cuts: int, whole: bool) -> Floats:
    """The cut points, and last a value above them all."""
    present = ~np.isnan(sampled)
    values, places = np.unique(sampled[present], return_inverse=True)
    passed = np.bincount(places, n_rows[present]).cumsum()
    if len(values) < 2:
        values, passed = values.sum() + np.arange(2.0), np.arange(2.0)
    below = np.arange(len(values) - 1)
    above = below + 1
    if len(below) > n_cuts:
        # Each cut may wander a little from its quantile, in search of a short decimal.
        step = passed[-1] / (n_cuts + 1)
        quantiles = np.arange(1, n_cuts + 1) * step
        below = np.minimum(np.searchsorted(passed, quantiles - step / 2), len(values) - 2)
        above = np.clip(np.searchsorted(passed, quantiles + step / 2), below + 1, len(values) - 1)
    cuts = np.unique(readable(values[below], values[above], whole, [column.kind]))
    return np.append(cuts, np.nextafter(cuts[-1], np.inf))
