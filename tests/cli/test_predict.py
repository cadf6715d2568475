import csv
import io
import sys

import openpyxl
import polars as pl
import pytest

from tests.random_models import decide, random_list, random_rows
from treerules.data import origin
from treerules.data.sources import delimited as written
from treerules.export.formats import save

RULES = """
IF income <= 30000 AND region = "North" THEN decision = "decline"
IF income IS MISSING THEN decision = "refer"
ELSE decision = "approve"
"""
TABLE = 'id,Income,region\n007,1.50e4,North\n"a,""b""",n/a,South\n-5,90000.0, North\n'


@pytest.fixture
def files(tmp_path):
    def write(table=TABLE, rules=RULES):
        (tmp_path / "model.rules").write_text(rules)
        (tmp_path / "new.csv").write_text(table)
        return tmp_path / "model.rules", tmp_path / "new.csv"

    return write


def test_input_stays_as_written(cli, files):
    assert cli("predict", *files()).out == (
        "id,Income,region,prediction,rule_id\n"
        "007,1.50e4,North,decline,1\n"
        '"a,""b""",n/a,South,refer,2\n'
        "-5,90000.0, North,approve,0\n"
    )


def test_explain(cli, files):
    rows = list(csv.DictReader(io.StringIO(cli("predict", *files(), "--explain").out)))
    assert [row["rule"] for row in rows] == RULES.strip().splitlines()


def test_explanation_is_true_of_a_row_that_needs_a_stand_in(cli, files):
    rules = "COLUMN x number MISSING AS 1\nIF x <= 5 THEN y = 1\nELSE y = 0"
    usual, missing = cli("predict", *files("id,x\na,2\nb,\n", rules), "--explain").out.splitlines()[1:]
    assert usual.endswith("IF x <= 5 THEN y = 1")
    assert "x IS MISSING" in missing


def test_no_column_is_clobbered(cli, files):
    result = cli("predict", *files("income,region,Prediction,rule_id,rule\n1,North,a,b,c\n"), "--explain")
    assert result.out.startswith(
        "income,region,Prediction,rule_id,rule,prediction_,rule_id_,rule_\n1,North,a,b,c,"
    )


def test_no_rows_and_no_counts(cli, files):
    assert cli("predict", *files("income,region\n")).out == "income,region,prediction,rule_id\n"
    result = cli("predict", *files("income,region\n1,North\n"), "--probabilities")
    assert result.out.endswith("decline,1,,,\n")
    assert "no current counts" in result.err


def test_formulas_stay_text(cli, files, tmp_path):
    risky = ["=1+1", "@SUM(A1)", "+cmd|x!A0", "-2+3"]
    harmless = ["-1.5e+3", "+", "-", "+44 20 7946", "@name", "<=50K", "a=b"]
    paths = files("=note,income,region\n" + "".join(f"{text},1,North\n" for text in risky + harmless))

    def notes(*flags):
        return [line.split(",")[0] for line in cli("predict", *paths, *flags).out.splitlines()]

    assert notes() == ["'" + text for text in ("=note", *risky)] + harmless
    assert notes("--verbatim") == ["=note", *risky, *harmless]
    assert cli("predict", *paths, "-o", tmp_path / "out.xlsx").status == 0
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells[:2]] == [("=1+1", "s"), (1, "n")]


@pytest.mark.parametrize("seed", range(8))
def test_parquet_pattern_agrees_with_the_model(cli, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(origin, "BATCH_CELLS", 200)
    model = random_list(seed)
    rows = random_rows(seed, model.schema, 120)
    frame = pl.DataFrame(rows)
    frame[:70].write_parquet(tmp_path / "in0.parquet")
    frame[70:].select(frame.columns[::-1]).write_parquet(tmp_path / "in1.parquet")
    save(model, tmp_path / "model.json")
    flags = ["--explain"] + ["--probabilities"] * (not model.schema.is_regression)
    for name in ("out.parquet", "out.tsv", "out.xlsx"):
        assert (
            cli("predict", tmp_path / "model.json", tmp_path / "in*", "-o", tmp_path / name, *flags).status
            == 0
        )
    scored, rules = pl.read_parquet(tmp_path / "out.parquet"), [decide(model, row) for row in rows]
    assert scored.select(scored.columns[: frame.width]).equals(frame)
    assert scored[model.schema.output_name("prediction")].to_list() == [rule.outcome for rule in rules]
    assert scored["rule_id"].to_list() == [rule.number for rule in rules]
    assert pl.read_csv(tmp_path / "out.tsv", separator="\t", infer_schema=False)["rule"].equals(
        scored["rule"]
    )
    if not model.schema.is_regression:
        assert scored[:, frame.width + 2].to_list() == [rule.counts[0] / rule.support for rule in rules]


def test_a_late_bad_row_leaves_no_output(cli, files, tmp_path, monkeypatch):
    monkeypatch.setattr(written, "BLOCK", 1)
    paths = files(TABLE + "8,1,North\n9,plenty,North\n")
    (tmp_path / "out.csv").write_text("before")
    for flags in ([], ["-o", tmp_path / "out.csv"]):
        result = cli("predict", *paths, *flags)
        assert (result.status, result.out) == (2, "")
        assert "--missing Income=plenty" in result.err
    assert (tmp_path / "out.csv").read_text() == "before"
    assert len(list(tmp_path.iterdir())) == 3


def test_bad_outputs(cli, files, tmp_path):
    model, data = files()
    assert "also an input" in cli("predict", model, tmp_path / "*.csv", "-o", data).err
    assert ".parquet" in cli("predict", model, data, "-o", tmp_path / "out.doc").err


def test_reading_flags(cli, files, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"units\n1.234:North\n-1:North\n")))
    flags = ["--names", "income, region", "--separator", ":", "--skip-rows", "1", "--missing", "income=-9,-1"]
    result = cli("predict", files()[0], "-", *flags, "--decimal", ",")
    assert result.out == "income,region,prediction,rule_id\n1.234,North,decline,1\n-1,North,refer,2\n"
    assert "--skip-rows takes row numbers" in cli("predict", *files(), "--skip-rows", "last").err
