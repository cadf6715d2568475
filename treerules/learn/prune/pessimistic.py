"""C4.5's pruning: by an upper confidence limit on each leaf's errors, with subtree raising."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.learn.objective import Objective
from treerules.learn.tree.lists import LIGHT_SHARE, label_array
from treerules.learn.tree.reshaping import cheapest, rebuilt
from treerules.model.schema import Floats, Ints
from treerules.model.table import Dataset
from treerules.model.tree import Tree, TreeArrays
from treerules.parallel import inlined, kernel, leaf_kernel

# The simpler tree wins when its estimated errors are no more than this above the other's.
_MARGIN = 0.1

# Class masses, losses, the confidence, and its normal quantile.
Scoring = tuple[Floats, Floats, float, float]


class _Walk(NamedTuple):
    """A tree's own arrays, and the rows that walk it. A node's test is that of node `test_of[node]`."""

    tree: TreeArrays
    test_of: Ints
    matrix: Floats
    y: NDArray[np.number]
    weights: Floats
    spread: bool


class _Tallies(NamedTuple):
    """By node. `portion` is its share of its parent's known rows; the rest is room to work in."""

    counts: Floats
    estimate: Floats
    portion: Floats
    trial: Floats
    trial_of: Ints
    nodes: Ints
    shares: Floats
    touched: Ints


def prune_pessimistic(
    tree: Tree, objective: Objective, confidence: float, data: Dataset | None, spread: bool
) -> Tree:
    """Subtrees are raised only when the training rows are given. The result needs a recount if they are."""
    tree = cheapest(tree, objective.loss(tree.counts, tree.counts), margin=1e-3)
    scoring = (objective.class_mass, objective.losses, confidence, NormalDist().inv_cdf(1 - confidence))
    if data is None or tree.n_nodes == 1:
        return cheapest(tree, _estimates(tree.counts, scoring), margin=_MARGIN)
    column, matrix = tree.column, data.table.matrix
    if matrix is None:
        used = np.unique(column[column >= 0])
        column, matrix = (
            np.searchsorted(used, column),
            np.column_stack([data.table.values[place] for place in used]),
        )
    n_nodes = tree.n_nodes
    test_of = np.where(tree.column >= 0, np.arange(n_nodes), -1)
    weights = np.array(data.row_weights, np.float64)
    y = label_array(data.y, len(objective.class_mass))
    tests = _Walk(tree.arrays._replace(column=column), test_of, matrix, y, weights, spread)
    counts, trial = np.zeros((2, *tree.counts.shape))
    estimate, portion, shares = np.zeros((3, n_nodes))
    trial_of, nodes, touched = np.full((3, n_nodes), -1)
    _raise_subtrees(
        tests, _Tallies(counts, estimate, portion, trial, trial_of, nodes, shares, touched), scoring
    )
    return rebuilt(tree, test_of)


@inlined
def _upper_limit(mass: float, errors: float, z: float) -> float:
    if errors + 0.5 >= mass:
        return max(mass, errors)
    rate = (errors + 0.5) / mass
    spread = z * math.sqrt(rate * (1 - rate) / mass + z * z / (4 * mass * mass))
    return (rate * mass + z * z / 2 + spread * mass) / (1 + z * z / mass)


@leaf_kernel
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
def _child(tests: _Walk, test: int, row: int, share: float) -> int:
    """The child that a piece of a row goes to, or -1 if it is divided among all."""
    at = np.uint64(test)
    value, first = (
        tests.matrix[np.uint64(row), np.uint64(tests.tree.column[at])],
        int(tests.tree.first_child[at]),
    )
    if value != value:
        return -1 if tests.spread and share >= LIGHT_SHARE else first + int(tests.tree.missing[at])
    if tests.tree.route_start[at] >= 0:
        return first + int(tests.tree.routes[tests.tree.route_start[at] + int(value)])
    return first + int(value > tests.tree.threshold[at])


@kernel
def _raise_subtrees(tests: _Walk, tallies: _Tallies, scoring: Scoring) -> None:
    """Prune by changing `test_of`, in which -1 is a leaf.

    After its children, each node becomes the best of itself, a leaf, and its largest child given all its
    rows; in the last case it is pruned afresh. The pieces of rows in the nodes under way form one stack.
    """
    test_of, estimate, portion, n_rows = tests.test_of, tallies.estimate, tallies.portion, len(tests.y)
    pieces = (np.arange(n_rows), np.ones(n_rows), np.empty(n_rows, np.int64))
    frames, n_trials = [(0, 0, n_rows, False)], 0
    while frames:
        node, start, stop, returning = frames.pop()
        first = tests.tree.first_child[test_of[node]]
        last = first + tests.tree.n_children[test_of[node]]
        if not returning:
            n_pieces = _count(tests, tallies, node, start, stop, *pieces)
            estimate[node] = _estimate(tallies.counts, node, scoring)
            if test_of[node] < 0:
                continue
            if stop + n_pieces > len(pieces[0]):
                pieces = (
                    _longer(pieces[0], n_pieces),
                    _longer(pieces[1], n_pieces),
                    _longer(pieces[2], n_pieces),
                )
            _deal(tallies, first, last, start, stop, *pieces)
            frames.append((node, start, stop, True))
            for child in range(first, last):
                frames.append(
                    (child, stop if child == first else tallies.nodes[child - 1], tallies.nodes[child], False)
                )
            continue

        as_tree, largest = 0.0, first
        for child in range(first, last):
            as_tree += estimate[child]
            largest = child if portion[child] >= portion[largest] - 1e-9 else largest
        n_trials += 1
        as_largest = _estimate_raised(tests, tallies, scoring, largest, n_trials, start, stop, *pieces)
        if estimate[node] <= min(as_tree, as_largest) + _MARGIN:
            test_of[node] = -1
        elif as_largest <= as_tree + _MARGIN:
            test_of[node] = test_of[largest]
            frames.append((node, start, stop, False))
        else:
            estimate[node] = as_tree


