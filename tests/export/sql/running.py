"""Running the SQL export on a real engine."""

import contextlib

from tests.random_models import decide
from treerules.export.sql import to_sql
from treerules.review.verify.runners import Select, sql_runner


def assert_agrees(engine, model, rows, columns=None):
    """On typed rows, against the slow interpreter."""
    answers = sql_runner(Select.exported(model, engine, columns or {})).run(rows)
    rules = [decide(model, row) for row in rows]
    assert list(answers.numbers) == [rule.number for rule in rules]
    assert list(answers.predictions) == [rule.outcome for rule in rules]


def execute(engine, sql):
    """Any statement, which `Engine` itself does not offer."""
    name, connection = engine.dialect.name, engine.connection
    if name == "mysql":
        with connection.cursor() as cursor:
            cursor.execute(sql)
    else:
        getattr(connection, {"spark": "sql", "clickhouse": "query"}.get(name, "execute"))(sql)


def make_table(engine, declared, cells, name="data", column="x"):
    """A temporary table with `id`, and one column of a declared type that holds these SQL expressions."""
    dialect, column = engine.dialect.name, engine.dialect.quote(column)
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
    """The rule for each cell of column `x`, or "error"."""
    make_table(engine, declared, cells)
    sql = to_sql(model, engine.dialect.name)
    with contextlib.suppress(Exception):
        return fetch(engine, sql)["rule_id"]
    return "error"
