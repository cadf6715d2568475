"""The forms and options of the export, and what it refuses."""

import math
import sqlite3

import duckdb
import jinja2
import pytest

from tests.export.sql.running import assert_agrees, execute, fetch, make_table
from tests.servers import EVERY_ENGINE, on
from treerules.errors import TreerulesError
from treerules.export.sql import DIALECTS, column_mapping, to_sql
from treerules.model.conditions import Interval, Members
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema
from treerules.read.rule_text import parse_rules

SIMPLE = parse_rules('IF x <= 5 THEN y = "low"\nELSE y = "high"')


def counted(classes=("a", "A")):
    schema = Schema((Column("x", Kind.NUMBER),), Column("y", Kind.TEXT, classes))
    low = Rule(1, ((Interval("x", high=5.0),),), classes[0], (2.0, 1.0))
    return RuleModel(schema, (low, else_rule(classes[1])))


@on(*EVERY_ENGINE)
def test_select_keeps_the_columns_and_adds_only_its_outputs(engine):
    make_table(engine, "INTEGER", ["1", "9"])
    model = counted()
    found = fetch(engine, to_sql(model, engine.dialect.name, probabilities=True, fingerprint=True))
    assert list(found.items()) == [
        ("id", [0, 1]),
        ("x", [1, 9]),
        ("prediction", ["a", "A"]),
        ("rule_id", [1, 0]),
        ("probability_a", [2 / 3, None]),
        ("probability_A_", [1 / 3, None]),
        ("fingerprint", [model.fingerprint] * 2),
    ]


@on(*EVERY_ENGINE)
def test_a_model_that_uses_no_column(engine):
    make_table(engine, "INTEGER", ["1"])
    found = fetch(engine, to_sql(parse_rules('ELSE y = "same"'), engine.dialect.name))
    assert found == {"id": [0], "x": [1], "prediction": ["same"], "rule_id": [0]}


@on("sqlite", "duckdb", "postgres", "mysql")
def test_a_view_over_a_qualified_table_with_mapped_columns(engine):
    dialect = engine.dialect
    schema = {"postgres": "public", "mysql": "tests"}.get(dialect.name, "main")
    table = f'{schema}."odd.name"'
    execute(engine, f"CREATE TABLE {dialect.table(table)} (id INTEGER, {dialect.quote('The X')} INTEGER)")
    execute(engine, f"INSERT INTO {dialect.table(table)} VALUES (0, 1), (1, 9), (2, NULL)")
    execute(engine, to_sql(SIMPLE, dialect.name, table, form="view", columns={"x": "The X"}))
    view = dialect.quote("odd.name_scored")
    assert fetch(engine, f"SELECT * FROM {view}")["prediction"] == ["low", "high", "high"]
    assert fetch(engine, f"SELECT * FROM {view} WHERE rule_id = 1")["id"] == [0]


@pytest.mark.parametrize(("dialect", "connect"), [("sqlite", sqlite3.connect), ("duckdb", duckdb.connect)])
def test_the_tables_own_columns_never_stand_in_for_the_querys(dialect, connect):
    connection = connect(":memory:")
    connection.execute(
        "CREATE TABLE data AS SELECT 1 x, 99 x_in, 99 rule_id, 99 matched_rule_number, 99 AS value"
    )
    assert connection.execute(to_sql(SIMPLE, dialect, prefix="new_")).fetchall() == [
        (1, 99, 99, 99, 99, "low", 1)
    ]


def test_duckdb_keeps_the_order_of_rows():
    model = parse_rules("IF x IN (1, 2, 3, 5, 8, 13, 21) THEN y = 1\nELSE y = 0")
    connection = duckdb.connect()
    connection.execute("CREATE TABLE data AS SELECT i AS id, i % 30 AS x FROM range(300000) AS r(i)")
    assert connection.execute(to_sql(model)).fetchnumpy()["id"].tolist() == list(range(300_000))


def test_an_output_gives_way_to_a_column_of_its_name():
    model = parse_rules("IF Prediction > 1 AND rule_id > 1 THEN y = 1\nELSE y = 0")
    cursor = duckdb.execute(to_sql(model).replace('"data"', "(SELECT 2 AS Prediction, 7 AS rule_id)"))
    assert [column[0] for column in cursor.description] == [
        "Prediction",
        "rule_id",
        "prediction_",
        "rule_id_",
    ]
    assert cursor.fetchall() == [(2, 7, 1, 1)]


def test_a_dbt_model_renders_to_the_select():
    model = parse_rules('IF `{{ x }}` = "{% raw %}{# {{{" THEN y = "{{ 1 }}"\nELSE y = "}}"')
    calls = {"ref": lambda name: f'"{name}"', "source": lambda schema, name: f'"{schema}"."{name}"'}
    for table in ("loans", "bank.loans"):
        rendered = jinja2.Template(to_sql(model, table=table, form="dbt"), keep_trailing_newline=True).render(
            calls
        )
        assert rendered.splitlines()[3:] == to_sql(model, table=table).splitlines()[3:]


