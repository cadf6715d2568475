"""Counting labelled rows by a score's values and terms, and fitting its odds to them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treerules.model.core import RuleModel
from treerules.model.predictor import matching
from treerules.model.record import Spread
from treerules.model.results import Results
from treerules.model.schema import Floats, Ints, Label
from treerules.model.scorecard import Odds, Scorecard, scorecard_fault
from treerules.model.scores import as_tuples, finite
from treerules.model.table import Dataset, sums_by
from treerules.model.thresholds import round_step, rounded

# In regression nearly every row has a score of its own, so they are counted in about this many bands.
_N_BANDS = 400
# An ensemble's score is counted only to rank rows.
_N_FINE_BANDS = 2**18
_SUMS = ("rows", "actual", "predicted")


class SpreadTally:
    """Running sums for one score: of each class's weight or, in regression, of `_SUMS`."""

    def __init__(self, model: RuleModel, card: Scorecard) -> None:
        self._model, self._card = model, card
        low, high = card.reach
        self._width = round_step((high - low) / _N_BANDS) if model.schema.is_regression else 1
        if model.link:
            self._width = max((high - low) // _N_FINE_BANDS, 1)
        self._by_value: dict[Label, dict[float, float]] = defaultdict(lambda: defaultdict(float))
        self._by_term: dict[Label, Floats] = defaultdict(lambda: np.zeros(len(card.terms)))

    def add(self, data: Dataset, results: Results) -> None:
        labels = data.target.categories or _SUMS
        amounts = [] if data.target.categories else [data.y, results.predictions]
        amounts = [values * data.row_weights for values in amounts]

        def sums(groups: Ints, n_groups: int) -> Floats:
            others = (sums_by(groups, values, n_groups) for values in amounts)
            return np.vstack([data.tally(groups, n_groups).T, *others])

        bands = results.scores[self._card.name] // self._width * self._width
        values, groups = np.unique(bands, return_inverse=True)
        for label, totals in zip(labels, sums(groups, len(values)).tolist(), strict=True):
            for value, total in zip(values.tolist(), totals, strict=True):
                self._by_value[label][value] += total
        for place, passes in enumerate(matching(self._model, self._card.terms, data.table)):
            for label, total in zip(labels, sums(passes.astype(np.intp), 2)[:, 1], strict=True):
                self._by_term[label][place] += total

    def spread(self, classes: Sequence[Label]) -> Spread:
        """The figures so far, for these classes or, with none, for a number."""
        labels = classes or _SUMS
        values = sorted({value for totals in self._by_value.values() for value in totals})
        counts = np.array([[self._by_value[label][value] for value in values] for label in labels]).T
        terms = np.column_stack([self._by_term[label] for label in labels])
        if classes:
            return Spread(as_tuples(terms), tuple(values), as_tuples(counts))
        with np.errstate(invalid="ignore"):
            means = (counts[:, 1] / counts[:, 0], counts[:, 2] / counts[:, 0], terms[:, 1] / terms[:, 0])
        sizes = as_tuples(terms[:, :1]), tuple(values), as_tuples(counts[:, :1])
        return Spread(*sizes, *(tuple(map(finite, each.tolist())) for each in means))


def with_spread(card: Scorecard, spread: Spread) -> Scorecard:
    """The scorecard with these counts."""
    terms = (replace(term, counts=counts) for term, counts in zip(card.terms, spread.terms, strict=True))
    return replace(card, terms=tuple(terms), spread=spread)


def with_fitted_odds(model: RuleModel) -> RuleModel:
    """The model, with the odds of its leading score fitted to that score's spread if it has two classes."""
    if (leading := model.leading) is None:
        return model
    odds = None
    if leading.spread and len(model.schema.classes) == 2:
        odds = _fitted_odds(leading.spread, model.schema.classes)
    fitted = replace(leading, odds=odds)
    if scorecard_fault(fitted, model.schema):
        fitted = replace(leading, odds=None)
    return replace(model, scorecards=tuple(fitted if card is leading else card for card in model.scorecards))


def _fitted_odds(spread: Spread, classes: Sequence[Label]) -> Odds | None:
    """Logistic regression with Platt's targets, which keep the slope finite if the classes lie apart."""
    values, counts = np.array(spread.values), np.array(spread.counts)
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    if len(values) < 2 or not totals.all():
        return None
    at, width = round(float(np.average(values, weights=sizes))), values[-1] - values[0]
    rows = totals * max(len(values) / totals.sum(), 1)
    rates = counts @ [1 / (rows[0] + 2), (rows[1] + 1) / (rows[1] + 2)] / np.maximum(sizes, 1e-300)
    design = np.vstack([np.ones(len(values)), (values - at) / width])
    intercept, slope = logistic_fit(design, rates, sizes / sizes.sum(), np.full(2, 1e-12), np.zeros(2))
    if abs(slope) < 1e-9 or abs(intercept) > 600:
        return None
    figures = np.array([math.exp(intercept * np.sign(slope)), math.log(2) * width / abs(slope)])
    odds, doubling = rounded(figures, 5).tolist()
    return Odds(classes[int(slope > 0)], odds, at, doubling)


def log_losses(log_odds: Floats, rates: Floats) -> Floats:
    """What each of `log_odds` loses on a row that is of the second class by this share."""
    losses: Floats = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))) - rates * log_odds
    return losses


def logistic(log_odds: Floats) -> Floats:
    rates: Floats = 1 / (1 + np.exp(-np.maximum(log_odds, -600)))
    return rates


def logistic_fit(
    design: Floats, rates: Floats, weights: Floats, ridge: Floats, start: Floats, offset: Floats | float = 0.0
) -> Floats:
    """Ridge logistic regression by damped Newton steps. `design` has shape (coefficients, rows)."""

    def loss(coefficients: Floats) -> float:
        return float(
            weights @ log_losses(coefficients @ design + offset, rates) + ridge @ coefficients**2 / 2
        )

    found, least = start, loss(start)
    for _ in range(50):
        fitted = logistic(found @ design + offset)
        gradient = design @ (weights * (rates - fitted)) - ridge * found
        scaled = design * np.sqrt(weights * fitted * (1 - fitted))
        step = np.linalg.solve(scaled @ scaled.T + np.diag(ridge), gradient)
        if gradient @ step < 1e-7 * least:
            return found + step
        while (tried := loss(found + step)) > least and gradient @ step > 1e-12:
            step = step / 2
        found, least = found + step, tried
    return found
