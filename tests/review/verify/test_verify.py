import json
import shutil
import sqlite3
from contextlib import closing

import duckdb
import pyarrow as pa
import pytest

from tests.export.sql.running import execute
from tests.random_models import random_list, random_tree
from tests.servers import PASSWORD, on
from treerules.databases.addresses import parse_address
from treerules.errors import TreerulesError
from treerules.export.formats import save
from treerules.export.sql import to_sql
from treerules.read.rule_text import parse_rules
from treerules.review.verify import verify

POLICY = """
IF income <= 30000 AND region IN ("North", "East") THEN decision = "decline"
IF (ratio > 0.1 OR ratio IS MISSING) AND opened < 2024-01-01 THEN decision = "refer"
ELSE decision = "approve"
"""
MODEL = parse_rules(POLICY)


@pytest.fixture
def rules_file(tmp_path):
    path = tmp_path / "policy.rules"
    path.write_text(POLICY)
    return path


def exported(folder, suffix, old="", new="", model=MODEL, **options):
    path = folder / f"model{suffix}"
    save(model, path, **options)
    if old:
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    return path


@pytest.mark.parametrize("seed", range(6))
def test_every_export_of_a_random_model_agrees(seed):
    for model in (random_tree(seed), random_list(seed)):
        result = verify(model)
        assert result.ok, str(result)
        assert [check.name for check in result.checks] == [
            "Rule text",
            "JSON",
            "Python",
            *["JavaScript"] * bool(shutil.which("node")),
            "ONNX",
            "SQLite",
            "DuckDB",
        ]
        assert {check.n_rows for check in result.checks} == {result.n_probe_rows}


@on("postgres", "mysql", "spark", "clickhouse")
def test_a_server_runs_the_sql_in_a_temporary_table(db):
    result = verify(random_list(1), db=db)
    assert result.ok, str(result)
    assert result.checks[-1].n_rows == result.n_probe_rows > 0


def test_data_is_added_to_the_rows_built_from_the_rules(cli, rules_file, tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("opened,region,income,ratio\n2023-05-01,West,10,\n2024-05-01,North,,0.5\n")
    result = cli("verify", rules_file, data)
    assert result.status == 0
    assert "and 2 rows of data" in result.out
    report = json.loads(cli("verify", rules_file, data, "--json").out)
    assert report["ok"]
    assert {check["n_rows"] for check in report["checks"]} == {report["n_probe_rows"] + 2}


def test_a_model_that_uses_no_column():
    result = verify(random_tree(0, 0), pa.table({"other": [1.0, None]}))
    assert result.ok, str(result)
    assert result.n_data_rows == 2


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".py", {}),
        (".onnx", {}),
        (".onnx", {"all_columns": True}),
        (".sql", {"table": "bank.loans", "probabilities": True}),
        (".sql", {"dialect": "sqlite", "form": "view"}),
        (".sql", {"form": "expression"}),
        (".sql", {"form": "dbt"}),
    ],
)
def test_an_exported_file_agrees(tmp_path, suffix, options):
    model = next(m for m in map(random_list, range(9)) if not m.schema.is_regression)
    result = verify(model, files=exported(tmp_path, suffix, model=model, **options))
    assert result.ok, str(result)
    assert len(result.checks) == 1


def test_a_matrix_graph_and_a_mapped_column(tmp_path):
    model = parse_rules("IF a > 1 AND b <= 2 THEN y = 1\nELSE y = 0")
    assert verify(model, files=exported(tmp_path, ".onnx", model=model, matrix=True))
    mapped = exported(tmp_path, ".sql", model=model, columns={"a": "A 1"})
    assert verify(model, files=mapped, columns={"a": "A 1"})
    assert not verify(model, files=mapped)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "shown"),
    [
        (".sql", "<= 30000", "< 30000", "income = 30000"),
        (".sql", " OR ratio_in IS NULL", "", "ratio missing"),
        (".sql", "'NaN')", "'inf')", "nan"),
        (".sql", "COLLATE C", "COLLATE NOCASE", "region"),
        (".sql", "THEN 'refer'", "THEN 'decline'", '"refer" by rule 2'),
        (".py", "<= 30000", "< 30000", "income = 30000"),
    ],
)
def test_a_faulty_file_is_caught_with_its_first_row(cli, rules_file, tmp_path, suffix, old, new, shown):
    model = MODEL if shown != "nan" else parse_rules("IF ratio > 0.1 THEN y = 1\nELSE y = 0")
    save(model, rules_file, force=True)
    path = exported(tmp_path, suffix, old, new, model)
    result = cli("verify", rules_file, "--file", path)
    assert result.status == 1
    assert "DIFFERS" in result.out
    assert shown in result.out
    assert json.loads(cli("verify", rules_file, path, "--json").out)["checks"][0]["first"]["row"]


