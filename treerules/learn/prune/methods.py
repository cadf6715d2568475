"""The pruning and stopping rules that need only a tree's statistics and a tally of held-out rows."""

import numpy as np

from treerules.learn.objective import Objective
from treerules.learn.tree.reshaping import cheapest, cut, improvement
from treerules.model.schema import Floats
from treerules.model.tree import Tree


def stop_by_chi_square(tree: Tree, level: float) -> Tree:
    """Quinlan's test: keep a split only if class and branch are dependent at this significance level."""
    from scipy.special import chdtrc

    observed, parent = tree.counts[1:], tree.counts[tree.parent[1:]]
    expected = parent * (observed.sum(axis=1) / parent.sum(axis=1))[:, None]
    terms = ((observed - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=1)
    statistic = np.bincount(tree.parent[1:], terms, tree.n_nodes)
    freedom = (tree.n_children - 1) * (np.count_nonzero(tree.counts, axis=1) - 1)
    return cut(tree, chdtrc(np.maximum(freedom, 1), statistic) > level)


def stop_by_validation(tree: Tree, objective: Objective, tally: Floats) -> Tree:
    """Keep a split only if, by itself, it lowers the loss on the held-out rows."""
    loss = objective.loss(tree.counts, tally)
    return cut(tree, improvement(tree, loss) <= 1e-9 * loss)


def prune_reduced_error(tree: Tree, objective: Objective, tally: Floats) -> Tree:
    """The smallest subtree with the least loss on the held-out rows."""
    loss = objective.loss(tree.counts, tally)
    return cheapest(tree, loss, margin=1e-12 * float(loss[0]))


def prune_mdl(tree: Tree, objective: Objective) -> Tree:
    """SLIQ's pruning: the subtree with the shortest description of itself and of its training errors.

    A node, an error and a threshold cost one each. A test of categories costs the logarithm of how many
    such tests the tree makes on that column, and at least as much as a threshold.
    """
    by_category = tree.route_start >= 0
    test = np.ones(tree.n_nodes)
    _, column, uses = np.unique(tree.column[by_category], return_inverse=True, return_counts=True)
    test[by_category] = np.maximum(np.log(uses), 1)[column]
    return cheapest(tree, 1 + objective.loss(tree.counts, tree.counts), 1 + test)
