"""The rules as a CASE expression. Functions give lines, since a name may hold a line break of its own."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from treerules.export.sql.dialects import Dialect
from treerules.export.sql.inputs import Input, one_of
from treerules.export.sql.partition import Cases
from treerules.model.conditions import Alternative, Condition, Interval, Members, merged
from treerules.model.core import RuleModel
from treerules.model.rule import Rule
from treerules.model.tree import Tree

# Up to this many leaves, a tree is written as its rules. Nesting runs several times faster.
FLAT_LEAVES = 32
# The order of a list is part of what was reviewed, so it is kept for longer.
_FLAT_RULES = 200
_TRUE, _FALSE = "1 = 1", "1 = 0"
_WIDTH = 110
# Engines parse a AND b AND c as a tree, and stop at a depth of 1,000.
_LONGEST_CHAIN = 50


def indented(lines: Iterable[str], levels: int = 1) -> list[str]:
    return ["  " * levels + line for line in lines]


def _grouped(tests: Sequence[str], operator: str) -> Sequence[str]:
    while len(tests) > _LONGEST_CHAIN:
        starts = range(0, len(tests), _LONGEST_CHAIN)
        tests = [f"({f' {operator} '.join(tests[start : start + _LONGEST_CHAIN])})" for start in starts]
    return tests


class Logic:
    """Writes a model's tests. `values` gives the SQL that stands for each input, NULL where it is missing.

    No test is ever put under NOT, so a comparison with NULL simply fails, as it does in the model.

    Attributes:
        n_terms: How many comparisons and constants have been written.
    """

    def __init__(
        self, model: RuleModel, dialect: Dialect, inputs: Mapping[str, Input], values: Mapping[str, str]
    ) -> None:
        self._model, self._dialect, self._inputs, self._values = model, dialect, inputs, values
        self._tests: dict[Condition, str] = {}
        self.n_terms = 0

    def case(self, results: Sequence[str], checks: Sequence[str] = ()) -> list[str]:
        """The expression that gives `results[position]` of the rule that decides, after any `checks`."""
        tree = self._model.tree
        if tree and tree.n_leaves > FLAT_LEAVES:
            body = self._nested(tree, results)
        elif len(results) > _FLAT_RULES:
            body = self._divided(results)
        else:
            body = self.branches(self._model.rules, results)
        return case_of([*checks, *body])

    def branches(self, rules: Sequence[Rule], results: Sequence[str]) -> list[str]:
        """One WHEN for each rule."""
        lines = []
        for rule, result in zip(rules, results, strict=True):
            lines += [f"ELSE {result}"] if rule.is_else else self._when(rule.alternatives, result)
        return lines

    def matches(self, alternatives: Sequence[Alternative]) -> list[str]:
        """A rule's IF part, in pieces that may each have a line."""
        each = [_grouped([self._test(test) for test in tests] or [_TRUE], "AND") for tests in alternatives]
        if len(each) == 1:
            return [each[0][0], *(f"AND {test}" for test in each[0][1:])]
        whole = [tests[0] if len(tests) == 1 else f"({' AND '.join(tests)})" for tests in each]
        first, *others = _grouped(whole or [_FALSE], "OR")
        return [first, *(f"OR {test}" for test in others)]

    def _when(self, alternatives: Sequence[Alternative], result: str) -> list[str]:
        first, *others = self.matches(alternatives)
        line = " ".join(["WHEN", first, *others, "THEN", result])
        if len(line) <= _WIDTH or not others:
            return [line]
        return [f"WHEN {first}", *indented([*others, f"THEN {result}"])]

    def _nested(self, tree: Tree, results: Sequence[str]) -> list[str]:
        """The tree's own tests. One branch of each node needs no test, and carries on in the same CASE.

        That is the branch of missing values, which spares a test for NULL. Where levels may run short it is
        the largest, so that nesting grows with the logarithm of the size. Past the engine's limit, a leaf
        spells out its path.
        """
        result = dict(zip(tree.leaves.tolist(), results, strict=False))
        sizes = tree.sum_leaves(np.ones(tree.n_nodes)).tolist()
        lines: list[str] = []
        # A finished line, or a node with its depth and the tests that lead to it from the open CASE.
        stack: list[str | tuple[int, int, Alternative]] = [(0, 1, ())]
        while stack:
            step = stack.pop()
            if isinstance(step, str):
                lines.append(step)
                continue
            node, depth, path = step
            if node in result:
                leaf = self._when([merged(path)], result[node]) if path else [f"ELSE {result[node]}"]
                lines += indented(leaf, depth - 1)
            elif path and depth < self._dialect.max_depth:
                lines += indented(self._when([path], "CASE"), depth - 1)
                stack += ["  " * (depth - 1) + "END", (node, depth + 1, ())]
            else:
                branches = dict(
                    zip(tree.children(node), tree.branches(node, self._model.schema), strict=True)
                )
                last = tree.children(node)[tree.missing[node]]
                if depth + math.log2(sizes[node]) >= self._dialect.max_depth:
                    last = max(branches, key=sizes.__getitem__)
                del branches[last]
                stack.append((last, depth, path))
                stack += [(child, depth, (*path, test)) for child, test in reversed(branches.items())]
        return lines

    def _divided(self, results: Sequence[str]) -> list[str]:
        """A long list, nested wherever a test divides it. Engines are slow to plan 50,000 comparisons."""
        branches = [
            ({test.column: test for test in merged(alternative)}, result)
            for rule, result in zip(self._model.rules, results, strict=True)
            for alternative in rule.alternatives
        ]
        lines: list[str] = []
        stack: list[str | tuple[Cases, int]] = [(Cases(branches, {}), 1)]
        while stack:
            step = stack.pop()
            if isinstance(step, str):
                lines.append(step)
                continue
            part, depth = step
            if depth < self._dialect.max_depth and (halves := part.halves(self._model.schema)):
                test, smaller, larger = halves
                undecided, result = smaller.branches[0]
                lines += indented(self._when([(test,)], "CASE" if undecided else result), depth - 1)
                stack.append((larger, depth))
                if undecided:
                    stack += ["  " * (depth - 1) + "END", (smaller, depth + 1)]
                continue
            for tests, result in part.branches:
                when = self._when([tuple(tests.values())], result) if tests else [f"ELSE {result}"]
                lines += indented(when, depth - 1)
                if not tests:
                    break
        return lines

    def _test(self, condition: Condition) -> str:
        """A condition, which is safe to join to others with AND."""
        values = len(condition.values) if isinstance(condition, Members) else 0
        self.n_terms += condition.size + condition.missing + values // 2
        if condition not in self._tests:
            self._tests[condition] = self._write(condition)
        return self._tests[condition]

    def _write(self, condition: Condition) -> str:
        value, source = self._values[condition.column], self._inputs[condition.column]
        if condition.no_value:
            return f"{value} IS NULL" if condition.missing else _FALSE
        if condition.any_value:
            return _TRUE if condition.missing else f"{value} IS NOT NULL"
        if isinstance(condition, Members):
            choices = [source.literal(choice) for choice in sorted(condition.values)]
            test = one_of(self._dialect, value, choices, negated=condition.negated)
        else:
            test = _bounds(condition, value, source)
        return f"({test} OR {value} IS NULL)" if condition.missing else test


