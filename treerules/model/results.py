"""What a model answers for some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.model.core import RuleModel
from treerules.model.predictor import deciding, scores
from treerules.model.schema import Floats, Ints
from treerules.model.table import Table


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
        found = scores(model, table)
        return cls(model, deciding(model, table, found), found)

    @property
    def numbers(self) -> Ints:
        return self.model.numbers.take(self.positions)

    @property
    def predictions(self) -> NDArray[Any]:
        predictions = self.model.outcomes.take(self.positions)
        for position, outcome in self.model.score_outcomes.items():
            np.copyto(predictions, outcome.of(self.scores[outcome.name]), where=self.positions == position)
        return predictions

    @property
    def probabilities(self) -> Floats:
        """Shape (rows, classes): by a score's odds, or else by the counts of the deciding rule."""
        if (card := self.model.calibrated) is None or card.odds is None:
            return self.model.probabilities.take(self.positions, axis=0)
        classes = self.model.schema.classes
        return np.column_stack([card.odds.probability(label, self.scores[card.name]) for label in classes])
