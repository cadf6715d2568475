import io
import subprocess
import zipfile
from dataclasses import replace
from datetime import date, datetime, time

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.read.models import assorted, facts
from treerules.errors import TreerulesError
from treerules.export.formats import save
from treerules.export.rule_text import to_rules
from treerules.export.workbook import to_workbook
from treerules.feedback import collecting_notes
from treerules.model.conditions import Members
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema
from treerules.read.files import load
from treerules.read.rule_text import parse_rules
from treerules.read.workbook import from_workbook

HEADER = """\
FORMAT 1
TARGET d text ("approve", "decline")
COLUMN income number
COLUMN region text ("East", "North", "Not sure", "R and D", "home repair", "missing", "Bank (auto)", "<=50K")
COLUMN code text ("00123", "1-5", "50%", "7", "8", "8.0", "True")
COLUMN grade integer (1, 2, 200)
COLUMN owner boolean
COLUMN opened date
"""
RULES = """\
# Too poor
RULE 1: IF income <= 30000 AND region IN ("North", "East") THEN d = "decline"
RULE 2: IF 40000 < income <= 50000 OR income IS MISSING OR region != "East" THEN d = "approve"
ELSE d = "refer"
"""
MODEL = parse_rules(HEADER + RULES).with_counts(np.array([[1.0, 3], [4, 0], [2, 2]]))
CONTENT = to_workbook(MODEL)
PLACES = dict(
    zip(["Rule", "income", "region", "code", "grade", "owner", "opened", "d"], "ABCDEFGH", strict=True)
)


def edited(edit=None, **cells):
    book = openpyxl.load_workbook(io.BytesIO(CONTENT))
    for reference, value in cells.items():
        book["Rules"][reference].number_format = "General"
        book["Rules"][reference] = value
    if edit:
        edit(book["Rules"])
    book.save(output := io.BytesIO())
    return from_workbook(output.getvalue(), "a.xlsx")


def with_cell(name, value):
    """The model whose first rule has this one cell."""
    return edited(**{"B2": None, "C2": None} | {f"{PLACES[name]}2": value})


def test_the_table_reads_as_a_person_would_write_it():
    sheet = openpyxl.load_workbook(io.BytesIO(CONTENT))["Rules"]
    assert [[cell for cell in row[:11] if cell is not None] for row in sheet.values] == [
        [*PLACES, "Rows", "Precision", "Notes"],
        [1, "<= 30000", "East, North", "decline", 4, 0.75, "Too poor"],
        [2, "(> 40000 AND <= 50000) OR IS MISSING", "approve", 4, 1],
        [2, "NOT East", "approve"],
        ["ELSE", "refer", 4],
    ]
    assert sheet.freeze_panes == "B2"
    assert [str(one.sqref) for one in sheet.data_validations.dataValidation if one.type == "list"] == [
        "H2:H1048576"
    ]
    assert sheet["B2"].number_format == sheet.column_dimensions["B"].number_format == "@"


def test_export_read_export_gives_the_same_bytes():
    for model in assorted(18):
        content = to_workbook(model)
        again = from_workbook(content)
        assert facts(again) == facts(model), to_rules(model)
        assert to_workbook(again) == content


TRICKY = [
    "Rule", "notes", "NOT a", "a", "a, b", "b", "IS MISSING", "MISSING", "-", "any", "(a)", "a)", "a (b)",
    "# x", "=1+1", "<r>x</r>", "_x000D_", "'a'", "NEW 'a'", "a OR b", "a or b", "THEN x", "`a`", " a", "1",
    "TRUE", "a，b", "1 - 5", "NOT", "IS", "OR", "(a", "a, b OR IS MISSING", "<script>", "a|b",
]  # fmt: skip


@example(["NOT", "IS", "IN", "OR"], True)
@given(
    st.lists(st.sampled_from(TRICKY) | st.text(min_size=1), min_size=4, max_size=4, unique=True),
    st.booleans(),
)
def test_any_name_and_category_stays_text(texts, negated):
    name, target = texts[:2]
    schema = Schema((Column(name, Kind.TEXT, tuple(texts)),), Column(target, Kind.TEXT, tuple(texts)))
    rules = [
        Rule(
            number,
            ((Members(name, frozenset(texts[number - 1 : number + size]), negated, size == 1),),),
            text,
        )
        for (number, text), size in zip(enumerate(texts, 1), (0, 1, 0, 0), strict=True)
    ]
    model = RuleModel(schema, (*rules, else_rule(name, note="<r>=1+1</r>")))
    content = to_workbook(model)
    assert facts(from_workbook(content)) == facts(model)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert not any(b"<f>" in archive.read(part) for part in archive.namelist())


