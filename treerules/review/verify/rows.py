"""The rows that exports are run on, and the model's own answers for them."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from treerules.data.batch import Batch
from treerules.data.cells import Text
from treerules.export.reasons import N_REASONS, has_reasons
from treerules.model.core import RuleModel
from treerules.model.mixtures import scored_rows
from treerules.model.regions.rows import boundary_rows
from treerules.model.regions.space import Row
from treerules.model.regions.values import unseen_label
from treerules.model.results import Results
from treerules.model.schema import Cleaning, Column, Floats, Kind, Link, Value
from treerules.model.table import Table, table_of_rows
from treerules.review.reasons import ReasonFinder

# How many rows to repeat with each other spelling of a missing value, and of each category.
_MISSING_REPEATS, _CATEGORY_REPEATS = 20, 2
# Engines work out `exp` to different last digits, and ClickHouse to about nine.
_EXP_TOLERANCE = 1e-8
_CURVES = (Link.LOG, Link.LOGISTIC, Link.SOFTMAX)


@dataclass(frozen=True)
class Answers:
    """What one export says about some rows, with an item for each. None stands for what it does not give.

    Attributes:
        scores: A row's scores, in the order of their names.
        tolerance: How far a probability, or by this share a predicted number, may be from these.
            Only those that need `exp` have any.
    """

    predictions: Sequence[Any]
    numbers: Sequence[Any] | None = None
    probabilities: Sequence[Sequence[Any]] | None = None
    scores: Sequence[list[Any]] | None = None
    reasons: Sequence[list[str]] | None = None
    tolerance: float = 0.0

    def take(self, places: Sequence[int]) -> "Answers":
        """The answers for some of the rows."""
        parts = (self.predictions, self.numbers, self.probabilities, self.scores, self.reasons)
        taken: Any = (each and [each[at] for at in places] for each in parts)
        return Answers(*taken, tolerance=self.tolerance)  # type: ignore[misc]

    @classmethod
    def of_table(cls, model: RuleModel, table: Table) -> "Answers":
        results = Results.of(model, table)
        scores = {name: values.tolist() for name, values in results.outputs.items()}
        return cls(
            results.predictions.tolist(),
            None if model.link else results.numbers.tolist(),
            None if model.schema.is_regression else results.probabilities.tolist(),
            by_row(scores),
            ReasonFinder(model, N_REASONS).lists(table, results) if has_reasons(model) else None,
            _EXP_TOLERANCE if model.calibrated or model.link in _CURVES else 0.0,
        )

    @classmethod
    def of_rows(cls, model: RuleModel, rows: Sequence[Row]) -> "Answers":
        return cls.of_table(model, table_of_rows(model.inputs, rows))


def by_row(scores: Mapping[str, Sequence[Any]]) -> list[list[Any]] | None:
    """Columns of scores as `Answers` holds them."""
    return [*map(list, zip(*(scores[name] for name in sorted(scores)), strict=True))] if scores else None


def probe_rows(model: RuleModel) -> list[Row]:
    """The model's boundary rows, and some again with the values that engines are apt to confuse."""
    rows = scored_rows(model) if model.scorecards else boundary_rows(model)
    repeats: list[Row] = []
    for column in model.inputs:
        seen: Counter[Value | None] = Counter()
        for row in rows if column.kind in (Kind.NUMBER, Kind.TEXT) else ():
            value = row[column.name]
            seen[value] += 1
            if seen[value] <= (_MISSING_REPEATS if value is None else _CATEGORY_REPEATS):
                repeats += [{**row, column.name: twin} for twin in _lookalikes(column, value)]
    return rows + repeats


def with_whole_numbers(rows: Sequence[Row], names: Collection[str]) -> list[Row]:
    """The rows, and again with integers in these columns, where the next float is the next one."""

    def whole(value: Value | None) -> Value | None:
        if not isinstance(value, float) or not math.isfinite(value):
            return value
        return float(math.ceil(value) if value % 1 < 0.5 else math.floor(value))

    rounded = ({**row, **{name: whole(row[name]) for name in names}} for row in rows)
    return [*rows, *(new for new, row in zip(rounded, rows, strict=True) if new != row)]


def _lookalikes(column: Column, value: Value | None) -> list[Value]:
    if value is None:
        return ["" if column.kind is Kind.TEXT else math.nan]
    # SQL and ONNX stop at a spelling outside ASCII that they cannot place.
    if not isinstance(value, str) or (column.cleaning is Cleaning.ANY_SPELLING and not value.isascii()):
        return []
    return [value.swapcase(), value + " "]


def rows_of(model: RuleModel, batch: Batch, table: Table) -> list[Row]:
    """The rows as the user's own program would hold them: typed values, and text just as it was given."""
    columns = {}
    for column, values in zip(model.inputs, table.recoded(model.inputs).values, strict=True):
        cells = batch.cells(column.name, model.schema.positions)
        if column.kind is Kind.TEXT and isinstance(cells, Text):
            columns[column.name] = cells.texts.to_pylist()
        else:
            columns[column.name] = [*_decoded(column, values)]
    return [{name: values[row] for name, values in columns.items()} for row in range(table.n_rows)]


def _decoded(column: Column, values: Floats) -> Iterator[Value | None]:
    unseen = None if column.kind.is_ordered else len(column.categories)
    label = unseen_label(column) if column.kind in (Kind.TEXT, Kind.INTEGER) else None
    for value in values.tolist():
        yield None if value != value else label if value == unseen else column.decode(value)
