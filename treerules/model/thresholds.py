"""Choosing a threshold that is pleasant to read."""

from collections.abc import Sequence

import numpy as np

from treerules.model.schema import CLOCK_UNITS, Flags, Floats, Kind

# Up to here a power of ten is exact as a float, so one multiplication or division rounds correctly.
_EXACT_POWERS = 22
_CLOCKS = frozenset(kind for kind in Kind if kind.has_clock)


def readable(
    below: Floats, above: Floats, whole: Flags | bool, kinds: Sequence[Kind] = (Kind.NUMBER,)
) -> Floats:
    """For each gap between neighbouring values, a threshold `t` with `below <= t < above`.

    It is the shortest decimal in the middle half of the gap, and a whole number where `whole`.
    `kinds` has each gap's kind, or one for all. Among times, a whole day, hour, minute or second is
    preferred, and between the first days of two months, the last day of one.
    """
    below, above = np.asarray(below, np.float64), np.asarray(above, np.float64)
    with np.errstate(all="ignore"):
        largest = np.finfo(np.float64).max
        low = np.where(np.isinf(below), np.nan_to_num(above - np.abs(above) - 2, neginf=-largest), below)
        high = np.where(np.isinf(above), np.nan_to_num(low + np.abs(low) + 2), above)
        middle, reach = low / 2 + high / 2, high / 4 - low / 4
        # A multiple of this power of ten always fits. At most one of the next power does, and any
        # shorter decimal is that one too.
        power = np.floor(np.log10(np.maximum(2 * reach, 5e-324)))
        power = np.where(whole, np.maximum(power, 0), power)
        choices = [_nearest_multiple(middle, power), _nearest_multiple(middle, power + 1)]
        if (clock := np.array([kind in _CLOCKS for kind in kinds], bool)).any():
            choices += [np.where(clock, np.round(middle / unit) * unit, np.nan) for unit in CLOCK_UNITS[::-1]]
        best = low
        for choice in choices:
            fits = (np.abs(choice - middle) <= reach * (1 + 1e-9)) & (below <= choice) & (choice < above)
            best = np.where(fits, choice, best)
    if Kind.DATE in kinds:
        is_date = np.array([kind is Kind.DATE for kind in kinds]) & (below < above)
        are_months = is_date & (_first_of_month(below) == below) & (_first_of_month(above) == above)
        best = np.where(are_months, _first_of_month(np.minimum(middle + 20, above)) - 1, best)
    return best + 0.0


def roundest(below: Floats, above: Floats, whole: bool, kind: Kind) -> float:
    """The roundest threshold in any of some gaps. Of equals, that of the first gap.

    It keeps clear of the gap's ends, but among whole numbers, which no storage rounds, may be the lower one.
    """
    usual = readable(below, above, whole, [kind])
    with np.errstate(all="ignore"):
        margin = np.abs(usual) * 1e-6 * (kind is Kind.NUMBER and not whole)
        is_exact = whole and kind is Kind.NUMBER and np.abs(below).max() < 2**24
        if kind is Kind.NUMBER:
            choices = (rounded(usual, digits) for digits in range(1, 7))
        else:
            choices = (np.round(usual / unit) * unit for unit in CLOCK_UNITS * kind.has_clock)
        for choice in choices:
            fits = ((below <= choice) if is_exact else (below + margin < choice)) & (choice + margin < above)
            if fits.any():
                return float(choice[fits.argmax()])
    return float(usual[0])


def _first_of_month(days: Floats) -> Floats:
    whole = np.clip(np.nan_to_num(days), -1e9, 1e9).astype(np.int64)
    return whole.astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(np.float64)


def rounded(values: Floats, digits: int) -> Floats:
    """Each value to this many significant digits."""
    with np.errstate(all="ignore"):
        power = np.floor(np.log10(np.where(values == 0, 1, np.abs(values)))) + 1 - digits
        return _nearest_multiple(values, power) + 0.0


def _nearest_multiple(values: Floats, power: Floats) -> Floats:
    scale = 10.0 ** np.abs(power)
    steps = np.round(np.where(power < 0, values * scale, values / scale))
    nearest: Floats = np.where(power < 0, steps / scale, steps * scale)
    for index in np.flatnonzero((np.abs(power) > _EXACT_POWERS) & np.isfinite(steps)):
        nearest[index] = float(f"{steps[index]:.0f}e{power[index]:.0f}")
    return nearest


def round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20, 50 and so on that is at least this."""
    power = 10 ** int(np.log10(max(least, 1)))
    return int(next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least))
