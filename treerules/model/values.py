"""The one table of how values are spelt, for the model and every export.

Patterns are for trimmed text in lower case, and suit Python, JavaScript, RE2 and the SQL engines alike.
A file may use further spellings, such as a decimal comma, which `treerules.data` settles for all of it.
"""

from contextlib import suppress
from datetime import UTC, datetime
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
DAY = "[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}"
CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]+)?)?"
ZONE = "z|utc|[-+](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?"
# Its groups are the day, the time of day and the zone.
MOMENT = f"({DAY})(?:[ t]({CLOCK}) ?({ZONE})?)?"

# What trimming removes, beside the space itself.
OTHER_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
SPACES_CLASS = " " + OTHER_SPACES.encode("unicode_escape").decode()

DECLARE_IT = "that is missing among numbers and a value in text, so declare the column's kind in the rules"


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


def coded_values(column: Column) -> dict[Outcome, Outcome]:
    """Each code that would otherwise be a value, with that label or float form: -200, or 9999-12-31."""
    found: dict[Outcome, Outcome] = {}
    for code in column.missing_codes:
        if column.kind is Kind.TEXT:
            found[code] = value_text(code)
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
