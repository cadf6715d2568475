"""The criterion, class weights and costs, applied to the statistics of nodes.

A node's statistics are its weight in each class or, in regression, its weight, mean and squared error.
A tally of held-out rows is alike, except that in regression it holds the weighted sums of the powers
0 to 2 of their distance from `Objective.center`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from treerules.errors import TreerulesError, suggestion
from treerules.feedback import option
from treerules.learn.settings import Settings
from treerules.model.schema import Floats, Ints, Kind, Schema, value_text

WEIGHT, MEAN, SQUARES = 0, 1, 2
N_POWERS = 3


@dataclass(frozen=True, eq=False)
class Objective:
    """The criterion, class weights, costs and constraints of one fit.

    Attributes:
        class_mass: What a row of each class weighs in growth: its class weight times its mean cost.
        losses: By true class, the loss of each outcome. Both are scaled to keep the table's total weight.
        direction: For each column, 1 or -1 if the outcome must rise or fall with it.
    """

    criterion: str
    class_mass: Floats
    losses: Floats
    direction: Ints
    center: float = 0.0

    @classmethod
    def of(cls, schema: Schema, totals: Floats, settings: Settings) -> Self:
        """`totals` is the table's weight in each class or, in regression, its weight and mean."""
        direction = _directions(schema, settings.monotonic_cst)
        if schema.is_regression:
            settings.check_regression()
            return cls("squared_error", np.ones(0), np.ones((0, 0)), direction, float(totals[MEAN]))
        if settings.criterion == "squared_error":
            raise TreerulesError(f"{option('criterion', 'squared_error')} needs a number target. Use gini.")
        losses = (
            _costs(schema, settings.costs) * class_weights(schema, totals, settings.class_weight)[:, None]
        )
        mass = losses.sum(axis=1) / (len(totals) - 1) if len(totals) > 1 else np.ones(1)
        scale = totals.sum() / (mass @ totals)
        return cls(settings.criterion or settings.method.criterion, mass * scale, losses * scale, direction)

    @property
    def is_regression(self) -> bool:
        return self.criterion == "squared_error"

    @cached_property
    def _ones(self) -> Floats:
        """A product sums short rows several times faster than `sum` does."""
        return np.ones(len(self.class_mass))

    @cached_property
    def _has_costs(self) -> bool:
        return not np.allclose(
            self.losses, (1 - np.eye(len(self.losses))) * self.class_mass[:, None], 1e-12, 0
        )

    @cached_property
    def is_constrained(self) -> bool:
        return bool(self.direction.any())

    @cached_property
    def weighs_classes(self) -> bool:
        return bool(np.any(self.class_mass != 1))

    def weight(self, stats: Floats) -> Floats:
        return stats[:, WEIGHT] if self.is_regression else stats @ self._ones

    def mass(self, stats: Floats) -> Floats:
        return stats[:, WEIGHT] if self.is_regression else stats @ self.class_mass

    def mean(self, stats: Floats) -> Floats:
        """The mean target or the weighted rate of the last class: what monotonic constraints bound."""
        return stats[:, MEAN] if self.is_regression else stats[:, -1] * self.class_mass[-1] / self.mass(stats)

    def is_mixed(self, stats: Floats) -> Any:
        return stats[:, SQUARES] > 0 if self.is_regression else (stats > 0) @ self._ones > 1

    def rates(self, stats: Floats) -> Floats:
        rates: Floats = stats * self.class_mass / np.maximum(self.mass(stats), 1e-300)[:, None]
        return rates

    def impurity(self, stats: Floats) -> Floats:
        """Each node's Gini index, entropy in bits or variance, times its mass."""
        if self.is_regression:
            return stats[:, SQUARES]
        rates = self.rates(stats)
        surprise = 1 - rates if self.criterion == "gini" else -np.log2(np.maximum(rates, 1e-300))
        impurity: Floats = self.mass(stats) * (rates * surprise).sum(axis=1)
        return impurity

    def outcome(self, stats: Floats) -> Floats:
        """The mean, or the position of the class with the least loss. Ties go to the first class."""
        if self.is_regression:
            return stats[:, MEAN]
        losses = (
            stats @ self.losses if self._has_costs else self.mass(stats)[:, None] - stats * self.class_mass
        )
        least = losses.min(axis=1, keepdims=True)
        outcome: Floats = np.argmax(losses <= least + 1e-12 * self.mass(stats)[:, None], axis=1).astype(
            np.float64
        )
        return outcome

    def loss(self, stats: Floats, tally: Floats) -> Floats:
        """What each node's outcome loses on the tallied rows."""
        if self.is_regression:
            return self.squared_errors(self.estimates(stats), tally)[:, 0]
        loss: Floats = (tally * self.losses.T[self.outcome(stats).astype(np.intp)]).sum(axis=1)
        return loss

    def row_losses(self, y: Floats, outcome: Floats) -> Floats:
        """What each row loses by an outcome."""
        if self.is_regression:
            return (y - outcome) ** 2
        return self.losses[y.astype(np.intp), outcome.astype(np.intp)]

    def estimates(self, stats: Floats) -> Floats:
        """Each node's class rates or, as one column, its mean."""
        return stats[:, MEAN, None] if self.is_regression else self.rates(stats)

    def squared_errors(self, estimates: Floats, tally: Floats) -> Floats:
        """What each of a node's `estimates` loses on the tallied rows: over classes, the Brier score."""
        if self.is_regression:
            shift, (weight, first, second) = self.center - estimates, tally.T[:, :, None]
            errors: Floats = second + shift * (2 * first + shift * weight)
        else:
            errors = tally * self.class_mass * (1 - 2 * estimates) + self.mass(tally)[:, None] * estimates**2
        return errors

    def powers(self, y: Floats) -> Floats:
        """What each row adds to a regression tally: shape (`N_POWERS`, rows)."""
        powers: Floats = np.vander(y - self.center, N_POWERS, increasing=True).T
        return powers


