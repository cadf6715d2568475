"""Columns, their kinds, and how their values map to the floats that models compare."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Flags = NDArray[np.bool_]

Label = str | int | bool
Outcome = Label | float
Value = Outcome | date | datetime | timedelta

# A day, an hour, a minute and a second, in microseconds.
CLOCK_UNITS = (86_400e6, 3_600e6, 60e6, 1e6)

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


class Kind(StrEnum):
    """The last three kinds are tested by sets, and the rest by intervals. A time is of day, or a duration."""

    NUMBER = "number"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIMESTAMP_UTC = "timestamp utc"
    TIME = "time"
    TEXT = "text"
    INTEGER = "integer"
    BOOLEAN = "boolean"

    @property
    def is_ordered(self) -> bool:
        return self not in _CATEGORY_KINDS

    @property
    def is_time(self) -> bool:
        return self.is_ordered and self is not Kind.NUMBER

    @property
    def has_date(self) -> bool:
        return self.is_time and self is not Kind.TIME

    @property
    def has_clock(self) -> bool:
        return self.is_time and self is not Kind.DATE


_CATEGORY_KINDS = frozenset({Kind.TEXT, Kind.INTEGER, Kind.BOOLEAN})


class Cleaning(StrEnum):
    """What is done to a column's text before it is compared. `ANY_SPELLING` trims it too."""

    NONE = ""
    TRIMMED = "trimmed"
    ANY_SPELLING = "any spelling"


