"""Findings on scores that need no data: dead and repeated terms, and bands that no score can reach."""

from collections.abc import Iterator

from treerules.model.conditions import Interval, is_possible
from treerules.model.core import RuleModel
from treerules.model.notation import name_text
from treerules.model.regions.bitsets import below
from treerules.model.regions.boxes import Boxes
from treerules.model.regions.space import Box, Space
from treerules.model.rule import Rule
from treerules.model.scorecard import Scorecard
from treerules.review.check.findings import Finding
from treerules.review.check.reasoning import Reasoning


class TermReasoning:
    """Each term is judged alone, since none can shadow another.

    Attributes:
        live_terms: The numbers of those that some row can match.
        unreached: The positions of the deciding rules that need a score which no row can have.
    """

    def __init__(self, model: RuleModel) -> None:
        self._model = model
        self._alone = {term: Reasoning(model.with_only(term)) for term in model.terms}
        self.live_terms = {term.number for term, reasoning in self._alone.items() if reasoning.live_rules}
        self.unreached = {
            position: card
            for card in model.scorecards
            for position, rule in enumerate(model.rules)
            if _is_beyond(rule, card)
        }

    def findings(self) -> Iterator[Finding]:
        for card in self._model.scorecards:
            for term in card.terms:
                yield from (found for found in self._alone[term].findings() if found.kind != "gap")
                if not term.outcome:
                    yield Finding("idle-term", f"Rule {term.number} adds 0, so it does nothing.", term.number)
            yield from self._repeats(card)
        for position, card in self.unreached.items():
            number, (low, high) = self._model.rules[position].number, card.reach
            text = f"Rule {number} can never match: {name_text(card.name)} lies from {low} to {high}."
            yield Finding("never-matches", text, number)

    def _repeats(self, card: Scorecard) -> Iterator[Finding]:
        space, firsts = Space((self._model.schema, card.terms)), dict[object, list[tuple[Rule, list[Box]]]]()
        for term in (term for term in card.terms if term.number in self.live_terms):
            boxes = [box for box in map(space.box, term.alternatives) if all(box.values())]
            if _covers(space, boxes, [{}]):
                text = f"Rule {term.number} matches every row. Put its points into the start of the score."
                yield Finding("idle-term", text, term.number)
                continue
            # Terms that match the same rows have the same atoms on each axis.
            alike = firsts.setdefault(_outline(space, boxes), [])
            first = next(
                (t for t, own in alike if _covers(space, own, boxes) and _covers(space, boxes, own)), None
            )
            if first:
                text = f"Rule {term.number} matches the same rows as rule {first.number}. Make them one."
                yield Finding("repeated-term", text, term.number, (first.number,))
            else:
                alike.append((term, boxes))


def _covers(space: Space, outer: list[Box], inner: list[Box]) -> bool:
    boxes = Boxes(space, outer)
    return all(boxes.escape(box, below(len(outer))) is None for box in inner)


def _outline(space: Space, boxes: list[Box]) -> frozenset[tuple[int, int]]:
    unions = dict.fromkeys(boxes[0], 0)
    for box in boxes:
        unions = {axis: union | box.get(axis, space.full[axis]) for axis, union in unions.items()}
    return frozenset(space.joined(unions.items()).items())


def _is_beyond(rule: Rule, card: Scorecard) -> bool:
    reach = Interval(card.name, *card.reach)
    return all(
        any(
            test.column == card.name and is_possible(test) and reach.intersect(test).no_value
            for test in tests
        )
        for tests in rule.alternatives
    )
