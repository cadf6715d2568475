"""From cells to a column's float form. Training and scoring both come through here."""

import math
import re
import unicodedata
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data import arrow, forms
from treerules.data.amounts import AMOUNT, amount_pattern, split_amounts
from treerules.data.cells import Cells, Stored, Text
from treerules.data.forms import Form
from treerules.data.origin import Cell
from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.model.notation import literal_text, name_text
from treerules.model.schema import Cleaning, Column, Flags, Floats, Ints, Kind, Label, Outcome, value_text
from treerules.model.thresholds import rounded
from treerules.model.values import (
    DECLARE_IT,
    FALSE_WORDS,
    FIRST_YEAR,
    MISSING_WORDS,
    POINT_ZERO,
    TRUE_WORDS,
    cleaned,
    coded_values,
    intervals,
)

_DAY = 86_400e6
_EXPECTED = {
    Kind.NUMBER: "a number",
    Kind.INTEGER: "a whole number",
    Kind.BOOLEAN: "TRUE or FALSE",
    Kind.DATE: "a date",
    Kind.TIMESTAMP: "a timestamp",
    Kind.TIMESTAMP_UTC: "a timestamp",
    Kind.TIME: "a time",
}
_WHOLE = re.compile("-?[0-9]{1,15}")
_TRUTH = dict.fromkeys(TRUE_WORDS, True) | dict.fromkeys(FALSE_WORDS, False)

# The distinct values of some cells (None where missing), and each row's position among them.
Labels = tuple[list[Outcome | None], Ints]