def _bounds(interval: Interval, value: str, source: Input) -> str:
    if interval.low == interval.high:
        bounds = [("=", interval.low)]
    else:
        bounds = [(">=" if interval.low_closed else ">", interval.low)] * interval.has_low
        bounds += [("<=" if interval.high_closed else "<", interval.high)] * interval.has_high
    return " AND ".join(
        f"{value} {sign} {source.literal(source.column.decode(bound))}" for sign, bound in bounds
    )


def case_of(branches: Sequence[str]) -> list[str]:
    if branches[0].startswith("ELSE "):
        return [branches[0].removeprefix("ELSE ")]
    return ["CASE", *indented(branches), "END"]


def lookup(dialect: Dialect, rule_id: str, numbers: Sequence[int], results: Sequence[str]) -> list[str]:
    """The expression that gives each rule's result from its number."""
    groups: dict[str, list[str]] = {}
    for number, result in zip(numbers, results, strict=True):
        groups.setdefault(result, []).append(str(number))
    if len(groups) > 1 and dialect.item and len(numbers) > FLAT_LEAVES and max(numbers) < 4 * len(numbers):
        by_number = dict(zip(numbers, results, strict=True))
        items = [by_number.get(number, results[-1]) for number in range(max(numbers) + 1)]
        before, after = dialect.item.replace("{index}", rule_id).split("{values}")
        rows = [", ".join(items[start : start + 10]) for start in range(0, len(items), 10)]
        return [before, *indented([f"{row}," for row in rows[:-1]] + rows[-1:]), after]
    del groups[results[-1]]
    whens = [f"WHEN {one_of(dialect, rule_id, group)} THEN {result}" for result, group in groups.items()]
    return case_of([*whens, f"ELSE {results[-1]}"])
