"""Checking an import against the estimator's own predictions, in case scikit-learn has changed."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

from treerules.errors import TreerulesError
from treerules.model.core import RuleModel
from treerules.model.mixtures import scored_rows
from treerules.model.regions.examples import row_text
from treerules.model.regions.rows import boundary_rows
from treerules.model.regions.space import Row
from treerules.model.results import Results
from treerules.model.schema import Kind, Value
from treerules.model.table import table_of_rows
from treerules.read.scikit.columns import missing_spellings, named_values
from treerules.read.scikit.pipelines import Inputs
from treerules.read.scikit.splits import by_source

# No more cells than this are tried.
_MOST_CELLS = 2_000_000
# scikit-learn refuses what a 32-bit float cannot hold, and a scaler may enlarge a value.
_LARGEST = 1e30
# As a share of the largest answer: far above what 32-bit sums lose, and far below the effect of a wrong leaf.
_TOLERANCE = 1e-4


def require_agreement(model: RuleModel, original: "Original") -> None:
    """Refuse a model that differs from the estimator on a row built from its rules."""
    rows = scored_rows(model) if model.scorecards else boundary_rows(model)
    rows = rows[:: len(rows) * original.n_inputs // _MOST_CELLS + 1]
    rows = [row for row in map(original.rounded, rows) if original.takes(row)]
    if not rows:
        return
    results = Results.of(model, table_of_rows(model.inputs, rows))
    # An ensemble's sums are rounded otherwise than its library's, so that a near tie may go either way.
    by_rates = bool(model.link) and not model.schema.is_regression
    ours = results.probabilities if by_rates else results.predictions
    try:
        theirs = original.predict(rows, "predict_proba" if by_rates else "predict")
    except Exception as error:
        raise TreerulesError(
            f"Cannot check the import, since the estimator's predict failed: {error}"
        ) from error
    slack = _TOLERANCE * np.abs(ours).max() if model.link else 0
    for row, our, their in zip(rows, ours.tolist(), theirs.tolist(), strict=True):
        if np.abs(np.subtract(our, their)).max() > slack if model.link else our != their:
            raise TreerulesError(
                f"Cannot import this estimator exactly. For {row_text(row)} it predicts {their!r}, and the "
                f"rules {our!r}. It uses something that treerules does not know. Please report it."
            )


class Original:
    """The estimator, which is given rows in the form that it was fitted on.

    Args:
        first: The estimator's first step.
    """

    def __init__(self, estimator: Any, first: Any, inputs: Inputs) -> None:
        columns, features, single = inputs.columns, by_source(inputs.features), inputs.single
        self._estimator, self._first, self._columns, self._features = estimator, first, columns, features
        self.n_inputs = inputs.n_inputs
        self._single = {columns[position].name for position in single}
        self._positions = {column.name: position for position, column in columns.items()}
        self._known = {at: dict.fromkeys(named_values(related)) for at, related in features.items()}
        self._accepted: dict[tuple[str, bool], bool] = {}

    def rounded(self, row: Row) -> Row:
        """The row as 32-bit columns would hold it."""
        with np.errstate(over="ignore"):
            return {
                name: float(np.float32(value)) if name in self._single and isinstance(value, float) else value
                for name, value in row.items()
            }

    def takes(self, row: Row) -> bool:
        """Whether the estimator answers for such a row. It may refuse missing values or new categories."""
        return all(self._takes(name, value) for name, value in row.items())

    def _takes(self, name: str, value: Value | None) -> bool:
        if isinstance(value, float) and abs(value) > _LARGEST:
            return False
        known = self._known[self._positions[name]]
        if value is not None and (not known or value in known):
            return True
        # XGBoost takes a category that it never saw for the next in the alphabet, or stops.
        if value is not None and hasattr(self._first, "get_booster"):
            return False
        if (key := (name, value is None)) not in self._accepted:
            self._accepted[key] = False
            with suppress(ValueError, TypeError):
                self._accepted[key] = len(self.predict([{name: value}])) == 1
        return self._accepted[key]

    def predict(self, rows: Sequence[Row], method: str = "predict") -> Any:
        arrays = [self._array(position, rows) for position in range(self.n_inputs)]
        names = getattr(self._first, "feature_names_in_", None)
        table: Any
        # These two libraries take a frame's categories only in a column of that type.
        is_booster = hasattr(self._first, "get_booster") or hasattr(self._first, "booster_")
        if names is None or (is_booster and not any(self._known.values())):
            table = np.column_stack(arrays)
        elif find_spec("pandas"):
            import pandas

            table = pandas.DataFrame(
                {
                    name: pandas.Series(array, dtype=array.dtype)
                    for name, array in zip(names, arrays, strict=True)
                }
            )
            for position, known in self._known.items() if is_booster else ():
                if any(feature.has_labels for feature in self._features[position]):
                    labels = known | dict.fromkeys(table[names[position]].dropna())
                    table[names[position]] = pandas.Categorical(arrays[position], [*labels])
        else:
            import polars

            table = polars.DataFrame(
                {name: array.tolist() for name, array in zip(names, arrays, strict=True)}
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return np.asarray(getattr(self._estimator, method)(table))

    def _array(self, position: int, rows: Sequence[Row]) -> Any:
        if position not in self._features:
            return np.zeros(len(rows), np.float32)
        column, missing = self._columns[position], missing_spellings(self._features[position])[0]
        usual = next(iter(self._known[position]), 0.0)
        values = [missing if (value := row.get(column.name, usual)) is None else value for row in rows]
        is_object = column.kind is Kind.TEXT or not all(isinstance(value, int | float) for value in values)
        return np.array(values, object if is_object else np.float32 if column.name in self._single else float)
