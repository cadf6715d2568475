"""Typed conditions to the model's own: stand-ins applied, and every `OR` multiplied out into alternatives."""

import math
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

from treerules.feedback import note
from treerules.model.conditions import (
    Alternative,
    Condition,
    Interval,
    Members,
    is_missing,
    is_possible,
    is_present,
    merged,
)
from treerules.model.limits import MAX_ALTERNATIVES, MAX_EXPANSION
from treerules.model.notation import Spelling, name_text
from treerules.model.schema import Column, Kind, Label, Schema
from treerules.read.language.header import unknown_column
from treerules.read.language.literals import check_spelling, name_of, stored_value
from treerules.read.language.syntax import Expression, Predicate, Token

Alternatives = Sequence[Alternative]
# Copying this many categories of a set costs about as much as making one condition.
_CATEGORIES_A_STEP = 20


class Lowering:
    """Gives every node its meaning. `nodes` must have parts before wholes."""

    def __init__(
        self,
        schema: Schema,
        nodes: Collection[Expression],
        spelling: Spelling,
        missing_as: Collection[str] = (),
        other_as: Collection[str] = (),
    ) -> None:
        self._schema, self._spelling, self._missing_as = schema, spelling, missing_as
        self._steps = 0.0
        tests = {node: self._read(node) for node in nodes if isinstance(node, Predicate)}
        # A category that any rule names is never OTHER.
        self._known: dict[str, set[Label]] = {name: set(schema[name].categories) for name in other_as}
        for column, values in tests.values():
            self._known.get(column.name, set()).update(values)
        self.meaning: dict[Expression, Alternatives] = {}
        for node in nodes:
            if isinstance(node, Predicate):
                self.meaning[node] = [(condition,) for condition in self._test(node, *tests[node])]
            else:
                join = self._all_of if node.operator == "AND" else self._any_of
                self.meaning[node] = join([self.meaning[part] for part in node.parts], node.first)

    def _read(self, test: Predicate) -> tuple[Column, list[Any]]:
        name = name_of(test.name)
        if name not in self._schema.testable:
            raise test.name.error(unknown_column(name, self._schema.testable))
        column = self._schema[name]
        if test.operator[0] in "<>" and not (column.kind.is_ordered or column.is_ordinal):
            raise test.values[0].error(
                f"{name_text(name)} is {column.kind}, whose values have no order. Test it with =, !=, "
                "IN or NOT IN, or declare its levels as ORDERED. Numbers and dates take no quotes."
            )
        values = [stored_value(token, column) for token in test.values]
        for token, value in zip(test.values, values, strict=True):
            check_spelling(token, value, column, self._spelling)
            if test.operator == "IN" and value in column.missing_codes:
                note(f"{token.shown} counts as missing in {name_text(name)}, so only IS MISSING matches it.")
        if column.is_ordinal and test.operator[0] in "<>":
            return column, _levels(column, test, *values)
        return column, values

    def _test(self, test: Predicate, column: Column, values: list[Any]) -> Sequence[Condition]:
        """The conditions of which one must hold."""
        if test.operator.startswith("IS"):
            return [is_missing(column) if test.operator == "IS MISSING" else is_present(column)]
        conditions: Sequence[Condition]
        if column.kind.is_ordered:
            self._limit(len(values), test.name)
            conditions = _intervals(column.name, test.operator, sorted(set(values)))
        else:
            self._spend(len(values) / _CATEGORIES_A_STEP * column.is_ordinal, test.name)
            conditions = [Members(column.name, frozenset(values), test.operator == "NOT IN")]
        if column.name in self._missing_as:
            stand_in: Any = column.missing_as
            conditions = [replace(one, missing=one.holds(stand_in)) for one in conditions]
        return [
            self._closed(one, column, test.name) if isinstance(one, Members) else one for one in conditions
        ]

    def _closed(self, test: Members, column: Column, where: Token) -> Members:
        """The set, turned inside out where that makes unseen categories go with `OTHER AS`."""
        if column.kind is Kind.BOOLEAN:
            everything, flip = set(column.categories), test.negated
        else:
            everything = self._known.get(column.name, set())
            flip = column.name in self._known and column.other_as in test.values
        if not flip:
            return test
        self._spend(len(everything) / _CATEGORIES_A_STEP, where)
        return replace(test, values=frozenset(everything - test.values), negated=not test.negated)

    def _any_of(self, parts: list[Alternatives], where: Token) -> Alternatives:
        """`c = "a" OR c = "b"` and `x > 1 OR x IS MISSING` each become one condition."""
        self._limit(sum(map(len, parts)), where)
        alternatives = list(chain.from_iterable(parts))
        self._spend(len(alternatives) - len(parts), where)
        lone: dict[str, list[int]] = {}
        for position, alternative in enumerate(alternatives):
            if len(alternative) == 1:
                lone.setdefault(alternative[0].column, []).append(position)
        absorbed: set[int] = set()
        for positions in lone.values():
            tests = {position: alternatives[position][0] for position in positions}
            if isinstance(tests[positions[0]], Interval):
                kept = next(
                    (position for position in positions if not tests[position].no_value), positions[0]
                )
                tests = {
                    position: test for position, test in tests.items() if test.no_value or position == kept
                }
            else:
                kept = positions[0]
            if len(tests) > 1:
                self._spend(_set_sizes(tests.values()), where)
                alternatives[kept] = (_union(tests[kept], tests.values()),)
                absorbed.update(tests.keys() - {kept})
        return [alternative for position, alternative in enumerate(alternatives) if position not in absorbed]

    def _all_of(self, parts: list[Alternatives], where: Token) -> Alternatives:
        if sum(map(len, parts)) == len(parts):
            typed = tuple([condition for part in parts for condition in part[0]])
            self._spend((len(typed) - len(parts)) / _CATEGORIES_A_STEP, where)
            return [self._as_typed(typed, where)]
        products: Alternatives = [()]
        for part in parts:
            self._spend(len(part) * _weight(products) + len(products) * _weight(part), where)
            joined = (merged(left + right) for left in products for right in part)
            possible = [tests for tests in joined if all(map(is_possible, tests))]
            # Where nothing is possible, one contradiction is kept for `check` to show.
            products = possible or [self._as_typed(products[0] + part[0], where)]
            self._limit(len(products), where)
        return products

    def _as_typed(self, typed: Alternative, where: Token) -> Alternative:
        """One condition for each column; but a contradiction or an idle one stays, for `check` to show."""
        if len({condition.column for condition in typed}) == len(typed):
            return typed
        together: dict[str, Condition] = {}
        faulty: set[str] = set()
        for condition in typed:
            name = condition.column
            if name not in together:
                together[name] = condition
            elif name not in faulty:
                self._spend(_set_sizes((together[name], condition)) / 10, where)
                both = together[name].intersect(condition)
                if both in (together[name], condition) or not is_possible(both):
                    faulty.add(name)
                together[name] = both
        return tuple(
            condition if condition.column in faulty else together.pop(condition.column)
            for condition in typed
            if condition.column in together
        )

    def branches(self, nodes: Sequence[Expression], where: Token) -> tuple[Alternative, ...]:
        """A whole rule's alternatives."""
        self._limit(sum(len(self.meaning[node]) for node in nodes), where)
        alternatives = tuple([alternative for node in nodes for alternative in self.meaning[node]])
        if len(alternatives) > len(nodes):
            self._spend(sum(map(len, alternatives)) / 4, where)
        return alternatives

    def _limit(self, n_alternatives: int, where: Token) -> None:
        if n_alternatives > MAX_ALTERNATIVES:
            raise where.error(
                f"With its ORs multiplied out, this rule has more than {MAX_ALTERNATIVES:,} alternatives, "
                "which is the limit. Split it into several rules."
            )

    def _spend(self, steps: float, where: Token) -> None:
        self._steps += steps
        if self._steps > MAX_EXPANSION:
            raise where.error(
                f"With their ORs multiplied out, the rules up to here pass the limit of {MAX_EXPANSION:,} "
                "added conditions. Use fewer ORs inside ANDs: let earlier rules rule cases out."
            )


