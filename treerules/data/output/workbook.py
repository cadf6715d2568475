"""Writing a table as a workbook, without changing any value."""

import io
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import IO, Any

import pyarrow as pa
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from treerules.data import arrow
from treerules.errors import TreerulesError
from treerules.model.schema import value_text

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 1_048_576, 16_384, 32_767
# Excel shows no more digits of a whole number than fit under this.
_LARGEST_SHOWN = 1e15


class _AllDigits(float):
    """XlsxWriter formats a number to 16 digits, and a float can need 17."""

    def __format__(self, _: str) -> str:
        return value_text(float(self))


def write_workbook(tables: Iterator[pa.Table], names: list[str], stream: IO[bytes]) -> None:
    """Write the tables, one below the other, on one sheet under these headings."""
    # If a write to the file failed inside XlsxWriter, its archive would fail again when it is collected.
    content = io.BytesIO()
    with TemporaryDirectory(prefix="treerules-") as scratch:
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch})
        sheet = book.add_worksheet("predictions")
        try:
            _fill(book, sheet, tables, names)
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()
    stream.write(content.getbuffer())


def _fill(book: Any, sheet: Any, tables: Iterator[pa.Table], names: list[str]) -> None:
    heading = book.add_format({"bold": True})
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
            if all(
                number is None or (abs(number) < _LARGEST_SHOWN and text in (str(number), value_text(number)))
                for text, number in zip(values, numbers, strict=True)
            ):
                return numbers
    return values


def _is_number(value: Any) -> bool:
    """Whether a cell can hold the value as a number, with every digit."""
    if isinstance(value, float):
        return abs(value) < float("inf")
    if isinstance(value, Decimal) and Decimal(str(float(value))) != value:
        return False
    return isinstance(value, int | Decimal) and abs(float(value)) < _LARGEST_SHOWN


def _write_cell(sheet: Any, row: int, position: int, value: Any, formats: dict[type, Any]) -> None:
    if value is None or value != value:
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, position, value)
    elif _is_number(value):
        sheet.write_number(row, position, _AllDigits(value))
    elif isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None):
        sheet.write_datetime(row, position, value, formats[datetime if isinstance(value, datetime) else date])
    elif len(text := str(value)) <= _CELL_LETTERS:
        sheet.write_string(row, position, text)
    else:
        raise TreerulesError(f"Row {row + 1} has a text too long for an Excel cell. Write .csv or .parquet.")
