"""Column statistics: categories, missing rate, cleaning, and whether the column is an identifier."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from treerules.data import arrow
from treerules.data.cells import Cells, Text
from treerules.data.convert import Converter, composed
from treerules.data.inference.identifiers import (
    N_LOWEST,
    Identifier,
    may_identify,
    number_identifier,
    text_identifier,
)
from treerules.data.inference.missing import outline
from treerules.data.origin import Cell, quoted, some
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.model.schema import Cleaning, Column, Flags, Floats, Kind, Label, Outcome, value_text
from treerules.model.values import spelling_key

_SAMPLED = 500
_LOOKS_MISSING = ("?", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "\\N")


class ColumnStatistics:
    """Tallies one column, batch after batch, over the rows that training keeps.

    Attributes:
        lowest: While the column may be a numeric identifier, its lowest values in order.
        outline: For a number column, the `outline` of each batch that was read.
        sample: Some of its different texts.
        overflowed: There were more than `limit` categories, and counting has stopped.
    """

    def __init__(
        self, converter: Converter, limit: float, *, counters: bool = False, levels: Sequence[Label] = ()
    ) -> None:
        self.converter, self._limit, self._levels = converter, limit, levels
        self.sample: list[str] = []
        self._is_number = converter.column.kind is Kind.NUMBER
        self.lowest: Floats | None = np.zeros(0) if counters and self._is_number else None
        self.outline: list[Floats] = []
        self.overflowed = False
        self.weights: dict[Outcome, float] = {}
        self._first_rows: dict[Outcome, tuple[str, int]] = {}
        self._n_present = 0
        self._total = self._missing = 0.0
        self._counting = True
        self._written = self._unnamed = False
        self._cleaning = Cleaning.NONE

    @property
    def is_done(self) -> bool:
        """Whether further rows would teach nothing, so that they need not be read."""
        return self.overflowed or not (self._counting or self.lowest is not None)

    def add(self, cells: Cells, kept: Flags | None, weights: Floats | None) -> None:
        """`weights` are those of the `kept` rows; either is None where it would change nothing."""
        self._written = cells.place.origin.written
        self._unnamed = cells.place.name in cells.place.origin.made_up
        if not self.converter.column.kind.is_ordered:
            self._add_categories(cells, kept, weights)
            return
        values = self.converter.floats(cells)
        if self._is_number:
            self.outline.append(outline(values))
        if self.lowest is not None:
            self.lowest = self._lowest_of(self.lowest, values)
        # Learners find missing typed numbers as they sort them, which spares a pass over the column.
        self._counting = isinstance(cells, Text)
        if self._counting:
            absent = np.isnan(values if kept is None else values[kept])
            self._total += len(absent) if weights is None else float(weights.sum())
            self._missing += float(absent.sum() if weights is None else weights[absent].sum())

    def _lowest_of(self, lowest: Floats, values: Floats) -> Floats | None:
        head = values[:2000]
        if not may_identify(self.converter.column.name, head[~np.isnan(head)]):
            return None
        values = np.append(lowest, values[~np.isnan(values)])
        return np.sort(np.partition(values, N_LOWEST)[:N_LOWEST] if len(values) > N_LOWEST else values)

    def _add_categories(self, cells: Cells, kept: Flags | None, weights: Floats | None) -> None:
        if isinstance(cells, Text) and not self.sample and self.converter.column.kind is Kind.TEXT:
            self.sample = arrow.selected(cells.trimmed, cells.counts > 0)[:_SAMPLED].to_pylist()
        if isinstance(cells, Text) and kept is None and np.count_nonzero(cells.counts) > self._limit + 1:
            self.overflowed = True
            return
        is_trimming = self._written or self.converter.merge
        if is_trimming and isinstance(cells, Text) and not cells.words.equals(cells.trimmed):
            self._cleaning = Cleaning.TRIMMED
        labels, codes = self.converter.labels(cells)
        rows = np.arange(len(codes)) if kept is None else np.flatnonzero(kept)
        codes = codes if kept is None else codes[kept]
        shifted = codes + 1
        counts = np.bincount(shifted, minlength=len(labels))
        totals = counts if weights is None else np.bincount(shifted, weights, len(labels))
        first = np.zeros(len(labels), np.intp)
        first[shifted[::-1]] = rows[::-1]
        place = cells.place
        self._total += float(totals.sum())
        for label, count, total, row in zip(
            [None, *labels[:-1]], counts.tolist(), totals.tolist(), first.tolist(), strict=True
        ):
            if label is None:
                self._missing += total
            elif count:
                self._n_present += count
                self.weights[label] = self.weights.get(label, 0) + total
                self._first_rows.setdefault(label, (place.origin.label, int(place.rows[row])))
        self.overflowed = len(self.weights) > self._limit

    @property
    def identifier(self) -> Identifier | None:
        """Why the column looks like an identifier, if it does."""
        column = self.converter.column
        if self.overflowed:
            return Identifier.TOO_MANY
        if self.lowest is not None:
            return number_identifier(column.name, self.lowest, unnamed=self._unnamed)
        return text_identifier(len(self.weights), self._n_present) if column.kind is Kind.TEXT else None

    def cell(self, label: Outcome) -> Cell:
        """The first cell that holds a category."""
        return Cell(*self._first_rows[label], self.converter.column.name, str(label))

    def fraction(self) -> Cell | None:
        """A cell that is not whole, in a column that was read as whole numbers."""
        return next((self.cell(label) for label in self.weights if isinstance(label, float)), None)

    def settled(self, spellings: str | None, *, is_input: bool = True) -> Converter:
        """The converter to the column's final form: its categories, its missing rate and its cleaning."""
        if (cell := self.fraction()) is not None:
            raise TreerulesError(
                f"{cell}. Categories are text, whole numbers or booleans. "
                "Turn the column into text, or let it be a number."
            )
        column = self.converter.column
        if column.kind is Kind.TEXT:
            if is_input:
                self._trim(spellings)
            self._settle_spellings(spellings)
        rate = self._missing / self._total if self._counting and self._total else None
        if column.kind.is_ordered:
            return self.converter if rate is None else self.converter.changed(missing_rate=rate)
        categories = (False, True) if column.kind is Kind.BOOLEAN else tuple(sorted(self.weights))
        cleaning = self._cleaning if is_input and column.kind is Kind.TEXT else Cleaning.NONE
        converter = self.converter.changed(categories=categories, missing_rate=rate, cleaning=cleaning)
        if not self._levels:
            return converter
        levels = _checked_levels(converter.column, self._levels)
        for label in (label for label in self.weights if label not in levels):
            raise TreerulesError(
                f"{self.cell(label)}, which is not among its levels: {some([*map(value_text, levels)], 12)}. "
                f"Correct it, or give them all with {option('ordered')}."
            )
        return converter.changed(categories=tuple(levels), is_ordinal=True)

    def _trim(self, spellings: str | None) -> None:
        """Trim typed text that has padding, as CHAR columns do, unless only that tells two values apart."""
        padded = [label for label in map(str, self.weights) if label != label.strip()]
        if padded and (spellings == "merge" or not self._alike(str.strip)):
            self._cleaning = Cleaning.TRIMMED
            for label in padded:
                weight, trimmed = self.weights.pop(label), label.strip()
                if trimmed in ("", *self.converter.column.missing_codes):
                    self._missing += weight
                else:
                    self.weights[trimmed] = self.weights.get(trimmed, 0) + weight
                    self._first_rows.setdefault(trimmed, self._first_rows[label])

    def _alike(self, key: Callable[[str], str]) -> list[list[str]]:
        """Groups of categories that have one key, each with its commonest first."""
        groups = defaultdict(list)
        for label in map(str, self.weights):
            groups[key(label)].append(label)
        alike = (group for group in groups.values() if len(group) > 1)
        return [
            sorted(
                group, key=lambda label: (label not in self._levels, -self.weights[label], len(label), label)
            )
            for group in alike
        ]

    def _merge(self, groups: list[list[str]]) -> None:
        for usual, *others in groups:
            self._cleaning = Cleaning.ANY_SPELLING
            self.weights[usual] += sum(self.weights.pop(other) for other in others)

    def likely_missing(self) -> Cell | None:
        """A written cell that was read as a category, but may well mean "missing"."""
        words = [word for word in _LOOKS_MISSING if self._written and word in self.weights]
        return self.cell(words[0]) if words else None

    def _settle_spellings(self, spellings: str | None) -> None:
        if self._written:
            self._merge(self._alike(composed))
        if spellings == "keep" or not (groups := self._alike(lambda label: spelling_key(label.strip()))):
            return
        usual, other, *_ = min(groups, key=lambda group: (len(group[0]) == 1, group))
        difference = "letter case" if usual.casefold() == other.casefold() else "spelling"
        found = f"{self.cell(other)}, which differs from {quoted(usual)} only in {difference}."
        merge, keep = option("spellings", "merge"), option("spellings", "keep")
        if spellings == "merge":
            self._merge(groups)
            note(f"{found} They were merged.")
        elif self._written and len(usual) > 1:
            raise TreerulesError(f"{found} Add {merge} if they are one category, or {keep} if they are two.")
        else:
            # Typed text is as its owner's programs see it, and single letters are often codes.
            note(f"{found} They were read as two categories; {merge} makes them one.")


def _checked_levels(column: Column, given: Sequence[Any]) -> dict[Label, None]:
    """The levels of an ordered column, in order, as the labels that it holds."""
    texts = [value_text(level.item() if isinstance(level, np.generic) else level) for level in given]
    levels: list[Label] = [text.strip() if column.cleaning else text for text in texts]
    if column.kind is Kind.INTEGER:
        levels = [*map(int, texts)]
    if len(set(levels)) < len(levels):
        raise TreerulesError(f'The order of "{column.name}" has a level twice. Give each one place.')
    return dict.fromkeys(level for level in levels if level not in ("", *column.missing_codes))
