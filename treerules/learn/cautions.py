"""Signs that a model will do worse on tomorrow's rows than its score says."""

import numpy as np

from treerules.data.inference.identifiers import neighbour_likeness
from treerules.feedback import note, option
from treerules.model.core import RuleModel
from treerules.model.schema import Floats, Kind
from treerules.model.table import Dataset

_SAMPLE_ROWS = 1_000
_FEWEST_ROWS = 50
_LEAK = "If that is not known when the prediction is needed, leave it out with {}."


def point_out_risks(model: RuleModel, data: Dataset) -> None:
    """Note splits on absolute dates, and columns that give the answer away. `data` is only sampled."""
    assert model.training
    ranked = list(model.training.importances)
    for name in ranked:
        if model.schema[name].kind.has_date:
            note(
                f'The rules test "{name}" against fixed dates. Future rows all fall after them, so a score '
                f"on random folds flatters the model. {option('split_by', name)} tests on the latest rows."
            )
    n_rows = data.table.n_rows
    if n_rows < _FEWEST_ROWS or not ranked:
        return
    # Stepping by the golden ratio visits rows evenly and out of order.
    rows = (np.arange(min(n_rows, _SAMPLE_ROWS)) * 0.6180339887498949 % 1 * n_rows).astype(np.intp)
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    y = data.y[rows]
    for name in ranked[:2]:
        if _predicts_alone(data.table[name][rows], y, model.schema.is_regression):
            note(
                f'"{name}" alone predicts the target almost perfectly. '
                + _LEAK.format(option("ignore", [name]))
            )
            return
    numbers = [name for name in ranked[:20] if model.schema[name].kind is Kind.NUMBER]
    if model.schema.is_regression and numbers:
        matrix = np.column_stack([data.table[name][rows] for name in numbers]).astype(np.float64)
        if names := [numbers[column] for column in _summands(matrix, y)]:
            listed = " and ".join(f'"{name}"' for name in names)
            note(f"The target is a weighted sum of {listed}. " + _LEAK.format(option("ignore", names)))


def _predicts_alone(values: Floats, y: Floats, is_regression: bool) -> bool:
    """Whether rows that are neighbours in this column have far closer targets than rows at large."""
    n_others = len(y) - np.unique(y, return_counts=True)[1].max()
    return n_others >= 6 and neighbour_likeness(y[np.argsort(values, kind="stable")], is_regression) > 0.965


def _summands(matrix: Floats, y: Floats) -> list[int]:
    """The columns of an exact linear formula for `y`, if there is one."""
    complete = np.isfinite(matrix).all(axis=1)
    if complete.sum() < _FEWEST_ROWS:
        return []
    matrix, y = matrix[complete] - matrix[complete].mean(axis=0), y[complete] - y[complete].mean()
    matrix /= np.maximum(np.abs(matrix).max(axis=0), 1e-300)
    factors = np.linalg.lstsq(matrix.T @ matrix, matrix.T @ y)[0]
    if np.sum((y - matrix @ factors) ** 2) >= 1e-6 * np.sum(y**2):
        return []
    columns: list[int] = np.flatnonzero(np.abs(factors) * matrix.std(axis=0) > 0.01 * y.std()).tolist()
    return columns
