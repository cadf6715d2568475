"""No command replaces people's work, and the usual reruns stay easy."""

import shutil
from pathlib import Path

import pytest

import treerules

SAMPLES = Path(__file__).parents[1] / "read" / "samples"
FILES = ["model.json", "model.rules", "model.py", "model.sql", "model.onnx", "model.xlsx"]


@pytest.fixture
def train(cli, loans_csv, tmp_path, monkeypatch):
    """Leaves out/ as trained, and edited.rules beside it."""
    monkeypatch.chdir(tmp_path)

    def run(output, *flags):
        return cli("train", loans_csv, "-t", "status", "--max-depth", 2, "--no-score", "-o", output, *flags)

    assert run("out/").status == 0
    edit("out/model.rules", "0.455", "0.5")
    return run


def edit(source, old, new):
    text = Path(source).read_text()
    assert old in text
    Path("edited.rules").write_text(text.replace(old, new))


def test_retraining_into_an_untouched_folder(train):
    assert train("out/", "--min-samples-leaf", 400).status == 0


@pytest.mark.parametrize("name", FILES)
def test_training_does_not_erase_an_exported_edit(train, cli, name):
    assert cli("export", "edited.rules", "-o", f"out/{name}").status == 0
    before = Path("out", name).read_bytes()
    result = train(f"out/{name}")
    assert (result.status, "people edited" in result.err) == (2, True)
    assert Path("out", name).read_bytes() == before
    assert train(f"out/{name}", "--force").status == 0


def test_an_edit_goes_over_its_own_earlier_exports(train, cli):
    outputs = ["-o", "out/", "-o", "out/model.xlsx"]
    assert cli("export", "edited.rules", *outputs).status == 0
    edit("edited.rules", "0.5", "0.6")
    assert cli("export", "edited.rules", *outputs).status == 0
    edit("out/model.rules", "0.6", "0.7")
    assert cli("export", "edited.rules", *outputs).status == 0
    assert train("other.json", "--min-samples-leaf", 400).status == 0
    assert cli("export", "other.json", "-o", "out/").status == 2


@pytest.mark.parametrize("command", ["evaluate", "simplify"])
@pytest.mark.parametrize("name", ["final.rules", "final.json", "final.xlsx"])
def test_what_is_made_from_an_edit_is_one_too(train, cli, loans_csv, command, name):
    for _ in range(2):
        assert cli(command, "edited.rules", loans_csv, "-o", name).status == 0
    assert train(name).status == 2


def test_rules_typed_from_nothing_are_people_s_work(train, cli):
    for limit in (1, 2):
        Path("policy.rules").write_text(f'IF age > {limit} THEN status = "a"\nELSE status = "b"')
        assert cli("export", "policy.rules", "-o", "out/").status == 0
    assert train("out/").status == 2


@pytest.mark.parametrize("name", [*FILES, "report.html", "README.md", "a.svg", "a.dot"])
def test_a_file_from_elsewhere_stays(train, name):
    Path(name).write_text("mine")
    assert (train(name).status, Path(name).read_text()) == (2, "mine")
    assert train(name, "--force").status == train(name).status == 0


@pytest.mark.parametrize("name", FILES[:4])
def test_a_changed_export_stays_but_line_ends_are_no_change(train, name):
    path = Path("out", name)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert train("out/").status == 0
    path.write_text(path.read_text().replace("0.455", "0.456"))
    assert train("out/").status == 2


def test_files_of_the_first_release_follow_its_policy(train):
    for suffix in ("json", "rules", "xlsx"):
        assert train(shutil.copy(SAMPLES / f"policy-1.{suffix}", ".")).status == 0
    Path("old.py").write_text('"""Decision rules, written by treerules. To change them, edit the model."""')
    Path("old.sql").write_text("-- Predicts y. Written by treerules: to change it, edit the rules.")
    assert train("old.py").status == train("old.sql").status == 0


def test_predict_replaces_a_table_but_no_workbook_of_rules(train, cli, loans_csv):
    assert cli("export", "edited.rules", "-o", "rules.xlsx").status == 0
    assert cli("predict", "out/model.json", loans_csv, "-o", "rules.xlsx").status == 2
    assert treerules.load("rules.xlsx").n_rules == 4
    for _ in range(2):
        assert cli("predict", "out/model.json", loans_csv, "-o", "scored.xlsx").status == 0


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("model.sql", "WHEN ", "WHEN debt_ratio_in > 100 THEN 1 WHEN "), ("model.py", "def ", "X = 1\ndef ")],
)
def test_verify_fails_a_file_that_was_changed(train, cli, name, old, new):
    path = Path("out", name)
    assert cli("verify", "out/model.json", "--file", path).status == 0
    path.write_text(path.read_text().replace(old, new, 1))
    result = cli("verify", "out/model.json", "--file", path)
    assert (result.status, "changed since its export" in result.out) == (1, True)
