"""What a model answers for some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.model.core import RuleModel
from treerules.model.predictor import deciding, scores
from treerules.model.schema import Floats, Ints, Link
from treerules.model.scores import predicted_classes
from treerules.model.table import Table
from treerules.model.tree_sums import tree_sums


@dataclass(frozen=True, eq=False)
class Results:
    """Each array has one item a row.

    Attributes:
        positions: Of the deciding rule, in `model.rules`.
        scores: Whole numbers, by the score's name.
    """

    model: RuleModel
    positions: Ints
    scores: dict[str, Floats]

    @classmethod
    def of(cls, model: RuleModel, table: Table) -> "Results":
        found = tree_sums(model, table) if model.link else scores(model, table)
        return cls(model, deciding(model, table, found), found)

    @property
    def outputs(self) -> dict[str, NDArray[Any]]:
        """The scores as they are given out: whole points, or an ensemble's own numbers."""
        if self.model.link:
            return {card.name: self.scores[card.name] / card.over for card in self.model.scorecards}
        return {name: totals.astype(np.int64) for name, totals in self.scores.items()}

    @property
    def numbers(self) -> Ints:
        self.model.require_rules("Finding the deciding rule")
        return self.model.numbers.take(self.positions)

    @property
    def predictions(self) -> NDArray[Any]:
        predictions = self.model.outcomes.take(self.positions)
        for position, outcome in self.model.score_outcomes.items():
            np.copyto(predictions, outcome.of(self.scores[outcome.name]), where=self.positions == position)
        return predictions

    @property
    def y(self) -> Floats:
        """The predictions in the target's float form. An outcome that is no class is -1."""
        classes = self.model.schema.classes
        found = predicted_classes(self.model, classes)[self.positions] if classes else self.predictions
        return found.astype(np.float64)

    @property
    def probabilities(self) -> Floats:
        """Shape (rows, classes): by the scores, or else by the counts of the deciding rule."""
        if self.model.link in (Link.SHARES, Link.SOFTMAX):
            values = np.column_stack([*self.outputs.values()])
            if self.model.link is Link.SHARES:
                return values if self.model.picks_largest else np.hstack([1 - values, values])
            values = np.exp(values - values.max(axis=1, keepdims=True))
            return np.asarray(values / values.sum(axis=1, keepdims=True))
        if (card := self.model.calibrated) is None or card.odds is None:
            return self.model.probabilities.take(self.positions, axis=0)
        classes = self.model.schema.classes
        return np.column_stack([card.odds.probability(label, self.scores[card.name]) for label in classes])
