"""Tests on one column. Each holds all that it needs: which values pass, and whether a missing one does."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from treerules.model.schema import Column, Kind, Label


@dataclass(frozen=True, slots=True)
class Interval:
    """A range of an ordered column, with bounds in the column's float form.

    A side with no bound is infinite and closed, since infinities are values like any other.
    `Interval(name)` is therefore `IS NOT MISSING`.
    """

    column: str
    low: float = -math.inf
    high: float = math.inf
    low_closed: bool = True
    high_closed: bool = True
    missing: bool = False

    @classmethod
    def nothing(cls, column: str, *, missing: bool) -> Self:
        """The one form of an interval that no value passes; with `missing`, that is `IS MISSING`."""
        return cls(column, math.inf, -math.inf, False, False, missing)

    @property
    def has_low(self) -> bool:
        return self.low != -math.inf

    @property
    def has_high(self) -> bool:
        return self.high != math.inf

    @property
    def no_value(self) -> bool:
        """Whether every value that is present fails."""
        return self.low > self.high or (self.low == self.high and not (self.low_closed and self.high_closed))

    @property
    def any_value(self) -> bool:
        """Whether every value that is present passes."""
        return not (self.has_low or self.has_high)

    @property
    def cuts(self) -> tuple[float, float]:
        """The same bounds, for a test of the form `low < value <= high`."""
        low = math.nextafter(self.low, -math.inf) if self.low_closed else self.low
        return low, self.high if self.high_closed else math.nextafter(self.high, -math.inf)

    @property
    def comparisons(self) -> list[tuple[str, float]]:
        """The sign and the bound of each test that a value must pass, the lower first."""
        if self.low == self.high:
            return [("=", self.low)]
        above = [(">=" if self.low_closed else ">", self.low)] * self.has_low
        return above + [("<=" if self.high_closed else "<", self.high)] * self.has_high

    @property
    def size(self) -> int:
        """How many conditions a reader meets: one for each bound."""
        return 2 if self.has_low and self.has_high and self.low < self.high else 1

    def holds(self, value: float | None) -> bool:
        if value is None:
            return self.missing
        above = value >= self.low if self.low_closed else value > self.low
        return above and (value <= self.high if self.high_closed else value < self.high)

    def intersect(self, other: "Condition") -> "Interval":
        assert isinstance(other, Interval)
        low, low_open = max((self.low, not self.low_closed), (other.low, not other.low_closed))
        high, high_closed = min((self.high, self.high_closed), (other.high, other.high_closed))
        both = Interval(self.column, low, high, not low_open, high_closed, self.missing and other.missing)
        return Interval.nothing(self.column, missing=both.missing) if both.no_value else both


@dataclass(frozen=True, slots=True)
class Members:
    """A set of categories or, if `negated`, every other category, including those never seen.

    A boolean column has no other categories, so its conditions are never negated.
    """

    column: str
    values: frozenset[Label]
    negated: bool = False
    missing: bool = False

    @property
    def no_value(self) -> bool:
        """Whether every value that is present fails."""
        return not self.values and not self.negated

    @property
    def any_value(self) -> bool:
        """Whether every value that is present passes."""
        if self.negated:
            return not self.values
        return len(self.values) == 2 and all(isinstance(value, bool) for value in self.values)

    @property
    def size(self) -> int:
        return 1

    def holds(self, value: Label | None) -> bool:
        return self.missing if value is None else (value in self.values) != self.negated

    def intersect(self, other: "Condition") -> "Members":
        assert isinstance(other, Members)
        if self.negated:
            values = self.values | other.values if other.negated else other.values - self.values
        else:
            values = self.values - other.values if other.negated else self.values & other.values
        return Members(self.column, values, self.negated and other.negated, self.missing and other.missing)


Condition = Interval | Members
Alternative = tuple[Condition, ...]


def is_missing(column: Column) -> Condition:
    """The condition `IS MISSING`."""
    if column.kind.is_ordered:
        return Interval.nothing(column.name, missing=True)
    return Members(column.name, frozenset(), missing=True)


def is_present(column: Column) -> Condition:
    """The condition `IS NOT MISSING`."""
    if column.kind.is_ordered:
        return Interval(column.name)
    if column.kind is Kind.BOOLEAN:
        return Members(column.name, frozenset({False, True}))
    return Members(column.name, frozenset(), negated=True)


def is_possible(condition: Condition) -> bool:
    """Whether any row can pass, with a value or without."""
    return condition.missing or not condition.no_value


def merged(conditions: Iterable[Condition]) -> Alternative:
    """The same test with one condition for each column, in order of first mention."""
    by_column: dict[str, Condition] = {}
    for condition in conditions:
        earlier = by_column.get(condition.column)
        by_column[condition.column] = condition if earlier is None else earlier.intersect(condition)
    return tuple(by_column.values())
