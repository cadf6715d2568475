"""Running rules under review, which may still leave some rows undecided."""

from dataclasses import replace

from treerules.model.core import RuleModel
from treerules.model.rule import else_rule


def runnable(model: RuleModel) -> RuleModel:
    """The model with an `ELSE`, so that an undecided row gets the position one past its rules."""
    if model.has_else:
        return model
    return replace(model, logic=(*model.rules, else_rule(model.rules[-1].outcome)))
