"""How the scores of two models differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from treerules.export.phrases import Phrases
from treerules.model.core import RuleModel
from treerules.model.digests import score_digest, term_key
from treerules.model.notation import name_text
from treerules.model.rule import Rule
from treerules.model.scorecard import Scorecard


@dataclass(frozen=True)
class TermChange:
    """A term that was added, removed or edited. With no `rule`, it is the start of the score.

    Attributes:
        old_condition: In full, with no stand-in. It is None, like the points, on a side that lacks the term.
    """

    score: str
    rule: int | None
    old_condition: str | None
    old_points: int | None
    new_condition: str | None
    new_points: int | None

    def __str__(self) -> str:
        score, old, new = name_text(self.score), self.old_points, self.new_points
        if self.rule is None:
            if old is None or new is None:
                return f"The score {score} is {'new' if old is None else 'gone'}."
            return f"The score {score} starts at {new}, not {old}."
        if old is None:
            return f"Rule {self.rule} is new: IF {self.new_condition} THEN ADD {new} TO {score}"
        if new is None:
            return f"Rule {self.rule} is gone: IF {self.old_condition} THEN ADD {old} TO {score}"
        if self.old_condition != self.new_condition:
            points = f"ADD {old}" + f" -> {new}" * (old != new)
            return (
                f"Rule {self.rule}: IF {self.old_condition} -> IF {self.new_condition}, {points} TO {score}"
            )
        codes = ", with other missing codes or spellings" * (old == new)
        return f"Rule {self.rule}: IF {self.new_condition} THEN ADD {old} -> {new} TO {score}{codes}"


def term_changes(old: RuleModel, new: RuleModel) -> Iterator[TermChange]:
    """None proves that every row has the same scores, whatever the order and numbers of the terms."""
    before, after = ({card.name: card for card in model.scorecards} for model in (old, new))
    for name in before | after:
        one, other = before.get(name), after.get(name)
        if one and other and score_digest(one, old.schema) == score_digest(other, new.schema):
            continue
        starts = [card.start if card else None for card in (one, other)]
        if starts[0] != starts[1]:
            yield TermChange(name, None, None, starts[0], None, starts[1])
        words = Phrases(old.schema), Phrases(new.schema)
        for was, now in _pairs(_keyed(old, one), _keyed(new, other)):
            sides = [
                (term and own.rule(term), term and term.outcome)
                for term, own in zip((was, now), words, strict=True)
            ]
            yield TermChange(name, (now or was).number, *sides[0], *sides[1])  # type: ignore[arg-type, union-attr]


def _keyed(model: RuleModel, card: Scorecard | None) -> dict[Rule, str]:
    return {term: term_key(term, model.schema) for term in (card.terms if card else ())}


def _pairs(old: dict[Rule, str], new: dict[Rule, str]) -> list[tuple[Rule | None, Rule | None]]:
    """The terms that changed. Those with the same conditions are paired first, then those of one number."""
    likenesses: list[Callable[[Rule, str], object]] = [
        lambda term, key: (key, term.outcome),
        lambda term, key: key,
        lambda term, key: (term.number, frozenset(term.columns)),
    ]
    pairs: list[tuple[Rule | None, Rule | None]] = []
    for is_change, likeness in enumerate(likenesses):
        waiting: dict[object, list[Rule]] = {}
        for term, key in old.items():
            waiting.setdefault(likeness(term, key), []).append(term)
        for term, key in [*new.items()]:
            if found := waiting.get(likeness(term, key)):
                was = found.pop(0)
                del old[was], new[term]
                pairs += [(was, term)] * bool(is_change)
    return [*pairs, *((term, None) for term in old), *((None, term) for term in new)]
