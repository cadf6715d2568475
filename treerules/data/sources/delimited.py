"""Delimited text files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treerules.data import arrow
from treerules.data.batch import Batch
from treerules.data.sources.layout import (
    MOST_TITLE_ROWS,
    SAMPLE_ROWS,
    Layout,
    Record,
    find_layout,
    is_blank,
)
from treerules.data.sources.written import TextTable
from treerules.errors import TreerulesError
from treerules.model.schema import Flags

# Characters of a text file that make one batch.
BLOCK = 16_000_000
# In a tie the earlier wins, because commas are common inside cells and the others are not.
_SEPARATORS = "\t;|,"
# Stands after a file's last line. If it does not come out as a row, a quote was left open.
_END = "\0\0"


class Delimited(TextTable):
    """A text file. Arrow parses each block that is regular, and Python's `csv` module any other."""

    @cached_property
    def _sample(self) -> list[str]:
        with self.file.text(self.options.encoding) as stream:
            return list(islice(stream, SAMPLE_ROWS))

    def _regularity(self, separator: str, skips_spaces: bool = True) -> int:
        """How many of the first rows have the commonest number of cells, if that is more than one."""
        records = _records(self._sample, separator, skips_spaces)
        widths = Counter(len(record) for record in records if not is_blank(record))
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        return count if width > 1 else 0

    def _header(self, separator: str) -> Record:
        """The first row that has an expected name, if any."""
        wanted = {str(name).casefold() for name in self.expected}
        records = islice(_records(self._sample, separator), MOST_TITLE_ROWS)
        return next(
            (record for record in records if wanted & {cell.strip().casefold() for cell in record}), []
        )

    @cached_property
    def _separator(self) -> str:
        """Spaces are common inside cells, so they separate only where nothing else can."""
        if self.options.separator:
            return self.options.separator
        best = max(_SEPARATORS, key=self._regularity)
        regularity, by_spaces = self._regularity(best), self._regularity(" ")
        if by_spaces > len(self._sample) / 2 and not self._header(best):
            header = "".join(self._header(" "))
            if by_spaces > 2 * regularity or (header and best not in header):
                return " "
        return best if regularity else ","

    @cached_property
    def _is_aligned(self) -> bool:
        """Whether a run of spaces is one separator. Otherwise two spaces have an empty cell between them."""
        return self._separator == " " and self._regularity(" ") >= self._regularity(" ", False)

    def _read(self, lines: Iterable[str], skips_spaces: bool = True) -> Any:
        return _records(lines, self._separator, self._is_aligned if self._separator == " " else skips_spaces)

    @cached_property
    def layout(self) -> Layout:
        with self.file.text(self.options.encoding) as stream:
            records = list(islice(self._read(stream), SAMPLE_ROWS + (self.options.header_row or 0)))
        return find_layout(self.file.label, records, self.options, self.expected, self._separator)

    def _blocks(self) -> Iterator[Batch]:
        with self.file.text(self.options.encoding) as stream:
            first = 1 + sum(1 for _ in islice(self._read(stream), self.layout.n_above))
            while block := _doubled_quotes(stream.read(BLOCK) + stream.readline(), self._separator):
                if (parsed := self._regular(block, first)) is None:
                    records = self._irregular(block, stream, first)
                    parsed = self._from_records(records, first), len(records)
                yield parsed[0]
                first += parsed[1]

    def _irregular(self, block: str, stream: TextIO, first: int) -> list[Record]:
        """The block's rows. The last may run on into the stream, inside quotes."""
        lines = io.StringIO(block, newline="").readlines()
        reader, records = self._read(chain(lines, stream, [_END]), self._has_padded_quote(block)), []
        while reader.line_num < len(lines):
            records.append(next(reader))
        if records[-1] and records[-1][-1].endswith(_END):
            raise TreerulesError(
                f"Row {first + len(records) - 1} of {self.file.label} opens a quote that is never closed. "
                'Close it; inside quotes, write a quote as "".'
            )
        return records

    def _has_padded_quote(self, block: str) -> bool:
        """Whether a cell opens with spaces and then a quote, which parsers do not take for quoting."""
        return (
            self._separator != " "
            and '"' in block
            and ' "' in block
            and bool(re.search(f'(?:^|[{re.escape(self._separator)}\r\n]) +"', block))
        )

    def _regular(self, block: str, first: int) -> tuple[Batch, int] | None:
        """The block as a batch and its number of rows, unless something in it needs a closer look."""
        origin, names = self.layout.origin, [str(position) for position in range(self.layout.width)]
        if self._has_padded_quote(block) or (self._is_aligned and re.search("(?:^|[ \r\n]) ", block)):
            return None
        try:
            table = pyarrow.csv.read_csv(
                arrow.owned_buffer(block.encode()),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator, newlines_in_values='"' in block, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, arrow.TEXT),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns, rows = list(map(arrow.whole, table.columns)), range(first, first + table.num_rows)
        if not rows or "\n" in (last := columns[-1][-1].as_py() or "") or "\r" in last:
            return None
        blank = _blank_rows(columns, len(rows))
        if (
            not _blank_rows(columns[len(origin.names) :], len(rows)).all()
            or any(number in rows for number in self.options.skip_rows)
            or (self._keeps_blank_rows and blank.any())
        ):
            return None
        columns = [arrow.selected(column, ~blank) for column in columns]
        return Batch(
            origin, np.flatnonzero(~blank) + first if blank.any() else rows, columns.__getitem__
        ), len(rows)


def _records(lines: Iterable[str], separator: str, skips_spaces: bool = True) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * BLOCK))
    standard = (_doubled_quotes(line, separator) for line in lines)
    return csv.reader(standard, delimiter=separator, skipinitialspace=skips_spaces)


def _doubled_quotes(text: str, separator: str) -> str:
    """Text with "" for each quote that a backslash escapes. A path that ends in a backslash stays so."""
    if "\\" not in text or '\\"' not in text:
        return text
    edge = f"[^{re.escape(separator)}\r\n]"
    escaped, standard = r'((?:[^"\\]|\\.)*+)', '(?:[^"]|"")*+'

    def doubled(cell: re.Match[str]) -> str:
        return cell[0] if cell[1] is None else '"' + cell[1].replace('\\"', '""') + '"'

    return re.sub(f'(?s)(?<!{edge})"(?:{escaped}|{standard})"(?!{edge})', doubled, text)


def _blank_rows(columns: Sequence[pa.Array], n_rows: int) -> Flags:
    blank = np.ones(n_rows, bool)
    for column in columns:
        if blank.any():
            cells = arrow.selected(column, blank)
            blank[blank] = arrow.flags(cells.is_null()) | arrow.flags(pc.utf8_is_space(cells))
    return blank
