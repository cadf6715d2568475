"""Finishing a list on all the real rows: exact and readable thresholds, and nothing that does no work."""

from dataclasses import replace
from functools import reduce
from operator import and_

import numpy as np

from treerules.learn.objective import MEAN, Objective
from treerules.learn.rule_list.bins import Binning
from treerules.model.conditions import Condition, Interval, Members
from treerules.model.flow import list_flow
from treerules.model.rule import Rule
from treerules.model.schema import Flags, Floats, Ints, Schema
from treerules.model.table import Dataset, Table
from treerules.model.thresholds import readable

Draft = list[list[Condition]]


class Polisher:
    """Works on a draft: each rule's conditions, one bound each, with `ELSE` left implicit."""

    def __init__(
        self, data: Dataset, objective: Objective, binnings: list[Binning], min_support: float
    ) -> None:
        self._data, self._objective, self._min_support = data, objective, max(min_support, 1e-300)
        self._cuts = {binning.column.name: binning.cuts for binning in binnings}
        self._weights = data.row_weights
        self._all = np.ones(data.table.n_rows, bool)
        self._passing: dict[Condition, Flags] = {}

    def polished(self, draft: Draft) -> Draft:
        draft = self._trimmed(draft)
        for position, conditions in enumerate(draft):
            reaching, stakes = self._stakes(draft, position)
            for place, condition in enumerate(conditions):
                if isinstance(condition, Interval) and not (condition.any_value or condition.no_value):
                    rows = reaching & self._matching(conditions[:place] + conditions[place + 1 :])
                    conditions[place] = self._refined(condition, rows, stakes)
        return self._trimmed(draft)

    def stats(self, draft: Draft) -> Floats:
        """The statistics of the rows that each rule decides, `ELSE` last. Squared errors are left at 0."""
        return self._stats(self._positions(draft), len(draft) + 1)

    def _stats(self, positions: Ints, n_rules: int) -> Floats:
        counts = self._data.tally(positions, n_rules)
        if not self._objective.is_regression:
            return counts
        stats = np.column_stack((counts, np.zeros((len(counts), 2))))
        sums = np.bincount(positions, self._weights * (self._data.y - self._objective.center), len(counts))
        stats[:, MEAN] = self._objective.center + sums / np.maximum(counts[:, 0], 1e-300)
        return stats

    def worth(self, draft: Draft) -> dict[str, float]:
        """For each column, what the list would lose without each of its conditions, added up."""
        worth: dict[str, float] = {}
        for position in range(len(draft)):
            for condition, loss in zip(draft[position], self._losses_without(draft, position), strict=False):
                worth[condition.column] = worth.get(condition.column, 0) + max(loss, 0)
        return worth

    def _passes(self, condition: Condition) -> Flags:
        if condition not in self._passing:
            column = self._data.schema[condition.column]
            table = Table((column,), (self._data.table[column.name],), self._data.table.n_rows)
            self._passing[condition] = list_flow([Rule(1, ((condition,),), 0)], [column]).run(table) == 0
        return self._passing[condition]

    def _matching(self, conditions: list[Condition]) -> Flags:
        return reduce(and_, map(self._passes, conditions), self._all)

    def _positions(self, draft: Draft) -> Ints:
        positions, left = np.zeros(self._data.table.n_rows, np.int16), self._all
        for conditions in draft:
            left = left & ~self._matching(conditions)
            positions += left
        return positions

    def _stakes(self, draft: Draft, position: int) -> tuple[Flags, Floats]:
        """The rows that reach a rule, and what each would lose more by it than by the rules after it."""
        positions = self._positions(draft)
        outcomes = self._objective.outcome(self._stats(positions, len(draft) + 1))
        later = outcomes[position + 1 + self._positions(draft[position + 1 :])]
        losses = [
            self._objective.row_losses(self._data.y, outcome) for outcome in (outcomes[position], later)
        ]
        return positions >= position, self._weights * (losses[0] - losses[1])

    def _losses_without(self, draft: Draft, position: int) -> list[float]:
        """What the list would lose without each of a rule's conditions, and then without the rule."""
        conditions, (reaching, stakes) = draft[position], self._stakes(draft, position)
        taken = reaching & self._matching(conditions)
        wider = (
            self._matching(conditions[:place] + conditions[place + 1 :]) for place in range(len(conditions))
        )
        losses = [float(stakes[reaching & rows & ~taken].sum()) for rows in wider]
        thin = self._weights[taken].sum() < self._min_support
        return [*losses, -np.inf if thin else -float(stakes[taken].sum())]

    def _trimmed(self, draft: Draft) -> Draft:
        """Drop, one at a time, the rules and conditions whose absence loses nothing."""
        position, n_unchanged = 0, 0
        while n_unchanged < len(draft):
            position %= len(draft)
            *without_condition, without_rule = self._losses_without(draft, position)
            place = int(np.argmin(without_condition))
            if without_rule <= 1e-9:
                del draft[position]
            elif without_condition[place] <= 1e-9:
                del draft[position][place]
                draft = draft if draft[position] else draft[:position]
            else:
                position, n_unchanged = position + 1, n_unchanged + 1
                continue
            n_unchanged = 0
        if draft and self._objective.weight(self.stats(draft))[-1] < self._min_support:
            return self._trimmed(draft[:-1])
        return draft

    def _refined(self, condition: Interval, rows: Flags, stakes: Floats) -> Interval:
        """The best threshold between the cuts on either side, given the rows that it alone decides."""
        column, cuts = self._data.schema[condition.column], self._cuts[condition.column]
        cut = condition.low if condition.has_low else condition.high
        index = int(np.searchsorted(cuts, cut))
        window = np.concatenate(([-np.inf], cuts, [np.inf]))[[index, index + 2]]
        all_values = self._data.table[column.name]
        values = all_values[rows].astype(np.float64)
        present = ~np.isnan(values)
        distinct, group = np.unique(values[present], return_inverse=True)
        if len(distinct) < 2:
            distinct, group = (
                np.array([cut, np.nextafter(cut, np.inf)]),
                (values[present] > cut).astype(np.intp),
            )
        sign = -1 if condition.has_low else 1
        loss = sign * np.bincount(group, stakes[rows][present], len(distinct)).cumsum()[:-1]
        own = int(np.searchsorted(distinct[1:-1], cut, "right"))
        loss[(distinct[1:] <= window[0]) | (distinct[:-1] > window[1])] = np.inf
        best = np.flatnonzero(loss <= loss.min() + 1e-9)
        gap = best[np.argmin(np.abs(best - own))]
        whole = bool(np.all(np.floor(all_values) >= all_values, where=~np.isnan(all_values)))
        clock = column.kind.has_clock
        cut = float(readable(distinct[gap : gap + 1], distinct[gap + 1 : gap + 2], whole, clock=clock)[0])
        return replace(condition, low=cut) if condition.has_low else replace(condition, high=cut)


def following_stand_ins(condition: Condition, schema: Schema) -> Condition:
    """The condition that treats missing values and new categories as their column's stand-ins."""
    column = schema[condition.column]
    if isinstance(condition, Members) and not condition.negated and column.other_as in condition.values:
        condition = replace(condition, values=frozenset(column.categories) - condition.values, negated=True)
    if column.missing_as is None:
        return condition
    return replace(condition, missing=condition.holds(column.missing_as))  # type: ignore[arg-type]
