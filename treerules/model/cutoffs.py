"""Moving the cut-off of a score that has odds."""

from dataclasses import replace

import numpy as np

from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.record import Spread
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Floats, Label


def with_score_cutoff(model: RuleModel, positive: Label, rate: float) -> RuleModel | None:
    """The model that predicts `positive` from this probability on. Knock-out rules stay.

    None unless the score has odds, and the last rules do nothing but turn that score into a class.
    """
    card, classes = model.calibrated, model.schema.classes
    if card is None or card.odds is None:
        return None
    first = next((place for place, rule in enumerate(model.rules) if card.name in rule.columns), -1)
    knock_outs, bands = model.rules[:first], model.rules[first:]
    if any(rule.columns - {card.name} or rule.outcome not in model.schema.target.codes for rule in bands):
        return None
    if card.odds.label == positive:
        test = Interval(card.name, low=float(np.ceil(card.odds.score_at(rate) - 1e-9)) + 0.0)
    else:
        test = Interval(card.name, high=float(np.floor(card.odds.score_at(1 - rate) + 1e-9)) + 0.0)

    def band(number: int, outcome: Label) -> Rule:
        old = next((rule for rule in bands if rule.outcome == outcome), else_rule(outcome))
        return replace(old, number=number, alternatives=((test,) if number else (),), counts=None)

    other, passed = classes[1 - classes.index(positive)], [test.holds(end) for end in card.reach]
    number = bands[0].number or max(rule.number for rule in model.all_rules) + 1
    rules = [band(number, positive)] * (passed[0] != passed[1]) + [
        band(0, positive if all(passed) else other)
    ]
    cut = replace(model, logic=(*knock_outs, *rules), stale_counts={})
    counts = counts_by_rule(cut, card.spread)
    return cut if counts is None else cut.with_counts(counts)


def counts_by_rule(model: RuleModel, spread: Spread | None) -> Floats | None:
    """Each deciding rule's counts, if they follow from the spread of the leading score alone."""
    assert model.leading
    if (
        spread is None
        or not spread.values
        or any(rule.columns - {model.leading.name} for rule in model.rules)
    ):
        return None
    counts = np.zeros((len(model.rules), len(spread.counts[0])))
    for value, row in zip(spread.values, spread.counts, strict=True):
        matches = (
            any(all(test.holds(value) for test in tests) for tests in rule.alternatives)  # type: ignore[arg-type]
            for rule in model.rules
        )
        counts[[*matches].index(True)] += row
    return counts
