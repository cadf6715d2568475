"""What two models decide differently: on every possible row, and then on data."""

from typing import TYPE_CHECKING

from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.model.core import RuleModel
from treerules.model.regions.changes import Comparison
from treerules.model.regions.space import Space
from treerules.review.diff.difference import Difference
from treerules.review.diff.terms import term_changes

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
    comparison, terms = Comparison(old, new), tuple(term_changes(old, new))
    columns = comparison.columns
    if old.scorecards or new.scorecards:
        columns = Space(*((model.schema, model.all_rules) for model in (old, new))).columns
    # The deciding rules are compared at equal scores, which means nothing unless both have the same ones.
    changes, complete = comparison.changes() if {*old.schema.scores} == {*new.schema.scores} else ([], False)
    impact = None
    if data is not None:
        from treerules.review.diff.counting import count_changes

        impact = count_changes(old, new, columns, changes, data, target, weight, options)
    return Difference(old, new, columns, tuple(changes), complete and not terms, impact, terms)
