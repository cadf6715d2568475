import json
import sqlite3
import subprocess
import sys

import pytest

from tests.export.test_rule_text import WEATHER
from treerules.export.formats import FOLDER_FILES, save
from treerules.read.files import load


@pytest.fixture
def rules(tmp_path):
    return save(WEATHER, tmp_path / "weather.rules")[0]


@pytest.mark.parametrize("suffix", [".rules", ".json", ".xlsx"])
def test_show_prints_support_precision_and_stand_ins(cli, tmp_path, suffix):
    shown = cli("show", *save(WEATHER, tmp_path / f"a{suffix}"))
    assert (shown.status, shown.err) == (0, "")
    assert shown.out.startswith(f"4 rules for play, 6 conditions, fingerprint {WEATHER.fingerprint}.")
    assert 'IF sky = "rainy"\n        THEN play = "yes"  [support 5 (35.7%), precision 60.0%]' in shown.out
    assert "  age MISSING AS 37\n" in shown.out


def test_show_gives_json_with_complete_conditions(cli, rules):
    summary = json.loads(cli("show", rules, "--json").out)
    assert (summary["n_rules"], summary["classes"]) == (4, ["no", "yes"])
    assert summary["rules"][3]["if"].endswith("AND (age > 30 OR age IS MISSING)")
    assert [rule["number"] for rule in json.loads(cli("show", rules, "--json", "--top", 1).out)["rules"]] == [
        2
    ]


def test_show_says_that_counts_are_stale(cli, rules):
    rules.write_text(rules.read_text().replace("age > 30", "age > 31"))
    shown = cli("show", rules).out
    assert "edited since they were counted" in shown and "precision" not in shown


def test_exported_sql_follows_an_edit(cli, rules, tmp_path):
    rules.write_text(rules.read_text().replace("= 30", "= 40"))
    options = ["--dialect", "sqlite", "--table", "days", "--column", "age=years"]
    assert cli("export", rules, "-o", tmp_path / "a.sql", *options).status == 0
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE days AS SELECT 'sunny' AS sky, 35 AS years")
    assert database.execute((tmp_path / "a.sql").read_text()).fetchall() == [("sunny", 35, "yes", 3)]


def test_export_writes_a_folder_and_several_files(cli, rules, tmp_path):
    done = cli(
        "export",
        rules,
        "-o",
        f"{tmp_path}/out/",
        "-o",
        tmp_path / "a.xlsx",
        "--positive",
        "no",
        "--cutoff",
        0.3,
    )
    assert (done.status, done.out, done.err.count(str(tmp_path))) == (0, "", 7)
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(FOLDER_FILES)
    assert load(tmp_path / "a.xlsx").rules[1].outcome == "no"


def test_export_refuses_bad_input_with_status_2(cli, rules, tmp_path):
    (mine := tmp_path / "mine.rules").write_text("IF age > THEN")
    for arguments, message in [
        ((rules, "-o", rules), "also an input"),
        ((rules, "-o", mine), "--force"),
        ((rules, "-o", tmp_path / "a.py", "--dialect", "sqlite"), "--dialect applies only to .sql"),
        ((mine, "-o", tmp_path / "a.py"), "mine.rules, line 1, column 10"),
    ]:
        refused = cli("export", *arguments)
        assert (refused.status, message in refused.err) == (2, True), refused.err
    assert cli("export", rules, "-o", mine, "--force").status == 0


def test_quick_commands_import_nothing_heavy(rules, tmp_path):
    script = (
        "import sys; from treerules.cli.main import run\n"
        "assert run(['show', sys.argv[1]]) == run(['export', sys.argv[1], '-o', sys.argv[2]]) == 0\n"
        "assert not {'numba', 'duckdb', 'pyarrow', 'onnx', 'sklearn', 'xlsxwriter'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, rules, tmp_path / "a.sql"], check=True, capture_output=True)
