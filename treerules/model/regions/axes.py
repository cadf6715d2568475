"""One column, cut into atoms: the sets of values that no condition in hand can tell apart.

A mask is a set of atoms. Every atom holds at least one possible value, so a mask is empty only if it is 0.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain

from treerules.model.conditions import Condition, Interval, Members
from treerules.model.regions.bitsets import below, lowest, members, runs
from treerules.model.regions.values import after, before, extremes, round_values, unseen_label
from treerules.model.schema import Column, Kind, Label, Outcome, Value
from treerules.model.values import coded_values

# A condition, and the values that only its own model counts as missing.
CodedCondition = tuple[Condition, frozenset[Outcome]]


class Axis(ABC):
    """One column's atoms. A set of them is a bit mask.

    Attributes:
        full: Every atom.
        missing: The atom that holds the missing value.
        ordinary: The atoms that hold some value other than missing or a category never seen.
        masks: The atoms that pass each test.
    """

    column: Column
    full: int
    missing: int
    ordinary: int
    masks: Mapping[CodedCondition, int]

    @abstractmethod
    def atom(self, value: Value | None) -> int:
        """The mask of the atom that holds a value."""

    @abstractmethod
    def example(self, mask: int) -> Value | None:
        """The most natural value in a mask."""

    @abstractmethod
    def condition(self, mask: int) -> Condition:
        """The condition that a mask spells. It must be one of `parts`."""

    def parts(self, mask: int) -> list[int]:
        """The mask as the fewest masks that each make one condition."""
        return [mask]

    def hull(self, mask: int) -> int:
        """The least mask that holds this one and makes one condition."""
        return mask

    def bounds(self, mask: int) -> list[int]:
        """One condition's mask as a mask for each bound."""
        return [mask]

    def size(self, mask: int) -> int:
        """What one condition's mask adds to `n_conditions`."""
        return 0 if mask == self.full else self.condition(mask).size


class CategoryAxis(Axis):
    """Categories share an atom where every test treats them alike, and so may missing and unseen values."""

    def __init__(self, column: Column, tests: Collection[CodedCondition]) -> None:
        self.column = column
        codes = {"", *coded_values(column).values()}
        self._known = [label for label in column.categories if label not in codes]
        self._unseen = None if column.kind is Kind.BOOLEAN else unseen_label(column)
        values = dict.fromkeys([*self._known, self._unseen, None])

        # Each value's signature is the set of tests that it passes.
        signatures = dict.fromkeys(values, 0)
        negated = 0
        for position, (condition, own_codes) in enumerate(tests):
            assert isinstance(condition, Members)
            negated |= condition.negated << position
            for value in {None, *condition.values, *own_codes} & values.keys():
                passes = condition.missing if value is None or value in own_codes else not condition.negated
                signatures[value] |= (passes != condition.negated) << position  # type: ignore[index]
        atoms = {signature: 1 << atom for atom, signature in enumerate(dict.fromkeys(signatures.values()))}
        self._atoms = {value: atoms[signature] for value, signature in signatures.items()}

        self.full, self.missing = below(len(atoms)), self._atoms[None]
        self.ordinary = sum({self._atoms[label] for label in self._known})
        masks = [self.full if negated >> position & 1 else 0 for position in range(len(tests))]
        for signature, atom in atoms.items():
            for position in members(signature):
                masks[position] ^= atom
        self.masks = dict(zip(tests, masks, strict=True))
        self._firsts = {atom: value for value, atom in reversed(self._atoms.items())}

    def atom(self, value: Value | None) -> int:
        return self._atoms.get(value, self.missing)  # type: ignore[arg-type]

    def example(self, mask: int) -> Label | None:
        first = self._firsts[mask & -mask]
        # A gap is more usual than a new category, and needs no invented name.
        return None if first == self._unseen and mask & self.missing else first

    def condition(self, mask: int) -> Members:
        negated = self._unseen is not None and bool(mask & self._atoms[self._unseen])
        named = frozenset(label for label in self._known if bool(mask & self._atoms[label]) != negated)
        return Members(self.column.name, named, negated, bool(mask & self.missing))

    def size(self, mask: int) -> int:
        return int(mask != self.full)