@dataclass(frozen=True, eq=False)
class Converter:
    """Reads cells as one column.

    Attributes:
        decimal, day_first: How text spells numbers and dates.
        merge: Text matches a category in any spelling, even if the column does not say so.
    """

    column: Column
    decimal: str = "."
    day_first: bool = False
    merge: bool = False

    def changed(self, **fields: Any) -> "Converter":
        """The same, for a column with these fields changed."""
        return replace(self, column=replace(self.column, **fields))

    def floats(self, cells: Cells) -> Floats:
        column = self.column
        if not column.kind.is_ordered:
            return self.positions(self.labels(cells))
        reading = (column.kind, column.missing_codes, *column.reading.items(), self.decimal, self.day_first)
        if reading not in cells.converted:
            read = {Kind.NUMBER: self._numbers, Kind.TIME: self._times}.get(column.kind, self._moments)
            values = read(cells)
            if column.missing_codes and (coded := np.isin(values, self._coded_values)).any():
                values = np.where(coded, np.nan, values)
            cells.converted[reading] = values
        return cells.converted[reading]

    def labels(self, cells: Cells) -> Labels:
        """For a column of categories. The last label is always None."""
        found: Sequence[Outcome | None]
        if isinstance(cells, Stored):
            found, codes = self._stored_labels(cells)
        else:
            found, codes = self._text_labels(cells), cells.codes
        missing = {"", *self.column.missing_codes}
        return [*(None if label in missing else label for label in found), None], codes

    def positions(self, labels: Labels) -> Floats:
        known, unseen = self.column.codes, len(self.column.categories)
        table = [math.nan if label is None else known.get(label, unseen) for label in labels[0]]  # type: ignore[arg-type]
        return np.array(table, np.float64)[labels[1]]

    def _refusal(self, cell: Cell) -> TreerulesError:
        column = self.column
        if column.kind is Kind.NUMBER and arrow.text_matches(cell.text, AMOUNT):
            (unit,) = split_amounts(arrow.from_texts([cell.text])).units
            if column.unit is None:
                return TreerulesError(
                    f"{cell}, where a number belongs. Save plain numbers or, if the rules' numbers are such "
                    f"amounts, declare it in their header: "
                    f"{name_text(column.name)} number UNIT {literal_text(unit)}"
                )
            if unit.lower() not in ("", column.unit.lower()):
                own = f"are in {column.unit}" if column.unit else "have no unit"
                return TreerulesError(f"{cell}, but the column's numbers {own}. Convert it.")
        return TreerulesError(
            f"{cell}, where {_EXPECTED[column.kind]} belongs. Correct it or, if it means that the "
            f"value is missing, add {option('missing', f'{cell.column}={cell.text}')}."
        )

    @cached_property
    def _coded_values(self) -> Floats:
        return np.array(list(coded_values(self.column).values()), np.float64)

    def _present(self, cells: Text, allowed: Iterable[Form]) -> Flags:
        """Which words are values. Each of those must have one of these forms."""
        present = ~absent_words(cells, self.column.missing_codes)
        if (wrong := present & ~np.isin(cells.forms, list(allowed))).any():
            raise self._refusal(cells.first(wrong))
        return present

    def _digits(self, cells: Text) -> tuple[Flags, pa.Array]:
        """Which words are numbers, and those numbers as a program would write them."""
        other = Form.COMMA if self.decimal == "." else Form.POINT
        present = self._present(cells, (form for form in forms.NUMBERS if form is not other))
        return present, forms.plain_digits(arrow.selected(cells.trimmed, present), self.decimal)

    def _refuse_any(self, cells: Stored) -> Floats:
        """Values of the wrong type will do only if all are missing, as pandas stores an empty column."""
        if not (absent := np.isnan(cells.floats)).all():
            raise self._refusal(cells.cell(absent.argmin()))
        return cells.floats

    def _numbers(self, cells: Cells) -> Floats:
        if isinstance(cells, Stored):
            return self._refuse_any(cells) if cells.kind.is_time else cells.floats
        if self.column.unit is not None:
            return self._amounts(cells)
        if (values := cells.plain_numbers(self.decimal)) is not None:
            return values
        present, digits = self._digits(cells)
        values = np.full(len(present), np.nan)
        values[present] = arrow.view(pc.cast(digits, pa.float64()), np.float64)
        return cells.by_row(values, np.nan)

    def _amounts(self, cells: Text) -> Floats:
        """Numbers with the column's unit or without. `decimal` settles only those that show no mark."""
        present = ~absent_words(cells, self.column.missing_codes)
        is_plain = present & np.isin(cells.forms, forms.NUMBERS)
        is_amount = (
            present & ~is_plain & arrow.matches_shape(cells.trimmed, amount_pattern(self.column.unit or ""))
        )
        if (wrong := present & ~is_plain & ~is_amount).any():
            raise self._refusal(cells.first(wrong))
        amounts, values = (
            split_amounts(arrow.selected(cells.trimmed, is_amount)),
            np.full(len(present), np.nan),
        )
        values[is_amount] = forms.read_numbers(amounts.digits, self.decimal) * (1 - 2 * amounts.is_negative)
        values[is_plain] = forms.read_numbers(arrow.selected(cells.trimmed, is_plain), self.decimal)
        origin, name, _ = cells.place
        if self.column.unit == "%" and origin.shows_percent and origin.shows_percent(name):
            values[is_plain] = rounded(100 * values[is_plain], 15)
        return cells.by_row(values + 0.0, np.nan)

    def _times(self, cells: Cells) -> Floats:
        if isinstance(cells, Stored):
            return cells.floats if cells.kind is Kind.TIME else self._refuse_any(cells)
        present = ~absent_words(cells, self.column.missing_codes)
        if (wrong := present & ~arrow.matches(cells.trimmed, forms.PATTERNS[Form.TIME])).any():
            raise self._refusal(cells.first(wrong))
        micros = np.full(len(present), np.nan)
        micros[present] = forms.read_times(arrow.selected(cells.trimmed, present))
        return cells.by_row(micros, np.nan)

    def _moments(self, cells: Cells) -> Floats:
        kind = self.column.kind
        if isinstance(cells, Text):
            micros = self._written_moments(cells)
        elif cells.kind is kind:
            return cells.floats
        elif not cells.kind.has_date:
            return self._refuse_any(cells)
        else:
            micros = cells.floats * _DAY if cells.kind is Kind.DATE else cells.floats
            if Kind.TIMESTAMP_UTC in (kind, cells.kind) and not (absent := np.isnan(micros)).all():
                raise self._zone_refusal(cells.cell(absent.argmin()))
        return micros // _DAY if kind is Kind.DATE else micros

    def _written_moments(self, cells: Text) -> Floats:
        present, zoned = self._present(cells, forms.DATES), self.column.kind is Kind.TIMESTAMP_UTC
        if (mixed := present & (arrow.matches(cells.trimmed, forms.HAS_ZONE) != zoned)).any():
            raise self._zone_refusal(cells.first(mixed))
        micros = np.full(len(present), np.nan)
        texts = arrow.selected(cells.trimmed, present)
        first_year = self.column.first_year or FIRST_YEAR
        micros[present] = forms.read_moments(
            texts, day_first=self.day_first, first_year=first_year, zoned=zoned
        )
        if (impossible := present & np.isnan(micros)).any():
            raise self._refusal(cells.first(impossible))
        return cells.by_row(micros, np.nan)

    def _zone_refusal(self, cell: Cell) -> TreerulesError:
        if self.column.kind is Kind.TIMESTAMP_UTC:
            return TreerulesError(f"{cell}, with no time zone, in a column of UTC times. Give it its zone.")
        return TreerulesError(
            f"{cell}, with a time zone, in a column of naive times. Convert it to local time, with no zone."
        )

    def _stored_labels(self, cells: Stored) -> Labels:
        kind = self.column.kind
        if cells.kind.is_time and kind is not Kind.TEXT:
            self._refuse_any(cells)
        values, codes = distinct(cells.values, cells.absent)
        if kind is Kind.TEXT:
            if cells.kind.is_time:
                values = list(map(Column("", cells.kind).decode, values))  # type: ignore[arg-type]
            return self._as_text(cells, values, codes), codes
        if kind is Kind.INTEGER:
            return [int(value) if float(value).is_integer() else value for value in values], codes
        for code, value in enumerate(values):
            if value not in (0, 1, *self.column.missing_codes):
                raise self._refusal(cells.cell((codes == code).argmax()))
        return [bool(value) if value in (0, 1) else None for value in values], codes

    def _as_text(self, cells: Stored, values: Sequence[Outcome], codes: Ints) -> list[Outcome | None]:
        """Typed values in a text column. Whatever gave them their type has lost how they were spelled."""
        texts: list[Outcome | None] = []
        labels: Mapping[Any, str] = cells.place.origin.value_labels.get(cells.place.name, {})
        for code, value in enumerate(values):
            text = labels.get(value) or value_text(value)
            if isinstance(value, bool):
                words = (word for word in map(str, self.column.categories) if word.isalpha())
                meant = [word for word in words if _TRUTH.get(word.lower()) is value]
                text = meant[0] if len(meant) == 1 else text
            elif text not in self.column.codes and text in self._padded:
                raise TreerulesError(
                    f"{cells.cell((codes == code).argmax())} as a number, where the model has the text "
                    f'"{self._padded[text]}". Read the column as text, so that it keeps its zeros.'
                )
            texts.append(text)
        return texts

    @cached_property
    def _padded(self) -> dict[str, str]:
        """Categories such as 00123 and 1.50, by the shortest text of their number."""
        figures = (
            word for word in map(str, self.column.categories) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", word)
        )
        return {value_text(float(word)): word for word in figures}

    def _text_labels(self, cells: Text) -> Sequence[Outcome | None]:
        if self.column.kind is Kind.TEXT:
            words: list[str] = cells.words.to_pylist()
            if cells.place.origin.written:
                words = list(map(self._tidied, words, cells.trimmed.to_pylist()))
            if cells.are_intervals:
                known = intervals(self.column)
                words = [known.get(re.sub(POINT_ZERO, "", word), word) for word in words]
            if self.column.is_untyped:
                self._refuse_missing_words(cells, words)
            return cleaned(
                replace(self.column, cleaning=Cleaning.ANY_SPELLING) if self.merge else self.column, words
            )
        labels = np.full(len(cells.words), None)
        if self.column.kind is Kind.INTEGER:
            present, digits = self._digits(cells)
            labels[present] = [_whole_if_possible(text) for text in digits.to_pylist()]
        else:
            present = self._present(cells, Form)
            labels[present] = [
                _TRUTH.get(word.lower()) for word in arrow.selected(cells.trimmed, present).to_pylist()
            ]
            if (wrong := present & np.array([label is None for label in labels], bool)).any():
                raise self._refusal(cells.first(wrong))
        return list(labels)

    def _tidied(self, word: str, trimmed: str) -> str:
        """A written cell, less the spaces around it, and with its accents stored as its category's are."""
        if word in self.column.codes:
            return word
        if trimmed.isascii() or trimmed in self.column.codes:
            return trimmed
        return self._by_accents.get(composed(trimmed), trimmed)

    def _refuse_missing_words(self, cells: Text, words: list[str]) -> None:
        doubtful = np.array([bool(word) and word.strip().lower() in MISSING_WORDS for word in words], bool)
        if (doubtful := doubtful & (cells.counts > 0)).any():
            name = name_text(self.column.name)
            raise TreerulesError(f"{cells.first(doubtful)}: {DECLARE_IT}, as in COLUMN {name} number.")

    @cached_property
    def _by_accents(self) -> dict[str, str]:
        return {composed(str(category)): str(category) for category in self.column.categories}


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def absent_words(cells: Text, codes: Iterable[Outcome]) -> Flags:
    """Which words mean "missing" in a column that is not text."""
    absent = np.isin(cells.forms, forms.ABSENT)
    if texts := [value_text(code) for code in codes]:
        absent |= arrow.flags(pc.is_in(cells.trimmed, arrow.from_texts(texts)))
    return absent


