"""The size and validated score of a list or of points, at each cost of a condition."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from treerules.learn.objective import Objective
from treerules.learn.rules.sampling import SEARCH_ROWS
from treerules.learn.settings import Settings
from treerules.learn.validation.folds import Observations
from treerules.model.core import RuleModel
from treerules.model.record import CurvePoint
from treerules.model.results import Results

CURVE_COSTS = (32.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25)


class PricedLearner(Protocol):
    """A learner that has done the work which its models of every size share."""

    objective: Objective

    def fit(self, condition_cost: float) -> RuleModel: ...


Prepare = Callable[[Observations, Settings], PricedLearner]


def fit_with_curve(prepare: Prepare, rows: Observations, settings: Settings) -> RuleModel:
    """The model at the cost that `settings` give, with its curve if they ask for that."""
    learner = prepare(rows, settings)
    cost = 1.0 if settings.condition_cost is None else settings.condition_cost
    model = learner.fit(cost)
    if not settings.curve:
        return model
    assert model.training
    return replace(
        model, training=replace(model.training, curve=_curve(prepare, learner, rows, settings, cost))
    )


def _curve(
    prepare: Prepare, learner: PricedLearner, rows: Observations, settings: Settings, chosen: float
) -> tuple[CurvePoint, ...]:
    """The size of the model at each condition cost, and its score on rows held out of five refits."""
    costs, data, seed = sorted({*CURVE_COSTS, chosen}, reverse=True), rows.data, settings.seed
    losses, baseline, classes = np.zeros(len(costs)), 0.0, data.schema.classes
    for held in [rows.holdout(0.2, seed)] if data.table.n_rows > SEARCH_ROWS else rows.folds(5, seed):
        refit, test = prepare(rows.without(held), settings), data.weighted(held)
        weights = held[held > 0]
        baseline += weights.sum() if classes else weights @ (test.y - refit.objective.center) ** 2
        for index, cost in enumerate(costs):
            outcomes = Results.of(refit.fit(cost), test.table).y
            losses[index] += weights @ learner.objective.row_losses(test.y, outcomes)
    scores = (1 - losses / baseline).round(6).tolist() if baseline else [None] * len(costs)
    return tuple(
        CurvePoint(model.n_rules, model.n_conditions, score, cost, cost == chosen)
        for model, score, cost in zip(map(learner.fit, costs), scores, costs, strict=True)
    )
