"""Whether a table's weights and repeated rows are separate observations, or copies of one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from treerules.learn.tree.lists import Words
from treerules.model.schema import Floats, Ints
from treerules.model.table import Table, sums_by

# A number that this share of the rows hold recurs as a category does, wherever it lies.
_COMMON_VALUE = 0.01
# Columns are seldom independent, and that shows most where there are about this few different rows.
_FEW_ROWS = 30
# In a table that lists its rows again and again, a mean weight above this is an amount and not a count.
_HEAVY = 20


@dataclass(frozen=True, eq=False)
class MergedRows:
    """A table's rows, with those that have the same inputs and target as one.

    Attributes:
        rows: For each merged row, its position in `table`.
        inputs: The hash of its inputs.
        n_rows, weights: How many rows were merged into it, and the sum of their weights.
        whole: Whether every weight was a whole number.
    """

    table: Table
    rows: Ints
    inputs: Words
    n_rows: Ints
    weights: Floats
    whole: bool


@dataclass(frozen=True, eq=False)
class Repeats:
    """What a table's rows are worth as evidence.

    Attributes:
        unit: The weight of one observation.
        counts: If chance explains the repeats, how many observations each merged row is. Otherwise None.
    """

    unit: float
    counts: Ints | None = None


def examine_repeats(merged: MergedRows) -> Repeats:
    """Test whether two rows have the same inputs about as often as they would with each column shuffled."""
    weights, n_rows = merged.weights, merged.n_rows.sum()
    mean = float(weights.sum() / n_rows)
    are_counts = merged.whole and weights.sum() < 2**53 and (mean <= _HEAVY or n_rows < 2 * len(weights))
    counts = np.rint(weights).astype(np.int64) if are_counts else merged.n_rows
    factor = _common_factor(counts)
    counts = counts // factor
    if _is_chance(merged, counts.astype(np.float64)):
        return Repeats(factor * (1.0 if are_counts else mean), counts)
    if np.count_nonzero(weights == 1) > len(weights) / 2:
        return Repeats(1.0)
    # Kish's effective sample size: uneven weights are worth fewer observations than there are rows.
    relative = weights / weights.max()
    return Repeats(float(weights.max() * (relative @ relative) / relative.sum()))


def _common_factor(counts: Ints) -> int:
    """How many times the whole table was repeated.

    A few round counts prove nothing, and nor does a designed table with many rows for each case.
    """
    factor = int(np.gcd.reduce(counts))
    return factor if len(counts) >= 20 and (factor <= 4 or counts.mean() >= 3 * factor) else 1


def _is_chance(merged: MergedRows, counts: Floats) -> bool:
    observed = tie_rate(merged.inputs, counts)
    if not observed:
        return False
    n_pairs, allowance = counts.sum() * (counts.sum() - 1) / 2, 1.02 + (_FEW_ROWS * observed) ** 2
    return all(
        expected * n_pairs >= 1 and observed <= expected * allowance + 3 * math.sqrt(expected / n_pairs)
        for expected in chance_tie_rates(merged.table, merged.rows, counts)
    )


def tie_rate(values: Floats | Words, counts: Floats) -> float:
    """The share of all pairs of observations that have the same value."""
    return _pair_share(sums_by(np.unique(values, return_inverse=True)[1], counts), counts.sum())


def chance_tie_rates(table: Table, rows: Ints, counts: Floats) -> Iterator[float]:
    """The chance that two rows agree in the first column, the first two, and so on, if those are independent.

    Numbers tie by chance where they are common or lie on a grid. Elsewhere a tie is a sign of a copy.
    """
    chance, total = 1.0, counts.sum()
    for column, values in zip(table.columns, table.values, strict=True):
        distinct, places = np.unique(values[rows], return_inverse=True)
        sizes = sums_by(places, counts)
        if column.kind.is_ordered and len(distinct) > 2:
            with np.errstate(over="ignore"):
                gaps = np.fmin(np.diff(distinct), np.inf)
            on_grid = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)) / 2.5 <= gaps.min()
            sizes = sizes if on_grid.mean() > 0.5 else sizes[sizes >= _COMMON_VALUE * total]
        yield (chance := chance * _pair_share(sizes, total))


def _pair_share(sizes: Floats, total: float) -> float:
    return float(sizes @ (sizes - 1) / (total * (total - 1))) if total > 1 else 0.0
