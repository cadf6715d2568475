"""C4.5's pruning: by an upper confidence limit on each leaf's errors, with subtree raising."""

import math
from statistics import NormalDist

import numpy as np

from treerules.learn.lists import LIGHT_SHARE, label_array
from treerules.learn.objective import Objective
from treerules.learn.shaping import cheapest, rebuilt
from treerules.model.schema import Floats, Ints
from treerules.model.table import Dataset
from treerules.model.tree import Tree
from treerules.parallel import inlined, kernel

# The simpler tree wins when its estimated errors are no more than this above the other's.
_MARGIN = 0.1

Scoring = tuple[Floats, Floats, float, float]
Tests = tuple[Ints, Floats, Ints, Ints, Ints, Ints, Ints]


def prune_pessimistic(
    tree: Tree, objective: Objective, confidence: float, data: Dataset | None, spread: bool
) -> Tree:
    """Subtrees are raised only when the training rows are given. The result needs a recount if they are."""
    tree = cheapest(tree, objective.loss(tree.counts, tree.counts)[:, 0], margin=1e-3)
    scoring = (objective.class_mass, objective.losses, confidence, NormalDist().inv_cdf(1 - confidence))
    if data is None or tree.n_nodes == 1:
        return cheapest(tree, _estimates(tree.counts, scoring), margin=_MARGIN)
    used, column = np.unique(np.maximum(tree.column, tree.column[0] * (tree.column < 0)), return_inverse=True)
    matrix = np.column_stack([data.table.values[position] for position in used]).astype(
        np.float64, copy=False
    )
    links = (tree.missing, tree.route_start, tree.routes, tree.first_child, tree.n_children)
    tests = (column, tree.threshold, *(values.astype(np.int64) for values in links))
    weights = np.ones(len(matrix)) if data.weights is None else np.array(data.weights, np.float64)
    y = label_array(data.y, len(objective.class_mass))
    return rebuilt(tree, _raise_subtrees(tests, matrix, y, weights, spread, scoring))  # type: ignore[arg-type]


@inlined
def _upper_limit(mass: float, errors: float, z: float) -> float:
    if errors + 0.5 >= mass:
        return max(mass, errors)
    rate = (errors + 0.5) / mass
    spread = z * math.sqrt(rate * (1 - rate) / mass + z * z / (4 * mass * mass))
    return (rate * mass + z * z / 2 + spread * mass) / (1 + z * z / mass)


@kernel
def _estimate(counts: Floats, node: int, scoring: Scoring) -> float:
    """A leaf's estimated errors. Below one error the normal approximation fails, so it is interpolated."""
    class_mass, losses, confidence, z = scoring
    mass, errors = 0.0, math.inf
    for outcome in range(len(class_mass)):
        mass += counts[node, outcome] * class_mass[outcome]
        loss = 0.0
        for label in range(len(class_mass)):
            loss += counts[node, label] * losses[label, outcome]
        errors = min(errors, loss)
    if mass <= 0:
        return 0.0
    if errors >= 1:
        return _upper_limit(mass, errors, z)
    none = mass * (1 - confidence ** (1 / mass))
    return float(none + errors * (_upper_limit(mass, 1.0, z) - none))


@kernel
def _estimates(counts: Floats, scoring: Scoring) -> Floats:
    estimates = np.empty(len(counts))
    for node in range(len(counts)):
        estimates[node] = _estimate(counts, node, scoring)
    return estimates


@inlined
def _branch(tests: Tests, test: int, matrix: Floats, row: int, share: float, spread: bool) -> int:
    """The child that a piece of a row goes to, or -1 if it is divided among all."""
    column, threshold, missing, route_start, routes, first_child, _ = tests
    value = matrix[row, column[test]]
    if value != value:
        return -1 if spread and share >= LIGHT_SHARE else int(first_child[test] + missing[test])
    if route_start[test] >= 0:
        return int(first_child[test] + routes[route_start[test] + int(value)])
    return int(first_child[test] + (value > threshold[test]))


