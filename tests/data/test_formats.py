"""ARFF, JSON Lines, and the files of SPSS, Stata and SAS."""

import gzip
import sys
from datetime import date, datetime

import pandas as pd
import pyreadstat
import pytest

import treerules
from tests.data.reading import scored, trained
from treerules.errors import TreerulesError
from treerules.model.schema import Column, Kind

ARFF = """% A comment
@RELATION 'the weather'

@attribute outlook {sunny, 'light rain', "it's grey"}
@ATTRIBUTE 'temp °C'	REAL % in the shade
@attribute windy{TRUE,FALSE}
@attribute level {1,2,3}
@attribute remark string
@attribute day date "dd.MM.yyyy"
@attribute seen date
@attribute y {yes, no}

@data
sunny,85,FALSE,1,'50%, or so',01.02.2024,2024-01-31T09:30:00,no
% Another
'light rain', ?, TRUE, 2, '?', 03.02.2024, ?, yes
'it\\'s grey'	-3.5	TRUE	?	?	?	?	yes
{1 7, 7 no}
"""
WEATHER = {
    "outlook": ("text", ["sunny", "light rain", "it's grey", "sunny"]),
    "temp °C": ("number", [85, None, -3.5, 7]),
    "windy": ("boolean", [False, True, True, True]),
    "level": ("integer", [1, 2, None, 1]),
    "remark": ("text", ["50%, or so", "?", None, None]),
    "day": ("date", [date(2024, 2, 1), date(2024, 2, 3), None, None]),
    "seen": ("timestamp", [datetime(2024, 1, 31, 9, 30), None, None, None]),
    "y": ("text", ["no", "yes", "yes", "no"]),
}
LINES = (
    '{"x": 1, "day": "2024-01-31", "y": "é"}\n\n{"y": "b", "x": NaN, "ok": true}\n{"x": "2.5", "y": "b"}\n'
)
ROWS = {
    "x": ("number", [1, None, 2.5]),
    "day": ("date", [date(2024, 1, 31), None, None]),
    "ok": ("boolean", [None, True, None]),
    "y": ("text", ["é", "b", "b"]),
}
SAVED = [
    str.encode,
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r").rstrip().encode("utf-16"),
    lambda text: gzip.compress(text.encode()),
]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(("text", "expected"), [(ARFF, WEATHER), (LINES, ROWS)], ids=["arff", "jsonl"])
def test_a_file_reads_alike_however_it_was_saved_or_named(write, saved, text, expected):
    assert trained(write(saved(text), "TABLE.TXT"))[0] == expected


def test_json_may_be_one_list(write):
    assert trained(write('[\n {\n  "x": 1,\n  "y": "a"\n },\n {"x": 2, "y": "b"}\n]'))[0]["x"][1] == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "sunny,1\n", "Row 19 .* 2 values, where the header declares 8"),
        (ARFF + "snow,1,TRUE,1,a,?,?,no\n", 'Row 19 .* "snow".* does not list'),
        (ARFF + "sunny,warm,TRUE,1,a,?,?,no\n", '"warm".* a number belongs'),
        (ARFF + "sunny,1,TRUE,1,a,31.02.2024,?,no\n", "not a date"),
        (ARFF + "sunny,1,TRUE,1,'a,?,?,no\n", "never closed"),
        (ARFF + "sunny,1,TRUE,1,a,?,?,no,{5}\n", "a weight"),
        (ARFF + "{8 1}\n", "no sparse row"),
        (ARFF.replace("string", "relational"), "Row 8 .* no attribute"),
        (ARFF.partition("@data")[0], "no @data"),
        (LINES + '{"x": 1, "y"\n', "Row 5 .* not JSON"),
        (LINES + "[1]\n", "Row 5 .* not a JSON object"),
        (LINES + '{"z": {"a": 1}}\n', 'Column "z" .* ignore'),
        (treerules.parse_rules("IF x > 1 THEN y = 1 ELSE y = 0").to_json(), "is a model"),
    ],
)
def test_a_fault_is_named(write, text, message):
    with pytest.raises(TreerulesError, match=message):
        trained(write(text))


SURVEY = pd.DataFrame({"age": [30, 99, 45, -9.0], "mood": [1, 3, 8, 1.0], "y": [0, 1, 0, 1.0]})
LABELS = {
    "age": {99: "Refused"},
    "mood": {1: "low", 2: "fair", 3: "high", 8: "Unsure"},
    "y": {0: "no", 1: "yes"},
}


@pytest.fixture
def survey(tmp_path):
    pyreadstat.write_sav(
        SURVEY,
        path := tmp_path / "survey.sav",
        variable_value_labels=LABELS,
        missing_ranges={"age": [{"lo": -9, "hi": -1}, 99], "mood": [8]},
        variable_measure={"mood": "ordinal"},
    )
    return path


def test_spss_labels_missing_codes_and_order(survey):
    assert trained(survey)[0] == {
        "age": ("number", [30, None, 45, None]),
        "mood": ("text", ["low", "high", None, "low"]),
        "y": ("text", ["no", "yes", "no", "yes"]),
    }
    age, mood = treerules.train(survey, "y").schema.columns
    assert age.missing_codes == (-9, 99)
    assert (mood.categories, mood.is_ordinal, mood.missing_codes) == (
        ("low", "fair", "high"),
        True,
        ("Unsure",),
    )
    assert scored(survey, Column("mood", Kind.NUMBER)) == trained(survey, numeric="mood")[0]["mood"][1]


def test_predict_writes_labels_and_codes_as_the_file_shows_them(survey, cli, tmp_path):
    treerules.parse_rules('IF mood = "low" THEN d = 1 ELSE d = 0').save(rules := tmp_path / "m.rules")
    assert cli("predict", rules, survey).out.splitlines()[1:3] == ["30,low,no,1,1", "Refused,high,yes,0,0"]


def test_stata_labels_and_lettered_missing_values(tmp_path):
    frame = SURVEY.assign(age=[30, "a", 45, 99], day=date(2024, 1, 31))
    path = tmp_path / "survey.dta"
    pyreadstat.write_dta(frame, path, variable_value_labels=LABELS, missing_user_values={"age": ["a"]})
    found = trained(path)[0]
    assert [found[name][1][1] for name in ("age", "mood", "day", "y")] == [
        None,
        "high",
        date(2024, 1, 31),
        "yes",
    ]


def test_a_damaged_file_and_a_missing_reader_are_named(survey, monkeypatch):
    survey.write_bytes(survey.read_bytes()[:200])
    with pytest.raises(TreerulesError, match=r"Cannot read survey\.sav"):
        trained(survey)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(TreerulesError, match=r"\[stats\]"):
        trained(survey)
