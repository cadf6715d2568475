"""The rows that exports are run on, and the model's own answers for them."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from treerules.data.batch import Batch
from treerules.data.cells import Text
from treerules.model.core import RuleModel
from treerules.model.predictor import positions
from treerules.model.regions.rows import boundary_rows
from treerules.model.regions.space import Row
from treerules.model.regions.values import unseen_label
from treerules.model.schema import Cleaning, Column, Floats, Kind, Value
from treerules.model.table import Table, table_of_rows

# How many rows to repeat with each other spelling of a missing value, and of each category.
_MISSING_REPEATS, _CATEGORY_REPEATS = 20, 2


@dataclass(frozen=True)
class Answers:
    """What one export says about some rows. None stands for what it does not give."""

    predictions: Sequence[Any]
    numbers: Sequence[Any] | None = None
    probabilities: Sequence[Sequence[Any]] | None = None

    def take(self, places: Sequence[int]) -> "Answers":
        """The answers for some of the rows."""
        numbers, rates = (each and [each[at] for at in places] for each in (self.numbers, self.probabilities))
        return Answers([self.predictions[at] for at in places], numbers, rates)

    @classmethod
    def of_table(cls, model: RuleModel, table: Table) -> "Answers":
        found = positions(model, table)
        rates = None if model.schema.is_regression else model.probabilities[found].tolist()
        return cls(model.outcomes[found].tolist(), model.numbers[found].tolist(), rates)

    @classmethod
    def of_rows(cls, model: RuleModel, rows: Sequence[Row]) -> "Answers":
        return cls.of_table(model, table_of_rows(model.inputs, rows))


def probe_rows(model: RuleModel) -> list[Row]:
    """The model's boundary rows, and some again with the values that engines are apt to confuse."""
    rows = boundary_rows(model)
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
