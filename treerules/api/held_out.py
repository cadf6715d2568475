"""The rows that a user gives for testing or pruning, less those that training has too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treerules.data.batch import joined
from treerules.data.options import ReadOptions
from treerules.data.scoring import stream_labelled
from treerules.data.sources.files import is_url
from treerules.errors import TreerulesError
from treerules.feedback import collecting_notes, note, option
from treerules.figures_text import plural
from treerules.learn.validation.hashing import row_hashes
from treerules.learn.validation.overlap import CountCopies, seen_rows
from treerules.model.core import RuleModel
from treerules.model.schema import Column, Flags, Schema
from treerules.model.table import Dataset


@dataclass(frozen=True, eq=False)
class HeldOutReader:
    """Reads tables beside one training table, whose rows `count_copies` looks through."""

    schema: Schema
    weight: str | None
    options: ReadOptions
    count_copies: CountCopies

    def validation(self, data: Any) -> Dataset:
        """Rows to prune on."""
        rows = joined(list(self._batches(data, self.schema.columns)))
        seen, _ = seen_rows(rows, row_hashes(rows), self.count_copies)
        if seen.all():
            raise TreerulesError(
                f"Every row of {option('validation')} is also a training row, so it can prune nothing. "
                "Give other rows, or leave the option out."
            )
        _point_out(seen, "validation")
        if self.schema.is_regression:
            return rows.take(~seen)
        # No pruning can get a class right that training never saw.
        return replace(rows, target=self.schema.target).take(~seen & (rows.y < len(self.schema.classes)))

    def test(self, data: Any, model: RuleModel) -> Iterator[Dataset] | None:
        """Rows to score on, in batches; None if training saw them all."""

        def compared(columns: Sequence[Column]) -> tuple[Flags, bool]:
            with collecting_notes(show=False):
                batches = self._batches(data, columns)
                first = next(batches)
                hashes = np.concatenate([row_hashes(first), *map(row_hashes, batches)])
            return seen_rows(first, hashes, self.count_copies)

        try:
            seen, is_same = compared(self.schema.columns)
        except TreerulesError:
            # A test needs only the columns that the rules use.
            seen, is_same = compared(model.inputs)
        if is_same or seen.all():
            note(f"Every row of {option('test')} is also a training row. That overlap was not scored.")
            return None
        _point_out(seen, "test")
        return _without(self._batches(data, model.inputs), seen)

    def _batches(self, data: Any, columns: Sequence[Column]) -> Iterator[Dataset]:
        options = self.options if is_url(data) else replace(self.options, table=None, query=None)
        return stream_labelled(data, columns, self.schema.target, weight=self.weight, options=options)


def _without(batches: Iterator[Dataset], seen: Flags) -> Iterator[Dataset]:
    stop = 0
    for batch in batches:
        if (unseen := ~seen[stop : (stop := stop + batch.table.n_rows)]).any():
            yield batch if unseen.all() else batch.take(unseen)


def _point_out(seen: Flags, name: str) -> None:
    if n_seen := int(seen.sum()):
        note(
            f"{option(name)} overlaps the training rows: {n_seen:,} of its {plural(len(seen), 'row')} "
            f"{'is a copy of one, and was' if n_seen == 1 else 'are copies of them, and were'} left out."
        )
