"""Choosing one split for each open node, and counting its children."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from treerules.learn.objective import MEAN, SQUARES, WEIGHT, Objective
from treerules.learn.settings import Settings
from treerules.learn.tree.criteria import (
    ENTROPY,
    GINI,
    NO_GAIN,
    SQUARED_ERROR,
    TIE,
    Candidates,
    Nodes,
    Search,
    n_log_n_table,
    weight_of,
)
from treerules.learn.tree.lists import KEY_SHIFT, MISSING_KEY, ROW_MASK, Lists, Words
from treerules.learn.tree.search_categories import search_categories
from treerules.learn.tree.search_numbers import compiled_for, search_numbers
from treerules.model.schema import Flags, Floats, Ints, Schema
from treerules.parallel import in_parts, kernel, leaf_kernel

# The branch of a row that is divided among all the children.
SPREAD = -1
_MAX_TABLE = 1 << 21
_NONE = np.zeros(0, np.int64)

# By node: column, first child, number of children, cut, missing branch and route start; then the routes.
Tests = tuple[Ints, Ints, Ints, Ints, Ints, Ints, Ints]


@dataclass(frozen=True, eq=False)
class Splits:
    """One item for each open node, then `routes` for category tests and one item for each child.

    Attributes:
        column: -1 where the node stays a leaf.
        below, above: For an ordered column, the entries on either side of the threshold.
        missing: The branch of missing values, or of light pieces of them; -1 if the node has none.
        n_routes: How many items of `routes` the node has. A category that is not in the node has -1.
        sizes: How many entries each child has.
        shares: Each child's share of the rows that are spread.
    """

    column: Ints
    gain: Floats
    n_children: Ints
    below: Words
    above: Words
    missing: Ints
    n_routes: Ints
    routes: Ints
    stats: Floats
    sizes: Ints
    shares: Floats

    @property
    def first_child(self) -> Ints:
        first: Ints = self.n_children.cumsum() - self.n_children
        return first

    @staticmethod
    def join(parts: Sequence["Splits"]) -> "Splits":
        if len(parts) == 1:
            return parts[0]
        return Splits(
            *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Splits))
        )


class Splitter:
    """Searches nodes for one schema and objective."""

    def __init__(
        self, schema: Schema, objective: Objective, settings: Settings, total_weight: float, min_leaf: float
    ) -> None:
        self.objective = objective
        if objective.criterion == "entropy":
            criterion, table = ENTROPY, n_log_n_table(int(min(total_weight + 2, _MAX_TABLE)))
        else:
            criterion, table = GINI if len(schema.classes) > 2 else SQUARED_ERROR, np.zeros(0)
        method = settings.method
        self.search = Search(
            criterion,
            min_leaf=min_leaf,
            min_two=2.0 if method.c45 and settings.min_samples_leaf is None else 0.0,
            multiway=method.multiway,
            spread=settings.spreads,
            c45=method.c45,
            direction=objective.direction,
            shrinks=settings.shrinks,
            n_log_n=table,
        )
        # A kernel's gain times this is the fall in the objective's impurity.
        self._unit = 2.0 if criterion == SQUARED_ERROR and not objective.is_regression else 1.0
        ordered = np.array([column.kind.is_ordered for column in schema.columns])
        self._numbers, self._categories = np.flatnonzero(ordered), np.flatnonzero(~ordered)
        self._n_routes = ~ordered * [len(column.categories) + 1 for column in schema.columns]
        # A column with thousands of categories has as many routes at each node, so they are kept small.
        self._no_routes = np.zeros(0, np.int32) if method.multiway else np.zeros(0, np.int8)
        # C4.5 leaves a column with very many categories out of the average gain, unless all are such.
        averaged = self._n_routes - 1 < 0.3 * total_weight
        self._averaged = averaged | ~averaged.any()
        self._width = 3 if objective.is_regression else len(schema.classes)
        self._masses: tuple[object, Floats | None] = (None, None)

    def root_stats(self, lists: Lists) -> Floats:
        """The statistics of the nodes of `lists`, from a split that puts all rows in one child."""
        zero = np.zeros(lists.n_nodes, np.int64)
        tests = (
            zero,
            np.arange(len(zero)),
            zero + 1,
            lists.starts[0, 1:].copy(),
            zero,
            zero - 1,
            self._no_routes,
        )
        return self._assign(lists, tests, len(zero), False)[0]

    def nodes(self, stats: Floats, low: Floats, high: Floats) -> Nodes:
        objective = self.objective
        mass, mean = np.array(objective.mass(stats)), np.array(objective.mean(stats))
        one_sum = self.search.criterion == SQUARED_ERROR
        sums = np.zeros((len(stats), 1)) if one_sum else stats * objective.class_mass
        tie = TIE * (stats[:, SQUARES] if objective.is_regression else mass)
        return Nodes(sums, mass, np.array(objective.weight(stats)), mean, tie, low, high)

    def candidates(self, lists: Lists, nodes: Nodes) -> Candidates:
        """Every column's best split of every node."""
        shape = (len(lists.entries), lists.n_nodes)
        found = Candidates(np.full(shape, NO_GAIN), np.empty(shape), *np.empty((2, *shape), np.int64))
        given = (*self._rows(lists), nodes, self.search, found)
        n_lanes = min(shape[0], 64)

        def search(start: int, stop: int) -> None:
            numbers, categories = (
                columns[len(columns) * start // n_lanes : len(columns) * stop // n_lanes]
                for columns in (self._numbers, self._categories)
            )
            if len(numbers):
                search_numbers(numbers, *given, compiled_for(self.search))
            if len(categories):
                search_categories(categories, *given, self._n_routes, _NONE, _NONE, self._no_routes)

        in_parts(search, n_lanes, shape[0] * int(lists.starts[0, -1]))
        return found

    def split(self, lists: Lists, nodes: Nodes, found: Candidates, min_gain: Floats) -> Splits:
        """Make each node's best split if it gains `min_gain`, and write each row's branch into `lists`."""
        chosen, gain, entries = np.empty((7, lists.n_nodes), np.int64), np.empty(lists.n_nodes), lists.entries
        sides = np.empty((2, lists.n_nodes), np.uint64)
        _choose(found, nodes, min_gain, self._unit, self.search.c45, self._averaged, gain, chosen[0])
        n_items = _describe(found, entries, self._n_routes, chosen, sides)
        column, n_children, first_child, cut, missing, n_routes, route_start = chosen
        routes = np.full(n_items[1], -1, self._no_routes.dtype)
        if len(routes):
            given = (*self._rows(lists), nodes, self.search, found)
            search_categories(self._categories, *given, self._n_routes, column, route_start, routes)
        spread = self.search.spread and len(lists.light) > 0
        tests = (column, first_child, n_children, cut, missing, route_start, routes)
        children = self._assign(lists, tests, n_items[0], spread)
        return Splits(column, gain, n_children, sides[0], sides[1], missing, n_routes, routes, *children)

    def _rows(self, lists: Lists) -> tuple[Words, Ints, NDArray[np.number], Floats | None, Floats | None]:
        if self._masses[0] is not lists.y:
            masses = lists.weights
            if self.objective.weighs_classes:
                masses = self.objective.class_mass[lists.y.astype(np.intp)] * (
                    1 if masses is None else masses
                )
            self._masses = (lists.y, masses)
        return lists.entries, lists.starts, lists.y, lists.weights, self._masses[1]

    def _assign(
        self, lists: Lists, tests: Tests, n_children: int, spread: bool
    ) -> tuple[Floats, Ints, Floats]:
        children = (np.zeros((n_children, self._width)), np.zeros(n_children, np.int64), np.zeros(n_children))
        rows = (lists.entries, lists.starts, lists.y, lists.weights, lists.light, lists.branch)
        n_entries = int(lists.starts[0, -1])

        def assign(start: int, stop: int) -> None:
            _assign(start, stop, *rows, self.objective.is_regression, spread, tests, *children)

        in_parts(assign, n_entries, 4 * n_entries)
        return children


@leaf_kernel
def _choose(
    found: Candidates,
    nodes: Nodes,
    min_gain: Floats,
    unit: float,
    c45: bool,
    averaged: Flags,
    gain: Floats,
    column: Ints,
) -> None:
    """Each node's `column`, or -1, and its `gain`. Ties go to the earlier column.

    C4.5 takes the best gain ratio among the splits of at least average gain.
    """
    for node in range(len(column)):
        tie, floor = nodes.tie[node], NO_GAIN
        if c45:
            total, n_counted = 0.0, 0
            for other in range(len(averaged)):
                if averaged[other] and found.gain[other, node] > NO_GAIN:
                    total, n_counted = total + found.gain[other, node], n_counted + 1
            floor = max(total / n_counted - 1e-3 * nodes.mass[node], tie) if n_counted else math.inf
        best, column[node], gain[node] = NO_GAIN, -1, 0.0
        for other in range(len(averaged)):
            merit = found.gain[other, node]
            if merit > floor:
                merit = merit / found.information[other, node] if c45 else merit
                if merit > best + (1e-9 if c45 else tie):
                    best, column[node], gain[node] = merit, other, found.gain[other, node] * unit
        if gain[node] + tie * unit < min_gain[node]:
            column[node] = -1


@leaf_kernel
def _describe(found: Candidates, entries: Words, widths: Ints, chosen: Ints, sides: Words) -> tuple[int, int]:
    """Fill in the rest of `chosen`, as `split` unpacks it. Returns the number of children and of routes."""
    n_all_children = n_all_routes = 0
    for node in range(chosen.shape[1]):
        column, n_children, cut, missing, n_routes = chosen[0, node], 0, 0, -1, 0
        sides[0, node] = sides[1, node] = 0
        if column >= 0:
            cut, missing, n_routes = found.cut[column, node], found.missing[column, node], widths[column]
            n_children = cut if n_routes else 2
            if not n_routes:
                sides[0, node], sides[1, node] = entries[column, cut - 1], entries[column, cut]
        chosen[1, node], chosen[2, node], chosen[3, node] = n_children, n_all_children, cut
        chosen[4, node], chosen[5, node], chosen[6, node] = (
            missing,
            n_routes,
            n_all_routes if n_routes else -1,
        )
        n_all_children, n_all_routes = n_all_children + n_children, n_all_routes + n_routes
    return n_all_children, n_all_routes


@kernel
def _assign(
    first_entry: int,
    last_entry: int,
    entries: Words,
    starts: Ints,
    y: NDArray[np.number],
    weights: Floats | None,
    light: Flags,
    branch: Ints,
    is_regression: bool,
    spread: bool,
    tests: Tests,
    stats: Floats,
    sizes: Ints,
    shares: Floats,
) -> None:
    """Send each row to its child, in the nodes that begin in this range of the first column's entries."""
    column, first_child, n_children, cut, missing, route_start, routes = tests
    # Sums are taken around each child's first value, so a child with one value gets it back exactly.
    origin = np.zeros(len(sizes))
    for node in range(len(column)):
        first, last = first_child[node], first_child[node] + n_children[node]
        if first == last or not first_entry <= starts[0, node] < last_entry:
            continue
        words, known = entries[column[node]], 0.0
        for position in range(starts[column[node], node], starts[column[node], node + 1]):
            word = words[np.uint64(position)]
            key, row = word >> KEY_SHIFT, word & ROW_MASK
            weight = weight_of(weights, row)
            if key != MISSING_KEY:
                side = (
                    position >= cut[node]
                    if route_start[node] < 0
                    else routes[route_start[node] + np.int64(key)]
                )
            else:
                if spread and known == 0:
                    missing[node] = 0
                    for child in range(first, last):
                        known += shares[child]
                        if shares[child] > shares[first + missing[node]] * (1 + TIE):
                            missing[node] = child - first
                    for child in range(first, last):
                        shares[child] /= known
                side = SPREAD if spread and not light[row] else missing[node]
            branch[row] = side
            if side == SPREAD:
                for child in range(first, last):
                    stats[child, np.uint64(y[row])] += weight * shares[child]
                    sizes[child] += 1
                continue
            child = first + side
            if is_regression:
                if sizes[child] == 0:
                    origin[child] = y[row]
                distance = y[row] - origin[child]
                stats[child, WEIGHT] += weight
                stats[child, MEAN] += weight * distance
                stats[child, SQUARES] += weight * distance * distance
            else:
                stats[child, np.uint64(y[row])] += weight
            sizes[child] += 1
            if spread and known == 0:
                shares[child] += weight
        for child in range(first, last if is_regression else first):
            shift = stats[child, MEAN] / stats[child, WEIGHT]
            stats[child, SQUARES] -= shift * stats[child, MEAN]
            stats[child, MEAN] = origin[child] + shift