def _whole_if_possible(text: str) -> Label | float:
    with suppress(ValueError):
        return int(text)
    number = float(text)
    return int(Decimal(text)) if number.is_integer() else number


def distinct(values: np.ndarray, absent: Flags | None = None) -> tuple[list[Outcome], Ints]:
    """The values that occur, in order, and each row's position among them; -1 where it is missing."""
    if values.dtype.kind == "f" and (is_missing := np.isnan(values)).any():
        absent = is_missing if absent is None else absent | is_missing
    if absent is not None:
        codes = np.full(len(values), -1)
        found, codes[~absent] = distinct(values[~absent])
        return found, codes
    if values.dtype.kind != "f" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < 4 * len(values) and high < 2**62:
            steps = np.subtract(values, low, dtype=np.intp, casting="unsafe")
            occurs = np.bincount(steps) > 0
            found = (np.flatnonzero(occurs) + low).astype(values.dtype).tolist()
            return found, steps if occurs.all() else (np.cumsum(occurs) - 1)[steps]
    unique, codes = np.unique(values, return_inverse=True)
    return unique.tolist(), codes


def group_numbers(cells: Cells) -> Floats:
    """For each row, a number that stands for its value in any batch; NaN where it is missing.

    Two values seldom share one, and that would only keep two groups in one fold.
    """
    if isinstance(cells, Stored):
        return cells.floats.astype(np.float64)
    numbers = [
        math.nan if not word else int(word) if _WHOLE.fullmatch(word) else zlib.crc32(word.encode()) + 0.5
        for word in cells.trimmed.to_pylist()
    ]
    return cells.by_row(np.array(numbers, np.float64), np.nan)
