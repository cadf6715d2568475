"""An edit with two meanings is an error in format 2. Older files keep their reading, and say so."""

import io
from unicodedata import normalize

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

import treerules
from treerules import TreerulesError
from treerules.export.workbook import to_workbook

MODEL = treerules.parse_rules("""
TARGET d text ("approve", "decline")
COLUMN income number
COLUMN job text ("Office", "Sales", "Self")
IF income <= 30000 THEN d = "decline"
IF job = "Sales" THEN d = "référé"
ELSE d = "approve"
""")


def above_the_headings(sheet):
    sheet.insert_rows(1)
    sheet["B1"], sheet["D1"] = "> 90000", "decline"


def on_a_copy(sheet):
    sheet.parent.copy_worksheet(sheet)["B2"] = "<= 1"


def struck_out(sheet):
    for cell in sheet[2]:
        cell.font = Font(strike=True)


def typed(**cells):
    return lambda sheet: [sheet.__setitem__(*cell) for cell in cells.items()]


EDITS = [
    (above_the_headings, "Rules!B1", "above the headings"),
    (on_a_copy, r"Rules Copy!B2", "a copy of Rules"),
    (struck_out, "Rules!A2", "Delete it, or restore it"),
    (typed(C3=CellRichText("Sales", TextBlock(InlineFont(strike=True), ", Self"))), "Rules!C3", "struck out"),
    (typed(B2="<= 50.000"), "Rules!B2", "50 or 50000"),
    (typed(B2="BETWEEN 1.500 AND 9000"), "Rules!B2", "1.5 or 1500"),
    (typed(C3="NOT Sales OR Self"), "Rules!C3", "NOT .a, b."),
    (typed(C3="<> Sales or Self"), "Rules!C3", "NOT .a, b."),
    (typed(C3="not Sales and Self"), "Rules!C3", "NOT .a, b."),
    (typed(D2=normalize("NFD", "référé")), "Rules!D2", "accents"),
]


def saved(folder, edit, version):
    book = openpyxl.load_workbook(io.BytesIO(to_workbook(MODEL)))
    book["Columns"]["A1"] = book["Columns"]["A1"].value.replace("FORMAT 2", f"FORMAT {version}")
    edit(book["Rules"])
    book.save(path := folder / "edited.xlsx")
    return path


@pytest.mark.parametrize(("edit", "cell", "message"), EDITS)
def test_a_doubt_names_its_cell(tmp_path, edit, cell, message):
    with pytest.raises(TreerulesError, match=f"cell {cell}: .*{message}"):
        treerules.load(saved(tmp_path, edit, 2))


@pytest.mark.parametrize(("edit", "cell", "message"), EDITS)
def test_in_version_1_it_is_a_problem_for_check_and_diff(tmp_path, cli, edit, cell, message):
    path = saved(tmp_path, edit, 1)
    for result in cli("check", path), cli("diff", path, path):
        assert (result.status, cell in result.out, "are equivalent" in result.out) == (1, True, False)
    model = treerules.load(path)
    again = treerules.parse_rules(model.to_rules())
    assert (again.fingerprint, again.doubts) == (model.fingerprint, ())


def titled(sheet):
    sheet.insert_rows(1, 2)
    sheet["A1"], sheet["B2"] = "Credit policy", "Draft of 3 May"


@pytest.mark.parametrize(
    "edit",
    [
        titled,
        lambda sheet: sheet.parent.copy_worksheet(sheet),
        lambda sheet: sheet.parent.create_sheet("Minutes").append(["Rule", "comment"]),
        lambda sheet: setattr(sheet["C2"], "font", Font(strike=True)),
    ],
)
def test_what_changes_no_rule_is_no_doubt(tmp_path, edit):
    assert treerules.load(saved(tmp_path, edit, 2)).fingerprint == MODEL.fingerprint


@pytest.mark.parametrize("cell", ["NOT Sales OR IS MISSING", "NOT (Sales, Self)", "NOT Sales AND NOT Self"])
def test_a_clear_negation_is_no_doubt(tmp_path, cell):
    assert treerules.load(saved(tmp_path, typed(C3=cell), 2)).doubts == ()


def test_thousands_in_rule_text():
    rules = 'COLUMN x number\nIF x <= 50.000 THEN y = "low"\nELSE y = "high"'
    with pytest.raises(TreerulesError, match=r"line 3, column 9: 50\.000 can mean 50 or 50000"):
        treerules.parse_rules(f"FORMAT 2\n{rules}")
    for header in ("", "FORMAT 1\n"):
        model = treerules.parse_rules(header + rules)
        assert model.predict({"x": [50, 51]}).tolist() == ["low", "high"]
        assert [finding.kind for finding in treerules.check(model).problems] == ["doubtful"]
    for number in ("0.500", "1.234", "50.00", "1000.000"):
        assert treerules.parse_rules("FORMAT 2\n" + rules.replace("50.000", number)).doubts == ()


def test_the_new_keywords_are_still_names():
    model = treerules.parse_rules("IF edited = 1 AND from = 2 THEN y = 1\nELSE y = 0")
    assert treerules.parse_rules(model.to_rules()).fingerprint == model.fingerprint
