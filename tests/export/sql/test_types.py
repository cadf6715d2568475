"""Columns as databases really hold them: each gives the model's answer or an error, never another answer."""

from dataclasses import replace

import duckdb
import pytest

from tests.export.sql.running import execute, fetch, make_table, rule_ids
from tests.servers import EVERY_ENGINE, on
from treerules.databases.base import SCRATCH
from treerules.export.sql import to_sql
from treerules.model.core import RuleModel
from treerules.model.schema import Kind
from treerules.read.rule_text import parse_rules


def rules(*tests, codes=()):
    """Rule n is the nth test, and a missing value is rule 9."""
    lines = [f"RULE {number}: IF {test} THEN y = {number}" for number, test in enumerate(tests, 1)]
    model = parse_rules("\n".join([*lines, "RULE 9: IF x IS MISSING THEN y = 9", "ELSE y = 0"]))
    columns = tuple(replace(column, missing_codes=codes) for column in model.schema.columns)
    return RuleModel(replace(model.schema, columns=columns), model.logic)


def text_type(engine):
    return {"spark": "STRING", "clickhouse": "String"}.get(engine.dialect.name, "TEXT")


def from_text(engine, model, *texts):
    return rule_ids(engine, model, text_type(engine), [*map(engine.dialect.literal, texts), "NULL"])


def in_zone(engine, zone, offset):
    statements = {
        "duckdb": f"SET TimeZone = '{zone}'",
        "postgres": f"SET TimeZone = '{zone}'",
        "mysql": f"SET time_zone = '{offset}'",
        "spark": f"SET TIME ZONE '{zone}'",
        "clickhouse": f"SET session_timezone = '{zone}'",
    }
    execute(engine, statements[engine.dialect.name])


@on(*EVERY_ENGINE)
def test_numbers_stored_as_text(engine):
    model = rules("x <= 1000", codes=("?", -200.0))
    texts = ["999.5", "1000", "1000.01", "20", "10000", " 7 ", "1e3", "-5", "", "  ", "?", "-200.0"]
    assert from_text(engine, model, *texts) == [1, 1, 0, 1, 0, 1, 1, 1, 9, 9, 9, 9, 9]
    for junk in ("abc", "1,234", "12 kg"):
        assert from_text(engine, model, "5", junk) == "error"


@on(*EVERY_ENGINE)
def test_an_unreadable_value_stops_every_form(engine):
    make_table(engine, text_type(engine), ["'abc'"])
    model, dialect = rules("x <= 1000"), engine.dialect.name
    expression, where = to_sql(model, dialect, form="expression"), to_sql(model, dialect, rule=1)
    for sql in (f"SELECT id,\n{expression} AS p FROM data", f"SELECT id FROM data\n{where}"):
        with pytest.raises(Exception, match=r"must be a number|abc"):
            fetch(engine, sql)


@on("duckdb", "postgres", "spark", "clickhouse", "trino", "bigquery")
def test_nan_is_missing_and_infinity_is_not(engine):
    double = {"postgres": "float8", "bigquery": "FLOAT64"}.get(engine.dialect.name, "DOUBLE")
    cells = [f"CAST('{text}' AS {double})" for text in ("NaN", "Infinity", "-Infinity")]
    assert rule_ids(engine, rules("x > 5", "x <= 5"), double, cells) == [9, 1, 2]


@on("duckdb", "postgres", "mysql", "spark", "clickhouse", "trino")
def test_a_four_byte_float_is_widened_before_it_compares(engine):
    single = {"postgres": "float4"}.get(engine.dialect.name, "FLOAT")
    assert rule_ids(engine, rules("x <= 0.1", "x <= 0.5"), single, ["0.1", "0.5", "0.09"]) == [2, 2, 1]


@on(*EVERY_ENGINE)
def test_decimals_and_big_integers_round_to_doubles(engine):
    cuts = ["0.07", "0.29", "0.41", "0.57", "1.1", "8.2", "1234.56", "99999.99"]
    model = rules(*(f"x = {cut}" for cut in cuts))
    assert rule_ids(engine, model, "DECIMAL(38, 25)", [f"'{cut}'" for cut in cuts]) == [*range(1, 9)]
    big = [str(2**53 + step) for step in range(3)]
    assert rule_ids(engine, rules(f"x <= {2**53}"), "BIGINT", big) == [1, 1, 0]


