import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import treerules
from treerules.errors import TreerulesError
from treerules.read.files import load
from treerules.read.rule_text import parse_rules
from treerules.review.evaluate import evaluate

POLICY = 'IF x <= 1 THEN y = "good"\nIF x <= 2 THEN y = "refer"\nELSE y = "bad"'
ROWS = pd.DataFrame(
    {"x": [1, 1, 2, 2, 3, 3], "y": ["good", "bad"] * 3, "n": [90, 10, 30, 20, 10, 40]},
)


@pytest.fixture(scope="module")
def loans(loans_csv):
    return pd.read_csv(loans_csv, parse_dates=["applied"])


@pytest.fixture(scope="module")
def model(loans):
    return treerules.train(loans[:3000], target="status", max_depth=3)


def test_scores_match_scikit_learn(model, loans):
    new = loans[3000:]
    scores = evaluate(model, new).scores
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(new.status, model.predict(new)))
    risk = model.predict_proba(new)[:, 0]
    assert scores.auc == pytest.approx(metrics.roc_auc_score(new.status == "default", risk))


def test_regression_matches_scikit_learn(loans):
    model = treerules.train(loans[:3000], target="amount", max_depth=3)
    result, new = evaluate(model, loans[3000:]), loans[3000:]
    assert result.scores.r2 == pytest.approx(metrics.r2_score(new.amount, model.predict(new)))
    means = new.amount.groupby(model.apply(new)).mean().to_dict()
    assert {rule["rule"]: rule["mean"] for rule in result.to_dict()["rules"]} == pytest.approx(means)


def test_outcomes_that_are_no_class_stand_apart_from_accuracy():
    result = evaluate(parse_rules(POLICY), ROWS, weight="n")
    figures = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert figures["accuracy"] == 130 / 150
    assert figures["other_outcomes"] == [
        {"outcome": "refer", "rows": 50, "share": 0.25, "rates": {"bad": 0.4, "good": 0.6}}
    ]
    assert [(step["rule"], step["approval_rate"], step["bad_rate"]) for step in figures["ranking"]] == [
        (1, 0.5, 0.1),
        (2, 0.75, 0.2),
        (0, 1, 0.35),
    ]
    assert '"refer" is not a class, so accuracy leaves out its 50 rows (25.0%)' in str(result)


def test_a_weight_is_so_many_copies_of_the_row():
    copies = ROWS.loc[ROWS.index.repeat(ROWS.n)]
    assert (
        evaluate(parse_rules(POLICY), copies).to_dict()
        == evaluate(parse_rules(POLICY), ROWS, weight="n").to_dict()
    )


def test_rows_of_one_class_do_not_excuse_wrong_outcomes():
    rules = parse_rules('IF x <= 1 THEN y = "good"\nELSE y = "bad"')
    assert evaluate(rules, ROWS[ROWS.y == "good"]).scores.accuracy == 1 / 3


def test_a_policy_is_measured_against_another_column():
    policy = parse_rules('IF x <= 2 THEN decision = "approve"\nELSE decision = "decline"')
    figures = evaluate(policy, ROWS, target="y", weight="n", positive="bad").to_dict()
    assert figures["accuracy"] is None
    assert {each["outcome"]: each["rates"]["bad"] for each in figures["other_outcomes"]} == {
        "approve": 0.2,
        "decline": 0.8,
    }


@pytest.mark.parametrize("suffix", [".rules", ".json", ".xlsx"])
def test_recounted_rules_decide_alike_and_have_the_new_probabilities(suffix, tmp_path):
    rules = parse_rules(POLICY)
    evaluate(rules, ROWS, weight="n").save(tmp_path / f"counted{suffix}")
    counted = load(tmp_path / f"counted{suffix}")
    assert counted.fingerprint == rules.fingerprint
    assert counted.probabilities.tolist() == [[0.1, 0.9], [0.4, 0.6], [0.8, 0.2]]


def test_a_new_label_counts_as_an_error_and_a_recounted_tree_keeps_its_answers(model, loans, caplog):
    data = loans.assign(status=loans.status.where(loans.index % 10 > 0, "cancelled"))
    result = evaluate(model, data)
    assert result.scores.accuracy == pytest.approx(np.mean(model.predict(data) == data.status))
    assert "cancelled" in caplog.text
    assert result.recounted.tree.counts[0].tolist() == data.status.value_counts().sort_index().tolist()
    assert result.recounted.fingerprint == model.fingerprint


def test_drift_is_flagged_only_where_there_is_some():
    counted = evaluate(parse_rules(POLICY), ROWS, weight="n").recounted
    same = evaluate(counted, ROWS, weight="n").to_dict()
    assert same["stability_index"] == 0
    assert not any(rule["flags"] for rule in same["rules"])
    moved = evaluate(counted, ROWS.assign(n=[70, 40, 48, 32, 2, 8]), weight="n").to_dict()
    assert [set(rule["flags"]) for rule in moved["rules"]] == [{"weaker"}, {"volume"}, {"volume"}]
    assert moved["rules"][0]["stored"]["precision"] == 0.9


def test_cutoff_goes_by_stored_rates_or_else_by_these_rows(caplog):
    rules = parse_rules('IF x <= 1 THEN y = "good"\nIF x <= 2 THEN y = "good"\nELSE y = "bad"')
    result = evaluate(rules, ROWS, weight="n", positive="bad", cutoff=0.3)
    assert result.model.outcomes.tolist() == ["good", "bad", "bad"]
    assert result.scores.accuracy == 150 / 200
    assert "flatters" in caplog.text
    later = evaluate(result.recounted, ROWS, positive="bad", cutoff=0.45)
    assert later.model.outcomes.tolist() == ["good", "good", "bad"]


def test_data_without_answers_is_refused():
    with pytest.raises(TreerulesError, match="y"):
        evaluate(parse_rules(POLICY), ROWS.assign(y=None))
    with pytest.raises(TreerulesError, match="actual outcomes"):
        evaluate(parse_rules(POLICY), pd.DataFrame({"x": 1, "y": [f"id{i}" for i in range(2000)]}))
