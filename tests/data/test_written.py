"""Files as people save them give the same columns as clean ones, or a message that names the cause."""

import csv
import gzip
import io
import os
import subprocess
import sys
from datetime import date, datetime

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from tests.data.reading import scored, trained
from treerules.data.options import ReadOptions
from treerules.data.scoring import read_inputs
from treerules.data.sources import delimited as written
from treerules.data.sources import open_source
from treerules.errors import TreerulesError
from treerules.model.schema import Column, Kind

CLEAN = """\
day,income,ratio,city,code,owner,y
2024-01-31,52000,0.5,Málaga,00123,true,yes
2024-02-01,1200,1.25,Zürich,00456,false,no
2024-03-15,,0.125,Málaga,00123,true,yes
2024-04-02,1234567,2.5,Besançon,10000,false,no
"""
EXPECTED = {
    "day": ("date", [date(2024, 1, 31), date(2024, 2, 1), date(2024, 3, 15), date(2024, 4, 2)]),
    "income": ("number", [52000, 1200, None, 1234567]),
    "ratio": ("number", [0.5, 1.25, 0.125, 2.5]),
    "city": ("text", ["Málaga", "Zürich", "Málaga", "Besançon"]),
    "code": ("text", ["00123", "00456", "00123", "10000"]),
    "owner": ("boolean", [True, False, True, False]),
    "y": ("text", ["yes", "no", "yes", "no"]),
}
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def grouped(text, mark, quote=""):
    for number in (52000, 1234567, 1200):
        text = text.replace(str(number), quote + f"{number:,}".replace(",", mark) + quote)
    return text


def dated(pattern):
    return HEADER + "".join(date.fromisoformat(line[:10]).strftime(pattern) + line[10:] for line in LINES)


def quoted(text, separator):
    return "".join(
        separator.join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in text.splitlines()
    )


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands commas": grouped(CLEAN, ",", '"'),
    "thousands points": grouped(EUROPEAN, "."),
    "thousands spaces": grouped(EUROPEAN, "\u00a0"),
    "thousands apostrophes": grouped(CLEAN, "'"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no BOM": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "mixed line ends": CLEAN.replace("yes\n", "yes\r\n").replace("y\n", "y\r"),
    "no last line end": CLEAN.rstrip(),
    "spaces around cells": CLEAN.replace(",", " , "),
    "all quoted": quoted(CLEAN, ","),
    "spaces before quotes": quoted(CLEAN, ", "),
    "empty rows": "\n" + CLEAN.replace("no\n", "no\n\n,,,,,,\n"),
    "a line of spaces": CLEAN.replace("no\n", "no\n   \n"),
    "empty columns": "".join("," + line.replace(",", ",,", 1) for line in (HEADER, *LINES)),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on data": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator on some": CLEAN.replace("no\n", "no,\n"),
    "title": "Loans, by city\n\n" + CLEAN,
    "padded title": "Loans,,,,,,\nExported:,2024-05-01,,,,,\n" + CLEAN,
    "group names": "When,Money,,Where,,,Result\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "n/a": CLEAN.replace(",,", ",n/a,"),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "booleans in capitals": CLEAN.replace("true", "TRUE"),
    "accents apart": CLEAN.replace("á", "a\u0301", 1).replace("Zürich", "Zürich\0"),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%Y"),
    "dots": dated("%d.%m.%Y"),
    "short years": dated("%d-%b-%y"),
    "month names": dated('"%B %d, %Y"'),
    "Chinese dates": dated("%Y年%m月%d日"),
}


@pytest.mark.parametrize("name", SAME)
def test_same_as_clean(write, name):
    assert trained(write(SAME[name]))[0] == EXPECTED


