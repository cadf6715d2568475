"""What two models decide differently: on every possible row, and then on data."""

from typing import TYPE_CHECKING

from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.model.core import RuleModel
from treerules.model.regions.changes import Comparison
from treerules.review.diff.difference import Difference

if TYPE_CHECKING:
    from treerules.data.options import ReadOptions

__all__ = ["Difference", "diff"]


def diff(
    old: RuleModel,
    new: RuleModel,
    data: object = None,
    *,
    target: str | None = None,
    weight: str | None = None,
    options: "ReadOptions | None" = None,
) -> Difference:
    """Compare what two models decide, whatever their form or order.

    Args:
        data: Rows to count the changes on. If they hold the actual outcomes, those are reported too.
        target: The column of actual outcomes, if it is not named as in the models.
        weight: A column that says how many rows each row stands for.
    """
    if data is None and (target or weight):
        raise TreerulesError(
            f"{option('target' if target else 'weight')} names a column of data. Give the data."
        )
    comparison = Comparison(old, new)
    changes, complete = comparison.changes()
    impact = None
    if data is not None:
        from treerules.review.diff.counting import count_changes

        impact = count_changes(old, new, comparison.columns, changes, data, target, weight, options)
    return Difference(old, new, comparison.columns, tuple(changes), complete, impact)
