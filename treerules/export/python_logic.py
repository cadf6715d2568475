"""A model's decisions as the `if` statements of a Python function."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from treerules.export.python_source import INDENT, fits, literal, number_literal, variables
from treerules.model.conditions import Alternative, Condition, Interval, Members, merged
from treerules.model.core import RuleModel
from treerules.model.schema import Kind, value_text
from treerules.model.tree import Tree

# Python allows 100 levels of indentation. From this level on, the largest branch of a test comes last,
# where it needs none; each further level then at least halves the leaves.
_DEEP = 10

# Operands of `or`. A test that always holds has the one operand "True".
Test = list[str]


class Logic:
    """Writes statements over one variable for each column.

    An ordered value is its float form, NaN if missing; a category is itself, None if missing.

    Attributes:
        constants: The dates and timestamps that the statements written so far refer to by name.
    """

    def __init__(self, model: RuleModel) -> None:
        self.model = model
        self.variables = variables(model.inputs)
        self.constants: dict[str, float] = {}

    def statements(self, answers: Sequence[str]) -> Iterator[str]:
        """Lines that return, for each position in the model's rules, that item of `answers`."""
        if self.model.tree:
            return self.tree_statements(self.model.tree, answers, 1)
        return self._list_statements(answers)

    def tree_statements(
        self, tree: Tree, answers: Sequence[str], level: int, load: Callable[[str], str] | None = None
    ) -> Iterator[str]:
        """With `load`, which gives the expression for a column, a path reads each column on first use."""
        answer_at = dict(zip(tree.leaves.tolist(), answers, strict=False))
        sizes = tree.sum_leaves(np.ones(tree.n_nodes)).tolist()
        used_below = _columns_below(tree) if load else []
        stack: list[tuple[int, int, int] | str] = [(0, level, 0)]
        while stack:
            if isinstance(entry := stack.pop(), str):
                yield entry
                continue
            node, level, loaded = entry
            indent = INDENT * level
            if node in answer_at:
                yield f"{indent}return {answer_at[node]}"
                continue
            branches = list(zip(tree.children(node), tree.branches(node, self.model.schema), strict=True))
            branches.sort(key=lambda branch: sizes[branch[0]] if level >= _DEEP else _is_rest(branch[1]))
            last, rest = branches.pop()
            subject, bit = self.variables[rest.column], 1 << int(tree.column[node])
            if load and not loaded & bit:
                if used_below[node] & bit or branches[0][1].missing:
                    yield f"{indent}{subject} = {load(rest.column)}"
                else:
                    subject = load(rest.column)
            stack.append((last, level, loaded | bit))
            for child, condition in reversed(branches):
                stack.append((child, level + 1, loaded | bit))
                stack.append(_if([[self._test(condition, subject)]], indent))

    def _list_statements(self, answers: Sequence[str]) -> Iterator[str]:
        # A list with no ELSE covers every row, so what reaches its last rule matches that.
        for rule, answer in zip(self.model.rules[:-1], answers, strict=False):
            yield _if([self._tests(alternative) for alternative in rule.alternatives], INDENT)
            yield f"{INDENT * 2}return {answer}"
        yield f"{INDENT}return {answers[-1]}"

    def _tests(self, alternative: Alternative) -> list[Test]:
        tests = [self._test(condition, self.variables[condition.column]) for condition in merged(alternative)]
        return tests or [["True"]]

    def _test(self, condition: Condition, subject: str) -> Test:
        if isinstance(condition, Members):
            return [_membership(condition, subject, self.model.schema[condition.column].kind)]
        missing = f"isnan({subject})"
        if condition.no_value:
            return [missing if condition.missing else "False"]
        if condition.any_value:
            return ["True" if condition.missing else f"not {missing}"]
        comparison = self._comparison(condition, subject)
        return [comparison, missing] if condition.missing else [comparison]

    def _comparison(self, interval: Interval, subject: str) -> str:
        name = interval.column
        if interval.low == interval.high:
            return f"{subject} == {self._bound(name, interval.low)}"
        if not interval.has_high:
            return f"{subject} {'>=' if interval.low_closed else '>'} {self._bound(name, interval.low)}"
        text = f"{subject} {'<=' if interval.high_closed else '<'} {self._bound(name, interval.high)}"
        if interval.has_low:
            return f"{self._bound(name, interval.low)} {'<=' if interval.low_closed else '<'} {text}"
        return text

    def _bound(self, name: str, bound: float) -> str:
        column = self.model.schema[name]
        if not column.kind.is_time:
            return number_literal(bound)
        constant = "_" + re.sub(r"\W", "_", value_text(column.decode(bound)))
        self.constants[constant] = bound
        return constant


def _is_rest(condition: Condition) -> int:
    """How well a branch suits going last, untested: best if it takes what no plain test names."""
    return condition.missing + 2 * (isinstance(condition, Members) and condition.negated)


def _columns_below(tree: Tree) -> list[int]:
    """For each node, a bit for each column that is tested further down."""
    below = [0] * tree.n_nodes
    parents, columns = tree.parent.tolist(), tree.column.tolist()
    for node in range(tree.n_nodes - 1, 0, -1):
        if columns[node] >= 0:
            below[parents[node]] |= below[node] | 1 << columns[node]
    return below


def _membership(members: Members, subject: str, kind: Kind) -> str:
    items = [literal(value) for value in sorted(members.values)]
    if members.missing != members.negated:
        items.append("None")
    if not items:
        return str(members.negated)
    if len(items) > 1:
        return f"{subject} {'not in' if members.negated else 'in'} {{{', '.join(items)}}}"
    if kind is Kind.BOOLEAN or not members.values:
        return f"{subject} {'is not' if members.negated else 'is'} {items[0]}"
    return f"{subject} {'!=' if members.negated else '=='} {items[0]}"


def _if(alternatives: Sequence[Sequence[Test]], indent: str) -> str:
    """The line or lines that open an `if`."""
    groups = [
        [f"({' or '.join(test)})" if len(test) > 1 < len(tests) else " or ".join(test) for test in tests]
        for tests in alternatives
    ]
    if len(groups) == 1:
        joint, operands = "and", groups[0]
    else:
        joint = "or"
        operands = [f"({' and '.join(group)})" if len(group) > 1 else group[0] for group in groups]
    line = f"{indent}if {f' {joint} '.join(operands)}:"
    if fits(line):
        return line
    inner = indent + INDENT
    lines = [f"{inner}{joint} {operand}" for operand in operands[1:]]
    return "\n".join([f"{indent}if (", inner + operands[0], *lines, f"{indent}):"])
