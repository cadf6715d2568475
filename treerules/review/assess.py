"""Honest scores for a model that has just been trained, stored with it so that a report needs no data."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from treerules.model.core import RuleModel
from treerules.model.figures import current_assessment
from treerules.model.record import Assessment, Sample
from treerules.model.results import Results
from treerules.model.schema import Floats, Ints
from treerules.model.scores import class_scores, predicted_classes, second_class_rates
from treerules.model.table import Dataset
from treerules.review.tally import Tally

Refit = tuple[RuleModel, Dataset]


def assess(
    model: RuleModel,
    data: Dataset | Iterable[Dataset] | None,
    *,
    test: Dataset | Iterable[Dataset] | None = None,
    trials: Iterable[Refit] = (),
    method: str = "",
) -> RuleModel:
    """The model, with its figures added to its record of training.

    Args:
        data: The training rows, whole or in batches, free of class weights. None uses the stored counts.
        test: Rows that training never saw.
        trials: Failing a test, refits of the whole learner, each with the rows that were held out from it.
        method: Where those rows came from, such as "5-fold cross-validation" or "test.csv".
    """
    assert model.training
    counted = current_assessment(model).counted if data is None else _measured(model, data)
    if test is not None:
        assessment = Assessment(model.fingerprint, counted, _measured(model, test), "test", method)
    else:
        assessment = Assessment(model.fingerprint, counted, _refitted(model, trials), "refit", method)
    return replace(model, training=replace(model.training, assessment=assessment))


def _measured(model: RuleModel, data: Dataset | Iterable[Dataset]) -> Sample | None:
    tally = Tally(model)
    for batch in [data] if isinstance(data, Dataset) else data:
        tally.add(batch)
    return tally.sample() if tally.n_rows else None


def _refitted(model: RuleModel, trials: Iterable[Refit]) -> Sample | None:
    """Held-out rows are grouped by the final rules, and judged by what the refitted models predicted."""
    tally, classes = Tally(model), model.schema.classes
    own = predicted_classes(model, classes) if classes else None
    right, agreed = np.zeros((2, len(model.numbers)))
    counts: list[Floats] = []
    predicted: list[Ints] = []
    rates: list[Floats] = []
    for refit, rows in trials:
        results = Results.of(refit, rows.table)
        if own is None:
            tally.add(rows, results.predictions.astype(np.float64))
            continue
        assert refit.schema.classes == rows.target.categories == classes
        final = tally.add(rows).positions
        by_rule = predicted_classes(refit, classes)
        answers, weights = by_rule[results.positions], 1.0 if rows.weights is None else rows.weights
        # Rows are counted by their rule or, where each has a probability of its own, one by one.
        groups = np.arange(len(answers)) if refit.calibrated else results.positions
        predicted.append(answers if refit.calibrated else by_rule)
        counts.append(rows.tally(groups, len(predicted[-1])))
        if len(classes) == 2:
            rates.append(
                results.probabilities[:, 1] if refit.calibrated else second_class_rates(refit.counts)
            )
        right += np.bincount(final, (answers == rows.y) * weights, len(right))
        agreed += np.bincount(final, (answers == own[final]) * weights, len(agreed))
    if not tally.n_rows:
        return None
    # The training sample, of the same rows, already says what missing values bring and how scores spread.
    sample = replace(tally.sample(), by_missing=(), missing_columns=(), spreads=())
    if own is None:
        return sample
    risk = np.concatenate(rates) if rates else None
    scores = class_scores(classes, np.concatenate(counts), np.concatenate(predicted), risk)
    return replace(sample, scores=scores, right=tuple(right.tolist()), agreed=tuple(agreed.tolist()))
