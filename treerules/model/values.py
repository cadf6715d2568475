"""The one table of how values are spelt, for the model and every export.

Patterns are for trimmed text in lower case, and suit Python, JavaScript, RE2 and the SQL engines alike.
A file may use further spellings, such as a decimal comma, which `treerules.data` settles for all of it.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from unicodedata import normalize

from treerules.model.schema import Cleaning, Column, Kind, Outcome, value_text

# Missing in any column but one of text. A dash is not among these: in accounts it means zero.
MISSING_WORDS = (
    *("", "?", ".", "na", "n/a", "n.a", "n.a.", "<na>", "nan", "+nan", "-nan", "nat", "null", "none", "\\n"),
    *("#n/a", "#nv", "#name?", "#div/0!", "#value!", "#wert!", "#ref!", "#num!", "#null!", "#spill!"),
    *("#calc!", "#error!"),
)
TRUE_WORDS, FALSE_WORDS = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")

NUMBER = "[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)"
# One comma alone, as in 1,234, may be a decimal mark.
GROUPED_NUMBER = "[-+]?[1-9][0-9]{0,2},[0-9]{3}((,[0-9]{3})+|(,[0-9]{3})*[.][0-9]*)"
MONTH = "[0-9]{4}-[0-9]{2}"
DAY = "[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}"
CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]+)?)?"
ZONE = "z|utc|[-+](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?"
# Its groups are the day, the time of day and the zone.
MOMENT = f"({DAY})(?:[ t]({CLOCK}) ?({ZONE})?)?"
# A time of day or a duration. Its groups are the days, then the clock's sign, hours, minutes and seconds.
TIME = "(?:([-+]?[0-9]{1,6}) days?,? ?)?(?:([-+]?)([0-9]{1,8}):([0-5][0-9])(?::([0-5][0-9](?:[.][0-9]+)?))?)?"
# What may stand between groups of digits, beside a comma or a point.
GROUPERS = " '’\u00a0\u2009\u202f"
# Years of two digits stand for the hundred from this one, as in Excel on current Windows.
FIRST_YEAR, FIRST_YEARS = 1950, range(1, 9901)
# The digits of an amount, with either decimal mark.
FIGURES = f"[.,]?[0-9](?:[0-9.,{GROUPERS}]*[0-9])?"
UNIT = r"[^-−+()0-9\s.,][^-−+()0-9\s]{0,11}"
# pandas prints the interval (0, 5] as (0.0, 5.0] once its column has a missing value.
POINT_ZERO, _INTERVAL = r"[.]0(?=[],)])", r"[(\[][^,]+, [^,]+[])]"

# What trimming removes, beside the space itself.
OTHER_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
SPACES_CLASS = " " + OTHER_SPACES.encode("unicode_escape").decode()

DECLARE_IT = "that is missing among numbers and a value in text, so declare the column's kind in the rules"


def whole_digits(mark: str) -> str:
    """The pattern of what stands before a decimal mark. Lakhs, as in 12,34,567, go with a point."""
    group = f"(?:,[0-9][0-9])*[,{GROUPERS}]" if mark == "." else f"[.{GROUPERS}]"
    return f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"


def amount_shapes(before: str, digits: str, after: str) -> str:
    """The pattern of an amount, from those of its digits and of a unit that stands before or after them.

    Brackets or a minus make it negative. A dash beside the unit is how accounts write zero.
    """
    gap = "[ \u00a0\u202f]*"
    signed = rf"(?:[-+−]?{digits}|{digits}[-−]|\({digits}\))"
    shapes = [signed]
    if before:
        before, after = before + gap, gap + after
        whole = f"(?:{before}{digits}|{digits}{after})"
        shapes += [f"{before}(?:{signed}|-)", f"(?:{signed}|-){after}", rf"[-+−]{whole}|\({whole}\)"]
    return "|".join(shapes)


def amount_digits(mark: str) -> str:
    """The pattern of an amount's digits, with this decimal mark."""
    return f"{whole_digits(mark)}(?:[{mark}][0-9]+)?|[{mark}][0-9]+"


def time_of(text: str) -> timedelta:
    """The time that a text spells, to the microsecond. Raises ValueError if it spells none."""
    if not (text and (parts := re.fullmatch(TIME, text.lower()))):
        raise ValueError(text)
    days, sign, hours, minutes, seconds = parts.groups("0")
    whole, _, fraction = seconds.partition(".")
    clock = timedelta(0, int(hours) * 3600 + int(minutes) * 60 + int(whole), int(fraction.ljust(6, "0")[:6]))
    return timedelta(int(days)) + (-clock if sign == "-" else clock)


def reading_fault(column: Column) -> str | None:
    """What is wrong with the clauses that a file gives a column, if anything."""
    unit = column.unit
    if unit is not None and (column.kind is not Kind.NUMBER or not re.fullmatch(f"(?:{UNIT})?", unit)):
        return 'UNIT is for numbers, and takes a short text with no digit, sign or space, such as "$"'
    if column.decimal != "." and (column.decimal != "," or unit is None):
        return 'DECIMAL goes with UNIT, and takes "." or ","'
    if column.first_year is not None and not (column.kind.has_date and column.first_year in FIRST_YEARS):
        return "YEARS FROM is for dates, and takes a year such as 1930"
    if column.is_ordinal and (column.kind not in (Kind.TEXT, Kind.INTEGER) or not column.categories):
        return 'ORDERED is for text or integer, and takes every level, as in ORDERED ("A", "B", "C")'
    return None


def spelling_key(text: str) -> str:
    """What is left of a text without its letter case, full-width forms and final full stop."""
    key = "".join(map(str.lower, normalize("NFKC", text)))
    return key.removesuffix(".") or key


@lru_cache(maxsize=256)
def spellings(column: Column) -> dict[str, str]:
    """The category that each `spelling_key` stands for. A category or missing code stands for itself."""
    exact = [value_text(value) for value in (*column.categories, *column.missing_codes)]
    return {spelling_key(text): text for text in reversed(exact)} | dict(zip(exact, exact, strict=True))


def cleaned(column: Column, texts: list[str]) -> list[str]:
    """Each text as the column compares it."""
    texts = [text.strip() for text in texts] if column.cleaning else texts
    if column.cleaning is not Cleaning.ANY_SPELLING:
        return texts
    known = spellings(column)
    return [known.get(text) or known.get(spelling_key(text), text) for text in texts]


def intervals(column: Column) -> dict[str, str]:
    """The categories that `pandas.cut` made, by their text with no `POINT_ZERO`."""
    texts = (text for text in column.categories if isinstance(text, str) and re.fullmatch(_INTERVAL, text))
    return {re.sub(POINT_ZERO, "", text): text for text in texts}


def coded_values(column: Column) -> dict[Outcome, Outcome]:
    """Each code that would otherwise be a value, with that label or float form: -200, or 9999-12-31."""
    found: dict[Outcome, Outcome] = {}
    for code in column.missing_codes:
        if column.kind is Kind.TEXT:
            found[code] = value_text(code)
        elif column.kind is Kind.TIME:
            with suppress(ValueError):
                found[code] = column.encode(time_of(value_text(code)))
        elif column.kind.is_time:
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(value_text(code))
                zone = (moment.tzinfo or UTC) if column.kind is Kind.TIMESTAMP_UTC else None
                found[code] = column.encode(
                    moment.date() if column.kind is Kind.DATE else moment.replace(tzinfo=zone)
                )
        elif column.kind is Kind.NUMBER and not isinstance(code, str):
            found[code] = float(code)
        elif column.kind is Kind.INTEGER and not isinstance(code, str):
            found[code] = int(code)
    return found
