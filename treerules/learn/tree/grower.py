"""The one grower. It works level by level on whatever `Rows` it is given."""

import heapq
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.feedback import progress
from treerules.learn.objective import Objective
from treerules.learn.settings import Settings
from treerules.learn.tree.criteria import SLACK, Nodes
from treerules.learn.tree.lists import KEY_SHIFT, MISSING_KEY
from treerules.learn.tree.reshaping import child_bounds, cut, heaviest_branch
from treerules.learn.tree.rows import Rows
from treerules.learn.tree.splitter import Splits, Splitter
from treerules.model.schema import Flags, Floats, Ints, Schema
from treerules.model.thresholds import readable
from treerules.model.tree import Node, Tree

# Growing on less weight than this is too quick for progress by level to be of use.
_WORTH_PROGRESS = 200_000


# The chance that a node of a randomised tree may use a column.
_SHOWN = 0.35


class Grower:
    """Grows trees whose `counts` are the statistics that `Objective` describes."""

    def __init__(
        self,
        schema: Schema,
        objective: Objective,
        settings: Settings,
        total_weight: float,
        min_leaf: float = 0.0,
        min_split: float = 0.0,
    ) -> None:
        """`min_leaf` and `min_split` are the least weights of a leaf, and of a node that is split."""
        self._schema, self._objective, self._settings = schema, objective, settings
        self._splitter = Splitter(schema, objective, settings, total_weight, min_leaf)
        self._min_split = max(min_split, 2 * min_leaf, 2 * self._splitter.search.min_two) - SLACK

    def root_stats(self, rows: Rows) -> Floats:
        return self._splitter.root_stats(next(rows.lists()))

    def grow(
        self, rows: Rows, *, min_alpha: float = 0.0, rng: np.random.Generator | None = None
    ) -> list[Tree]:
        """One tree for each root of `rows`.

        Args:
            min_alpha: Do not open nodes that cost-complexity pruning at this alpha is sure to close.
            rng: Let each node choose among a random share of the columns.
        """
        objective, settings = self._objective, self._settings
        stats = roots = self.root_stats(rows)
        root_mass = objective.mass(roots)
        min_alpha = max(min_alpha, settings.min_impurity_decrease or 0)
        budget = _Budget(settings.max_leaf_nodes) if settings.max_leaf_nodes and len(roots) == 1 else None
        levels: list[Splits] = []
        searched: list[Flags] = []
        owners = [np.arange(len(roots))]
        low, high = np.full(len(roots), -np.inf), np.full(len(roots), np.inf)
        while settings.max_depth is None or len(levels) < settings.max_depth:
            opened = objective.is_mixed(stats) & (objective.weight(stats) >= self._min_split)
            if min_alpha:
                opened &= objective.impurity(stats) >= min_alpha * root_mass[owners[-1]]
            if budget and levels:
                opened = budget.within_reach(levels[-1], opened)
            if not opened.any():
                break
            # Roots cannot be dropped, so one that may not split is searched with an impossible demand.
            barred, opened = ~opened, opened | (not levels)
            if root_mass[0] >= _WORTH_PROGRESS:
                progress(f"Growing level {len(levels) + 1}: {np.count_nonzero(opened):,} open nodes")
            if levels:
                rows.descend(levels[-1], opened)
            nodes = self._splitter.nodes(stats[opened], low[opened], high[opened])
            min_gain = (settings.min_impurity_decrease or 0) * root_mass[owners[-1][opened]]
            min_gain = np.maximum(min_gain, (settings.min_gain or 0) * nodes.mass)
            splits = self._split(rows, nodes, np.where(barred[opened], np.inf, min_gain), rng)
            levels.append(splits)
            searched.append(opened)
            owners.append(np.repeat(owners[-1][opened], splits.n_children))
            stats = splits.stats
            tests = (splits.column, splits.above >> KEY_SHIFT != MISSING_KEY, splits.n_children)
            low, high = child_bounds(objective, *tests, stats, nodes.low, nodes.high)
        if not levels:
            return [
                Tree.from_nodes([Node(*leaf)]) for leaf in zip(objective.outcome(roots), roots, strict=True)
            ]
        return self._assemble(
            rows, roots, Splits.join(levels), np.concatenate(searched), np.concatenate(owners)
        )

    def _split(self, rows: Rows, nodes: Nodes, min_gain: Floats, rng: np.random.Generator | None) -> Splits:
        splitter = self._splitter
        parts: list[Splits] = []
        start = 0
        for lists in rows.lists():
            span = slice(start, start := start + lists.n_nodes)
            part = Nodes(*(values[span] for values in nodes))
            found = splitter.candidates(lists, part)
            if rng is not None:
                # Hidden columns rank below the rest, but still serve where none of the rest can split.
                shown = rng.random(found.gain.shape) < _SHOWN
                found.gain[...] *= np.where(shown, 1.0, 1e-3)
            parts.append(splitter.split(lists, part, found, min_gain[span]))
        return Splits.join(parts)

    def _assemble(
        self, rows: Rows, roots: Floats, splits: Splits, searched: Flags, owner: Ints
    ) -> list[Tree]:
        stats, nodes = np.concatenate([roots, splits.stats]), np.flatnonzero(searched)

        def by_node(values: NDArray[Any], at_leaf: float) -> NDArray[Any]:
            spread = np.full(len(stats), at_leaf, values.dtype)
            spread[nodes] = values
            return spread

        column, missing, gain = (
            by_node(splits.column, -1),
            by_node(splits.missing, 0),
            by_node(splits.gain, 0),
        )
        n_children, n_routes = by_node(splits.n_children, 0), by_node(splits.n_routes, 0)
        threshold, outcome = by_node(self._thresholds(rows, splits), np.nan), self._objective.outcome(stats)
        trees = []
        for root in range(len(roots)):
            own = np.flatnonzero(owner == root)
            route_start = np.where(n_routes[own] > 0, n_routes[own].cumsum() - n_routes[own], -1)
            tests = (column[own], n_children[own], threshold[own], missing[own], route_start)
            tree = Tree(*tests, splits.routes[np.repeat(owner == root, n_routes)], stats[own], outcome[own])
            tree = self._route_the_absent(tree, n_routes[own])
            max_leaves = self._settings.max_leaf_nodes
            trees.append(_best_first(tree, gain[own], max_leaves) if max_leaves else tree)
        return trees

    def _thresholds(self, rows: Rows, splits: Splits) -> Floats:
        ordered = (splits.column >= 0) & (splits.n_routes == 0)
        thresholds = np.where(ordered, np.inf, np.nan)
        tests = np.flatnonzero(ordered & (splits.above >> KEY_SHIFT != MISSING_KEY))
        columns = splits.column[tests]
        below, above = rows.gap(columns, splits.below[tests], splits.above[tests])
        kinds = [self._schema.columns[column].kind for column in columns.tolist()]
        thresholds[tests] = readable(below, above, rows.whole[columns], kinds)
        return thresholds

    def _route_the_absent(self, tree: Tree, n_routes: Ints) -> Tree:
        """Give a branch to missing values and categories that no training row brought to a node."""
        weight = self._objective.weight(tree.counts)
        missing = np.where(tree.missing < 0, heaviest_branch(tree, weight), tree.missing)
        if not len(tree.routes):
            return replace(tree, missing=missing)
        agrees = tree.outcome == tree.outcome[tree.parent]
        usual = heaviest_branch(tree, weight + agrees * weight[0]).astype(tree.routes.dtype)
        return replace(
            tree, missing=missing, routes=np.where(tree.routes < 0, np.repeat(usual, n_routes), tree.routes)
        )


