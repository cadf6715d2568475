"""A decision tree as flat arrays, and the rules that its leaves spell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from treerules.model.conditions import Condition, Interval, Members, is_missing, is_present
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Floats, Ints, Kind, Outcome, Schema


@dataclass(frozen=True, slots=True)
class Node:
    """One node, for building a tree by hand. `children` are positions in the list; see also `Tree`."""

    outcome: float
    counts: Sequence[float]
    column: int = -1
    children: Sequence[int] = ()
    threshold: float = math.nan
    missing: int = 0
    route: Sequence[int] = ()


class TreeArrays(NamedTuple):
    """The arrays of a `Tree` that route a row, in a form that kernels take."""

    column: Ints
    threshold: Floats
    missing: Ints
    route_start: Ints
    routes: Ints
    first_child: Ints
    n_children: Ints


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in breadth-first order: the root is node 0, and a node's children stand side by side.

    A branch is a child's position among its siblings. Every array but `routes` has one item a node.

    Attributes:
        column: The position in the schema of the column tested; -1 at a leaf.
        n_children: 0 at a leaf, and 2 where an ordered column is tested.
        threshold: Values up to and including it take branch 0. Infinity tests "missing or not".
        missing: The branch that a missing value takes.
        route_start: Where a test of categories begins in `routes`; -1 for any other node.
        routes: For each such test in turn, the branch of every category, then that of one never seen.
        counts: Shape (nodes, classes), the weight of training rows; in regression (nodes, 1).
        outcome: The target's float form: a class's position, or a number.
    """

    column: Ints
    n_children: Ints
    threshold: Floats
    missing: Ints
    route_start: Ints
    routes: Ints
    counts: Floats
    outcome: Floats

    @classmethod
    def from_nodes(cls, nodes: Sequence[Node], root: int = 0) -> Self:
        """The tree under `nodes[root]`. A node that several lead to is repeated."""
        order = [nodes[root]]
        route_start: list[int] = []
        routes: list[int] = []
        for node in order:
            order.extend(nodes[child] for child in node.children)
            route_start.append(len(routes) if len(node.route) else -1)
            routes.extend(node.route)
        return cls(
            column=np.array([node.column for node in order], np.int32),
            n_children=np.array([len(node.children) for node in order], np.int32),
            threshold=np.array([node.threshold for node in order], np.float64),
            missing=np.array([node.missing for node in order], np.int32),
            route_start=np.array(route_start, np.int64),
            routes=np.array(routes, np.int32),
            counts=np.array([node.counts for node in order], np.float64),
            outcome=np.array([node.outcome for node in order], np.float64),
        )

    @property
    def n_nodes(self) -> int:
        return len(self.column)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.column < 0))

    @cached_property
    def first_child(self) -> Ints:
        return np.cumsum(self.n_children, dtype=np.int64) - self.n_children + 1

    @property
    def arrays(self) -> TreeArrays:
        return TreeArrays._make(getattr(self, name) for name in TreeArrays._fields)

    @cached_property
    def parent(self) -> Ints:
        """Each node's parent; -1 for the root."""
        return np.concatenate(([-1], np.repeat(np.arange(self.n_nodes), self.n_children)))

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes of each depth."""
        levels = [slice(0, 1)]
        while (stop := levels[-1].stop) < self.n_nodes:
            levels.append(slice(stop, int(self.first_child[stop - 1] + self.n_children[stop - 1])))
        return levels

    @property
    def depth(self) -> int:
        return len(self.levels) - 1

    def children(self, node: int) -> range:
        first = int(self.first_child[node])
        return range(first, first + int(self.n_children[node]))

    def sum_leaves(self, values: Floats) -> Floats:
        """For each node, the sum of `values` (one item or row a node) over the leaves under it."""
        sums = np.array(values, np.float64)
        sums[self.column >= 0] = 0
        for level in reversed(self.levels[1:]):
            np.add.at(sums, self.parent[level], sums[level])
        return sums

    @cached_property
    def leaves(self) -> Ints:
        """The leaves from left to right, which is the order of their rules."""
        width = self.sum_leaves(np.ones(self.n_nodes)).astype(np.int64)
        before = np.cumsum(width) - width
        start = np.zeros(self.n_nodes, np.int64)
        for level in self.levels[1:]:
            parent = self.parent[level]
            start[level] = start[parent] + before[level] - before[self.first_child[parent]]
        nodes = np.flatnonzero(self.column < 0)
        return nodes[np.argsort(start[nodes])]

    def route(self, node: int, schema: Schema) -> list[int]:
        """The branch of each category of the column that `node` tests, then that of one never seen."""
        start = int(self.route_start[node])
        branches: list[int] = self.routes[
            start : start + len(schema.columns[self.column[node]].categories) + 1
        ].tolist()
        return branches

    def branches(self, node: int, schema: Schema) -> list[Condition]:
        """The condition that leads to each child. Every row meets exactly one."""
        column = schema.columns[self.column[node]]
        name, missing = column.name, int(self.missing[node])
        if column.kind.is_ordered:
            threshold = float(self.threshold[node])
            if threshold == math.inf:
                return [is_present(column), is_missing(column)]
            return [
                Interval(name, high=threshold, missing=missing == 0),
                Interval(name, low=threshold, low_closed=False, missing=missing == 1),
            ]
        *known, unseen = self.route(node, schema)
        groups: list[set[str | int | bool]] = [set() for _ in self.children(node)]
        for category, branch in zip(column.categories, known, strict=True):
            groups[branch].add(category)
        return [
            Members(name, frozenset(column.categories) - group, True, missing == branch)
            if branch == unseen and column.kind is not Kind.BOOLEAN
            else Members(name, frozenset(group), False, missing == branch)
            for branch, group in enumerate(groups)
        ]

    def label(self, node: int, schema: Schema) -> Outcome:
        """A node's outcome, as the user's label or number."""
        outcome = float(self.outcome[node])
        return outcome if schema.is_regression else schema.classes[int(outcome)]

    def rules(self, schema: Schema) -> tuple[Rule, ...]:
        """A rule for each leaf, numbered from 1, then `ELSE`. A lone leaf is `ELSE` itself."""
        if self.n_nodes == 1:
            return (else_rule(self.label(0, schema), tuple(self.counts[0].tolist())),)
        rules: list[Rule] = []
        stack: list[tuple[int, dict[str, Condition]]] = [(0, {})]
        while stack:
            node, path = stack.pop()
            if self.column[node] < 0:
                counts = tuple(self.counts[node].tolist())
                rules.append(Rule(len(rules) + 1, (tuple(path.values()),), self.label(node, schema), counts))
                continue
            for child, test in zip(self.children(node)[::-1], self.branches(node, schema)[::-1], strict=True):
                earlier = path.get(test.column)
                stack.append((child, {**path, test.column: earlier.intersect(test) if earlier else test}))
        return (*rules, else_rule(self.label(0, schema), (0.0,) * self.counts.shape[1]))
