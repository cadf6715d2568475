"""Writing a table, batch by batch, as delimited text, Parquet or a workbook."""

from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from treerules.data import arrow
from treerules.data.forms import plain_numbers
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.figures_text import plural

SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
# What a spreadsheet would compute. A sign before a number, a word or nothing at all is harmless.
_FORMULA = r"(?s)^\s*(=.|[-+@].*(\w\s*[(|!]|[\w)]\s*[*/^&=]\s*[\w(])|[-+@]\W*[\d.]+\s*[-+]\s*\d+\s*$)"


def write_table(
    tables: Iterator[pa.Table], stream: IO[bytes], suffix: str, *, verbatim: bool = False
) -> None:
    """Write at least one table, each with the same names. `suffix` is one of `SUFFIXES`."""
    first = next(tables)
    names, schema, tables = first.column_names, _plain(first.schema), chain([first], tables)
    if suffix == ".parquet":
        _write_parquet(tables, schema, stream)
    elif suffix == ".xlsx":
        from treerules.data.output.workbook import write_workbook

        write_workbook(tables, names, stream)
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
