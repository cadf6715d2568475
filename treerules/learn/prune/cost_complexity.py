"""Cost-complexity pruning: the path of nested subtrees, one for each range of alpha."""

from dataclasses import dataclass

import numpy as np

from treerules.learn.objective import Objective
from treerules.learn.tree.reshaping import cut, improvement
from treerules.model.schema import Floats, Ints
from treerules.model.tree import Tree
from treerules.parallel import kernel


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
        """For each of the rising `alphas`, the sum of `values` (one item or row a node) over its leaves."""
        first, last = np.searchsorted(alphas, self.closes), np.searchsorted(alphas, self.vanishes)
        width = values[0].size
        cells = ((np.arange(width) + width * steps[:, None]).ravel() for steps in (first, last))
        opened, closed = (np.bincount(part, values.ravel(), (len(alphas) + 1) * width) for part in cells)
        sums: Floats = (opened - closed).reshape(-1, *values.shape[1:]).cumsum(axis=0)[:-1]
        return sums

    def path(self) -> PruningPath:
        alphas = np.unique(np.append(self.closes[self.tree.column >= 0], 0.0))
        n_leaves = self.sum_leaves(np.ones(self.tree.n_nodes), alphas).astype(np.int64)
        return PruningPath(alphas, self.sum_leaves(self._impurity, alphas), n_leaves)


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
