"""What two models decide differently: on every possible row, and then on data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.model.core import RuleModel
from treerules.model.program import conditions_of
from treerules.model.regions.changes import Comparison
from treerules.model.regions.space import Space
from treerules.model.rule import Rule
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
    has_trees = bool(old.link or new.link)
    comparison, terms = Comparison(old, new), () if has_trees else tuple(term_changes(old, new))
    columns = comparison.columns
    if old.scorecards or new.scorecards:
        columns = Space(*((model.schema, _tested(model)) for model in (old, new))).columns
    # The deciding rules are compared at equal scores, which means nothing unless both have the same ones.
    is_comparable = {*old.schema.scores} == {*new.schema.scores} and not has_trees
    changes, complete = comparison.changes() if is_comparable else ([], False)
    impact = None
    if data is not None:
        from treerules.review.diff.counting import count_changes

        impact = count_changes(old, new, columns, changes, data, target, weight, options)
    return Difference(old, new, columns, tuple(changes), complete and not terms, impact, terms)


def _tested(model: RuleModel) -> Sequence[Rule]:
    """Rules that name every column which the model uses."""
    if not model.link:
        return model.all_rules
    return [Rule(1, ((test,),), 0) for test in {test.column: test for test in conditions_of(model)}.values()]
