"""Rows that are given for testing or pruning, but that training has too."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from treerules.learn.tree.lists import Words
from treerules.learn.validation.hashing import input_hashes, row_hashes
from treerules.learn.validation.repeats import chance_tie_rates, tie_rate
from treerules.model.schema import Column, Flags, Ints
from treerules.model.table import Dataset

# For rows of these columns with these sorted hashes: how many training rows equal each, then how many none.
CountCopies = Callable[[tuple[Column, ...], Words], Ints]

# Dependence between columns is not taken to make rows agree more than this many times as often.
_MOST_DEPENDENCE = 1000


def count_copies(columns: tuple[Column, ...], hashes: Words, training: Iterable[Dataset]) -> Ints:
    """See `CountCopies`."""
    counts = np.zeros(len(hashes) + 1, np.int64)
    for data in training:
        own = np.sort(row_hashes(replace(data, table=data.table.recoded(columns))))
        counts[:-1] += np.searchsorted(own, hashes, "right") - np.searchsorted(own, hashes)
        counts[-1] += len(own)
    counts[-1] -= counts[:-1].sum()
    return counts


def seen_rows(first: Dataset, hashes: Words, count: CountCopies) -> tuple[Flags, bool]:
    """Which rows are copies of training rows, and whether the two tables are simply the same.

    Rows of a few categories agree by chance, and none of those counts as a copy.

    Args:
        first: Some of the rows, which show how often chance makes two agree.
        hashes: The `row_hashes` of all of them.
    """
    distinct, places, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    counts = count(first.table.columns, distinct)
    is_same = counts[-1] == 0 and np.array_equal(counts[:-1], sizes)
    n_pairs, ones = float(counts.sum()) * len(hashes), np.ones(first.table.n_rows)
    *_, independent = 1.0, *chance_tie_rates(first.table, np.arange(first.table.n_rows), ones)
    usual = np.clip(tie_rate(input_hashes(first), ones), independent, _MOST_DEPENDENCE * independent)
    expected = float(usual * n_pairs)
    is_chance = expected >= 1 and float(counts[:-1] @ sizes) <= 2 * expected + 3 * math.sqrt(expected)
    return (counts[places] > 0) & (not is_chance), bool(is_same)