class _Budget:
    """Closes nodes that best-first growth to a number of leaves cannot reach.

    Best-first growth makes splits in order of the least gain on their path from the root.
    """

    def __init__(self, max_leaves: int) -> None:
        self._n_splits = max_leaves - 1
        self._made = np.zeros(0)
        self._open = np.array([np.inf])

    def within_reach(self, splits: Splits, opened: Flags) -> Flags:
        rank = np.minimum(self._open, splits.gain)
        self._made = np.sort(np.append(self._made, rank[splits.column >= 0]))[::-1][: self._n_splits + 1]
        bar = self._made[-1] if len(self._made) > self._n_splits else -np.inf
        rank = np.repeat(rank, splits.n_children)
        reached = opened & (rank >= bar * (1 - 1e-9))
        self._open = rank[reached]
        return reached


def _best_first(tree: Tree, gain: Floats, max_leaves: int) -> Tree:
    closed = np.ones(tree.n_nodes, bool)
    # Gains are rounded so that ties go to the earlier node, whatever order floats were added in.
    gain = gain.astype(np.float32)
    waiting, n_leaves = [(0.0, 0)], 1
    while waiting and n_leaves < max_leaves:
        _, node = heapq.heappop(waiting)
        children = tree.children(node)
        if children and n_leaves + len(children) - 1 <= max_leaves:
            closed[node] = False
            n_leaves += len(children) - 1
            for child in children:
                heapq.heappush(waiting, (-float(gain[child]), child))
    return cut(tree, closed)
