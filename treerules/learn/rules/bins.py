"""Columns cut into at most 63 bins and one for missing, so that a condition is a column and a 64-bit mask."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from treerules.learn.objective import Objective
from treerules.learn.tree.lists import Words
from treerules.learn.tree.reshaping import improvement
from treerules.learn.tree.shrinkage import FEW_CATEGORIES, MANY_CATEGORIES, shrink
from treerules.model.conditions import Condition, Interval, Members, is_missing, is_present
from treerules.model.schema import Column, Flags, Floats, Ints
from treerules.model.table import Dataset, sums_by
from treerules.model.thresholds import readable
from treerules.model.tree import Tree, TreeArrays

MISSING_BIN = 63
MISSING_BIT = 1 << MISSING_BIN
# The most conditions in one rule, and the most columns that the search considers.
MAX_WIDTH = 8
MAX_COLUMNS = 64
# A category of this many rows may be large. Targets are alike within this share of their standard deviation.
_LARGE_CATEGORY, _ALIKE = 20, 0.2


@dataclass(frozen=True, eq=False)
class ColumnBins:
    """The bins of one column.

    Attributes:
        cuts: For an ordered column, the highest value of each bin but the last.
        groups: For categories, the bin of each. Of very many, new ones go with the last bin.
    """

    column: Column
    has_missing: bool
    cuts: Floats
    groups: Ints

    @property
    def n_bins(self) -> int:
        return len(self.cuts) + 1 if self.column.kind.is_ordered else int(self.groups.max(initial=0)) + 1

    @property
    def usable(self) -> int:
        """The mask of the bins that hold rows."""
        return (1 << self.n_bins) - 1 | self.has_missing << MISSING_BIN

    def of(self, values: Floats) -> Ints:
        missing = np.isnan(values)
        if self.column.kind.is_ordered:
            return np.where(missing, MISSING_BIN, np.searchsorted(self.cuts, values))
        return np.append(self.groups, MISSING_BIN)[np.where(missing, -1, values).astype(np.intp)]

    def condition(self, mask: int) -> Condition:
        """The condition that passes these bins. In an ordered column they are the lowest or the highest."""
        column, missing, present = self.column, bool(mask & MISSING_BIT), mask & ((1 << self.n_bins) - 1)
        if not present:
            return is_missing(column)
        if present.bit_count() == self.n_bins:
            return is_present(column)
        if not column.kind.is_ordered:
            negated = len(self.groups) > MANY_CATEGORIES and bool(mask >> self.n_bins - 1 & 1)
            bins = zip(column.categories, self.groups.tolist(), strict=True)
            named = frozenset(value for value, bin in bins if mask >> bin & 1 != negated)
            return Members(column.name, named, negated, missing)
        if present & 1:
            return Interval(column.name, high=float(self.cuts[present.bit_count() - 1]), missing=missing)
        low = float(self.cuts[self.n_bins - present.bit_count() - 1])
        return Interval(column.name, low=low, low_closed=False, missing=missing)


@dataclass(frozen=True, eq=False)
class Grove:
    """The nodes of many trees, end to end. `share` is a node's part of its root's mass."""

    tree: TreeArrays
    parent: Ints
    is_left: Flags
    depth: Ints
    share: Floats
    gain: Floats

    @classmethod
    def of(cls, trees: list[Tree], objective: Objective) -> Self:
        parts, n_nodes, n_routes = [], 0, 0
        for tree in trees:
            is_left = np.arange(tree.n_nodes) == tree.first_child[tree.parent]
            depth = np.repeat(
                np.arange(len(tree.levels)), [level.stop - level.start for level in tree.levels]
            )
            mass, gain = objective.mass(tree.counts), improvement(tree, objective.impurity(tree.counts))
            tests = tree.arrays._replace(route_start=tree.route_start + n_routes)
            parts.append((*tests, tree.parent + n_nodes, is_left, depth, mass / mass[0], gain))
            n_nodes, n_routes = n_nodes + tree.n_nodes, n_routes + len(tree.routes)
        *arrays, parent, is_left, depth, share, gain = map(np.concatenate, zip(*parts, strict=True))
        return cls(TreeArrays._make(arrays), parent, is_left, depth, share, gain)


def bin_columns(data: Dataset, grove: Grove) -> dict[int, ColumnBins]:
    """Bins for the columns that gain most in the trees, by position in the table.

    Half of the cuts are the thresholds that gain most, so an exact one is kept; the rest are quantiles.
    """
    table, column, threshold, gain = data.table, grove.tree.column, grove.tree.threshold, grove.gain
    totals = np.bincount(column + 1, gain, len(table.columns) + 1)[1:]
    binnings = {}
    for position in sorted(np.argsort(-totals, kind="stable")[:MAX_COLUMNS].tolist()):
        values, described = table.values[position], table.columns[position]
        present = values[~np.isnan(values)].astype(np.float64)
        cuts: Floats = np.zeros(0)
        groups: Ints = np.zeros(0, np.intp)
        if not np.any(column == position):
            continue
        if described.kind.is_ordered:
            tests = (column == position) & (threshold < np.inf)
            cuts = _cuts(np.sort(present), threshold[tests], gain[tests])
        else:
            groups = _groups(data.take(~np.isnan(values)), position)
        binnings[position] = ColumnBins(described, len(present) < len(values), cuts, groups)
    return binnings


def _groups(data: Dataset, position: int) -> Ints:
    """Each category's bin. Small categories share one if, once shrunk, their targets are much alike."""
    codes = data.table.values[position].astype(np.intp)
    n_categories = len(data.table.columns[position].categories)
    if n_categories <= FEW_CATEGORIES or not len(codes):
        return np.arange(n_categories) % MISSING_BIN
    sums, weights = data.tally(codes, n_categories), data.row_weights
    sizes = squares = sums.sum(axis=1)
    if not data.target.categories:
        y = data.y - np.average(data.y, weights=weights)
        sums, squares = (
            sums_by(codes, weights * y, n_categories)[:, None],
            sums_by(codes, weights * y**2, n_categories),
        )
    seen = sizes > 0
    groups = np.column_stack((sums, sizes, sizes))[seen]
    shrink(groups, squares[seen], groups.sum(axis=0), groups[0].copy(), n_categories)
    common = sums.sum(axis=0) / sizes.sum()
    spread = np.sqrt(max(squares.sum() / sizes.sum() - common @ common, 1e-300))
    distances = np.zeros(sums.shape)
    distances[seen] = (groups[:, :-2] / groups[:, -1:] - common) / spread
    # A large category keeps a bin to itself, since it may matter only beside another column.
    is_large = sizes >= max(_LARGE_CATEGORY, sizes.sum() / MANY_CATEGORIES / 2 + 1)
    own = (np.cumsum(is_large) * is_large)[:, None] % (MISSING_BIN // 2 + 1)
    step = _ALIKE
    while True:
        keys = np.column_stack((own, np.rint(distances / step) * ~is_large[:, None]))
        bins: Ints = np.unique(keys, axis=0, return_inverse=True)[1]
        if bins.max() < MISSING_BIN:
            break
        step *= 1.5
    ranks = np.argsort(np.argsort(np.bincount(bins, sizes * ~is_large), kind="stable"))
    return ranks[bins]


def _cuts(values: Floats, thresholds: Floats, gain: Floats) -> Floats:
    """Each cut lies in a gap in the sorted `values`."""
    distinct = np.unique(values)
    gaps = np.arange(len(distinct) - 1)
    if len(gaps) >= MISSING_BIN:
        gains = np.bincount(np.searchsorted(distinct[1:-1], thresholds, "right"), gain, len(gaps))
        best = np.argsort(-gains, kind="stable")[:31]
        quantiles = values[np.arange(1, 32) * len(values) // 32]
        gaps = np.union1d(best[gains[best] > 0], np.searchsorted(distinct[1:-1], quantiles, "right"))
    return readable(distinct[gaps], distinct[gaps + 1], False)


def path_rules(grove: Grove, binnings: dict[int, ColumnBins]) -> tuple[Ints, Words]:
    """The path to every node that is near a root, as columns and masks; column -1 pads a short one.

    A path is repeated in proportion to the root of its node's size, so that it is drawn that often.
    """
    place = np.full(grove.tree.column.max() + 2, -1)
    place[list(binnings)] = np.arange(len(binnings))
    repeats = (
        np.ceil(8 * np.sqrt(grove.share) - 0.2).astype(int) * (grove.depth > 0) * (grove.depth <= MAX_WIDTH)
    )
    nodes: Ints = np.repeat(np.arange(len(repeats)), repeats * (place[grove.tree.column[grove.parent]] >= 0))
    left = _left_masks(grove, binnings)
    columns, masks = np.full((len(nodes), MAX_WIDTH), -1), np.zeros((len(nodes), MAX_WIDTH), np.uint64)
    paths = np.arange(len(nodes))
    while len(nodes):
        parents = grove.parent[nodes]
        columns[paths, grove.depth[parents]] = place[grove.tree.column[parents]]
        masks[paths, grove.depth[parents]] = np.where(grove.is_left[nodes], left[parents], ~left[parents])
        paths, nodes = paths[grove.depth[parents] > 0], parents[grove.depth[parents] > 0]
    return columns, masks


def _left_masks(grove: Grove, binnings: dict[int, ColumnBins]) -> Words:
    """For each test, the bins that take its first branch."""
    left: Words = (grove.tree.missing == 0) * np.uint64(MISSING_BIT)
    one = np.uint64(1)
    for position, binning in binnings.items():
        tests = np.flatnonzero((grove.tree.column == position) & (grove.depth < MAX_WIDTH))
        if binning.column.kind.is_ordered:
            thresholds, cuts = grove.tree.threshold[tests], binning.cuts
            nearest = np.searchsorted(cuts[:-1] / 2 + cuts[1:] / 2, thresholds) + 1
            left[tests] |= (
                one << np.where(thresholds < np.inf, nearest, MISSING_BIN).astype(np.uint64)
            ) - one
        else:
            # The first category of each bin speaks for it.
            bins, firsts = np.unique(binning.groups, return_index=True)
            goes_left = grove.tree.routes[grove.tree.route_start[tests, None] + firsts] == 0
            left[tests] |= np.bitwise_or.reduce(goes_left * (one << bins.astype(np.uint64)), axis=1)
    return left
