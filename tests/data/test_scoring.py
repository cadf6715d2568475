"""When scoring, the schema decides."""

import csv
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.data.reading import UNSEEN, contents, scored
from tests.random_models import as_table, random_rows, random_tree
from treerules.data.scoring import read_inputs, stream_labelled, stream_rows
from treerules.errors import TreerulesError
from treerules.feedback import collecting_notes
from treerules.model.schema import Column, Kind, Schema, value_text

NUMBER = Column("x", Kind.NUMBER, missing_codes=(-200.0, "none given"))
TEXT = Column("x", Kind.TEXT, ("00123", "7", "No", "Yes", "a "), ("?",))
INTEGER = Column("x", Kind.INTEGER, (1, 2**53 + 1), (-9,))
BOOLEAN = Column("x", Kind.BOOLEAN, (False, True))
DATE = Column("x", Kind.DATE, missing_codes=("9999-12-31",))
NAIVE, ZONED = Column("x", Kind.TIMESTAMP), Column("x", Kind.TIMESTAMP_UTC)


@pytest.mark.parametrize(
    ("column", "given", "expected"),
    [
        (NUMBER, ["1.5", " ", "NA", "none given", "-200.0"], [1.5, None, None, None, None]),
        (NUMBER, [Decimal("0.1"), np.float32(0.5), pd.NA, True, -200], [0.1, 0.5, None, 1, None]),
        (TEXT, ["00123", "a ", "a", "?", "", " "], ["00123", "a ", UNSEEN, None, None, UNSEEN]),
        (TEXT, [7.0, np.nan, 8], ["7", None, UNSEEN]),
        (TEXT, [True, False], ["Yes", "No"]),
        (INTEGER, [1.0, 1.5, -9, None], [1, UNSEEN, None, None]),
        (INTEGER, [2**53, 2**53 + 1], [UNSEEN, 2**53 + 1]),
        (INTEGER, ["1.0", "01", str(2**53 + 1), "-9", "n/a", "inf"], [1, 1, 2**53 + 1, None, None, UNSEEN]),
        (BOOLEAN, [1, 0.0, None], [True, False, None]),
        (BOOLEAN, ["TRUE", " false", "1", ""], [True, False, True, None]),
        (DATE, np.array(["1969-12-31T23:00", "NaT"], "M8[s]"), [date(1969, 12, 31), None]),
        (DATE, pa.array([date(9999, 12, 31), date(2024, 1, 1)]), [None, date(2024, 1, 1)]),
        (NAIVE, pa.array([date(2024, 1, 1)]), [datetime(2024, 1, 1)]),
        (ZONED, [pd.Timestamp("2024-01-01 01:00", tz="Europe/Paris")], [datetime(2024, 1, 1, tzinfo=UTC)]),
    ],
)
def test_values(column, given, expected):
    assert scored({"x": given}, column) == expected


@pytest.mark.parametrize("column", [NUMBER, TEXT, INTEGER, BOOLEAN, DATE, NAIVE, ZONED])
def test_a_column_of_gaps_fits_any_kind(column):
    for gaps in ([None], np.array([np.nan]), pa.nulls(1), pl.Series([None]), pd.Series([pd.NaT])):
        assert scored({"x": gaps}, column) == [None]
    assert scored({"x": []}, column) == scored([], column) == []


@pytest.mark.parametrize(
    ("column", "given", "message"),
    [
        (NUMBER, ["1", "many"], 'Row 2 .* "many" in column "x", where a number'),
        (NUMBER, pa.array([date(2024, 1, 1)]), '"2024-01-01" .* where a number'),
        (NUMBER, ["1,234"], "two ways"),
        (TEXT, [123], 'has the text "00123"'),
        (INTEGER, ["one"], "where a whole number"),
        (BOOLEAN, [0, 2], "Row 2 .* TRUE or FALSE"),
        (BOOLEAN, ["maybe"], "TRUE or FALSE"),
        (DATE, [45_000], "where a date"),
        (NAIVE, [datetime(2024, 1, 1, tzinfo=UTC)], "with a time zone"),
        (NAIVE, pa.array([datetime(2024, 1, 1, tzinfo=UTC)]), "with a time zone"),
        (ZONED, np.array(["2024-01-01T00:00"], "M8[us]"), "with no time zone"),
    ],
)
def test_refusals(column, given, message):
    with pytest.raises(TreerulesError, match=message):
        scored({"x": given}, column)


