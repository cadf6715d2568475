"""A Spark frame's schema, from its column types and from counts of its categories."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql import Column as Expression
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as f

from treerules.data.inference.identifiers import (
    MAX_CATEGORIES,
    N_LOWEST,
    Identifier,
    left_out,
    may_identify,
    number_identifier,
    text_identifier,
)
from treerules.data.inference.missing import DeclaredCodes, looks_like_code, refuse_code_in_target
from treerules.data.inference.planning import checked_roles
from treerules.data.inference.target import MAX_CLASSES
from treerules.data.options import ReadOptions, Roles, listed
from treerules.data.origin import Origin
from treerules.data.training import read_training
from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.model.schema import Column, Floats, Kind, Label, Schema

_KINDS = {
    types.NumericType: Kind.NUMBER,
    types.BooleanType: Kind.BOOLEAN,
    types.DateType: Kind.DATE,
    types.TimestampNTZType: Kind.TIMESTAMP,
    types.TimestampType: Kind.TIMESTAMP_UTC,
    types.DayTimeIntervalType: Kind.TIME,
    types.StringType: Kind.TEXT,
}


@dataclass(frozen=True, eq=False)
class SparkTable:
    """The rows that have an answer and some weight. `frame` has plain names, in place of `names`."""

    frame: DataFrame
    names: list[str]
    schema: Schema
    weight: str | None
    group: str | None
    n_rows: int
    total_weight: float
    n_partitions: int


def describe(frame: DataFrame, roles: Roles, options: ReadOptions) -> SparkTable:
    """The frame's schema and training rows."""
    origin = Origin("the Spark frame", frame.columns)
    roles = checked_roles(roles, origin)
    target, weight, as_categories = roles.target, roles.weight, listed(roles.categorical)
    wanted, ordered = roles.wanted, roles.ordered or {}
    unused = {*listed(roles.ignore), *({roles.group} - {*wanted})}
    codes = DeclaredCodes(options, origin)
    plain = {name: f"c{position}" for position, name in enumerate(frame.columns)}
    columns = {}
    for field in frame.schema:
        if field.name not in unused:
            kind = _kind(field, field.name in (*as_categories, *ordered))
            if field.name in listed(roles.numeric) and kind is not Kind.NUMBER:
                raise TreerulesError(f'A Spark frame keeps its types. Cast "{field.name}" to a number.')
            columns[field.name] = Column(field.name, kind, missing_codes=codes.typed(field.name, kind))
    frame = frame.toDF(*plain.values())
    values = {name: _value(f.col(plain[name]), column) for name, column in columns.items()}

    # A negative or missing weight stays in, for the reader to refuse.
    weights = f.lit(1.0) if weight is None else values[weight].try_cast("double")
    frame = frame.where(values[target].isNotNull() & ~weights.eqNullSafe(0))
    parted = frame.withColumn("part", f.spark_partition_id())
    n_rows, total_weight, last_part, *extremes = parted.agg(
        f.count("*"), f.sum(f.abs(weights)), f.max("part"), f.min(values[target]), f.max(values[target])
    ).collect()[0]
    if not n_rows:
        raise TreerulesError(f'The Spark frame has no row with a value of "{target}".')
    features = [column for name, column in columns.items() if name not in (target, weight)]
    categories, found = _categories(frame, features, values, wanted)
    numbers = [column.name for column in features if column.kind is Kind.NUMBER and column.name not in wanted]
    found |= _number_identifiers(frame, {name: values[name] for name in numbers})
    identifiers = left_out(found, len(features), "keep")
    features = [
        _with_order(replace(column, categories=categories.get(column.name, ())), ordered.get(column.name))
        for column in features
        if column.name not in identifiers
    ]
    if not features:
        raise TreerulesError(f'There is no column to learn from in the Spark frame, beside "{target}".')
    task = roles.task or ("classification" if target in as_categories else None)
    answer = _target(frame, columns[target], values[target], task)
    if (
        answer.kind is Kind.NUMBER
        and target not in wanted
        and any(map(looks_like_code, map(float, extremes)))
    ):
        refuse_code_in_target(target, _outline(frame, values[target]))
    beside = [target, *listed(weight), *listed(roles.group)]
    names = list(dict.fromkeys([*(column.name for column in features), *beside]))
    return SparkTable(
        frame.select([plain[name] for name in names]),
        names,
        Schema(tuple(features), answer),
        weight,
        roles.group,
        n_rows,
        min(total_weight or 1.0, 1e300),
        (last_part or 0) + 1,
    )


def _kind(field: types.StructField, as_categories: bool) -> Kind:
    for spark_type, kind in _KINDS.items():
        if isinstance(field.dataType, spark_type):
            return Kind.INTEGER if as_categories and kind is Kind.NUMBER else kind
    raise TreerulesError(
        f'Column "{field.name}" is of type {field.dataType.simpleString()}, which rules cannot test. '
        f"Cast it, or leave it out with {option('ignore', [field.name])}."
    )


