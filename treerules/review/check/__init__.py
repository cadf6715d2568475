"""Finding the mistakes in a set of rules: exactly from their logic, and then on data."""

from typing import TYPE_CHECKING

from treerules.model.core import RuleModel
from treerules.review.check.findings import RECOUNT, Finding, Review, stale_text
from treerules.review.check.reasoning import Reasoning
from treerules.review.check.terms import TermReasoning

if TYPE_CHECKING:
    from treerules.data.options import ReadOptions

__all__ = ["Finding", "Review", "check"]


def check(model: RuleModel, data: object = None, *, options: "ReadOptions | None" = None) -> Review:
    """What is wrong with a model's rules, and what else a reviewer should know about them.

    Args:
        data: Rows to run the rules on, to find those that never fire. They need no target.
    """
    if model.link:
        remark = "An ensemble has no rules to check. For short ones: treerules extract MODEL DATA"
        return Review(model, (Finding("ensemble", remark, is_problem=False),), None)
    terms, reasoning = TermReasoning(model), Reasoning(model)
    findings = [
        *(Finding("doubtful", doubt) for doubt in model.doubts),
        *terms.findings(),
        *reasoning.findings(),
    ]
    if data is None:
        stale = (
            [Finding("stale-counts", f"{stale_text(model)}\n{RECOUNT}", is_problem=False)]
            if model.stale_counts
            else []
        )
        return Review(model, (*findings, *stale), None)

    from treerules.review.check.on_data import Firing

    firing = Firing(model, data, options)
    live = {model.rules[position].number for position in reasoning.live_rules - terms.unreached.keys()}
    return Review(model, (*findings, *firing.findings(live | terms.live_terms)), firing.n_rows)
