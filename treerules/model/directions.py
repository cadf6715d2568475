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
_FLAGS = (("0", "1"), ("false", "true"), ("no", "yes"))


def higher_is_worse(model: RuleModel, card: Scorecard, adverse: Label | None = None) -> bool:
    """Whether a higher score leads to the `adverse` outcome: by its odds, or by the rules that test it.

    If none is named, it is one such as "decline", "default" or 1. Failing that, nothing changes.
    """
    if adverse is None:
        adverse = _usual_adverse(model)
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


def _usual_adverse(model: RuleModel) -> Label | None:
    classes = model.schema.classes
    for outcome in (*classes, *(rule.outcome for rule in model.rules)):
        if isinstance(outcome, str) and outcome.lower().startswith(_ADVERSE):
            return outcome
    words = {str(label).lower(): label for label in classes}
    return next((words[yes] for no, yes in _FLAGS if words.keys() == {no, yes}), None)


def oriented(model: RuleModel, adverse: Label) -> RuleModel:
    """The model whose scores count against a row where they lead to this class."""
    if not model.scorecards:
        return model
    cards = (
        replace(card, higher_is_worse=higher_is_worse(model, card, adverse)) for card in model.scorecards
    )
    return replace(model, scorecards=tuple(cards))