def _with_order(column: Column, levels: Sequence[str | int] | None) -> Column:
    """As it would be read in memory, from its categories."""
    if levels is None:
        return column
    table = {column.name: [*column.categories], column.name + "_": [True] * len(column.categories)}
    roles = Roles(column.name + "_", ordered={column.name: levels})
    (ordinal,) = read_training(table, roles, ReadOptions(missing=column.missing_codes)).table.columns
    return ordinal


def _value(raw: Expression, column: Column) -> Expression:
    """The column, with NULL for every missing value."""
    is_text = column.kind is Kind.TEXT
    if not is_text and column.kind not in (Kind.NUMBER, Kind.INTEGER):
        return raw
    codes = [code for code in column.missing_codes if isinstance(code, str) == is_text]
    return f.when(~raw.isin("" if is_text else float("nan"), *codes), raw)


def _floats(frame: DataFrame) -> list[Floats]:
    """Each column of a small frame, without its missing values."""
    return [column.drop_null().to_numpy().astype(np.float64) for column in frame.toArrow().columns]


def _number_identifiers(frame: DataFrame, numbers: dict[str, Expression]) -> dict[str, Identifier]:
    found = {}
    named = [value.cast("double").alias(f"n{place}") for place, value in enumerate(numbers.values())]
    heads = _floats(frame.select(named).limit(2000)) if named else []
    for (name, value), head in zip(numbers.items(), heads, strict=True):
        if may_identify(name, head):
            (lowest,) = _floats(
                frame.select(value.cast("double").alias("n")).dropna().sort("n").limit(N_LOWEST)
            )
            if reason := number_identifier(name, lowest):
                found[name] = reason
    return found


def _outline(frame: DataFrame, value: Expression) -> Floats:
    """The lowest and the highest values of a column, each up to a few times."""
    counts = frame.groupBy(value.cast("double").alias("value")).count()
    ends = [counts.sort("value", ascending=rising).limit(1000) for rising in (True, False)]
    values, n_rows = _floats(ends[0].union(ends[1]).distinct())
    return np.repeat(values, np.minimum(n_rows, 10).astype(int))


def _categories(
    frame: DataFrame, columns: list[Column], values: dict[str, Expression], kept: list[str]
) -> tuple[dict[str, tuple[Label, ...]], dict[str, Identifier]]:
    """Each category column's categories, and those that identify rows."""
    found: dict[str, list[Label]] = defaultdict(
        list, {c.name: [False, True] for c in columns if c.kind is Kind.BOOLEAN}
    )
    columns = [column for column in columns if column.kind in (Kind.TEXT, Kind.INTEGER)]
    unique: dict[int, Identifier] = {}
    if columns:
        texts = f.array(*(values[column.name].cast("string") for column in columns))
        counts = frame.select(f.posexplode(texts)).dropna().groupBy("pos", "col").count().persist()
        try:
            for position, n_values, n_rows in (
                counts.groupBy("pos").agg(f.count("*"), f.sum("count")).collect()
            ):
                column = columns[position]
                reason = text_identifier(n_values, n_rows) if column.kind is Kind.TEXT else None
                reason = Identifier.TOO_MANY if n_values > MAX_CATEGORIES else reason
                if reason and column.name not in kept:
                    unique[position] = reason
            for position, text, _ in counts.where(~f.col("pos").isin(list(unique))).collect():
                found[columns[position].name].append(_label(columns[position], text))
        finally:
            counts.unpersist()
    return {name: tuple(sorted(labels)) for name, labels in found.items()}, {
        columns[position].name: reason for position, reason in unique.items()
    }


def _label(column: Column, text: str) -> Label:
    if column.kind is Kind.TEXT:
        return text
    if not float(text).is_integer():
        raise TreerulesError(
            f'Column "{column.name}" holds {text}, but categories must be whole. Cast it to text.'
        )
    return int(text) if text.lstrip("-").isdecimal() else int(float(text))


def _target(frame: DataFrame, column: Column, value: Expression, task: str | None) -> Column:
    """The target as it would be read in memory, from its distinct values and their counts."""
    if task == "regression":
        return replace(column, kind=Kind.NUMBER)
    counts = frame.groupBy(value.alias("value")).count().limit(MAX_CLASSES + 1).toArrow()
    other = column.name + "_"
    table = {column.name: counts["value"], other: counts["count"], other + "_": counts["count"]}
    options = ReadOptions(missing={column.name: list(column.missing_codes)}, spellings="keep")
    return read_training(table, Roles(column.name, weight=other, task=task, keep=column.name), options).target
