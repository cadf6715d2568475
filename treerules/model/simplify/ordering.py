"""A short ordered list from cells: boxes that do not overlap, such as a tree's leaves.

Any order of the cells spells a list. Each cell that is still undecided becomes a rule, with only the bounds
that keep out undecided cells of other outcomes, and decides every cell that it then holds. The last rule
needs no bounds, and is `ELSE`. So the search is for an order: greedily, then by moving one cell at a time.
"""

import heapq
import random
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from math import inf
from operator import and_
from typing import NamedTuple

from treerules.model.regions.bitsets import members
from treerules.model.regions.decisions import Decisions, Entry
from treerules.model.regions.space import Box, Space

# What a rule costs. Conditions come first; then counts, which a rule loses if it takes part of a cell; then
# the number of rules; then conditions that must spell out missing values or unseen categories.
_CONDITION, _PART_OF_A_CELL, _RULE, _ODD_VALUES = 256, 16, 2, 1
# Budgets, in rules tried: for the neighbours that one greedy order looks at, and for the moves that follow.
_GREEDY_TRIES, _MOVE_TRIES, _MOVE_TRIES_A_PAIR = 8_000, 25_000, 20
# How many of the commonest outcomes to try as that of `ELSE`, and how many greedy orders to improve.
_N_ENDINGS, _N_IMPROVED = 3, 3
_REMEMBERED = 2**14


class _Candidate(NamedTuple):
    box: Box
    cost: int
    decided: int


