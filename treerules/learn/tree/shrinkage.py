"""Weighing the evidence of small categories, so that no subset of them memorises rows."""

import math

from treerules.model.schema import Floats
from treerules.parallel import inlined, leaf_kernel

# The best subset of this many categories owes no more to chance than the best threshold of a number does.
# Past it, categories are shrunk: a little at first, and in full from the second number.
FEW_CATEGORIES, MANY_CATEGORIES = 10, 32
# Rows of one category must be alike by this many standard errors before small categories count at all.
_STANDARD_ERRORS = 2.5

# A group is the rows of one category, or the missing ones: its sums, then its mass and its weight.
MASS, WEIGHT = -2, -1


@leaf_kernel
def shrink(groups: Floats, squares: Floats, total: Floats, pool: Floats, n_categories: int) -> None:
    """Move each group's sums toward the common rates, by empirical Bayes, and add them up again in `total`.

    How alike the rows of one group are says how much a category tells about a row. If that is no more than
    chance could give, all groups get the common rates; if each is pure, none moves, however small it is.
    A group that stands out by itself is judged by itself, and lends no weight to the others.

    Args:
        squares: For each group, the sum over its rows of mass times squared target.
        pool: Room for one more group.
        n_categories: How many the whole column has.
    """
    n_groups, n_sums = len(groups), len(total) - 2
    all_squares = 0.0
    for group in range(n_groups):
        all_squares += squares[group]
    variance = _within(total, all_squares) / total[MASS]
    # No group among so many is likely to pass this chi-square by chance.
    limit = 2 * math.log(n_groups) + n_sums

    pool[:] = 0.0
    for group in range(n_groups):
        for slot in range((n_sums + 2) * (_evidence(groups[group], total, variance) <= limit)):
            pool[slot] += groups[group, slot]
    if not pool[MASS]:
        return

    # The products of the residuals of two rows in one group: their sum, its highest value, and its variance.
    products = highest = usual_variance = seen_variance = 0.0
    for group in range(n_groups):
        own = groups[group]
        if _evidence(own, total, variance) <= limit and own[WEIGHT] > 1:
            between, pairs = own[MASS] * _distance(own, pool), 1 - 1 / own[WEIGHT]
            residuals = between + _within(own, squares[group])
            product = between - residuals / own[WEIGHT]
            products, highest = products + product, highest + residuals * pairs
            usual_variance += 2 * pairs * (variance * own[MASS] / own[WEIGHT]) ** 2
            seen_variance += product**2
    # As in the non-negative garrote, a sum is discounted by less, the further it is beyond chance.
    discount = _STANDARD_ERRORS**2 * max(usual_variance, seen_variance) / max(products, 1e-100)
    correlation = (products - discount) / (max(highest, products) - discount) if products > discount else 0.0

    strength = min((n_categories - FEW_CATEGORIES) / (MANY_CATEGORIES - FEW_CATEGORIES), 1.0) ** 2
    for group in range(n_groups):
        own = groups[group]
        doubt = (1 - correlation) / (own[WEIGHT] * correlation + 1 - correlation)
        doubt = strength * min(doubt, limit / max(_evidence(own, total, variance), limit))
        for slot in range(n_sums):
            own[slot] += doubt * (pool[slot] / pool[MASS] * own[MASS] - own[slot])
    for slot in range(n_sums):
        total[slot] = 0.0
        for group in range(n_groups):
            total[slot] += groups[group, slot]


@inlined
def _evidence(group: Floats, total: Floats, variance: float) -> float:
    """The chi-square of a group against all the rows. No row adds over 1, however rare its class is."""
    return float(group[WEIGHT] * min(_distance(group, total) / max(variance, 1e-300), 1.0))


@inlined
def _distance(one: Floats, other: Floats) -> float:
    """The squared distance between the rates of two groups."""
    distance = 0.0
    for slot in range(len(one) - 2):
        distance += (one[slot] / one[MASS] - other[slot] / other[MASS]) ** 2
    return distance


@inlined
def _within(group: Floats, squares: float) -> float:
    """A group's sum of squares about its own rates."""
    for slot in range(len(group) - 2):
        squares -= group[slot] ** 2 / group[MASS]
    return max(squares, 0.0)
