"""Findings that need no data: dead rules, idle conditions and overlaps."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from treerules.errors import closest
from treerules.export.phrases import Phrases
from treerules.model.conditions import Condition, Members
from treerules.model.core import RuleModel
from treerules.model.notation import literal_text, name_text
from treerules.model.regions.bitsets import below, lowest, members
from treerules.model.regions.decisions import Decisions
from treerules.model.regions.space import Box, intersection
from treerules.model.rule import Rule
from treerules.model.schema import Label
from treerules.review.check.findings import Finding
from treerules.review.check.gaps import else_was_idle, gaps
from treerules.review.phrasing import listed, rules_named

# Of this many covering rules or fewer, each is tested for whether it is needed.
_FEW_RULES = 8
# Misspellings are looked for among this many categories at most.
_FEW_CATEGORIES = 1_000


class Reasoning:
    """Each alternative of each rule is one entry of `Decisions`.

    Attributes:
        live_rules: The positions of the rules, `ELSE` apart, that some row can reach.
    """

    def __init__(self, model: RuleModel) -> None:
        self._model, self._phrases = model, Phrases(model)
        self._entries = entries = Decisions.of_models(model)
        self._space = entries.space
        self._alternatives = [
            tests for rule in model.rules if not rule.is_else for tests in rule.alternatives
        ]
        self._all = below(len(self._alternatives))
        self._live = sum(1 << spot for spot in members(self._all) if entries.reaches(spot, entries[spot]))
        self.live_rules = {entries.rules[spot] for spot in members(self._live)}

    def findings(self) -> Iterator[Finding]:
        yield from self._dead()
        for spot in members(self._live):
            yield from self._idle(spot)
        yield from gaps(self._model, self._phrases, self._entries)
        for rule in self._model.rules:
            yield from self._unseen(rule)
        yield from self._overlaps()

    def _rule(self, spot: int) -> Rule:
        return self._model.rules[self._entries.rules[spot]]

    def _numbers(self, spots: int) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self._rule(spot).number for spot in members(spots)))

    def _with_example(self, finding: Finding, box: Box) -> Finding:
        columns = tuple(self._space.columns[axis].name for axis in box)
        return replace(finding, example=self._space.row(box), columns=columns)

    def _dead(self) -> Iterator[Finding]:
        """One finding for a rule that is all dead, and otherwise one for each alternative that is."""
        groups: dict[tuple[int, int], list[int]] = {}
        for spot in members(self._all ^ self._live):
            position = self._entries.rules[spot]
            groups.setdefault((position, spot if position in self.live_rules else -1), []).append(spot)
        for (position, alone), spots in groups.items():
            number = self._model.rules[position].number
            subject = f"Rule {number}"
            if alone >= 0:
                alternative = self._phrases.alternative(self._alternatives[alone])
                subject = f"In rule {number}, the alternative {alternative}"
            possible = [spot for spot in spots if 0 not in self._entries[spot].values()]
            if possible:
                yield self._shadowed(subject, possible, whole=alone < 0)
            else:
                yield Finding("never-matches", f"{subject} can never match: {self._clash(spots[0])}.", number)

    def _clash(self, spot: int) -> str:
        axis = next(axis for axis, mask in self._entries[spot].items() if not mask)
        column = self._space.columns[axis]
        tests = tuple(test for test in self._alternatives[spot] if test.column == column.name)
        text, codes = f"no value meets {self._phrases.alternative(tests)}", column.missing_codes
        return f"{text} (missing codes: {listed(map(literal_text, codes))})" if codes else text

    def _shadowed(self, subject: str, spots: list[int], *, whole: bool) -> Finding:
        number, box = self._rule(spots[0]).number, self._entries[spots[0]]
        culprits = 0
        for spot in spots:
            culprits |= self._fewest(spot)
        others = tuple(other for other in self._numbers(culprits) if not whole or other != number)
        verb = "comes first and takes" if len(others) == 1 else "come first and together take"
        takers = (
            "the rule's other alternatives take" if others == (number,) else f"{rules_named(others)} {verb}"
        )
        finding = Finding(
            "shadowed", f"{subject} is shadowed: {takers} every row that it matches.", number, others
        )
        return self._with_example(finding, box)

    def _fewest(self, spot: int) -> int:
        """Earlier entries that cover this one: a single one if there is such."""
        box = self._entries[spot]
        if whole := self._entries.containing(box) & below(spot):
            return 1 << lowest(whole & self._live or whole)
        cover = self._entries.cover(box, below(spot))
        if cover.bit_count() <= _FEW_RULES:
            for other in reversed(list(members(cover))):
                if self._entries.escape(box, cover ^ 1 << other) is None:
                    cover ^= 1 << other
        return cover

    def _idle(self, spot: int) -> Iterator[Finding]:
        """A bound that its own rule implies is a slip. One that earlier rules imply may be for clarity."""
        number, space = self._rule(spot).number, self._space
        written = [
            (test, bound) for test in self._alternatives[spot] for bound in space.bounds([space.mask(test)])
        ]
        bounds = [bound for _, bound in written]
        implied = space.idle(bounds, lambda gained: True)
        for test, (axis, mask) in (written[place] for place in implied):
            cause = (
                "every row meets it" if mask == space.full[axis] else "the rule's other conditions imply it"
            )
            text = f"In rule {number}, {self._bound_text(test, axis, mask)} is idle: {cause}."
            yield Finding("idle-condition", text, number)
        # A tree's rules are meant to be read alone, even after an edit.
        if else_was_idle(self._model):
            return
        written = [item for place, item in enumerate(written) if place not in implied]
        for place in space.idle([bound for _, bound in written], partial(self._entries.reaches, spot)):
            test, (axis, mask) = written[place]
            text = f"In rule {number}, {self._bound_text(test, axis, mask)} is idle: "
            text += "earlier rules take every row that it turns away."
            yield Finding("idle-condition", text, number, is_problem=False)

    def _bound_text(self, test: Condition, axis: int, mask: int) -> str:
        """A condition, or the one of its two bounds that has this mask."""
        whole = self._space.mask(test)[1] == mask
        return self._phrases.condition(test if whole else self._space.axes[axis].condition(mask))

    def _unseen(self, rule: Rule) -> Iterator[Finding]:
        for name, label in named_categories(rule):
            column = self._model.schema[name]
            if label not in column.codes and label not in column.missing_codes:
                text = never_seen(rule, name, label, "training")
                known = [other for other in column.categories[:_FEW_CATEGORIES] if isinstance(other, str)]
                if isinstance(label, str) and (meant := closest(label, known)) is not None:
                    text += f" Did you mean {literal_text(meant)}?"
                yield Finding("unseen-category", text, rule.number)

    def _overlaps(self) -> Iterator[Finding]:
        """For each rule, the later ones with other outcomes that match some of its rows."""
        entries = self._entries
        by_rule: dict[int, list[tuple[int, int]]] = {}
        for spot in members(self._live):
            later = self._live & ~below(spot) & ~entries.with_outcome[entries.outcomes[spot]]
            if rivals := entries.meeting(entries[spot]) & later:
                by_rule.setdefault(entries.rules[spot], []).append((spot, rivals))
        for found in by_rule.values():
            spot, rivals = found[0]
            both = intersection(entries[spot], entries[lowest(rivals)])
            rule = self._rule(spot)
            others = tuple(dict.fromkeys(number for _, spots in found for number in self._numbers(spots)))
            outcome = self._phrases.outcome(rule.outcome)
            text = f"Rule {rule.number} ({outcome}) overlaps {rules_named(others)}, "
            text += "which has another outcome" if len(others) == 1 else "which have other outcomes"
            finding = Finding(
                "overlap", f"{text}. Rule {rule.number} comes first.", rule.number, others, is_problem=False
            )
            yield self._with_example(finding, both)


def never_seen(rule: Rule, column: str, label: Label, where: str) -> str:
    category = f"{literal_text(label)}, a category of {name_text(column)}"
    return f"Rule {rule.number} names {category} never seen in {where}."


def named_categories(rule: Rule) -> list[tuple[str, Label]]:
    """Each category that a rule names, with its column."""
    sets = (test for tests in rule.alternatives for test in tests if isinstance(test, Members))
    return list(dict.fromkeys((test.column, label) for test in sets for label in sorted(test.values)))
