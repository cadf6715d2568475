"""Checking a real table, which is only read: the SQL on its rows, and any predictions that it holds."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

from treerules.data.scoring import read_inputs
from treerules.databases.base import ResultBatch
from treerules.export.sql.inputs import EXPECTED
from treerules.export.sql.types import sql_type
from treerules.model.core import RuleModel
from treerules.model.schema import Column, Kind, value_text
from treerules.review.verify.results import ColumnType
from treerules.review.verify.rows import Answers
from treerules.review.verify.runners import Select

Compared = tuple[list[dict[str, Any]], Answers, Answers]


def column_types(select: Select, described: Mapping[str, str]) -> list[ColumnType]:
    """Each input beside the type that the table gives it."""
    dialect, found = select.engine.dialect, []
    types = {dialect.fold(name): declared for name, declared in described.items()}
    for column, name in zip(select.model.inputs, select.names.values(), strict=True):
        own = sql_type(types[dialect.fold(name)], dialect.name) if dialect.fold(name) in types else None
        fits = own is not None and own.holds(column.kind, dialect.name)
        found.append(ColumnType(name, EXPECTED[column.kind], own and own.declared, fits))
    return found


def stored_prefix(select: Select, described: Mapping[str, str]) -> str | None:
    """What the names of the table's own outputs begin with; None if it has no prediction."""
    names = {name.lower() for name in described}

    def outputs(prefix: str) -> list[str]:
        return [*replace(select, prefix=prefix).outputs[:2]]

    if outputs(select.prefix)[0].lower() in names:
        return select.prefix
    prefixes = [name.removesuffix("prediction") for name in names if name.endswith("prediction")]
    paired = [prefix for prefix in prefixes if {*outputs(prefix)} <= names]
    return paired[0] if len(paired) == 1 and not select.prefix else None


def scored_rows(select: Select, table: str, types: Sequence[ColumnType]) -> Generator[Compared, None, None]:
    """The table's rows in batches, with the model's answers and the query's."""
    # Other columns stay behind: they need not travel, and one may be called prediction.
    source = _selection(select, table, {column.name: column.found or "" for column in types})
    for batch in select.engine.fetch(select.over(f"({source})")):
        yield _compared(select, batch, select.answers(batch))


def stored_rows(
    select: Select, table: str, types: Sequence[ColumnType], described: Mapping[str, str]
) -> Generator[Compared, None, None]:
    """The table's rows in batches, with the model's answers and those that the table holds."""
    model, dialect = select.model, select.engine.dialect
    declared = {dialect.fold(name): own for name, own in described.items()}
    names = select.outputs
    outputs = [
        names.prediction,
        names.rule_id,
        names.fingerprint,
        *names.probabilities,
        *names.scores.values(),
    ]
    wanted = {column.name: column.found or "" for column in types}
    wanted |= {name: declared[dialect.fold(name)] for name in outputs if dialect.fold(name) in declared}
    for batch in select.engine.fetch(_selection(select, table, wanted)):
        for other in {*batch.get(names.fingerprint, ())} - {model.fingerprint}:
            raise LookupError(f"Its column {names.fingerprint} holds {other}, so other rules scored it.")
        found = select.answers(batch)
        rates = found.probabilities and [[_number(rate) for rate in row] for row in found.probabilities]
        is_whole = bool(rates) and len(rates[0]) == len(model.schema.classes)  # type: ignore[index]
        numbers = found.numbers and [*map(_number, found.numbers)]
        scores = found.scores and [[*map(_number, row)] for row in found.scores]
        stored = Answers(_outcomes(model, found.predictions), numbers, rates if is_whole else None, scores)
        yield _compared(select, batch, stored)


def _selection(select: Select, table: str, types: Mapping[str, str]) -> str:
    engine, quote = select.engine, select.engine.dialect.quote
    wanted = [f"{engine.exactly(quote(name), declared)} AS {quote(name)}" for name, declared in types.items()]
    return f"SELECT {', '.join(wanted or ['1 AS one'])} FROM {engine.dialect.table(table)}"


def _number(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return float(value) if isinstance(value, Decimal) or "." in value else int(value)
    return value


def _outcomes(model: RuleModel, stored: Sequence[Any]) -> list[Any]:
    """Predictions in the model's own type, whichever a table keeps them in."""
    return [*stored] if model.outcome_kind is Kind.TEXT else [*map(_number, stored)]


def _compared(select: Select, batch: ResultBatch, found: Answers) -> Compared:
    import pyarrow as pa

    model = select.model
    values = {name: batch[in_table] for name, in_table in select.names.items()}
    rows = [{name: values[name][i] for name in values} for i in range(len(found.predictions))]
    arrays = {column.name: _uniform(column, values[column.name]) for column in model.inputs}
    frame = pa.table(arrays or {"one": [1] * len(rows)})
    return rows, Answers.of_table(model, read_inputs(frame, model.inputs)), found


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
