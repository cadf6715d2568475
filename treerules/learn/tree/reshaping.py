"""Operations on grown trees that growth and every pruner share."""

import numpy as np

from treerules.learn.objective import Objective
from treerules.model.schema import Flags, Floats, Ints, Schema
from treerules.model.tree import Node, Tree


def rebuilt(tree: Tree, test_of: Ints) -> Tree:
    """The tree in which each node has the test and children of node `test_of[node]`; -1 makes a leaf."""
    n_children = np.where(test_of >= 0, tree.n_children[test_of], 0)
    levels = [np.zeros(1, np.int64)]
    while (widths := n_children[levels[-1]]).any():
        first = tree.first_child[test_of[levels[-1]]] - (widths.cumsum() - widths)
        levels.append(np.repeat(first, widths) + np.arange(widths.sum()))
    nodes = np.concatenate(levels)
    tests, is_test = test_of[nodes], n_children[nodes] > 0

    ends = np.append(np.sort(tree.route_start[tree.route_start >= 0]), len(tree.routes))
    old_start = np.where(is_test, tree.route_start[tests], -1)
    lengths = np.where(old_start >= 0, ends[np.searchsorted(ends[:-1], old_start, "right")] - old_start, 0)
    start = lengths.cumsum() - lengths
    return Tree(
        column=np.where(is_test, tree.column[tests], -1),
        n_children=n_children[nodes],
        threshold=np.where(is_test, tree.threshold[tests], np.nan),
        missing=np.where(is_test, tree.missing[tests], 0),
        route_start=np.where(old_start >= 0, start, -1),
        routes=tree.routes[np.repeat(old_start - start, lengths) + np.arange(lengths.sum())],
        counts=tree.counts[nodes],
        outcome=tree.outcome[nodes],
    )


def cut(tree: Tree, closed: Flags) -> Tree:
    """The tree in which the `closed` nodes are leaves."""
    if not np.any(closed & (tree.column >= 0)):
        return tree
    return rebuilt(tree, np.where(closed, -1, np.arange(tree.n_nodes)))


def cheapest(tree: Tree, as_leaf: Floats, as_test: Floats | float = 0.0, margin: float = 1e-9) -> Tree:
    """Prune from the leaves up: a node becomes a leaf unless its subtree costs `margin` less."""
    below = np.where(tree.column >= 0, as_test, np.inf)
    closed = np.zeros(tree.n_nodes, bool)
    for level in reversed(tree.levels):
        closed[level] = as_leaf[level] <= below[level] + margin
        if level.start:
            np.add.at(below, tree.parent[level], np.where(closed[level], as_leaf[level], below[level]))
    return cut(tree, closed)


def improvement(tree: Tree, values: Floats) -> Floats:
    """Each test's value less the sum of its children's; 0 at a leaf."""
    children = np.bincount(tree.parent[1:], values[1:], tree.n_nodes)
    return np.where(tree.column >= 0, values - children, 0.0)


def heaviest_branch(tree: Tree, weight: Floats) -> Ints:
    """For each node, the first branch whose child has the most `weight`."""
    branch = np.zeros(tree.n_nodes, np.int64)
    tests = np.flatnonzero(tree.column >= 0)
    if len(tests):
        first = tree.first_child[tests] - 1
        most = np.repeat(np.maximum.reduceat(weight[1:], first), tree.n_children[tests])
        heaviest = np.flatnonzero(weight[1:] >= most * (1 - 1e-9))
        branch[tests] = heaviest[np.searchsorted(heaviest, first)] - first
    return branch


def child_bounds(
    objective: Objective,
    column: Ints,
    tests_value: Flags,
    n_children: Ints,
    stats: Floats,
    low: Floats,
    high: Floats,
) -> tuple[Floats, Floats]:
    """The bounds on the means under each child, whose statistics are `stats`.

    Under a test of a constrained column, the two sides may not pass the midpoint of their own means.
    """
    low, high = low.repeat(n_children), high.repeat(n_children)
    if objective.is_constrained:
        direction = objective.direction[column] * (tests_value & (n_children > 0))
        first, direction = (n_children.cumsum() - n_children)[direction != 0], direction[direction != 0]
        mean = objective.mean(stats)
        high[first + (direction < 0)] = low[first + (direction > 0)] = (mean[first] + mean[first + 1]) / 2
    return low, high


def monotone(tree: Tree, objective: Objective) -> Tree:
    """Remove the tests whose children break the constraints, as they can once rows are recounted."""
    mean = objective.mean(tree.counts)
    closed = np.zeros(tree.n_nodes, bool)
    low, high = np.array([-np.inf]), np.array([np.inf])
    for level, children in zip(tree.levels, tree.levels[1:], strict=False):
        tests = (tree.column[level], tree.threshold[level] < np.inf, tree.n_children[level])
        low, high = child_bounds(objective, *tests, tree.counts[children], low, high)
        closed[tree.parent[children][(mean[children] < low) | (mean[children] > high)]] = True
    return cut(tree, closed)


def without_thin_branches(tree: Tree, weight: Floats, least: float, schema: Schema) -> Tree:
    """Send what would reach a child of less than `least` weight to its heaviest sibling instead."""
    heaviest = heaviest_branch(tree, weight)
    thin = weight < least
    thin[0] = False
    if not thin.any():
        return tree
    nodes: list[Node] = [Node(0, ())] * tree.n_nodes
    for node in reversed(range(tree.n_nodes)):
        outcome, counts, children = tree.outcome[node], tree.counts[node], tree.children(node)
        kept = [child for child in children if not thin[child]]
        if len(kept) < 2:
            nodes[node] = nodes[kept[0]] if kept else Node(outcome, counts)
            continue
        places = {child: place for place, child in enumerate(kept)}
        branch = [places.get(child, places[children[heaviest[node]]]) for child in children]
        route = [branch[old] for old in tree.route(node, schema)] if tree.route_start[node] >= 0 else []
        nodes[node] = Node(
            outcome, counts, tree.column[node], kept, tree.threshold[node], branch[tree.missing[node]], route
        )
    return Tree.from_nodes(nodes)
