"""The best threshold of each ordered column at each node."""

import math

import numpy as np
from numpy.typing import NDArray

from treerules.learn.criteria import (
    ENTROPY,
    NO_GAIN,
    SLACK,
    SQUARED_ERROR,
    Candidates,
    Nodes,
    Search,
    branch_mean,
    contribution,
    n_log_n,
    purity,
    term,
    weight_of,
    within_bounds,
)
from treerules.learn.lists import KEY_SHIFT, MISSING_KEY, ROW_MASK, Words
from treerules.model.schema import Floats, Ints
from treerules.parallel import kernel

_ONE = np.uint64(1)


@kernel
def search_numbers(
    columns: Ints,
    entries: Words,
    starts: Ints,
    y: NDArray[np.number],
    weights: Floats | None,
    masses: Floats | None,
    nodes: Nodes,
    search: Search,
    found: Candidates,
) -> None:
    """Fill the rows of `found` for `columns`.

    Missing values are tried on the right, which includes alone on the right, and then on the left.
    Of equal gains, the first tried wins.
    """
    criterion, table, n_sums = search.criterion, search.n_log_n, nodes.sums.shape[1]
    absent, total, left = np.empty(n_sums), np.empty(n_sums), np.empty(n_sums)
    for column in columns:
        words = entries[column]
        for node in range(len(nodes.mass)):
            start, stop = starts[column, node], starts[column, node + 1]
            if words[start] >> KEY_SHIFT == words[stop - 1] >> KEY_SHIFT:
                continue
            mean, tie, low, high = nodes.mean[node], nodes.tie[node], nodes.low[node], nodes.high[node]

            end, absent_mass, absent_weight = stop, 0.0, 0.0
            for slot in range(n_sums):
                absent[slot] = 0.0
            while words[end - 1] >> KEY_SHIFT == MISSING_KEY:
                end -= 1
                row = words[end] & ROW_MASK
                slot, amount = contribution(criterion, y, row, weight_of(masses, row), mean)
                absent[slot] += amount
                absent_mass += weight_of(masses, row)
                absent_weight += weight_of(weights, row)

            places_missing = end < stop and not search.spread
            mass = nodes.mass[node] - search.spread * absent_mass
            weight = nodes.weight[node] - search.spread * absent_weight
            terms = 0.0
            for slot in range(n_sums):
                total[slot] = nodes.sums[node, slot] - search.spread * absent[slot]
                terms += term(criterion, total[slot], table)
            least = (
                max(search.min_leaf, search.min_two, min(25.0, 0.1 * weight / n_sums) * search.c45) - SLACK
            )

            bar, best, cut, side, cut_mass, n_cuts = NO_GAIN, NO_GAIN, 0, -1, 0.0, 0
            for on_left in range(1 + places_missing):
                left_mass, left_weight = on_left * absent_mass, on_left * absent_weight
                left_terms = right_terms = 0.0
                for slot in range(n_sums):
                    left[slot] = on_left * absent[slot]
                    left_terms += term(criterion, left[slot], table)
                    right_terms += term(criterion, total[slot] - left[slot], table)
                left_sum, whole_sum = left[n_sums - 1], total[n_sums - 1]
                last = end if places_missing and not on_left else end - 1

                for position in range(np.uint64(start), np.uint64(last)):
                    word = words[position]
                    row = word & ROW_MASK
                    row_mass = weight_of(masses, row)
                    left_mass += row_mass
                    left_weight += weight_of(weights, row)
                    right_mass = mass - left_mass
                    changes = (word ^ words[position + _ONE]) > ROW_MASK
                    # Comparing by cross-multiplication keeps divisions, and all but one rare jump, out of the loop.
                    if criterion == SQUARED_ERROR:
                        left_sum += row_mass * (y[row] - mean)
                        left_terms, right_terms = left_sum**2, (whole_sum - left_sum) ** 2
                    else:
                        label = np.uint64(y[row])
                        before, rest = left[label], total[label] - left[label]
                        left[label] = before + row_mass
                        left_terms += term(criterion, before + row_mass, table) - term(
                            criterion, before, table
                        )
                        right_terms += term(criterion, rest - row_mass, table) - term(criterion, rest, table)
                    if criterion == ENTROPY:
                        n_cuts += changes & (left_weight >= least) & (weight - left_weight >= least)
                        sizes = n_log_n(left_mass, table) + n_log_n(right_mass, table)
                        better = left_terms + right_terms - sizes > bar
                    else:
                        better = (
                            left_terms * right_mass + right_terms * left_mass > bar * left_mass * right_mass
                        )
                    if (
                        not (better & changes)
                        or min(left_weight, weight - left_weight) < least
                        or right_mass <= 0
                    ):
                        continue
                    last_sum = left_sum if criterion == SQUARED_ERROR else left[n_sums - 1]
                    if within_bounds(
                        branch_mean(criterion, last_sum, left_mass, mean),
                        branch_mean(criterion, whole_sum - last_sum, right_mass, mean),
                        search.direction[column] * (np.int64(position) + 1 < end),
                        low,
                        high,
                    ):
                        best = purity(criterion, left_terms, left_mass, table)
                        best += purity(criterion, right_terms, right_mass, table)
                        bar, cut, cut_mass = best + tie, np.int64(position) + 1, left_mass
                        side = 1 - on_left if places_missing else -1

            if best == NO_GAIN:
                continue
            gain = best - purity(criterion, terms, mass, table)
            if search.c45:
                gain -= math.log2(n_cuts)
                if gain <= tie:
                    continue
            found.gain[column, node], found.cut[column, node], found.missing[column, node] = gain, cut, side
            if criterion == ENTROPY:
                parts = n_log_n(cut_mass, table) + n_log_n(mass - cut_mass, table)
                parts += n_log_n(nodes.mass[node] - mass, table)
                found.information[column, node] = n_log_n(nodes.mass[node], table) - parts
