"""Wild values of a number target, which would otherwise decide every split and every score."""

import math
from dataclasses import replace

import numpy as np

from treerules.learn.objective import SQUARES, WEIGHT
from treerules.learn.tree.reshaping import cheapest
from treerules.model.schema import Floats
from treerules.model.table import Dataset
from treerules.model.tree import Tree

Bounds = tuple[float, float]
UNBOUNDED: Bounds = (-math.inf, math.inf)

# At most this share of the rows are wild, and they lie this many times as far from the median as any other.
_WILD_SHARE, _WILD_DISTANCE = 0.005, 3.0
_FEWEST_ROWS = 100


def tame_range(y: Floats) -> Bounds:
    """The range to cap a target to while a model's structure is chosen. A smooth tail is left as it is."""
    values = np.unique(y)
    if len(values) < _FEWEST_ROWS:
        return UNBOUNDED
    median, most = values[len(values) // 2], max(int(_WILD_SHARE * len(values)), 2)
    bounds = list(UNBOUNDED)
    for side, tail in enumerate((values[: most + 1], values[: -most - 2 : -1])):
        distances = np.abs(tail - median)
        if len(gaps := np.flatnonzero(distances[:-1] > _WILD_DISTANCE * distances[1:])):
            bounds[side] = float(tail[gaps[-1] + 1])
    return bounds[0], bounds[1]


def middle_range(y: Floats, weights: Floats | None) -> Bounds:
    """The range that holds the middle half of the rows, and of the different values.

    Under a heavy tail, such as that of claims, this may show a pattern that the squared error drowns.
    """
    by_row = np.quantile(y, (0.2500001, 0.7500001), weights=weights, method="inverted_cdf")
    by_value = np.quantile(np.unique(y), (0.25, 0.75), method="nearest")
    return float(min(by_row[0], by_value[0])), float(max(by_row[1], by_value[1]))


def capped(data: Dataset, bounds: Bounds) -> Dataset:
    """The rows, with their target held within `bounds`."""
    return data if bounds == UNBOUNDED else replace(data, y=np.clip(data.y, *bounds))


def prune_around_outliers(tree: Tree) -> Tree:
    """Prune by leave-one-out error, once the true targets are counted into a tree grown on capped ones.

    A lone wild value then shares a leaf with enough rows to absorb it, while a group of them keeps its own.
    """
    weight = tree.counts[:, WEIGHT]
    errors = tree.counts[:, SQUARES] * (weight / np.maximum(weight - 1, 1e-9)) ** 2
    pruned = cheapest(tree, np.where(weight < 2, np.inf, errors))
    # A value so wild that nothing absorbs it had better spoil one leaf than all.
    return pruned if pruned.n_nodes > 1 else tree