@dataclass(frozen=True)
class Column:
    """One input, or the target.

    Every value has a float form, in which tables hold it: a number as itself, a date as days since
    1970, a timestamp as microseconds since 1970, a time as microseconds, a category as its position in
    `categories` (one past the end for a category never seen), and a missing value as NaN.

    Attributes:
        categories: Those seen in training, sorted; always `(False, True)` for a boolean. A rule may
            name others. If `is_ordinal`, they are every level, seen or not, from the lowest up.
        missing_codes: Raw values that count as missing, such as `-200` or `"?"`.
        missing_as: What a missing value stands in for: a label, or the float form of an ordered value.
        other_as: What a category never seen stands in for.
        missing_rate: The share of training rows that were missing, where that is known.
        cleaning: What training did to some of its text, and so must be done to every new value.
        is_untyped: Whether rules only test it for being missing, and nothing says what it holds.
        unit: Set if numbers may be written as amounts: "$" or "%", or empty for brackets alone, as in (300).
        decimal: The decimal mark of an amount that could have either, such as 1,200.
        first_year: The first of the hundred years that two digits stand for, if it is not the usual one.

    Stand-ins only guide learners and shorten rule text. Conditions already hold their effect, so code
    that runs a model never reads them.
    """

    name: str
    kind: Kind
    categories: tuple[Label, ...] = ()
    missing_codes: tuple[Outcome, ...] = ()
    missing_as: Outcome | None = None
    other_as: Label | None = None
    missing_rate: float | None = field(default=None, compare=False)
    cleaning: Cleaning = Cleaning.NONE
    is_untyped: bool = False
    is_ordinal: bool = False
    unit: str | None = None
    decimal: str = "."
    first_year: int | None = None
    is_score: ClassVar[bool] = False

    @property
    def is_whole(self) -> bool:
        """Whether every value of this ordered column has a whole number for its float form."""
        return self.kind.is_time or self.is_score

    @property
    def reading(self) -> dict[str, str | int]:
        """The clauses that say how its numbers or dates are written, by their keywords in rule text."""
        clauses = {
            "UNIT": self.unit,
            "DECIMAL": self.decimal.strip(".") or None,
            "YEARS FROM": self.first_year,
        }
        return {keyword: value for keyword, value in clauses.items() if value is not None}

    @cached_property
    def codes(self) -> dict[Label, int]:
        """Each category's position."""
        return {category: code for code, category in enumerate(self.categories)}

    def in_order(self, labels: Iterable[Label]) -> list[Label]:
        """Categories sorted or, if they have an order, in that one and then any that it lacks."""
        ranks = self.codes if self.is_ordinal else {}
        return sorted(labels, key=lambda label: (ranks.get(label, len(ranks)), label))

    def encode(self, value: Value) -> float:
        """The float form of a value that is present and of this column's kind."""
        if isinstance(value, timedelta):
            return float(value // _MICROSECOND)
        if isinstance(value, datetime):
            naive = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            return float((naive - _EPOCH) // _MICROSECOND)
        if isinstance(value, date):
            return float((value - _EPOCH.date()).days)
        if self.kind.is_ordered:
            return float(value)
        return float(self.codes.get(value, len(self.categories)))  # type: ignore[arg-type]

    def decode(self, number: float) -> Value:
        """The value that has this float form. It must be present, and a known one if a category."""
        if self.kind is Kind.NUMBER:
            return float(number)
        if self.kind is Kind.DATE:
            return _EPOCH.date() + timedelta(days=int(number))
        if self.kind is Kind.TIME:
            return int(number) * _MICROSECOND
        if self.kind.is_time:
            # The last microseconds of the year 9999 round up, out of Python's range.
            moment = _EPOCH + min(int(number) * _MICROSECOND, datetime.max - _EPOCH)
            return moment.replace(tzinfo=UTC) if self.kind is Kind.TIMESTAMP_UTC else moment
        return self.categories[int(number)]


@dataclass(frozen=True)
class ScoreColumn(Column):
    """A score, as deciding rules test it: a whole number that is never missing, and that no table holds."""

    kind: Kind = Kind.NUMBER
    is_score: ClassVar[bool] = True


class Link(StrEnum):
    """How an ensemble's scores become its answers. With `SHARES`, they are the probabilities of classes."""

    IDENTITY = "identity"
    LOG = "log"
    LOGISTIC = "logistic"
    SOFTMAX = "softmax"
    SHARES = "shares"


@dataclass(frozen=True)
class ScoreOutcome:
    """In regression, an outcome that is a score: as it is, or multiplied or divided by a number."""

    name: str
    times: float = 1.0
    over: float = 1.0
    link: Link = Link.IDENTITY

    def of(self, scores: Floats) -> Floats:
        scaled = scores * self.times / self.over
        if self.link is Link.IDENTITY:
            return scaled
        return np.exp(scaled) if self.link is Link.LOG else 1 / (1 + np.exp(-scaled))

    def spelt(self, score: str, number: Callable[[float], str], exp: str = "exp") -> str:
        """The arithmetic, given the text of the score, a way to write numbers, and the name of `exp`."""
        steps = [f" {sign} {number(by)}" for sign, by in (("*", self.times), ("/", self.over)) if by != 1]
        forms = {Link.LOG: f"{exp}({{}})", Link.LOGISTIC: f"1 / (1 + {exp}(0 - {{}}))"}
        return forms.get(self.link, "{}").format(score + "".join(steps))

    def __str__(self) -> str:
        return "SCORE " + self.spelt(self.name, value_text)


@dataclass(frozen=True)
class Schema:
    """A model's columns, target and scores. A number target means regression; any other has classes."""

    columns: tuple[Column, ...]
    target: Column
    scores: tuple[ScoreColumn, ...] = ()

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    @cached_property
    def testable(self) -> dict[str, Column]:
        """All that a rule may test, by name: the columns, and then the scores."""
        return {column.name: column for column in (*self.columns, *self.scores)}

    def __getitem__(self, name: str) -> Column:
        return self.testable[name]

    @property
    def is_regression(self) -> bool:
        return self.target.kind is Kind.NUMBER

    @property
    def task(self) -> str:
        return "regression" if self.is_regression else "classification"

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.target.categories

    def output_name(self, name: str) -> str:
        """`name`, with underscores added until no column has it in any letter case."""
        taken = {column.name.casefold() for column in (*self.columns, self.target)}
        while name.casefold() in taken:
            name += "_"
        return name

    def output_names(
        self, wanted: Iterable[str], taken: Iterable[str], fold: Callable[[str], str] = str.casefold
    ) -> list[str]:
        """As `output_name`, and also unlike each other and those `taken`, once each is passed to `fold`."""
        used, names = set(map(fold, taken)), []
        for name in wanted:
            while fold(name := self.output_name(name)) in used:
                name += "_"
            used.add(fold(name))
            names.append(name)
        return names


def value_text(value: Value | ScoreOutcome) -> str:
    """A value in full and unquoted: the shortest text that reads back as the same value."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        sign, days = "-" * (value.days < 0), abs(value).days
        clock = sign + (_EPOCH + abs(value) % timedelta(1)).time().isoformat()
        return (
            f"{sign}{days} day{'s' * (days > 1)} {clock}".removesuffix(f" {sign}00:00:00") if days else clock
        )
    if isinstance(value, float):
        if math.isfinite(value) and value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        return np.format_float_positional(value) if 1e-9 <= abs(value) < 1e-4 else repr(float(value))
    return str(value)


def plain_outcome(outcome: Outcome | ScoreOutcome) -> Outcome:
    """An outcome as a JSON value. One that is a score becomes its text."""
    return str(outcome) if isinstance(outcome, ScoreOutcome) else outcome
