"""Finding the sharp edges that lie between two cut points, such as a limit far out in a column's tail."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from treerules.large.binning import Binning
from treerules.large.engine import Engine, SparseArray
from treerules.learn.fitting import fit
from treerules.learn.settings import Settings
from treerules.learn.validation.hashing import is_sampled, row_hashes
from treerules.model.core import RuleModel
from treerules.model.predictor import tree_predictor
from treerules.model.schema import Column, Floats, Ints
from treerules.model.table import Dataset, Table
from treerules.model.tree import Tree

# This many of a tree's first thresholds are looked at, each on at most about this many rows.
_MOST_WINDOWS, _WINDOW_ROWS = 32, 100_000
# A new cut must remove this share of the error near the old one, and this many rows' worth.
_LEAST_SHARE, _LEAST_ROWS = 0.1, 20


class Window(NamedTuple):
    """The rows of a node whose value is in the bin on either side of its threshold."""

    node: int
    column: int
    low: float
    high: float


def better_cuts(engine: Engine, binning: Binning, model: RuleModel) -> dict[int, list[float]]:
    """By column, cut points that part the rows near a threshold far better than it does."""
    tree = model.tree
    assert tree
    windows = [_window(binning, tree, node) for node in _binned_tests(binning, tree)[:_MOST_WINDOWS]]
    if not windows or _is_too_noisy(model, binning):
        return {}
    n_bins = min(len(binning.values[window.column]) for window in windows)
    rate = min(1.0, _WINDOW_ROWS * n_bins / 2 / engine.n_rows)
    found = engine.count_rows(partial(_collect, tree, binning.schema.columns, windows, rate))
    cuts: dict[int, list[float]] = {}
    for window, (values, y, weights) in zip(windows, zip(*[iter(found)] * 3, strict=True), strict=True):
        table = Table((binning.schema.columns[window.column],), (values.values,), len(y.keys))
        rows = Dataset(table, binning.schema.target, y.values, weights.values)
        if (cut := _better_cut(rows, float(tree.threshold[window.node]))) is not None:
            # From a sample the edge is only known to lie near the cut, so it gets narrow bins on both sides.
            ordered = np.sort(values.values)
            near = ordered.take(np.searchsorted(ordered, cut) + np.array([-10, 10]), mode="clip")
            cuts.setdefault(window.column, []).extend([cut, *(near[np.isfinite(near)] if rate < 1 else ())])
    return cuts


def _binned_tests(binning: Binning, tree: Tree) -> Ints:
    return np.flatnonzero((tree.column >= 0) & ~binning.exact[tree.column] & (tree.threshold < np.inf))


def _is_too_noisy(model: RuleModel, binning: Binning) -> bool:
    """Whether each class's error dwarfs all that the rows of one bin could add to it."""
    if model.schema.is_regression:
        return False
    errors = np.nansum(model.counts * (1 - model.probabilities), axis=0) / model.counts.sum()
    return bool(errors.min() * binning.n_bins[~binning.exact].max() > 25)


def _window(binning: Binning, tree: Tree, node: int) -> Window:
    column = int(tree.column[node])
    edges = np.concatenate(([-np.inf], binning.values[column][:-1], [np.inf]))
    place = np.searchsorted(edges, tree.threshold[node])
    return Window(int(node), column, float(edges[place - 1]), float(edges[place + 1]))


def _collect(
    tree: Tree, columns: Sequence[Column], windows: list[Window], rate: float, batches: Iterator[Dataset]
) -> list[SparseArray]:
    """For each window, the values, targets and weights of its rows, by their hashes."""
    under = np.zeros((tree.n_nodes, len(windows)), bool)
    under[[window.node for window in windows], range(len(windows))] = True
    for level in tree.levels[1:]:
        under[level] |= under[tree.parent[level]]
    parts: list[list[SparseArray]] = [
        [SparseArray(np.zeros(0, np.int64), np.zeros(0))] for _ in range(3 * len(windows))
    ]
    predictor = tree_predictor(tree, columns, np.arange(tree.n_nodes))
    for data in batches:
        leaves = predictor.run(data.table)
        for place, window in enumerate(windows):
            values = data.table.values[window.column]
            near = np.flatnonzero((values > np.float64(window.low)) & (values <= np.float64(window.high)))
            rows = data.take(near[under[leaves[near], place]])
            hashes = row_hashes(rows)
            kept = is_sampled(hashes, rate)
            for offset, each in enumerate((rows.table.values[window.column], rows.y, rows.row_weights)):
                parts[3 * place + offset].append(
                    SparseArray(hashes[kept].view(np.int64), each[kept] + np.float64(0))
                )
    return [SparseArray(*map(np.concatenate, zip(*cells, strict=True))) for cells in parts]


def _better_cut(rows: Dataset, threshold: float) -> float | None:
    if rows.table.n_rows < _LEAST_ROWS:
        return None
    stump = fit(rows, Settings(prune="none", max_depth=1)).tree
    assert stump
    before, after = (_squared_error(rows, cut) for cut in (threshold, stump.threshold[0]))
    is_better = after < before * (1 - max(_LEAST_SHARE, min(_LEAST_ROWS / rows.table.n_rows, 0.9)))
    return float(stump.threshold[0]) if is_better else None


def _squared_error(rows: Dataset, cut: float) -> float:
    side, weights = (rows.table.values[0] > cut).astype(np.intp), rows.row_weights
    sizes: Floats = np.maximum(np.bincount(side, weights, 2), 1e-300)
    if rows.target.categories:
        return float(weights.sum() - ((rows.tally(side, 2) ** 2).sum(axis=1) / sizes).sum())
    return float(weights @ (rows.y - (np.bincount(side, weights * rows.y, 2) / sizes)[side]) ** 2)
