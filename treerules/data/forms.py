"""The ways in which people write numbers and dates, and how to read each."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from enum import IntEnum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treerules.data import arrow
from treerules.data.amounts import AMOUNT, PERCENT, SYMBOL
from treerules.model.schema import Floats
from treerules.model.values import GROUPERS, MISSING_WORDS, time_of, whole_digits


class Form(IntEnum):
    """What a text looks like, taken alone."""

    BLANK = auto()
    NO_VALUE = auto()  # n/a
    CODE = auto()  # 00123
    WHOLE = auto()  # 1234
    POINT_OR_GROUP = auto()  # 1.234
    COMMA_OR_GROUP = auto()  # 1,234
    POINT = auto()  # 1,234.5
    COMMA = auto()  # 1.234,5
    DATE = auto()  # 2024-01-31, 31 Jan 2024, 01/01/2024
    EITHER_ORDER = auto()  # 01/02/2024
    DAY_FIRST = auto()  # 31/01/2024
    MONTH_FIRST = auto()  # 01/31/2024
    MONTH = auto()  # Dec-2011, 2011-12, Q4 2011
    TIME = auto()  # 13:08, 18.00.00, 3 days 02:00:00
    BOOLEAN = auto()
    AMOUNT = auto()  # US$12, 12%, 12 kg, (12)
    WORD = auto()


ABSENT = (Form.BLANK, Form.NO_VALUE)
NUMBERS = (Form.CODE, Form.WHOLE, Form.POINT_OR_GROUP, Form.COMMA_OR_GROUP, Form.POINT, Form.COMMA)
DATES = (Form.DATE, Form.EITHER_ORDER, Form.DAY_FIRST, Form.MONTH_FIRST, Form.MONTH)
DECIMAL_FORMS = {".": Form.POINT, ",": Form.COMMA}

# LibreOffice numbers its errors.
_NO_VALUE = "|".join([*map(re.escape, filter(None, MISSING_WORDS)), r"err:\d+"])
_SIGN, _EXPONENT = "[-+−]?", r"(?:e[-+]?\d+)?"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NAME = "(?:sept|" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + r")\.?"
_DAY, _MONTH, _LATE_DAY = r"(?:0?[1-9]|[12]\d|3[01])", "(?:0?[1-9]|1[0-2])", r"(?:1[3-9]|2\d|3[01])"
_YEAR, _NTH = r"(?:\d{4}|\d\d)", "(?:st|nd|rd|th)?"
_ZONE = r"(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)"
_CLOCK = rf"(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)? ?({_ZONE})?"
HAS_CLOCK, HAS_ZONE = r".*\d:\d\d.*", rf".*\d:\d\d.*{_ZONE}"
# A date that ends in a year of two digits.
SHORT_YEAR = rf"(?:\d\d?\D+(?:\d\d?\D+)?|\D+|q\d\D+)\d\d(?:{_CLOCK})?"
_FULL_YEAR, _HOUR = r"(?:1[89]|2[01])\d\d", r"(?:[01]?\d|2[0-3])"
_DAYS, _SIXTY = r"[-+]?\d{1,6} days?", r"[0-5]\d"
_SPAN = rf"[-+]?\d{{1,8}}:{_SIXTY}(?::{_SIXTY}(?:[.,]\d+)?)?"
DOTTED_TIME = rf"{_HOUR}\.{_SIXTY}\.{_SIXTY}"
_LAP_TIME = rf"\d{{1,4}}:{_SIXTY}[.,]\d+"
_HALF_DAY = rf"(0?\d|1[0-2])((?:[:.]{_SIXTY}){{0,2}}) ?([ap])\.?m\.?"
# 12:30 may be hours and minutes, or minutes and seconds. It is no time of day unless it is like 09:30.
TWO_PARTS, WITH_SECONDS = rf"[-+]?\d+:{_SIXTY}", rf"[-+]?\d+:{_SIXTY}[:.,][\d.,]+"
NO_CLOCK = r"(?:[-+]\d+|\d|2[4-9]|[3-9]\d|\d{3,}):.*"


def _number(mark: str) -> str:
    return rf"{_SIGN}(?:{whole_digits(mark)}(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"


def _year_last(first: str, second: str) -> str:
    # With dots or dashes and a short year, only dd.mm.yy is told apart from a version number.
    return rf"{first}/{second}/{_YEAR}|{first}[-.] ?{second}[-.] ?\d{{4}}"


def _dated(*days: str) -> str:
    return f"(?:{'|'.join(days)})(?:{_CLOCK})?"


# The first pattern that matches gives the form.
PATTERNS = {
    Form.BLANK: "",
    Form.NO_VALUE: _NO_VALUE,
    Form.CODE: r"0\d+",
    Form.WHOLE: rf"{_SIGN}(?:\d+{_EXPONENT}|inf|infinity|[1-9]\d{{0,2}}(?:[{GROUPERS}]\d{{3}})+)",
    Form.POINT_OR_GROUP: rf"{_SIGN}[1-9]\d{{0,2}}\.\d{{3}}",
    Form.COMMA_OR_GROUP: rf"{_SIGN}[1-9]\d{{0,2}},\d{{3}}",
    Form.POINT: _number("."),
    Form.COMMA: _number(","),
    Form.DATE: _dated(
        rf"\d{{4}}[-/.年]{_MONTH}[-/.月]{_DAY}日?",
        rf"{_DAY}{_NTH}\.?[-/ ]?{_MONTH_NAME},?[-/ ]?{_YEAR}",
        rf"{_MONTH_NAME}[- ]{_DAY}{_NTH},?[- ]\d{{4}}",
        *(_year_last(f"0?{same}", f"0?{same}") for same in range(1, 13)),
    ),
    Form.EITHER_ORDER: _dated(_year_last(_MONTH, _MONTH), r"(?:0[1-9]|1[0-2])[-.](?:0[1-9]|1[0-2])[-.]\d\d"),
    Form.DAY_FIRST: _dated(_year_last(_LATE_DAY, _MONTH), rf"{_LATE_DAY}[-.](?:0[1-9]|1[0-2])[-.]\d\d"),
    Form.MONTH_FIRST: _dated(_year_last(_MONTH, _LATE_DAY), rf"(?:0[1-9]|1[0-2])-{_LATE_DAY}-\d\d"),
    Form.MONTH: rf"{_MONTH_NAME}(?:[-/, ]*{_FULL_YEAR}|(?:[-/]| ?['’])\d\d)|{_FULL_YEAR}[- ]?{_MONTH_NAME}"
    rf"|{_FULL_YEAR}(?:[-/m](?:0[1-9]|1[0-2])|年{_MONTH}月|[- ]?q[1-4])|{_MONTH}[-/]{_FULL_YEAR}"
    rf"|q[1-4][-/ ]{_FULL_YEAR}",
    Form.TIME: rf"{_DAYS}(?:,? {_SPAN})?|{_SPAN}|{DOTTED_TIME}|{_LAP_TIME}|{_HALF_DAY}",
    Form.BOOLEAN: "true|false",
    Form.AMOUNT: AMOUNT,
}
_SIGNS = dict.fromkeys(DATES, r"\d\D+\d") | {Form.MONTH: r"\d\d", Form.TIME: r"\d", Form.AMOUNT: r"\d|^-|-$"}
_WITH_SYMBOL = f".*(?:{SYMBOL}|{PERCENT}|[(]).*"
_USUAL_MISSING = ("", "NA", "N/A", "n/a", "?", "NULL", "null", "None", "#N/A")
_EPOCH = datetime(1970, 1, 1)


def classify(texts: pa.Array) -> NDArray[np.int8]:
    """The form of each text, which has no spaces around it."""
    if len(texts) <= arrow.FEW_TEXTS:
        return np.array([form_of(text) for text in texts.to_pylist()], np.int8)
    if np.isin(classify(texts[: arrow.FEW_TEXTS]), (*NUMBERS, Form.AMOUNT)).mean() > 0.5:
        shapes, places = arrow.shapes(texts)
        forms = _classified(shapes)
        # With letters, the digits decide: 2011 Dec is a month, and 1111 Dec an amount.
        is_sure = np.isin(forms, NUMBERS) | ((forms == Form.AMOUNT) & arrow.matches(shapes, _WITH_SYMBOL))
        forms, is_sure = forms[places], is_sure[places]
        forms[~is_sure] = _classified(arrow.selected(texts, ~is_sure))
        return forms
    return _classified(texts)


def _classified(texts: pa.Array) -> NDArray[np.int8]:
    forms = np.full(len(texts), Form.WORD, np.int8)
    left = arrow.matches(texts, "|".join(PATTERNS.values()))
    places = np.arange(len(texts))
    for form, pattern in PATTERNS.items():
        texts, places = arrow.selected(texts, left), places[left]
        if not len(places):
            break
        left = ~arrow.matches(texts, pattern)
        forms[places[~left]] = form
    return forms


def form_of(text: str) -> Form:
    # The longer patterns take milliseconds to compile, and most text plainly has none of their forms.
    tried = (form for form in PATTERNS if form not in _SIGNS or re.search(_SIGNS[form], text))
    return next((form for form in tried if arrow.text_matches(text, PATTERNS[form])), Form.WORD)


def plain_numbers(texts: pa.Array, mark: str) -> Floats | None:
    """Every text as a number, NaN if missing; None if any has groups of digits or is anything else.

    Most number columns are of this sort, and need no pattern matched.
    """
    if len(texts) > 64 and plain_numbers(texts[:64], mark) is None:
        return None
    if mark == ",":
        if ord(".") in arrow.text_bytes(texts)[1]:
            return None
        texts = pc.replace_substring(texts, ",", ".")
    present = arrow.flags(texts.is_valid())
    with suppress(pa.ArrowInvalid):
        return np.where(present, arrow.view(pc.cast(texts, pa.float64()), np.float64), np.nan)
    texts = pc.utf8_trim_whitespace(texts)
    present = present & ~arrow.flags(pc.is_in(texts, arrow.from_texts(_USUAL_MISSING)))
    present &= np.diff(arrow.text_bytes(texts)[0]) > 0
    values = np.full(len(texts), np.nan)
    try:
        values[present] = arrow.view(pc.cast(arrow.selected(texts, present), pa.float64()), np.float64)
    except pa.ArrowInvalid:
        return None
    return values


def plain_digits(texts: pa.Array, mark: str) -> pa.Array:
    """Texts that are numbers with this decimal mark, as a program would write them."""
    content = arrow.text_bytes(texts)[1].tobytes()
    changes = dict.fromkeys(f".,{GROUPERS}", "") | {"−": "-"}
    del changes[mark]
    for old, new in (*changes.items(), (",", ".")):
        texts = pc.replace_substring(texts, old, new) if old.encode() in content else texts
    return texts


def read_numbers(texts: pa.Array, mark: str) -> Floats:
    """Texts that are numbers, each with the decimal mark that it shows, or else with this one."""
    other, values = "," if mark == "." else ".", np.empty(len(texts))
    has_own = arrow.matches_shape(texts, f"{_number(mark)}|{PATTERNS[Form.WHOLE]}")
    for chosen, decimal in ((has_own, mark), (~has_own, other)):
        digits = plain_digits(arrow.selected(texts, chosen), decimal)
        values[chosen] = arrow.view(pc.cast(digits, pa.float64()), np.float64)
    return values


def read_moments(texts: pa.Array, *, day_first: bool, first_year: int, zoned: bool) -> Floats:
    """Microseconds since 1970 for texts that have the form of a date; NaN where there is no such day."""
    with suppress(pa.ArrowInvalid):
        moments = pc.cast(texts, pa.timestamp("us", "UTC" if zoned else None))
        return arrow.view(moments, np.int64).astype(np.float64)
    return np.array([_moment(text.lower(), day_first, first_year) for text in texts.to_pylist()], np.float64)


def _moment(text: str, day_first: bool, first_year: int) -> float:
    clock = re.search(f"{_CLOCK}$", text)
    day = text[: clock.start()] if clock else text
    try:
        moment = _midnight(day, day_first, first_year) + (
            _time_of_day(*clock.groups("")) if clock else timedelta()
        )
    except (ValueError, OverflowError):
        return np.nan
    return float((moment - _EPOCH) // timedelta(microseconds=1))


def _midnight(text: str, day_first: bool, first_year: int) -> datetime:
    """A month or a quarter stands for its first day."""
    parts = re.findall(r"\d+", text)
    named = [number for number, name in enumerate(_MONTHS, 1) if name[:3] in text]
    year = parts.pop(0 if (is_year_first := len(parts[0]) == 4) else -1)
    numbers = [*named, *map(int, parts)]
    month, day, *_ = *numbers[:: -1 if day_first and not (named or is_year_first) else 1], 1
    return datetime(_full_year(year, first_year), 3 * month - 2 if "q" in text else month, day)


def short_years(texts: pa.Array, first_year: int) -> list[int]:
    """The full year of each date that ends in a year of two digits."""
    days = pc.replace_substring_regex(texts, f"(?i){_CLOCK}$", "").to_pylist()
    return [_full_year(day[-2:], first_year) for day in days]


def _full_year(digits: str, first_year: int) -> int:
    return int(digits) if len(digits) == 4 else first_year + (int(digits) - first_year) % 100


def read_times(texts: pa.Array) -> Floats:
    """Microseconds for texts that have the form of a time."""
    return np.array(
        [_time(text.lower()) // timedelta(microseconds=1) for text in texts.to_pylist()], np.float64
    )


def _time(text: str) -> timedelta:
    with suppress(ValueError):
        return time_of(text)
    if parts := re.fullmatch(_HALF_DAY, text):
        text = f"{int(parts[1]) % 12 + 12 * (parts[3] == 'p')}{parts[2].replace('.', ':') or ':00'}"
    elif re.fullmatch(_LAP_TIME, text):
        minutes, seconds = text.split(":")
        text = f"{int(minutes) // 60}:{int(minutes) % 60:02}:{seconds}"
    return time_of(re.sub(r"(?<=\d),", ".", text) if ":" in text else text.replace(".", ":"))


def _time_of_day(hour: str, minute: str, second: str, fraction: str, half: str, zone: str) -> timedelta:
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    micros = int(fraction.ljust(6, "0")[:6])
    time = datetime(1970, 1, 1, hours, int(minute), int(second or 0), micros) - _EPOCH
    if zone[:1] not in ("+", "-"):
        return time
    offset = timedelta(hours=int(zone[1:3]), minutes=int(zone[3:].lstrip(":") or 0))
    return time - offset if zone[0] == "+" else time + offset
