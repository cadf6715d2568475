"""A Spark frame's schema, from its column types and from counts of its categories."""

from collections import defaultdict
from dataclasses import dataclass, replace

from pyspark.sql import Column as Expression
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as f

from treerules.data.answers import MAX_CLASSES
from treerules.data.census import MAX_CATEGORIES
from treerules.data.missing import DeclaredCodes
from treerules.data.options import ReadOptions, listed
from treerules.data.origin import Origin
from treerules.data.planning import Names
from treerules.data.training import read_training
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.model.schema import Column, Kind, Label, Schema

_KINDS = {
    types.NumericType: Kind.NUMBER,
    types.BooleanType: Kind.BOOLEAN,
    types.DateType: Kind.DATE,
    types.TimestampNTZType: Kind.TIMESTAMP,
    types.TimestampType: Kind.TIMESTAMP_UTC,
    types.StringType: Kind.TEXT,
}


@dataclass(frozen=True, eq=False)
class SparkTable:
    """The rows that have an answer and some weight. `frame` has plain names, in place of `names`."""

    frame: DataFrame
    names: list[str]
    schema: Schema
    weight: str | None
    n_rows: int
    n_partitions: int


def describe(
    frame: DataFrame,
    *,
    target: str,
    weight: str | None,
    task: str | None,
    ignore: Names,
    categorical: Names,
    keep: Names,
    options: ReadOptions,
) -> SparkTable:
    origin = Origin("the Spark frame", frame.columns)
    (target,), weight = origin.own_names(target), weight and origin.own_names(weight)[0]
    ignored, as_categories, kept = map(origin.own_names, (ignore, categorical, keep))
    codes = DeclaredCodes(options, origin)
    plain = {name: f"c{position}" for position, name in enumerate(frame.columns)}
    columns = {}
    for field in frame.schema:
        if field.name not in ignored or field.name in (target, weight):
            kind = _kind(field, field.name in as_categories)
            columns[field.name] = Column(field.name, kind, missing_codes=codes.typed(field.name, kind))
    frame = frame.toDF(*plain.values())
    values = {name: _value(f.col(plain[name]), column) for name, column in columns.items()}

    # A negative or missing weight stays in, for the reader to refuse.
    frame = frame.where(
        values[target].isNotNull() & (f.lit(True) if weight is None else ~values[weight].eqNullSafe(0))
    )
    features = [column for name, column in columns.items() if name not in (target, weight)]
    n_rows, n_partitions, sequences = _sequences(
        frame, [column for column in features if column.kind is Kind.NUMBER], values
    )
    if not n_rows:
        raise TreerulesError(f'The Spark frame has no row with a value of "{target}".')
    categories, unique = _categories(frame, features, values, [*kept, *as_categories])
    identifiers = {*sequences, *unique} - {*kept}
    if len(identifiers) == len(features):
        identifiers -= {*sequences}
    for name in sorted(identifiers):
        note(f'Column "{name}" identifies rows, so it was left out. {option("keep", [name])} keeps it.')
    features = [
        replace(column, categories=categories.get(column.name, ()))
        for column in features
        if column.name not in identifiers
    ]
    if not features:
        raise TreerulesError(f'There is no column to learn from in the Spark frame, beside "{target}".')
    answer = _target(
        frame,
        columns[target],
        values[target],
        task or ("classification" if target in as_categories else None),
    )
    names = [*(column.name for column in features), target, *listed(weight)]
    return SparkTable(
        frame.select([plain[name] for name in names]),
        names,
        Schema(tuple(features), answer),
        weight,
        n_rows,
        n_partitions,
    )


def _kind(field: types.StructField, as_categories: bool) -> Kind:
    for spark_type, kind in _KINDS.items():
        if isinstance(field.dataType, spark_type):
            return Kind.INTEGER if as_categories and kind is Kind.NUMBER else kind
    raise TreerulesError(
        f'Column "{field.name}" is of type {field.dataType.simpleString()}, which rules cannot test. '
        f"Cast it, or leave it out with {option('ignore', [field.name])}."
    )


def _value(raw: Expression, column: Column) -> Expression:
    """The column, with NULL for every missing value."""
    is_text = column.kind is Kind.TEXT
    if not is_text and column.kind not in (Kind.NUMBER, Kind.INTEGER):
        return raw
    gaps = [code for code in column.missing_codes if isinstance(code, str) == is_text]
    return f.when(~raw.isin("" if is_text else float("nan"), *gaps), raw)


def _sequences(
    frame: DataFrame, numbers: list[Column], values: dict[str, Expression]
) -> tuple[int, int, list[str]]:
    """How many rows and partitions there are, and the columns that number the rows, in any order."""
    names = [
        column.name
        for column in numbers
        if frame.select(values[column.name]).dtypes[0][1] in ("int", "bigint")
    ]
    spans = [f.try_subtract(f.max(values[name]), f.min(values[name])) for name in names]
    parted = frame.withColumn("part", f.spark_partition_id())
    n_rows, last_part, *found = parted.agg(f.count("*"), f.max("part"), *spans).collect()[0]
    suspects = [name for name, span in zip(names, found, strict=True) if span == n_rows - 1 >= 2]
    return (
        n_rows,
        (last_part or 0) + 1,
        [name for name in suspects if frame.select(values[name]).dropna().distinct().count() == n_rows],
    )


def _categories(
    frame: DataFrame, columns: list[Column], values: dict[str, Expression], kept: list[str]
) -> tuple[dict[str, tuple[Label, ...]], list[str]]:
    """Each category column's categories, and the text columns in which nearly every value is different."""
    found: dict[str, list[Label]] = defaultdict(
        list, {c.name: [False, True] for c in columns if c.kind is Kind.BOOLEAN}
    )
    columns = [column for column in columns if column.kind in (Kind.TEXT, Kind.INTEGER)]
    unique = []
    if columns:
        texts = f.array(*(values[column.name].cast("string") for column in columns))
        counts = frame.select(f.posexplode(texts)).dropna().groupBy("pos", "col").count().persist()
        try:
            for position, n_values, n_rows in (
                counts.groupBy("pos").agg(f.count("*"), f.sum("count")).collect()
            ):
                column = columns[position]
                nearly = column.kind is Kind.TEXT and n_values > 0.9 * n_rows and n_rows >= 10
                if (nearly or n_values > MAX_CATEGORIES) and column.name not in kept:
                    unique.append(position)
            for position, text, _ in counts.where(~f.col("pos").isin(unique)).collect():
                found[columns[position].name].append(_label(columns[position], text))
        finally:
            counts.unpersist()
    return {name: tuple(sorted(labels)) for name, labels in found.items()}, [
        columns[position].name for position in unique
    ]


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
    return read_training(table, target=column.name, weight=other, task=task, options=options).target