@on("sqlite", "duckdb", "postgres", "mysql", "spark")
def test_text_compares_exactly_under_any_collation(engine):
    if engine.dialect.name == "postgres":
        execute(
            engine,
            "CREATE COLLATION pg_temp.loose (provider=icu, locale='und-u-ks-level1', deterministic=false)",
        )
    loose = {
        "sqlite": ["TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"],
        "duckdb": ["TEXT COLLATE NOCASE.NOACCENT"],
        "postgres": ["TEXT COLLATE pg_temp.loose"],
        "mysql": ["VARCHAR(9) CHARSET utf8mb4", "TEXT CHARSET latin1", "TEXT COLLATE utf8mb4_bin"],
        "spark": ["STRING COLLATE UNICODE_CI_AI"],
    }
    model = rules('x = "a"', 'x IN ("é", "b")', 'x NOT IN ("A", "B")', codes=("?",))
    cells = ["'a'", "'A'", "'a '", "'é'", "'e'", "'b '", "' '", "''", "'?'", "'? '"]
    for declared in loose[engine.dialect.name]:
        assert rule_ids(engine, model, declared, cells) == [1, 0, 3, 2, 3, 3, 3, 9, 9, 3]


@on(*EVERY_ENGINE)
def test_text_that_a_loader_respelt_is_not_taken_for_unseen(engine):
    assert rule_ids(engine, rules('x = "00123"'), "INTEGER", ["123"]) == "error"
    assert rule_ids(engine, rules('x IN ("2", "5more")'), "INTEGER", ["2", "NULL"]) == [1, 9]
    assert from_text(engine, rules('x = "00123"'), "00123", "123") == [1, 0, 9]
    found = rule_ids(engine, rules('x = "Yes"', 'x = "No"'), "BOOLEAN", ["TRUE", "FALSE", "NULL"])
    assert found == ([1, 2, 9] if engine.dialect.name == "duckdb" else "error")


@on(*EVERY_ENGINE)
def test_booleans(engine):
    model = rules("x = TRUE", "x = FALSE")
    assert rule_ids(engine, model, "BOOLEAN", ["TRUE", "FALSE", "NULL"]) == [1, 2, 9]
    assert rule_ids(engine, model, "INTEGER", ["1", "0"]) == [1, 2]
    assert from_text(engine, model, "true", "False", "1", "") == [1, 2, 1, 9, 9]
    assert from_text(engine, model, "maybe") == "error"


@on(*EVERY_ENGINE)
def test_dates(engine):
    model = rules("x < 2024-01-01", "x <= 2024-01-01")
    assert rule_ids(engine, model, "DATE", ["'2023-12-31'", "'2024-01-01'", "'2024-01-02'"]) == [1, 2, 0]
    assert from_text(engine, model, "2024-01-01", "2024-01-01 00:00:00", "2024-01-01T23:00:00", "") == [
        2,
        2,
        2,
        9,
        9,
    ]
    for unclear in ("01/02/03", "19723", "2024-13-01", "2024-01-01T23:00:00-05:00"):
        assert from_text(engine, model, unclear) == "error"


@on(*EVERY_ENGINE)
def test_naive_timestamps_as_text(engine):
    model = rules("x < 2024-03-31T02:30:00", "x <= 2024-03-31T02:30:00")
    same = ["2024-03-31 02:30:00", "2024-03-31T02:30:00", "2024-03-31 02:30:00.000"]
    near = ["2024-03-31T02:29:59.999999", "2024-03-31 02:30:00.000001", "2024-03-31", ""]
    assert from_text(engine, model, *same, *near) == [2, 2, 2, 1, 0, 1, 9, 9]
    assert from_text(engine, model, "2024-03-31T02:30:00Z") == "error"


@on("sqlite")
def test_every_way_that_sqlite_text_spells_an_instant(engine):
    model = rules("x < 2024-01-01T00:00:00Z", "x <= 2024-01-01T00:00:00Z")
    same = ["2024-01-01", "2024-01-01 00:00", "2024-01-01T00:00:00Z", "2024-01-01 00:00:00.0+00:00"]
    same += ["2023-12-31 19:00-05:00", "2024-01-01 02:00:00+02", "2024-01-01T05:30:00.000000+0530"]
    near = [
        "2024-01-01T00:59:59.999999+01:00",
        "2023-12-31 23:00:00.000001 -01:00",
        "2023-12-31 23:59:59.9999999",
    ]
    assert from_text(engine, model, *same, *near) == [2] * len(same) + [1, 0, 1, 9]
    assert rule_ids(engine, model, "INTEGER", ["1704067200"]) == "error"
    assert rule_ids(engine, model, "REAL", ["2460310.5"]) == "error"


