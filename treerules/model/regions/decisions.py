"""Ordered boxes with outcomes, of which the first that holds a row decides it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from treerules.model.regions.bitsets import below, members
from treerules.model.regions.boxes import Boxes
from treerules.model.regions.space import Box, Space, intersection
from treerules.model.rule import Rule
from treerules.model.schema import Schema, value_text


class Ruled(Protocol):
    """The parts of a model that the algebra reads."""

    @property
    def schema(self) -> Schema: ...

    @property
    def rules(self) -> Sequence[Rule]: ...


@dataclass(frozen=True, slots=True)
class Entry:
    """One alternative of a rule.

    Attributes:
        outcome: As text, so that 1 and 1.0 agree and 1 and TRUE do not. None is "no rule decides".
        rule: The rule's position in its model.
    """

    box: Box
    outcome: str | None
    rule: int


def entries(space: Space, rules: Sequence[Rule], side: int = 0) -> list[Entry]:
    """Every alternative in order. The last holds all rows, even where the rules have no `ELSE`."""
    found = [
        Entry(space.box(alternative, side), value_text(rule.outcome), position)
        for position, rule in enumerate(rules)
        for alternative in rule.alternatives
    ]
    return found if rules and rules[-1].is_else else [*found, Entry({}, None, len(rules))]


class Decisions(Boxes):
    """One or more lists of entries, numbered through.

    Attributes:
        sides: The entries of each list.
        with_outcome: The entries that have each outcome.
    """

    def __init__(self, space: Space, *lists: Sequence[Entry]) -> None:
        joined = [entry for side in lists for entry in side]
        super().__init__(space, [entry.box for entry in joined])
        self.outcomes = [entry.outcome for entry in joined]
        self.rules = [entry.rule for entry in joined]
        self.with_outcome: dict[str | None, int] = {}
        for position, outcome in enumerate(self.outcomes):
            self.with_outcome[outcome] = self.with_outcome.get(outcome, 0) | 1 << position
        self._last_reached: dict[int, Box] = {}
        self.sides: list[int] = []
        for side in lists:
            self.sides.append(below(len(side)) << sum(self.sides).bit_length())

    @classmethod
    def of_rules(cls, schema: Schema, rules: Sequence[Rule]) -> "Decisions":
        space = Space((schema, rules))
        return cls(space, entries(space, rules))

    @classmethod
    def of_models(cls, *models: Ruled) -> "Decisions":
        space = Space(*((model.schema, model.rules) for model in models))
        return cls(space, *(entries(space, model.rules, side) for side, model in enumerate(models)))

    def reaches(self, position: int, box: Box) -> bool:
        """Whether some row of `box` gets past every entry before `position`."""
        earlier = below(position)
        # Questions about one entry differ in a bound or two, so the last answer is a good place to look.
        if (last := self._last_reached.get(position)) is not None:
            near = {axis: mask or box[axis] for axis, mask in intersection(last, box).items()}
            if self.escape(near, earlier) is not None:
                return True
        if (found := self.escape(box, earlier)) is not None:
            self._last_reached.setdefault(position, found)
        return found is not None

    def without_idle_end(self, side: int) -> int:
        """The entries `side` without their last, which meets every box, if no row gets that far."""
        others = side ^ (1 << side.bit_length() - 1)
        return others if self.escape({}, others) is None else side

    def contenders(self, box: Box, side: int) -> int:
        """The entries of `side` that meet `box`, up to the first that holds all of it."""
        whole = side & self.containing(box)
        return side & self.meeting(box) & (whole ^ (whole - 1))

    def stray(self, box: Box, outcome: str | None, side: int, taken: int = 0) -> Box | None:
        """A part of `box`, outside the boxes `taken`, to which the entries `side` give another outcome."""
        contenders = self.contenders(box, side)
        agreeing = contenders & self.with_outcome.get(outcome, 0)
        for position in members(contenders ^ agreeing):
            found = self.escape(intersection(box, self[position]), taken | agreeing & below(position))
            if found is not None:
                return found
        return None

    def pairs(self, old: int, new: int, *, differing: bool) -> Iterator[tuple[int, int]]:
        """Each entry of `old` with each of `new` that decides some of its rows, or those that disagree."""
        hidden = 0
        for first in members(old):
            box, earlier = self[first], old & below(first)
            contenders = self.contenders(box, new) & ~hidden
            if differing:
                contenders &= ~self.with_outcome[self.outcomes[first]]
            hidden |= self.within(box)
            if contenders.bit_count() > 2 and self.escape(box, earlier) is None:
                continue
            for second in members(contenders):
                if self.escape(intersection(box, self[second]), earlier | new & below(second)) is not None:
                    yield first, second
