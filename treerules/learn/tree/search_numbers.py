"""The best threshold of each ordered column at each node."""

import math

import numpy as np
from numpy.typing import NDArray

from treerules.learn.tree.criteria import (
    ENTROPY,
    NO_GAIN,
    SLACK,
    SQUARED_ERROR,
    TIE,
    Candidates,
    Nodes,
    Search,
    branch_mean,
    contribution,
    joint_purity,
    n_log_n,
    purity,
    term,
    weight_of,
    within_bounds,
)
from treerules.learn.tree.lists import KEY_SHIFT, MISSING_KEY, ROW_MASK, Words
from treerules.model.schema import Floats, Ints
from treerules.parallel import inlined, kernel, leaf_kernel

_ONE = np.uint64(1)
_ABSENT, _TOTAL, _LEFT = range(3)
# A long scan by entropy rules out this many entries at a time.
_BLOCK = 32


def compiled_for(search: Search) -> tuple[int, ...]:
    """The criterion as a tuple's length. That is part of its type, so each gets a scan free of the others."""
    return (0,) * search.criterion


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
    scoring: tuple[int, ...],
) -> None:
    """Fill the rows of `found` for `columns`.

    Missing values are tried on the right, which includes alone on the right, and then on the left.
    Of equal gains, the first tried wins.
    """
    criterion, table, n_sums = len(scoring), search.n_log_n, nodes.sums.shape[1]
    # The sums of the missing rows, of all that are searched, and of those on the left.
    sums = np.empty((3, n_sums))
    scores = np.empty(starts[:, -1].max())
    for column in columns:
        words = entries[column]
        for node in range(len(nodes.mass)):
            start, stop = starts[column, node], starts[column, node + 1]
            if words[start] >> KEY_SHIFT == words[stop - 1] >> KEY_SHIFT:
                continue
            mean, tie = nodes.mean[node], nodes.tie[node]

            end, absent_mass, absent_weight = stop, 0.0, 0.0
            for slot in range(n_sums):
                sums[_ABSENT, slot] = 0.0
            while words[end - 1] >> KEY_SHIFT == MISSING_KEY:
                end -= 1
                row = words[end] & ROW_MASK
                slot, amount = contribution(criterion, y, row, weight_of(masses, row), mean)
                sums[_ABSENT, slot] += amount
                absent_mass += weight_of(masses, row)
                absent_weight += weight_of(weights, row)

            places_missing = end < stop and not search.spread
            mass = nodes.mass[node] - search.spread * absent_mass
            weight = nodes.weight[node] - search.spread * absent_weight
            terms = 0.0
            for slot in range(n_sums):
                sums[_TOTAL, slot] = nodes.sums[node, slot] - search.spread * sums[_ABSENT, slot]
                terms += term(criterion, sums[_TOTAL, slot], table)
            least = (
                max(search.min_leaf, search.min_two, min(25.0, 0.1 * weight / n_sums) * search.c45) - SLACK
            )
            bounds = (mean, nodes.low[node], nodes.high[node], float(search.direction[column]))
            by_blocks = n_sums == 2 and end - start > 16 * _BLOCK and not _is_bounded(bounds)

            best, cut, side, n_cuts = NO_GAIN, 0, -1, 0
            for on_left in range(1 + places_missing):
                for slot in range(n_sums):
                    sums[_LEFT, slot] = on_left * sums[_ABSENT, slot]
                on_right = places_missing and not on_left
                n_left = _n_needed(words, start, 1, end - start, weights, least - on_left * absent_weight)
                n_right = _n_needed(
                    words, end - 1, -1, end - start, weights, least - on_right * absent_weight
                )
                first, last = start + max(n_left, 1), end - max(n_right, 1 - on_right)
                span, sizes = (start, first - 1, last), (on_left * absent_mass, mass)
                given = (scoring, words, span, y, masses, sums, sizes, bounds, table, scores)
                top, n_cuts = _scan_blocks(*given) if criterion == ENTROPY and by_blocks else _scan(*given)
                if top > best + tie:
                    best, cut, side = top, first, 1 - on_left if places_missing else -1
                    while scores[np.uint64(cut - 1)] < top - tie:
                        cut += 1

            gain = best - purity(criterion, terms, mass, table) - search.c45 * math.log2(max(n_cuts, 1))
            if best == NO_GAIN or (search.c45 and gain <= tie):
                continue
            found.gain[column, node], found.cut[column, node], found.missing[column, node] = gain, cut, side
            if criterion == ENTROPY:
                left_mass = (side == 0) * absent_mass + (cut - start if masses is None else 0)
                for position in range(start, start if masses is None else cut):
                    left_mass += weight_of(masses, words[position] & ROW_MASK)
                parts = n_log_n(left_mass, table) + n_log_n(mass - left_mass, table)
                parts += n_log_n(nodes.mass[node] - mass, table)
                found.information[column, node] = n_log_n(nodes.mass[node], table) - parts


