"""A database's URL in place of a file."""

import csv
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta

import duckdb
import pytest

import treerules
from tests.data.reading import trained
from tests.servers import PASSWORD, on
from treerules.data import origin
from treerules.databases import base, connected
from treerules.errors import TreerulesError

every_database = on("sqlite", "duckdb", "postgres", "mysql")


@pytest.fixture
def url(db, tmp_path):
    return f"{db}:///{tmp_path}/bank.db" if db in ("sqlite", "duckdb") else db


@contextmanager
def writing(url):
    """A cursor that may change the database."""
    scheme, _, path = url.partition(":///")
    if path:
        connect = (
            duckdb.connect if scheme == "duckdb" else lambda path: sqlite3.connect(path, isolation_level=None)
        )
        with closing(connect(path)) as connection:
            yield connection
    else:
        with connected(url) as engine, engine.connection.cursor() as cursor:
            yield cursor


def create(url, table, columns, rows):
    with writing(url) as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {table}")
        cursor.execute(f"CREATE TABLE {table} ({columns})")
        cursor.execute(f"INSERT INTO {table} VALUES {', '.join(f'({row})' for row in rows)}")


@pytest.fixture
def loans(url, loans_csv):
    names, *rows = csv.reader(loans_csv.read_text().splitlines())
    types = {"age": "integer", "income": "numeric(12, 2)", "debt_ratio": "numeric(4, 2)", "owner": "boolean"}
    types |= {"late_payments": "smallint", "applied": "date", "job": "char(20)" if "@" in url else "text"}

    def literal(name, cell):
        return "NULL" if not cell else cell if name == "owner" else f"'{cell}'"

    columns = ", ".join(f"{name} {types.get(name, 'varchar(20)')}" for name in names)
    create(url, "loans", columns, [", ".join(map(literal, names, row)) for row in rows])
    return url


@every_database
def test_the_first_command_gives_the_same_model_as_from_the_file(loans, loans_csv, cli, tmp_path):
    out = tmp_path / "out"
    result = cli("train", loans, "--table", "loans", "--target", "status", "-o", f"{out}/")
    assert result.out == cli("train", loans_csv, "--target", "status").out
    assert f"dialect: {loans[:5]}" in (out / "model.sql").read_text()
    assert treerules.load(out / "model.json").training.source == "loans"
    assert not any(PASSWORD.encode() in path.read_bytes() for path in out.iterdir())
    assert (
        cli(
            "verify", out / "model.json", "--file", out / "model.sql", "--db", loans, "--table", "loans"
        ).status
        == 0
    )