@pytest.mark.parametrize(
    "name", ["decimal commas", "thousands points", "day first", "a line of spaces", "title"]
)
def test_blocks_of_one_line_give_the_same(write, monkeypatch, name):
    monkeypatch.setattr(written, "BLOCK", 1)
    assert trained(write(SAME[name]))[0] == EXPECTED


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (CLEAN + "Total,1287767,,,,,\n", 'Row 6 .* "Total" in column "day".*totals', {"totals": "skip"}),
        (CLEAN + "```\n", "Row 6 .* 1 cell, where the header has 7.*skip_rows", {"skip_rows": [6]}),
        (HEADER + ",EUR,,,,,\n" + BODY, 'Row 2 .* "EUR" in column "income".*skip_rows', {"skip_rows": [2]}),
        (BODY, 'no header .* row 1 has "2024-01-31" in column 1.*no_header', {"names": list(EXPECTED)}),
        (
            CLEAN.replace("ratio", "income"),
            'Columns 2 and 3 .* both named "income"',
            {"header_row": 1, "names": list(EXPECTED)},
        ),
        (CLEAN.replace("1200", "1200,5"), "Row 3 .* 8 cells", None),
        (CLEAN.replace("true,yes", 'true,"yes', 1), "Row 2 .* never closed", None),
        (CLEAN.replace("02-01", "02-30"), 'Row 3 .* "2024-02-30" in column "day", where a date', None),
        (CLEAN.replace("1.25", '"1,25"'), '"0.5" in column "ratio", but row 3 has "1,25"', None),
        (HEADER, "no rows", None),
        ("", "empty", None),
        ("\n \n", "empty", None),
        (bytes(range(256)) * 4, "not text", None),
        (gzip.compress(CLEAN.encode())[:-20], "Cannot read", None),
        (b"PK\x03\x04 cut short", "as a workbook", None),
        (b"PAR1\x15 cut short", "as Parquet", None),
    ],
)
def test_message_and_remedy(write, text, message, remedy):
    with pytest.raises(TreerulesError, match=message):
        trained(write(text))
    assert remedy is None or trained(write(text), **remedy)[0] == EXPECTED


def test_totals_with_no_label(write):
    rows = "".join(f"{city},{x},{x * 3}\n" for city, x in zip("ababa", (5, 1, 9, 4, 7), strict=True))
    path = write(f"city,x,y\n{rows},26,78\n")
    with pytest.raises(TreerulesError, match=r'Row 7 .* "26" in column "x".*totals'):
        trained(path)
    assert len(trained(path, totals="keep")[0]["y"][1]) == 6


def test_table_of_words_with_no_header(write):
    path = write("sunny,hot,no\nrain,mild,yes\nsunny,mild,no\nrain,hot,yes\nsunny,hot,no\n")
    with pytest.raises(TreerulesError, match="no header"):
        trained(path)
    assert trained(path, "column3", no_header=True)[0]["column2"][1][0] == "hot"


def test_numbers_as_names_and_an_unnamed_index(write):
    columns, notes = trained(write(",2020,2021,y\n0,5,1,a\n1,3,9,b\n2,4,4,a\n"))
    assert list(columns) == ["2020", "2021", "y"]
    assert '"column1" as an identifier' in notes


def test_rows_one_longer_than_the_header_never_shift(write):
    with pytest.raises(TreerulesError, match="3 cells, where the header has 2"):
        trained(write("x,y\n0.5,5,a\n1.5,3,b\n2.5,4,a\n"))


def test_gbk(write):
    text = "色泽,根蒂,好瓜\n青绿,蜷缩,是\n乌黑,稍蜷,否\n浅白,硬挺,否\n"
    assert trained(write(text.encode("gbk")), "好瓜")[0]["色泽"][1] == ["青绿", "乌黑", "浅白"]


def test_first_accent_late_in_a_long_file(write):
    path = write(("city,y\n" + "Paris,a\nLyon,b\n" * 40_000 + "Besançon,a\nOrléans,b\n").encode("cp1252"))
    assert trained(path)[0]["city"][1][-2:] == ["Besançon", "Orléans"]
    with pytest.raises(TreerulesError, match="not all utf-8"):
        trained(path, encoding="utf-8")


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert trained("-")[0] == trained("-")[0] == EXPECTED


