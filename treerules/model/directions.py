"""Which end of a score is the adverse one."""

from dataclasses import replace

from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.schema import Label, value_text
from treerules.model.scorecard import Scorecard

# In typed rules that do not say which way their score points, an outcome that begins so is the adverse one.
_ADVERSE = (
    "bad",
    "block",
    "churn",
    "declin",
    "default",
    "denied",
    "deny",
    "fail",
    "fraud",
    "refus",
    "reject",
)


def higher_is_worse(model: RuleModel, card: Scorecard, adverse: Label | None = None) -> bool:
    """Whether a higher score leads to the `adverse` outcome: by its odds, or by the rules that test it.

    If none is named, it is one such as "decline" or "default". Where nothing tells, the score stays as it is.
    """
    if adverse is None:
        outcomes = (*model.schema.classes, *(rule.outcome for rule in model.rules))
        adverse = next((o for o in outcomes if isinstance(o, str) and o.lower().startswith(_ADVERSE)), None)
    if adverse is None:
        return card.higher_is_worse
    if card.odds and adverse in model.schema.target.codes:
        return card.odds.label == adverse
    bands = [
        (value_text(rule.outcome) == value_text(adverse), test.has_low)
        for rule in model.rules
        for tests in rule.alternatives
        for test in tests
        if test.column == card.name and isinstance(test, Interval) and test.has_low != test.has_high
    ]
    is_adverse, is_high = max(bands, key=lambda band: band[0], default=(True, card.higher_is_worse))
    return is_adverse == is_high


def oriented(model: RuleModel, adverse: Label) -> RuleModel:
    """The model whose scores count against a row where they lead to this class."""
    if not model.scorecards:
        return model
    cards = (
        replace(card, higher_is_worse=higher_is_worse(model, card, adverse)) for card in model.scorecards
    )
    return replace(model, scorecards=tuple(cards))
