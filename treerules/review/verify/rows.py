"""The rows that exports are run on, and the model's own answers for them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from treerules.model.core import RuleModel
from treerules.model.predictor import positions
from treerules.model.regions.rows import boundary_rows
from treerules.model.regions.space import Row
from treerules.model.regions.values import unseen_label
from treerules.model.schema import Column, Floats, Kind, Value
from treerules.model.table import Table, table_of_rows

# How many rows to repeat with each other spelling of a missing value, and of each category.
_MISSING_REPEATS, _CATEGORY_REPEATS = 20, 2


@dataclass(frozen=True)
class Answers:
    """What one export says about some rows. None stands for what it does not give."""

    predictions: Sequence[Any]
    numbers: Sequence[Any] | None = None
    probabilities: Sequence[Sequence[Any]] | None = None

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


def _lookalikes(column: Column, value: Value | None) -> list[Value]:
    if value is None:
        return ["" if column.kind is Kind.TEXT else math.nan]
    return [value.swapcase(), value + " "] if isinstance(value, str) else []


def rows_of(table: Table) -> list[Row]:
    """A table's rows as the values that a user would hold."""
    names = [column.name for column in table.columns]
    if not names:
        return [{} for _ in range(table.n_rows)]
    columns = (_decoded(*pair) for pair in zip(table.columns, table.values, strict=True))
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def _decoded(column: Column, values: Floats) -> Iterator[Value | None]:
    unseen = None if column.kind.is_ordered else len(column.categories)
    label = unseen_label(column) if column.kind in (Kind.TEXT, Kind.INTEGER) else None
    for value in values.tolist():
        yield None if value != value else label if value == unseen else column.decode(value)
