"""Names and values as typed, to what they stand for in a column."""

import math
import re
from datetime import date, datetime, time, timedelta

from treerules.model.notation import ESCAPES, Spelling, folded, literal_text, name_text
from treerules.model.schema import Column, Kind, Label, Outcome, Value
from treerules.model.values import time_of
from treerules.read.language.syntax import Token

_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|U0010[0-9a-fA-F]{4}|[nrt\\"'`“”„＂｀‘’])""")
_NEW = re.compile(r"(?i:new)\s+")
_KINDS = {
    str: Kind.TEXT,
    bool: Kind.BOOLEAN,
    int: Kind.NUMBER,
    float: Kind.NUMBER,
    date: Kind.DATE,
    timedelta: Kind.TIME,
}
_HOW_TO_WRITE = {
    Kind.NUMBER: "numbers. Write one without quotes, as in 30000 or 0.45",
    Kind.INTEGER: "whole-number categories. Write one without quotes, as in 3",
    Kind.BOOLEAN: "TRUE or FALSE. Write one of those, without quotes",
    Kind.TEXT: "text. Put the value in quotes",
    Kind.DATE: "dates. Write one without quotes or a time, as in 2024-01-31",
    Kind.TIMESTAMP: "timestamps with no time zone. Write one without quotes, as in 2024-01-31T09:30:00",
    Kind.TIMESTAMP_UTC: "timestamps with a time zone. Write one without quotes, as in 2024-01-31T09:30:00Z",
    Kind.TIME: "times. Write one without quotes, as in 13:30, 13:30:05 or 3 days",
}


def _unescaped(text: str) -> str:
    """A backslash before anything else is itself."""

    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else ESCAPES.get(code, code)

    return _ESCAPE.sub(character, text) if "\\" in text else text


def _checked(token: Token, text: str) -> str:
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise token.error("This is half of a character. Type the character itself.")
    return text


def name_of(token: Token) -> str:
    text = token.text
    return _checked(token, _unescaped(text[1:-1].replace("``", "`")) if text[0] in "`｀" else text)


def is_new(token: Token) -> bool:
    return _NEW.match(folded(token.text)) is not None


def value_of(token: Token) -> Value:
    """A value with the type that its spelling gives it."""
    plain = folded(token.text)
    if plain[-1] in "\"“”'’":
        lead = _NEW.match(plain)
        return _checked(token, _unescaped(token.text[(lead.end() if lead else 0) + 1 : -1]))
    if plain[0] in "tTfF":
        return plain[0] in "tT"
    if plain[4:5] == plain[7:8] == "-":
        return _moment(token, plain.upper())
    return _time(token, plain) if ":" in plain or " " in plain else _number(token, plain)


def _time(token: Token, plain: str) -> timedelta:
    _require_microseconds(token, plain)
    try:
        return time_of(plain)
    except ValueError:
        raise token.error(
            f"{token.shown} is not a time. Write hours:minutes, as in 13:30, 13:30:05 or 3 days 02:00."
        ) from None


def _require_microseconds(token: Token, plain: str) -> None:
    if re.search(r"\.\d{6}0*[1-9]", plain):
        raise token.error("Times are exact to the microsecond. Write at most six decimals.")


def _moment(token: Token, plain: str) -> date:
    _require_microseconds(token, plain)
    try:
        moment = datetime.fromisoformat(plain)
        Column("", Kind.TIMESTAMP).encode(moment)
    except (ValueError, OverflowError):
        raise token.error(
            f"{token.shown} is not in the calendar. Write year-month-day, "
            "as in 2024-01-31 or 2024-01-31T09:30:00."
        ) from None
    return moment if len(plain) > 10 else moment.date()


def _number(token: Token, plain: str) -> int | float:
    digits = plain.lstrip("+-")
    if digits[0] == "0" and digits[1:2].isdigit():
        raise token.error(
            f'A number cannot begin with 0. Put a code in quotes, as in "{token.shown}", '
            "and write numbers without thousands separators."
        )
    number = float(plain)
    if math.isinf(number) and digits != "inf":
        raise token.error(f"{token.shown} is too large. Numbers reach about 1.8e308.")
    return int(plain) if digits.isdigit() else number


def kind_of(value: Value) -> Kind:
    """The kind of column that a value suggests."""
    if isinstance(value, datetime):
        return Kind.TIMESTAMP_UTC if value.tzinfo else Kind.TIMESTAMP
    return _KINDS[type(value)]


def stored_value(token: Token, column: Column) -> Outcome:
    """A value as conditions on `column` hold it: a category, or the float form of an ordered value."""
    value = value_of(token)
    kind = kind_of(value)
    if kind is Kind.DATE and column.kind.has_date:
        assert isinstance(value, date)
        return column.encode(value if column.kind is Kind.DATE else datetime.combine(value, time()))
    if column.kind is Kind.INTEGER and kind is Kind.NUMBER:
        assert isinstance(value, int | float)
        if -(2**63) <= value < 2**63 and value == int(value):
            return int(value)
    if kind is not column.kind:
        raise token.error(
            f"{token.shown} does not fit {name_text(column.name)}, which holds {_HOW_TO_WRITE[column.kind]}."
        )
    if value == "":
        raise token.error("Empty text is a missing value. Test for it with IS MISSING.")
    return column.encode(value) if kind.is_ordered else value  # type: ignore[return-value]


def check_spelling(token: Token, value: Label | float, column: Column, spelling: Spelling) -> None:
    """Refuse a category that is nearly a known one, unless it is marked `NEW`."""
    if isinstance(value, str) and value not in column.codes and not is_new(token):
        meant = spelling.meant(column.name, value, column.categories)
        if meant is not None:
            raise token.error(
                f"{name_text(column.name)} has no category {literal_text(value)}. "
                f"Did you mean {literal_text(meant)}? If it is really a new one, "
                f"write NEW {literal_text(value)}."
            )
