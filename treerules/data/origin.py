"""Where rows come from: the columns' names, and what to call a row in a message."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral

from treerules.data.options import listed
from treerules.errors import TreerulesError, suggestion
from treerules.feedback import option

# A streamed batch has about this many cells, counted over all of the source's columns.
BATCH_CELLS = 8_000_000


@dataclass(frozen=True, eq=False)
class Origin:
    """One file, sheet or frame.

    Attributes:
        label: What messages call it.
        written: Its cells have no types, and are as a person or a spreadsheet wrote them.
        decimal: The decimal mark that the user named, or that its first rows show.
        semicolons: Its cells are separated by semicolons, so that `1.234` may well mean 1234.
        unnamed: It is an array, whose columns are known by position.
        numbered: It is unnamed, but labels its columns 0, 1, 2 and so on, which may stand for names.
        made_up: The names given to columns whose header cell is empty.
        row_names: The column that only names the rows, if the file marks one so.
        value_labels: By column, what each of its numbers stands for.
        missing_codes: By column, the values that the file declares missing.
        ordinal: The columns whose labels have the order of their numbers.
        shows_percent: Whether a column holds 0.135 where it shows 13.5%.
    """

    label: str
    names: Sequence[str]
    written: bool = False
    decimal: str | None = None
    semicolons: bool = False
    unnamed: bool = False
    numbered: bool = False
    made_up: Collection[str] = ()
    row_names: str | None = None
    value_labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    missing_codes: Mapping[str, Sequence[float | str]] = field(default_factory=dict)
    ordinal: Collection[str] = ()
    shows_percent: Callable[[str], bool] | None = None

    @property
    def batch_rows(self) -> int:
        return max(BATCH_CELLS // max(len(self.names), 8), 1)

    @cached_property
    def _positions(self) -> dict[str, int]:
        """The position of each name; -1 for one that several columns have."""
        counts = Counter(self.names)
        return {name: place if counts[name] == 1 else -1 for place, name in enumerate(self.names)}

    def find(self, name: str | int, others: Collection[str] = ()) -> int | None:
        """The position of the column with this name or, where only one has, this name in another case.

        A column that bears one of the `others` exactly is not taken for this one.
        """
        position = self._positions.get(str(name))
        if position == -1:
            first, second, *_ = (place + 1 for place, own in enumerate(self.names) if own == name)
            flags = f", or give all names with {option('header_row')} and {option('names')}"
            raise TreerulesError(
                f'Columns {first} and {second} in the header of {self.label} are both named "{name}". '
                f"Rename one{flags if self.written else ''}."
            )
        if position is not None:
            return position
        if not isinstance(name, str):
            if not isinstance(name, Integral) or isinstance(name, bool):
                raise TreerulesError(f"A column is given by its name or its position, not by {name!r:.60}.")
            return int(name) % len(self.names) if -len(self.names) <= name < len(self.names) else None
        key = _name_key(name)
        alike = [place for place, own in enumerate(self.names) if _name_key(own) == key and own not in others]
        if not alike and re.fullmatch("x[0-9]+", name) and name[1:] not in others:
            # What training calls the columns of a frame that numbers them.
            return self.find(name[1:]) if name[1:] in self._positions else None
        return alike[0] if len(alike) == 1 else None

    def position(self, name: str | int, others: Collection[str] = ()) -> int:
        if (position := self.find(name, others)) is None:
            free = [own for own in self.names if own not in others] or self.names
            raise TreerulesError(
                f'There is no column "{name}" in {self.label}. {suggestion(str(name), free)}'
            )
        return position

    def positions(self, names: Collection[str] | None) -> list[int]:
        """Where those of the columns that are here stand, or all for None. There is always one."""
        if names is None:
            return [*range(len(self.names))]
        return sorted({place for name in names if (place := self.find(name, names)) is not None}) or [0]

    def own_names(self, names: object) -> list[str]:
        """The columns that the user named, none, one or several, as they are spelled here."""
        return [self.names[self.position(name)] for name in listed(names)]


def _name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


@dataclass(frozen=True)
class Cell:
    """One value that a message speaks of."""

    label: str
    row: int
    column: str
    text: str

    def __str__(self) -> str:
        return f'Row {self.row} of {self.label} has {quoted(self.text)} in column "{self.column}"'


def quoted(text: str) -> str:
    """A value for a message: in quotes, short, and with nothing that a terminal would act on."""
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text[:60])
    return f'"{shown}..."' if len(text) > 60 else f'"{shown}"'


def some(items: Sequence[str], most: int = 5) -> str:
    """The first few items, for a message."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
