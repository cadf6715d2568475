"""A numbered collection of boxes, and the search for rows that some of them leave uncovered.

A set of boxes is a bitset of their positions, so one step of the search looks at all of them at once.
The question is as hard as satisfiability, so the search counts its steps and refuses past a budget.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, islice
from operator import xor

from treerules.errors import TreerulesError
from treerules.model.regions.bitsets import below, members, runs
from treerules.model.regions.space import Box, Space

# The budget of one search, and of all searches on one collection: a base, and more for each box.
SEARCH_STEPS, _SEARCH_STEPS_A_BOX = 80_000, 20
_TOTAL_STEPS, _TOTAL_STEPS_A_BOX = 200_000, 800
# The index holds a few bits for each box and atom.
_MAX_BITS = 1_200_000_000
# How long to look for a row that would be nicer than the one in hand.
_PATIENCE = 300
# How many boxes' bounds to compare before splitting on one. More save few steps.
_CUTS_TRIED = 4


class TooComplexError(TreerulesError):
    def __init__(self) -> None:
        super().__init__(
            "These rules overlap in too many ways to be analysed exactly. "
            "Use fewer rules, or rules that test fewer columns."
        )


class _Ranges:
    """The union of any slice of a list of sets: a segment tree."""

    def __init__(self, sets: list[int]) -> None:
        self._n = len(sets)
        self._nodes = nodes = sets + sets
        for node in range(self._n - 1, 0, -1):
            nodes[node] = nodes[2 * node] | nodes[2 * node + 1]

    def union(self, start: int, stop: int) -> int:
        found, start, stop = 0, start + self._n, stop + self._n
        while start < stop:
            if start & 1:
                found |= self._nodes[start]
            if stop & 1:
                found |= self._nodes[stop - 1]
            start, stop = (start + 1) >> 1, stop >> 1
        return found


class _AxisIndex(dict[int, tuple[int, int]]):
    """For a mask on one axis: the boxes that allow some atom of it, and those that exclude some atom."""

    def __init__(self, full: int, everything: int, capacity: int) -> None:
        self._full, self._everything, self._capacity = full, everything, capacity
        self._by_mask: dict[int, int] = {}
        self._ranges: tuple[_Ranges, _Ranges] | None = None

    def toggle(self, mask: int, position: int) -> None:
        """Add a box that has this mask, or take it out again."""
        self._by_mask[mask] = self._by_mask.get(mask, 0) ^ (1 << position)
        self._ranges = None
        self.clear()

    def __missing__(self, mask: int) -> tuple[int, int]:
        allowing, excluding = self._ranges = self._ranges or self._build()
        allow = exclude = 0
        for start, stop in runs(mask):
            allow |= allowing.union(start, stop)
            exclude |= excluding.union(start, stop)
        if len(self) > self._capacity:
            self.clear()
        self[mask] = allow, exclude
        return allow, exclude

    def _build(self) -> tuple[_Ranges, _Ranges]:
        steps = [0] * (self._full.bit_length() + 1)
        for mask, boxes in self._by_mask.items():
            for start, stop in runs(self._full ^ mask):
                steps[start] ^= boxes
                steps[stop] ^= boxes
        excluding = list(accumulate(steps[:-1], xor))
        return _Ranges([self._everything ^ boxes for boxes in excluding]), _Ranges(excluding)


class Boxes:
    """Numbered boxes, indexed by column so that those which meet a given box are found quickly.

    Attributes:
        on: By axis and then by mask, the boxes that allow some atom of it and those that exclude some.
        steps_left: What remains of the budget.
    """

    def __init__(self, space: Space, boxes: Sequence[Box]) -> None:
        self.space = space
        self.everything = below(len(boxes))
        if len(boxes) * sum(map(int.bit_length, space.full)) > _MAX_BITS:
            raise TreerulesError(
                f"{len(boxes):,} rules with this many thresholds are too many to analyse. "
                "About 30,000 is the most: prune the model, or limit its depth."
            )
        capacity = _MAX_BITS // (2 * len(boxes) * len(space.full) + 1)
        self.on = [_AxisIndex(full, self.everything, capacity) for full in space.full]
        self.steps_left = _TOTAL_STEPS + _TOTAL_STEPS_A_BOX * len(boxes)
        self._boxes: list[Box] = [{}] * len(boxes)
        self._empty = self._blamed = 0
        for position, box in enumerate(boxes):
            self[position] = box

    def __getitem__(self, position: int) -> Box:
        return self._boxes[position]

    def __setitem__(self, position: int, box: Box) -> None:
        for axis, mask in self._boxes[position].items() ^ box.items():
            self.on[axis].toggle(mask, position)
        self._boxes[position] = box
        self._empty = self._empty & ~(1 << position) | (0 in box.values()) << position

    @contextmanager
    def attempt(self, steps: int) -> Iterator[None]:
        """Optional work, which has a budget of its own and just stops where that runs out."""
        steps_left, self.steps_left = self.steps_left, steps
        try:
            with suppress(TooComplexError):
                yield
        finally:
            self.steps_left = steps_left

    def meeting(self, box: Box) -> int:
        """The boxes that share a row with `box`."""
        found = self.everything ^ self._empty
        for axis, mask in box.items():
            found &= self.on[axis][mask][0]
        return found

    def containing(self, box: Box) -> int:
        """The boxes that hold all of `box`."""
        others = 0
        for axis, full in enumerate(self.space.full):
            others |= self.on[axis][box.get(axis, full)][1]
        return self.everything ^ others

    def within(self, box: Box) -> int:
        """The boxes that `box` holds whole."""
        others = 0
        for axis, mask in box.items():
            others |= self.on[axis][self.space.full[axis] ^ mask][0]
        return self.everything ^ others

    def escape(self, box: Box, among: int) -> Box | None:
        """A part of `box` that meets none of the boxes `among`; None if they cover it."""
        return next(self.remainder(box, among), None)

    def quick_escape(self, box: Box, among: int, extra_steps: int = 0) -> Box | None:
        """As `escape`, but outside the budget, and None also where the answer is not soon found."""
        with self.attempt(_PATIENCE + extra_steps):
            return self.escape(box, among)
        return None

    def example(self, box: Box, among: int) -> Box | None:
        """As `escape`, but without needless missing values or unseen categories."""
        found = self.escape(box, among)
        if found is None or all(mask & self.space.axes[axis].ordinary for axis, mask in found.items()):
            return found
        return self.quick_escape(self.space.ordinary(box), among) or found

    def cover(self, box: Box, among: int) -> int:
        """Of the boxes `among`, which must cover `box`, those that the proof of it needs."""
        self._blamed = 0
        self.escape(box, among)
        return self._blamed

    def narrowed(self, box: Box, among: int) -> Box:
        """`box` without the slices that the boxes `among` cut right off."""
        box, live = dict(box), among & self.meeting(box)
        self._settle(box, live, self._exits(box, live))
        return box

    def remainder(self, box: Box, among: int) -> Iterator[Box]:
        """What the boxes `among` leave of `box`, as boxes that do not overlap."""
        if 0 in box.values():
            return
        live = among & self.meeting(box)
        if not live:
            yield box
            return
        stack = [(dict(box), live, self._exits(box, live))]
        floor = self.steps_left - SEARCH_STEPS - _SEARCH_STEPS_A_BOX * len(self._boxes)
        while stack:
            if self.steps_left < floor:
                raise TooComplexError
            box, live, exits = stack.pop()
            settled = self._settle(box, live, exits)
            if settled is None:
                continue
            live, tightest = settled
            if not live:
                yield box
                continue
            exits = {axis: kept for axis, boxes in exits.items() if (kept := boxes & live)}
            axis, inside = self._split(box, live, tightest, exits)
            for mask in (inside, box.get(axis, self.space.full[axis]) ^ inside):
                allow, exclude = self.on[axis][mask]
                stack.append(({**box, axis: mask}, live & allow, {**exits, axis: exclude}))

    def _exits(self, box: Box, live: int) -> dict[int, int]:
        """By axis, the live boxes that can be escaped by taking some of the atoms that `box` has on it."""
        return {
            axis: boxes
            for axis, full in enumerate(self.space.full)
            if (boxes := self.on[axis][box.get(axis, full)][1] & live)
        }

    def _settle(self, box: Box, live: int, exits: dict[int, int]) -> tuple[int, int] | None:
        """Narrow `box` and `exits` in place, until no live box can be escaped on just one axis.

        Returns the boxes that still meet it and those with the fewest exits, or None if it is covered.
        """
        while live:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise TooComplexError
            one = two = three = 0
            for boxes in exits.values():
                three |= two & boxes
                two |= one & boxes
                one |= boxes
            if closed := live & ~one:
                self._blamed |= closed & -closed
                return None
            forced = live & ~two
            if not forced:
                return live, live & ~three or live
            for axis, boxes in exits.items():
                if boxes & forced:
                    mask = box.get(axis, self.space.full[axis])
                    for position in members(boxes & forced & live):
                        if taken := mask & self._boxes[position][axis]:
                            mask ^= taken
                            self._blamed |= 1 << position
                    if not mask:
                        return None
                    box[axis] = mask
                    allow, exits[axis] = self.on[axis][mask]
                    live &= allow
        return 0, 0

    def _split(self, box: Box, live: int, tightest: int, exits: dict[int, int]) -> tuple[int, int]:
        """An axis, and some but not all of the atoms that `box` has on it."""
        n_live = live.bit_count()
        counts = {axis: boxes.bit_count() for axis, boxes in exits.items()}
        for axis, n_boxes in counts.items():
            if 8 * n_boxes >= 7 * n_live:
                mask = box.get(axis, self.space.full[axis])
                if (group := self._connected(axis, mask, exits[axis])) != mask:
                    return axis, group
        axis = max(exits, key=lambda axis: 8 * (exits[axis] & tightest).bit_count() + counts[axis])
        mask, index = box.get(axis, self.space.full[axis]), self.on[axis]
        some = islice(members(exits[axis] & tightest or exits[axis]), _CUTS_TRIED)
        cuts = [mask & self._boxes[position][axis] for position in some]
        return axis, min(cuts, key=lambda inside: (live & index[mask ^ inside][0]).bit_count())

    def _connected(self, axis: int, mask: int, among: int) -> int:
        """The atoms of `mask` that overlapping boxes link to the first box.

        A split there cuts no box in two. That finds the tree behind its leaves, in whatever order they are.
        """
        group, reached = 0, among & -among
        while reached and group != mask:
            self.steps_left -= reached.bit_count() // 16
            for position in members(reached):
                group |= self._boxes[position][axis] & mask
            among ^= reached
            reached = among & self.on[axis][group][0]
        return group
