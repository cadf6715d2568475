"""Random changes to one rule, which is a row of columns and a row of masks; column -1 pads a short one."""

import numpy as np

from treerules.learn.rules.bins import MAX_WIDTH
from treerules.learn.rules.bits import MISSING, ONE, count_bits
from treerules.learn.tree.lists import Words
from treerules.model.schema import Flags, Ints
from treerules.parallel import inlined, leaf_kernel


@inlined
def draw(state: Words, n_choices: int) -> int:
    """A random whole number below `n_choices`, by SplitMix64. Each chain has its own `state`."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((mixed >> np.uint64(32)) * np.uint64(n_choices)) >> np.uint64(32))  # type: ignore[return-value]


@leaf_kernel
def _nudged(mask: np.uint64, usable: np.uint64, ordered: bool, state: Words) -> np.uint64:
    """The mask with a threshold moved, or with one category or the missing values on the other side."""
    n_bins = count_bits(usable & ~MISSING)
    if usable & MISSING and draw(state, 5) == 0:
        return mask ^ MISSING
    if not ordered:
        return mask ^ (ONE << np.uint64(draw(state, n_bins)))
    lower = mask if mask & ONE else ~mask
    step = (1 + draw(state, 1 + draw(state, 1 + n_bins // 4))) * (2 * draw(state, 2) - 1)
    moved = (ONE << np.uint64(min(max(count_bits(lower & usable & ~MISSING) + step, 1), n_bins))) - ONE
    return ((moved if mask & ONE else ~moved) & ~MISSING) | (mask & MISSING)


@leaf_kernel
def _edit(
    columns: Ints, masks: Words, ordered: Flags, usable: Words, pool: Ints, pool_masks: Words, state: Words
) -> None:
    """Add, replace, drop, negate or nudge one condition of a rule."""
    width = 0
    while width < MAX_WIDTH and columns[width] >= 0:
        width += 1
    place, kind = draw(state, width), draw(state, 20)
    if kind < 10:
        place = width if kind < 5 and width < MAX_WIDTH else place
        path, depth = draw(state, len(pool)), MAX_WIDTH - 1
        while pool[path, depth] < 0:
            depth -= 1
        columns[place], masks[place] = pool[path, depth], pool_masks[path, depth]
    elif kind < 12:
        columns[place] = -1
    elif kind < 13:
        masks[place] = ~masks[place]
    else:
        masks[place] = _nudged(masks[place], usable[columns[place]], ordered[columns[place]], state)


@leaf_kernel
def settle(columns: Ints, masks: Words, ordered: Flags, usable: Words) -> int:
    """Merge conditions that read as one, drop those that pass all, and count the rest; 0 if none can pass."""
    width = 0
    for place in range(MAX_WIDTH):
        column, mask = columns[place], masks[place]
        columns[place] = -1
        if column < 0 or mask & usable[column] == usable[column]:
            continue
        into = width
        for earlier in range(width):
            if columns[earlier] == column and not (ordered[column] and (masks[earlier] ^ mask) & ONE):
                into, mask = earlier, mask & masks[earlier]
        if mask & usable[column] == 0:
            return 0
        columns[into], masks[into] = column, mask
        width += into == width
    return width


@leaf_kernel
def from_path(columns: Ints, masks: Words, pool: Ints, pool_masks: Words, state: Words) -> None:
    """Some of the conditions of a random path. Earlier rules often make the others needless."""
    path, kept = draw(state, len(pool)), 1 + draw(state, 4)
    for place in range(MAX_WIDTH):
        columns[place] = pool[path, place] if draw(state, 4) < kept else -1
        masks[place] = pool_masks[path, place]


@leaf_kernel
def vary(
    columns: Ints, masks: Words, ordered: Flags, usable: Words, pool: Ints, pool_masks: Words, state: Words
) -> None:
    """One edit or, now and then, two."""
    _edit(columns, masks, ordered, usable, pool, pool_masks, state)
    if draw(state, 4) == 0 and settle(columns, masks, ordered, usable):
        _edit(columns, masks, ordered, usable, pool, pool_masks, state)
