"""Plain SQL for known types, and the forms that deployment needs."""

import random
import re
from datetime import date
from pathlib import Path

import pytest

import treerules
from tests.data.test_databases import create, url, writing  # noqa: F401
from tests.export.sql.running import assert_agrees, execute, fetch, make_table
from tests.random_models import NUMBERS, random_condition
from tests.servers import on
from treerules.errors import TreerulesError
from treerules.export.sql import to_sql
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema

POLICY = treerules.parse_rules("""
IF late <= 2 AND ratio <= 0.455 AND job = "a" THEN status = "repaid"
IF ratio > 0.9 AND opened < 2024-01-01 THEN status = "refer"
ELSE status = "default"
""")
COLUMNS = "id integer, late integer, ratio decimal(5, 3), job varchar(9), opened date"
ROWS = ["0, 2, 0.455, 'a', NULL", "1, 2, 0.455, 'A', NULL", "2, NULL, 0.95, 'a', '2023-12-31'"]
ANSWERS = ["repaid", "default", "refer"]
every_database = on("sqlite", "duckdb", "postgres", "mysql")


def body(sql):
    return re.sub(r"(?m)^--.*\n", "", sql)


def test_only_the_guards_that_the_types_need_are_kept():
    types = {"late": "integer NOT NULL", "ratio": "numeric(5,3)", "job": "text", "opened": "date"}
    sql = POLICY.to_sql("postgres", form="expression", types=types)
    assert "Assumed types" in sql and "--   ratio: numeric(5,3)\n" in sql
    assert body(sql) == (
        "CASE\n"
        "  WHEN late <= 2 AND ratio <= 0.455 AND job = 'a' THEN 'repaid'  -- rule 1\n"
        "  WHEN ratio > 0.9 AND ratio <> 'NaN' AND opened < DATE '2024-01-01' THEN 'refer'  -- rule 2\n"
        "  ELSE 'default'\n"
        "END\n"
    )


