"""Row names, two header rows, notes below a table, spaces and backslashes."""

import pytest

import treerules
from tests.data.reading import trained
from treerules.data.sources import delimited
from treerules.errors import TreerulesError

CLEAN = {
    "x": ("number", [0.5, 1.5, 2.5, 0.5]),
    "z": ("text", ["p", "q r", "p", "p"]),
    "y": ("text", [*"abab"]),
}
ROWS = "x,z,y\n0.5,p,a\n1.5,q r,b\n2.5,p,a\n0.5,p,b\n"


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_row_names_as_r_writes_them(write, separator):
    text = '"x","z","y"\n"1",0.5,"p","a"\n"2",1.5,"q r","b"\n"3",2.5,"p","a"\n"4",0.5,"p","b"\n'
    found, notes = trained(write(text.replace(",", separator)))
    assert found == CLEAN
    assert "row names" in notes


@pytest.mark.parametrize("top", [",local,dollar,", "when,local,dollar,outcome"])
def test_a_repeated_name_gains_the_heading_above_it(write, top):
    path = write(f"{top}\nday,idx,idx,y\n" + "Mon,1.5,2,a\nTue,2.5,2,b\n" * 10)
    model = treerules.train(path, "y", ignore="day")
    assert list(model.schema.positions) == ["local idx", "dollar idx"]
    assert model.predict(path).tolist() == ["a", "b"] * 10


@pytest.mark.parametrize("block", [10, 10**6])
@pytest.mark.parametrize(
    "notes",
    [
        "Total lent in plan 1: 500\n",
        "Total lent in plan 1: 500,,\nTotal lent in plan 2: 700,,\n",
        ",,\n\nSource: the bank, 2024\n* estimated,,\n\n",
        "End of report",
        "\nNotes\n1. Figures are provisional.\nFinance\n",
        "(4 rows)\n",
    ],
)
def test_notes_below_the_table_are_skipped(write, monkeypatch, notes, block):
    monkeypatch.setattr(delimited, "BLOCK", block)
    found, said = trained(path := write(ROWS + notes))
    assert found == CLEAN
    assert "of notes below the table" in said
    assert (
        len(treerules.parse_rules('IF x > 1 AND z = "p" AND y = "a" THEN d = 1 ELSE d = 0').predict(path))
        == 4
    )


@pytest.mark.parametrize("tail", ["0.5,p\n", "p\n", "Total lent in plan 1: 500\n0.5,p,a\n"])
def test_a_row_cut_short_is_no_note(write, tail):
    with pytest.raises(TreerulesError, match=r"Row 6 .* where the header has 3"):
        trained(write(ROWS + tail))


@pytest.mark.parametrize("first", ["Ann Lee", "It came very late: twice"])
def test_a_last_row_with_one_value_is_still_scored(write, first):
    path = write(f"name,x,z\n{first},1,2\n{first}s,2,3\n{first}x,,\n")
    assert treerules.parse_rules("IF x > 1 THEN d = 1 ELSE d = 0").predict(path).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "text",
    [
        'x z y\n0.5 p a\n1.5 "q r" b\n2.5 p a\n0.5 p b\n',
        '   x     z  y \r\n 0.5     p  a \r\n 1.5 "q r"  b \r\n 2.5     p  a \r\n 0.5     p  b \r\n',
        'x z y\n0,5 p a\n1,5 "q r" b\n2,5 p a\n0,5 p b\n',
    ],
)
def test_spaces_separate(write, text):
    assert trained(write(text))[0] == CLEAN


def test_two_spaces_may_hold_an_empty_cell(write):
    assert trained(write("x z y\n1 5 a\n2  b\n3 6 a\n"))[0]["z"][1] == [5, None, 6]


def test_spaces_inside_the_only_column_do_not_separate(write):
    model = treerules.parse_rules('IF `home town` = "New York" THEN d = 1 ELSE d = 0')
    assert model.predict(write("home town\nNew York\nLos Angeles\n")).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (r'"say \"hi\", now"', 'say "hi", now'),
        (r'"5\""', '5"'),
        (r'"C:\dir\"', "C:\\dir\\"),
        (r'"{""a"": ""x\""y""}"', r'{"a": "x\"y"}'),
    ],
)
def test_a_backslash_may_escape_a_quote(write, cell, value):
    text = '"x","y"\n' + '"p","a"\n' * 300 + f'{cell},"b"\n"q","a"\n'
    assert trained(write(text))[0]["x"][1][-2:] == [value, "q"]


def test_row_names_are_never_learned_from(write):
    assert list(trained(write('"x","y"\n"Ann",1,"a"\n"Bob",2,"b"\n'))[0]) == ["x", "y"]


def test_a_last_row_with_a_long_name_and_some_values_is_data(write):
    rows = "name,a,b,c,d,e,f,y\n" + "Ann,1,1,1,1,1,1,p\n" * 5 + "Mary Ann van Dyke,1,,,,,,q\n"
    assert trained(write(rows))[0]["y"][1][-1] == "q"