def _levels(column: Column, test: Predicate, bound: Any) -> list[Label]:
    """The levels that a comparison stands for."""
    if bound not in column.codes:
        raise test.values[0].error(
            f"{test.values[0].shown} has no place in the order of {name_text(column.name)}. "
            "Add it to the ORDERED list in the header."
        )
    (passing,) = _intervals(column.name, test.operator, [column.codes[bound]])
    return [level for level, position in column.codes.items() if passing.holds(position)]


def _set_sizes(conditions: Iterable[Condition]) -> float:
    return sum(len(test.values) for test in conditions if isinstance(test, Members)) / _CATEGORIES_A_STEP


def _weight(alternatives: Alternatives) -> float:
    return sum(len(alternative) + _set_sizes(alternative) for alternative in alternatives)


def _union(kept: Condition, tests: Collection[Condition]) -> Condition:
    """Of intervals, all but `kept` pass no value."""
    missing = any(test.missing for test in tests)
    if isinstance(kept, Interval):
        return replace(kept, missing=missing)
    sets = [test for test in tests if isinstance(test, Members)]
    included = frozenset().union(*(test.values for test in sets if not test.negated))
    excluded = [test.values for test in sets if test.negated]
    values = frozenset.intersection(*excluded) - included if excluded else included
    return Members(kept.column, values, bool(excluded), missing)


def _intervals(name: str, operator: str, values: list[float]) -> list[Interval]:
    if operator == "IN":
        found = [Interval(name, value, value) for value in values]
    elif operator == "NOT IN":
        edges = pairwise([None, *values, None])
        found = [_above(name, low, False).intersect(_below(name, high, False)) for low, high in edges]
    else:
        found = [(_below if operator[0] == "<" else _above)(name, values[0], operator[-1] == "=")]
    return [interval for interval in found if not interval.no_value] or [
        Interval.nothing(name, missing=False)
    ]


def _above(name: str, low: float | None, closed: bool) -> Interval:
    """A side with no bound is closed, so `> -inf` is held as from the lowest finite number on."""
    if low is None:
        return Interval(name)
    if low == -math.inf and not closed:
        return Interval(name, low=-sys.float_info.max)
    return Interval(name, low=low, low_closed=closed)


def _below(name: str, high: float | None, closed: bool) -> Interval:
    if high is None:
        return Interval(name)
    if high == math.inf and not closed:
        return Interval(name, high=sys.float_info.max)
    return Interval(name, high=high, high_closed=closed)