@inlined
def _n_needed(words: Words, start: int, step: int, most: int, weights: Floats | None, least: float) -> int:
    """How many entries from `start`, by `step`, weigh `least`; more than `most` if that is too few."""
    n_taken = 0
    while least > 0 and n_taken < most:
        least -= weight_of(weights, words[start + step * n_taken] & ROW_MASK)
        n_taken += 1
    return n_taken + (least > 0)


@inlined
def _is_bounded(bounds: tuple[float, float, float, float]) -> bool:
    _, low, high, direction = bounds
    return direction != 0 or low > -math.inf or high < math.inf


@leaf_kernel
def _scan(
    scoring: tuple[int, ...],
    words: Words,
    span: tuple[int, int, int],
    y: NDArray[np.number],
    masses: Floats | None,
    sums: Floats,
    sizes: tuple[float, float],
    bounds: tuple[float, float, float, float],
    table: Floats,
    scores: Floats,
) -> tuple[float, int]:
    """Move entries to the left one by one, and write the purity after each into `scores`.

    `span` gives the first entry to move, the first after which a cut is allowed, and where to stop.
    Returns the highest purity and the number of cuts. Keeping the best position here instead would take
    a jump that no processor can predict.
    """
    criterion, last = len(scoring), sums.shape[1] - 1
    (left_mass, mass), (mean, low, high, direction) = sizes, bounds
    bounded = _is_bounded(bounds)
    left_sum, left_terms, right_terms = sums[_LEFT, last], 0.0, 0.0
    for slot in range(last + 1):
        left_terms += term(criterion, sums[_LEFT, slot], table)
        right_terms += term(criterion, sums[_TOTAL, slot] - sums[_LEFT, slot], table)

    top, n_cuts = NO_GAIN, 0
    for position in range(np.uint64(span[0]), np.uint64(max(span[2], 0))):
        word, following = words[position], words[position + _ONE]
        row = word & ROW_MASK
        row_mass = weight_of(masses, row)
        left_mass += row_mass
        right_mass = mass - left_mass
        if criterion == SQUARED_ERROR:
            # Distances from the node's mean add up to 0, so the right's sum is minus the left's.
            left_sum += row_mass * (y[row] - mean)
            score = left_sum * left_sum * mass / (left_mass * right_mass)
        else:
            label = np.uint64(y[row])
            before, rest = sums[_LEFT, label], sums[_TOTAL, label] - sums[_LEFT, label]
            sums[_LEFT, label] = before + row_mass
            left_terms += term(criterion, before + row_mass, table) - term(criterion, before, table)
            right_terms += term(criterion, rest - row_mass, table) - term(criterion, rest, table)
            score = joint_purity(criterion, left_terms, left_mass, right_terms, right_mass, table)

        allowed = ((word ^ following) > ROW_MASK) & (np.int64(position) >= span[1])
        n_cuts += allowed
        if bounded:
            left_sum = left_sum if criterion == SQUARED_ERROR else sums[_LEFT, last]
            left_mean = branch_mean(criterion, left_sum, left_mass, mean)
            right_mean = branch_mean(criterion, sums[_TOTAL, last] - left_sum, right_mass, mean)
            parts_values = following >> KEY_SHIFT != MISSING_KEY
            allowed &= within_bounds(left_mean, right_mean, direction * parts_values, low, high)
        score = score if allowed & (masses is None or right_mass > 0) else NO_GAIN
        scores[position] = score
        top = score if score > top else top
    return top, n_cuts


