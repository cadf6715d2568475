"""Checking an import against the estimator's own predictions, in case scikit-learn has changed."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

from treerules.errors import TreerulesError
from treerules.model.core import RuleModel
from treerules.model.predictor import positions
from treerules.model.regions.examples import row_text
from treerules.model.regions.rows import boundary_rows
from treerules.model.regions.space import Row
from treerules.model.schema import Column, Kind, Value
from treerules.model.table import table_of_rows
from treerules.read.scikit.columns import missing_spellings, named_values
from treerules.read.scikit.features import Feature

# No more cells than this are tried.
_MOST_CELLS = 2_000_000
# scikit-learn refuses what a 32-bit float cannot hold, and a scaler may enlarge a value.
_LARGEST = 1e30


def require_agreement(model: RuleModel, original: "Original") -> None:
    """Refuse a model that differs from the estimator on a row built from its rules."""
    rows = boundary_rows(model)
    rows = rows[:: len(rows) * original.n_inputs // _MOST_CELLS + 1]
    rows = [row for row in map(original.rounded, rows) if original.takes(row)]
    if not rows:
        return
    ours = model.outcomes[positions(model, table_of_rows(model.inputs, rows))]
    try:
        theirs = original.predict(rows)
    except Exception as error:
        raise TreerulesError(
            f"Cannot check the import, since the estimator's predict failed: {error}"
        ) from error
    for row, our, their in zip(rows, ours.tolist(), theirs.tolist(), strict=True):
        if our != their:
            raise TreerulesError(
                f"Cannot import this estimator exactly. For {row_text(row)} it predicts {their!r}, and the "
                f"rules {our!r}. It uses something that treerules does not know. Please report it."
            )


class Original:
    """The estimator, which is given rows in the form that it was fitted on.

    Args:
        first: The estimator's first step.
        columns, features: By position in its input, each column and what is made from it.
        single: The positions that are given as 32-bit floats.
    """

    def __init__(
        self,
        estimator: Any,
        first: Any,
        columns: Mapping[int, Column],
        features: Mapping[int, Sequence[Feature]],
        single: Collection[int],
    ) -> None:
        self._estimator, self._first, self._columns, self._features = estimator, first, columns, features
        self.n_inputs: int = first.n_features_in_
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
        if (key := (name, value is None)) not in self._accepted:
            self._accepted[key] = False
            with suppress(ValueError, TypeError):
                self._accepted[key] = len(self.predict([{name: value}])) == 1
        return self._accepted[key]

    def predict(self, rows: Sequence[Row]) -> Any:
        arrays = [self._array(position, rows) for position in range(self.n_inputs)]
        names = getattr(self._first, "feature_names_in_", None)
        table: Any
        if names is None:
            table = np.column_stack(arrays)
        elif find_spec("pandas"):
            import pandas

            table = pandas.DataFrame(
                {
                    name: pandas.Series(array, dtype=array.dtype)
                    for name, array in zip(names, arrays, strict=True)
                }
            )
        else:
            import polars

            table = polars.DataFrame(
                {name: array.tolist() for name, array in zip(names, arrays, strict=True)}
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return np.asarray(self._estimator.predict(table))

    def _array(self, position: int, rows: Sequence[Row]) -> Any:
        if position not in self._features:
            return np.zeros(len(rows), np.float32)
        column, missing = self._columns[position], missing_spellings(self._features[position])[0]
        usual = next(iter(self._known[position]), 0.0)
        values = [missing if (value := row.get(column.name, usual)) is None else value for row in rows]
        is_object = column.kind is Kind.TEXT or not all(isinstance(value, int | float) for value in values)
        return np.array(values, object if is_object else np.float32 if column.name in self._single else float)
