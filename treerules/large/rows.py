"""An engine's counts, presented to the grower as if they were weighted rows."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from treerules.feedback import progress
from treerules.large.binning import Binning
from treerules.large.engine import Block, Engine, SparseArray
from treerules.large.histograms import HistogramLayout, Router, count_cells
from treerules.learn.tree.lists import KEY_SHIFT, MISSING_KEY, Lists, Words, label_array
from treerules.learn.tree.splitter import Splits
from treerules.model.schema import Flags, Floats, Ints
from treerules.model.tree import TreeArrays

# One pass fills at most this many cells. A level with more takes several, and gives the same tree.
MAX_CELLS = 4_000_000
_NONE = np.zeros(0, np.int64)


class CountedRows:
    """Implements `Rows`. `weigh` gives the weight to grow on of each row of a block."""

    def __init__(
        self, engine: Engine, binning: Binning, layout: HistogramLayout, weigh: Callable[[Block], Floats]
    ) -> None:
        self.whole = binning.whole
        self._engine, self._binning, self._layout, self._weigh = engine, binning, layout, weigh
        self._router = _with_leaves(Router(TreeArrays._make([_NONE] * 7), np.zeros(0), _NONE), np.ones(1))
        self._open = np.zeros(1, np.int64)
        self._root: Lists | None = None
        self._level = 1

    def lists(self) -> Iterator[Lists]:
        if self._level == 1:
            self._root = self._root or self._counted(self._open)
            yield self._root
            return
        step = max(MAX_CELLS // int(np.prod(self._layout.shape(1))), 1)
        for start in range(0, len(self._open), step):
            yield self._counted(self._open[start : start + step])

    def descend(self, splits: Splits, opened: Flags) -> None:
        n_nodes, n_routes, nodes = len(self._router.tree.column), len(self._router.tree.routes), self._open
        router = _with_leaves(self._router, splits.shares)
        router.tree.column[nodes], router.tree.missing[nodes] = splits.column, splits.missing
        router.tree.first_child[nodes], router.tree.n_children[nodes] = (
            n_nodes + splits.first_child,
            splits.n_children,
        )
        router.tree.threshold[nodes] = splits.above >> KEY_SHIFT
        route_start = n_routes + splits.n_routes.cumsum() - splits.n_routes
        router.tree.route_start[nodes] = np.where(splits.n_routes > 0, route_start, -1)
        routes = np.append(router.tree.routes, splits.routes)
        self._router = router._replace(tree=router.tree._replace(routes=routes))
        self._open, self._level = n_nodes + np.flatnonzero(opened), self._level + 1

    def gap(self, columns: Ints, below: Words, above: Words) -> tuple[Floats, Floats]:
        """Between the values themselves where bins are exact; otherwise, just one cut point."""
        binning = self._binning
        starts = (binning.n_bins.cumsum() - binning.n_bins)[columns]
        low, high = (starts + (entries >> KEY_SHIFT).astype(np.int64) for entries in (below, above))
        values, exact = np.concatenate(binning.values), binning.exact[columns]
        cut = values[np.maximum((low + high - 1) // 2, low)]
        return np.where(exact, values[low], cut), np.where(exact, values[high], np.nextafter(cut, np.inf))

    def _counted(self, nodes: Ints) -> Lists:
        progress(f"Counting level {self._level}: {len(self._open):,} open nodes")
        slot = np.full(len(self._router.tree.column), -1)
        slot[nodes] = np.arange(len(nodes))
        count = partial(count_cells, self._router._replace(slot=slot), self._layout, self._weigh)
        sums, peaks = self._engine.count_blocks(count)
        shape = self._layout.shape(len(nodes))
        if self._layout.n_classes:
            cells, y = np.divmod(sums.keys, shape[2])
            weights = sums.values / self._layout.scale
        else:
            cells, y, weights = self._regression_rows(sums, peaks, shape)
        return self._as_lists(
            *np.divmod(cells, shape[1]), label_array(y, self._layout.n_classes), weights, len(nodes)
        )

    def _regression_rows(
        self, sums: SparseArray, peaks: SparseArray, shape: tuple[int, ...]
    ) -> tuple[Ints, Floats, Floats]:
        """Each cell as two rows at its extremes, weighted to give its mean, so that purity shows."""
        layout, totals = self._layout, sums.dense(*shape).reshape(-1, 2)
        cells = np.flatnonzero(totals[:, 0])
        (weight, amount), (high, low) = (
            totals[cells].T,
            peaks.dense(*shape).reshape(-1, 2)[cells].T * [[1], [-1]],
        )
        mean = layout.center + layout.radius * (amount / weight)
        upper = np.clip(
            (mean - low) / np.where(high > low, high - low, np.inf), 1e-15 * (high > low), 1 - 1e-15
        )
        weights = (np.column_stack((1 - upper, upper)) * (weight / layout.scale)[:, None]).ravel()
        kept = weights > 0
        return np.repeat(cells, 2)[kept], np.column_stack((low, high)).ravel()[kept], weights[kept]

    def _as_lists(
        self, node: Ints, cell: Ints, y: NDArray[np.number], weights: Floats, n_nodes: int
    ) -> Lists:
        """The rows come in order of node, then column, then bin."""
        layout, n_bins = self._layout, self._binning.n_bins
        n_columns = len(n_bins)
        column = np.repeat(np.arange(n_columns), n_bins + 2)[cell]
        bin = cell - layout.starts[column]
        words = np.where(bin < n_bins[column], bin.astype(np.uint64), MISSING_KEY) << KEY_SHIFT
        words |= np.arange(len(words), dtype=np.uint64)
        sizes = np.bincount(node * n_columns + column, minlength=n_nodes * n_columns).reshape(
            n_nodes, n_columns
        )
        starts = np.zeros((n_columns, n_nodes + 1), np.int64)
        starts[:, 1:] = sizes.T.cumsum(axis=1)
        shift = starts[:, :-1].T.ravel() - (sizes.cumsum() - sizes.ravel())
        entries = np.zeros((n_columns, starts[:, -1].max() + 1), np.uint64)
        entries[column, np.arange(len(words)) + np.repeat(shift, sizes.ravel())] = words
        light = bin > n_bins[column] if layout.spread else np.zeros(0, bool)
        return Lists(entries, starts, y, weights, np.zeros(len(y), np.int32), light)


def _with_leaves(router: Router, shares: Floats) -> Router:
    *arrays, slot = (np.append(values, np.full(len(shares), -1)) for values in (*router.tree, router.slot))
    return Router(
        TreeArrays._make(arrays)._replace(routes=router.tree.routes), np.append(router.share, shares), slot
    )
