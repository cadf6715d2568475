"""Type inference: a text column's kind, decimal mark and date order, from the forms of all its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow.compute as pc

from treerules.data import arrow, forms
from treerules.data.cells import Cells, Stored, Text
from treerules.data.convert import Converter, absent_words
from treerules.data.forms import DATES, NUMBERS, Form
from treerules.data.options import ReadOptions
from treerules.data.origin import Cell, Origin, quoted
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.figures_text import plural
from treerules.model.schema import Column, Floats, Kind, Outcome, value_text

# Up to this many different whole numbers may as well be categories, as in 1, 2, 3 and "4 or more".
_FEW = 12
_SAMPLES = 32


class AmbiguousError(TreerulesError):
    """The cells seen so far can be read in two ways."""


class KindInference:
    """Counts the forms of one column's cells, batch after batch."""

    def __init__(self, origin: Origin, options: ReadOptions, codes: Sequence[Outcome]) -> None:
        self.stored: Kind | None = None
        self.categorical = False
        # Whether a categorical type holds numbers that are not whole, which no category can be.
        self.fractional = False
        self._origin, self._options, self._codes = origin, options, codes
        self._semicolons = False
        self._counts: Counter[Form] = Counter()
        self._first: dict[Form, Cell] = {}
        self._samples: dict[Form, set[str]] = {}
        self._times: dict[str, Cell] = {}

    def add(self, cells: Cells) -> None:
        self.categorical |= cells.categorical
        if isinstance(cells, Stored):
            self.stored = self.stored or cells.kind
            if cells.categorical and cells.kind is Kind.NUMBER:
                self.fractional |= bool(np.any(np.floor(cells.floats) < cells.floats))
            return
        origin = cells.place.origin
        self._semicolons |= origin.semicolons
        mark = origin.decimal or (None if origin.semicolons else ".")
        values = cells.plain_numbers(mark) if mark else None
        if mark and values is not None and not _has_leading_zero(cells):
            self._add_plain(cells, values, mark)
        else:
            self._add_words(cells)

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
        if (dates := np.isin(shapes, DATES)).any():
            for pattern in (forms.HAS_CLOCK, forms.HAS_ZONE, forms.SHORT_YEAR):
                if (found := dates & arrow.matches(cells.trimmed, pattern)).any():
                    self._times.setdefault(pattern, cells.first(found))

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
            if forms.HAS_ZONE in self._times:
                return Kind.TIMESTAMP_UTC
            return Kind.TIMESTAMP if forms.HAS_CLOCK in self._times else Kind.DATE
        self._refuse_strays(NUMBERS, "numbers", remedy)
        self._refuse_strays(DATES, "dates", remedy)
        self._refuse_units(remedy)
        return Kind.TEXT

    def _varied(self, group: Sequence[Form]) -> bool:
        """Whether these cells look like measurements, and not like a few codes."""
        return len(self._distinct(group)) > _FEW or any(
            self._counts[form] for form in group if form > Form.WHOLE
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
        if not refused:
            return
        cell = min((self._first[form] for form in strays), key=lambda cell: cell.row)
        skip = f", {option('skip_rows', [cell.row])} if the row is not data" if self._origin.written else ""
        more = f" ({plural(n_strays, 'such cell')} in all)" if n_strays > 1 else ""
        raise TreerulesError(
            f"{cell}, which otherwise holds {what}{more}. Correct it, or add "
            f"{option('missing', f'{cell.column}={cell.text}')} if it means that the value is missing"
            f"{skip}, or {remedy} if the column holds categories."
        )

    def _refuse_units(self, remedy: str) -> None:
        amounts = self._distinct([Form.WITH_UNIT])
        units = {re.sub(r"[-−+()\d.,\s]", "", amount) for amount in amounts}
        mostly = self._total([Form.WITH_UNIT, *NUMBERS]) >= 0.9 * self._total(self._present)
        if mostly and len(amounts) > _FEW and len(units) <= 3:
            raise TreerulesError(
                f"{self._first[Form.WITH_UNIT]}: a number with a unit, or in brackets. "
                f"Save the column as plain numbers, or add {remedy} if it holds categories."
            )

    def require_no_guess(self, column: Column) -> None:
        """Stop at a value that only other rows could explain. Rows in memory may come in any batches."""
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

    def converter(self, column: Column) -> Converter:
        """How to read the cells seen so far as this column."""
        if column.kind.is_time:
            if (cell := self._times.get(forms.SHORT_YEAR)) is not None:
                first = 1900 + forms.CENTURY_PIVOT
                note(f"{cell}. Years of two digits were read as {first} to {first + 99}.")
            return Converter(column, day_first=self._day_first())
        if column.kind in (Kind.NUMBER, Kind.INTEGER):
            return Converter(column, decimal=self._decimal())
        return Converter(column, merge=self._options.spellings == "merge")

    def _shown(self, one: Form, other: Form, remedy: str) -> Form | None:
        """Which of two rival spellings the column has, if any."""
        if one in self._first and other in self._first:
            rival = self._first[other]
            raise TreerulesError(
                f"{self._first[one]}, but row {rival.row} has {quoted(rival.text)}. {remedy}"
            )
        return one if one in self._first else other if other in self._first else None

    def _decimal(self) -> str:
        if self._options.decimal:
            return self._options.decimal
        remedy = f"Write the whole column with one decimal mark, and name it with {option('decimal')}."
        if shown := self._shown(Form.POINT, Form.COMMA, remedy):
            return "." if shown is Form.POINT else ","
        doubtful = self._first.get(Form.COMMA_OR_GROUP)
        if self._semicolons:
            doubtful = doubtful or self._first.get(Form.POINT_OR_GROUP)
        if doubtful is None:
            return self._origin.decimal or "."
        mark, other = ",." if "," in doubtful.text else ".,"
        raise AmbiguousError(
            f"{doubtful}, which can be read in two ways. Add {option('decimal', other)} if it is "
            f"{doubtful.text.replace(mark, '')}, "
            f'or {option("decimal", mark)} if "{mark}" is the decimal mark.'
        )

    def _day_first(self) -> bool:
        if self._options.dates:
            return self._options.dates == "day-first"
        remedy = "Write the whole column with the day first, or with the month first."
        shown = self._shown(Form.DAY_FIRST, Form.MONTH_FIRST, remedy)
        if shown is None and Form.EITHER_ORDER in self._first:
            raise AmbiguousError(
                f"{self._first[Form.EITHER_ORDER]}, and no row shows whether the day or the month is first. "
                f"Add {option('dates', 'day-first')} or {option('dates', 'month-first')}."
            )
        return shown is Form.DAY_FIRST


def _has_leading_zero(cells: Text) -> bool:
    """Whether some cell begins with a zero and another digit, as a code does."""
    starts, data = arrow.text_bytes(cells.texts)
    if (data[starts[:-1][np.diff(starts) > 2]] <= ord(" ")).any():
        starts, data = arrow.text_bytes(pc.utf8_ltrim_whitespace(cells.texts))
    long = starts[:-1][np.diff(starts) > 1]
    second = data[long[data[long] == ord("0")] + 1]
    return bool(((second >= ord("0")) & (second <= ord("9"))).any())
