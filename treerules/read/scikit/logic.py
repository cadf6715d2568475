"""Restated splits as a tree or, where no `Tree` can hold them, as a list of rules."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from treerules.errors import TreerulesError
from treerules.model.conditions import Alternative, Condition, Interval, is_possible, merged
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Floats, Schema
from treerules.model.tree import Node, Tree
from treerules.read.scikit.splits import Split

_MOST_ALTERNATIVES = 1000


def build_logic(
    schema: Schema, splits: Mapping[int, Split], outcomes: Floats, counts: Floats | None
) -> Tree | tuple[Rule, ...]:
    """`outcomes` and `counts` are by node of the scikit-learn tree."""
    rows = [[]] * len(outcomes) if counts is None else counts.tolist()
    nodes = [Node(outcome, row) for outcome, row in zip(outcomes.tolist(), rows, strict=True)]
    # A tree always has counts, and tests a number only against a threshold.
    if counts is None or any(split.has_ranges for split in splits.values()):
        return _rules(schema, splits, nodes)
    for index, split in splits.items():
        nodes[index] = with_test(nodes[index], split, schema)
    return Tree.from_nodes(nodes)


def with_test(node: Node, split: Split, schema: Schema) -> Node:
    codes, named = range(len(split.column.categories) + 1), {*split.named}
    return replace(
        node,
        column=schema.positions[split.column.name],
        children=split.children,
        threshold=split.threshold,
        missing=split.missing,
        route=[int(code not in named) for code in codes] if split.names_values else (),
    )


def _rules(schema: Schema, splits: Mapping[int, Split], nodes: list[Node]) -> tuple[Rule, ...]:
    rules: list[Rule] = []
    stack: list[tuple[int, list[Alternative]]] = [(0, [()])]
    while stack:
        index, alternatives = stack.pop()
        if (split := splits.get(index)) is None:
            leaf = nodes[index]
            outcome = leaf.outcome if schema.is_regression else schema.classes[int(leaf.outcome)]
            rules.append(Rule(len(rules) + 1, tuple(alternatives), outcome, tuple(leaf.counts) or None))
            continue
        for child, choices in zip(split.children[::-1], _branches(split, schema)[::-1], strict=True):
            if possible := narrowed(alternatives, choices):
                stack.append((child, possible))
    return (*rules[:-1], else_rule(rules[-1].outcome, rules[-1].counts))


def _branches(split: Split, schema: Schema) -> list[list[Condition]]:
    """For each child, conditions of which one must hold, if the first child's rules come first."""
    first, second = (passing(split, child, schema) for child in split.children)
    if not split.has_ranges:
        return [first, second]
    return [first or [Interval.nothing(split.column.name, missing=False)], []]


def passing(split: Split, child: int, schema: Schema) -> list[Condition]:
    """Conditions, one of which holds for just the rows that go to a child."""
    side, name = split.children.index(child), split.column.name
    if not split.has_ranges:
        leaf = Node(0, ())
        stump = Tree.from_nodes([with_test(leaf, replace(split, children=(1, 2)), schema), leaf, leaf])
        return [stump.branches(0, schema)[side]]
    found: list[Condition] = []
    for (low, _), (high, own) in pairwise([(-math.inf, 0), *split.ranges()]):
        if own == side:
            is_point = math.nextafter(low, math.inf) == high
            found.append(Interval(name, high if is_point else low, high, is_point or low == -math.inf))
    return found + [Interval.nothing(name, missing=True)] * (split.missing == side)


def narrowed(alternatives: list[Alternative], choices: list[Condition]) -> list[Alternative]:
    if not choices:
        return alternatives
    both = (merged([*alternative, choice]) for alternative in alternatives for choice in choices)
    possible = [tests for tests in both if all(map(is_possible, tests))]
    if len(possible) > _MOST_ALTERNATIVES:
        raise TreerulesError(
            f"A rule would need over {_MOST_ALTERNATIVES:,} alternatives, because column "
            f'"{choices[0].column}" has fractions as categories. Give the encoder text or whole numbers, '
            "or leave the column as a number."
        )
    return possible
