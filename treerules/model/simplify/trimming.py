"""Dropping what an ordered list does not need, without changing its order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from treerules.model.conditions import Alternative
from treerules.model.core import RuleModel
from treerules.model.regions.bitsets import below, members
from treerules.model.regions.decisions import Decisions, Entry
from treerules.model.regions.space import Box, Space

# Trimming is optional, so past this many steps it keeps what it has.
_STEPS = 60_000


def tidy(model: RuleModel) -> RuleModel:
    """A list without the rules that no row can reach, or the bounds that turn no row away.

    Every possible row is decided by the same rule as before, so numbers and counts stay; but a rule that
    needs no condition becomes `ELSE`. A tree is left as it is: each of its rules is meant to be read alone.
    """
    if model.tree:
        return model
    decisions = Decisions.of_models(model)
    space = decisions.space
    kept: list[list[Alternative]] = [[] for _ in model.rules]
    alternatives = (alternative for rule in model.rules for alternative in rule.alternatives)
    for position, alternative in enumerate(alternatives):
        box, rule = decisions[position], decisions.rules[position]
        if model.rules[rule].is_else or decisions.reaches(position, box):
            needed = space.needed(box, partial(decisions.reaches, position))
            unchanged = needed == box and len(box) == len(alternative)
            kept[rule].append(alternative if unchanged else space.alternative(needed))
    rules = [
        replace(rule, alternatives=tuple(left)) for rule, left in zip(model.rules, kept, strict=True) if left
    ]
    for spot, last in enumerate(rules):
        if () in last.alternatives:
            rules[spot:] = [replace(last, number=0, alternatives=((),))]
            break
    return model if not rules or tuple(rules) == model.rules else replace(model, logic=tuple(rules))


def trimmed(space: Space, entries: Sequence[Entry]) -> list[Entry]:
    """The same outcomes, with no entry or bound that could go. The last entry must hold all rows."""
    trimmer = _Trimmer(space, entries)
    with trimmer.attempt(_STEPS):
        while trimmer.drop_entries() | trimmer.drop_bounds() | trimmer.join_entries():
            pass
    return [replace(entries[position], box=trimmer[position]) for position in members(trimmer.kept)]


class _Trimmer(Decisions):
    """Each method says whether it changed anything. The list is right after every single change."""

    def __init__(self, space: Space, entries: Sequence[Entry]) -> None:
        super().__init__(space, entries)
        self.kept = self.everything

    def _inner(self) -> Iterator[int]:
        return (position for position in range(self.kept.bit_length() - 1) if self.kept >> position & 1)

    def _matters(self, position: int, box: Box) -> bool:
        """Whether any outcome depends on whether the entry at `position` holds `box`."""
        earlier, later = self.kept & below(position), self.kept & ~below(position + 1)
        return self.stray(box, self.outcomes[position], later, earlier) is not None

    def drop_entries(self) -> bool:
        before = self.kept
        for position in self._inner():
            if not self._matters(position, self[position]):
                self.kept ^= 1 << position
        return self.kept != before

    def drop_bounds(self) -> bool:
        changed = False
        for position in self._inner():
            needed = self.space.needed(self[position], partial(self._matters, position))
            if needed != self[position]:
                self[position], changed = needed, True
            if not needed:
                self.kept &= below(position + 1)
        return changed

    def join_entries(self) -> bool:
        """Make one entry of two that differ on a single axis."""
        joined: set[int] = set()
        alike: dict[object, int] = {}
        for position in self._inner():
            for axis, mask in self[position].items():
                key = self.outcomes[position], axis, frozenset(self[position].items() - {(axis, mask)})
                first = alike.get(key)
                if first is not None and first not in joined and self._join(first, position, axis):
                    joined |= {first, position}
                    break
                alike[key] = position
        return bool(joined)

    def _join(self, first: int, second: int, axis: int) -> bool:
        mask = self[first][axis] | self[second][axis]
        if len(self.space.axes[axis].parts(mask)) > 1:
            return False
        # The entry moves up to the first, or the first moves down: either way, past those between them.
        between = self.kept & below(second) & ~below(first + 1)
        if not self._matters(first, self[second]):
            stays, goes = first, second
        elif self.stray(self[first], self.outcomes[first], between, self.kept & below(first)) is None:
            stays, goes = second, first
        else:
            return False
        self[stays] = self.space.joined({**self[first], axis: mask}.items())
        self.kept ^= 1 << goes
        return True