@pytest.mark.parametrize("suffix", [".sql", ".py", ".onnx"])
def test_a_file_with_a_rule_that_no_probe_reaches_is_caught_by_its_fingerprint(tmp_path, suffix):
    other = parse_rules(POLICY.replace("ELSE", 'IF income = 123456.5 THEN decision = "refer"\nELSE'))
    [check] = verify(MODEL, files=exported(tmp_path, suffix, model=other)).checks
    assert other.fingerprint in check.problems[0]


@pytest.mark.parametrize("suffix", [".sql", ".py", ".onnx"])
@pytest.mark.parametrize("content", [b"", b"\xff not this", b"raise SystemExit(0)"])
def test_a_broken_file_is_a_finding(cli, rules_file, tmp_path, suffix, content):
    (path := tmp_path / f"broken{suffix}").write_bytes(content)
    result = cli("verify", rules_file, "--file", path)
    assert result.status == 1
    assert "FAILED" in result.out


def test_a_query_that_loses_rows_is_caught(tmp_path):
    path = exported(
        tmp_path, ".sql", "FROM treerules_inputs\n", "FROM treerules_inputs WHERE income IS NOT NULL;\n"
    )
    assert "each of the table's rows once" in verify(MODEL, files=path).checks[0].problems[-1]


def test_a_sql_file_can_neither_read_nor_write_files(tmp_path):
    (secret := tmp_path / "own.txt").write_text("private")
    reading = exported(tmp_path, ".sql", "'refer'", f"(SELECT content FROM read_text('{secret}'))")
    result = verify(MODEL, files=reading)
    assert "disabled" in result.checks[0].problems[-1]
    assert "private" not in str(result)
    written = tmp_path / "written.db"
    for dialect in ("duckdb", "sqlite"):
        reading.write_text(
            to_sql(MODEL, dialect) + f") AS a; ATTACH '{written}' AS w; SELECT * FROM (SELECT 1"
        )
        assert not verify(MODEL, files=reading)
    assert not written.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--table", "loans"], "--db"),
        (["--file", "absent.sql"], "Cannot read"),
        (["--file", "model.json"], ".sql, .py, .js or .onnx"),
        (["--db", "sqlite:///absent.db"], "no database file"),
        (["--db", "oracle://127.0.0.1/x"], "Cannot read the database's URL"),
        (["--db", "sqlite", "--table", "absent"], 'Cannot read table "absent"'),
        (["data.csv", "--db", "sqlite", "--table", "t"], "no other data"),
        (["--column", "incom=x"], 'Did you mean "income"'),
    ],
)
def test_bad_input(cli, rules_file, arguments, message):
    result = cli("verify", rules_file, *arguments)
    assert result.status == 2
    assert message in result.err


def test_a_file_needs_the_engine_that_it_was_written_for(tmp_path):
    path = exported(tmp_path, ".sql", dialect="postgres")
    for db in (None, "sqlite"):
        with pytest.raises(TreerulesError, match="written for postgres"):
            verify(MODEL, files=path, db=db)