@every_database
def test_every_command_and_call_takes_a_url(loans, loans_csv, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(origin, "BATCH_CELLS", 8_000)
    monkeypatch.setattr(base, "BATCH_ROWS", 300)
    model = treerules.train(loans_csv, "status", max_depth=2, prune="none")
    (path,) = model.save(tmp_path / "m.json")
    streamed = treerules.train(loans, "status", table="loans", max_depth=2, prune="none", engine="duckdb")
    assert streamed.predict(loans, table="loans").tolist() == model.predict(loans_csv).tolist()
    query = "SELECT * FROM loans WHERE late_payments > 2 ORDER BY loan_id; "
    assert {*model.predict(loans, query=query)} == {"default"}
    for command in ("predict", "evaluate", "verify", "check"):
        result = cli(command, path, loans, "--table", "loans")
        assert result.status == 0, result.err
        assert PASSWORD not in result.out + result.err
    assert (
        len(cli("predict", path, loans, "--query", "SELECT * FROM loans WHERE 1 = 0").out.splitlines()) == 1
    )
    assert cli("diff", path, path, loans, "--table", "loans").status == 0
    assert cli("gains", loans, "--query", query, "-t", "status").status == 0
    assert cli("train", loans, "--query", query, "-t", "status", "--test", loans_csv).status == 0


@on("duckdb", "postgres", "mysql")
def test_types_are_kept(url):
    is_mysql = url.startswith("mysql")
    if not is_mysql:
        with writing(url) as cursor:
            cursor.execute("DROP TYPE IF EXISTS grade CASCADE; CREATE TYPE grade AS ENUM ('02', '1')")
    own = (
        "ENUM('02', '1'), z timestamp NULL, f float, w time"
        if is_mysql
        else "grade, z timestamptz, f real, w interval"
    )
    zoned = "'2024-10-27 00:30:00'" if is_mysql else "'2024-10-27 02:30:00+02'"
    rows = [f"0.1, 'a', TRUE, '13:08', '02', {zoned}, 0.1, '26:00:00', 'a'", "NULL, " * 8 + "'b'"]
    create(url, "kinds", f"n numeric(30, 20), c char(5), b boolean, t time, e {own}, y text", rows)
    assert {name: (kind, values[0]) for name, (kind, values) in trained(url, table="kinds")[0].items()} == {
        "n": ("number", 0.1),
        "c": ("text", "a"),
        "b": ("boolean", True),
        "t": ("time", timedelta(hours=13, minutes=8)),
        "e": ("text", "02"),
        "z": ("timestamp utc", datetime(2024, 10, 27, 0, 30, tzinfo=UTC)),
        "f": ("number", 0.10000000149011612),
        "w": ("time", timedelta(hours=26)),
        "y": ("text", "a"),
    }
    model = treerules.parse_rules("IF t <= 13:08 AND w > 1 day AND f > 0.1 THEN y = 1 ELSE y = 0")
    assert model.predict(url, table="kinds").tolist() == [1, 0]
    assert treerules.verify(model, db=url, table="kinds").ok


@on("postgres")
def test_a_query_that_fails_after_some_rows_gives_none(url):
    with pytest.raises(TreerulesError, match="division by zero"):
        trained(url, query="SELECT n AS y, 1 / (50000 - n) AS x FROM generate_series(1, 60000) AS n")


@on("sqlite")
def test_a_column_whose_type_changes_between_batches(url, monkeypatch):
    monkeypatch.setattr(base, "BATCH_ROWS", 1)
    rows = ["NULL, 1, '2024-01-31', 'a'", "1, 2.5, NULL, 'b'", "2.5, 'NA', NULL, 'a'"]
    create(url, "mixed", "p, q, d, y", rows)
    found = trained(url, table="mixed")[0]
    assert [found[name][1] for name in "pqd"] == [
        [None, 1, 2.5],
        [1, 2.5, None],
        [date(2024, 1, 31), None, None],
    ]


@every_database
@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM kept",
        "DROP TABLE kept",
        "SELECT 1; COMMIT; DELETE FROM kept",
        "DELETE FROM kept RETURNING *",
    ],
)
def test_a_query_changes_nothing(url, query):
    create(url, "kept", "x integer, y text", ["1, 'a'", "2, 'b'"])
    with pytest.raises(TreerulesError, match="Cannot read the query"):
        trained(url, query=query)
    assert trained(url, table="kept")[0]["x"][1] == [1, 2]


@every_database
def test_faults_are_named_with_no_password(url, cli, loans_csv):
    create(url, "kept", "x integer, y text", ["1, 'a'", "2, 'b'"])
    for arguments, message in [
        ([url], "--table or --query"),
        ([url, "--table", "absent"], "Cannot read table absent"),
        ([url, "--table", "kept", "--query", "SELECT 1"], "Use one of them"),
        ([url, "--table", "kept", "--sheet", "a"], "--sheet does not apply"),
        ([url, "--query", "SELECT x FROM kept"], 'no column "y" in the query'),
        ([loans_csv, "--query", "SELECT 1"], "--query does not apply"),
        ([f"oracle://me:{PASSWORD}@127.0.0.1/x", "--table", "kept"], "Cannot read the database's URL"),
        ([f"postgresql:/me:{PASSWORD}@127.0.0.1/x"], "There is no file postgresql:/me:***@"),
    ]:
        result = cli("train", *arguments, "-t", "y", "-o", "unused.sql")
        assert (result.status, message in result.err, PASSWORD in result.err) == (2, True, False), result.err
    assert PASSWORD not in cli("predict", url, loans_csv).err


@on("sqlite", "duckdb")
def test_a_database_given_as_a_file_gets_its_url(url):
    create(url, "kept", "x integer, y text", ["1, 'a'"])
    with pytest.raises(TreerulesError) as error:
        trained(url.partition(":///")[2], table="kept")
    assert url in str(error.value)
