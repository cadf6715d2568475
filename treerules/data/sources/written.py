"""Tables whose cells are written text: what delimited files and sheets share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treerules.data import arrow
from treerules.data.batch import Batch
from treerules.data.options import ReadOptions
from treerules.data.origin import quoted
from treerules.data.sources.files import File
from treerules.data.sources.layout import (
    Layout,
    Record,
    is_blank,
    is_wording,
    totals_cell,
)
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.figures_text import plural

_MOST_NOTES = 1_000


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

    @cached_property
    def _ragged(self) -> dict[int, TreerulesError]:
        """By row, what to say of a short one that looks like a note, if data turns out to follow it."""
        return {}

    def _without_notes(self) -> Iterator[Batch]:
        """The batches that have rows, less any notes below the table."""
        waiting: list[Batch] = []
        for batch in self._blocks():
            if n_rows := len(batch) - self._n_notes(batch):
                for row in (row for row in sorted(self._ragged) if row < batch.rows[n_rows - 1]):
                    raise self._ragged[row]
                yield from waiting
                yield batch.part(slice(n_rows)) if n_rows < len(batch) else batch
                waiting = []
            waiting += [batch.part(slice(n_rows, None))] * (n_rows < len(batch))
        rows = ((int(row), _record(batch, at)) for batch in waiting for at, row in enumerate(batch.rows))
        if not (notes := {row: record for row, record in rows if not is_blank(record)}):
            yield from waiting
            return
        first = min(notes)
        # A lone word, such as "Notes", is one only beside a remark.
        if not any(
            self.layout.is_note([*filter(None, record)]) or self.layout.is_note(record)
            for record in notes.values()
        ):
            raise self._ragged[first]
        note(
            f"Skipped {plural(len(notes), 'row')} of notes below the table in {self.layout.origin.label}, "
            f"from row {first}: {quoted(' '.join(notes[first]).strip())}"
        )

    def _n_notes(self, batch: Batch) -> int:
        """How many of the last rows are notes, or empty."""
        for n_notes, place in enumerate(reversed(range(len(batch)))):
            record, row = _record(batch, place), int(batch.rows[place])
            if not (is_blank(record) or row in self._ragged or self.layout.is_note(record)):
                return n_notes
        return len(batch)

    def batches(self, names: Sequence[str] | None = None) -> Iterator[Batch]:
        """Every column is read, whichever are named."""
        blocks = self._without_notes()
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
        yield last.part(slice(-1)) if cell else last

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
                error = TreerulesError(
                    f"Row {number} of {origin.label} has {plural(len(record), 'cell')}, "
                    f"where the header has {width}: {quoted(', '.join(record))}. Correct it (a cell that "
                    f"holds the separator needs quotes), "
                    f"or add {option('skip_rows', [number])} if it is not data."
                )
                if len(self._ragged) > _MOST_NOTES or not (
                    self.layout.is_note(record) or (len(record) == 1 and is_wording(record[0]))
                ):
                    raise self._ragged[min(self._ragged)] if self._ragged else error
                self._ragged[number], record = error, [*record, *[""] * width]
            numbers.append(number)
            rows.append(record)
        columns = [arrow.from_texts([row[position] for row in rows]) for position in range(width)]
        return Batch(origin, np.array(numbers, np.int64), columns.__getitem__)


def _record(batch: Batch, place: int) -> Record:
    return [batch.raw(position)[place].as_py() or "" for position in range(len(batch.origin.names))]
