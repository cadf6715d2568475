"""Choosing one split for each open node, and counting its children."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from treerules.learn.criteria import (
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
from treerules.learn.lists import KEY_SHIFT, MISSING_KEY, ROW_MASK, Lists, Words
from treerules.learn.objective import MEAN, SQUARES, WEIGHT, Objective
from treerules.learn.search_categories import search_categories
from treerules.learn.search_numbers import search_numbers
from treerules.model.schema import Flags, Floats, Ints, Schema
from treerules.parallel import in_parts, kernel

# The branch of a row that is divided among all the children.
SPREAD = -1
_MAX_TABLE = 1 << 21
_NONE = np.zeros(0, np.int64)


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
        return self.n_children.cumsum() - self.n_children

    @staticmethod
    def join(parts: Sequence["Splits"]) -> "Splits":
        if len(parts) == 1:
            return parts[0]
        return Splits(
            *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Splits))
        )


class Splitter:
    """Searches nodes for one schema and objective. See `Search` for the options."""

    def __init__(
        self,
        schema: Schema,
        objective: Objective,
        total_weight: float,
        *,
        min_leaf: float = 0.0,
        min_two: float = 0.0,
        multiway: bool = False,
        spread: bool = False,
        c45: bool = False,
    ) -> None:
        self.objective = objective
        if objective.criterion == "entropy":
            criterion, table = ENTROPY, n_log_n_table(int(min(total_weight + 2, _MAX_TABLE)))
        else:
            criterion, table = GINI if len(schema.classes) > 2 else SQUARED_ERROR, np.zeros(0)
        self.search = Search(
            criterion, float(min_leaf), float(min_two), multiway, spread, c45, objective.direction, table
        )
        # A kernel's gain times this is the fall in the objective's impurity.
        self._unit = 2.0 if criterion == SQUARED_ERROR and not objective.is_regression else 1.0
        ordered = np.array([column.kind.is_ordered for column in schema.columns])
        self._numbers, self._categories = np.flatnonzero(ordered), np.flatnonzero(~ordered)
        # The last item serves column -1.
        self._n_routes = np.append(~ordered * [len(column.categories) + 1 for column in schema.columns], 0)
        # C4.5 leaves a column with very many categories out of the average gain, unless all are such.
        averaged = self._n_routes[:-1] - 1 < 0.3 * total_weight
        self._averaged = (averaged | ~averaged.any())[:, None]
        self._width = 3 if objective.is_regression else len(schema.classes)
        self._masses: tuple[object, Floats | None] = (None, None)

    def root_stats(self, lists: Lists) -> Floats:
        """The statistics of the nodes of `lists`, from a split that puts all rows in one child."""
        zero = np.zeros(lists.n_nodes, np.int64)
        return self._assign(lists, zero, zero + 1, lists.starts[0, 1:].copy(), zero, zero - 1, _NONE, False)[
            0
        ]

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
        found = Candidates(
            np.full(shape, NO_GAIN), np.ones(shape), np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        )
        given = (*self._rows(lists), nodes, self.search, found)
        n_lanes = min(shape[0], 64)

        def search(start: int, stop: int) -> None:
            numbers, categories = (
                columns[len(columns) * start // n_lanes : len(columns) * stop // n_lanes]
                for columns in (self._numbers, self._categories)
            )
            if len(numbers):
                search_numbers(numbers, *given)
            if len(categories):
                search_categories(categories, *given, self._n_routes.max(), _NONE, _NONE, _NONE)

        in_parts(search, n_lanes, shape[0] * int(lists.starts[0, -1]))
        return found

    def choose(self, found: Candidates, nodes: Nodes, min_gain: Floats) -> Ints:
        """Each node's column, or -1. Ties go to the earlier column."""
        merit, tie = found.gain, nodes.tie
        valid = merit > NO_GAIN
        if self.search.c45:
            counted = valid & self._averaged
            n_counted = counted.sum(axis=0)
            average = np.where(counted, merit, 0).sum(axis=0) / np.maximum(n_counted, 1)
            valid &= (merit >= average - 1e-3 * nodes.mass) & (merit > tie) & (n_counted > 0)
            merit, tie = np.where(valid, merit / found.information, NO_GAIN), np.asarray(1e-9)
        column = (merit >= merit.max(axis=0) - tie).argmax(axis=0)
        chosen = (column, np.arange(len(column)))
        return np.where(
            valid[chosen] & ((found.gain[chosen] + nodes.tie) * self._unit >= min_gain), column, -1
        )

    def split(self, lists: Lists, nodes: Nodes, found: Candidates, column: Ints) -> Splits:
        """Make each node's split on its `column`, and write each row's branch into `lists`."""
        chosen = (column, np.arange(len(column)))
        cut, missing, n_routes = found.cut[chosen], found.missing[chosen], self._n_routes[column]
        by_category = n_routes > 0
        n_children = np.where(by_category, cut, 2) * (column >= 0)
        route_start = np.where(by_category, n_routes.cumsum() - n_routes, -1)
        routes = np.full(n_routes.sum(), -1)
        if len(routes):
            given = (*self._rows(lists), nodes, self.search, found)
            search_categories(self._categories, *given, self._n_routes.max(), column, route_start, routes)
        spread = self.search.spread and len(lists.light) > 0
        children = self._assign(lists, column, n_children, cut, missing, route_start, routes, spread)
        cut = cut * ~by_category
        below, above = lists.entries[column, cut - 1], lists.entries[column, cut]
        gain = found.gain[chosen] * self._unit
        return Splits(column, gain, n_children, below, above, missing, n_routes, routes, *children)

    def _rows(self, lists: Lists) -> tuple[Words, Ints, NDArray[np.number], Floats | None, Floats | None]:
        if self._masses[0] is not lists.y:
            masses = lists.weights
            if self.objective.weighs_classes:
                masses = self.objective.class_mass[lists.y] * (1 if masses is None else masses)
            self._masses = (lists.y, masses)
        return lists.entries, lists.starts, lists.y, lists.weights, self._masses[1]

    def _assign(
        self,
        lists: Lists,
        column: Ints,
        n_children: Ints,
        cut: Ints,
        missing: Ints,
        route_start: Ints,
        routes: Ints,
        spread: bool,
    ) -> tuple[Floats, Ints, Floats]:
        ends = np.append(0, n_children.cumsum())
        children = (np.zeros((ends[-1], self._width)), np.zeros(ends[-1], np.int64), np.zeros(ends[-1]))
        rows = (lists.entries, lists.starts, lists.y, lists.weights, lists.light, lists.branch)
        modes = (self.objective.is_regression, spread)
        n_entries = int(lists.starts[0, -1])

        def assign(start: int, stop: int) -> None:
            first, last = np.searchsorted(lists.starts[0], (start, stop))
            _assign(first, last, *rows, *modes, column, ends, cut, missing, route_start, routes, *children)

        in_parts(assign, n_entries, n_entries)
        return children


@kernel
def _assign(
    first_node: int,
    last_node: int,
    entries: Words,
    starts: Ints,
    y: NDArray[np.number],
    weights: Floats | None,
    light: Flags,
    branch: Ints,
    is_regression: bool,
    spread: bool,
    column: Ints,
    ends: Ints,
    cut: Ints,
    missing: Ints,
    route_start: Ints,
    routes: Ints,
    stats: Floats,
    sizes: Ints,
    shares: Floats,
) -> None:
    # Sums are taken around each child's first value, so a child with one value gets it back exactly.
    origin = np.zeros(len(sizes))
    for node in range(first_node, last_node):
        first, last = ends[node], ends[node + 1]
        if first == last:
            continue
        words, known = entries[column[node]], 0.0
        for position in range(starts[column[node], node], starts[column[node], node + 1]):
            key, row = words[position] >> KEY_SHIFT, words[position] & ROW_MASK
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
            child = np.uint64(first + side)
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