@pytest.mark.parametrize(
    ("name", "cell", "condition"),
    [
        ("income", " ≥ 5 ", "income >= 5"),
        ("income", "> 5 and <= 9", "5 < income <= 9"),
        ("income", "5 < income <= 9", "5 < income <= 9"),
        ("income", "between 5 and 9 or missing", "5 <= income <= 9 OR income IS MISSING"),
        ("income", "< 5 OR > 9", "income < 5 OR income > 9"),
        ("income", "1, 2", "income IN (1, 2)"),
        ("income", "not missing", "income IS NOT MISSING"),
        ("income", "-", "TRUE"),
        ("income", 0.45, "income = 0.45"),
        ("region", "North,home repair，Bank (auto)", 'region IN ("North", "home repair", "Bank (auto)")'),
        ("region", "not (North, Bank (auto))", 'region NOT IN ("North", "Bank (auto)")'),
        (
            "region",
            "NOT IN (R and D, “East”) OR IS MISSING",
            'region NOT IN ("R and D", "East") OR region IS MISSING',
        ),
        ("region", "North or East", 'region IN ("North", "East")'),
        ("region", "!= North", 'region != "North"'),
        ("region", "Not sure", 'region = "Not sure"'),
        ("region", "<=50K", 'region = "<=50K"'),
        ("region", "missing", 'region = "missing"'),
        ("region", "is missing", "region IS MISSING"),
        ("region", "Outer Isles", 'region = "Outer Isles"'),
        ("code", "00123, 1-5, 50%", 'code IN ("00123", "1-5", "50%")'),
        ("code", 7, 'code = "7"'),
        ("code", True, 'code = "True"'),
        ("grade", 2, "grade = 2"),
        ("grade", "1,2", "grade IN (1, 2)"),
        ("owner", True, "owner = TRUE"),
        ("owner", "false", "owner = FALSE"),
        ("opened", date(2024, 2, 1), "opened = 2024-02-01"),
        ("opened", ">= 2024-02-01", "opened >= 2024-02-01"),
    ],
)
def test_a_cell_means_what_rule_text_would(name, cell, condition):
    expected = parse_rules(f'{HEADER}IF {condition} THEN d = "decline"').rules[0].alternatives
    assert with_cell(name, cell).rules[0].alternatives == expected


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [
        ("income", "=5", "formula"),
        ("income", "#NAME?", "#NAME?"),
        ("income", "> 45%", "0.45 or 45"),
        ("income", "> 30,000", "thousands"),
        ("income", "1,200", "thousands"),
        ("income", "> 0,5", "decimal point"),
        ("income", "18-25", ">= 18 AND <= 25"),
        ("income", "> 5 # why", "Notes"),
        ("income", "grade = 1", "about income"),
        ("income", "high", "A cell holds"),
        ("income", date(2024, 1, 5), "a date or time"),
        ("income", time(1, 30), "a date or time"),
        ("income", True, "truth value"),
        ("income", 12345678901234500, "may not be what was typed"),
        ("region", "Nort", 'Did you mean "North"'),
        ("region", "north", 'Did you mean "North"'),
        ("region", "not sure", 'Did you mean "Not sure"'),
        ("region", "Missing", 'Did you mean "missing"'),
        ("region", "Not known", "quotes around a new one"),
        ("region", "North; East", "commas between"),
        ("region", "East Moon Base", "commas between"),
        ("region", "> 5", "no order"),
        ("code", 123, "may not be what was typed"),
        ("code", 0.5, "may not be what was typed"),
        ("code", 8, "may not be what was typed"),
        ("code", date(2024, 1, 5), "may not be what was typed"),
        ("grade", 1200, "may not be what was typed"),
        ("grade", "1,200", "thousands"),
        ("owner", 1, "a number"),
        ("opened", 45000, "a number"),
        ("opened", "> 01/02/2024", "year-month-day"),
        ("opened", datetime(2024, 1, 1, 9, 30), "holds dates"),
        ("d", "aprove", 'Did you mean "approve"'),
        ("d", "ａｐｐｒｏｖｅ", 'Did you mean "approve"'),
        ("d", None, "no outcome"),
        ("d", 1, "a number"),
        ("Rule", "first", "number here"),
        ("Rule", 1.5, "number here"),
    ],
)
def test_a_doubtful_cell_is_named(name, cell, message):
    with pytest.raises(TreerulesError) as caught:
        with_cell(name, cell)
    assert str(caught.value).startswith(f"a.xlsx, cell Rules!{PLACES[name]}2: ")
    assert message in str(caught.value)


