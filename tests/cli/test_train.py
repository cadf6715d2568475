import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import treerules
from treerules.export.formats import FOLDER_FILES


def test_train_prints_rules_and_an_honest_score_and_writes_six_files(cli, loans_csv, tmp_path):
    result = cli("train", loans_csv, "--target", "status", "-o", f"{tmp_path}/out/")
    assert result.status == 0
    assert re.search(r"support \d+ \(.*%\), precision", result.out)
    assert re.search(
        r'cross-validation\):\n  Accuracy 9\d\.\d%, against 79\.8% for always guessing "repaid"', result.out
    )
    assert "--keep loan_id" in result.err
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(FOLDER_FILES)


def test_flags_reach_the_learner(cli, loans_csv):
    flags = ["--ignore", "applied, age", "--class-weight", "default=2", "--costs", "default:repaid=3"]
    flags += ["--monotonic-cst", "income=-1", "--max-depth", 3, "--no-score", "--json"]
    printed = json.loads(cli("train", loans_csv, "-t", "status", *flags).out)
    model = treerules.train(
        loans_csv,
        "status",
        ignore=["applied", "age"],
        class_weight={"default": 2},
        costs={("default", "repaid"): 3},
        monotonic_cst={"income": -1},
        max_depth=3,
    )
    assert (printed["fingerprint"], printed["scores"]) == (model.fingerprint, None)


def test_a_printed_alpha_gives_that_tree(cli, loans_csv):
    lines = cli("train", loans_csv, "-t", "status", "--curve", "--no-score").out.splitlines()
    flags = next(line for line in lines if "together with" in line).partition("with")[2].split()
    for line in (lines[-2], lines[-5]):
        n_rules, _, alpha, *_ = line.split()
        result = cli("train", loans_csv, "-t", "status", "--ccp-alpha", alpha, *flags, "--json")
        assert json.loads(result.out)["n_rules"] == int(n_rules)


@pytest.mark.parametrize(
    ("content", "flags", "status", "message"),
    [
        ("", [], 2, "empty"),
        ("x,y\n", [], 2, "no rows"),
        ("x,y\n1,a\n", [], 0, "1 rule"),
        ("x,y\n1,a\n5,a\n3,a\n", [], 0, "1 rule"),
        ("x,y\n1,a\n5,a\n3,a\n", ["--algorithm", "rules"], 0, "1 rule"),
        ("x,y\n1,0.5\n5,0.5\n", [], 0, "y = 0.5"),
        ("x,label\n1,a\n", [], 2, 'no column "y"'),
        ("y\na\nb\n", [], 2, "no column to learn from"),
        ("x,y\ninf,a\n-inf,b\n1,c\n", ["--prune", "none"], 0, "3 rules"),
        ("x,y\n1,inf\n7,2.5\n", [], 2, "cannot be infinite"),
        ("x,y\n1,1e200\n7,2.5\n", [], 2, "too large"),
        (
            "x,y\n1,a\n7,b\n",
            ["--prune", "none", "--ccp-alpha", 0.1],
            2,
            "--ccp-alpha only works with --prune",
        ),
        ("x,y\n1,a\n7,b\n", ["--costs", "a=3"], 2, "a colon"),
        ("x,y\n1,a\n7,b\n", ["--class-weight", "heavy"], 2, "such as"),
        ("x,y\n1,a\n7,b\n", ["--dialect", "sybase"], 2, "sybase"),
        ("x,y\n1,a\n7,b\n", ["--prune", "reduced-error"], 0, "rule"),
    ],
)
def test_bad_or_tiny_input_gets_the_right_result_or_one_message(
    cli, tmp_path, content, flags, status, message
):
    (tmp_path / "a.csv").write_text(content)
    result = cli("train", tmp_path / "a.csv", "--target", "y", *flags, "-o", f"{tmp_path}/out/")
    assert (result.status, message in result.out + result.err) == (status, True), result
    assert (tmp_path / "out").exists() == (status == 0)


def test_retraining_keeps_an_edited_rule_file_and_never_overwrites_its_data(cli, loans_csv, tmp_path):
    train = ["train", loans_csv, "-t", "status", "--no-score", "-o", f"{tmp_path}/"]
    assert cli(*train).status == cli(*train).status == 0
    rules = tmp_path / "model.rules"
    rules.write_text(edited := rules.read_text().replace("0.455", "0.5"))
    assert (cli(*train).status, rules.read_text()) == (2, edited)
    assert cli(*train, "--force").status == 0
    assert "also an input" in cli("train", rules, "-t", "status", "-o", rules).err


def test_help_imports_nothing_heavy():
    script = "import sys; from treerules.cli.main import run; run(['--help']); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "pyarrow", "lark", "jinja2"} & set(output.split())


def test_it_runs_and_says_that_it_compiles_where_no_cache_can_be_written(loans_csv, tmp_path):
    # A file in the place of each cache folder stops even root from writing there.
    package = tmp_path / "treerules"
    shutil.copytree(Path(treerules.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (tmp_path / "a.rules").write_text('IF income > 50000 THEN y = "a" ELSE y = "b"')
    script = (
        "import logging, treerules; logging.basicConfig(level='INFO')\n"
        f"print(treerules.__file__, *treerules.load('a.rules').predict({str(loans_csv)!r})[:2])"
    )
    environment = {
        **os.environ,
        "HOME": str(tmp_path / "a.rules"),
        "XDG_CACHE_HOME": str(tmp_path / "a.rules"),
    }
    environment.pop("NUMBA_CACHE_DIR", None)
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == [str(package / "__init__.py"), "a", "b"], done.stderr
    assert "Compiling" in done.stderr
