"""Each rule's figures and warnings. `evaluate` and the report both show these, and compute none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from treerules.model.core import RuleModel
from treerules.model.record import Assessment, Sample, Spread
from treerules.model.schema import Label, Outcome, ScoreOutcome
from treerules.model.scores import has_counts, predicted_classes, ratio, sample_of_counts

THIN = 30
"""A rule with fewer rows is thin: its precision may be off by about 17 points."""
MOSTLY = 0.5
# A change counts if chance cannot explain it and it is this large: in a rate, in standard deviations of the
# target, and as a factor of a rule's error or of its share of the rows.
_RATE_CHANGE, _MEAN_CHANGE, _FACTOR = 0.05, 0.25, 1.5
# Below this many rows, the normal interval of a mean is far too narrow to flag a rule by.
_FEW = 10
_Z = 1.959964

Span = tuple[float, float]


def wilson(hits: float, total: float) -> Span | None:
    """The 95% confidence interval of a rate."""
    if total <= 0:
        return None
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(max(hits * (1 - hits / total), 0) + _Z**2 / 4) / (total + _Z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


@dataclass(frozen=True)
class RuleFigures:
    """One rule on one sample of rows.

    Attributes:
        rates: The share of each class that occurs among its rows.
        precision: The share of its rows that were predicted correctly; None if its outcome is no class.
        interval: The 95% confidence interval of `precision`, or of `mean` in regression.
        lift: `precision` over the rate of the same class in the whole sample.
        agreement: The share of its rows to which refitted models gave the same outcome.
        missing_share: The share of its rows that a missing value brought, most often in `missing_column`.
    """

    rows: float
    share: float
    counts: tuple[float, ...]
    rates: dict[Label, float] = field(default_factory=dict)
    precision: float | None = None
    interval: Span | None = None
    lift: float | None = None
    agreement: float | None = None
    mean: float | None = None
    deviation: float | None = None
    mae: float | None = None
    missing_share: float | None = None
    missing_column: str | None = None


def rule_figures(model: RuleModel, sample: Sample, positions: Sequence[int]) -> list[RuleFigures]:
    """The figures of the rules at these positions."""
    totals = np.sum(sample.counts, axis=0).tolist()
    whole = sum(totals)
    predicted = None if model.schema.is_regression else predicted_classes(model, sample.scores.classes)

    def figures(position: int) -> RuleFigures:
        counts = sample.counts[position]
        rows = sum(counts)
        found = RuleFigures(rows, ratio(rows, whole) or 0.0, counts)
        if rows <= 0:
            return found
        if sample.by_missing:
            share, column = sample.by_missing[position] / rows, sample.missing_columns[position]
            found = replace(found, missing_share=share, missing_column=column or None)
        if predicted is None:
            return _with_mean(found, sample, position) if sample.means else found
        pairs = zip(sample.scores.classes, counts, strict=True)
        found = replace(found, rates={label: part / rows for label, part in pairs if part})
        if (label := predicted[position]) < 0:
            return found
        right = sample.right[position] if sample.right else counts[label]
        return replace(
            found,
            precision=right / rows,
            interval=wilson(right, rows),
            lift=None if sample.right else ratio(right / rows * whole, totals[label]),
            agreement=sample.agreed[position] / rows if sample.agreed else None,
        )

    return [figures(position) for position in positions]


def _with_mean(found: RuleFigures, sample: Sample, position: int) -> RuleFigures:
    mean, deviation = sample.means[position], sample.deviations[position]
    interval = None
    if mean is not None and deviation is not None and found.rows > 1:
        half = _Z * deviation / math.sqrt(found.rows - 1)
        interval = (mean - half, mean + half)
    return replace(found, mean=mean, deviation=deviation, interval=interval, mae=sample.errors[position])


def flags(
    outcome: Outcome | ScoreOutcome, counted: RuleFigures | None, checked: RuleFigures | None
) -> list[str]:
    """What a reader should know about one rule: any of "thin", "weaker", "unstable" and "missing"."""
    found = []
    if (known := counted or checked) and 0 < known.rows < THIN:
        found.append("thin")
    if counted and checked and _weaker(outcome, counted, checked):
        found.append("weaker")
    if checked and checked.agreement is not None and checked.agreement < MOSTLY:
        found.append("unstable")
    if any(side and (side.missing_share or 0) >= MOSTLY for side in (counted, checked)):
        found.append("missing")
    return found


def _weaker(outcome: Outcome | ScoreOutcome, counted: RuleFigures, checked: RuleFigures) -> bool:
    if counted.precision is not None and checked.precision is not None:
        fell = checked.precision <= counted.precision - _RATE_CHANGE
        return fell and _surely_below((checked.precision, checked.rows), (counted.precision, counted.rows))
    if checked.mean is None or not checked.interval or checked.rows < _FEW or isinstance(outcome, str):
        return False
    if counted.mae is not None and checked.rows >= THIN and (checked.mae or 0) > _FACTOR * counted.mae:
        return True
    if isinstance(outcome, ScoreOutcome):
        return False
    low, high = checked.interval
    beyond_chance = not (low <= outcome <= high or math.isclose(checked.mean, outcome))
    return beyond_chance and abs(checked.mean - outcome) > _MEAN_CHANGE * (checked.deviation or 0)


def _surely_below(lower: tuple[float, float], higher: tuple[float, float]) -> bool:
    """Whether Newcombe's 95% interval for the gap between two rates, each with its rows, excludes 0."""
    (small, n_small), (large, n_large) = lower, higher
    below, above = wilson(small * n_small, n_small), wilson(large * n_large, n_large)
    return bool(below and above and large - small > math.hypot(below[1] - small, large - above[0]))


