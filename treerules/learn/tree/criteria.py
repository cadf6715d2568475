"""How splits are scored. The functions here are compiled into the search kernels.

A set of rows is a mass (row weight times class weight) and some sums. Each criterion gives it a
purity, and a split's gain is the purity of its branches less that of the node, in units of mass.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.model.schema import Floats, Ints
from treerules.parallel import inlined

# One sum, of mass times distance from the node's mean. It serves regression, and also Gini on two
# classes, which is twice the squared error of 0 and 1; a scan then runs in registers alone.
SQUARED_ERROR = 1
# One sum for each class.
GINI = 2
ENTROPY = 3

NO_GAIN = -math.inf
# Gains closer than this share of a node's scale are ties, whatever order the floats were added in.
TIE = 1e-11
# Fractional weights may miss a minimum by this much.
SLACK = 1e-6


class Search(NamedTuple):
    """What is the same at every node.

    Attributes:
        min_leaf: The least weight of a branch.
        min_two: The least weight of at least two branches, which is C4.5's form of the limit.
        spread: Score on known values alone, as missing ones will be divided among the branches.
        c45: Charge for the choice of a threshold, and keep thresholds away from a node's ends.
        direction: For each column, 1 or -1 if the outcome must rise or fall with it.
        shrinks: Move the rates of small categories toward the node's, as far as chance explains them.
        n_log_n: That function of each whole number up to some size.
    """

    criterion: int
    min_leaf: float
    min_two: float
    multiway: bool
    spread: bool
    c45: bool
    direction: Ints
    shrinks: bool
    n_log_n: Floats


class Nodes(NamedTuple):
    """The nodes being searched. `low` and `high` bound the mean of every branch under them."""

    sums: Floats
    mass: Floats
    weight: Floats
    mean: Floats
    tie: Floats
    low: Floats
    high: Floats


class Candidates(NamedTuple):
    """Each column's best split of each node; every array has shape (columns, nodes).

    Attributes:
        information: The entropy of the branches' sizes, in units of mass; missing values are one more.
        cut: For an ordered column, the first entry of branch 1. For categories, the number of branches.
        missing: The branch of missing values; -1 if the node has none, or they are spread.
    """

    gain: Floats
    information: Floats
    cut: Ints
    missing: Ints


def n_log_n_table(size: int) -> Floats:
    numbers = np.arange(size, dtype=np.float64)
    return numbers * np.log2(np.maximum(numbers, 1))


@inlined
def n_log_n(amount: float, table: Floats) -> float:
    whole = np.int64(amount)
    if whole == amount and np.uint64(whole) < np.uint64(len(table)):
        return float(table[np.uint64(whole)])
    return amount * math.log2(amount) if amount > 0 else 0.0


@inlined
def term(criterion: int, amount: float, table: Floats) -> float:
    """What one sum adds to the `terms` of `purity`."""
    return n_log_n(amount, table) if criterion == ENTROPY else amount * amount


@inlined
def purity(criterion: int, terms: float, mass: float, table: Floats) -> float:
    return terms - n_log_n(mass, table) if criterion == ENTROPY else terms / mass


@inlined
def joint_purity(
    criterion: int, left_terms: float, left_mass: float, right_terms: float, right_mass: float, table: Floats
) -> float:
    """The sum of two purities, with one division."""
    if criterion == ENTROPY:
        return left_terms + right_terms - n_log_n(left_mass, table) - n_log_n(right_mass, table)
    return (left_terms * right_mass + right_terms * left_mass) / (left_mass * right_mass)


@inlined
def weight_of(weights: Floats | None, row: np.uint64) -> float:
    return 1.0 if weights is None else float(weights[row])


@inlined
def contribution(
    criterion: int, y: NDArray[np.number], row: np.uint64, mass: float, mean: float
) -> tuple[int, float]:
    """Which sum a row adds to, and how much."""
    if criterion == SQUARED_ERROR:
        return 0, mass * (float(y[row]) - mean)
    return int(y[row]), mass


@inlined
def branch_mean(criterion: int, last_sum: float, mass: float, mean: float) -> float:
    """A branch's mean target or, with two classes, its rate of the second."""
    return last_sum / mass + (mean if criterion == SQUARED_ERROR else 0.0)


@inlined
def within_bounds(left: float, right: float, direction: float, low: float, high: float) -> bool:
    return direction * (right - left) >= 0 and low <= min(left, right) and max(left, right) <= high
