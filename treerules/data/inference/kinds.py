"""Type inference: a text column's kind, unit, decimal mark and date order, from all of its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from treerules.data import arrow, forms
from treerules.data.cells import Cells, Stored, Text
from treerules.data.convert import Converter, absent_words
from treerules.data.forms import DATES, NUMBERS, Form
from treerules.data.inference.times import Times
from treerules.data.inference.units import Units
from treerules.data.options import ReadOptions
from treerules.data.origin import Cell, Origin, quoted
from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.figures_text import plural
from treerules.model.schema import Column, Floats, Kind, Label, Outcome, value_text

# Up to this many different whole numbers may as well be categories, as in 1, 2, 3 and "4 or more".
_FEW = 12
_SAMPLES = 32
# From here on, whole numbers share their floats.
_TOO_LONG = 2**53


class AmbiguousError(TreerulesError):
    """The cells seen so far can be read in two ways."""


class KindInference:
    """Counts the forms of one column's cells, batch after batch.

    Attributes:
        levels: The order that the column's type gives its categories, if any.
        long_number: The first cell with a whole number that a float cannot tell from the next.
    """

    def __init__(self, origin: Origin, options: ReadOptions, codes: Sequence[Outcome]) -> None:
        self.stored: Kind | None = None
        self.categorical = False
        # Whether a categorical type holds numbers that are not whole, which no category can be.
        self.fractional = False
        self.levels: Sequence[Label] = ()
        self.long_number: Cell | None = None
        self._is_labelled = False
        self._units, self._times = Units(), Times()
        self._is_past_64_bits = False
        self._origin, self._options, self._codes = origin, options, codes
        self._semicolons = False
        self._counts: Counter[Form] = Counter()
        self._first: dict[Form, Cell] = {}
        self._samples: dict[Form, set[str]] = {}

    def add(self, cells: Cells) -> None:
        self.categorical |= cells.categorical
        self.levels = max(self.levels, cells.levels, key=len)
        if isinstance(cells, Stored):
            self._add_stored(cells)
            return
        origin = cells.place.origin
        self._semicolons |= origin.semicolons
        mark = origin.decimal or (None if origin.semicolons else ".")
        values = cells.plain_numbers(mark) if mark else None
        if mark and values is not None and not _has_leading_zero(cells):
            self._add_plain(cells, values, mark)
        else:
            self._add_words(cells)

    def _add_stored(self, cells: Stored) -> None:
        self.stored = self.stored or cells.kind
        origin, name, _ = cells.place
        if cells.categorical and cells.kind is Kind.NUMBER:
            self.fractional |= bool(np.any(np.floor(cells.floats) < cells.floats))
        elif cells.kind is Kind.INTEGER and cells.values.itemsize == 8:
            self._look_for_long(cells, cells.floats)
        if labels := origin.value_labels.get(name):
            # Numbers of which only some have labels, such as 99 for "refused", are a quantity.
            self._is_labelled = bool(np.all(np.isin(cells.floats, [*labels]) | np.isnan(cells.floats)))
            if self._is_labelled and name in origin.ordinal:
                self.levels = [*dict.fromkeys(labels[number] for number in sorted(labels))]

    def _look_for_long(self, cells: Cells, values: Floats) -> None:
        if (is_long := np.abs(values) >= _TOO_LONG).any():
            cell = cells.cell(is_long.argmax())
            self.long_number = self.long_number or (cell if cell.text.lstrip("-+").isdecimal() else None)
            self._is_past_64_bits |= bool(np.abs(values[is_long]).max() > 2**63)

    def _count(self, form: Form, count: int, first: Cell, samples: Iterable[str]) -> None:
        self._counts[form] += count
        self._first.setdefault(form, first)
        if len(known := self._samples.setdefault(form, set())) < _SAMPLES:
            known.update(samples)

    def _add_plain(self, cells: Text, values: Floats, mark: str) -> None:
        present = ~np.isnan(values)
        if n_missing := len(values) - cells.texts.null_count - int(present.sum()):
            self._counts[Form.NO_VALUE] += n_missing
        if not present.any():
            return
        starts, data = arrow.text_bytes(cells.texts)
        marks = data == ord(mark)
        form, first = Form.WHOLE, present.argmax()
        if marks.any():
            form, first = forms.DECIMAL_FORMS[mark], np.searchsorted(starts, marks.argmax(), "right") - 1
        else:
            self._look_for_long(cells, values)
        if len(seen := np.unique(values[:1000][present[:1000]])) < _SAMPLES:
            seen = np.unique(values[present])
        self._count(form, int(present.sum()), cells.cell(first), map(value_text, seen[:_SAMPLES].tolist()))

    def _add_words(self, cells: Text) -> None:
        shapes = np.where(absent_words(cells, self._codes), Form.NO_VALUE, cells.forms)
        if mark := cells.place.origin.decimal:
            shapes[np.isin(shapes, (Form.POINT_OR_GROUP, Form.COMMA_OR_GROUP))] = forms.DECIMAL_FORMS[mark]
        for form in map(Form, np.unique(shapes[cells.counts > 0])):
            words = (shapes == form) & (cells.counts > 0)
            samples = arrow.selected(cells.trimmed, words)[:_SAMPLES].to_pylist()
            self._count(form, int(cells.counts[words].sum()), cells.first(words), samples)
        if (amounts := shapes == Form.AMOUNT).any():
            self._units.add(cells, amounts)
        if (times := shapes == Form.TIME).any():
            self._times.add_times(cells, times)
        if (dates := np.isin(shapes, DATES)).any():
            self._times.add_dates(cells, dates)

    def _total(self, group: Iterable[Form]) -> int:
        return sum(self._counts[form] for form in group)

    def _distinct(self, group: Iterable[Form]) -> set[str]:
        return {sample for form in group for sample in self._samples.get(form, ())}

    @property
    def _present(self) -> list[Form]:
        return [form for form in self._counts if form not in forms.ABSENT]

    @property
    def is_empty(self) -> bool:
        return not self.stored and not self._present

    def kind(self, *, as_categories: bool, remedy: str) -> Kind:
        """What the column is. Numbers are NUMBER, even where they are to become categories.

        Args:
            remedy: The option that reads the column as categories, for messages.
        """
        if self._is_labelled or (as_categories and (self._is_past_64_bits or self.stored is Kind.TIME)):
            return Kind.TEXT
        if self.stored:
            return Kind.NUMBER if self.stored is Kind.INTEGER else self.stored
        present, written = set(self._present), self._origin.written
        if self.categorical or (as_categories and not written):
            return Kind.TEXT
        if not present:
            return Kind.NUMBER
        if Form.CODE in present and not present & {Form.POINT, Form.COMMA}:
            return Kind.TEXT
        if present <= set(NUMBERS):
            # Someone who stored "1", "2" and "3" as text meant it, unless a missing value forced it.
            return (
                Kind.NUMBER if written or self._counts[Form.NO_VALUE] or self._varied(NUMBERS) else Kind.TEXT
            )
        if present == {Form.BOOLEAN}:
            return Kind.BOOLEAN if written else Kind.TEXT
        if as_categories:
            return Kind.TEXT
        if present <= set(DATES):
            return self._times.date_kind
        if self._holds_times():
            return Kind.TIME
        numbers = (*NUMBERS, Form.AMOUNT) if self._holds_amounts(remedy) else NUMBERS
        if present <= set(numbers):
            return Kind.NUMBER
        self._refuse_strays(numbers, "numbers", remedy)
        self._refuse_strays(DATES, "dates", remedy)
        self._refuse_strays([Form.TIME], "times", remedy)
        return Kind.TEXT

    def _holds_times(self) -> bool:
        n_times, n_dotted = self._counts[Form.TIME], self._times.n_dotted
        if n_times + n_dotted < self._total(self._present) or n_times <= n_dotted:
            return False
        return self._times.are_times(self._distinct([Form.TIME]), is_varied=self._varied([Form.TIME]))

    def _holds_amounts(self, remedy: str) -> bool:
        """Money and percentages are always amounts. Other units, and brackets, may mark a few categories."""
        units, plain = self._units, self._distinct(NUMBERS)
        if units.unit is None or units.are_codes:
            return False
        if self._total([Form.AMOUNT, *NUMBERS]) >= 0.9 * self._total(self._present):
            units.require_one_currency(remedy)
        if units.is_percent:
            self._refuse_fractions(plain, remedy)
            return True
        is_varied = self._varied([Form.AMOUNT, *NUMBERS]) or any(form > Form.WHOLE for form in units.first)
        if units.unit == "":
            return is_varied or units.has_hundreds
        return units.is_money or (units.is_single and is_varied and plain <= {"0"})

    def _refuse_fractions(self, plain: Iterable[str], remedy: str) -> None:
        cell, shows_percent = self._first[Form.AMOUNT], self._origin.shows_percent
        fractions = sorted(text for text in plain if re.fullmatch(r"-?0?[.,]\d*[1-9]\d*", text))
        if fractions and not (shows_percent and shows_percent(cell.column)):
            raise TreerulesError(
                f"{cell}, beside {quoted(fractions[0])}, which may be a share of 1 or of 100. "
                f"Write the whole column in one way, or add {remedy} if it holds categories."
            )

    @property
    def has_few_values(self) -> bool:
        """Whether it is text with at most two different values."""
        return not self.stored and len(self._distinct(self._present)) <= 2

    def _varied(self, group: Sequence[Form]) -> bool:
        """Whether these cells look like measurements, and not like a few codes."""
        return len(self._distinct(group)) > _FEW or any(
            self._counts[form] for form in group if Form.WHOLE < form <= Form.MONTH
        )

    def _refuse_strays(self, group: Sequence[Form], what: str, remedy: str) -> None:
        strays = [form for form in self._present if form not in group]
        n_values, n_strays = self._total(group), self._total(strays)
        if self._varied(group):
            words = self._distinct(strays)
            # Several that have digits, as in "PC 17599", show a column of codes of which some are all digits.
            codes = sum(re.search(r"\d", word) is not None for word in words) >= 3
            few_words = not codes and len(words) <= min(5, len(self._distinct(group)) - 1)
            refused = n_strays <= n_values / 9 or (few_words and n_strays < 9 * n_values)
        else:
            untyped = self._origin.written or len(self._distinct(group)) > max(3, n_values / 2)
            refused = untyped and n_values >= 2 and n_strays <= max(1, n_values / 50)
        if not (refused and strays):
            return
        cell = min((self._first[form] for form in strays), key=lambda cell: cell.row)
        skip = f", {option('skip_rows', [cell.row])} if the row is not data" if self._origin.written else ""
        more = f" ({plural(n_strays, 'such cell')} in all)" if n_strays > 1 else ""
        raise TreerulesError(
            f"{cell}, which otherwise holds {what}{more}. Correct it, or add "
            f"{option('missing', f'{cell.column}={cell.text}')} if it means that the value is missing"
            f"{skip}, or {remedy} if the column holds categories."
        )

    def require_no_guess(self, column: Column) -> None:
        """Stop at a value that only other rows could explain. Rows in memory may come in any batches."""
        if column.unit is not None or column.kind is Kind.TIME:
            return
        if column.kind.is_time:
            cell = None if self._options.dates else self._first.get(Form.EITHER_ORDER)
            remedies = option("dates", "day-first"), option("dates", "month-first")
        else:
            cell = (
                None
                if self._options.decimal
                else self._first.get(Form.COMMA_OR_GROUP, self._first.get(Form.COMMA))
            )
            remedies = option("decimal", ","), option("decimal", ".")
        if cell:
            raise TreerulesError(f"{cell}, which locales read in two ways. Add {' or '.join(remedies)}.")

    def described(self, column: Column) -> Column:
        """A new column, with the clauses that say how these cells spell it."""
        if column.kind is Kind.NUMBER and self._units.unit is not None:
            column = replace(column, unit=self._units.unit)
            return replace(column, decimal=self._decimal(column, None))
        return replace(column, first_year=self._first_year(column)) if column.kind.has_date else column

    def converter(self, column: Column, *, alone: bool = False) -> Converter:
        """How to read the cells seen so far as this column. If `alone`, no amount explains another."""
        if column.kind.has_date:
            return Converter(
                replace(column, first_year=self._first_year(column)), day_first=self._day_first()
            )
        if column.unit is not None:
            mark = column.decimal if alone else self._decimal(column, column.decimal)
            return Converter(column, decimal=self._options.decimal or mark)
        if column.kind in (Kind.NUMBER, Kind.INTEGER):
            return Converter(column, decimal=self._decimal(column, None))
        return Converter(column, merge=self._options.spellings == "merge")

    def _first_year(self, column: Column) -> int | None:
        if not self._times.has_short_years:
            return column.first_year
        given = self._options.first_year
        if isinstance(given, Mapping):
            by_position = {self._origin.position(name): year for name, year in given.items()}
            given = by_position.get(self._origin.find(column.name))  # type: ignore[arg-type]
        if given or column.first_year:
            return int(given) if given else column.first_year
        self._times.require_usual_century()
        return None

    def _shown(self, first: Mapping[Form, Cell], one: Form, other: Form, remedy: str) -> Form | None:
        """Which of two rival spellings the column has, if any."""
        if one in first and other in first:
            rival = first[other]
            raise TreerulesError(f"{first[one]}, but row {rival.row} has {quoted(rival.text)}. {remedy}")
        return one if one in first else other if other in first else None

    def _decimal(self, column: Column, usual: str | None) -> str:
        """The decimal mark. Where the cells leave it open, it is the `usual` one, if there is one."""
        if self._options.decimal:
            return self._options.decimal
        first = self._first | (self._units.first if column.unit is not None else {})
        remedy = f"Write the whole column with one decimal mark, and name it with {option('decimal')}."
        if shown := self._shown(first, Form.POINT, Form.COMMA, remedy):
            return "." if shown is Form.POINT else ","
        comma, point = first.get(Form.COMMA_OR_GROUP), first.get(Form.POINT_OR_GROUP)
        is_money = column.unit is not None and self._units.is_money
        # Money seldom has three decimals, and then it has them in every row.
        if is_money and self._units.has_hundreds and (comma or point):
            return "." if comma else ","
        if usual:
            return usual
        if comma and (is_money or column.unit == "") and not self._semicolons:
            return "."
        doubtful = comma or (point if self._semicolons or is_money else None)
        if doubtful is None or self._origin.decimal:
            return self._origin.decimal or "."
        mark, other = ",." if doubtful is comma else ".,"
        raise AmbiguousError(
            f"{doubtful}, which can be read in two ways. Add {option('decimal', other)} if it is "
            f"{doubtful.text.replace(mark, '')}, "
            f'or {option("decimal", mark)} if "{mark}" is the decimal mark.'
        )

    def _day_first(self) -> bool:
        if self._options.dates:
            return self._options.dates == "day-first"
        remedy = "Write the whole column with the day first, or with the month first."
        shown = self._shown(self._first, Form.DAY_FIRST, Form.MONTH_FIRST, remedy)
        if shown is None and Form.EITHER_ORDER in self._first:
            raise AmbiguousError(
                f"{self._first[Form.EITHER_ORDER]}, and no row shows whether the day or the month is first. "
                f"Add {option('dates', 'day-first')} or {option('dates', 'month-first')}."
            )
        return shown is Form.DAY_FIRST


def _has_leading_zero(cells: Text) -> bool:
    """Whether some cell begins with a zero and another digit, as a code does."""
    starts, data = arrow.text_bytes(cells.texts)
    if len(data) and data.min() <= ord(" "):
        starts, data = arrow.text_bytes(pc.utf8_ltrim_whitespace(cells.texts))
    if not len(data):
        return False
    is_digit = data.take(starts[:-1] + 1, mode="clip") - np.uint8(ord("0")) < 10
    return bool((is_digit & (data.take(starts[:-1], mode="clip") == ord("0")) & (np.diff(starts) > 1)).any())