def volume_moved(before: RuleFigures, now: RuleFigures, n_before: float, n_now: float) -> bool:
    """Whether a rule's share of the rows changed by much, and by more than chance explains."""
    lower, higher = sorted([(before.share, n_before), (now.share, n_now)])
    return higher[0] >= _FACTOR * lower[0] and _surely_below(lower, higher)


def stability_index(before: Sample, now: Sample) -> float:
    """The population stability index of rows over rules, or over the tenths of the first score.

    Half a row stands in where one side has none.
    """
    sizes = np.array([np.sum(sample.counts, axis=1) for sample in (before, now)])
    if compares_scores(before, now):
        values, weights = before.spreads[0].values, np.sum(before.spreads[0].counts, axis=1)
        edges = np.quantile(values, np.arange(1, 10) / 10, weights=weights, method="inverted_cdf")
        spreads = (sample.spreads[0] for sample in (before, now))
        sizes = np.array(
            [np.bincount(np.searchsorted(edges, s.values), np.sum(s.counts, 1), 10) for s in spreads]
        )
    sizes = sizes[:, sizes.sum(axis=0) > 0]
    old, new = np.where(sizes > 0, sizes, 0.5) / sizes.sum(axis=1, keepdims=True)
    return float(((new - old) * np.log(new / old)).sum())


def compares_scores(before: Sample, now: Sample) -> bool:
    """Whether both samples know the values of a score."""
    return all(sample.spreads and sample.spreads[0].values for sample in (before, now))


def missing_share(model: RuleModel, sample: Sample, label: Label) -> float:
    """Of all the rows that are predicted to be of this class, the share that a missing value brought."""
    if not sample.by_missing:
        return 0.0
    given = predicted_classes(model, [label]) == 0
    return ratio(np.array(sample.by_missing)[given].sum(), np.array(sample.counts)[given].sum()) or 0.0


def other_outcomes(model: RuleModel, sample: Sample) -> dict[Label, tuple[float, ...]]:
    """The class counts of the rows that got each outcome that is no class, such as "refer"."""
    if model.schema.is_regression:
        return {}
    sums: dict[Label, tuple[float, ...]] = {}
    for position in np.flatnonzero(predicted_classes(model, sample.scores.classes) < 0):
        outcome, counts = model.outcomes.item(position), sample.counts[position]
        sums[outcome] = tuple(np.add(sums.get(outcome, 0), counts).tolist())
    return sums


def current_assessment(model: RuleModel) -> Assessment:
    """The stored assessment if it is of these very rules; otherwise what their counts alone show."""
    stored = model.training.assessment if model.training else None
    if stored and stored.fingerprint == model.fingerprint and _fits(model, stored):
        return stored
    counted = None
    if has_counts(model) and all(term.counts for term in model.terms):
        spreads = tuple(
            card.spread or Spread(tuple(term.counts or () for term in card.terms))
            for card in model.scorecards
        )
        counted = sample_of_counts(model, model.schema.classes, model.counts, spreads)
    return Assessment(model.fingerprint, counted, recounted=bool(stored and stored.recounted))


def _fits(model: RuleModel, assessment: Assessment) -> bool:
    """Whether every table has the shape that the rules need. A model file may have been edited."""
    n_rules = len(model.numbers)
    for sample in filter(None, (assessment.counted, assessment.checked)):
        n_classes = len(sample.scores.classes)
        groups = (
            (sample.right, sample.agreed),
            (sample.means, sample.deviations, sample.errors),
            (sample.by_missing, sample.missing_columns),
        )
        if (
            (n_classes == 0) != model.schema.is_regression
            or [len(row) for row in sample.counts] != [n_classes or 1] * n_rules
            or [len(row) for row in sample.scores.confusion] != [n_classes] * n_classes
            or any({*map(len, group)} not in ({0}, {n_rules}) for group in groups)
            or len(sample.spreads) not in (0, len(model.scorecards))
            or not all(
                spread.fits(len(card.terms), n_classes or 1)
                for card, spread in zip(model.scorecards, sample.spreads, strict=False)
            )
            or np.min(sample.counts) < 0
            or not np.sum(sample.counts) > 0
        ):
            return False
    return True
