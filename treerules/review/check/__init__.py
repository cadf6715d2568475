"""Finding the mistakes in a set of rules: exactly from their logic, and then on data."""

from typing import TYPE_CHECKING

from treerules.model.core import RuleModel
from treerules.review.check.findings import RECOUNT, STALE, Finding, Review
from treerules.review.check.reasoning import Reasoning

if TYPE_CHECKING:
    from treerules.data.options import ReadOptions

__all__ = ["Finding", "Review", "check"]


def check(model: RuleModel, data: object = None, *, options: "ReadOptions | None" = None) -> Review:
    """What is wrong with a model's rules, and what else a reviewer should know about them.

    Args:
        data: Rows to run the rules on, to find those that never fire. They need no target.
    """
    reasoning = Reasoning(model)
    findings = [*(Finding("doubtful", doubt) for doubt in model.doubts), *reasoning.findings()]
    if data is None:
        stale = (
            [Finding("stale-counts", f"{STALE}\n{RECOUNT}", is_problem=False)] if model.stale_counts else []
        )
        return Review(model, (*findings, *stale), None)

    from treerules.review.check.on_data import Firing

    firing = Firing(model, data, options)
    return Review(model, (*findings, *firing.findings(reasoning.live_rules)), firing.n_rows)
