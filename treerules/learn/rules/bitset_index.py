"""Rows as bits, so that a list of rules is scored by counting them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treerules.learn.objective import Objective
from treerules.learn.rules.bins import MISSING_BIN, ColumnBins
from treerules.learn.tree.lists import Words
from treerules.model.schema import Flags, Floats, Ints
from treerules.model.table import Dataset
from treerules.parallel import kernel

# The bin of a place that only fills a word up.
NO_BIN = 255
# In regression, the target is rounded to this many levels while lists are searched.
_N_LEVELS = 24
# Rows of one class are grouped by how far the forest agrees with it.
_AGREEMENT = (0.25, 0.5, 0.65, 0.8, 0.9, 0.96)


class BitsetIndex(NamedTuple):
    """Rows are grouped into strata, within which all lose about the same. Each begins a new word.

    Attributes:
        up_to: Shape (columns, 64, words): the rows in each bin or a lower one.
        starts: Each stratum's first word, then the number of words.
        losses: Shape (strata, outcomes), for one row.
        support: By stratum, the weight of real rows that one row stands for.
        usable: By column, the mask of the bins that hold rows.
        impurity: The share of a rule's loss that is its Gini impurity, which is the Brier score of its rates.
    """

    up_to: Words
    starts: Ints
    losses: Floats
    support: Floats
    ordered: Flags
    usable: Words
    impurity: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows whose target is blended with the forest's `votes` by `trust`, and that count `share` times."""

    data: Dataset
    votes: Floats
    trust: float
    share: float


def lay_out(
    parts: Sequence[Evidence], binnings: dict[int, ColumnBins], objective: Objective, impurity: float
) -> BitsetIndex:
    """The first part holds the real rows."""
    levels, losses = (_number_losses if objective.is_regression else _class_losses)(parts, objective)
    _, strata, sizes = np.unique(levels, return_inverse=True, return_counts=True)
    weights = np.concatenate([part.data.row_weights * part.share for part in parts])
    mean_losses = np.column_stack([np.bincount(strata, weights * loss) / sizes for loss in losses.T])
    real = parts[0].data.row_weights
    support = np.bincount(strata[: len(real)], real, len(sizes)) / sizes

    starts = np.append(0, np.cumsum(-(-sizes // 64)))
    order = np.argsort(strata, kind="stable")
    places = np.empty(len(strata), np.intp)
    places[order] = np.arange(len(strata)) + (64 * starts[:-1] - (sizes.cumsum() - sizes))[strata[order]]
    bins = np.full((64 * starts[-1], len(binnings)), NO_BIN, np.uint8)
    for own, (position, binning) in zip(bins.T, binnings.items(), strict=True):
        own[places] = binning.of(np.concatenate([part.data.table.values[position] for part in parts]))

    ordered = np.array([binning.column.kind.is_ordered for binning in binnings.values()], bool)
    usable = np.array([binning.usable for binning in binnings.values()], np.uint64)
    return BitsetIndex(rows_up_to(bins), starts, mean_losses, support, ordered, usable, impurity)


@kernel
def rows_up_to(bins: Ints) -> Words:
    """`BitsetIndex.up_to`, from bins of shape (rows, columns). Row `r` is bit `r % 64` of word `r // 64`."""
    up_to = np.zeros((bins.shape[1], MISSING_BIN + 1, len(bins) // 64), np.uint64)
    for row in range(len(bins)):
        for column in range(bins.shape[1]):
            if bins[row, column] != NO_BIN:
                up_to[column, bins[row, column], row // 64] |= np.uint64(1) << np.uint64(row % 64)
    for bits in up_to:
        for bin in range(MISSING_BIN):
            for word in range(bits.shape[1]):
                bits[bin + 1, word] |= bits[bin, word]
    return up_to


def _class_losses(parts: Sequence[Evidence], objective: Objective) -> tuple[Ints, Floats]:
    """Each row's level, and its loss by each outcome."""
    levels, losses = [], []
    for part in parts:
        labels = part.data.y.astype(np.intp)
        agreement = np.searchsorted(_AGREEMENT, objective.rates(part.votes)[np.arange(len(labels)), labels])
        levels.append(labels * 16 + agreement + 8 * (part is not parts[0]))
        losses.append(
            (1 - part.trust) * objective.losses[labels] + part.trust * part.votes @ objective.losses
        )
    return np.concatenate(levels), np.concatenate(losses)


def _number_losses(parts: Sequence[Evidence], objective: Objective) -> tuple[Ints, Floats]:
    """The same for a number, with levels that lose about the least squared error (Lloyd's algorithm)."""
    y = np.concatenate(
        [(1 - part.trust) * part.data.y + part.trust * objective.outcome(part.votes) for part in parts]
    )
    values = np.unique(np.quantile(y, np.linspace(0, 1, _N_LEVELS), method="nearest"))
    for _ in range(20):
        levels = np.searchsorted(values[:-1] / 2 + values[1:] / 2, y)
        sizes = np.bincount(levels)
        values = np.bincount(levels, y)[sizes > 0] / sizes[sizes > 0]
    outcomes = np.append(values, values[:-1] / 2 + values[1:] / 2)
    is_invented = np.arange(len(y)) >= len(parts[0].data.y)
    return 2 * levels + is_invented, (y[:, None] - outcomes) ** 2
