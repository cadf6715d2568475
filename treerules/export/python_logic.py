"""A model's decisions as the `if` statements of a Python function."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treerules.export.python_source import INDENT, bracketed, fits, literal, variables
from treerules.model.conditions import Alternative, Condition, Interval, Members, merged
from treerules.model.core import RuleModel
from treerules.model.schema import Kind, value_text
from treerules.model.tree import Tree

# Python allows 100 levels of indentation. From this level on, the largest branch of a test comes last,
# where it needs none; each further level then at least halves the leaves.
_DEEP = 10


class _InSet(NamedTuple):
    start: str
    items: list[str]


class _Joined(NamedTuple):
    joint: str
    parts: list["_Test"]


_Test = str | _InSet | _Joined


class Logic:
    """Writes statements over one variable for each column.

    An ordered value is its float form, NaN if missing; a category is itself, None if missing.

    Attributes:
        constants: The dates and timestamps that the statements written so far refer to by name.
        tested: The columns whose variables they use.
    """

    def __init__(self, model: RuleModel) -> None:
        self.model = model
        self.variables = variables(model.inputs)
        self.constants: dict[str, float] = {}
        self.tested: set[str] = set()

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
                stack.append(_if(self._test(condition, subject), indent))

    def _list_statements(self, answers: Sequence[str]) -> Iterator[str]:
        # A list with no ELSE covers every row, so what reaches its last rule matches that.
        for rule, answer in zip(self.model.rules[:-1], answers, strict=False):
            yield _if(_joined("or", [self._all(alternative) for alternative in rule.alternatives]), INDENT)
            yield f"{INDENT * 2}return {answer}"
        yield f"{INDENT}return {answers[-1]}"

    def _all(self, alternative: Alternative) -> _Test:
        tests = [self._test(condition, self.variables[condition.column]) for condition in merged(alternative)]
        return _joined("and", tests or ["True"])

    def _test(self, condition: Condition, subject: str) -> _Test:
        if condition.any_value if condition.missing else condition.no_value:
            return str(condition.missing)
        self.tested.add(condition.column)
        if isinstance(condition, Members):
            return _membership(condition, subject, self.model.schema[condition.column].kind)
        missing = f"math.isnan({subject})"
        if condition.no_value or condition.any_value:
            return missing if condition.missing else f"not {missing}"
        comparison = self._comparison(condition, subject)
        return _Joined("or", [comparison, missing]) if condition.missing else comparison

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
            return literal(float(bound))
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


def _membership(members: Members, subject: str, kind: Kind) -> _Test:
    items = [literal(value) for value in sorted(members.values)]
    if members.missing != members.negated:
        items.append("None")
    if len(items) > 1:
        return _InSet(f"{subject} {'not in' if members.negated else 'in'} {{", items)
    if kind is Kind.BOOLEAN or not members.values:
        return f"{subject} {'is not' if members.negated else 'is'} {items[0]}"
    return f"{subject} {'!=' if members.negated else '=='} {items[0]}"


def _joined(joint: str, parts: list[_Test]) -> _Test:
    return parts[0] if len(parts) == 1 else _Joined(joint, parts)


def _if(test: _Test, indent: str) -> str:
    """The line or lines that open an `if`."""
    if isinstance(test, _Joined) and fits(line := f"{indent}if {_flat(test)[1:-1]}:"):
        return line
    return _wrapped(test, "if ", ":", indent)


def _flat(test: _Test) -> str:
    if isinstance(test, _Joined):
        return f"({f' {test.joint} '.join(map(_flat, test.parts))})"
    return test if isinstance(test, str) else f"{test.start}{', '.join(test.items)}}}"


def _wrapped(test: _Test, start: str, end: str, indent: str) -> str:
    if isinstance(test, _InSet):
        return bracketed(start + test.start, test.items, "}" + end, indent)
    line = f"{indent}{start}{_flat(test)}{end}"
    if isinstance(test, str) or fits(line):
        return line
    parts = [
        _wrapped(part, f"{test.joint} " if count else "", "", indent + INDENT)
        for count, part in enumerate(test.parts)
    ]
    return "\n".join([f"{indent}{start}(", *parts, f"{indent}){end}"])
