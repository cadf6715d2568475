"""Tables whose cells are written text: what they share, and delimited files."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treerules.data import arrow
from treerules.data.batch import Batch
from treerules.data.options import ReadOptions
from treerules.data.origin import quoted
from treerules.data.sources.files import File
from treerules.data.sources.layout import (
    SAMPLE_ROWS,
    Layout,
    Record,
    find_layout,
    is_blank,
    totals_cell,
)
from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.figures_text import plural
from treerules.model.schema import Flags

# Characters of a text file that make one batch.
BLOCK = 16_000_000
# In a tie the earlier wins, because commas are common inside cells and the others are not.
_SEPARATORS = "\t;|,"
# Stands after a file's last line. If it does not come out as a row, a quote was left open.
_END = "\0\0"


@dataclass(eq=False)
class TextTable(ABC):
    """A file whose cells have no types: what CSV files and Excel sheets share.

    Attributes:
        expected: Names that the header should have.
        inputs: If the table has only columns among these, a row of empty cells is a row whose values
            are all missing. In any other table it is spacing.
    """

    file: File
    options: ReadOptions
    expected: Collection[str]
    inputs: Collection[str]

    @cached_property
    @abstractmethod
    def layout(self) -> Layout: ...

    @abstractmethod
    def _blocks(self) -> Iterator[Batch]:
        """The rows below the header, less the empty and the skipped."""

    @cached_property
    def _keeps_blank_rows(self) -> bool:
        inputs = {name.casefold() for name in self.inputs}
        return all(name.casefold() in inputs for name in self.layout.origin.names)

    def batches(self) -> Iterator[Batch]:
        blocks = (batch for batch in self._blocks() if len(batch))
        last, alone = next(blocks, None) or self._from_records([], 0), True
        for batch in blocks:
            yield last
            last, alone = batch, False
        cell = None if self.options.totals == "keep" else totals_cell(last, whole_table=alone)
        if cell and not self.options.totals:
            raise TreerulesError(
                f"{cell}, and looks like a row of totals. Add {option('totals', 'skip')} to leave it out, "
                f"or {option('totals', 'keep')} if it is data."
            )
        yield Batch(last.origin, last.rows[:-1], lambda position: last.raw(position)[:-1]) if cell else last

    def _from_records(self, records: Iterable[Record], first: int) -> Batch:
        """Rows as lists of cells. `first` is the number of the first."""
        origin, skipped = self.layout.origin, set(self.options.skip_rows)
        width, numbers, rows = len(origin.names), [], []
        for number, record in enumerate(records, first):
            if number in skipped:
                continue
            if is_blank(record):
                if not (self._keeps_blank_rows and (len(record) >= width or width == 1)):
                    continue
                record = [""] * width
            elif len(record) < width or not is_blank(record[width:]):
                raise TreerulesError(
                    f"Row {number} of {origin.label} has {plural(len(record), 'cell')}, "
                    f"where the header has {width}: {quoted(', '.join(record))}. Correct it (a cell that "
                    f"holds the separator needs quotes), "
                    f"or add {option('skip_rows', [number])} if it is not data."
                )
            numbers.append(number)
            rows.append(record)
        columns = [arrow.from_texts([row[position] for row in rows]) for position in range(width)]
        return Batch(origin, np.array(numbers, np.int64), columns.__getitem__)


class Delimited(TextTable):
    """A text file. Arrow parses each block that is regular, and Python's `csv` module any other."""

    @cached_property
    def _separator(self) -> str:
        with self.file.text(self.options.encoding) as stream:
            lines = list(islice(stream, SAMPLE_ROWS))

        def regularity(separator: str) -> int:
            """How many rows have the commonest number of cells, if that is more than one."""
            widths = Counter(len(record) for record in _records(lines, separator) if not is_blank(record))
            width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
            return count if width > 1 else 0

        best = max(_SEPARATORS, key=regularity)
        return self.options.separator or (best if regularity(best) else ",")

    @cached_property
    def layout(self) -> Layout:
        with self.file.text(self.options.encoding) as stream:
            n_rows = SAMPLE_ROWS + (self.options.header_row or 0)
            records = list(islice(_records(stream, self._separator), n_rows))
        return find_layout(self.file.label, records, self.options, self.expected, self._separator)

    def _blocks(self) -> Iterator[Batch]:
        with self.file.text(self.options.encoding) as stream:
            first = 1 + sum(1 for _ in islice(_records(stream, self._separator), self.layout.n_above))
            while block := stream.read(BLOCK) + stream.readline():
                if (parsed := self._regular(block, first)) is None:
                    records = self._irregular(block, stream, first)
                    parsed = self._from_records(records, first), len(records)
                yield parsed[0]
                first += parsed[1]

    def _irregular(self, block: str, stream: TextIO, first: int) -> list[Record]:
        """The block's rows. The last may run on into the stream, inside quotes."""
        lines = io.StringIO(block, newline="").readlines()
        reader, records = (
            _records(chain(lines, stream, [_END]), self._separator, self._has_padded_quote(block)),
            [],
        )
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
        return ' "' in block and bool(re.search(f'(?:^|[{re.escape(self._separator)}\r\n]) +"', block))

    def _regular(self, block: str, first: int) -> tuple[Batch, int] | None:
        """The block as a batch and its number of rows, unless something in it needs a closer look."""
        origin, names = self.layout.origin, [str(position) for position in range(self.layout.width)]
        if self._has_padded_quote(block):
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
    return csv.reader(lines, delimiter=separator, skipinitialspace=skips_spaces)


def _blank_rows(columns: Sequence[pa.Array], n_rows: int) -> Flags:
    blank = np.ones(n_rows, bool)
    for column in columns:
        if blank.any():
            cells = arrow.selected(column, blank)
            blank[blank] = arrow.flags(cells.is_null()) | arrow.flags(pc.utf8_is_space(cells))
    return blank
