"""Finishing a list on all the real rows: exact and readable thresholds, and nothing that does no work."""

from dataclasses import replace
from functools import reduce
from operator import and_

import numpy as np

from treerules.learn.objective import MEAN, Objective
from treerules.learn.rules.bins import ColumnBins
from treerules.learn.tree.criteria import SLACK
from treerules.model.conditions import Condition, Interval, Members
from treerules.model.predictor import list_predictor
from treerules.model.rule import Rule
from treerules.model.schema import Flags, Floats, Ints, Kind, Schema
from treerules.model.table import Dataset, Table
from treerules.model.thresholds import readable, roundest

Draft = list[list[Condition]]

# Each column is shuffled until about this many rows have been scored.
_SHUFFLED_ROWS = 20_000


class Polisher:
    """Works on a draft: each rule's conditions, one bound each, with `ELSE` left implicit."""

    def __init__(
        self, data: Dataset, objective: Objective, brier_share: float, min_support: float = 0.0
    ) -> None:
        """A row's loss is its Brier score by `brier_share`, and for the rest its error."""
        self._data, self._objective, self._min_support = data, objective, max(min_support - SLACK, 1e-300)
        self._brier_share = brier_share
        self._weights = data.row_weights
        self._all = np.ones(data.table.n_rows, bool)
        self._passing: dict[Condition, Flags] = {}

    def polished(self, draft: Draft, binnings: list[ColumnBins]) -> Draft:
        cuts = {binning.column.name: binning.cuts for binning in binnings}
        draft = self.trimmed(draft)
        for position, conditions in enumerate(draft):
            reaching, stakes = self._stakes(draft, position)
            for place, condition in enumerate(conditions):
                if isinstance(condition, Interval) and not (condition.any_value or condition.no_value):
                    rows = reaching & self._matching(conditions[:place] + conditions[place + 1 :])
                    conditions[place] = self._refined(condition, cuts[condition.column], rows, stakes)
        return self.trimmed(draft)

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

    def loss(self, draft: Draft) -> float:
        """What the list loses on the rows, with each rule's statistics counted from them."""
        positions = self._positions(draft)
        return float(self._weights @ self._row_losses(self._stats(positions, len(draft) + 1), positions))

    def shuffling_losses(self, draft: Draft, stats: Floats) -> Floats:
        """For each column, what rules with these statistics lose more when its values are shuffled."""
        table, rng = self._data.table, np.random.default_rng(0)
        rules = [Rule(1, (tuple(conditions),), 0) for conditions in draft]
        predictor, losses = list_predictor(rules, table.columns), np.zeros(len(table.columns))
        unshuffled = self._row_losses(stats, predictor.run(table))
        for _ in range(min(-(-_SHUFFLED_ROWS // table.n_rows), 20)):
            order = rng.permutation(table.n_rows)
            for column in np.unique(predictor.column):
                values = (*table.values[:column], table.values[column][order], *table.values[column + 1 :])
                positions = predictor.run(Table(table.columns, values, table.n_rows))
                losses[column] += self._weights @ (self._row_losses(stats, positions) - unshuffled)
        return np.maximum(losses, 0)

    def _row_losses(self, stats: Floats, positions: Ints) -> Floats:
        """What each row loses by the rule at its position."""
        objective, y = self._objective, self._data.y
        if objective.is_regression:
            return objective.row_losses(y, objective.outcome(stats)[positions])
        rates = objective.rates(stats)
        brier = objective.class_mass * (1 - 2 * rates + (rates**2).sum(axis=1, keepdims=True))
        errors = objective.losses.T[objective.outcome(stats).astype(np.intp)]
        losses: Floats = (errors + self._brier_share * (brier - errors))[positions, y.astype(np.intp)]
        return losses

    def _passes(self, condition: Condition) -> Flags:
        if condition not in self._passing:
            column = self._data.schema[condition.column]
            table = Table((column,), (self._data.table[column.name],), self._data.table.n_rows)
            self._passing[condition] = list_predictor([Rule(1, ((condition,),), 0)], [column]).run(table) == 0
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
        stats = self._stats(positions, len(draft) + 1)
        later = position + 1 + self._positions(draft[position + 1 :])
        losses = [self._row_losses(stats, rules) for rules in (np.full_like(later, position), later)]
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

    def trimmed(self, draft: Draft) -> Draft:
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
            return self.trimmed(draft[:-1])
        return draft

    def _refined(self, condition: Interval, cuts: Floats, rows: Flags, stakes: Floats) -> Interval:
        """The condition with its best threshold, given the rows that it alone decides."""
        kind, values = self._data.schema[condition.column].kind, self._data.table[condition.column]
        if condition.has_low:
            return replace(condition, low=refined_cut(condition.low, cuts, kind, values, rows, -stakes))
        return replace(condition, high=refined_cut(condition.high, cuts, kind, values, rows, stakes))


def refined_cut(
    cut: float, cuts: Floats, kind: Kind, values: Floats, rows: Flags, stakes: Floats, slack: float = 0.0
) -> float:
    """The best threshold between the `cuts` on either side of one, for some `rows` of a column.

    Args:
        stakes: What each row loses more below the threshold than above it.
        slack: How much a more readable threshold may lose.
    """
    index = int(np.searchsorted(cuts, cut))
    window = np.concatenate(([-np.inf], cuts, [np.inf]))[[index, index + 2]]
    rows = rows & ~np.isnan(values)
    distinct, group = np.unique(values[rows].astype(np.float64), return_inverse=True)
    if len(distinct) < 2:
        distinct, group = np.array([cut, np.nextafter(cut, np.inf)]), (values[rows] > cut).astype(np.intp)
    loss = np.bincount(group, stakes[rows], len(distinct)).cumsum()[:-1]
    own = int(np.searchsorted(distinct[1:-1], cut, "right"))
    loss[(distinct[1:] <= window[0]) | (distinct[:-1] > window[1])] = np.inf
    whole = bool(np.all(np.floor(values) >= values, where=~np.isnan(values)))
    gaps = np.flatnonzero(loss <= loss.min() + slack + 1e-9)
    gaps = gaps[np.argsort(np.abs(gaps - own), kind="stable")]
    if slack:
        return roundest(distinct[gaps], distinct[gaps + 1], whole, kind)
    return float(readable(distinct[gaps[:1]], distinct[gaps[:1] + 1], whole, [kind])[0])


def following_stand_ins(condition: Condition, schema: Schema) -> Condition:
    """The condition that treats missing values and new categories as their column's stand-ins."""
    column = schema[condition.column]
    if isinstance(condition, Members) and not condition.negated and column.other_as in condition.values:
        condition = replace(condition, values=frozenset(column.categories) - condition.values, negated=True)
    if column.missing_as is None:
        return condition
    return replace(condition, missing=condition.holds(column.missing_as))  # type: ignore[arg-type]
