"""One column of one batch, as typed values or as text, whatever library it came from."""

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treerules.data import arrow, forms
from treerules.data.origin import Cell, Origin
from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.model.schema import Column, Flags, Floats, Ints, Kind, Label, value_text

RowNumbers = range | Ints


class Place(NamedTuple):
    """Where a column's cells stand."""

    origin: Origin
    name: str
    rows: RowNumbers

    def cell(self, index: int | np.integer, text: str) -> Cell:
        return Cell(self.origin.label, int(self.rows[int(index)]), self.name, text)


@dataclass(eq=False)
class Stored:
    """Values with a type of their own.

    Attributes:
        kind: INTEGER here means that they are stored as integers, not that they are categories.
        values: Integers and booleans as they are, and everything else in its float form.
        absent: Which are missing, beside those that are NaN.
        categorical: The user gave the column a categorical type.
        levels: If that type has an order, all of its values from the lowest up.
        converted: What converters have made of the cells, so that no pass repeats another's work.
    """

    place: Place
    kind: Kind
    values: NDArray[Any]
    absent: Flags | None = None
    categorical: bool = False
    levels: Sequence[Label] = ()
    converted: dict[object, Floats] = field(default_factory=dict)

    @cached_property
    def floats(self) -> Floats:
        values = self.values if self.values.dtype in (np.float32, np.float64) else self.values.astype(float)
        return values if self.absent is None else np.where(self.absent, np.nan, values)

    def cell(self, index: int | np.integer) -> Cell:
        value = self.values[index].item()
        if math.isnan(self.floats[index]):
            value = ""
        elif self.kind.is_time:
            with suppress(OverflowError):
                value = Column("", self.kind).decode(value)
        return self.place.cell(index, value_text(value))


@dataclass(eq=False)
class Text:
    """Text, which is examined one distinct word at a time. Its other attributes are as in `Stored`.

    Attributes:
        are_intervals: The words are how pandas printed some of its intervals.
    """

    place: Place
    texts: pa.Array
    categorical: bool = False
    levels: Sequence[Label] = ()
    are_intervals: bool = False
    converted: dict[object, Floats] = field(default_factory=dict)
    _plain: dict[str, Floats | None] = field(default_factory=dict)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.texts if self.categorical else pc.dictionary_encode(self.texts)

    @cached_property
    def words(self) -> pa.Array:
        return self._encoded.dictionary

    @cached_property
    def codes(self) -> Ints:
        """Each row's position in `words`; -1 for null."""
        indices = self._encoded.indices
        codes, absent = arrow.view(pc.cast(indices, pa.int64()), np.int64), arrow.nulls(indices)
        return codes if absent is None else np.where(absent, -1, codes)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.words) + 1)[1:]

    @cached_property
    def trimmed(self) -> pa.Array:
        return pc.utf8_trim_whitespace(pc.utf8_rtrim(self.words, "\0"))

    @cached_property
    def forms(self) -> NDArray[np.int8]:
        """The form of each word. A category that no row has counts as blank."""
        return np.where(self.counts > 0, forms.classify(self.trimmed), forms.Form.BLANK).astype(np.int8)

    def plain_numbers(self, mark: str) -> Floats | None:
        if mark not in self._plain:
            self._plain[mark] = None if self.categorical else forms.plain_numbers(self.texts, mark)
        return self._plain[mark]

    def by_row(self, of_words: NDArray[Any], null: object) -> NDArray[Any]:
        """Spread one value for each word over the rows."""
        return np.append(of_words, np.array(null, of_words.dtype))[self.codes]

    def cell(self, index: int | np.integer) -> Cell:
        return self.place.cell(index, (self.texts[int(index)].as_py() or "").strip())

    def first(self, words: Flags) -> Cell:
        """The first cell that holds one of these words."""
        return self.cell(self.by_row(words, False).argmax())


Cells = Stored | Text


