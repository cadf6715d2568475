"""Months, times of day, durations, and years of two digits."""

from datetime import date, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import treerules
from tests.data.reading import scored, trained
from tests.export.running import module
from treerules.errors import TreerulesError
from treerules.model.schema import Column, Kind, value_text
from treerules.model.values import time_of


def clock(hours, minutes=0, seconds=0):
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)


@pytest.mark.parametrize(
    "cell",
    [
        "Dec-2011",
        "Dec-11",
        "DECEMBER 2011",
        "Dec '11",
        "2011-12",
        "12/2011",
        "2011M12",
        "2011年12月",
        "2011 Dec",
    ],
)
def test_a_month_is_its_first_day(column_file, cell):
    assert trained(column_file([cell] * 2))[0]["x"] == ("date", [date(2011, 12, 1)] * 2)


def test_a_quarter_is_its_first_day(column_file):
    assert trained(column_file(["2011Q4", "Q1 2012"]))[0]["x"][1] == [date(2011, 10, 1), date(2012, 1, 1)]


@pytest.mark.parametrize("spelling", ["%b-%Y", "%b-%y", None])
def test_a_later_month_that_was_never_seen_is_placed(spelling):
    months = pd.period_range("2010-01", "2011-12", freq="M").repeat(5)
    frame = pd.DataFrame({"x": months.strftime(spelling) if spelling else months, "y": months.year > 2010})
    model = treerules.train(frame, "y")
    assert "x <= 2010-12-31" in str(model)
    assert model.predict({"x": ["Mar-2013", "Mar-09"]}).tolist() == [True, False]
    if not spelling:
        assert module(model.to_python()).predict_many(frame.to_dict("records")) == frame["y"].tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["13:08", "9:05", "NA"], [clock(13, 8), clock(9, 5), None]),
        (["18.00.00", "09.00.00", "10.10.10"], [clock(18), clock(9), clock(10, 10, 10)]),
        (["1:30 PM", "12:15 am", "7 p.m."], [clock(13, 30), clock(0, 15), clock(19)]),
        (["13:08", "13:08:05,5"], [clock(13, 8), clock(13, 8, 5.5)]),
        (["1:23.456", "1:02:03"], [clock(0, 1, 23.456), clock(1, 2, 3)]),
        (["3 days 02:00:00", "-1 days +23:00:00", "1 day"], [clock(74), clock(-1), clock(24)]),
    ],
)
def test_written_times(column_file, cells, values):
    assert trained(column_file(cells))[0]["x"] == ("time", values)


def test_minutes_beside_hours_are_refused(column_file):
    with pytest.raises(TreerulesError, match=r'"45:10".* may be hours or minutes'):
        trained(column_file(["45:10", "1:02:03"]))


def test_what_only_looks_like_a_time_is_not_one(column_file):
    assert trained(column_file(["1.10.12", "2.00.01"]))[0]["x"][0] == "text"
    assert trained(column_file(["1 day", "7 days"]))[0]["x"][0] == "text"
    assert trained(column_file(["13.05.20", "14.06.21"]))[0]["x"][0] == "date"
    assert trained(column_file(["13:08", "14:00"]), categorical="x")[0]["x"][0] == "text"


TIMES, SPANS = [time(13, 8), None, time(0, 0, 1, 5)], [clock(13, 8), None, timedelta(0, 1, 5)]


@pytest.mark.parametrize(
    "column",
    [
        TIMES,
        SPANS,
        pd.Series(TIMES),
        pd.Series(SPANS),
        pl.Series(TIMES),
        pl.Series(SPANS),
        pa.array(TIMES),
        np.array(SPANS, "m8[ns]"),
    ],
)
def test_typed_times(column):
    assert trained({"x": column, "y": ["a", "b", "a"]})[0]["x"] == ("time", SPANS)


def test_a_stored_model_whose_times_are_categories_keeps_its_answers():
    column = Column("x", Kind.TEXT, ("00:00:01.000005", "13:08:00"))
    assert scored({"x": pa.array(TIMES)}, column) == ["13:08:00", None, "00:00:01.000005"]


def test_rules_on_durations_read_well_and_run_everywhere(tmp_path):
    frame = pd.DataFrame(
        {"wait": pd.to_timedelta([*range(40), *range(56, 96)], "h"), "y": [0] * 40 + [1] * 40}
    )
    model = treerules.train(frame, "y")
    assert "wait <= 2 days" in str(model)
    assert treerules.verify(model, frame).ok
    assert module(model.to_python()).predict_many(frame.to_dict("records")) == frame["y"].tolist()
    assert treerules.TreeClassifier().fit(frame[["wait"]], frame["y"]).score(frame[["wait"]], frame["y"]) == 1
    with pytest.raises(TreerulesError, match='"wait" holds times'):
        treerules.train(frame, "wait")


def test_the_text_of_a_time_reads_back():
    rng = np.random.default_rng(0)
    for unit in (1, 10**6, 3600 * 10**6, 86400 * 10**6):
        for steps in rng.integers(-3000, 3000, 50).tolist():
            span = timedelta(microseconds=steps * unit)
            assert time_of(value_text(span)) == time_of(str(span)) == time_of(str(pd.Timedelta(span))) == span


def test_counts_with_no_space_are_no_time():
    model = treerules.parse_rules("IF x > 13:08 THEN y = 10 [70 rows; 10:58, 20:12]\nELSE y = 20")
    assert model.schema["x"].kind is Kind.TIME


BIRTHS = ["16-Mar-49", "02-Jan-64"]


def test_a_year_that_may_be_in_either_century_is_asked_about(column_file, cli, tmp_path):
    path = column_file(BIRTHS * 10)
    with pytest.raises(TreerulesError, match=r"1949 or 2049.*first_year"):
        trained(path)
    assert trained(path, first_year=1930)[0]["x"][1][:2] == [date(1949, 3, 16), date(1964, 1, 2)]
    assert trained(path, first_year={"X": 2000})[0]["x"][1][:2] == [date(2049, 3, 16), date(2064, 1, 2)]
    assert cli("train", path, "-t", "y", "--first-year", "x=1930", "-o", tmp_path / "m.rules").status == 0
    model = treerules.load(tmp_path / "m.rules")
    assert "YEARS FROM 1930" in model.to_rules()
    assert model.predict({"x": ["1/13/31 10:00", "Feb-29"]}).tolist() == ["a", "b"]


def test_years_that_are_plainly_past_are_read(column_file):
    found, notes = trained(column_file(["31/01/99", "02/01/24"]))
    assert found["x"][1] == [date(1999, 1, 31), date(2024, 1, 2)]
    assert "1950 to 2049" in notes