@kernel
def _raise_subtrees(
    tests: Tests, matrix: Floats, y: Ints, weights: Floats, spread: bool, scoring: Scoring
) -> Ints:
    """For each node, the node whose test it ends up with, or -1 for a leaf.

    After its children, each node becomes the best of itself, a leaf, and its largest child given all its
    rows; in the last case it is pruned afresh. The pieces of rows in the nodes under way form one stack.
    """
    first_child, n_children = tests[5], tests[6]
    n_nodes, n_classes = len(n_children), len(scoring[0])
    test_of = np.empty(n_nodes, np.int64)
    for node in range(n_nodes):
        test_of[node] = node if n_children[node] else -1
    counts, trial = np.zeros((n_nodes, n_classes)), np.zeros((n_nodes, n_classes))
    estimate, portion, cursor = np.zeros(n_nodes), np.zeros(n_nodes), np.zeros(n_nodes, np.int64)
    walk_node, walk_share, touched = (
        np.empty(n_nodes, np.int64),
        np.empty(n_nodes),
        np.empty(n_nodes, np.int64),
    )
    seen = np.zeros(n_nodes, np.bool_)
    rows, shares = np.arange(len(y)), np.ones(len(y))
    frames = np.zeros((n_nodes + 1, 4), np.int64)
    frames[0, 2], n_frames = len(y), 1

    while n_frames:
        n_frames -= 1
        node, start, stop, returning = (
            frames[n_frames, 0],
            frames[n_frames, 1],
            frames[n_frames, 2],
            frames[n_frames, 3],
        )
        test = test_of[node]
        first, last = first_child[test], first_child[test] + n_children[test]

        if not returning:
            counts[node] = 0.0
            for piece in range(start, stop):
                counts[node, y[rows[piece]]] += shares[piece] * weights[rows[piece]]
            estimate[node] = _estimate(counts, node, scoring)
            if test < 0:
                continue
            frames[n_frames, 3] = 1
            n_frames += 1
            n_divided, known = 0, 0.0
            portion[first:last], cursor[first:last] = 0.0, 0
            for piece in range(start, stop):
                child = _branch(tests, test, matrix, rows[piece], shares[piece], spread)
                n_divided += child < 0
                if child >= 0:
                    cursor[child] += 1
                    portion[child] += shares[piece] * weights[rows[piece]]
                    known += shares[piece] * weights[rows[piece]]
            top = stop
            for child in range(first, last):
                portion[child] = portion[child] / known if known else 1 / (last - first)
                frames[n_frames, 0], frames[n_frames, 1], frames[n_frames, 3] = child, top, 0
                cursor[child], top = top, top + cursor[child] + n_divided
                frames[n_frames, 2] = top
                n_frames += 1
            if top > len(rows):
                old_rows, old_shares, rows, shares = (
                    rows,
                    shares,
                    np.empty(2 * top, np.int64),
                    np.empty(2 * top),
                )
                for piece in range(stop):
                    rows[piece], shares[piece] = old_rows[piece], old_shares[piece]
            for piece in range(start, stop):
                only = _branch(tests, test, matrix, rows[piece], shares[piece], spread)
                for child in range(first if only < 0 else only, last if only < 0 else only + 1):
                    rows[cursor[child]] = rows[piece]
                    shares[cursor[child]] = shares[piece] * (portion[child] if only < 0 else 1.0)
                    cursor[child] += 1
            continue

        as_tree, largest = 0.0, first
        for child in range(first, last):
            as_tree += estimate[child]
            largest = child if portion[child] >= portion[largest] - 1e-9 else largest

        # Only the rows of the other children need to walk down the largest: its own are already counted.
        n_touched = 0
        for piece in range(start, stop):
            row = rows[piece]
            only = _branch(tests, test, matrix, row, shares[piece], spread)
            walk_node[0], walk_share[0] = largest, shares[piece] * (1 - portion[largest] if only < 0 else 1.0)
            n_walking = int(only != largest)
            while n_walking:
                n_walking -= 1
                at, share = walk_node[n_walking], walk_share[n_walking]
                while test_of[at] >= 0:
                    child = _branch(tests, test_of[at], matrix, row, share, spread)
                    if child < 0:
                        break
                    at = child
                if test_of[at] >= 0:
                    for child in range(
                        first_child[test_of[at]], first_child[test_of[at]] + n_children[test_of[at]]
                    ):
                        walk_node[n_walking], walk_share[n_walking] = child, share * portion[child]
                        n_walking += 1
                    continue
                if not seen[at]:
                    seen[at], touched[n_touched] = True, at
                    n_touched += 1
                    for label in range(n_classes):
                        trial[at, label] = counts[at, label]
                trial[at, y[row]] += share * weights[row]
        as_largest = estimate[largest]
        for leaf in touched[:n_touched]:
            as_largest += _estimate(trial, leaf, scoring) - estimate[leaf]
            seen[leaf] = False

        if estimate[node] <= min(as_tree, as_largest) + _MARGIN:
            test_of[node] = -1
        elif as_largest <= as_tree + _MARGIN:
            test_of[node], frames[n_frames, 3] = test_of[largest], 0
            n_frames += 1
        else:
            estimate[node] = as_tree
    return test_of