@kernel
def _longer(values: NDArray[Any], extra: int) -> NDArray[Any]:
    longer = np.empty(2 * len(values) + extra, values.dtype)
    for position in range(len(values)):
        longer[position] = values[position]
    return longer


@leaf_kernel
def _count(
    tests: _Walk, tallies: _Tallies, node: int, start: int, stop: int, rows: Ints, shares: Floats, goes: Ints
) -> int:
    """Count a node's pieces, and note where each `goes`. Returns how many its children get in all.

    Each child's portion is set, and `tallies.nodes` says where on the stack its pieces will begin.
    """
    test, counts, portion, places = tests.test_of[node], tallies.counts, tallies.portion, tallies.nodes
    first = tests.tree.first_child[test]
    last = first + tests.tree.n_children[test] * (test >= 0)
    for label in range(counts.shape[1]):
        counts[node, label] = 0.0
    for child in range(first, last):
        portion[child], places[child] = 0.0, 0
    known, n_divided = 0.0, 0
    for piece in range(np.uint64(start), np.uint64(stop)):
        row = np.uint64(rows[piece])
        weight = shares[piece] * tests.weights[row]
        counts[np.uint64(node), tests.y[row]] += weight
        goes[piece] = child = _child(tests, test, rows[piece], shares[piece]) if test >= 0 else -1
        n_divided += child < 0
        if child >= 0:
            places[np.uint64(child)] += 1
            portion[np.uint64(child)] += weight
            known += weight
    top = stop
    for child in range(first, last):
        portion[child] = portion[child] / known if known else 1 / (last - first)
        places[child], top = top, top + places[child] + n_divided
    return top - stop


@leaf_kernel
def _deal(
    tallies: _Tallies, first: int, last: int, start: int, stop: int, rows: Ints, shares: Floats, goes: Ints
) -> None:
    """Put the children's pieces on the stack. `tallies.nodes` then says where those of each end."""
    for piece in range(np.uint64(start), np.uint64(stop)):
        only = goes[piece]
        for child in range(np.uint64(first if only < 0 else only), np.uint64(last if only < 0 else only + 1)):
            place = np.uint64(tallies.nodes[child])
            rows[place], shares[place] = (
                rows[piece],
                shares[piece] * (tallies.portion[child] if only < 0 else 1.0),
            )
            tallies.nodes[child] += 1


@leaf_kernel
def _estimate_raised(
    tests: _Walk,
    tallies: _Tallies,
    scoring: Scoring,
    largest: int,
    number: int,
    start: int,
    stop: int,
    rows: Ints,
    shares: Floats,
    goes: Ints,
) -> float:
    """The estimated errors of the child `largest` with its siblings' pieces too. Only those walk."""
    test_of, trial, n_touched = tests.test_of, tallies.trial, 0
    for piece in range(start, stop):
        row, n_walking = rows[piece], np.int64(goes[piece] != largest)
        tallies.nodes[0] = largest
        tallies.shares[0] = shares[piece] * (1 - tallies.portion[largest] if goes[piece] < 0 else 1.0)
        while n_walking:
            n_walking -= 1
            at, share = tallies.nodes[n_walking], tallies.shares[n_walking]
            while test_of[at] >= 0:
                child = _child(tests, test_of[at], row, share)
                if child < 0:
                    break
                at = child
            if test_of[at] >= 0:
                first = tests.tree.first_child[test_of[at]]
                for child in range(first, first + tests.tree.n_children[test_of[at]]):
                    tallies.nodes[n_walking], tallies.shares[n_walking] = (
                        child,
                        share * tallies.portion[child],
                    )
                    n_walking += 1
                continue
            if tallies.trial_of[at] != number:
                tallies.trial_of[at], tallies.touched[n_touched] = number, at
                n_touched += 1
                for label in range(trial.shape[1]):
                    trial[at, label] = tallies.counts[at, label]
            trial[at, tests.y[row]] += share * tests.weights[row]
    total = float(tallies.estimate[largest])
    for position in range(n_touched):
        total += (
            _estimate(trial, tallies.touched[position], scoring) - tallies.estimate[tallies.touched[position]]
        )
    return total
