"""Batches of rows, and sources that can give a table's batches any number of times."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.cells import Cells, Place, RowNumbers, to_cells
from treerules.data.origin import Origin
from treerules.model.table import Dataset, Table


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows of a table. Each column is converted to `Cells` when it is first used.

    Attributes:
        rows: Each row's number, as a spreadsheet would show it.
        raw: Gives the column at a position of `origin.names`, as the source holds it.
        matrix: The same columns as one array, where the source is one.
        shown: As `raw`, where the source shows something in cells that are read as missing.
    """

    origin: Origin
    rows: RowNumbers
    raw: Callable[[int], Any]
    matrix: NDArray[Any] | None = None
    shown: Callable[[int], Any] | None = None
    _cells: dict[int, Cells] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, position: int) -> Cells:
        if position not in self._cells:
            place = Place(self.origin, self.origin.names[position], self.rows)
            self._cells[position] = to_cells(self.raw(position), place)
        return self._cells[position]

    def part(self, rows: slice) -> "Batch":
        """Some of the rows, where the columns are Arrow arrays."""
        raw, shown = self.raw, self.shown
        return Batch(
            self.origin,
            self.rows[rows],
            lambda at: raw(at)[rows],
            shown=shown and (lambda at: shown(at)[rows]),
        )

    def cells(self, name: str, others: Collection[str] = ()) -> Cells:
        return self.at(self.origin.position(name, others))


# Gives batches that hold at least the columns named, or all of them for None. There is always a first one.
BatchSource = Callable[[Sequence[str] | None], Iterator[Batch]]


def held(batches: Sequence[Batch]) -> BatchSource:
    """A source whose batches are all in memory."""
    return lambda names: iter(batches)


def stacked(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    values = tuple(map(np.concatenate, zip(*(table.values for table in tables), strict=True)))
    return Table(tables[0].columns, values, sum(table.n_rows for table in tables))


def joined(parts: Sequence[Dataset]) -> Dataset:
    """The rows of all the parts. A later part's target may have further classes, at its end."""
    if len(parts) == 1:
        return parts[0]
    weights = [part.weights for part in parts if part.weights is not None]
    groups = [part.groups for part in parts if part.groups is not None]
    y, table = np.concatenate([part.y for part in parts]), stacked([part.table for part in parts])
    return Dataset(
        table, parts[-1].target, y, *(np.concatenate(each) if each else None for each in (weights, groups))
    )
