"""Running the SQL export on a real engine."""

import contextlib

from tests.random_models import decide
from treerules.export.sql import to_sql
from treerules.model.schema import Kind
from treerules.review.verify.runners import Select, sql_runner

_IN_BIGQUERY = {
    "TEXT": "STRING",
    "DOUBLE": "FLOAT64",
    "BIGINT": "INT64",
    "INTEGER": "INT64",
    "DECIMAL(38, 25)": "BIGNUMERIC",
}


def assert_agrees(engine, model, rows, columns=None, **options):
    """On typed rows, against the slow interpreter."""
    answers = sql_runner(Select.exported(model, engine, columns or {}, **options)).run(rows)
    rules = [decide(model, {name: _or_none(value) for name, value in row.items()}) for row in rows]
    assert list(answers.numbers) == [rule.number for rule in rules]
    assert list(answers.predictions) == [rule.outcome for rule in rules]


def _or_none(value):
    return None if value == "" or value != value else value


def execute(engine, sql):
    """Any statement, which `Engine` itself does not offer."""
    name, connection = engine.dialect.name, engine.connection
    if name == "mysql":
        with connection.cursor() as cursor:
            cursor.execute(sql)
    else:
        getattr(
            connection,
            {"spark": "sql", "clickhouse": "query", "sqlite": "executescript"}.get(name, "execute"),
        )(sql)


def make_table(engine, declared, cells, name="data", column="x"):
    """A temporary table with `id`, and one column of a declared type that holds these SQL expressions."""
    dialect, column = engine.dialect.name, engine.dialect.quote(column)
    if dialect in ("trino", "bigquery"):
        for standard, own in (
            {"TEXT": "VARCHAR", "FLOAT": "REAL"}.items() if dialect == "trino" else _IN_BIGQUERY.items()
        ):
            declared = own if declared == standard else declared
        types = {"id": engine.types[Kind.INTEGER], column[1:-1]: declared}
        engine.views[name] = engine.constant_rows(types, enumerate(cells))
        return
    if dialect == "spark":
        values = ", ".join(f"({i}, CAST({cell} AS {declared}))" for i, cell in enumerate(cells))
        execute(engine, f"CREATE OR REPLACE TEMPORARY VIEW {name} AS VALUES {values} AS v(id, {column})")
        return
    declared = f"Nullable({declared})" if dialect == "clickhouse" else declared
    execute(engine, f"DROP {'TEMPORARY ' * (dialect == 'clickhouse')}TABLE IF EXISTS {name}")
    execute(engine, f"CREATE TEMPORARY TABLE {name} (id INTEGER, {column} {declared})")
    values = ", ".join(f"({i}, {cell})" for i, cell in enumerate(cells))
    execute(engine, f"INSERT INTO {name} VALUES {values}")


def fetch(engine, sql):
    """A small result by column, in the order of `id`."""
    batches = list(engine.fetch(sql))
    whole = {name: [value for batch in batches for value in batch[name]] for name in [*batches, ()][0]}
    order = sorted(range(len(whole.get("id", ()))), key=lambda row: whole["id"][row])
    return {name: [values[row] for row in order] for name, values in whole.items()}


def rule_ids(engine, model, declared, cells):
    """The rule for each cell of column `x`, or "error". SQL that knows the column's type must agree."""
    make_table(engine, declared, cells)
    found = []
    for types in (None, declared_types(engine, declared)):
        found.append("error")
        with contextlib.suppress(Exception):
            found[-1] = fetch(engine, to_sql(model, engine.dialect.name, types=types))["rule_id"]
    assert found[0] in (found[1], "error")
    return found[0]


def declared_types(engine, declared):
    if engine.dialect.name == "bigquery":
        return {"id": "INT64", "x": _IN_BIGQUERY.get(declared, declared)}
    return engine.describe("data")
