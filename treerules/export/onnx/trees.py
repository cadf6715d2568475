"""A model's decisions as the attributes of one `TreeEnsembleRegressor`, which gives each row its rule.

Every node tests `feature <= cut`. onnxruntime gives wrong answers for some trees that test equality, and
sends NaN the wrong way in others, so categories are numbered and tested by ranges too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from treerules.model.conditions import Condition, Members
from treerules.model.core import RuleModel
from treerules.model.schema import Column
from treerules.model.tree import Tree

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
    """Trees whose smallest result is `results[position]`, for the position of a row's rule.

    Every list but `features` and `leaves` has one item a node. A tree's first node is its root.

    Attributes:
        features: Each one's index. The given columns come first, in order.
        leaves: The result at each leaf node.
    """

    def __init__(self, model: RuleModel, columns: Sequence[Column], results: Sequence[int]) -> None:
        self.features = {TreeInput(column.name): index for index, column in enumerate(columns)}
        self.leaves: dict[int, int] = {}
        self.tree: list[int] = []
        self.feature: list[int] = []
        self.cut: list[float] = []
        self.if_true: list[int] = []
        self.if_false: list[int] = []
        self.missing_is_true: list[int] = []
        self._columns = {column.name: column for column in columns}
        self._n_trees = 0
        if model.tree:
            self._add_tree(model, model.tree, results)
        else:
            self._add_list(model, results)

    def _add_tree(self, model: RuleModel, tree: Tree, results: Sequence[int]) -> None:
        for _ in range(tree.n_nodes):
            self._node()
        self.leaves.update(zip(tree.leaves.tolist(), results, strict=False))
        for node in range(tree.n_nodes):
            if node in self.leaves:
                continue
            column, children = model.schema.columns[tree.column[node]], tree.children(node)
            missing = children[tree.missing[node]]
            if column.kind.is_ordered:
                feature = self.features[TreeInput(column.name)]
                self._search(node, feature, [float(tree.threshold[node])], children, missing)
            else:
                known = [children[branch] for branch in tree.route(node, model.schema)]
                self._by_category(node, column, [*known, missing])

    def _add_list(self, model: RuleModel, results: Sequence[int]) -> None:
        """A tree for each alternative. Where it fails it gives the last rule, which takes what is left."""
        *earlier, last = results
        self.leaves[self._node()] = last
        for rule, result in zip(model.rules, earlier, strict=False):
            for alternative in rule.alternatives:
                self._n_trees += 1
                node = self._node()
                for condition in alternative:
                    if not (condition.any_value and condition.missing):
                        passed, failed = self._node(), self._node()
                        self.leaves[failed] = last
                        self._condition(node, condition, passed, failed)
                        node = passed
                self.leaves[node] = result

    def _condition(self, node: int, condition: Condition, passed: int, failed: int) -> None:
        column = self._columns[condition.column]
        missing = passed if condition.missing else failed
        if isinstance(condition, Members):
            known = [passed if condition.holds(value) else failed for value in column.categories]
            self._by_category(node, column, [*known, passed if condition.negated else failed, missing])
            return
        if condition.no_value or condition.any_value:
            cuts, exits = [math.inf], [passed, failed] if condition.any_value else [failed, passed]
        else:
            low, high = condition.cuts
            cuts = [low] * condition.has_low + [high] * condition.has_high
            exits = [failed] * condition.has_low + [passed] + [failed] * condition.has_high
        self._search(node, self.features[TreeInput(column.name)], cuts, exits, missing)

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
        self.cut.append(0.0)
        for items in self.feature, self.if_true, self.if_false, self.missing_is_true:
            items.append(0)
        return len(self.tree) - 1