def test_what_might_surprise_gets_a_note():
    with collecting_notes(show=False) as notes:
        edited(lambda sheet: setattr(sheet.row_dimensions[2], "hidden", True), B2=0.45, C4=None)
    assert ["= 0.45 exactly" in notes[0], "hidden" in notes[1], "matches everything" in notes[2]] == [
        True
    ] * 3


def test_notes_and_layout_keep_the_counts():
    def rearrange(sheet):
        sheet.insert_rows(3)
        sheet.insert_rows(1, 2)
        sheet["A1"] = "Policy for May"
        sheet.move_range("B3:B9", cols=12)
        sheet["P3"], sheet["P4"] = "# Bob", "fine"

    model = edited(rearrange, C1="REGION", K3="Agreed\nin May")
    assert (model.fingerprint, model.counts.tolist()) == (MODEL.fingerprint, MODEL.counts.tolist())
    assert [rule.note for rule in parse_rules(to_rules(model)).rules] == ["Too poor", "Agreed\nin May", ""]


def test_rows_are_added_deleted_and_moved():
    def edit(sheet):
        sheet.move_range("A5:L5", rows=1)
        sheet.move_range("A2:L2", rows=3)
        sheet["F2"], sheet["H2"] = "TRUE", "approve"
        sheet.delete_rows(4)

    model = edited(edit)
    assert [(rule.number, len(rule.alternatives)) for rule in model.rules] == [(3, 1), (2, 1), (1, 1), (0, 1)]
    assert model.rules[0].counts is None
    assert model.stale_counts == {rule.number: rule.counts for rule in MODEL.rules}


@pytest.mark.parametrize(
    ("cells", "edit", "message"),
    [
        ({"H4": "decline"}, None, "H4: The rows of rule 2 have different outcomes"),
        ({"A3": 5, "A4": 1}, None, "A4: There is already a rule 1"),
        ({"B5": "> 1"}, None, "A5: ELSE takes every row"),
        ({"B6": "> 1", "H6": "approve"}, None, "A6: Nothing after ELSE"),
        ({"B1": "incme"}, None, "B1: There is no column incme. Did you mean income?"),
        ({"B1": None}, None, "B2: This cell has no heading"),
        ({"A1": None}, None, "headings are gone"),
        ({"L2": "many"}, None, "L2: "),
        ({"XFD1048576": "x"}, None, "past the limit"),
        ({}, lambda sheet: sheet.merge_cells("C2:C3"), "C2: These cells are merged"),
        ({}, lambda sheet: sheet.delete_cols(8), 'No column has the heading "d"'),
        ({}, lambda sheet: sheet.delete_rows(2, 9), "There is no rule"),
        ({}, lambda sheet: setattr(sheet, "title", "Mine"), 'no sheet named "Rules"'),
        ({}, lambda sheet: sheet.parent["Columns"].cell(5, 1, "COLUMN x"), "cell Columns!A"),
        ({}, lambda sheet: sheet.parent["Columns"].cell(1, 1, "FORMAT 3"), "Upgrade treerules"),
    ],
)
def test_a_faulty_table_is_refused(cells, edit, message):
    with pytest.raises(TreerulesError) as caught:
        edited(edit, **cells)
    assert message in str(caught.value)


def test_what_is_no_workbook_is_refused():
    with pytest.raises(TreerulesError, match="not a readable workbook"):
        from_workbook(CONTENT[:-100])
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", bytes(129 * 2**20))
    with pytest.raises(TreerulesError, match="128 MB"):
        from_workbook(bomb.getvalue())


def test_what_excel_cannot_hold_is_refused():
    with pytest.raises(TreerulesError, match="32,767 characters"):
        to_workbook(replace(MODEL, note="x" * 40_000))


@pytest.mark.full
def test_workbooks_saved_again_by_libreoffice(tmp_path):
    models = [MODEL, *assorted(8)]
    paths = [path for number, model in enumerate(models) for path in save(model, tmp_path / f"{number}.xlsx")]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        tmp_path / "saved",
        *paths,
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=240)
    for model, path in zip(models, paths, strict=True):
        assert facts(load(tmp_path / "saved" / path.name)) == facts(model)
    with pytest.raises(TreerulesError, match="was edited"):
        save(MODEL, tmp_path / "saved" / "0.xlsx")
