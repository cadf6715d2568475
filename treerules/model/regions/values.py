"""The values that a column can hold: which follows which, and which make natural examples."""

import math
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import count

from treerules.model.conditions import Interval
from treerules.model.limits import MAX_SCORE
from treerules.model.schema import CLOCK_UNITS, Column, Kind, Label
from treerules.model.values import coded_values

_LONGEST = timedelta(999_999)


def extremes(column: Column) -> tuple[float, float]:
    """The least and the greatest value of an ordered column."""
    if column.is_score:
        return -float(MAX_SCORE), float(MAX_SCORE)
    if column.kind is Kind.NUMBER:
        return -math.inf, math.inf
    if column.kind is Kind.TIME:
        return column.encode(-_LONGEST), column.encode(_LONGEST)
    kind = date if column.kind is Kind.DATE else datetime
    return column.encode(kind.min), column.encode(kind.max)


def after(column: Column, value: float) -> float:
    """The next value: the next float, point, day or microsecond."""
    following = math.nextafter(value, math.inf)
    if column.is_whole and math.isfinite(value):
        return max(following, math.floor(value) + 1.0)
    return following


def before(column: Column, value: float) -> float:
    return -after(column, -value) + 0.0


def unseen_label(column: Column) -> Label:
    """A category that a text or integer column neither lists nor treats as missing."""
    taken = {*column.categories, *coded_values(column).values()}
    if column.kind is Kind.INTEGER:
        return next(number for number in count(1) if number not in taken)
    return next(text for n in count(1) if (text := "other" if n == 1 else f"other {n}") not in taken)


def round_values(column: Column, interval: Interval) -> Iterator[float]:
    """Values in or beside an interval that has a bound, the most natural first."""
    sides = [(interval.high, interval.high_closed, -1), (interval.low, interval.low_closed, 1)]
    sides = [side for side in sides if math.isfinite(side[0])]
    yield from (bound for bound, closed, _ in sides if closed)
    for bound, _, direction in reversed(sides):
        if column.kind is Kind.NUMBER:
            yield from _decimals_beside(bound, direction)
        elif column.kind is not Kind.DATE:
            yield from ((direction * bound // unit + 1) * unit * direction for unit in CLOCK_UNITS)


def _decimals_beside(bound: float, direction: int) -> Iterator[float]:
    """Ever closer to `bound`, starting from a step in its second digit: 31000 or 0.46, but 6 after 5."""
    exact = Decimal(repr(float(bound))) * direction
    coarsest = 0 if bound == 0 or exact.adjusted() == 0 else exact.adjusted() - 1
    for power in range(coarsest, coarsest - 17, -1):
        yield float(Decimal(math.floor(exact.scaleb(-power)) + 1).scaleb(power)) * direction + 0.0
