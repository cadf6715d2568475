"""Overall scores of a classifier, from the class counts of groups of rows that were decided alike."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treerules.model.core import RuleModel
from treerules.model.record import Sample, Scores, Spread
from treerules.model.schema import Floats, Ints, Label, value_text


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def ratio(part: float, whole: float) -> float | None:
    return finite(float(part) / float(whole)) if whole > 0 else None


def has_counts(model: RuleModel) -> bool:
    return bool(model.counts.sum() > 0)


def predicted_classes(model: RuleModel, classes: Sequence[Label]) -> Ints:
    """For each rule, the position of its outcome in `classes`, or -1 if it is none of them."""
    # By text, since outcomes of mixed types have all become text.
    places = {value_text(label): place for place, label in enumerate(classes)}
    return np.array([places.get(value_text(outcome), -1) for outcome in model.outcomes.tolist()], np.intp)


def second_class_rates(counts: Floats) -> Floats:
    """What ranks groups of two classes by risk. A group with no rows takes the rate of the whole."""
    sizes = counts.sum(axis=1)
    overall = np.full(len(counts), ratio(counts[:, 1].sum(), sizes.sum()) or 0.0)
    rates: Floats = np.divide(counts[:, 1], sizes, out=overall, where=sizes > 0)
    return rates


def ranks_by_stored_counts(model: RuleModel, classes: Sequence[Label]) -> bool:
    """Whether the rules' order of risk was settled before the rows that it is judged on were seen."""
    return has_counts(model) and tuple(classes) == model.schema.classes


def risks(model: RuleModel, classes: Sequence[Label], counts: Floats) -> Floats:
    """Each rule's rate of the second of two classes: by its stored counts, or failing those by `counts`."""
    return second_class_rates(model.counts if ranks_by_stored_counts(model, classes) else counts)


def separation(counts: Floats, risk: Floats) -> tuple[float | None, float | None]:
    """AUC and KS. Groups of equal risk are one step of the curve."""
    steps = np.unique(risk, return_inverse=True)[1]
    good, bad = (np.bincount(steps, weights) for weights in counts.T)
    if not (good.sum() > 0 and bad.sum() > 0):
        return None, None
    good, bad = good / good.sum(), bad / bad.sum()
    auc = (bad * (np.cumsum(good) - good / 2)).sum()
    return float(auc), float(np.abs(np.cumsum(good) - np.cumsum(bad)).max())


def class_scores(classes: Sequence[Label], counts: Floats, predicted: Ints, risk: Floats | None) -> Scores:
    """The scores of groups with these `counts`, each of which was given one class and one risk."""
    judged = predicted >= 0
    confusion = np.zeros((len(classes), len(classes)))
    np.add.at(confusion.T, predicted[judged], counts[judged])
    actual = confusion.sum(axis=1)
    recalls = confusion.diagonal()[actual > 0] / actual[actual > 0]
    auc, ks = (None, None) if risk is None else separation(counts, risk)
    return Scores(
        n_rows=float(counts.sum()),
        classes=tuple(classes),
        confusion=as_tuples(confusion),
        accuracy=ratio(confusion.trace(), actual.sum()),
        baseline_accuracy=ratio(actual.max(), actual.sum()),
        balanced_accuracy=ratio(recalls.sum(), len(recalls)),
        baseline_balanced_accuracy=ratio(1, len(recalls)),
        auc=auc,
        ks=ks,
    )


def sample_of_counts(
    model: RuleModel, classes: Sequence[Label], counts: Floats, spreads: tuple[Spread, ...] = ()
) -> Sample:
    """All that follows from one row of counts for each rule, and the spread of each score."""
    if model.schema.is_regression:
        return Sample(Scores(float(counts.sum())), as_tuples(counts), spreads=spreads)
    risk = risks(model, classes, counts) if len(classes) == 2 and not model.scorecards else None
    scores = class_scores(classes, counts, predicted_classes(model, classes), risk)
    if len(classes) == 2 and (spread := leading_spread(model, spreads)):
        direction = 1 if second_class_rises(model, classes, spread) else -1
        auc, ks = separation(np.array(spread.counts), direction * np.array(spread.values))
        scores = replace(scores, auc=auc, ks=ks)
    return Sample(scores, as_tuples(counts), spreads=spreads)


def leading_spread(model: RuleModel, spreads: Sequence[Spread]) -> Spread | None:
    """That of the score which ranks rows, if its values were counted."""
    pairs = zip(model.scorecards, spreads, strict=False)
    return next((spread for card, spread in pairs if card is model.leading and spread.values), None)


def second_class_rises(model: RuleModel, classes: Sequence[Label], spread: Spread) -> bool:
    """Whether the second class grows likelier with the leading score: by its odds, or else by these rows."""
    if model.link:
        return model.schema.classes[1] == classes[1]
    if model.calibrated and model.calibrated.odds:
        return model.calibrated.odds.label == classes[1]
    return (separation(np.array(spread.counts), np.array(spread.values))[0] or 0.5) >= 0.5


def as_tuples(matrix: Floats) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))