def test_the_typed_sql_of_the_readme_is_short_and_current(loans_csv):
    model = treerules.train(loans_csv, "status")
    sql = model.to_sql("postgres", "loans", typed=True)
    assert len(sql) <= 2 * len(str(model).partition("\n\nMissing values")[0])
    assert sql in (Path(__file__).parents[3] / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite"])
def test_sql_for_any_types_reads_each_column_once_and_then_as_the_rules_do(loans_csv, dialect):
    model = treerules.train(loans_csv, "status", ignore="owner")
    sql = body(model.to_sql(dialect))
    assert sql.index("COALESCE") < sql.index("'retired', 'salaried', 'self-employed')")
    assert "NOT IN" not in sql and not re.search(r"late_payments\w* IS NULL", sql)
    reads = [line for line in sql.splitlines() if re.search(r"TRIM|COLLATE", line)]
    assert len(reads) == len(model.inputs)


def _cells(declared):
    if "INT" in declared:
        return [*map(str, (-200, -3, -2, 0, 1, 2, 36, 37, 38, 1700000030))]
    cells = ["-200", "-2", "0", "0.1", "0.15", "0.41", "1.9", "37", "37.01", "0.09"]
    return cells + ["0.1000000000000000001", "0.4100000000000000300"] * (
        declared in ("DECIMAL(38, 25)", "DECIMAL")
    )


@on("sqlite", "duckdb", "postgres", "mysql", "clickhouse", "trino", "spark")
@pytest.mark.parametrize(
    "declared", ["INTEGER", "BIGINT", "DECIMAL(12, 2)", "DECIMAL(38, 25)", "DECIMAL", "REAL"]
)
def test_random_conditions_on_each_number_type_agree_with_the_model(engine, declared):
    rng, dialect = random.Random(declared), engine.dialect.name
    cells = [f"'{cell}'" for cell in _cells(declared)] + ["NULL"]
    cells += ["'NaN'"] * (dialect == "postgres" and "INT" not in declared)
    make_table(engine, declared, cells)
    types = engine.describe("data")
    stored = fetch(engine, f"SELECT id, {engine.exactly('x', types['x'])} AS x FROM data")["x"]
    for _ in range(3 if dialect in ("trino", "spark") else 25):
        column = Column("x", Kind.NUMBER, missing_codes=(-200.0,) * rng.randrange(2))
        tests = (random_condition(rng, column) for _ in range(99))
        near = [test for test in tests if not {NUMBERS[0], NUMBERS[-1]} & {test.low, test.high}][:2]
        rules = (*(Rule(n, ((test,),), n) for n, test in enumerate(near, 1)), else_rule(0))
        model = treerules.Model.of(RuleModel(Schema((column,), Column("y", Kind.INTEGER, (0, 1, 2))), rules))
        expected = model.apply({"x": stored}).tolist()
        assert fetch(engine, to_sql(model, dialect, types=types))["rule_id"] == expected
        taken = fetch(engine, f"SELECT id FROM data\n{to_sql(model, dialect, types=types, rule=1)}")
        assert taken.get("id", []) == [row for row, number in enumerate(expected) if number == 1]


@on("postgres")
def test_an_integer_column_still_serves_where_a_float_was_assumed(engine):
    make_table(engine, "integer", ["3", "NULL"])
    model = treerules.parse_rules("IF x > 2.5 THEN y = 1 ELSE y = 0")
    assert fetch(engine, model.to_sql("postgres", typed=True))["rule_id"] == [1, 0]


@on("postgres", "mysql", "sqlite")
@pytest.mark.parametrize("declared", ["integer", "decimal(9, 2)", "decimal", "varchar(9)"])
def test_the_where_form_uses_an_index(engine, declared):
    make_table(engine, declared, [f"'{n}'" for n in range(3000)])
    execute(engine, "CREATE INDEX on_x ON data (x)")
    tests = ('x = "6"', 'x IN ("5", "6")') if "char" in declared else ("x < 3", "x <= 7.5")
    model = treerules.parse_rules(f"IF {tests[0]} THEN y = 1 IF {tests[1]} THEN y = 2 ELSE y = 0")
    dialect = engine.dialect.name
    query = f"SELECT id FROM data\n{model.to_sql(dialect, rule=2, types=engine.describe('data'))}"
    assert fetch(engine, query)["id"] == ([5] if "char" in declared else [3, 4, 5, 6, 7])
    if dialect == "postgres":
        execute(engine, "SET enable_seqscan = off")
        assert "Index Cond" in str(engine.connection.execute(f"EXPLAIN {query}").fetchall())
    elif dialect == "mysql":
        assert next(iter([*engine.fetch(f"EXPLAIN {query}")]))["key"] == ["on_x"]
    else:
        assert "USING INDEX on_x" in str([*engine.fetch(f"EXPLAIN QUERY PLAN {query}")])


@on("postgres", "mysql")
@pytest.mark.parametrize("knowing", ["types", "typed", "nothing"])
def test_the_expression_makes_a_generated_column(engine, knowing):
    execute(engine, "DROP TABLE IF EXISTS made")
    execute(engine, f"CREATE TABLE made ({COLUMNS})")
    options = {"types": {"types": engine.describe("made")}, "typed": {"typed": True}}.get(knowing, {})
    model = POLICY
    if knowing == "nothing":
        model = treerules.parse_rules(POLICY.to_rules().replace(" AND opened < 2024-01-01", ""))
    expression = model.to_sql(engine.dialect.name, form="expression", **options)
    execute(engine, f"ALTER TABLE made ADD prediction text GENERATED ALWAYS AS (\n{expression}) STORED")
    execute(engine, f"INSERT INTO made (id, late, ratio, job, opened) VALUES ({'), ('.join(ROWS)})")
    assert fetch(engine, "SELECT * FROM made")["prediction"] == ANSWERS


def run(url, sql):  # noqa: F811
    with writing(url) as cursor:
        getattr(cursor, "executescript", cursor.execute)(sql)


def rows_of(url, query):  # noqa: F811
    with writing(url) as cursor:
        cursor = (cursor.execute(query), cursor)[not url.startswith("sqlite")]
        return [tuple(row) for row in cursor.fetchall()]


@pytest.fixture
def bank(url):  # noqa: F811
    run(url, "DROP VIEW IF EXISTS cases_scored")
    create(url, "cases", COLUMNS, ROWS)
    return url


@every_database
@pytest.mark.parametrize("typed", [True, False])
def test_a_view_can_be_made_twice_with_some_columns_and_a_prefix(bank, typed, tmp_path):
    (path,) = POLICY.save(
        tmp_path / "v.sql", db=bank, table="cases", typed=typed, form="view", keep="id", prefix="p_"
    )
    for _ in range(2):
        run(bank, path.read_text())
    assert rows_of(bank, "SELECT * FROM cases_scored ORDER BY id") == [
        *zip(range(3), ANSWERS, (1, 0, 2), strict=True)
    ]
    assert treerules.verify(POLICY, db=bank, files=path).ok
    assert 'no column "late"' in str(treerules.verify(POLICY, db=bank, deployed="cases_scored"))


@every_database
@pytest.mark.parametrize("typed", [True, False])
def test_an_update_fills_in_the_outputs(bank, typed):
    for column in ("prediction varchar(9)", "rule_id integer"):
        run(bank, f"ALTER TABLE cases ADD {column}")
    assert treerules.verify(POLICY, db=bank, deployed="cases").checks[0].n_different == 3
    run(bank, POLICY.to_sql(db=bank, table="cases", form="update", typed=typed))
    assert treerules.verify(POLICY, db=bank, deployed="cases").ok
    with pytest.raises(TreerulesError, match='already has a column "prediction"'):
        POLICY.to_sql(db=bank, table="cases")


@on("duckdb", "postgres")
@pytest.mark.parametrize("typed", [True, False])
def test_a_function_or_macro(bank, typed):
    model = treerules.parse_rules(POLICY.to_rules().replace('THEN status = "refer"', 'THEN status = "$$;\'"'))
    for _ in range(2):
        run(bank, model.to_sql(db=bank, table="cases", form="macro", typed=typed))
    calls = ", ".join(
        f"{name}(late, ratio, job, opened)" for name in ("predict_status", "predict_status_rule_id")
    )
    assert rows_of(bank, f"SELECT {calls} FROM cases ORDER BY id") == [
        ("repaid", 1),
        ("default", 0),
        ("$$;'", 2),
    ]


@every_database
def test_a_view_whose_threshold_was_changed_is_caught(bank, cli, tmp_path):
    (rules,) = POLICY.save(tmp_path / "m.rules")
    exporting = [
        "export",
        rules,
        "--db",
        bank,
        "--table",
        "cases",
        "--form",
        "view",
        "-o",
        tmp_path / "v.sql",
    ]
    assert cli(*exporting, "--check").status == 1
    assert [cli(*exporting, *more).status for more in ([], ["--check"])] == [0, 0]
    sql = (tmp_path / "v.sql").read_text()
    (tmp_path / "v.sql").write_bytes(sql.replace("\n", "\r\n").encode())
    assert cli(*exporting, "--check").status == 0
    for text, status in ((sql, 0), (sql.replace("0.455", "0.4"), 1)):
        (tmp_path / "v.sql").write_text(text)
        run(bank, text)
        assert cli(*exporting, "--check").status == status
        for flag in ("--deployed", "--table"):
            result = cli("verify", rules, "--db", bank, flag, "cases_scored")
            assert (result.status, "DIFFERS" in result.out) == (status, bool(status)), result
    assert (tmp_path / "v.sql").read_text() == text
    assert cli("verify", rules, "--db", bank, "--table", "cases", "--typed").status == 0
    assert "no column prediction" in cli("verify", rules, "--db", bank, "--deployed", "cases").err


@on("duckdb")
def test_stored_probabilities_and_fingerprints_are_checked(bank):
    model = treerules.train(bank, "job", table="cases", ignore="id", prune="none")
    run(bank, model.to_sql(form="view", probabilities=True, fingerprint=True))
    assert treerules.verify(model, db=bank, deployed="cases_scored").ok
    run(bank, "CREATE TABLE old AS SELECT * REPLACE (0.25 AS probability_a) FROM cases_scored")
    assert not treerules.verify(model, db=bank, deployed="old").ok
    run(bank, "CREATE OR REPLACE TABLE old AS SELECT * REPLACE ('abc' AS fingerprint) FROM cases_scored")
    assert "other rules" in str(treerules.verify(model, db=bank, deployed="old"))
    run(bank, "DELETE FROM old")
    assert "no rows" in str(treerules.verify(model, db=bank, deployed="old"))


@on("duckdb")
def test_a_model_knows_the_types_of_the_table_that_it_was_trained_on(bank, tmp_path):
    trained = treerules.train(bank, "job", table="cases", ignore="id", prune="none")
    model = treerules.load(*trained.save(tmp_path / "m.json"))
    assert model.to_sql() == model.to_sql(db=bank, table="cases")
    for options in ({"table": "other"}, {"dialect": "sqlite"}, {"typed": False}):
        assert "Assumed types" not in model.to_sql(**options)


@on("postgres")
def test_citext_and_enums_are_named_and_compared_exactly(url):  # noqa: F811
    run(url, "CREATE EXTENSION IF NOT EXISTS citext; DROP TYPE IF EXISTS point_scale CASCADE")
    run(url, "CREATE TYPE point_scale AS ENUM ('a', 'b')")
    create(url, "odd", "c citext, e point_scale", ["'A', 'a'", "'a', 'a'", "'a', 'b'"])
    model = treerules.parse_rules('IF c = "a" AND e IN ("a", "absent") THEN y = 1 ELSE y = 0')
    result = treerules.verify(model, db=url, table="odd", typed=True)
    assert result.ok, str(result)
    assert [column.found for column in result.columns] == ["citext", "point_scale enum"]


@on("sqlite")
def test_a_type_that_sqlites_values_belie_is_not_trusted(url):  # noqa: F811
    create(url, "loose", "x real", ["''", "7"])
    sql = treerules.parse_rules("IF x > 5 THEN y = 1 ELSE y = 0").to_sql(db=url, table="loose")
    assert rows_of(url, sql) == [("", 0, 0), (7, 1, 1)]


@on("sqlite")
def test_a_column_may_be_named_like_one_of_json_each(engine):
    model = treerules.parse_rules("IF value > 1 AND path > 1 AND day < 2024-01-01 THEN y = 1 ELSE y = 0")
    assert_agrees(engine, model, [{"value": 2.0, "path": 2.0, "day": date(2020, 1, 1)}], typed=True)


def test_a_typed_file_is_verified_on_rows_that_its_types_can_hold(tmp_path):
    model = treerules.parse_rules("IF x <= 2.5 OR x IS MISSING THEN y = 1 ELSE y = 0")
    (path,) = model.save(tmp_path / "m.sql", types={"x": "INTEGER NOT NULL"})
    assert "WHEN x <= 2 THEN 1" in path.read_text()
    assert treerules.verify(model, files=path).ok
    path.write_text(path.read_text().replace("x <= 2", "x <= 3"))
    assert treerules.verify(model, files=path).checks[0].n_different


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "bigquery", "form": "view"}, "with their dataset"),
        ({"dialect": "mysql", "form": "function"}, "PostgreSQL and DuckDB"),
        ({"form": "update", "keep": ["id"]}, "no place for keep"),
        ({"db": "duckdb"}, "Name it with table"),
        ({"db": "duckdb", "table": "absent"}, 'Cannot read table "absent"'),
        ({"db": "duckdb", "table": "a", "dialect": "mysql"}, "leave out dialect"),
        ({"types": {"late": "INTEGER"}}, 'no column "ratio"'),
        ({"types": {"late": "DATE"}}, '"late" is DATE, but the model needs a number'),
    ],
)
def test_refusals_name_the_remedy(options, message):
    with pytest.raises(TreerulesError, match=message):
        POLICY.to_sql(**options)
