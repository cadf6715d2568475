"""Simulated annealing over ordered lists of rules. Its budget is a number of steps, never a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from treerules.learn.rules.bins import MAX_WIDTH, MISSING_BIN
from treerules.learn.rules.bits import match_rows, take_rows
from treerules.learn.rules.bitset_index import BitsetIndex
from treerules.learn.rules.moves import draw, from_path, settle, vary
from treerules.learn.tree.lists import Words
from treerules.model.schema import Flags, Floats, Ints
from treerules.parallel import inlined, leaf_kernel


class Schedule(NamedTuple):
    """A list's cost is its loss, plus a price for each condition and each rule. `ELSE` is not counted."""

    condition_price: float
    rule_price: float
    max_rules: int
    max_conditions: int
    min_support: float
    n_steps: int
    hot: float
    cold: float


class _Slots(NamedTuple):
    """Rules live in slots, and a list is an order of slots. The last slot is `ELSE`."""

    columns: Ints
    masks: Words
    width: Ints
    matched: Words
    in_use: Flags


class _Room(NamedTuple):
    """The current list and a trial one, and what scoring needs. `before` is the loss before each position.

    The rows left before a position have two buffers in `left`: the list's `own`, and the other for a trial.
    """

    order: Ints
    trial: Ints
    before: Floats
    trial_before: Floats
    left: Words
    own: Ints
    passed: Words
    totals: Ints
    sums: Floats
    state: Words


def anneal(
    bitsets: BitsetIndex, pool: Ints, pool_masks: Words, plan: Schedule, seed: int
) -> tuple[float, Ints, Words]:
    """The cheapest list met: its cost, and its rules' columns and masks, padded with column -1."""
    size, n_words = plan.max_rules + 3, bitsets.up_to.shape[2]

    def zeros(length: int, dtype: type) -> Any:
        """Two threads that write to one line of the cache slow each other, so each array has a margin."""
        return np.zeros(length + 128, dtype)[64:-64]

    def rules() -> tuple[Ints, Words]:
        return np.full((size, MAX_WIDTH), -1), np.zeros((size, MAX_WIDTH), np.uint64)

    everything = np.tile(bitsets.up_to[0, MISSING_BIN], (2 * size, 1))
    slots = _Slots(*rules(), zeros(size, np.int64), everything[:size].copy(), zeros(size, np.bool_))
    lists = (zeros(size, np.int64), zeros(size, np.int64), zeros(size, np.float64), zeros(size, np.float64))
    sums, state = zeros(bitsets.losses.shape[1], np.float64), zeros(1, np.uint64)
    room = _Room(
        *lists,
        everything,
        2 * np.arange(size),
        zeros(n_words, np.uint64),
        zeros(n_words + 1, np.int64),
        sums,
        state,
    )
    room.order[0], state[0] = size - 1, seed
    columns, masks = rules()
    cost, n_rules = _anneal(bitsets, pool, pool_masks, plan, slots, room, columns, masks)
    return cost, columns[:n_rules], masks[:n_rules]


@inlined
def _copy(columns: Ints, masks: Words, into: int, slots: _Slots, slot: int) -> None:
    for place in range(MAX_WIDTH):
        columns[into, place], masks[into, place] = slots.columns[slot, place], slots.masks[slot, place]


@leaf_kernel
def _anneal(
    bitsets: BitsetIndex,
    pool: Ints,
    pool_masks: Words,
    plan: Schedule,
    slots: _Slots,
    room: _Room,
    best_columns: Ints,
    best_masks: Words,
) -> tuple[float, int]:
    order, trial, state, width = room.order, room.trial, room.state, slots.width
    n_rules = n_best = n_conditions = spare = 0
    trial[0] = order[0]
    cost = best = _trial_loss(bitsets, slots, room, n_rules, n_rules, 0.0, math.inf)
    heat, cooling = plan.hot, (plan.cold / plan.hot) ** (1 / plan.n_steps)
    for _ in range(plan.n_steps):
        heat *= cooling
        removed, inserted, slot = _propose(bitsets, pool, pool_masks, slots, room, n_rules, spare)
        n_trial = n_rules + (inserted >= 0) - (removed >= 0)
        trial_conditions = (
            n_conditions + (inserted >= 0) * width[slot] - (removed >= 0) * width[order[removed]]
        )
        if (
            n_trial > plan.max_rules
            or trial_conditions > plan.max_conditions
            or (inserted >= 0 and not width[slot])
        ):
            continue
        if inserted >= 0 and slot == spare:
            match_rows(
                slots.columns[slot],
                slots.masks[slot],
                bitsets.up_to,
                bitsets.usable,
                slots.matched[slot],
                room.passed,
            )
        first, source = n_trial, 0
        for position in range(n_trial + 1):
            source += source == removed
            trial[position] = slot if position == inserted else order[source]
            source += position != inserted
            first = min(first, position if trial[position] != order[position] else first)

        # Drawing the highest acceptable loss first lets scoring stop as soon as it is passed.
        prices = plan.rule_price * n_trial + plan.condition_price * trial_conditions
        bar = cost - prices - heat * math.log((1 + draw(state, 1 << 30)) / (1 << 30))
        loss = _trial_loss(bitsets, slots, room, first, n_trial, plan.min_support, bar)
        if loss > bar:
            continue

        slots.in_use[order[removed]] &= removed < 0
        slots.in_use[slot] |= inserted >= 0
        for position in range(first, n_trial + 1):
            order[position], room.before[position + 1] = trial[position], room.trial_before[position + 1]
            room.own[position + 1] ^= 1
        cost, n_rules, n_conditions, spare = loss + prices, n_trial, trial_conditions, 0
        while slots.in_use[spare]:
            spare += 1
        if cost < best:
            best, n_best = cost, n_rules
            for position in range(n_rules):
                _copy(best_columns, best_masks, position, slots, order[position])
    return best, n_best


@inlined
def _propose(
    bitsets: BitsetIndex, pool: Ints, pool_masks: Words, slots: _Slots, room: _Room, n_rules: int, spare: int
) -> tuple[int, int, int]:
    """The position that loses its rule, the one that gains a slot (either may be -1), and that slot."""
    state, columns, masks = room.state, slots.columns[spare], slots.masks[spare]
    kind = draw(state, 100) if n_rules else 0
    old, new = draw(state, n_rules), draw(state, n_rules + 1)
    if kind >= 97:
        return old, -1, spare
    if kind >= 87:
        return old, min(new, n_rules - 1), room.order[old]
    if kind < 20:
        from_path(columns, masks, pool, pool_masks, state)
    else:
        _copy(slots.columns, slots.masks, spare, slots, room.order[old])
        vary(columns, masks, bitsets.ordered, bitsets.usable, pool, pool_masks, state)
    slots.width[spare] = settle(columns, masks, bitsets.ordered, bitsets.usable)
    return (-1, new, spare) if kind < 15 or 20 <= kind < 30 else (old, old, spare)


@inlined
def _trial_loss(
    bitsets: BitsetIndex, slots: _Slots, room: _Room, first: int, last: int, min_support: float, bar: float
) -> float:
    """The loss of the trial list, which differs from position `first` on; infinite once it passes `bar`."""
    loss, source = room.before[first], room.own[first]
    for position in range(first, last + 1):
        target, matched = room.own[position + 1] ^ 1, slots.matched[room.trial[position]]
        rule_loss, weight = take_rows(
            room.left[source], room.left[target], matched, bitsets, room.sums, room.totals
        )
        loss += rule_loss
        if loss > bar or weight < min_support:
            return math.inf
        room.trial_before[position + 1], source = loss, target
    return float(loss)