@on("duckdb", "postgres", "mysql", "spark", "clickhouse")
@pytest.mark.parametrize(("zone", "offset"), [("Asia/Tokyo", "+09:00"), ("UTC", "+00:00")])
def test_no_answer_follows_the_sessions_time_zone(engine, zone, offset):
    dialect = engine.dialect.name
    naive, instant = {
        "mysql": ("DATETIME", "TIMESTAMP NULL"),
        "spark": ("TIMESTAMP_NTZ", "TIMESTAMP"),
        "clickhouse": ("DateTime64(6, 'UTC')", "DateTime"),
    }.get(dialect, ("TIMESTAMP", "TIMESTAMPTZ"))
    local, utc = rules("x = 2024-01-01T12:00:00"), rules("x = 2024-01-01T12:00:00Z")
    noon, noon_in_utc = ["'2024-01-01 12:00:00'"], [f"'2024-01-01 {12 + int(offset[:3])}:00:00'"]
    in_zone(engine, zone, offset)
    try:
        assert rule_ids(engine, local, naive, noon) == [1]
        assert rule_ids(engine, utc, instant, noon_in_utc) == (
            "error" if (dialect, zone) == ("mysql", "Asia/Tokyo") else [1]
        )
        if dialect not in ("mysql", "clickhouse"):
            assert rule_ids(engine, local, instant, noon) == "error"
            assert rule_ids(engine, utc, naive, noon) == "error"
        if dialect != "mysql":
            assert from_text(engine, utc, "2024-01-01T14:00:00+02:00", "2024-01-01 12:00:00Z", "") == [
                1,
                1,
                9,
                9,
            ]
    finally:
        in_zone(engine, "UTC", "+00:00")


@on(*EVERY_ENGINE)
def test_a_misspelt_column_is_an_error(engine):
    make_table(engine, "INTEGER", ["1"], column="z")
    model, dialect = rules("x <= 5"), engine.dialect.name
    for sql in (to_sql(model, dialect), f"SELECT id,\n{to_sql(model, dialect, form='expression')} FROM data"):
        with pytest.raises(Exception, match="x"):
            fetch(engine, sql)


@on("mysql")
def test_mysql_modes_change_nothing(engine):
    execute(engine, "SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'")
    model = rules(r'x = "back\\slash"', 'x = "O\'Brien"')
    assert rule_ids(engine, model, "TEXT", [r"'back\slash'", "'O''Brien'", "'backslash'"]) == [1, 2, 0]


@on("mysql")
def test_an_enum_is_read_by_its_text_and_a_bit_is_a_boolean(engine):
    assert rule_ids(engine, rules("x <= 0", "x <= 1"), "ENUM('1', '0')", ["'0'", "'1'"]) == [1, 2]
    assert rule_ids(engine, rules('x = "0"'), "ENUM('1', '0')", ["'0'", "'1'"]) == [1, 0]
    assert rule_ids(engine, rules("x = TRUE", "x = FALSE"), "BIT(1)", ["1", "0", "NULL"]) == [1, 2, 9]


@on("postgres", "mysql", "trino")
def test_the_padding_of_a_char_type_is_no_part_of_its_value(engine):
    assert rule_ids(engine, rules('x = "a"'), "CHAR(3)", ["'a'", "'b'", "''"]) == [1, 0, 9]


@on("trino")
def test_the_hour_that_a_named_zone_repeats(engine):
    cells = [f"TIMESTAMP '2024-10-27 0{hour}:30:00 UTC' AT TIME ZONE 'Europe/Berlin'" for hour in (0, 1)]
    model = rules("x < 2024-10-27T01:00:00Z")
    assert rule_ids(engine, model, "TIMESTAMP(3) WITH TIME ZONE", cells) == [1, 0]
    assert from_text(engine, model, "2024-10-27T00:30:00Z", "2024-10-27 03:30:00+02:00") == [1, 0, 9]


@on("snowflake")
def test_snowflake_is_left_no_date_to_guess(engine):
    for test, text in (("x < 2024-02-01", "20240131"), ("x < 2024-02-01T00:00:00Z", "2024-01-31 12:00:00")):
        engine.load({"x": Kind.TEXT}, [[text]])
        with pytest.raises(Exception, match="Column x must be"):
            fetch(engine, to_sql(rules(test), "snowflake", SCRATCH))


@on("sqlserver", "oracle", "snowflake")
def test_a_number_is_not_taken_for_an_unseen_code(engine):
    engine.load({"id": Kind.INTEGER, "x": Kind.TEXT}, [[0, "123"], [1, "00123"]])
    sql = to_sql(rules('x = "00123"'), engine.dialect.name, SCRATCH)
    assert fetch(engine, sql)["rule_id"] == [0, 1]
    engine.load({"x": Kind.INTEGER}, [[123]])
    with pytest.raises(duckdb.Error):
        fetch(engine, sql)