def test_a_small_model_has_one_when_for_each_rule_and_a_header():
    model = parse_rules(
        'IF age <= 30.5 AND job IN ("a", "b") THEN y = 1\nRULE 7: IF age > 60 THEN y = 2\nELSE y = 0'
    )
    sql = to_sql(model, "sqlite")
    assert "WHEN age <= 30.5 AND job IN ('a', 'b') THEN 8  -- 1\n        WHEN age > 60 THEN 7  -- 2\n" in sql
    assert model.fingerprint in sql
    assert "--   age: a number\n--   job: text\n" in sql


@on("sqlite", "duckdb", "postgres", "spark", "clickhouse")
def test_line_breaks_in_names_and_values_stay_text(engine):
    name, value = "a\n; DROP TABLE data; --\\", "x\r\n'); --\\"
    schema = Schema((Column(name, Kind.TEXT, (value,)),), Column(name + "y\\", Kind.TEXT, ("no", value)))
    model = RuleModel(schema, (Rule(1, ((Members(name, frozenset({value})),),), value), else_rule("no")))
    make_table(
        engine,
        "STRING" if engine.dialect.name == "spark" else "TEXT",
        [engine.dialect.literal(value), "'x'"],
        column=name,
    )
    assert fetch(engine, to_sql(model, engine.dialect.name))["prediction"] == [value, "no"]


@on("sqlite", "duckdb", "postgres", "mysql")
def test_very_long_rules(engine):
    schema = Schema((Column("x", Kind.NUMBER), Column("k", Kind.INTEGER)), Column("y", Kind.INTEGER, (0, 1)))
    points = tuple((Interval("x", float(n), n + 0.5),) for n in range(1500))
    many = ((Members("k", frozenset([*range(1500), 2**60 + 1])),),)
    model = RuleModel(schema, (Rule(1, points, 1), Rule(2, many, 1), else_rule(0)))
    rows = [{"x": x, "k": k} for x in (1499.5, 7.75, math.pi) for k in (3, 2**60, 2**60 + 1, None)]
    assert_agrees(engine, model, rows)


@on("sqlite", "duckdb", "postgres", "mysql", "clickhouse")
def test_names_that_differ_only_in_case_are_told_apart_or_refused(engine):
    schema = Schema(
        (Column("age", Kind.NUMBER), Column("Age", Kind.NUMBER)), Column("y", Kind.INTEGER, (0, 1))
    )
    both = ((Interval("age", high=1.0), Interval("Age", low=5.0)),)
    model, columns = RuleModel(schema, (Rule(1, both, 1), else_rule(0))), {}
    if engine.dialect.name not in ("postgres", "clickhouse"):
        with pytest.raises(TreerulesError, match='cannot tell column "age" from "Age"'):
            to_sql(model, engine.dialect.name)
        columns = {"Age": "age_2"}
    assert_agrees(engine, model, [{"age": 0.0, "Age": 9.0}, {"age": 9.0, "Age": 0.0}], columns)


def test_plain_names_are_capitals_where_the_engine_stores_them_so():
    assert '"X"::FLOAT' in to_sql(SIMPLE, "snowflake")
    assert 'FROM "S"."loans" t' in to_sql(SIMPLE, "oracle", 's."loans"')
    assert '"x"::FLOAT' in to_sql(SIMPLE, "snowflake", columns={"x": "x"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "postgress"}, 'Did you mean "postgres"'),
        ({"form": "veiw"}, 'Did you mean "view"'),
        ({"form": "where"}, "Give its number"),
        ({"rule": 5}, "no rule 5"),
        ({"rule": 1, "form": "view"}, "goes only with"),
        ({"form": "expression", "probabilities": True}, "no place"),
        ({"table": "a..b"}, "not the name of a table"),
        ({"table": ""}, "not the name of a table"),
        ({"table": "a.b.c", "form": "dbt"}, "dbt knows"),
        ({"columns": {"z": "x"}}, 'no column "z"'),
        ({"dialect": "bigquery", "columns": {"x": "a (b)"}}, "cannot name a column"),
        ({"dialect": "spark", "table": "${env:HOME}"}, "cannot name a table"),
    ],
)
def test_refusals_name_the_remedy(options, message):
    with pytest.raises(TreerulesError, match=message):
        to_sql(SIMPLE, **options)


def test_models_that_cannot_be_exported():
    with pytest.raises(TreerulesError, match="No rule decides"):
        to_sql(parse_rules("IF x > 1 THEN y = 1"))
    with pytest.raises(TreerulesError, match="no probabilities"):
        to_sql(parse_rules("ELSE y = 0.5"), probabilities=True)


def test_mappings_and_aliases():
    assert column_mapping(["a=b=c", "d=e=f"], ["a", "d=e"]) == {"a": "b=c", "d=e": "f"}
    with pytest.raises(TreerulesError, match="MODEL_COLUMN=TABLE_COLUMN"):
        column_mapping(["age"])
    assert to_sql(SIMPLE, "MariaDB") == to_sql(SIMPLE, "mysql")
    assert len(DIALECTS) == 11
