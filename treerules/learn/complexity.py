"""Cost-complexity pruning: the path of nested subtrees, and the choice of one by held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from treerules.learn.objective import Objective
from treerules.learn.shaping import cut, improvement
from treerules.model.record import CurvePoint
from treerules.model.schema import Floats, Ints
from treerules.model.tree import Tree
from treerules.parallel import kernel

_MAX_CURVE_POINTS = 60


@dataclass(frozen=True, eq=False)
class PruningPath:
    """Every subtree that some alpha gives, from the largest to the root alone.

    As in scikit-learn, a tree's cost is its leaves' impurity weighted by their share of the rows,
    plus alpha for each leaf.
    """

    ccp_alphas: Floats
    impurities: Floats
    n_leaves: Ints


class Nesting:
    """For each node of a tree, the alphas at which it is a leaf: from `closes` up to `vanishes`."""

    def __init__(self, tree: Tree, objective: Objective) -> None:
        self.tree, self.objective = tree, objective
        self._impurity = objective.impurity(tree.counts) / objective.mass(tree.counts)[0]
        gain = np.maximum(improvement(tree, self._impurity), 0)
        closes = _closing_alphas(gain, tree.n_children.astype(np.int64), tree.parent)
        # Alphas that differ only by rounding are one step of the path.
        order = np.argsort(-closes)
        steps = np.append(True, closes[order][1:] < closes[order][:-1] - 1e-13 * self._impurity[0])
        closes[order] = closes[order][steps][steps.cumsum() - 1]
        self.closes = np.where(tree.column >= 0, closes, -np.inf)
        self.vanishes = np.append(np.inf, self.closes[tree.parent[1:]])

    def at(self, alpha: float) -> Tree:
        return cut(self.tree, self.closes <= alpha * (1 + 1e-9))

    def sum_leaves(self, values: Floats, alphas: Floats) -> Floats:
        """For each of the rising `alphas`, the sum of `values` over the leaves of that subtree."""
        first, last = np.searchsorted(alphas, self.closes), np.searchsorted(alphas, self.vanishes)
        size = len(alphas) + 1
        sums: Floats = (np.bincount(first, values, size) - np.bincount(last, values, size)).cumsum()[:-1]
        return sums

    def path(self) -> PruningPath:
        alphas = np.unique(np.append(self.closes[self.tree.column >= 0], 0.0))
        n_leaves = self.sum_leaves(np.ones(self.tree.n_nodes), alphas).astype(np.int64)
        return PruningPath(alphas, self.sum_leaves(self._impurity, alphas), n_leaves)


def choose_subtree(
    main: Nesting, trials: Sequence[tuple[Nesting, Floats]], min_alpha: float
) -> tuple[Tree, tuple[CurvePoint, ...]]:
    """The smallest subtree within one standard error of the best, by trees with held-out tallies.

    With a rare class, or where errors alone would leave one leaf, splits that sharpen the rates stay too.
    """
    objective, path = main.objective, main.path()
    first = np.searchsorted(path.ccp_alphas, min_alpha, "right") - 1
    alphas, n_leaves = np.maximum(path.ccp_alphas[first:], min_alpha), path.n_leaves[first:]
    # Each subtree stands for a range of alphas, and is judged at that range's geometric middle.
    middles = np.append(np.sqrt(alphas[:-1] * alphas[1:]), np.finfo(float).max)
    weight = sum(float(objective.weight(tally)[0]) for _, tally in trials)

    def total(loss: Callable[[Floats, Floats], Floats]) -> Floats:
        sums = np.zeros((2, len(middles)))
        for nesting, tally in trials:
            sums += [nesting.sum_leaves(moment, middles) for moment in loss(nesting.tree.counts, tally).T]
        return sums

    errors = total(objective.loss)
    chosen = _within_one_error(errors, weight)
    if not objective.is_regression and (n_leaves[chosen] == 1 or objective.is_lopsided(main.tree.counts[0])):
        chosen = min(chosen, _nearly_best(total(objective.brier)[0], weight))
    scores = 1 - errors[0] / max(errors[0, -1] if objective.is_regression else weight, 1e-300)
    return main.at(alphas[chosen]), _curve(alphas, n_leaves, scores, chosen)


def _nearly_best(losses: Floats, weight: float) -> int:
    """The last subtree with nearly all of the best gain over the root, if that gain is more than chance.

    The one-standard-error rule cannot serve here. With a rare class, the loss's error is mostly that of
    the class's count, which all subtrees share, and it dwarfs the gain of a segment at five times the risk.
    """
    gains = losses[-1] - losses
    # A split of pure noise moves the loss by about one row's worth.
    if gains.max() <= 3 * losses[-1] / weight:
        return len(losses) - 1
    return int(np.flatnonzero(gains >= 0.95 * gains.max())[-1])


def _within_one_error(losses: Floats, weight: float) -> int:
    """The last subtree whose loss is within one standard error of the least."""
    best = int(np.argmin(losses[0]))
    loss, squares = losses[:, best]
    error = np.sqrt(max(squares - loss**2 / weight, 0))
    return int(np.flatnonzero(losses[0] <= loss + error + 1e-9 * losses[0, -1])[-1])


def _curve(alphas: Floats, n_leaves: Ints, scores: Floats, chosen: int) -> tuple[CurvePoint, ...]:
    spaced = len(alphas) - np.geomspace(1, len(alphas), _MAX_CURVE_POINTS).round().astype(int)
    return tuple(
        CurvePoint(
            int(n_leaves[step]), None, round(float(scores[step]), 6), float(alphas[step]), step == chosen
        )
        for step in sorted({*spaced.tolist(), chosen}, reverse=True)
    )


@kernel
def _closing_alphas(gain: Floats, n_children: Ints, parent: Ints) -> Floats:
    """The alpha at which each test goes.

    From the leaves up, a test absorbs the blocks of tests under it that would outlast it, and the block
    then goes as one, at its gain per leaf. Blocks wait in skew heaps, so the whole path costs n log n.
    """
    n_nodes = len(gain)
    gain, size, alpha = gain.copy(), n_children - 1, np.zeros(n_nodes)
    under, left, right = np.full(n_nodes, -1), np.full(n_nodes, -1), np.full(n_nodes, -1)
    for node in range(n_nodes - 1, -1, -1):
        if n_children[node] == 0:
            continue
        heap = under[node]
        while heap >= 0 and alpha[heap] * size[node] > gain[node]:
            gain[node] += gain[heap]
            size[node] += size[heap]
            heap = _meld(left[heap], right[heap], alpha, left, right)
        alpha[node], left[node] = gain[node] / size[node], heap
        if node:
            under[parent[node]] = _meld(under[parent[node]], node, alpha, left, right)
    for node in range(1, n_nodes):
        alpha[node] = min(alpha[node], alpha[parent[node]])
    return alpha


@kernel
def _meld(one: int, other: int, alpha: Floats, left: Ints, right: Ints) -> int:
    if one < 0 or other < 0:
        return max(one, other)
    if alpha[one] < alpha[other]:
        one, other = other, one
    top = one
    while other >= 0:
        rest = right[one]
        if rest < 0 or alpha[rest] < alpha[other]:
            rest, other = other, rest
        right[one], left[one] = left[one], rest
        one = rest
    return top
