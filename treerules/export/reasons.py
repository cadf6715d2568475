"""A model's reasons, lowered to lists that `predict` and every export read alike."""

from collections.abc import Sequence
from typing import NamedTuple

from treerules.errors import TreerulesError
from treerules.export.phrases import Phrases
from treerules.feedback import option
from treerules.model.core import RuleModel
from treerules.model.limits import MAX_REASONS
from treerules.model.program import ALWAYS, lowered_tests
from treerules.model.rule import Rule
from treerules.model.schema import value_text

N_REASONS = 4


class Reason(NamedTuple):
    """A text for the rows that match a rule or, if `for_others`, for those that do not."""

    text: str
    rule: Rule
    for_others: bool = False

    @property
    def is_certain(self) -> bool:
        return self.rule.alternatives == ALWAYS and not self.for_others


class Reasons(NamedTuple):
    """A row's reasons are those that apply to it, in this order, each text once.

    Attributes:
        by_rule: The positions of some deciding rules, with what comes first for the rows that they decide.
        terms: What follows for every row. A term can cost only its points, so all rows share one order.
    """

    by_rule: Sequence[tuple[Sequence[int], Sequence[Reason]]]
    terms: Sequence[Reason]

    @property
    def texts(self) -> list[str]:
        lists = (*(reasons for _, reasons in self.by_rule), self.terms)
        return list(dict.fromkeys(reason.text for reasons in lists for reason in reasons))


def has_reasons(model: RuleModel) -> bool:
    """Whether the model was made to give reasons, so that code exports give them unasked."""
    is_points = bool(model.scorecards) and not model.link
    return is_points or (not model.tree and any(rule.reason for rule in model.rules))


def check_count(n: object, name: str = "reasons") -> None:
    if isinstance(n, bool) or not hasattr(n, "__index__") or not 1 <= n <= MAX_REASONS:  # type: ignore[operator]
        raise TreerulesError(
            f"{option(name)} is how many reasons to give, from 1 to {MAX_REASONS}, not {n!r}."
        )


def lower_reasons(model: RuleModel) -> Reasons:
    """A rule with no `REASON` gives its conditions, unless it is `ELSE` or tests a score."""
    model.require_rules("Giving reasons")
    phrases, scores = Phrases(model), {card.name for card in model.scorecards}

    def reason(rule: Rule, for_others: bool = False) -> Reason:
        tests = [test for tests in rule.alternatives for test in tests]
        text = phrases.alone(tests[0]) if len(tests) == len(rule.alternatives) == 1 else phrases.rule(rule)
        text = rule.reason or (f"NOT ({text})" if for_others else text)
        return Reason(text, Rule(rule.number, lowered_tests(rule), rule.outcome), for_others)

    def certain(rule: Rule) -> Reason:
        return Reason(reason(rule).text, Rule(rule.number, ALWAYS, rule.outcome))

    alike: dict[object, list[int]] = {}
    for position, rule in enumerate(model.rules):
        # No other rule matches the rows of a leaf, or those of ELSE.
        alike.setdefault(position if model.tree or rule.is_else else value_text(rule.outcome), []).append(
            position
        )
    by_rule = []
    for positions in alike.values():
        rules = [model.rules[position] for position in positions]
        told = [rule for rule in rules if rule.reason or not (rule.is_else or rule.columns & scores)]
        if told:
            by_rule.append((positions, [*map(certain if len(rules) == 1 else reason, told)]))
    costs = sorted(
        (-abs(points), term.number, (points > 0) != card.higher_is_worse, term)
        for card in model.scorecards
        for term, points in zip(card.terms, card.points, strict=True)
        if points
    )
    terms = [reason(term, is_favourable) for _, _, is_favourable, term in costs]
    return Reasons(
        by_rule, [term for term in terms if not (term.for_others and term.rule.alternatives == ALWAYS)]
    )
