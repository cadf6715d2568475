"""Learning from rows in memory, with any algorithm."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

from treerules.feedback import collecting_notes, progress
from treerules.learn.ranks import as_ranks, has_levels, with_levels
from treerules.learn.settings import Settings
from treerules.learn.source import LARGE
from treerules.learn.validation.folds import Observations
from treerules.model.core import RuleModel
from treerules.model.risk import with_risk
from treerules.model.table import Dataset

_N_REFITS = 5
# From this many rows up, one refit without a fifth of them is precise enough.
_ONE_REFIT = LARGE // 5


def fit(data: Dataset, settings: Settings, validation: Dataset | None = None) -> RuleModel:
    """Learn a model with the algorithm that `settings` names."""
    rows = Observations.of(data, examine=settings.weighs_evidence)
    return with_risk(fit_observations(rows, settings, validation), settings.positive)


def fit_observations(rows: Observations, settings: Settings, validation: Dataset | None) -> RuleModel:
    """The same, for rows that were already examined. Each learner is imported only when it is used."""
    learner = import_module(f"treerules.learn.{settings.method.learner}")
    ranked = replace(rows, data=as_ranks(rows.data)) if has_levels(rows.data.schema) else rows
    return with_levels(learner.learn(ranked, settings, validation and as_ranks(validation)), rows.data)


def refits(
    rows: Observations, settings: Settings, validation: Dataset | None = None
) -> tuple[str, Iterator[tuple[RuleModel, Dataset]]]:
    """The name of the method, and the whole learner, pruning included, run again without some of the rows."""
    once, seed = rows.data.total_weight >= _ONE_REFIT, settings.seed + 1
    parts = [rows.holdout(1 / _N_REFITS, seed)] if once else list(rows.folds(_N_REFITS, seed))

    def run() -> Iterator[tuple[RuleModel, Dataset]]:
        for number, held in enumerate(parts, 1):
            progress(f"Scoring on held-out rows: refit {number} of {len(parts)}")
            with collecting_notes(show=False):
                model = fit_observations(rows.without(held), replace(settings, curve=False), validation)
            yield model, rows.in_user_weights(held)

    return "a holdout of 20%" if once else f"{len(parts)}-fold cross-validation", run()
