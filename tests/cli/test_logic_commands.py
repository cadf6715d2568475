"""`check`, `diff` and `simplify`, as a user runs them on a trained model."""

import json
from statistics import geometric_mean

import numpy as np
import pytest

import treerules
from treerules.model.figures import current_assessment


@pytest.fixture(scope="module")
def trained(loans_csv):
    return treerules.train(loans_csv, target="status", algorithm="c45", assess=True)


@pytest.fixture
def files(trained, tmp_path):
    """The model, and its rules after a policy was added on top."""
    trained.save(tmp_path / "model.json")
    policy = 'IF amount > 30000 THEN status = "refer"\nRULE 1:'
    (tmp_path / "edited.rules").write_text(trained.to_rules().replace("RULE 1:", policy))
    return tmp_path / "model.json", tmp_path / "edited.rules"


def test_check_passes_a_fresh_model_and_finds_stale_counts_on_data(cli, files, loans_csv):
    model, edited = files
    assert cli("check", model, loans_csv).status == 0
    alone = cli("check", edited)
    assert alone.status == 0 and "overlaps" in alone.out
    counted = cli("check", edited, loans_csv, "--json")
    assert counted.status == 1
    assert "stale-counts" in {item["kind"] for item in json.loads(counted.out)["findings"] if item["problem"]}


def test_diff_counts_the_rows_that_the_predictions_show(cli, files, loans_csv, tmp_path):
    result = cli("diff", *files, loans_csv, "--json", "-o", tmp_path / "diff.html")
    old, new = (treerules.load(path).predict(loans_csv) for path in files)
    assert result.status == 1
    assert json.loads(result.out)["data"]["changed"] == np.count_nonzero(old != new) > 0
    assert "amount &gt; 30000" in (tmp_path / "diff.html").read_text()
    assert cli("diff", *files, "-o", tmp_path / "diff.txt").status == 2
    assert cli("diff", *files, "--weight", "amount").status == 2


def test_simplify_writes_equivalent_rules_with_true_counts(cli, files, loans_csv, tmp_path, trained):
    model, short = files[0], tmp_path / "short.json"
    assert "Proved" in cli("simplify", model, "-o", short).out
    same = cli("diff", model, short)
    assert same.status == 0 and "equivalent" in same.out
    simple = treerules.load(short)
    assert simple.n_conditions <= trained.n_conditions / 2
    assert simple.counts.tolist() == treerules.evaluate(simple, loans_csv).recounted.counts.tolist()
    before, after = (current_assessment(version).checked for version in (trained, simple))
    assert after.scores.accuracy == before.scores.accuracy and len(after.counts) == len(simple.rules)
    assert cli("simplify", model, "-o", model).status == 2


def test_simplify_prints_rule_text_and_recounts_on_data(cli, files, loans_csv):
    assert np.isnan(treerules.parse_rules(cli("simplify", files[1]).out).counts).all()
    assert treerules.parse_rules(cli("simplify", files[1], loans_csv).out).counts.sum() == 4000


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_simplify_halves_the_conditions_of_real_trees(public_data, algorithm):
    ratios = []
    for name in ("anneal", "heart-c", "titanic", "vote"):
        path = public_data / "suite" / f"{name}.parquet"
        tree = treerules.train(path, target="target", ignore=["fold"], algorithm=algorithm)
        short = tree.simplify()
        assert treerules.check(tree, path).ok and treerules.check(short).ok
        assert (short.predict(path) == tree.predict(path)).all()
        ratios.append(short.n_conditions / tree.n_conditions)
    assert geometric_mean(ratios) <= 0.5
