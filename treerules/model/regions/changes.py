"""Where two models decide differently."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import islice
from operator import or_

from treerules.model.conditions import Alternative
from treerules.model.core import RuleModel
from treerules.model.regions.bitsets import below, lowest, members
from treerules.model.regions.boxes import Boxes
from treerules.model.regions.decisions import Decisions
from treerules.model.regions.space import Box, Row, contains, intersection
from treerules.model.schema import Column

# How many disagreeing pairs of alternatives to look for, and the budget for all but the first.
_MAX_PAIRS, _PAIR_STEPS = 1_000, 40_000
# How many regions to spell out exactly, in how many steps, and from how many pieces of one pair.
_MAX_EXACT, _EXACT_STEPS, _MAX_PIECES = 100, 20_000, 8

Pair = tuple[int, int]


@dataclass(frozen=True)
class Change:
    """A region whose rows go from one outcome to another. Regions may overlap.

    Attributes:
        pairs: Positions in the old and the new `rules` that decide its rows, the example's first.
            One past the end is "no rule".
        exact: Whether every row that meets the conditions changes so. If not, those of `pairs` do.
    """

    conditions: Alternative
    pairs: tuple[Pair, ...]
    exact: bool
    example: Row


def differing_row(a: RuleModel, b: RuleModel) -> Row | None:
    """A row on which two models give different outcomes; None proves that there is no such row."""
    comparison = Comparison(a, b)
    pair = next(comparison.disagreements, None)
    return None if pair is None else comparison.example(pair)


class Comparison:
    """Two models on one space.

    Attributes:
        columns: Those that either model uses, with the missing codes and stand-ins that both agree on.
        disagreements: Each pair of an old and a new entry that give some row different outcomes.
    """

    def __init__(self, old: RuleModel, new: RuleModel) -> None:
        self._both = both = Decisions.of_models(old, new)
        self._space = both.space
        self._old, self._new = map(both.without_idle_end, both.sides)
        self.columns: tuple[Column, ...] = both.space.columns
        self.disagreements = both.pairs(self._old, self._new, differing=True)

    def example(self, pair: Pair) -> Row:
        found = self._both.example(*self._shared(pair))
        assert found is not None
        return self._space.row(found)

    def changes(self) -> tuple[list[Change], bool]:
        """The regions that change, and whether they are all that do. No region means equivalent models."""
        pairs = list(islice(self.disagreements, 1))
        complete = False
        with self._both.attempt(_PAIR_STEPS):
            for pair in islice(self.disagreements, _MAX_PAIRS):
                pairs.append(pair)
            complete = len(pairs) <= _MAX_PAIRS
        regions: list[tuple[Box, Box]] = []
        spelt: set[Pair] = set()
        with self._both.attempt(_EXACT_STEPS):
            for pair in pairs:
                if len(regions) < _MAX_EXACT and self._spell(pair, regions):
                    spelt.add(pair)
        exact = [self._exact(*regions[spot]) for spot in self._needed([box for box, _ in regions])]
        return exact + self._outlined([pair for pair in pairs if pair not in spelt]), complete

    def _shared(self, pair: Pair) -> tuple[Box, int]:
        """The rows that both entries hold, and the entries that come before either."""
        first, second = pair
        earlier = self._old & below(first) | self._new & below(second)
        return intersection(self._both[first], self._both[second]), earlier

    def _outcomes(self, pair: Pair) -> tuple[str | None, str | None]:
        return self._both.outcomes[pair[0]], self._both.outcomes[pair[1]]

    def _spell(self, pair: Pair, regions: list[tuple[Box, Box]]) -> bool:
        """Add regions that hold a pair's rows, each with the piece it grew from, if the pieces are few."""
        remainder = self._both.remainder(*self._shared(pair))
        pieces = list(islice((part for box in remainder for part in self._space.parts(box)), _MAX_PIECES + 1))
        if len(pieces) > _MAX_PIECES:
            return False
        for piece in pieces:
            if not any(contains(box, piece) for box, _ in regions):
                regions.append((self._space.grown(piece, partial(self._stray, pair)), piece))
        return True

    def _stray(self, pair: Pair, box: Box) -> Box | None:
        """A part of `box` that does not change as the pair does."""
        before, after = self._outcomes(pair)
        found = self._both.stray(box, before, self._old)
        return self._both.stray(box, after, self._new) if found is None else found

    def _needed(self, regions: Sequence[Box]) -> list[int]:
        """The regions that the others do not cover. The wordiest are the first to go."""
        boxes = Boxes(self._space, regions)
        kept = boxes.everything
        with boxes.attempt(_EXACT_STEPS):
            for spot in sorted(members(kept), key=lambda spot: -self._space.size(boxes[spot])):
                if boxes.escape(boxes[spot], kept ^ 1 << spot) is None:
                    kept ^= 1 << spot
        return list(members(kept))

    def _exact(self, box: Box, piece: Box) -> Change:
        row = self._space.row(piece)
        holding = self._both.containing(
            {spot: axis.atom(row[axis.column.name]) for spot, axis in enumerate(self._space.axes)}
        )
        deciding = lowest(holding & self._old), lowest(holding & self._new)
        return Change(self._space.alternative(box), self._rules([deciding]), True, row)

    def _outlined(self, pairs: Sequence[Pair]) -> list[Change]:
        """One change for all the pairs that share an entry and outcomes, with conditions around them."""
        uses = Counter(entry for pair in pairs for entry in pair)
        groups: dict[object, list[Pair]] = {}
        for pair in pairs:
            groups.setdefault((max(pair, key=uses.__getitem__), self._outcomes(pair)), []).append(pair)
        return [
            Change(
                self._space.alternative(self._hull(group)), self._rules(group), False, self.example(group[0])
            )
            for group in groups.values()
        ]

    def _hull(self, pairs: Sequence[Pair]) -> Box:
        boxes = [self._both.narrowed(*self._shared(pair)) for pair in pairs]
        unions = {
            axis: reduce(or_, (box.get(axis, self._space.full[axis]) for box in boxes)) for axis in boxes[0]
        }
        return self._space.joined((axis, self._space.axes[axis].hull(mask)) for axis, mask in unions.items())

    def _rules(self, pairs: Sequence[Pair]) -> tuple[Pair, ...]:
        return tuple(dict.fromkeys((self._both.rules[old], self._both.rules[new]) for old, new in pairs))
