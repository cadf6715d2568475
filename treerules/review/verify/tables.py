"""Checking SQL on a real table, which is only read."""

import re
from collections.abc import Generator, Sequence
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

from treerules.data.scoring import read_inputs
from treerules.errors import TreerulesError
from treerules.export.sql.inputs import EXPECTED
from treerules.model.schema import Column, Kind, value_text
from treerules.review.verify.results import ColumnType
from treerules.review.verify.rows import Answers
from treerules.review.verify.runners import Select

_NUMBERS = (Kind.NUMBER, Kind.INTEGER, Kind.BOOLEAN)
# The kinds that a declared type can hold; the first pattern found in its name counts. Any other type is
# taken for text, which may spell any kind.
_HOLDS = (
    (r"enum|char|text|string", tuple(Kind)),
    (r"\[\]|array|struct|map|blob|bytea|binary|^time with time zone|^timetz", ()),
    (r"interval|^time\b", (Kind.TIME,)),
    (r"bool", (Kind.BOOLEAN, Kind.TEXT)),
    (r"int", (*_NUMBERS, Kind.TEXT)),
    (r"float|double|real|dec|numeric", _NUMBERS),
    (r"timestamptz|with time zone", (Kind.TIMESTAMP_UTC,)),
    (r"date|timestamp", (Kind.DATE, Kind.TIMESTAMP)),
)


def _fits(kind: Kind, declared: str, dialect: str) -> bool:
    declared = declared.lower()
    if dialect in ("mysql", "spark") and re.fullmatch(r"timestamp(\(\d\))?", declared):
        return kind is Kind.TIMESTAMP_UTC
    if dialect in ("mysql", "sqlite") and re.match("datetime|timestamp", declared):
        return kind.has_date
    return kind in next((kinds for pattern, kinds in _HOLDS if re.search(pattern, declared)), tuple(Kind))


def column_types(select: Select, table: str) -> list[ColumnType]:
    engine, dialect = select.engine, select.engine.dialect
    try:
        described = engine.column_types(dialect.table(table))
    except Exception as error:  # Each driver has errors of its own.
        raise TreerulesError(f'Cannot read table "{table}": {engine.explained(error)}') from None
    types = {dialect.fold(name): declared for name, declared in described.items()}
    found = []
    for column, name in zip(select.model.inputs, select.names.values(), strict=True):
        declared = types.get(dialect.fold(name))
        fits = declared is not None and _fits(column.kind, declared, dialect.name)
        found.append(ColumnType(name, EXPECTED[column.kind], declared, fits))
    return found


def scored_rows(
    select: Select, table: str, types: Sequence[ColumnType]
) -> Generator[tuple[list[dict[str, Any]], Answers, Answers], None, None]:
    """The table's rows in batches, with the model's answers and the query's."""
    import pyarrow as pa

    model, engine = select.model, select.engine
    names = [engine.dialect.quote(column.name) for column in types]
    # Other columns stay behind: they need not travel, and one may be called prediction.
    wanted = [f"{engine.exactly(n, c.found or '')} AS {n}" for n, c in zip(names, types, strict=True)]
    source = f"(SELECT {', '.join(wanted or ['1 AS one'])} FROM {engine.dialect.table(table)})"
    for batch in engine.fetch(select.over(source)):
        found = select.answers(batch)
        values = {name: batch[in_table] for name, in_table in select.names.items()}
        rows = [{name: values[name][i] for name in values} for i in range(len(found.predictions))]
        arrays = {column.name: _uniform(column, values[column.name]) for column in model.inputs}
        frame = pa.table(arrays or {"one": [1] * len(rows)})
        yield rows, Answers.of_table(model, read_inputs(frame, model.inputs)), found


def _uniform(column: Column, values: list[Any]) -> list[Any]:
    """Values of one type. SQLite mixes types in a column, and neither it nor MySQL marks a time as UTC."""
    if column.kind is Kind.TIMESTAMP_UTC:
        values = [_in_utc(value) for value in values]
    types = {type(value) for value in values if value is not None}
    if len(types) <= 1 and types <= {float, int, str, bool, datetime}:
        return values
    return [
        value if value is None else str(value) if isinstance(value, Decimal | time) else value_text(value)
        for value in values
    ]


def _in_utc(value: Any) -> Any:
    try:
        moment = datetime.fromisoformat(str(value).strip())
    except ValueError:
        return value
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