def test_pattern_matches_columns_by_name(write, tmp_path):
    write(HEADER + "".join(LINES[:2]), "a [1].csv")
    write("".join(";".join(line.strip().split(",")[::-1]) + "\n" for line in (HEADER, *LINES[2:])), "b.csv")
    assert trained(str(tmp_path / "*.csv"))[0] == EXPECTED
    assert len(trained(tmp_path / "a [1].csv")[0]["y"][1]) == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [("tabel.csv", 'Did you mean "table.csv"'), ("*.tsv", "No file matches"), ("", "folder")],
)
def test_no_such_file(write, name, message):
    with pytest.raises(TreerulesError, match=message):
        trained(write(CLEAN).parent / name)


def test_files_with_rival_decimal_marks_are_refused(write, tmp_path):
    write("x,z,y\n1.234,0.5,a\n", "a.csv")
    write("x;z;y\n1.234;0,5;b\n", "b.csv")
    with pytest.raises(TreerulesError, match="one decimal mark"):
        trained(str(tmp_path / "*.csv"), ignore="z")


def test_option_for_another_format(write):
    with pytest.raises(TreerulesError, match="sheet does not apply"):
        trained(write(CLEAN), sheet="Loans")


def test_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("About").write("A1", "Exported on Monday")
        for name in ("Loans", "Other"):
            sheet = book.add_worksheet(name)
            sheet.write("B1", "A title")
            for position, (heading, (_, values)) in enumerate(EXPECTED.items(), 1):
                sheet.write_column(2, position, [heading, *values])
            sheet.write_formula("C6", "=1/0", None, "#DIV/0!")
        sheet.write("C5", "a lot")
    columns, notes = trained(path)
    assert columns == EXPECTED
    assert 'Read sheet "Loans"' in notes
    assert trained(path, sheet="loans")[0] == trained(path, sheet=3)[0] == EXPECTED
    with pytest.raises(TreerulesError, match=r'Row 5 .* "a lot" in column "income"'):
        scored(path, Column("income", Kind.NUMBER), sheet="Other")
    with pytest.raises(TreerulesError, match='Did you mean "Loans"'):
        trained(path, sheet="Loan")


def test_workbook_number_is_never_a_group_of_thousands(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1.234, 5.678])
        sheet.write_column("B1", ["typed", "1,5", "2,5"])
        sheet.write_column("C1", ["at", datetime(2024, 1, 1), datetime(2024, 1, 1, 12, 30)])
        sheet.write_column("D1", ["y", "a", "b"])
    columns, _ = trained(tmp_path / "book.xlsx")
    assert (columns["x"][1], columns["typed"][1]) == ([1.234, 5.678], [1.5, 2.5])
    assert columns["at"] == ("timestamp", [datetime(2024, 1, 1), datetime(2024, 1, 1, 12, 30)])


def test_row_of_gaps_is_scored_unless_other_columns_show_it_to_be_spacing(write):
    x, z = Column("x", Kind.NUMBER), Column("z", Kind.NUMBER)
    assert read_inputs(write("x,z\n1,2\n,\n\n3,4\n,\n"), [x, z]).n_rows == 4
    assert scored(write("x\n1\n\n3\n"), x) == [1, None, 3]
    assert scored(write("id,x\na,1\n,\nb,\n"), x) == [1, None]


@given(
    st.lists(
        st.lists(st.text('a,;"\n\r é', max_size=4).map("x{}".format), min_size=3, max_size=3), min_size=1
    ),
    st.sampled_from([1, 7, 1000]),
)
def test_cells_survive_any_cut_into_blocks(tmp_path_factory, rows, block):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([["p", "q", "r"], *rows])
    options = ReadOptions(separator=",", header_row=1, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(written, "BLOCK", block)
        batches = list(open_source(path, options, ())(None))
    assert [
        list(row)
        for batch in batches
        for row in zip(*(batch.raw(n).to_pylist() for n in range(3)), strict=True)
    ] == rows
    assert [number for batch in batches for number in batch.rows] == list(range(2, len(rows) + 2))


def test_a_csv_file_loads_no_heavy_library(write):
    code = (
        "import sys; from treerules.data.training import Roles, read_training; "
        "read_training(sys.argv[1], Roles('y')); "
        "print(*{'pandas', 'duckdb', 'narwhals', 'numba'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", code, os.fspath(write(SAME["thousands points"] + "   \n"))]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "\n"