class OrderedAxis(Axis):
    """Ranges in rising order, then the missing value.

    Where every test treats a missing value like the column's stand-in, the two share an atom. Whatever is
    built from the atoms can then still be written with that stand-in.
    """

    def __init__(self, column: Column, tests: Collection[CodedCondition]) -> None:
        self.column = column
        self._codes = {float(code) for code in coded_values(column).values()}
        self._ranges: list[Interval] = []
        self._firsts: list[float] = []
        self._lasts: list[float] = []
        self._cut(tests)
        self.ordinary = below(len(self._ranges))
        self.missing = 0 if column.is_score else self.ordinary + 1
        self._usual = None if column.missing_as is None else float(column.missing_as)
        if self._usual is not None and self._follows_stand_in(tests, self._usual):
            self.missing = self._atom_of(self._usual)
        self.full = self.ordinary | self.missing
        self.masks = {test: self._mask(*test) for test in tests}
        self._examples: dict[int, Value | None] = {}

    def _cut(self, tests: Collection[CodedCondition]) -> None:
        column = self.column
        # By the last value below each cut: the bound as it was written, and whether it lies below the cut.
        cuts: dict[float, tuple[float, bool]] = {}
        for condition, own_codes in tests:
            assert isinstance(condition, Interval)
            written = [(condition.low, not condition.low_closed), (condition.high, condition.high_closed)]
            points = [(float(code), side) for code in own_codes for side in (False, True)]
            for bound, is_below in points if condition.no_value else written + points:
                if is_below or bound != -math.inf:
                    cuts.setdefault(self._last(bound, is_below), (bound, is_below))
        first, greatest = extremes(column)
        ends = sorted(item for item in cuts.items() if first <= item[0] < greatest)
        low, low_closed = -math.inf, True
        for last, (high, high_closed) in [*ends, (greatest, (math.inf, True))]:
            while first in self._codes and first < last:
                first = after(column, first)
            if first not in self._codes:
                self._ranges.append(Interval(column.name, low, high, low_closed, high_closed))
                self._firsts.append(first)
                self._lasts.append(last)
            first, low, low_closed = after(column, last), high, not high_closed

    def _last(self, bound: float, closed: bool) -> float:
        """The greatest value that an upper bound lets through."""
        if not closed:
            return before(self.column, bound)
        return float(math.floor(bound)) if self.column.is_whole and math.isfinite(bound) else bound

    def _follows_stand_in(self, tests: Collection[CodedCondition], stand_in: float) -> bool:
        return stand_in not in self._codes and all(
            not own_codes and condition.holds(stand_in) == condition.missing  # type: ignore[arg-type]
            for condition, own_codes in tests
        )

    def _mask(self, condition: Condition, own_codes: frozenset[Outcome]) -> int:
        assert isinstance(condition, Interval)
        start = (bisect_left if condition.low_closed else bisect_right)(self._firsts, condition.low)
        stop = (bisect_right if condition.high_closed else bisect_left)(self._firsts, condition.high)
        present = below(stop) & ~below(start)
        missing = self.missing | sum(self._atom_of(float(code)) for code in own_codes)
        return present | missing if condition.missing else present & ~missing

    def _atom_of(self, number: float) -> int:
        return 1 << bisect_left(self._lasts, number)

    def atom(self, value: Value | None) -> int:
        if value is None or (number := self.column.encode(value)) in self._codes:
            return self.missing
        return self._atom_of(number)

    def example(self, mask: int) -> Value | None:
        if mask not in self._examples:
            self._examples[mask] = self._natural(mask)
        return self._examples[mask]

    def _natural(self, mask: int) -> Value | None:
        least, greatest = extremes(self.column)
        spans = list(runs(mask & self.ordinary))
        rounded = chain.from_iterable(round_values(self.column, self._span(*span)) for span in spans)
        edges = [edge for start, stop in spans for edge in (self._firsts[start], self._lasts[stop - 1])]
        usual = [] if self._usual is None else [self._usual]
        near = chain.from_iterable(round_values(self.column, part) for part in self._ranges[:2])
        for number in chain(usual, rounded, near, (e for e in edges if least < e < greatest), (0.0, 1.0)):
            possible = math.isfinite(number) and least <= number <= greatest and number not in self._codes
            possible = possible and not (self.column.is_score and number % 1)
            if possible and mask & self._atom_of(number):
                return self.column.decode(number)
        return None if mask & self.missing & ~self.ordinary else self.column.decode(edges[0])

    def _span(self, start: int, stop: int) -> Interval:
        first, last = self._ranges[start], self._ranges[stop - 1]
        return Interval(first.column, first.low, last.high, first.low_closed, last.high_closed)

    def condition(self, mask: int) -> Interval:
        present, missing = mask & self.ordinary, bool(mask & self.missing)
        if not present:
            return Interval.nothing(self.column.name, missing=missing)
        start, stop = lowest(present), present.bit_length()
        if self._is_point(start, stop):
            return Interval(self.column.name, self._firsts[start], self._firsts[start], missing=missing)
        return replace(self._span(start, stop), missing=missing)

    def _is_point(self, start: int, stop: int) -> bool:
        return start > 0 and stop < len(self._ranges) and self._firsts[start] == self._lasts[stop - 1]

    def parts(self, mask: int) -> list[int]:
        spans = [below(stop) ^ below(start) for start, stop in runs(mask & self.ordinary)] or [0]
        spans[-1] |= mask & ~self.ordinary
        return spans

    def hull(self, mask: int) -> int:
        present = mask & self.ordinary
        return mask | below(present.bit_length()) & -(present & -present)

    def bounds(self, mask: int) -> list[int]:
        present = mask & self.ordinary
        if not present or present & 1 or present.bit_length() == len(self._ranges):
            return [mask]
        return [mask | self.ordinary & ~below(lowest(present)), mask | below(present.bit_length())]

    def size(self, mask: int) -> int:
        if len(self.bounds(mask)) == 1:
            return int(mask != self.full)
        return 1 if self._is_point(lowest(mask), (mask & self.ordinary).bit_length()) else 2