class Ordering:
    def __init__(self, space: Space, cells: Sequence[Entry], counted: int, *, keep_whole: bool) -> None:
        """The cells `counted` have counts to lose. With `keep_whole`, no rule takes just a part of one."""
        self._counted, self._keep_whole = counted, keep_whole
        self._space, self._cells, self._n = space, Decisions(space, cells), len(cells)
        self._bounds = [self._ranked_bounds(cell.box) for cell in cells]
        self._rule = lru_cache(_REMEMBERED)(self._grown)
        self._shape = lru_cache(_REMEMBERED)(self._measured)

    def lists(self) -> Iterator[list[Entry]]:
        """A few short lists. Each entry's `rule` is the cell that it grew from."""
        groups = sorted(self._cells.with_outcome.values(), key=int.bit_count, reverse=True)
        endings = [group for group in groups[:_N_ENDINGS] if group.bit_count() > 1]
        starts = [self._greedy(0, 1), *(self._greedy(last, delay) for last in endings for delay in (2, inf))]
        starts.sort(key=lambda order: sum(rule.cost for _, rule in self._spelt(order)))
        for order in starts[:_N_IMPROVED]:
            self._improve(order)
            yield [Entry(rule.box, self._cells.outcomes[cell], cell) for cell, rule in self._spelt(order)]

    def _ranked_bounds(self, box: Box) -> list[tuple[tuple[int, int], int, int]]:
        """Each bound, the weakest first, with the cells that it lets in and those that all later ones do."""
        bounds = [
            (axis, bound) for axis, mask in box.items() for bound in self._space.axes[axis].bounds(mask)
        ]
        letting_in = {bound: self._cells.on[bound[0]][bound[1]][0] for bound in bounds}
        bounds.sort(key=lambda bound: -letting_in[bound].bit_count())
        sets = [letting_in[bound] for bound in bounds]
        later = list(accumulate(reversed(sets), and_, initial=self._cells.everything))[-2::-1]
        return list(zip(bounds, sets, later, strict=True))

    def _grown(self, cell: int, undecided: int) -> _Candidate:
        """The rule that a cell grows into."""
        friends = undecided & self._cells.with_outcome[self._cells.outcomes[cell]]
        while True:
            intruders, kept = undecided ^ friends, []
            for bound, let_in, let_in_later in self._bounds[cell]:
                if intruders & let_in_later:
                    intruders &= let_in
                    kept.append(bound)
            box, cost, held, met = self._shape(self._widened(kept, friends, undecided ^ friends))
            cut = friends & self._counted & met & ~held
            if not (cut and self._keep_whole):
                return _Candidate(box, cost + _PART_OF_A_CELL * bool(cut), friends & held)
            friends ^= cut

    def _measured(self, bounds: tuple[tuple[int, int], ...]) -> tuple[Box, int, int, int]:
        """The box within some bounds, its cost, the cells that it holds and those that it meets."""
        box = self._space.joined(bounds)
        n_odd = sum(bool(mask & ~self._space.axes[axis].ordinary) for axis, mask in box.items())
        cost = _CONDITION * self._space.size(box) + _RULE + _ODD_VALUES * n_odd
        return box, cost, self._cells.within(box), self._cells.meeting(box)

    def _widened(self, bounds: list[tuple[int, int]], friends: int, foes: int) -> tuple[tuple[int, int], ...]:
        """The bounds, with further categories in a set wherever that takes in a whole cell of `friends`."""
        for spot, (axis, mask) in enumerate(bounds):
            if self._space.columns[axis].kind.is_ordered:
                continue
            _, _, held, met = self._shape((*bounds[:spot], *bounds[spot + 1 :]))
            on_axis, full = self._cells.on[axis], self._space.full[axis]
            for friend in members(friends & held & on_axis[full ^ mask][0]):
                categories = self._cells[friend].get(axis, full)
                if not foes & met & on_axis[categories][0]:
                    mask |= categories
            bounds[spot] = axis, mask
        return tuple(bounds)

    def _spelt(self, order: Sequence[int]) -> Iterator[tuple[int, _Candidate]]:
        undecided = self._cells.everything
        for cell in order:
            if undecided >> cell & 1:
                rule = self._rule(cell, undecided)
                undecided ^= rule.decided
                yield cell, rule

    def _greedy(self, last: int, delay: float) -> list[int]:
        """Always the rule that costs least for each cell decided. The cells `last` cost `delay` times."""
        undecided, waiting, order = self._cells.everything, list(range(self._n)), []
        reach = max(_GREEDY_TRIES // self._n // 2, 2)

        def priced(cell: int) -> tuple[float, int]:
            rule = self._rule(cell, undecided)
            return rule.cost / rule.decided.bit_count() * (delay if last >> cell & 1 else 1), cell

        heap = sorted(map(priced, waiting))
        while undecided:
            cell = heapq.heappop(heap)[1]
            if not undecided >> cell & 1:
                continue
            if heap and (now := priced(cell)) > heap[0]:
                heapq.heappush(heap, now)
                continue
            decided = self._rule(cell, undecided).decided
            undecided ^= decided
            spot = bisect_left(waiting, cell)
            for taken in (cell, *members(decided ^ 1 << cell)):
                order.append(taken)
                del waiting[bisect_left(waiting, taken)]
            # Prices fall mostly next to the cell just decided, since a tree's neighbours are its siblings.
            for neighbour in waiting[max(spot - reach, 0) : spot + reach]:
                if delay < inf or not last >> neighbour & 1:
                    heapq.heappush(heap, priced(neighbour))
        return order

    def _improve(self, order: list[int]) -> None:
        """Move cells at random, and keep each move that costs nothing."""
        rng = random.Random(0)
        # Before each spot in the order, the undecided cells; and at each, the cost of its rule.
        states, costs = self._follow(order, self._cells.everything)
        tries = min(_MOVE_TRIES, _MOVE_TRIES_A_PAIR * self._n**2)
        while tries > 0 and self._n > 2:
            source = rng.randrange(self._n)
            target = rng.randrange(max(source - 30, 0), min(source + 31, self._n))
            start, stop = min(source, target), max(source, target) + 1
            moved = order[start:stop]
            moved.insert(target - start, moved.pop(source - start))
            new_states, new_costs = self._follow(moved, states[start])
            while new_states[-1] != states[stop]:
                more_states, more_costs = self._follow(order[stop : stop + 8], new_states.pop())
                new_states += more_states
                new_costs += more_costs
                stop += len(more_costs)
            tries -= 1 + len(new_costs) - new_costs.count(0)
            if sum(new_costs) <= sum(costs[start:stop]):
                order[start : start + len(moved)] = moved
                states[start : stop + 1], costs[start:stop] = new_states, new_costs

    def _follow(self, cells: Sequence[int], undecided: int) -> tuple[list[int], list[int]]:
        states, costs = [undecided], []
        for cell in cells:
            cost = 0
            if undecided >> cell & 1:
                _, cost, decided = self._rule(cell, undecided)
                undecided ^= decided
            states.append(undecided)
            costs.append(cost)
        return states, costs