@pytest.mark.parametrize("seed", range(12))
def test_every_source_matches_the_plain_encoding(seed, tmp_path):
    schema = random_tree(seed).schema
    rows = random_rows(seed, schema, 40)
    with (tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as stream:
        cells = [["" if value is None else value_text(value) for value in row.values()] for row in rows]
        csv.writer(stream).writerows([list(rows[0]), *cells])
    expected = as_table(rows, schema.columns).values
    for data in (
        rows,
        pd.DataFrame(rows),
        pl.DataFrame(rows),
        pa.Table.from_pylist(rows),
        tmp_path / "rows.csv",
    ):
        np.testing.assert_array_equal(read_inputs(data, schema.columns).values, expected)
    np.testing.assert_array_equal(read_inputs(rows[0], schema.columns).values, np.array(expected)[:, :1])


def test_names_match_in_another_case_only_where_that_is_unique():
    small, capital = Column("age", Kind.NUMBER), Column("AGE", Kind.NUMBER)
    assert scored({"other": "?", "Age ": 3}, small) == [3]
    with pytest.raises(TreerulesError, match='no column "age"'):
        scored({"Age": 3, "AGE": 4}, small)
    with pytest.raises(TreerulesError, match='no column "AGE"'):
        read_inputs({"age": 3}, [small, capital])
    with pytest.raises(TreerulesError, match='"age", "AGE", which are not in'):
        read_inputs({"x": 3}, [small, capital])


def test_an_array_goes_by_position():
    schema = Schema((Column("a", Kind.NUMBER), Column("b", Kind.NUMBER)), BOOLEAN)
    matrix = np.array([[1.0, 2.0]])
    assert read_inputs(matrix, schema.columns[1:], schema=schema).matrix is matrix
    for data in (matrix, matrix.astype(int), [[1, "2"]], pd.DataFrame(matrix)):
        assert read_inputs(data, schema.columns[1:], schema=schema)["b"].tolist() == [2]
    for data, message in ((matrix.T, "the model has 2: a, b"), (matrix[0], "Reshape"), (5, "from a int")):
        with pytest.raises(TreerulesError, match=message):
            read_inputs(data, schema.columns, schema=schema)


def test_unseen_categories_and_a_jump_in_gaps_are_reported():
    column = Column("x", Kind.TEXT, ("a", "b"), missing_rate=0.02)
    with collecting_notes(show=False) as notes:
        scored({"x": ["a"] * 97 + [None] * 3}, column)
        assert notes == []
        scored({"x": ["a"] * 57 + ["new"] * 2 + ["A"] + [None] * 40}, column)
    assert 'in 3 rows: "new", "A"' in notes[0]
    assert "missing in 40% of rows, against 2%" in notes[1]


def test_options_apply_to_scoring(column_file):
    assert scored(column_file(["YES", " No ", "gone"]), TEXT, spellings="merge", missing="gone") == [
        "Yes",
        "No",
        None,
    ]


def test_labelled_rows():
    data = {"x": [1, 2, 3, 4], "w": [1, 2, 0, 3], "y": ["refer", "b", "b", None]}
    target = Column("y", Kind.TEXT, ("a", "b"))
    [dataset] = stream_labelled(data, [NUMBER], target, weight="w")
    assert dataset.target.categories == ("a", "b", "refer")
    assert contents(dataset) == {"x": ("number", [1, 2]), "y": ("text", ["refer", "b"])}
    assert dataset.weights.tolist() == [1, 2]
    answered, others = stream_rows(data, [NUMBER], target)
    assert (answered.table["x"].tolist(), others["x"].tolist()) == ([1, 2, 3], [4])
    assert [table.n_rows for table in stream_rows({"x": [1, 2]}, [NUMBER], target)] == [2]
