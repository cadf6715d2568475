"""What training does to a raw value is stored, and `verify` gives exports the values as they were written."""

import csv
import sqlite3

import duckdb
import pandas as pd
import pytest

import treerules
from tests.export.running import module
from tests.export.sql.running import make_table, rule_ids
from tests.servers import on
from treerules import TreerulesError
from treerules.export.workbook import to_workbook
from treerules.read.model_json import from_json
from treerules.read.workbook import from_workbook

JOBS = ["Sales", "Clerk", "?", "Farm"] * 30


def assert_stored(model, clause):
    assert clause in model.to_rules()
    for again in (
        treerules.parse_rules(model.to_rules()),
        from_json(model.to_json()),
        from_workbook(to_workbook(model)),
    ):
        assert (again.fingerprint, again.schema) == (model.fingerprint, model.schema)


@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_file_with_spaces_after_its_commas(tmp_path, ending):
    (path := tmp_path / "rows.csv").write_text(
        "n,job,y\n" + "".join(f"1, {job}, {job == 'Sales'}\n" for job in JOBS) + ending
    )
    model = treerules.train(path, "y", missing="?")
    assert_stored(model, "TRIMMED")
    expected = [job == "Sales" for job in JOBS]
    with path.open() as file:
        assert module(model.to_python()).predict_many(csv.DictReader(file)) == expected
    assert duckdb.read_csv(path).query("data", model.to_sql()).df()["prediction"].tolist() == expected
    assert model.predict(pd.read_csv(path)).tolist() == expected
    assert treerules.verify(model, path).ok

    untrimmed = treerules.parse_rules(model.to_rules().replace("TRIMMED", ""))
    assert not treerules.diff(model, untrimmed).equivalent
    checks = {check.name: check.n_different for check in treerules.verify(untrimmed, path).checks}
    assert checks["Python"] == checks["DuckDB"] > 0


def test_clean_text_gets_no_clause():
    assert "TRIMMED" not in treerules.train({"job": JOBS, "y": JOBS}, "y").to_rules()


@on("postgres")
def test_a_char_column_read_by_pandas(engine):
    model = treerules.train({"x": ["BB ", "AAA"] * 20, "y": [1, 0] * 20}, "y")
    assert model.schema["x"].categories == ("AAA", "BB")
    assert (
        rule_ids(engine, model, "char(3)", ["'BB'", "'AAA'"]) == model.apply({"x": ["BB ", "AAA"]}).tolist()
    )
    stored = treerules.parse_rules('IF x = "BB " THEN y = 1\nELSE y = 0')
    assert rule_ids(engine, stored, "char(3)", ["'BB'", "'AAA'", "NULL"]) == [1, 0, 0]


def test_merged_spellings_are_stored():
    rows = {"region": ["North", "North", "north", "South", "South", "South", "South"] * 10}
    model = treerules.train({**rows, "y": [1, 1, 1, 0, 0, 0, 0] * 10}, "y", spellings="merge")
    assert_stored(model, "ANY SPELLING")
    assert model.predict({"region": ["north", "NORTH", "south"]}).tolist() == [1, 1, 0]
    assert treerules.verify(model, rows).ok


@on("duckdb", "sqlite")
def test_a_table_that_already_has_a_prediction(engine):
    model = treerules.parse_rules('IF id > 0 THEN y = "new"\nELSE y = "newer"')
    make_table(engine, "TEXT", ["'old'"], column="prediction")
    with pytest.raises((duckdb.Error, sqlite3.Error), match=r"(?i)ambiguous"):
        list(engine.fetch(f"SELECT prediction FROM ({model.to_sql(engine.dialect.name)})"))
    sql = model.to_sql(engine.dialect.name, prefix="second_")
    [found] = engine.fetch(f"SELECT prediction, second_prediction FROM ({sql})")
    assert found == {"prediction": ["old"], "second_prediction": ["newer"]}


def test_a_file_with_a_prefix_is_verified(tmp_path):
    model = treerules.parse_rules("IF x > 0 THEN y = 1\nELSE y = 0")
    assert treerules.verify(model, files=model.save(tmp_path / "a.sql", prefix="risk_")).ok


@pytest.mark.parametrize(
    ("test", "alone", "others", "remedy"),
    [("x <= 100", "1.234", "2,5", "decimal"), ("x <= 2024-01-15", "2024-01-01", "01/02/2024", "dates")],
)
def test_no_locale_is_guessed_for_rows_in_memory(test, alone, others, remedy):
    model = treerules.parse_rules(f'IF {test} THEN y = "low"\nELSE y = "high"')
    assert model.predict({"x": alone}).tolist() == ["low"]
    with pytest.raises(TreerulesError, match=f"{remedy}="):
        model.predict({"x": [alone, others, "31/01/2024" if remedy == "dates" else "7"]})


def test_a_column_of_unknown_kind_asks_to_be_declared():
    rules = 'IF v IS MISSING THEN d = "refer"\nELSE d = "approve"'
    model = treerules.parse_rules(rules)
    assert model.fingerprint == treerules.parse_rules(f"COLUMN v text\n{rules}").fingerprint
    assert_stored(model, "unknown")
    assert model.predict({"v": [1.5, float("nan")]}).tolist() == ["approve", "refer"]
    with pytest.raises(TreerulesError, match="COLUMN v number"):
        model.predict({"v": ["1.5", "NA"]})
    with pytest.raises(duckdb.Error, match="declare"):
        duckdb.sql(f"WITH data AS (SELECT 'NaN'::DOUBLE AS v) FROM ({model.to_sql()})").fetchall()
    assert treerules.verify(model).ok