def require_modest(target: str, largest: float) -> None:
    """Scoring a split multiplies sums of the target and of weights, which must not overflow."""
    if largest > 1e60:
        raise TreerulesError(
            f'"{target}" reaches {largest:.3g}, which is too large to learn from; the limit is 1e60. '
            f"Rescale it or, if that is a code, declare it with {option('missing')}."
        )


def class_position(schema: Schema, label: object, name: str) -> int:
    """Find a class that an option names, by value or as text."""
    texts = [value_text(known) for known in schema.classes]
    for position, (known, text) in enumerate(zip(schema.classes, texts, strict=True)):
        if label in (known, text) or (isinstance(known, bool) and str(label).upper() == text):
            return position
    raise TreerulesError(
        f'{option(name)} names "{label}", which is not a class of {schema.target.name}. '
        + suggestion(str(label), texts)
    )


def class_weights(schema: Schema, totals: Floats, given: object) -> Floats:
    weights = np.ones(len(totals))
    if isinstance(given, Mapping):
        for label, weight in given.items():
            weights[class_position(schema, label, "class_weight")] = _amount(weight, "class_weight")
        if weights.min() == 0:
            raise TreerulesError(
                f"{option('class_weight')} must be above 0. To ignore a class, remove its rows."
            )
    elif isinstance(given, str) and given == "balanced":
        weights[totals > 0] = totals.sum() / len(totals) / totals[totals > 0]
    elif given is not None:
        raise TreerulesError(
            f'{option("class_weight")} must be "balanced" or a weight by class, not {given!r}.'
        )
    return weights


def _costs(schema: Schema, given: Any) -> Floats:
    n_classes = len(schema.classes)
    costs = 1 - np.eye(n_classes)
    if isinstance(given, Mapping):
        for pair, cost in given.items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise TreerulesError(f"Each key of costs must be a pair (actual, predicted), not {pair!r}.")
            costs[tuple(class_position(schema, label, "costs") for label in pair)] = _amount(cost, "costs")
    elif given is not None:
        matrix = np.array(given, object)
        if matrix.shape != costs.shape:
            raise TreerulesError(
                f"costs must have a row for each actual class and a column for each predicted one, "
                f"in this order: {', '.join(map(value_text, schema.classes))}."
            )
        costs = np.array([[_amount(cost, "costs") for cost in row] for row in matrix])
    # Taking the same amount from all of a class's costs changes no decision.
    costs -= np.diag(costs)[:, None]
    if costs.min() < 0 or (n_classes > 1 and costs.sum(axis=1).min() == 0):
        raise TreerulesError(f"In {option('costs')}, mistakes must cost more than the right answer.")
    return costs


def _amount(value: Any, name: str) -> float:
    if not isinstance(value, int | float | np.number) or not 0 <= value < np.inf:
        raise TreerulesError(f"{option(name)} takes numbers of at least 0, not {value!r}.")
    return float(value)


def _directions(schema: Schema, given: Any) -> Ints:
    directions = np.zeros(len(schema.columns), np.int64)
    if given is None:
        return directions
    name, names = option("monotonic_cst"), list(schema.positions)
    if not isinstance(given, Mapping):
        if np.shape(given) != directions.shape:
            raise TreerulesError(f"{name} needs one of 1, 0 and -1 for each of the {len(names)} columns.")
        given = dict(zip(names, given, strict=True))
    for column, direction in given.items():
        if column not in schema.positions:
            raise TreerulesError(
                f'{name} names "{column}", which is not a column. {suggestion(str(column), names)}'
            )
        if direction not in (-1, 0, 1):
            raise TreerulesError(f"{name} takes 1 (rising), -1 (falling) or 0, not {direction!r}.")
        if direction and not schema[column].kind.is_ordered:
            raise TreerulesError(
                f'{name} needs numbers or dates, but "{column}" holds categories. '
                f"If they have an order, give it with {option('ordered')}."
            )
        directions[schema.positions[column]] = direction
    if directions.any() and schema.target.kind is not Kind.NUMBER and len(schema.classes) > 2:
        raise TreerulesError(f"{name} needs a number target or two classes, not {len(schema.classes)}.")
    return directions
