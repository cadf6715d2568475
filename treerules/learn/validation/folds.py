"""Training rows as independent observations, and their division into folds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.figures_text import plural
from treerules.learn.prune.outliers import Bounds, capped
from treerules.learn.tree.lists import Words
from treerules.learn.validation.hashing import extended, group_hashes, input_hashes, reseeded
from treerules.learn.validation.repeats import MergedRows, examine_repeats
from treerules.model.schema import Floats, Ints
from treerules.model.table import Dataset, sums_by

# One group is held out to score, one to prune, and one is left to grow on.
_FEWEST_GROUPS = 3


@dataclass(frozen=True)
class WeightScale:
    """Learners count weight in observations, so that no scale of the user's weights changes a model.

    Attributes:
        unit: The user's weight of one observation.
        row: The user's weight that options count as one row: 1, or the mean weight if that is less.
    """

    unit: float = 1.0
    row: float = 1.0

    def least_weight(self, given: float | None, total: float) -> float:
        """A `min_samples` option in observations, of which there are `total`. Below 1 it is a share."""
        if given is None or given == 1:
            return 0.0
        rows = math.ceil(given * total * self.unit / self.row - 1e-9) if given < 1 else given
        return float(rows * self.row / self.unit)


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows, and which of them must stay together when some are held out.

    Attributes:
        data: The rows, with their weights in `scale.unit`.
        groups: For each row, a hash that it shares with those that stay in its fold.
        counts: If folds may divide a row, how many observations each is. Identical rows are then merged.
    """

    data: Dataset
    scale: WeightScale
    groups: Words
    counts: Ints | None = None

    @staticmethod
    def of(data: Dataset, *, examine: bool = True) -> "Observations":
        """Without `examine`, the rows are taken as they are, which will do where none is held out."""
        row = min(1.0, data.total_weight / data.table.n_rows)
        if not examine:
            return Observations(_in_units(data, row), WeightScale(row, row), np.zeros(0, np.uint64))
        inputs = input_hashes(data)
        groups, in_order = group_hashes(data, inputs), np.sort(inputs)
        if data.groups is not None:
            require_groups(len(np.unique(groups)), _FEWEST_GROUPS)
        if data.weights is None and np.all(in_order[1:] != in_order[:-1]):
            return Observations(data, WeightScale(), groups)
        _, rows, places = np.unique(extended(inputs, [data.y]), return_index=True, return_inverse=True)
        weights, whole = sums_by(places, data.row_weights), not np.any(data.row_weights % 1)
        repeats = examine_repeats(
            MergedRows(data.table, rows, inputs[rows], np.bincount(places), weights, whole)
        )
        scale = WeightScale(repeats.unit, row)
        if repeats.counts is None or data.groups is not None:
            return Observations(_in_units(data, repeats.unit), scale, groups)
        merged = replace(data.take(rows), weights=weights)
        return Observations(_in_units(merged, repeats.unit), scale, inputs[rows], repeats.counts)

    def folds(self, n_folds: int, seed: int) -> Iterator[Floats]:
        """For each fold that has rows both in and out of it, the weight of each row that it holds out."""
        weights = self.data.row_weights
        if self.counts is None:
            turns = self._turns(seed) % n_folds
            helds = (weights * (turns == fold) for fold in range(n_folds))
        else:
            helds = (weights * share for share in divided(self.counts, [1 / n_folds] * n_folds, seed))
        return (held for held in helds if held.any() and np.any(held < weights))

    def holdout(self, share: float, seed: int) -> Floats:
        """The weight held out of each row, so that about `share` of all is, and some is left."""
        weights = self.data.row_weights
        if self.counts is None:
            taken, out_of = Fraction(share).limit_denominator(1000).as_integer_ratio()
            held = weights * (self._turns(seed) * taken % out_of >= out_of - taken)
        else:
            held = weights * next(divided(self.counts, [share], seed))
        return held * np.any(held < weights)

    def without(self, held: Floats) -> "Observations":
        """What is left when this weight of each row is held out."""
        weights = self.data.row_weights
        kept = held < weights
        counts = (
            None if self.counts is None else np.rint(self.counts * (1 - held / weights))[kept].astype(int)
        )
        return Observations(self.data.weighted(weights - held), self.scale, self.groups[kept], counts)

    def capped(self, bounds: Bounds) -> "Observations":
        """The same, with a number target held within `bounds`."""
        return replace(self, data=capped(self.data, bounds))

    def in_user_weights(self, held: Floats) -> Dataset:
        """The rows that have some of this weight, which is turned back to the user's scale."""
        return self.data.weighted(held * self.scale.unit)

    @cached_property
    def _strata(self) -> Ints:
        """Each row's class or, in regression, the twentieth of the target's range that it lies in."""
        data = self.data
        if data.target.categories:
            return data.y.astype(np.int64)
        shares = np.arange(1, 20) / 20 + 1e-9
        edges = np.quantile(data.y, shares, weights=data.weights, method="inverted_cdf")
        return np.searchsorted(edges, data.y)

    def _turns(self, seed: int) -> Ints:
        """For each row, its group's place in a queue by target and then by hash.

        Groups go to the folds in turn, so each fold gets its share of each class.
        """
        groups, places = np.unique(reseeded(self.groups, seed), return_inverse=True)
        strata = np.zeros(len(groups), np.uint16)
        np.maximum.at(strata, places, self._strata.astype(np.uint16))
        turns = np.empty(len(groups), np.int64)
        turns[np.argsort(strata, kind="stable")] = np.arange(len(groups))
        return turns[places]


def require_groups(n_groups: int, least: int, remedy: str = "") -> None:
    """Stop if there are too few groups to hold some out."""
    if n_groups < least:
        raise TreerulesError(
            f"The column of {option('group')} gives {plural(n_groups, 'group')}, but holding some out needs "
            f"{least}. Name a column such as a customer number{remedy}."
        )


def divided(counts: Ints, shares: list[float], seed: int) -> Iterator[Floats]:
    """For each of `shares`, the part of each row that it takes, when each observation falls at random.

    Taking the exact share of every row would make the held-out rows a small copy of the others.
    """
    rng, left, share_left = np.random.default_rng(seed), counts, 1.0
    for share in shares:
        taken = rng.binomial(left, min(share / share_left * (1 + 1e-12), 1.0))
        left, share_left = left - taken, share_left - share
        yield taken / counts


def _in_units(data: Dataset, unit: float) -> Dataset:
    if unit == 1:
        return data
    weights = data.row_weights / unit
    return replace(data, weights=None if np.allclose(weights, 1, 1e-12, 0) else weights)
