"""From fitted coefficients to a scorecard of whole points."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from treerules.learn.points.targets import Target
from treerules.learn.settings import Settings
from treerules.model.conditions import Alternative, Condition, Interval
from treerules.model.rule import Rule
from treerules.model.schema import Floats, Label, ScoreOutcome
from treerules.model.scorecard import Odds, Scorecard

BASE_SCORE, BASE_ODDS, PDO = 600.0, 50.0, 20.0
# Up to this unit, a number's points are written in full, and past it as a factor of the score.
_LARGEST_WRITTEN = 1000


@dataclass(frozen=True, eq=False)
class Solution:
    """Terms, fitted to a target.

    Attributes:
        design: A row of ones, and then for each term 1 where it matches a row of the table.
        coefficients: One for each row of `design`.
    """

    terms: list[Alternative]
    design: Floats
    coefficients: Floats
    target: Target

    def variances(self) -> Counter[str]:
        """For each column, its part of the variance of the terms that test it."""
        rates = self.design[1:] @ self.target.weights / self.target.weights.sum()
        parts = Counter[str]()
        for term, variance in zip(self.terms, self.coefficients[1:] ** 2 * rates * (1 - rates), strict=True):
            parts.update({test.column: variance / len(term) for test in term})
        return parts

    def of_classes(
        self, name: str, classes: tuple[Label, ...], positive: Label, settings: Settings
    ) -> Scorecard:
        """The score is 0 at even odds and rises with the risk, unless lenders' scaling is asked for."""
        odds = Odds(positive, 1.0, 0.0, PDO)
        if (settings.base_score, settings.base_odds, settings.pdo) != (None, None, None):
            at = BASE_SCORE if settings.base_score is None else settings.base_score
            scale = (settings.base_odds or BASE_ODDS, at, settings.pdo or PDO)
            odds = Odds(classes[1 - classes.index(positive)], *map(float, scale))
        points, start = self._rounded(-odds.slope(classes[1]))
        card = self._card(name, round(odds.even + start), points)
        return replace(card, higher_is_worse=odds.label == positive, odds=odds)

    def of_number(self, name: str, center: float, scale: float) -> tuple[Scorecard, ScoreOutcome]:
        """For a target that was fitted less `center` and over `scale`.

        Points are multiples of the largest power of ten that adds at most about 0.1% to the squared error.
        """
        values = self.target.values
        error = max(
            float(np.std(values - self.coefficients @ self.design)), 0.01 * float(np.std(values)), 1e-3
        )
        largest = abs(center) + scale * float(np.abs(self.coefficients).sum())
        least = max(scale * error * math.sqrt(0.06 / max(len(self.terms), 1)), largest * 1e-13, 1e-99)
        power = math.floor(math.log10(least))
        points, start = self._rounded(10.0**power / scale)
        start = round(center / 10.0**power + start)
        while power < 0 and not (points % 10).any() and not start % 10:
            points, start, power = points / 10, start // 10, power + 1
        factor = float(10 ** abs(power))
        if power < 0:
            return self._card(name, start, points), ScoreOutcome(name, over=factor)
        if factor > _LARGEST_WRITTEN:
            return self._card(name, start, points), ScoreOutcome(name, times=factor)
        return self._card(name, start * factor, points * factor), ScoreOutcome(name)

    def _rounded(self, unit: float) -> tuple[Floats, float]:
        """Each term's whole number of units, and the best start beside those, in units too."""
        points = np.rint(self.coefficients[1:] / unit)
        rest = replace(self.target, offset=unit * points @ self.design[1:])
        return points, float(rest.fitted(self.design[:1], self.coefficients[:1])[0]) / unit

    def _card(self, name: str, start: float, points: Floats) -> Scorecard:
        """Terms on one column stand together, the weightiest column first, and thresholds in order."""
        ranks = {column: rank for rank, (column, _) in enumerate(self.variances().most_common())}

        def place(test: Condition) -> tuple[int, float]:
            if isinstance(test, Interval) and not test.no_value:
                return ranks[test.column], test.low if test.has_low else test.high
            return ranks[test.column], math.inf

        pairs = zip(self.terms, points.tolist(), strict=True)
        terms = [(tuple(sorted(term, key=place)), int(own)) for term, own in pairs if own]
        terms.sort(key=lambda term: (ranks[term[0][0].column], len(term[0]), [*map(place, term[0])]))
        rules = (Rule(number, (term,), own) for number, (term, own) in enumerate(terms, 1))
        return Scorecard(name, int(start), tuple(rules))
