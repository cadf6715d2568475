"""Hashes of rows. They are the same on every machine, and in any order of the rows."""

from collections.abc import Sequence

import numpy as np

from treerules.learn.tree.lists import Words
from treerules.model.schema import Flags, Floats
from treerules.model.table import Dataset
from treerules.parallel import in_parts, inlined, kernel

# Columns may be strided views of one matrix, so this many rows are finished while they are in the cache.
_BLOCK = 8_192
_NAN_BITS = np.float64("nan").view(np.uint64)


def input_hashes(data: Dataset) -> Words:
    """A hash of each row's inputs."""
    return extended(np.zeros(data.table.n_rows, np.uint64), data.table.values)


def row_hashes(data: Dataset) -> Words:
    """A hash of each row's inputs and target."""
    return extended(input_hashes(data), [data.y])


def group_hashes(data: Dataset, inputs: Words) -> Words:
    """A hash of each row's group. A row that has none is grouped with the rows that have its `inputs`."""
    if data.groups is None:
        return inputs
    return np.where(np.isnan(data.groups), inputs, extended(np.zeros_like(inputs), [data.groups]))


def reseeded(hashes: Words, seed: int) -> Words:
    """New hashes, whose order depends on the seed."""
    return extended(hashes, [np.broadcast_to(float(seed), hashes.shape)])


def is_sampled(hashes: Words, rate: float) -> Flags:
    """Whether each row is in a sample of about this share of all."""
    return hashes >> 11 < rate * 2**53


def extended(hashes: Words, columns: Sequence[Floats]) -> Words:
    """The hashes with the values of these columns mixed in."""
    hashes = hashes.copy()

    def mix(start: int, stop: int) -> None:
        for first in range(start, stop, _BLOCK):
            block = slice(first, min(first + _BLOCK, stop))
            for values in columns:
                _mix_in(np.array(values[block], np.float64), hashes[block])

    in_parts(mix, len(hashes), len(hashes) * len(columns))
    return hashes


@inlined
def _scrambled(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return word ^ (word >> np.uint64(32))


@kernel
def _mix_in(values: Floats, hashes: Words) -> None:
    for row in range(len(hashes)):
        # Every NaN and both zeros must hash alike.
        value = np.float64(values[row] + 0.0)
        bits = value.view(np.uint64) if value == value else _NAN_BITS
        hashes[row] = _scrambled(_scrambled(hashes[row] + np.uint64(0x9E3779B97F4A7C15) ^ bits))