@leaf_kernel
def _scan_blocks(
    scoring: tuple[int, ...],
    words: Words,
    span: tuple[int, int, int],
    y: NDArray[np.number],
    masses: Floats | None,
    sums: Floats,
    sizes: tuple[float, float],
    bounds: tuple[float, float, float, float],
    table: Floats,
    scores: Floats,
) -> tuple[float, int]:
    """As `_scan`, for entropy and two classes, but passing over blocks that cannot hold the best cut.

    Purity is convex in the two masses on the left. So no cut in a block beats the four ways of having moved
    all or none of the block's rows of each class. Until then, `scores` holds each block's counts.
    """
    start, first, stop = span
    n_blocks, mass = (stop - start) // _BLOCK, sizes[1]
    if n_blocks < 1:
        return _scan(scoring, words, span, y, masses, sums, sizes, bounds, table, scores)
    zeros, ones, reached, n_cuts = sums[_LEFT, 0], sums[_LEFT, 1], NO_GAIN, 0
    for block in range(n_blocks):
        begin = start + block * _BLOCK
        moved, moved_ones, cuts, allowed = 0.0, 0.0, 0, False
        for position in range(np.uint64(begin), np.uint64(begin + _BLOCK if block + 1 < n_blocks else stop)):
            word = words[position]
            row_mass = weight_of(masses, word & ROW_MASK)
            moved += row_mass
            moved_ones += row_mass * y[word & ROW_MASK]
            allowed = ((word ^ words[position + _ONE]) > ROW_MASK) & (np.int64(position) >= first)
            cuts += allowed
        zeros, ones, n_cuts = zeros + moved - moved_ones, ones + moved_ones, n_cuts + cuts
        scores[begin], scores[begin + 1], scores[begin + 2] = zeros, ones, cuts
        if allowed and zeros + ones < mass:
            reached = max(reached, _entropy_purity(zeros, ones, sums, table))

    top, next_zeros, next_ones = NO_GAIN, sums[_LEFT, 0], sums[_LEFT, 1]
    for block in range(n_blocks):
        begin = start + block * _BLOCK
        end = begin + _BLOCK if block + 1 < n_blocks else stop
        zeros, ones, next_zeros, next_ones = next_zeros, next_ones, scores[begin], scores[begin + 1]
        highest = NO_GAIN
        for corner in range(4 * (scores[begin + 2] > 0)):
            at = (next_zeros if corner & 1 else zeros, next_ones if corner & 2 else ones)
            highest = max(highest, _entropy_purity(*at, sums, table))
        if highest <= max(reached, top) - 100 * TIE * mass:
            for position in range(np.uint64(begin), np.uint64(end)):
                scores[position] = NO_GAIN
            continue
        sums[_LEFT, 0], sums[_LEFT, 1] = zeros, ones
        part, part_sizes = (begin, first, end), (zeros + ones, mass)
        top = max(top, _scan(scoring, words, part, y, masses, sums, part_sizes, bounds, table, scores)[0])
    return top, n_cuts


@inlined
def _entropy_purity(zeros: float, ones: float, sums: Floats, table: Floats) -> float:
    """The purity of a cut that has these masses of the two classes on its left."""
    other_zeros, other_ones = sums[_TOTAL, 0] - zeros, sums[_TOTAL, 1] - ones
    left = n_log_n(zeros, table) + n_log_n(ones, table)
    right = n_log_n(other_zeros, table) + n_log_n(other_ones, table)
    return joint_purity(ENTROPY, left, zeros + ones, right, other_zeros + other_ones, table)
