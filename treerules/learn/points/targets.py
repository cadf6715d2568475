"""What a sum of points is fitted to. Losses are negative log likelihoods, so one price suits every table."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from treerules.model.schema import Floats
from treerules.model.spreads import log_losses, logistic, logistic_fit


@dataclass(frozen=True, eq=False)
class Target:
    """A number with normal errors of variance 1.

    Attributes:
        weights: How much evidence each row is.
        ridge: The precision of the belief that a term's coefficient is near 0.
        offset: What is added to each row's sum.
    """

    values: Floats
    weights: Floats
    ridge: float
    offset: Floats | float = 0.0
    # No two terms' rows may be more closely correlated. A steep slope takes many steps close together.
    max_likeness: ClassVar[float] = 0.995

    def losses(self, sums: Floats) -> Floats:
        losses: Floats = self.weights * (self.values - self.offset - sums) ** 2 / 2
        return losses

    def slopes(self, sums: Floats) -> tuple[Floats, Floats]:
        """Each row's gradient, toward a lower loss, and its curvature."""
        return self.weights * (self.values - self.offset - sums), self.weights

    def fitted(self, design: Floats, start: Floats) -> Floats:
        """The best coefficients of the rows of `design`, the first of which is all ones."""
        weighted = design * self.weights
        return np.linalg.solve(
            weighted @ design.T + np.diag(self.ridges(len(design))), weighted @ (self.values - self.offset)
        )

    def constant(self) -> float:
        """The best sum for all rows alike."""
        return float(self.fitted(np.ones((1, len(self.values))), np.zeros(1))[0])

    def ridges(self, n_terms: int) -> Floats:
        """The ridge of each term. The first is the start, which is all but free."""
        return np.append(1e-9, np.full(n_terms - 1, self.ridge))


class RateTarget(Target):
    """The share of each row that is of the second class. Sums are log odds."""

    max_likeness: ClassVar[float] = 0.85

    def losses(self, sums: Floats) -> Floats:
        return self.weights * log_losses(sums + self.offset, self.values)

    def slopes(self, sums: Floats) -> tuple[Floats, Floats]:
        rates = logistic(sums + self.offset)
        return self.weights * (self.values - rates), self.weights * rates * (1 - rates)

    def fitted(self, design: Floats, start: Floats) -> Floats:
        return logistic_fit(design, self.values, self.weights, self.ridges(len(design)), start, self.offset)
