"""Sums over the rows of terms, which are held as bits."""

import numpy as np

from treerules.learn.rules.bins import MISSING_BIN
from treerules.learn.rules.bits import MISSING, ONE, count_bits, match_rows
from treerules.learn.tree.lists import Words
from treerules.model.schema import Flags, Floats, Ints
from treerules.parallel import inlined, kernel

# A row's gradient, its curvature, and how many observations it is.
GRADIENT, CURVATURE, SUPPORT = range(3)


@kernel
def match_terms(columns: Ints, masks: Words, up_to: Words, usable: Words) -> Words:
    """The rows of each term. One with no condition has every row."""
    bits, passed = np.empty((len(columns), up_to.shape[2]), np.uint64), np.empty(up_to.shape[2], np.uint64)
    for term in range(len(columns)):
        match_rows(columns[term], masks[term], up_to, usable, bits[term], passed)
        bits[term] &= up_to[0, MISSING_BIN]
    return bits


@inlined
def _first_bit(word: np.uint64) -> int:
    return count_bits(~word & (word - ONE))


@kernel
def row_sums(bits: Words, amounts: Floats, sums: Floats) -> None:
    """For each term, the sums of the gradient and of the support over its rows."""
    for term in range(len(bits)):
        gradient = support = 0.0
        for place in range(bits.shape[1]):
            word = bits[term, place]
            while word:
                row = np.uint64(64 * place + _first_bit(word))
                word &= word - ONE
                gradient, support = gradient + amounts[row, GRADIENT], support + amounts[row, SUPPORT]
        sums[term, 0], sums[term, 1] = gradient, support


@kernel
def overlaps(one: Words, bits: Words, weights: Floats) -> Floats:
    """For each term, the weight of the rows that it shares with `one`. A word's rows all weigh the same."""
    sums = np.empty(len(bits))
    for term in range(len(bits)):
        total = 0.0
        for place in range(len(one)):
            total += weights[place] * count_bits(one[place] & bits[term, place])
        sums[term] = total
    return sums


@kernel
def best_splits(
    bits: Words, bins: Ints, amounts: Floats, ordered: Flags, least: float, gains: Floats, masks: Words
) -> None:
    """For the rows of each term and for each column, the mask that best divides their gradients."""
    cells, order = np.empty((bins.shape[1], MISSING_BIN + 1, 3)), np.empty(MISSING_BIN + 1, np.int64)
    for term in range(len(bits)):
        cells[:] = 0.0
        for place in range(bits.shape[1]):
            word = bits[term, place]
            while word:
                row = np.uint64(64 * place + _first_bit(word))
                word &= word - ONE
                gradient, curvature, support = amounts[row, 0], amounts[row, 1], amounts[row, 2]
                for column in range(np.uint64(bins.shape[1])):
                    bin = bins[row, column]
                    cells[column, bin, GRADIENT] += gradient
                    cells[column, bin, CURVATURE] += curvature
                    cells[column, bin, SUPPORT] += support
        for column in range(bins.shape[1]):
            gains[term, column], masks[term, column] = _best_split(
                cells[column], ordered[column], least, order
            )


@inlined
def _best_split(cells: Floats, is_ordered: bool, least: float, order: Ints) -> tuple[float, np.uint64]:
    """The lowest bins, with or without the missing one; or the categories with the lowest gradients."""
    gradient = curvature = support = 0.0
    n_filled = 0
    for bin in range(MISSING_BIN + 1):
        if cells[bin, SUPPORT] > 0:
            gradient, curvature = gradient + cells[bin, GRADIENT], curvature + cells[bin, CURVATURE]
            support += cells[bin, SUPPORT]
            place, n_filled = n_filled, n_filled + 1
            while not is_ordered and place and _step(cells, order[place - 1]) > _step(cells, bin):
                order[place], place = order[place - 1], place - 1
            order[place] = bin
    best, best_mask = 0.0, np.uint64(0)
    for with_missing in range(1 + (is_ordered and cells[MISSING_BIN, SUPPORT] > 0)):
        mask = MISSING * np.uint64(with_missing)
        low, low_curvature = (
            cells[MISSING_BIN, GRADIENT] * with_missing,
            cells[MISSING_BIN, CURVATURE] * with_missing,
        )
        low_support = cells[MISSING_BIN, SUPPORT] * with_missing
        for place in range(n_filled - 1 - with_missing):
            bin = order[place]
            mask |= (ONE << np.uint64(bin + 1)) - ONE if is_ordered else ONE << np.uint64(bin)
            low, low_curvature = low + cells[bin, GRADIENT], low_curvature + cells[bin, CURVATURE]
            low_support += cells[bin, SUPPORT]
            gain = low**2 / (low_curvature + 1) + (gradient - low) ** 2 / (curvature - low_curvature + 1)
            gain -= gradient**2 / (curvature + 1)
            if gain > best and min(low_support, support - low_support) >= least:
                is_presence = is_ordered and order[place + 1] == MISSING_BIN
                best, best_mask = gain, ~MISSING if is_presence else mask
    return best, best_mask


@inlined
def _step(cells: Floats, bin: int) -> float:
    return float(cells[bin, GRADIENT] / (cells[bin, CURVATURE] + 1))
