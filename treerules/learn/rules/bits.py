"""Scoring a rule on a `BitsetIndex`, a word of rows at a time."""

import numpy as np

from treerules.learn.rules.bins import MAX_WIDTH, MISSING_BIT
from treerules.learn.rules.bitset_index import BitsetIndex
from treerules.learn.tree.lists import Words
from treerules.model.schema import Floats, Ints
from treerules.parallel import inlined, leaf_kernel

ONE = np.uint64(1)
MISSING = np.uint64(MISSING_BIT)


@inlined
def count_bits(word: np.uint64) -> int:
    """The number of set bits, in the form that the compiler turns into one instruction."""
    word -= (word >> ONE) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@leaf_kernel
def match_rows(
    columns: Ints, masks: Words, up_to: Words, usable: Words, matched: Words, passed: Words
) -> None:
    """The rows that meet a rule. A condition's rows are the XOR of `up_to` wherever its mask changes."""
    n_words = np.uint64(len(matched))
    for word in range(n_words):
        matched[word] = ~np.uint64(0)
    for place in range(MAX_WIDTH):
        if columns[place] < 0:
            break
        column = np.uint64(columns[place])
        mask = masks[place] & usable[column]
        # Empty bins may go either way, and following the last real one saves an edge.
        last = np.uint64(count_bits(usable[column] & ~MISSING) - 1)
        mask |= ~usable[column] * (mask >> last & ONE)
        edges = mask ^ (mask >> ONE)
        for word in range(n_words):
            passed[word] = 0
        while edges:
            edge = np.uint64(count_bits(~edges & (edges - ONE)))
            edges &= edges - ONE
            for word in range(n_words):
                passed[word] ^= up_to[column, edge, word]
        for word in range(n_words):
            matched[word] &= passed[word]


@leaf_kernel
def take_rows(
    left: Words, into: Words, matched: Words, bitsets: BitsetIndex, sums: Floats, totals: Ints
) -> tuple[float, float]:
    """The loss and support of a rule on the rows `left`. Those that it does not match go `into` the next."""
    starts, losses, support = bitsets.starts, bitsets.losses, bitsets.support
    total = 0
    for word in range(np.uint64(len(left))):
        taken = left[word] & matched[word]
        into[word] = left[word] ^ taken
        total += count_bits(taken)
        totals[word + ONE] = total
    weight = first = second = 0.0
    for outcome in range(len(sums)):
        sums[outcome] = 0.0
    for stratum in range(np.uint64(len(support))):
        n_rows = float(totals[np.uint64(starts[stratum + ONE])] - totals[np.uint64(starts[stratum])])
        weight += n_rows * support[stratum]
        if len(sums) == 2:
            first, second = first + n_rows * losses[stratum, 0], second + n_rows * losses[stratum, 1]
        elif n_rows:
            for outcome in range(np.uint64(len(sums))):
                sums[outcome] += n_rows * losses[stratum, outcome]
    if len(sums) == 2:
        sums[0], sums[1] = first, second
    return _rule_loss(sums, bitsets.impurity), weight


@inlined
def _rule_loss(sums: Floats, impurity: float) -> float:
    """From each outcome's loss. Impurity is the loss of guessing classes at random, by their rates."""
    least, mass = sums[0], 0.0
    for loss in sums:
        least, mass = min(least, loss), mass + loss
    mass /= max(len(sums) - 1, 1)
    guessed = chances = 0.0
    for loss in sums:
        guessed, chances = guessed + max(mass - loss, 0.0) * loss, chances + max(mass - loss, 0.0)
    return float(least + impurity * (guessed / chances - least) if chances > 0 else least)
