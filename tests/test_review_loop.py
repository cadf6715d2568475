"""The whole review: train, edit the workbook, check, diff, recount, export SQL and verify it."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import treerules


@dataclass
class Case:
    """`widened` has an upper bound that the committee raises to `bound`. `policy` is unused by the tree."""

    data: Path
    target: str
    widened: str
    bound: float
    policy: str
    limit: float


@pytest.fixture(params=["loans", "hmeq"])
def case(request, loans_csv):
    if request.param == "loans":
        return Case(loans_csv, "status", "income", 50_000, "amount", 40_000)
    return Case(
        request.getfixturevalue("public_data") / "files" / "hmeq.csv", "BAD", "CLAGE", 200, "LOAN", 60_000
    )


def edit(path, case):
    """Raise the bound in each rule that has one, and put a policy rule on top."""
    book = openpyxl.load_workbook(path)
    sheet = book["Rules"]
    column = {cell.value: cell.column for cell in sheet[1]}
    assert not any(cell.value for cell in [*sheet.columns][column[case.policy] - 1][1:])
    for row in range(2, sheet.max_row + 1):
        cell = sheet.cell(row, column[case.widened])
        if str(cell.value).startswith("<="):
            cell.value = re.sub(r"[\d.]+", str(case.bound), cell.value, count=1)
    sheet.insert_rows(2)
    for name, value in ((case.policy, f"> {case.limit}"), (case.target, "refer"), ("Notes", "Large loans")):
        sheet.cell(2, column[name], value)
    book.save(path)


def saved_by_libreoffice(path):
    folder = path.parent / "libreoffice"
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder, path]
    subprocess.run(command, check=True, capture_output=True, timeout=240)
    return folder / path.name


@pytest.mark.parametrize("resave", [Path, pytest.param(saved_by_libreoffice, marks=pytest.mark.full)])
def test_the_loop(cli, case, resave, tmp_path):
    old, workbook, final, sql = (
        tmp_path / name for name in ("model.json", "a.xlsx", "final.rules", "final.sql")
    )
    assert (
        cli("train", case.data, "--target", case.target, "--max-depth", 3, "-o", f"{tmp_path}/").status == 0
    )
    assert cli("export", old, "-o", workbook).status == 0
    assert cli("diff", old, workbook).status == 0
    edit(workbook, case)
    workbook = resave(workbook)

    # What the edits should do, worked out with no use of the edited rules.
    rows, trained = pd.read_csv(case.data), treerules.load(old)
    before = trained.predict(case.data).astype(str)
    lowered = rows[case.widened].mask(rows[case.widened] <= case.bound, 0)
    widened = trained.predict(rows.assign(**{case.widened: lowered})).astype(str)
    expected = np.where(rows[case.policy] > case.limit, "refer", widened)
    assert (widened != before).any()

    stale = cli("check", workbook, case.data)
    assert stale.status == 1
    assert "stale" in stale.out

    changes = cli("diff", old, workbook, case.data, "--json")
    assert changes.status == 1
    assert json.loads(changes.out)["columns_added"] == [case.policy]
    assert json.loads(changes.out)["data"]["changed"] == (expected != before).sum()

    figures = json.loads(cli("evaluate", workbook, case.data, "-o", final, "--json").out)
    decided = expected != "refer"
    assert figures["accuracy"] == pytest.approx(np.mean((expected == rows[case.target].astype(str))[decided]))
    assert figures["other_outcomes"][0]["rows"] == (~decided).sum()
    assert "Large loans" in final.read_text("utf-8")
    assert cli("check", final, case.data).status == 0

    assert cli("export", final, "-o", sql, "--dialect", "sqlite", "--table", "loans").status == 0
    assert cli("verify", final, case.data, "--file", sql).status == 0
    assert figures["fingerprint"] in sql.read_text("utf-8")
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("loans", database, index=False)
        assert pd.read_sql(sql.read_text("utf-8"), database).prediction.tolist() == expected.tolist()


def test_hmeq_report_says_that_its_debt_rule_is_mostly_blanks(cli, public_data, tmp_path):
    data, report = public_data / "files" / "hmeq.csv", tmp_path / "report.html"
    assert cli("train", data, "--target", "BAD", "--max-depth", 1, "-o", report).status == 0
    assert re.search(r"they bring 9\d% of its rows, chiefly in DEBTINC", report.read_text("utf-8"))
