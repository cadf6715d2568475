"""Writing a table, batch by batch, as delimited text, Parquet or a workbook."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from treerules.data import arrow
from treerules.data.forms import plain_numbers
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.figures_text import plural
from treerules.model.schema import value_text

SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
# What a spreadsheet would compute. A sign before a number, a word or nothing at all is harmless.
_FORMULA = r"(?s)^\s*(=.|[-+@].*(\w\s*[(|!]|[\w)]\s*[*/^&=]\s*[\w(])|[-+@]\W*[\d.]+\s*[-+]\s*\d+\s*$)"
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 1_048_576, 16_384, 32_767


def write_table(
    tables: Iterator[pa.Table], stream: IO[bytes], suffix: str, *, verbatim: bool = False
) -> None:
    """Write at least one table, each with the same names. `suffix` is one of `SUFFIXES`."""
    first = next(tables)
    names, schema, tables = first.column_names, _plain(first.schema), chain([first], tables)
    if suffix == ".parquet":
        _write_parquet(tables, schema, stream)
    elif suffix == ".xlsx":
        _write_workbook(tables, names, stream)
    else:
        writer = _DelimitedWriter(stream, "\t" if suffix == ".tsv" else ",", verbatim)
        writer.write([arrow.from_texts([name]) for name in names])
        for table in tables:
            writer.write(table.columns)
        if writer.n_formulas:
            note(
                f"Put an apostrophe before {plural(writer.n_formulas, 'cell')} that a spreadsheet would "
                f"run as a formula. {option('verbatim')} leaves them alone, and so do .xlsx and .parquet."
            )


def _plain(schema: pa.Schema) -> pa.Schema:
    """Without dictionaries, which would differ from one batch to the next."""
    types = (field.type.value_type if pa.types.is_dictionary(field.type) else field.type for field in schema)
    return pa.schema(zip(schema.names, types, strict=True))


def _write_parquet(tables: Iterator[pa.Table], schema: pa.Schema, stream: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    # A dictionary of floats takes long to build, and is nearly always thrown away.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(stream, schema, use_dictionary=repeating) as writer:
        for table in tables:
            try:
                writer.write_table(table.cast(schema))
            except pa.ArrowException as error:
                raise TreerulesError(
                    f"The files store a column with different types ({error}). Predict them one by one, "
                    "or to CSV."
                ) from error


class _DelimitedWriter:
    """Quotes only the cells that need it, which Arrow's own writer cannot."""

    def __init__(self, stream: IO[bytes], separator: str, verbatim: bool) -> None:
        self.n_formulas = 0
        self._stream, self._verbatim = stream, verbatim
        self._special = f'[{separator}"\r\n]'
        self._separator, self._line_end = arrow.from_texts([separator, "\n"])
        self._nothing = pc.utf8_trim_whitespace(arrow.from_texts([" "]))[0]

    def write(self, columns: list[Any]) -> None:
        cells = [self._cells(arrow.whole(column)) for column in columns]
        lines = pc.binary_join_element_wise(*cells, self._separator, null_handling="replace")
        lines = pc.binary_join_element_wise(lines, self._nothing, self._line_end)
        self._stream.write(arrow.text_bytes(lines)[1].data)

    def _cells(self, column: pa.Array) -> pa.Array:
        words = column.dictionary if (coded := pa.types.is_dictionary(column.type)) else column
        try:
            texts = pc.cast(words, arrow.TEXT)
        except pa.ArrowException:
            texts = arrow.from_texts(["" if value is None else str(value) for value in words.to_pylist()])
        guarded = not (self._verbatim or pa.types.is_primitive(words.type)) and _holds_any(texts, "=+-@")
        if guarded and plain_numbers(texts, ".") is None:
            formulas = pc.match_substring_regex(texts, _FORMULA)
            self.n_formulas += int(
                arrow.flags(pc.take(formulas, column.indices) if coded else formulas).sum()
            )
            texts = pc.if_else(formulas, pc.binary_replace_slice(texts, 0, 0, "'"), texts)
        if _holds_any(texts, self._special[1:-1]):
            inside = pc.replace_substring(texts, '"', '""')
            in_quotes = pc.replace_substring_regex(inside, "(?s)^(.*)$", r'"\1"', max_replacements=1)
            texts = pc.if_else(pc.match_substring_regex(texts, self._special), in_quotes, texts)
        return pc.take(texts, column.indices) if coded else texts


def _holds_any(texts: pa.Array, letters: str) -> bool:
    data = arrow.text_bytes(texts)[1].tobytes()
    return any(letter in data for letter in letters.encode())


def _write_workbook(tables: Iterator[pa.Table], names: list[str], stream: IO[bytes]) -> None:
    from tempfile import TemporaryDirectory

    import xlsxwriter

    with (
        TemporaryDirectory(prefix="treerules-") as scratch,
        xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        sheet, heading = book.add_worksheet("predictions"), book.add_format({"bold": True})
        formats: dict[type, Any] = {
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        sheet.freeze_panes(1, 0)
        for position, name in enumerate(names):
            sheet.set_column(position, position, max(len(name) + 2, 12))
            sheet.write_string(0, position, name, heading)
        n_rows = 1
        for table in tables:
            if n_rows + len(table) > _SHEET_ROWS or len(names) > _SHEET_COLUMNS:
                raise TreerulesError("The table is too large for an Excel sheet. Write .csv or .parquet.")
            for row in zip(*map(_sheet_values, table.columns), strict=True):
                for position, value in enumerate(row):
                    _write_cell(sheet, n_rows, position, value, formats)
                n_rows += 1


def _sheet_values(column: Any) -> list[Any]:
    """A column of text becomes numbers, for sums and filters, if that changes how no cell is written."""
    values: list[Any] = column.to_pylist()
    if column.type == arrow.TEXT:
        with suppress(ValueError):
            numbers = [None if text is None else float(text) for text in values]
            pairs = zip(
                filter(None, values), (number for number in numbers if number is not None), strict=True
            )
            if all(text in (str(number), value_text(number)) for text, number in pairs):
                return numbers
    return values


def _write_cell(sheet: Any, row: int, position: int, value: Any, formats: dict[type, Any]) -> None:
    if value is None or value != value:
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, position, value)
    elif isinstance(value, int | float | Decimal) and abs(float(value)) < 1e15:
        sheet.write_number(row, position, value)
    elif isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None):
        sheet.write_datetime(row, position, value, formats[datetime if isinstance(value, datetime) else date])
    elif len(text := str(value)) <= _CELL_LETTERS:
        sheet.write_string(row, position, text)
    else:
        raise TreerulesError(f"Row {row + 1} has a text too long for an Excel cell. Write .csv or .parquet.")
