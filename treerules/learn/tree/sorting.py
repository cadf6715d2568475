"""Sorting every column, once."""

import numpy as np

from treerules.learn.tree.lists import KEY_SHIFT, MISSING_KEY, ROW_MASK, Words
from treerules.model.schema import Flags, Floats, Ints
from treerules.model.table import Table
from treerules.parallel import in_parts, kernel

# Rows of a matrix read at a time, so that each stays in the cache while all its columns are taken.
_BLOCK = 256


def sort_columns(table: Table) -> tuple[Words, Flags]:
    """Each column's entries in order, and whether it holds only whole numbers.

    NumPy sorts plain 64-bit words several times faster than it sorts indices. The key is the value as a
    32-bit float; where that loses digits, the few rows that tie are sorted again and ranks replace the keys.
    """
    n_columns = len(table.columns)
    entries = np.empty((n_columns, table.n_rows), np.uint64)
    ordered = np.array([column.kind.is_ordered for column in table.columns])
    exact, whole = np.ones(n_columns, bool), np.ones(n_columns, bool)

    def pack(values: Floats, part: slice) -> None:
        _pack(values, ordered[part], entries[part], exact[part], whole[part])

    def sort(start: int, stop: int) -> None:
        if table.matrix is not None:
            pack(table.matrix[:, start:stop], slice(start, stop))
        for column in range(start, stop):
            values, words = table.values[column], entries[column]
            if table.matrix is None:
                pack(values[:, None], slice(column, column + 1))
            words.sort()
            if not exact[column]:
                tied = _false_ties(words, values)
                rows = (words[tied] & ROW_MASK).astype(np.intp)
                words[tied] = words[tied][np.argsort(values[rows], kind="stable")]
                _rank(words, values)

    in_parts(sort, n_columns, 4 * entries.size)
    return entries, whole


@kernel
def _pack(matrix: Floats, ordered: Flags, entries: Words, exact: Flags, whole: Flags) -> None:
    n_rows, n_columns = matrix.shape
    for first in range(0, n_rows, _BLOCK):
        for column in range(n_columns):
            is_exact = is_whole = True
            for row in range(np.uint64(first), np.uint64(min(first + _BLOCK, n_rows))):
                value = matrix[row, column]
                if value != value:
                    key = MISSING_KEY
                elif ordered[column]:
                    # Adding zero turns -0.0 into 0.0. Flipping bits makes floats sort as whole numbers do.
                    narrow = np.float32(np.float32(value) + np.float32(0))
                    bits = narrow.view(np.int32)
                    key = np.uint64((bits ^ ((bits >> 31) | 0x80000000)) & 0xFFFFFFFF)
                    is_exact &= narrow == value
                    is_whole &= np.floor(value) == value
                else:
                    key = np.uint64(value)
                entries[column, row] = (key << KEY_SHIFT) | np.uint64(row)
            exact[column] &= is_exact
            whole[column] &= is_whole


@kernel
def _false_ties(words: Words, values: Floats) -> Ints:
    """The positions in every run of one key that holds more than one value."""
    positions = np.empty(len(words), np.int64)
    n_found = start = 0
    while start < len(words) and words[start] >> KEY_SHIFT != MISSING_KEY:
        stop, mixed = start + 1, False
        while stop < len(words) and words[stop] >> KEY_SHIFT == words[start] >> KEY_SHIFT:
            mixed |= values[words[stop] & ROW_MASK] != values[words[start] & ROW_MASK]
            stop += 1
        for position in range(start, stop if mixed else start):
            positions[n_found] = position
            n_found += 1
        start = stop
    return positions[:n_found]


@kernel
def _rank(words: Words, values: Floats) -> None:
    rank, previous = np.uint64(0), words[0]
    for position in range(len(words)):
        word = words[position]
        if word >> KEY_SHIFT == MISSING_KEY:
            break
        if (
            word >> KEY_SHIFT != previous >> KEY_SHIFT
            or values[word & ROW_MASK] != values[previous & ROW_MASK]
        ):
            rank += np.uint64(1)
        words[position] = (rank << KEY_SHIFT) | (word & ROW_MASK)
        previous = word
