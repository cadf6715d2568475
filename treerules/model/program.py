"""A model lowered to the one form that the predictor and every code export read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treerules.model.conditions import Alternative, Condition, merged
from treerules.model.core import RuleModel
from treerules.model.rule import Rule
from treerules.model.schema import Ints
from treerules.model.scorecard import Scorecard
from treerules.model.tree import Tree

ALWAYS: tuple[Alternative, ...] = ((),)


class Branch(NamedTuple):
    """Where a row goes if all the conditions of one alternative hold.

    Attributes:
        target: The index of the next decision, or `~position` of the rule that decides the row.
    """

    alternatives: tuple[Alternative, ...]
    target: int


class Decision(NamedTuple):
    """Branches, of which a row takes the first that it matches. Every row matches one.

    Attributes:
        is_split: Whether each branch is one condition on the same column, and no row matches two.
    """

    branches: tuple[Branch, ...]
    is_split: bool = False


class Addend(NamedTuple):
    """Points that a row gets once if all the conditions of any alternative hold, by the rule `number`."""

    alternatives: tuple[Alternative, ...]
    points: int
    number: int


@dataclass(frozen=True, eq=False)
class Program:
    """Inputs to read, decisions that lead each row to a rule, and tables of what each rule answers.

    Attributes:
        model: It has the inputs, and by each rule's position the tables `numbers`, `outcomes` and
            `probabilities`. Its scores are worked out first, by `lower_score`, and then tested as inputs are.
        decisions: Rows begin at the first. A branch leads only to a later one, and no two to the same.
    """

    model: RuleModel
    decisions: Sequence[Decision]

    @cached_property
    def sizes(self) -> list[int]:
        """For each decision, how many branches that end in a rule lie under it."""
        sizes = [0] * len(self.decisions)
        for index in reversed(range(len(sizes))):
            sizes[index] = sum(sizes[to] if to >= 0 else 1 for _, to in self.decisions[index].branches)
        return sizes


def lower(model: RuleModel, *, as_list: bool = False) -> Program:
    """A tree as one split for each test, and a list as one decision. `as_list` takes a tree's rules."""
    model.require_complete()
    tree = model.tree
    if tree is None or as_list or tree.n_nodes == 1:
        # A complete list needs no test for its last rule, even if that is no ELSE.
        return Program(model, [first_match(model.rules[:-1])])
    return _of_tree(model, tree, tree.leaves)


def lower_trees(model: RuleModel, card: Scorecard) -> Iterator[tuple[Program, list[int]]]:
    """Each tree that adds to a score, with the points at each position that it leads to."""
    for tree in card.trees:
        leaves = np.flatnonzero(tree.column < 0)
        yield _of_tree(model, tree, leaves), tree.outcome[leaves].astype(np.int64).tolist()


def conditions_of(model: RuleModel) -> set[Condition]:
    """Every condition that the model tests."""
    found = {test for rule in model.all_rules for tests in rule.alternatives for test in tests}
    for tree in model.trees:
        for node in np.flatnonzero(tree.column >= 0).tolist():
            found.update(tree.branches(node, model.schema))
    return found


def _of_tree(model: RuleModel, tree: Tree, leaves: Ints) -> Program:
    targets = np.cumsum(tree.column >= 0) - 1
    targets[leaves] = ~np.arange(len(leaves))
    decisions = []
    for node in np.flatnonzero(tree.column >= 0).tolist():
        pairs = zip(tree.branches(node, model.schema), targets[tree.children(node)].tolist(), strict=True)
        decisions.append(Decision(tuple(Branch(((test,),), to) for test, to in pairs), is_split=True))
    return Program(model, decisions)


def lowered_tests(rule: Rule) -> tuple[Alternative, ...]:
    """A rule's alternatives with one condition for each column, and none that every row passes."""
    alternatives = tuple(
        tuple(test for test in merged(tests) if not (test.any_value and test.missing))
        for tests in rule.alternatives
    )
    return ALWAYS if () in alternatives else alternatives


def lower_score(card: Scorecard) -> list[Addend]:
    """What a score adds to its start. They are whole numbers, so every order of addition gives one sum."""
    return [
        Addend(lowered_tests(term), points, term.number)
        for term, points in zip(card.terms, card.points, strict=True)
    ]


def first_match(rules: Sequence[Rule]) -> Decision:
    """The decision that leads to the position of the first rule that matches, or else to `len(rules)`."""
    branches: list[Branch] = []
    for position, rule in enumerate(rules):
        if (alternatives := lowered_tests(rule)) == ALWAYS:
            return Decision((*branches, Branch(ALWAYS, ~position)))
        branches.append(Branch(alternatives, ~position))
    return Decision((*branches, Branch(ALWAYS, ~len(rules))))
