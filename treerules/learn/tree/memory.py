"""Rows held in memory: sorted once, then kept in order as they pass down the tree."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from treerules.learn.tree.lists import LIGHT_SHARE, ROW_MASK, Lists, Words, label_array
from treerules.learn.tree.sorting import sort_columns
from treerules.learn.tree.splitter import SPREAD, Splits
from treerules.model.schema import Flags, Floats, Ints
from treerules.model.table import Dataset, Table
from treerules.parallel import in_parts, kernel

# Subsets are taken together up to about this many entries, which still fit a processor's cache.
_BATCH = 2_000_000


class MemoryRows:
    """Implements `Rows`. Growth uses them up, so take `subsets` for each tree but the last."""

    def __init__(self, table: Table, whole: Flags, lists: Lists) -> None:
        self.whole = whole
        self._table, self._lists = table, lists
        # For each row, or piece of one: the row that it comes from, and how much of that it is.
        self._origin: Ints | None = None
        self._share = np.ones(len(lists.light))

    @classmethod
    def of(cls, data: Dataset, *, multiway: bool = False, spread: bool = False) -> Self:
        entries, whole = sort_columns(data.table)
        n_rows = data.table.n_rows
        y = label_array(data.y, len(data.target.categories))
        weights = None if data.weights is None else np.array(data.weights, np.float64)
        branch = np.zeros(n_rows, np.int32) if multiway or spread else np.zeros(n_rows, np.int8)
        starts = _starts(np.array([n_rows]), len(entries))
        return cls(
            data.table, whole, Lists(entries, starts, y, weights, branch, np.zeros(n_rows * spread, bool))
        )

    @property
    def batch_size(self) -> int:
        """How many subsets are best taken at a time."""
        return max(_BATCH // self._lists.entries.size, 1)

    def subsets(self, weights: Floats) -> "MemoryRows":
        """One root for each row of `weights`, holding the rows that have some. It needs no new sort.

        Small trees grow several times faster side by side, as each level's bookkeeping is then done once.
        """
        old, n_roots = self._lists, len(weights)
        dropped = (weights == 0).astype(old.branch.dtype)
        starts = _starts(np.count_nonzero(weights, axis=1), len(old.entries))
        entries = np.empty((len(old.entries), starts[0, -1] + 1), np.uint64)

        def select(start: int, stop: int) -> None:
            _select(old.entries[start:stop], entries[start:stop], dropped)

        in_parts(select, len(entries), weights.size * len(entries))
        plain = np.all((weights == 0) | (weights == 1))
        y, light = np.tile(old.y, n_roots), np.tile(old.light, n_roots)
        lists = Lists(entries, starts, y, None if plain else weights.ravel(), dropped.ravel(), light)
        return MemoryRows(self._table, self.whole, lists)

    def lists(self) -> Iterator[Lists]:
        yield self._lists

    def descend(self, splits: Splits, opened: Flags) -> None:
        old = self._lists
        starts = _starts(splits.sizes[opened], len(old.entries))
        spreads = len(old.light) > 0 and (splits.missing[splits.column >= 0] >= 0).any()
        if not spreads and splits.n_children.max() <= 2:

            def halve(start: int, stop: int) -> None:
                _halve(old.entries[start:stop], old.starts[0], old.branch, splits.n_children, opened)

            in_parts(halve, len(old.entries), len(old.entries) * int(old.starts[0, -1]))
            self._lists = Lists(old.entries, starts, old.y, old.weights, old.branch, old.light)
            return
        new = self._with_pieces(splits) if spreads else old
        entries = np.empty((len(old.entries), starts[0, -1]), np.uint64)
        places = np.where(opened, starts[0, np.cumsum(opened) - opened], -1)
        ends = np.append(0, splits.n_children.cumsum())

        def deal(start: int, stop: int) -> None:
            _deal(old.entries[start:stop], entries[start:stop], old.starts[0], new.branch, ends, places)

        in_parts(deal, len(entries), entries.size)
        self._lists = replace(new, entries=entries, starts=starts)

    def _with_pieces(self, splits: Splits) -> Lists:
        """Add a new row for each piece of a spread one, whose branch becomes `~` its first piece."""
        old = self._lists
        rows = (old.entries[0, : old.starts[0, -1]] & ROW_MASK).astype(np.intp)
        node = np.repeat(np.arange(old.n_nodes), np.diff(old.starts[0]))
        divided = (old.branch[rows] == SPREAD) & (splits.n_children[node] > 0)
        rows, node = rows[divided], node[divided]
        n_pieces = splits.n_children[node]
        first_piece = n_pieces.cumsum() - n_pieces
        source = np.repeat(rows, n_pieces)
        share = splits.shares[
            np.repeat(splits.first_child[node] - first_piece, n_pieces) + np.arange(len(source))
        ]

        branch = np.append(old.branch, np.zeros(len(source), old.branch.dtype))
        branch[rows] = ~(len(old.y) + first_piece)
        origin = np.arange(len(old.y)) if self._origin is None else self._origin
        weights = np.ones(len(old.y)) if old.weights is None else old.weights
        self._origin = np.append(origin, origin[source])
        self._share = np.append(self._share, self._share[source] * share)
        y, weights = np.append(old.y, old.y[source]), np.append(weights, weights[source] * share)
        return Lists(old.entries, old.starts, y, weights, branch, self._share < LIGHT_SHARE)

    def gap(self, columns: Ints, below: Words, above: Words) -> tuple[Floats, Floats]:
        return self._values(columns, below), self._values(columns, above)

    def _values(self, columns: Ints, entries: Words) -> Floats:
        pieces = (entries & ROW_MASK).astype(np.intp)
        rows = (pieces if self._origin is None else self._origin[pieces]) % self._table.n_rows
        values = np.empty(len(rows))
        if self._table.matrix is not None:
            values[:] = self._table.matrix[rows, columns]
        else:
            for column in np.unique(columns):
                values[columns == column] = self._table.values[column][rows[columns == column]]
        return values


def _starts(sizes: Ints, n_columns: int) -> Ints:
    starts = np.zeros((n_columns, len(sizes) + 1), np.int64)
    starts[:, 1:] = sizes.cumsum()
    return starts


@kernel
def _select(entries: Words, into: Words, dropped: Ints) -> None:
    """Copy the entries that each root keeps. Each root has its own range of row numbers."""
    n_roots, n_rows = dropped.shape
    for column in range(len(entries)):
        n_kept = np.uint64(0)
        for root in range(n_roots):
            for word in entries[column]:
                into[column, n_kept] = word + np.uint64(root * n_rows)
                n_kept += np.uint64(1 - dropped[root, word & ROW_MASK])


@kernel
def _halve(entries: Words, starts: Ints, branch: Ints, n_children: Ints, opened: Flags) -> None:
    """Part each node's entries in two, in place and in order, and drop those of closed children.

    Each entry is written to both sides and only one side advances, since a jump here cannot be predicted.
    """
    largest = 0
    for node in range(len(n_children)):
        largest = max(largest, starts[node + 1] - starts[node])
    right = np.empty(largest + 1, np.uint64)
    for column in range(len(entries)):
        words = entries[column]
        n_left, child = np.uint64(0), 0
        for node in range(len(n_children)):
            if n_children[node] == 0:
                continue
            keep_left, keep_right = np.uint64(opened[child]), np.uint64(opened[child + 1])
            child += 2
            n_right = np.uint64(0)
            for position in range(
                np.uint64(starts[node]), np.uint64(starts[node + bool(keep_left | keep_right)])
            ):
                word = words[position]
                side = np.uint64(branch[word & ROW_MASK])
                words[n_left] = right[n_right] = word
                n_left += keep_left & ~side
                n_right += keep_right & side
            for position in range(n_right):
                words[n_left + position] = right[position]
            n_left += n_right


@kernel
def _deal(entries: Words, into: Words, starts: Ints, branch: Ints, ends: Ints, places: Ints) -> None:
    """As `_halve`, for any number of children and for spread rows. A closed child's place is -1."""
    for column in range(len(entries)):
        cursor = places.copy()
        for node in range(len(ends) - 1):
            first, last = ends[node], ends[node + 1]
            for position in range(starts[node], starts[node + (last > first)]):
                word = entries[column, position]
                side = branch[word & ROW_MASK]
                if side >= 0:
                    begin, end = first + side, first + side + 1
                else:
                    begin, end, word = first, last, (word & ~ROW_MASK) | np.uint64(~side)
                for child in range(begin, end):
                    if cursor[child] >= 0:
                        into[column, cursor[child]] = word + np.uint64(child - begin)
                        cursor[child] += 1
