"""Kinds, identifiers, missing values, the task and the weights."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.reading import contents, trained
from treerules.data.inference import identifiers
from treerules.data.options import ReadOptions, Roles
from treerules.data.training import from_arrays, read_training
from treerules.errors import TreerulesError

INCOMES = [str(30_000 + 1_370 * (step * 7 % 30)) for step in range(30)]


def beside_target(values):
    return {"x": values, "y": ["ab"[row % 2] for row in range(len(values))]}


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["5", "NA", "n/a", "?", "#N/A", "", "-inf", "1e3"], "number", [5, *[None] * 5, -math.inf, 1000]),
        (["1,234.5", "−2", "12,34,567", "1,234"], "number", [1234.5, -2, 1234567, 1234]),
        (["1.234,5", "1.234", ",5"], "number", [1234.5, 1234, 0.5]),
        (["1.234", "2.345"], "number", [1.234, 2.345]),
        (["007.5", "012", "0"], "number", [7.5, 12, 0]),
        (["NA", "None", "EU", ""], "text", ["NA", "None", "EU", None]),
        (["123", " 00123", "5"], "text", ["123", "00123", "5"]),
        (["2", "3", "4", "5more"] * 3, "text", ["2", "3", "4", "5more"] * 3),
        (["36 months", "60 months"], "text", ["36 months", "60 months"]),
        (["a", "A", "b"], "text", ["a", "A", "b"]),
        (["True", "n/a", "FALSE"], "boolean", [True, None, False]),
        (["01/01/2024", "2/2/2024"], "date", [date(2024, 1, 1), date(2024, 2, 2)]),
        (["31/12/99", "1 Sept 2024"], "date", [date(1999, 12, 31), date(2024, 9, 1)]),
        (
            ["1/13/2024 12:05 AM", "1/2/2024 1:00:01 PM"],
            "timestamp",
            [datetime(2024, 1, 13, 0, 5), datetime(2024, 1, 2, 13, 0, 1)],
        ),
        (
            ["2024-01-01", "2024-01-01T10:00:00.1234569"],
            "timestamp",
            [datetime(2024, 1, 1), datetime(2024, 1, 1, 10, 0, 0, 123456)],
        ),
        (
            ["2024-01-01 01:30-02:30", "2024-01-01 04:00:00 UTC"],
            "timestamp utc",
            [datetime(2024, 1, 1, 4, tzinfo=UTC)] * 2,
        ),
    ],
)
def test_kind_of_written_cells(column_file, cells, kind, values):
    assert trained(column_file(cells))[0]["x"] == (kind, values)


@pytest.mark.parametrize(
    ("cells", "message", "remedy", "last"),
    [
        ([*INCOMES, "unknown"], 'Row 32 .* "unknown" in column "x".*missing', {"missing": "x=unknown"}, None),
        ([*INCOMES, *["-"] * 40], 'Row 32 .* "-"', {"missing": {"x": "-"}}, None),
        (["0", "1", "0", "1", "two"], 'Row 6 .* "two".*categorical', {"categorical": "x"}, "two"),
        (["5", "1,234"], 'Row 3 .* "1,234" in column "x".*decimal', {"decimal": "."}, 1234),
        (["5", "1,234"], "two ways", {"decimal": ","}, 1.234),
        (["01/02/2024"] * 2, 'Row 2 .* "01/02/2024".*day-first', {"dates": "day-first"}, date(2024, 2, 1)),
        (["13/02/2024", "02/13/2024"], 'but row 3 has "02/13/2024"', {"categorical": "x"}, "02/13/2024"),
        (["2024-01-01"] * 9 + ["soon"], '"soon" .* otherwise holds dates', {"missing": "soon"}, None),
        (["2024-01-01 10:00Z", "2024-01-01 10:00"], "Row 3 .* no time zone", None, None),
        (["North", "North", "north"], 'Row 4 .* "north".*letter case', {"spellings": "merge"}, "North"),
        (["North", "North", "North."], "spellings", {"spellings": "keep"}, "North."),
    ],
)
def test_doubtful_cells(column_file, cells, message, remedy, last):
    with pytest.raises(TreerulesError, match=message):
        trained(column_file(cells))
    assert remedy is None or trained(column_file(cells), **remedy)[0]["x"][1][-1] == last


def test_codes_of_which_most_are_all_digits_stay_text(column_file):
    cells = [*INCOMES[:15], "A/5 21171", "PC 17599", "PP 9549"]
    assert trained(column_file(cells))[0]["x"] == ("text", cells)


def test_semicolons_make_a_point_doubtful(column_file):
    with pytest.raises(TreerulesError, match=r'"1.234".*two ways'):
        trained(column_file(["1.234", "2.345"], ";"))


def test_kind_comes_from_the_whole_column(column_file):
    assert trained(column_file(["7"] * 5_000 + ["007"]))[0]["x"][0] == "text"


@given(st.lists(st.decimals(allow_nan=False, allow_infinity=False, places=25), min_size=2, max_size=5))
def test_text_is_rounded_correctly(numbers):
    expected = [float(number) for number in numbers]
    texts = [f"{number:f}" for number in numbers]
    for column in (texts, [text.replace(".", ",") for text in texts], numbers):
        assert trained(beside_target(column))[0]["x"][1] == expected


@pytest.mark.parametrize(
    ("column", "kind", "values"),
    [
        (pd.Series(["29.85", " ", "108.15"]), "number", [29.85, None, 108.15]),
        (pd.Series([1, "n/a", 2.5], dtype=object), "number", [1, None, 2.5]),
        (pd.Series([1, "a", None], dtype=object), "text", ["1", "a", None]),
        (pd.Series(["1", "2", "1"]), "text", ["1", "2", "1"]),
        (pd.Series(["true", "false"]), "text", ["true", "false"]),
        (pd.Series(["a", "a ", "A", "", " "]), "text", ["a", "a ", "A", None, " "]),
        (pd.Series(["2024-01-31", None]), "date", [date(2024, 1, 31), None]),
        (pd.Series(["1.5", None, "2.5"], dtype="category"), "text", ["1.5", None, "2.5"]),
        (pd.Series([7, None, 3], dtype="category"), "integer", [7, None, 3]),
        (pd.Series(pd.cut([1, 9], [0, 5, 10])), "text", ["(0, 5]", "(5, 10]"]),
        (pd.Series([4, None], dtype="Int64"), "number", [4, None]),
        (pd.Series([True, None], dtype="boolean"), "boolean", [True, None]),
        (pd.Series([True, np.nan, pd.NA], dtype=object), "boolean", [True, None, None]),
        (pd.Series([0.1, np.inf], dtype=np.float32), "number", [float(np.float32(0.1)), math.inf]),
        (pd.Series([date(2024, 1, 31), pd.NaT]), "date", [date(2024, 1, 31), None]),
        (
            pd.Series(np.array([-1, "NaT"], "M8[ns]")),
            "timestamp",
            [datetime(1969, 12, 31, 23, 59, 59, 999999), None],
        ),
        (
            pd.Series(pd.to_datetime(["2024-07-01 02:00", None]).tz_localize("Europe/Paris")),
            "timestamp utc",
            [datetime(2024, 7, 1, tzinfo=UTC), None],
        ),
        (pl.Series(["b", None, "a"], dtype=pl.Enum(["z", "b", "a"])), "text", ["b", None, "a"]),
        (pl.Series(["1.5", "2"], dtype=pl.Categorical), "text", ["1.5", "2"]),
        (pl.Series([1.5, None, math.nan]), "number", [1.5, None, None]),
        (pl.Series([Decimal("0.1"), None]), "number", [0.1, None]),
        (pa.chunked_array([["b"], [None, "a"]]), "text", ["b", None, "a"]),
        (pa.array([9, 5, None, 2**63 + 1], pa.uint64())[1:], "number", [5, None, 2.0**63]),
        ([10**30, np.int8(1)], "number", [1e30, 1]),
    ],
)
def test_kind_of_a_frames_column(column, kind, values):
    make = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table, "builtins": dict}
    frame = make[type(column).__module__.partition(".")[0]](beside_target(column))
    assert trained(frame)[0]["x"] == (kind, values)


def test_every_source_gives_the_same(loans_csv, tmp_path):
    expected = trained(loans_csv, "status")[0]
    typed = pl.read_csv(loans_csv, try_parse_dates=True)
    typed.write_parquet(tmp_path / "loans.parquet")
    sources = [typed, typed.lazy(), typed.to_arrow(), typed.to_dicts(), typed.to_dict(as_series=False)]
    for data in (*sources, pd.read_csv(loans_csv), tmp_path / "loans.parquet"):
        assert trained(data, "status")[0] == expected


def test_identifiers():
    table = {
        "name": [f"n{row}" for row in range(20)],
        "row": list(range(5, 25)),
        "even": list(range(0, 40, 2)),
        "half": [row + 0.5 for row in range(20)],
        "day": [date(2024, 1, row + 1) for row in range(20)],
        "y": [None, *"ab" * 9, "a"],
    }
    columns, notes = trained(table)
    assert list(columns) == ["even", "half", "day", "y"]
    assert "keep=['row']" in notes
    assert "Skipped 1 row" in notes
    assert list(trained(table, keep="name", categorical=["row"])[0]) == list(table)
    assert list(trained(table, ignore=["name", "even", "half", "day"])[0]) == ["row", "y"]
    features = {name: table[name] for name in ("name", "row")}
    assert list(contents(from_arrays(features, table["even"], task="regression"))) == ["row", "y"]


def test_text_with_too_many_values_is_an_identifier(monkeypatch):
    monkeypatch.setattr("treerules.data.inference.planning.MAX_CATEGORIES", 3)
    columns, notes = trained({"z": [0, 1] * 10, **beside_target(list("abcde") * 4)})
    assert "x" not in columns
    assert f"over {identifiers.MAX_CATEGORIES:,}" in notes


def test_declared_codes_are_stored_by_kind(write):
    path = write(
        "n,t,c,day,y\n-200.0,?,-200,9999-12-31,1\n1.5,-200,4,2024-01-01,0\n?,a,5,?,-200\n2,b,4,?,1\n"
    )
    options = ReadOptions(missing=[-200, "?", "day=9999-12-31"])
    dataset = read_training(path, Roles("y", categorical="c"), options)
    assert {column.name: (column.missing_codes, column.missing_rate) for column in dataset.table.columns} == {
        "n": ((-200.0, "?"), 1 / 3),
        "t": (("-200", "?"), 2 / 3),
        "c": ((-200, "?"), 1 / 3),
        "day": (("-200", "9999-12-31", "?"), 2 / 3),
    }
    assert dataset.target.categories == (0, 1)


def test_likely_codes_are_pointed_out(column_file):
    assert "missing='x=-200'" in trained(column_file([*INCOMES, -200, -200, -200]))[1]
    assert trained(column_file([*INCOMES, 0, 0, 0]))[1] == ""
    assert trained(column_file([-1, -1, -1, *range(20)]))[1] == ""
    assert "missing='?'" in trained(column_file(["a", "?"]))[1]
    assert "serial numbers" in trained(column_file(range(45_300, 45_360, 3)))[1]


@pytest.mark.parametrize(
    ("y", "task", "kind", "said"),
    [
        ([10, 20] * 15, None, "integer", ""),
        ([10.0, 20.0, 30.0] * 10, None, "integer", "The task is classification"),
        ([True, False] * 15, None, "boolean", ""),
        ([0.5, 1] * 15, None, "number", "The task is regression"),
        (list(range(25)) * 3, None, "number", "The task is regression"),
        ([210, 340, 180, 260, 990, 420], None, "number", "The task is regression"),
        (list(range(30)), "classification", "integer", ""),
        ([True, False] * 15, "regression", "number", ""),
        (pd.Series(range(30), dtype="category"), None, "integer", ""),
        (["only"], None, "text", ""),
    ],
)
def test_task(y, task, kind, said):
    columns, notes = trained({"x": [0.5] * len(y), "y": y}, task=task)
    assert columns["y"] == (kind, list(y))
    assert notes.partition(",")[0] == said


def test_rows_of_weight_zero_leave_no_trace():
    dataset = read_training(
        {"x": ["b", "gone", None, "a"], "w": [1, 0, 2, 1], "y": list("pqrr")}, Roles("y", weight="w")
    )
    (column,) = dataset.table.columns
    assert (column.categories, column.missing_rate, dataset.target.categories) == (
        ("a", "b"),
        0.5,
        ("p", "r"),
    )
    assert dataset.weights.tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({}, {"target": "yy"}, 'no column "yy"'),
        ({}, {"target": ["x", "y"]}, "one column"),
        ({}, {"ignore": ["x", "w"]}, "no column to learn from"),
        ({}, {"ignore": "y"}, "target and ignore"),
        ({}, {"ignore": "x", "keep": "x"}, "ignore and keep"),
        ({}, {"task": "ranking"}, "classification"),
        ({}, {"task": "regression"}, '"a" in column "y", where a number'),
        ({}, {"categorical": "x"}, "Categories are text, whole numbers"),
        ({}, {"missing": {"z": 1}}, 'no column "z"'),
        ({}, {"dates": "backwards"}, "day-first"),
        ({}, {"no_header": True, "header_row": 1}, "contradicts"),
        ({"w": [1, -1]}, {"weight": "w"}, 'Row 2 .* "-1"'),
        ({"w": [1, None]}, {"weight": "w"}, "Row 2 .* weight"),
        ({"w": [1, math.inf]}, {"weight": "w"}, "Row 2 .* weight"),
        ({"w": [0, 0]}, {"weight": "w"}, "Every weight .* zero"),
        ({"y": [1.5, math.inf]}, {}, "Row 2 .* infinite"),
        ({"y": [1.5, 2]}, {"task": "classification"}, "continuous"),
        ({"y": [None, None]}, {}, "missing in every row"),
        ({"y": [date(2024, 1, 1)] * 2}, {}, "holds dates"),
        ({"x": [[1], [2]]}, {}, "type list"),
        ({"x": [1]}, {}, "has 2 values"),
    ],
)
def test_bad_input(changes, arguments, message):
    with pytest.raises(TreerulesError, match=message):
        trained({"x": [0.5, 1], "w": [1, 1], "y": ["a", "b"], **changes}, **arguments)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_not_copied(dtype):
    x, y = np.arange(12, dtype=dtype).reshape(4, 3), np.array([20, 10, 20, -5])
    dataset = from_arrays(x, y, task="classification")
    assert dataset.table.matrix is x
    assert [column.name for column in dataset.table.columns] == ["x0", "x1", "x2"]
    assert contents(dataset)["y"] == ("integer", y.tolist())
    for frame in (pd.DataFrame(x, columns=list("abc")), pl.DataFrame(x, schema=list("abc"))):
        for table in (from_arrays(frame, y, task="regression").table, read_training(frame, Roles("c")).table):
            assert np.shares_memory(table["b"], frame["b"].to_numpy())


def test_from_arrays_keeps_labels_and_positions():
    x = np.array([[1, "a", None], [2, "b", None], [3, "a", None]], object)
    dataset = from_arrays(x, np.array(["1", "true", "2"]), [1, 0, 2], task="classification", categorical=[0])
    assert contents(dataset) == {
        "x0": ("integer", [1, 3]),
        "x1": ("text", ["a", "a"]),
        "x2": ("number", [None, None]),
        "y": ("text", ["1", "2"]),
    }
    for y, message in (
        ([1, None, 2], "missing"),
        ([1, 2], "one value for each"),
        ([0.5, 1, 2], "continuous"),
    ):
        with pytest.raises(TreerulesError, match=message):
            from_arrays(x, y, task="classification")


@pytest.mark.parametrize(
    ("name", "target", "options", "n_rows", "kinds", "said"),
    [
        (
            "Telco-Customer-Churn.csv",
            "Churn",
            {},
            7043,
            {"TotalCharges": "number", "Partner": "text"},
            "customerID",
        ),
        (
            "AirQualityUCI.csv",
            "T",
            {"keep": "T"},
            9357,
            {"Date": "date", "AH": "number"},
            '-200 is repeated in "CO(GT)"',
        ),
        ("AirQualityUCI.csv", "T", {"missing": -200}, 8991, {"Time": "time"}, "Skipped 366 rows"),
        ("adult.data", "column15", {"no_header": True}, 3000, {"column1": "number"}, "missing='?'"),
        ("bike-sharing-day.csv", "cnt", {}, 731, {"dteday": "date", "cnt": "number"}, "instant"),
        ("hmeq.csv", "BAD", {}, 5960, {"BAD": "integer", "DEBTINC": "number"}, ""),
        ("titanic.csv", "Survived", {}, 891, {"Ticket": "text"}, '"Name"'),
        ("watermelon-2.0-alpha.csv", "好瓜", {}, 17, {"色泽": "text"}, "编号"),
        ("西瓜数据集3.0.csv", "好瓜", {}, 17, {"密度": "number"}, "GB"),
    ],
)
def test_public_files(public_data, name, target, options, n_rows, kinds, said):
    columns, notes = trained(public_data / "files" / name, target, **options)
    assert len(columns[target][1]) == n_rows
    assert {name: columns[name][0] for name in kinds} == kinds
    assert said in notes
