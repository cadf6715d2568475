"""From the search's terms to those of a scorecard, with exact and readable thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treerules.learn.points.scaling import Solution
from treerules.learn.points.search import Fit
from treerules.learn.points.selection import believable
from treerules.learn.points.targets import Target
from treerules.learn.rules.bins import ColumnBins
from treerules.learn.rules.polish import following_stand_ins, refined_cut
from treerules.model.conditions import Condition, Interval, merged
from treerules.model.predictor import list_predictor
from treerules.model.rule import Rule
from treerules.model.schema import Flags, Floats, Ints, Schema
from treerules.model.table import Table

# For a rounder threshold, this much log likelihood may be lost, or this share of it.
_SLACK, _SLACK_SHARE = 0.15, 3e-5


@dataclass(frozen=True, eq=False)
class Finisher:
    """Works on the rows of the search. A term matches at least `least` of their `support`."""

    table: Table
    schema: Schema
    binnings: Sequence[ColumnBins]
    target: Target
    support: Floats
    least: float

    def finished(self, fit: Fit, signs: Ints) -> Solution:
        """The terms as conditions, fitted again. `signs` are those that their coefficients must have."""
        terms = [[self.binnings[column].condition(mask) for column, mask in term] for term in fit.terms]
        slack = max(_SLACK, _SLACK_SHARE * float(self.target.losses(fit.sums).sum()))
        design = np.array([self._matching(term) for term in terms], np.float64)
        for binning in self.binnings:
            name = binning.column.name
            for cut in sorted(
                {own for term in terms for test in term if (own := _cut(test, name)) is not None}
            ):
                terms = self._refined(terms, design, fit.coefficients, binning, cut, slack)
        kept, coefficients = believable(design, signs, self.target, fit.coefficients)
        tests = [
            merged(following_stand_ins(test, self.schema) for test in terms[place]) for place in kept[1:]
        ]
        return Solution(tests, design[kept], coefficients, self.target)

    def _matching(self, term: Sequence[Condition]) -> Flags:
        passes: Flags = list_predictor([Rule(1, (tuple(term),), 0)], self.table.columns).run(self.table) == 0
        return passes

    def _refined(
        self,
        terms: list[list[Condition]],
        design: Floats,
        coefficients: Floats,
        binning: ColumnBins,
        cut: float,
        slack: float,
    ) -> list[list[Condition]]:
        """Move one threshold in all the terms that have it, and bring their rows in `design` up to date."""
        name, values = binning.column.name, self.table[binning.column.name]
        using = [place for place, term in enumerate(terms) if any(_cut(test, name) == cut for test in term)]

        def moved(to: float) -> dict[int, list[Condition]]:
            return {
                at: [_moved(test, to) if _cut(test, name) == cut else test for test in terms[at]]
                for at in using
            }

        def rows(to: float) -> Floats:
            return np.array([*map(self._matching, moved(to).values())], np.float64)

        others = coefficients @ design - coefficients[using] @ design[using]
        below, above = (self.target.losses(others + coefficients[using] @ rows(to)) for to in (1e308, -1e308))
        # Only rows near the threshold can change sides, and sorting the others would take most of the time.
        index = int(np.searchsorted(binning.cuts, cut))
        low, high = np.concatenate(([-np.inf] * 2, binning.cuts, [np.inf] * 2))[[index, index + 4]]
        near = (low <= values) & (values <= high)
        best = refined_cut(cut, binning.cuts, binning.column.kind, values, near, below - above, slack)
        sizes = (matched := rows(best)) @ self.support
        if np.minimum(sizes, self.support.sum() - sizes).min() < self.least:
            return terms
        design[using], changed = matched, moved(best)
        return [changed.get(place, term) for place, term in enumerate(terms)]


def _cut(test: Condition, name: str) -> float | None:
    """The threshold of a condition, if it has one on this column."""
    if test.column != name or not isinstance(test, Interval) or test.any_value or test.no_value:
        return None
    return test.low if test.has_low else test.high


def _moved(test: Condition, cut: float) -> Condition:
    assert isinstance(test, Interval)
    return replace(test, low=cut) if test.has_low else replace(test, high=cut)
