"""Learning from rows in memory, with any algorithm."""

from collections.abc import Iterator
from dataclasses import replace

from treerules.feedback import collecting_notes, progress
from treerules.learn.folds import Dealer
from treerules.learn.settings import Settings
from treerules.learn.source import LARGE, MemorySource
from treerules.learn.trees import TreeLearner
from treerules.model.core import RuleModel
from treerules.model.table import Dataset

_N_REFITS = 5
# From this many rows up, one refit without a fifth of them is precise enough.
_ONE_REFIT = LARGE // 5


def fit(data: Dataset, settings: Settings, validation: Dataset | None = None) -> RuleModel:
    if settings.algorithm == "rules":
        from treerules.learn.rule_list.learner import fit_rule_list

        return fit_rule_list(data, settings)
    return TreeLearner(MemorySource(data, settings, validation), settings).fit()


def refits(
    data: Dataset, settings: Settings, validation: Dataset | None = None
) -> tuple[str, Iterator[tuple[RuleModel, Dataset]]]:
    """The name of the method, and the whole learner, pruning included, run again without some of the rows."""
    unit = min(1.0, data.total_weight / data.table.n_rows)
    scaled = data if data.weights is None else replace(data, weights=data.weights / unit)
    dealer = Dealer(scaled, settings.seed + 1)
    once = scaled.total_weight >= _ONE_REFIT
    parts = [dealer.holdout(1 / _N_REFITS)] if once else list(dealer.folds(_N_REFITS))

    def run() -> Iterator[tuple[RuleModel, Dataset]]:
        for number, held in enumerate(parts, 1):
            progress(f"Scoring on held-out rows: refit {number} of {len(parts)}")
            with collecting_notes(show=False):
                model = fit(
                    data.weighted((dealer.weights - held) * unit), replace(settings, curve=False), validation
                )
            yield model, data.weighted(held * unit)

    return "a holdout of 20%" if once else f"{len(parts)}-fold cross-validation", run()
