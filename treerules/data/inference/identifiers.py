"""Telling columns that identify rows from columns that describe them, in any order of the rows."""

import re
from enum import Enum
from typing import Any

import numpy as np

from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.model.schema import Floats
from treerules.model.table import Dataset

# Text with more different values than this identifies rows, however many rows there are.
MAX_CATEGORIES = 100_000
# A column of whole numbers is judged by this many of its lowest values.
N_LOWEST = 10_000
# No quantity takes a value of its own in each of more rows than this, one after another.
MOST_DOUBTFUL_ROWS = 100_000
# In fewer rows than this, values may all differ by chance.
_FEWEST_ROWS = 10

_KEY_NAME = re.compile(r"(.* )?(id|uid|key|pk)|id .*|.*(编号|序号)|(customer|client|user|account|row)id")
_SERIAL_NAME = re.compile(
    r"(.* )?(no|nr|num|number|serial|ref|#)|row ?(names?|num|id)?|unnamed.*"
    r"|index|idx|obs|case|record|sample|subject|patient|customer|client|account|user|member"
)
_TIME_NAME = re.compile(r"(.* )?(year|yr|age|day|week|month|quarter|hour|minute|time|period)s?( .*)?|.*年.*")
_FIRST_YEAR, _LAST_YEAR = 1700, 2200


class Identifier(Enum):
    """Why a column looks like an identifier. Each value completes the words "it ..."."""

    TOO_MANY = f"has over {MAX_CATEGORIES:,} different values"
    UNIQUE_TEXT = "is different in nearly every row"
    NAMED = "is named as one, and its numbers hardly repeat"
    COUNTER = "numbers the rows"


def text_identifier(n_values: int, n_rows: int) -> Identifier | None:
    """Judge a column of text by how many different values it has, in how many rows."""
    return Identifier.UNIQUE_TEXT if n_rows >= _FEWEST_ROWS and n_values > 0.9 * n_rows else None


def may_identify(name: str, values: Floats) -> bool:
    """Whether a few of a column's numbers leave it open that it is an identifier."""
    n_different = len(np.unique(values))
    least = 0.05 if _KEY_NAME.fullmatch(_words(name)) else 0.5
    return bool(np.all(values == np.floor(values))) and n_different >= least * len(values)


def number_identifier(name: str, lowest: Floats, *, unnamed: bool = False) -> Identifier | None:
    """Judge a column of whole numbers by its name and its `N_LOWEST` values, in order.

    Among measurements, equal values are about half as common as values that are one apart. Among numbers
    that were handed out they never occur, whatever gaps there are.
    """
    words, steps = _words(name), np.diff(lowest)
    n_equal, n_adjacent = int(np.sum(steps == 0)), int(np.sum(steps == 1))
    is_key = _KEY_NAME.fullmatch(words)
    if len(lowest) < 3 or not may_identify(name, lowest):
        return None
    if is_key and len(lowest) - n_equal >= max(30, len(lowest) / 10):
        return Identifier.NAMED
    is_years = lowest[0] >= _FIRST_YEAR and lowest[-1] <= _LAST_YEAR
    if not is_key and _TIME_NAME.fullmatch(words):
        return None
    if (is_key or unnamed or _SERIAL_NAME.fullmatch(words)) and n_equal <= len(lowest) / 10:
        return Identifier.NAMED
    counts = len(lowest) >= _FEWEST_ROWS and n_adjacent >= max(min(16, 0.8 * len(steps)), 20 * n_equal)
    return Identifier.COUNTER if counts and not is_years else None


def left_out(found: dict[str, Identifier], n_columns: int, flag: str) -> dict[str, Identifier]:
    """The identifiers to leave out, each with a note. If all columns are such, those that can stay do."""
    if len(found) == n_columns:
        found = {name: reason for name, reason in found.items() if reason is Identifier.TOO_MANY}
    for name, reason in found.items():
        note(f'Left out "{name}" as an identifier: it {reason.value}. Add {option(flag, [name])} to keep it.')
    return found


def refuse_if_predictive(name: str, counter: Floats, data: Dataset) -> None:
    """Ask about a counter that predicts the target, unless a column of `data` runs in step with it."""
    order = np.argsort(counter, kind="stable")[: np.count_nonzero(~np.isnan(counter))]
    for column, values in zip(data.table.columns, data.table.values, strict=True):
        steps = np.diff(values[order]) if column.kind.is_ordered else np.zeros(1)
        if max(np.mean(steps > 0), np.mean(steps < 0)) > 0.95:
            return
    # Under chance, the likeness of neighbours has a standard error of one over the root of their number.
    if neighbour_likeness(data.y[order], data.schema.is_regression) > min(4.5 / np.sqrt(len(order)), 0.8):
        raise TreerulesError(
            f'Column "{name}" has a whole number of its own in each row, as an identifier has, yet it '
            f"predicts the target. Add {option('ignore', [name])} if it only numbers the rows, "
            f"or {option('keep', [name])} if it is a quantity."
        )


def neighbour_likeness(y: Floats, is_regression: bool) -> float:
    """1 if each target equals the next, and about 0 if they are in random order."""
    spread: Any
    if is_regression:
        change, spread = np.mean(np.diff(y) ** 2), 2 * np.var(y)
    else:
        rates = np.bincount(y.astype(np.intp)) / len(y)
        # Each class must begin somewhere, which costs one change however clean the order is.
        change, spread = (
            (np.count_nonzero(np.diff(y)) - np.count_nonzero(rates) + 1) / len(y),
            1 - rates @ rates,
        )
    return float(1 - change / spread) if spread > 0 else 0.0


def _words(name: str) -> str:
    """A name in lower case, with a space between its words: `customerID` gives "customer id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()
