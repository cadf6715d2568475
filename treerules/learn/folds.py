"""Dealing rows into folds, so that neither their order nor whether they are weighted or repeated matters."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from treerules.learn.lists import Words
from treerules.model.schema import Floats
from treerules.model.table import Dataset


def row_hashes(columns: Iterable[Floats], n_rows: int, seed: int) -> Words:
    """A hash of each row's values that is the same on every machine."""
    hashes = np.full(n_rows, (seed + 1) * 0x9E3779B97F4A7C15 % 2**64, np.uint64)
    for values in columns:
        # Every NaN and both zeros must hash alike.
        plain = np.add(values, 0.0, dtype=np.float64)
        plain[plain != plain] = np.nan
        hashes ^= plain.view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0xD6E8FEB86659FD93)
    return hashes ^ (hashes >> np.uint64(32))


class Dealer:
    """Lays the rows end to end, by target and then by hash, and deals out each unit of weight in turn.

    A row of weight 4 thus lands where four copies of it would, and each fold gets its share of each class.
    """

    def __init__(self, data: Dataset, seed: int) -> None:
        n_rows = data.table.n_rows
        self.weights = data.row_weights
        # In regression, rows are shuffled within each twentieth of the target's range.
        strata = data.y if data.target.categories else _twentieths(data.y, self.weights)
        hashes = row_hashes((*data.table.values, data.y), n_rows, seed)
        shift = np.uint64(max(len(data.target.categories), 32).bit_length())
        order = np.argsort((strata.astype(np.uint64) << (np.uint64(64) - shift)) | (hashes >> shift))
        self._ends = np.empty(n_rows)
        self._ends[order] = np.cumsum(self.weights[order])

    def folds(self, n_folds: int) -> Iterator[Floats]:
        """For each fold that has rows both in and out of it, the weight of each row that it holds out."""
        for fold in range(n_folds):
            held = dealt(self._ends, self.weights, 1 / n_folds, fold)
            if 0 < held.sum() < self.weights.sum():
                yield held

    def holdout(self, share: float) -> Floats:
        """The weight held out of each row, so that `share` of all is."""
        return dealt(self._ends, self.weights, share)


def dealt(ends: Floats, weights: Floats, share: float, offset: int = 0) -> Floats:
    """How much is held out of the stretch of `weights` up to each of `ends`, if `share` of all units are."""
    taken, out_of = Fraction(share).limit_denominator(1000).as_integer_ratio()

    def before(position: Floats) -> Floats:
        whole = np.floor(position)
        count, following = (np.floor((whole + step + offset) * taken / out_of) for step in (0, 1))
        held: Floats = count + (position - whole) * (following - count)
        return held

    held = before(ends) - before(ends - weights)
    return np.where(held < 1e-6 * weights, 0, np.where(held > (1 - 1e-6) * weights, weights, held))


def _twentieths(y: Floats, weights: Floats) -> Floats:
    edges = np.quantile(y, np.arange(1, 20) / 20, weights=weights, method="inverted_cdf")
    return np.searchsorted(edges, y).astype(np.float64)
