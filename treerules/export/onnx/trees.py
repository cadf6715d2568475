"""A model's decisions as the attributes of one `TreeEnsembleRegressor`, which gives each row its rule.

Every node tests `feature <= cut`. onnxruntime gives wrong answers for some trees that test equality, and
sends NaN the wrong way in others, so categories are numbered and tested by ranges too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from treerules.export.onnx.graph import ML, Graph
from treerules.model.conditions import Condition, Interval, Members
from treerules.model.program import Decision
from treerules.model.schema import Column

# A test that needs more cuts than this gets a feature of its own, which costs memory for each row.
_LONGEST_CHAIN = 32


@dataclass(frozen=True)
class TreeInput:
    """What the trees test: a column's value or, for categories, a number that stands for it.

    Attributes:
        numbers: One for each category, then for one never seen, then for a missing value. If there are
            none, a category's number is its place in that order.
    """

    column: str
    numbers: tuple[int, ...] = ()


class Ensemble:
    """Trees for one or more targets. The smallest result of a target's trees stands for a row's rule.

    Every list but `features` and `leaves` has one item a node. A tree's first node is its root.

    Attributes:
        features: Each one's index. The given columns come first, in order.
        leaves: The result at each leaf node.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self.features = {TreeInput(column.name): index for index, column in enumerate(columns)}
        self.leaves: dict[int, int] = {}
        self.tree: list[int] = []
        self.target: list[int] = []
        self.feature: list[int] = []
        self.cut: list[float] = []
        self.if_true: list[int] = []
        self.if_false: list[int] = []
        self.missing_is_true: list[int] = []
        self.n_targets = 0
        self._columns = {column.name: column for column in columns}
        self._n_trees = 0

    def add(self, decisions: Sequence[Decision], results: Sequence[int]) -> None:
        """Add a target, which gives `results[position]` where the decisions lead to that position."""
        if decisions[0].is_split:
            self._add_splits(decisions, results)
        else:
            self._add_list(decisions[0], results)
        self.n_targets += 1
        self._n_trees += 1

    def add_addend(self, decisions: Sequence[Decision], points: Sequence[int]) -> None:
        """Add a tree of splits to a sum, and no target."""
        self._add_splits(decisions, points)
        self._n_trees += 1

    def run(
        self,
        graph: Graph,
        features: str,
        joined: str,
        weights: Sequence[tuple[int, int, int]],
        n_targets: int,
    ) -> str:
        """Add the operator. Each of `weights` is a leaf, a target and a result; `joined` is MIN or SUM."""
        nodes, (leaves, targets, results) = range(len(self.tree)), zip(*weights, strict=True)
        return graph.add(
            "TreeEnsembleRegressor",
            features,
            domain=ML,
            n_targets=n_targets,
            aggregate_function=joined,
            nodes_treeids=self.tree,
            nodes_nodeids=nodes,
            nodes_modes=[b"LEAF" if node in self.leaves else b"BRANCH_LEQ" for node in nodes],
            nodes_featureids=self.feature,
            nodes_values_as_tensor=np.array(self.cut, np.float64),
            nodes_truenodeids=self.if_true,
            nodes_falsenodeids=self.if_false,
            nodes_missing_value_tracks_true=self.missing_is_true,
            target_treeids=[self.tree[node] for node in leaves],
            target_nodeids=leaves,
            target_ids=targets,
            target_weights=[*map(float, results)],
        )

    def _add_splits(self, decisions: Sequence[Decision], results: Sequence[int]) -> None:
        nodes = [self._node() for _ in decisions]
        for node, (branches, _) in zip(nodes, decisions, strict=True):
            exits = [nodes[to] if to >= 0 else self._leaf(results[~to]) for _, to in branches]
            self._split(node, [branch.alternatives[0][0] for branch in branches[:-1]], exits)

    def _add_list(self, decision: Decision, results: Sequence[int]) -> None:
        """A tree for each alternative. Where it fails it gives the last rule, which takes what is left."""
        *earlier, last = (results[~branch.target] for branch in decision.branches)
        self._leaf(last)
        for branch, result in zip(decision.branches, earlier, strict=False):
            for alternative in branch.alternatives:
                self._n_trees += 1
                node = self._node()
                for condition in alternative:
                    self._split(node, [condition], [node := self._node(), self._leaf(last)])
                self.leaves[node] = result

    def _split(self, node: int, conditions: Sequence[Condition], exits: Sequence[int]) -> None:
        """Send rows to the exit of the condition that they pass, or else to the last exit."""
        first, column = conditions[0], self._columns[conditions[0].column]
        pairs = list(zip(conditions, exits, strict=False))
        missing = next((to for condition, to in pairs if condition.missing), exits[-1])
        if isinstance(first, Interval):
            passed, failed = exits
            if first.no_value or first.any_value:
                cuts, exits = [math.inf], [passed, failed] if first.any_value else [failed, passed]
            else:
                cuts = [first.cuts[0]] * first.has_low + [first.cuts[1]] * first.has_high
                exits = [failed] * first.has_low + [passed] + [failed] * first.has_high
            self._search(node, self.features[TreeInput(column.name)], cuts, exits, missing)
            return
        sets = [(condition, to) for condition, to in pairs if isinstance(condition, Members)]
        unseen = next((to for members, to in sets if members.negated), exits[-1])
        named = {value: exits[-1] for members, _ in sets if members.negated for value in members.values}
        named |= {value: to for members, to in sets if not members.negated for value in members.values}
        self._by_category(
            node, column, [*(named.get(value, unseen) for value in column.categories), unseen, missing]
        )

    def _leaf(self, result: int) -> int:
        self.leaves[node := self._node()] = result
        return node

    def _by_category(self, node: int, column: Column, exits: list[int]) -> None:
        """Send each category, then one never seen, then a missing value, to its item of `exits`."""
        feature = TreeInput(column.name)
        cuts = [place + 0.5 for place, (one, other) in enumerate(pairwise(exits)) if one != other]
        targets = [target for target, _ in groupby(exits)]
        if len(cuts) > _LONGEST_CHAIN:
            numbers = {target: number for number, target in enumerate(dict.fromkeys(exits))}
            feature = TreeInput(column.name, tuple(numbers[target] for target in exits))
            cuts, targets = [number + 0.5 for number in range(len(numbers) - 1)], list(numbers)
        elif not cuts:
            cuts, targets = [-1.0], targets * 2
        self._search(node, self.features.setdefault(feature, len(self.features)), cuts, targets)

    def _search(
        self, node: int, feature: int, cuts: Sequence[float], exits: Sequence[int], missing: int = -1
    ) -> None:
        """Make `node` lead to the exit of the first cut that a value does not pass, or to the last exit.

        onnxruntime lets several true branches share a node with one false branch that it visits first,
        as a chain does. Only a search whose exits all differ is long enough to be halved.
        """
        pending = [(node, 0, len(cuts))]
        while pending:
            node, start, stop = pending.pop()
            middle = (start + stop) // 2 if stop - start > _LONGEST_CHAIN else start
            sides = []
            for first, last in (start, middle), (middle + 1, stop):
                sides.append(exits[first] if first == last else self._node())
                if first < last:
                    pending.append((sides[-1], first, last))
            self.feature[node], self.cut[node] = feature, cuts[middle]
            self.if_true[node], self.if_false[node] = sides
            self.missing_is_true[node] = sides[0] == missing

    def _node(self) -> int:
        self.tree.append(self._n_trees)
        self.target.append(self.n_targets)
        self.cut.append(0.0)
        for items in self.feature, self.if_true, self.if_false, self.missing_is_true:
            items.append(0)
        return len(self.tree) - 1
