"""The target and the weights: which rows are kept, and whether the task is classification or regression."""

import numpy as np

from treerules.data.cells import Cells
from treerules.data.convert import Converter
from treerules.data.inference.missing import outline
from treerules.data.inference.statistics import ColumnStatistics
from treerules.data.options import TASKS, ReadOptions
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.figures_text import plural
from treerules.model.schema import Column, Flags, Floats, Kind

MAX_CLASSES = 10_000
# A whole-number target with more different values than this is an amount, not a set of labels.
_MANY_VALUES = 20


def _checked_weights(cells: Cells, weights: Floats, answered: Flags) -> Floats:
    """The weights as float64. Those of rows with an answer must be finite and not negative."""
    if (wrong := answered & ~(np.isfinite(weights) & (weights >= 0))).any():
        raise TreerulesError(
            f"{cells.cell(wrong.argmax())}. Every weight must be a finite number, zero or above: "
            "none may be missing or negative."
        )
    return weights.astype(np.float64, copy=False)


def require_finite(cells: Cells, y: Floats) -> None:
    if (infinite := np.isinf(y)).any():
        cell = cells.cell(infinite.argmax())
        raise TreerulesError(
            f"{cell}. A target cannot be infinite. Correct it, or add "
            f"{option('missing', f'{cell.column}={cell.text}')} to skip such rows."
        )


class KeptRows:
    """Picks the rows that have an answer and some weight, and counts the others."""

    def __init__(self) -> None:
        self.n_rows = self.n_unanswered = self.n_kept = 0
        self.total_weight = 0.0

    def pick(
        self, y: Floats, cells: Cells | None, weights: Floats | None
    ) -> tuple[Flags | None, Floats | None]:
        """Which rows to keep (None for all), and their weights (None for one each)."""
        kept = ~np.isnan(y)
        self.n_rows += len(y)
        self.n_unanswered += len(y) - int(np.count_nonzero(kept))
        if cells is not None and weights is not None:
            weights = _checked_weights(cells, weights, kept)
            kept &= weights > 0
            weights = weights[kept]
        n_kept = int(np.count_nonzero(kept))
        self.n_kept += n_kept
        self.total_weight += n_kept if weights is None else float(weights.sum())
        return None if n_kept == len(y) else kept, weights

    def report(self, target: str, label: str) -> None:
        """Say how many rows were skipped, and refuse a table in which none is left."""
        if not self.n_rows:
            raise TreerulesError(f"There are no rows in {label}.")
        if self.n_unanswered == self.n_rows:
            raise TreerulesError(
                f'Column "{target}" is missing in every row of {label}. Choose another target.'
            )
        if not self.n_kept:
            raise TreerulesError(f"Every weight in {label} is zero. At least one must be above zero.")
        if self.n_unanswered:
            note(f'Skipped {plural(self.n_unanswered, "row")} with no "{target}".')


class TargetStatistics:
    """Tallies the target. Numbers are tallied as classes until they prove too many, or not whole."""

    def __init__(self, converter: Converter, task: str | None) -> None:
        self.converter, self._task = converter, task
        self._is_number = converter.column.kind is Kind.NUMBER
        self.classes: ColumnStatistics | None = None
        self.outline: list[Floats] = []
        if task != "regression":
            if self._is_number:
                converter = converter.changed(kind=Kind.INTEGER, missing_codes=_whole_codes(converter.column))
            limit = _MANY_VALUES if self._is_number and task is None else MAX_CLASSES
            self.classes = ColumnStatistics(converter, limit)

    @property
    def is_decided(self) -> bool:
        """Whether the user, or the column's type, said what the task is."""
        return self._task is not None

    def add(self, cells: Cells, y: Floats, kept: Flags | None, weights: Floats | None) -> None:
        if self._is_number:
            require_finite(cells, y if kept is None else np.where(kept, y, 0))
            values = y if kept is None else y[kept]
            self.outline.append(outline(values))
            if self._task is None and (
                (values != np.floor(values)).any() or len(np.unique(values[:1000])) > _MANY_VALUES
            ):
                self.classes = None
        if self.classes and not self.classes.is_done:
            self.classes.add(cells, kept, weights)

    def settle(self, answers: KeptRows, options: ReadOptions) -> Converter:
        """Choose the task, and give the converter to the target's final form."""
        name, classes = self.converter.column.name, self.classes
        if self._is_number and self._task is None:
            n_values = len(classes.weights) if classes else 0
            hardly_repeated = n_values > max(5, max(answers.n_kept, answers.total_weight) / 2)
            if classes is None or classes.overflowed or hardly_repeated:
                note_task("regression", f'"{name}" is a number with many values')
                return self.converter
            if n_values > 2:
                note_task("classification", f'"{name}" has only {n_values} values')
        if classes is None:
            return self.converter
        if (cell := classes.fraction()) is not None:
            raise TreerulesError(
                f"{cell}: a continuous value, where classes are text, whole numbers or booleans. "
                f"Turn the labels into text, or use regression ({option('task', 'regression')})."
            )
        if classes.overflowed:
            raise TreerulesError(
                f'The target "{name}" has over {MAX_CLASSES:,} classes. Choose another target or, if it '
                f"is an amount, use {option('task', 'regression')}."
            )
        return classes.settled(options.spellings, is_input=False).changed(missing_rate=None)


def note_task(task: str, reason: str) -> None:
    other = TASKS[1 - TASKS.index(task)]
    note(f"The task is {task}, because {reason}. Add {option('task', other)} to override.")


def _whole_codes(column: Column) -> tuple[str | float, ...]:
    codes = column.missing_codes
    return tuple(int(code) if isinstance(code, float) and code.is_integer() else code for code in codes)
