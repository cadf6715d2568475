"""`predict` changes no other column on its way into or out of a workbook."""

from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def predict(cli, tmp_path):
    (rules := tmp_path / "a.rules").write_text("IF x > 1 THEN d = 1\nELSE d = 0")
    return lambda *arguments: cli("predict", rules, *arguments)


def first_column(path):
    return [row[0] for row in openpyxl.load_workbook(path).active.values][1:]


@pytest.mark.parametrize(
    ("texts", "cells"),
    [
        (["4000123412341234", "12345678901234567"], None),
        (["nan", "1"], None),
        (["inf", "1"], None),
        (["007", "1"], None),
        (["0.30000000000000004", "12"], [0.1 + 0.2, 12]),
    ],
)
def test_text_keeps_every_digit(predict, tmp_path, texts, cells):
    (tmp_path / "in.csv").write_text("a,x\n" + "".join(f"{text},2\n" for text in texts))
    assert predict(tmp_path / "in.csv", "-o", tmp_path / "out.xlsx").status == 0
    assert first_column(tmp_path / "out.xlsx") == (cells or texts)


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (12345678901234567, "12345678901234567"),
        (1234567.8901234567, 1234567.8901234567),
        (Decimal("1234567.890123456789"), "1234567.890123456789"),
        (Decimal("1.50"), 1.5),
    ],
)
def test_typed_values_keep_every_digit(predict, tmp_path, value, cell):
    pq.write_table(pa.table({"a": [value], "x": [2]}), tmp_path / "in.parquet")
    predict(tmp_path / "in.parquet", "-o", tmp_path / "out.xlsx")
    assert first_column(tmp_path / "out.xlsx") == [cell]


def test_codes_and_errors_come_out_as_they_were_shown(predict, tmp_path):
    sheet = openpyxl.Workbook().active
    for row in (["zip", "x"], [1234, 2], [98765, "#DIV/0!"], [12345678, "#N/A"]):
        sheet.append(row)
    sheet["A2"].number_format = sheet["A3"].number_format = "00000"
    sheet["A4"].number_format = r"000\-00\-0000"
    sheet.parent.save(tmp_path / "in.xlsx")
    result = predict(tmp_path / "in.xlsx")
    assert result.out.splitlines()[1:] == ["01234,2,1,1", "98765,#DIV/0!,0,0", "012-34-5678,#N/A,0,0"]
    assert "2 error cells" in result.err