@pytest.mark.parametrize(("scheme", "connect"), [("sqlite", sqlite3.connect), ("duckdb", duckdb.connect)])
def test_a_database_file_is_left_as_it_was(tmp_path, scheme, connect):
    path = tmp_path / "bank.db"
    with closing(connect(str(path))) as connection:
        connection.execute("CREATE TABLE loans (income TEXT, region TEXT, ratio DOUBLE, opened DATE)")
        connection.execute(
            "INSERT INTO loans VALUES ('9', 'East', 0.1, '2020-01-01'), (' ', 'East', NULL, '2020-01-01')"
        )
        connection.commit()
    before, url = path.read_bytes(), f"{scheme}:///{path}"
    assert verify(MODEL, db=url).ok
    assert verify(MODEL, db=url, table="loans").n_data_rows == 2
    faulty = exported(tmp_path, ".sql", " IS NULL)", " IS NOT NULL)", dialect=scheme)
    assert verify(MODEL, db=url, table="loans", files=faulty).checks[0].n_different == 1
    assert path.read_bytes() == before


@on("postgres", "mysql")
def test_a_real_table_is_checked_by_type_and_by_row(cli, rules_file, db, engine):
    single = {"postgres": "REAL", "mysql": "FLOAT"}[engine.dialect.name]
    execute(
        engine,
        f"CREATE TABLE loans (pay DEC(9, 2), region CHAR(9), ratio {single}, opened DATE, rule_id INT)",
    )
    execute(
        engine,
        "INSERT INTO loans VALUES (3e4, 'East', 0.1, '2020-01-01', 1), (NULL, 'east', 0.1, '2020-01-01', 1)",
    )
    checking = ["verify", rules_file, "--db", db, "--table", "loans"]
    absent = cli(*checking)
    assert absent.status == 1
    assert "--column income=NAME" in absent.out
    fine = cli(*checking, "--column", "income=pay")
    assert fine.status == 0, fine.out
    assert "2 rows of data" in fine.out
    wrong = cli(*checking, "--column", "income=opened", "--column", "opened=pay")
    assert wrong.status == 1
    assert "WRONG TYPE" in wrong.out


@on("spark")
def test_a_table_of_the_running_spark_session(db, spark):
    values = "(1.5, 'East', FLOAT(0.1), DATE '2020-01-01') AS v(income, region, ratio, opened)"
    spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW verified AS VALUES {values}")
    result = verify(MODEL, db=db, table="verified")
    assert result.ok, str(result)
    assert result.n_data_rows == 1


@on("postgres", "mysql")
def test_queries_on_a_server_cannot_write(engine):
    execute(engine, "CREATE TABLE locked (x INTEGER)")
    with pytest.raises(Exception, match=r"(?i)read.only"):
        list(engine.fetch("SELECT * FROM locked FOR UPDATE"))


@on("postgres", "mysql")
@pytest.mark.parametrize("wrong", ["hunter2", "hun@ter/2#?", "hun%40ter2"])
def test_a_refused_password_is_never_shown(cli, rules_file, db, wrong):
    result = cli("verify", rules_file, "--db", db.replace(PASSWORD, wrong))
    assert result.status == 2
    assert "Cannot connect" in result.err
    assert "hun" not in result.out + result.err
    assert PASSWORD not in "".join(map(str, vars(cli("verify", rules_file, "--db", db, "--json")).values()))


@pytest.mark.parametrize(
    "arguments",
    [
        ["--db", "host=127.0.0.1 password=hunter2"],
        ["--db", "postgress://me:hunter2@127.0.0.1/bank"],
        ["--db", "postgresql://me:hunter2/bank"],
        ["--db", "sqlite://me:hunter2@127.0.0.1/bank"],
        ["postgresql://me:hunter2@127.0.0.1/bank"],
    ],
)
def test_a_mistyped_url_is_not_quoted_back(cli, rules_file, arguments):
    result = cli("verify", rules_file, *arguments)
    assert result.status == 2
    assert "hunter2" not in result.out + result.err


def test_passwords_may_hold_any_character():
    address = parse_address("postgresql+psycopg://me:a@b/c#d%21@127.0.0.1:5/bank?sslmode=require")
    assert (address.user, address.port, address.database) == ("me", 5, "bank")
    assert (address.secrets, address.parameters) == ({"password": "a@b/c#d!"}, {"sslmode": "require"})
    assert parse_address("postgresql://127.0.0.1/bank?password=a@b").host == "127.0.0.1"
    assert "a@b" not in repr(address)
