"""Statistics rounded for the eye. A threshold or an outcome never passes through here."""

import math

NONE = "–"


def percent(rate: float | None, digits: int = 1) -> str:
    """A rate, which shows as 0% or 100% only if it is just that."""
    if rate is None:
        return NONE
    step = 10.0**-digits
    if 0 < 100 * rate < step / 2:
        return f"<{step:g}%"
    return f">{100 - step:g}%" if 1e-9 < 100 * (1 - rate) < step / 2 else f"{rate:.{digits}%}"


def count(weight: float) -> str:
    """A number of rows, which weights can make fractional."""
    return f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"


def amount(value: float | None) -> str:
    """A quantity in the target's units, to about four digits."""
    if value is None:
        return NONE
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.4g}"
    return f"{value:,.{max(3 - math.floor(math.log10(abs(value))), 0)}f}"


def score(value: float | None) -> str:
    return NONE if value is None else f"{value:.3f}"


def plural(number: float, noun: str) -> str:
    return f"{count(number)} {noun}{'' if number == 1 else 's'}"