def to_cells(column: Any, place: Place) -> Cells:
    """From an Arrow array, a NumPy array, a frame's column or a sequence of Python values."""
    if isinstance(column, np.ndarray):
        return _from_numpy(column, place)
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _from_arrow(arrow.whole(column), place)
    if hasattr(column, "to_arrow"):
        return to_cells(column.to_list() if str(column.dtype) == "Object" else column.to_arrow(), place)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(column, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
        return _from_pandas(column, place)
    return _from_objects(column, place)


def _unreadable(place: Place, what: object) -> TreerulesError:
    return TreerulesError(
        f'Column "{place.name}" of {place.origin.label} holds values of type {what}. '
        f"Convert them to numbers, dates or text, or leave the column out with {option('ignore')}."
    )


def _from_pandas(column: Any, place: Place) -> Cells:
    if isinstance(column.dtype, np.dtype):
        return _from_numpy(column.to_numpy(), place)
    if str(getattr(getattr(column.dtype, "categories", None), "dtype", "")).startswith(
        ("interval", "period")
    ):
        values = getattr(column, "array", column)
        cells = _from_pandas(values.rename_categories([*map(str, values.categories)]), place)
        return replace(cells, are_intervals=True) if isinstance(cells, Text) else cells
    with suppress(pa.ArrowException, TypeError):
        array = arrow.whole(pa.array(column, from_pandas=True))
        # Intervals, periods and the like become extension types, and are read as they print.
        if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return _from_arrow(array, place)
    return _from_objects(list(column), place)


def _from_numpy(values: NDArray[Any], place: Place) -> Cells:
    if isinstance(values, np.ma.MaskedArray):
        return _from_objects(values.tolist(), place)
    if kind := {"f": Kind.NUMBER, "i": Kind.INTEGER, "u": Kind.INTEGER, "b": Kind.BOOLEAN}.get(
        values.dtype.kind
    ):
        return Stored(place, kind, values)
    if values.dtype.kind == "M":
        kind, unit = (
            (Kind.DATE, "D") if np.datetime_data(values.dtype)[0] in "YMWD" else (Kind.TIMESTAMP, "us")
        )
        return Stored(place, kind, values.astype(f"M8[{unit}]").astype(np.float64), np.isnat(values))
    if values.dtype.kind == "m" and np.datetime_data(values.dtype)[0] not in "YM":
        return Stored(place, Kind.TIME, values.astype("m8[us]").astype(np.float64), np.isnat(values))
    if values.dtype.kind not in "OUST":
        raise _unreadable(place, values.dtype)
    if values.dtype.kind == "O" and "pandas" in sys.modules:
        with suppress(pa.ArrowException, UnicodeError):
            return Text(place, arrow.whole(pa.array(values, arrow.TEXT, from_pandas=True)))
    return _from_objects(values.tolist(), place)


def _from_arrow(array: pa.Array, place: Place) -> Cells:
    types, stored = pa.types, array.type
    if types.is_floating(stored) or types.is_integer(stored):
        letter = "f" if types.is_floating(stored) else "i" if types.is_signed_integer(stored) else "u"
        values = arrow.view(array, f"{letter}{stored.byte_width}")
        return Stored(place, Kind.NUMBER if letter == "f" else Kind.INTEGER, values, arrow.nulls(array))
    if types.is_dictionary(stored):
        return _from_dictionary(array, place)
    if types.is_boolean(stored):
        return Stored(place, Kind.BOOLEAN, arrow.flags(array), arrow.nulls(array))
    if types.is_decimal(stored):
        # Arrow's direct cast is not correctly rounded.
        return _from_arrow(pc.cast(pc.cast(array, arrow.TEXT), pa.float64()), place)
    if types.is_date(stored):
        days = arrow.view(pc.cast(array, pa.date32(), safe=False), np.int32)
        return Stored(place, Kind.DATE, days.astype(np.float64), arrow.nulls(array))
    if types.is_timestamp(stored):
        micros = arrow.view(array, f"M8[{stored.unit}]").astype("M8[us]").astype(np.float64)
        return Stored(place, Kind.TIMESTAMP_UTC if stored.tz else Kind.TIMESTAMP, micros, arrow.nulls(array))
    if _is_text(stored) or types.is_null(stored):
        return Text(place, pc.cast(array, arrow.TEXT))
    if types.is_time(stored) or types.is_duration(stored):
        ticks = arrow.view(array, f"i{stored.byte_width}").astype(f"m8[{stored.unit}]")
        return Stored(place, Kind.TIME, ticks.astype("m8[us]").astype(np.float64), arrow.nulls(array))
    if stored == pa.uuid():
        return _from_objects(array.to_pylist(), place)
    raise _unreadable(place, stored)


def _is_text(stored: pa.DataType) -> bool:
    return stored in (arrow.TEXT, pa.string(), pa.string_view())


def _from_dictionary(array: pa.DictionaryArray, place: Place) -> Cells:
    values = array.dictionary.drop_null().to_pylist() if array.type.ordered else []
    levels = [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
    if not _is_text(array.type.value_type):
        cells = _from_arrow(array.dictionary_decode(), place)
        cells.categorical = isinstance(cells, Stored)
        cells.levels = levels if all(type(level) is int for level in levels) else ()
        return cells
    words = pc.cast(array.dictionary, arrow.TEXT)
    if words.null_count:
        return Text(place, pc.dictionary_encode(pc.take(words, array.indices)), True, levels)
    return Text(place, pa.DictionaryArray.from_arrays(array.indices, words), True, levels)


def _plain_value(value: Any, place: Place) -> Any:
    """A Python bool, int, float, date or str; None for each way of saying "missing"."""
    if isinstance(value, np.timedelta64):
        value = value.astype("m8[us]").item()
    elif isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item() if "T" in str(value) else value.astype("M8[D]").item()
    elif isinstance(value, np.generic | pa.Scalar):
        value = value.item() if isinstance(value, np.generic) else value.as_py()
    if isinstance(value, Decimal):
        value = None if value.is_nan() else int(value) if value.as_tuple().exponent == 0 else float(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, int | float):
        return None if value != value else value
    if isinstance(value, dict | list | tuple | set | np.ndarray | complex):
        raise _unreadable(place, type(value).__name__)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str | date) else str(value)


def _from_objects(objects: Sequence[Any], place: Place) -> Cells:
    values = [value if type(value) in (str, int) else _plain_value(value, place) for value in objects]
    types = set(map(type, values)) - {type(None)}
    if types and types <= {bool, int, float}:
        kind = Kind.BOOLEAN if types == {bool} else Kind.NUMBER if float in types else Kind.INTEGER
        dtype = {Kind.BOOLEAN: np.bool_, Kind.NUMBER: np.float64, Kind.INTEGER: np.int64}[kind]
        absent = np.array([value is None for value in values]) if None in values else None
        filled = [0 if value is None else value for value in values]
        with suppress(OverflowError):
            return Stored(place, kind, np.array(filled, dtype), absent)
        # Whole numbers past 64 bits. By way of text, those past any float become infinite.
        return Stored(place, Kind.NUMBER, np.array([float(str(+value)) for value in filled]), absent)
    texts = [
        value if isinstance(value, str) else "" if value is None else value_text(value) for value in values
    ]
    are_intervals = any(each.__name__ == "Interval" for each in set(map(type, objects)))
    return Text(place, arrow.from_texts(texts), are_intervals=are_intervals)
