"""The main job on public data: every export of every algorithm agrees with its model on every row."""

import pandas as pd
import pytest

import treerules

SUITE = """adult anneal autos breast-w car credit-g diabetes heart-c hmeq hypothyroid kr-vs-kp
mushroom segment soybean telco-churn tic-tac-toe titanic vehicle vote"""


def assert_exact(model, data, **reading):
    verification = treerules.verify(model, data, **reading)
    assert verification.ok, verification
    text = model.to_rules()
    assert treerules.parse_rules(text).to_rules() == text


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3"])
@pytest.mark.parametrize("name", SUITE.split())
def test_suite(public_data, name, algorithm):
    frame = pd.read_parquet(public_data / "suite" / f"{name}.parquet").drop(columns="fold")
    assert_exact(treerules.train(frame, "target", algorithm=algorithm), frame)


@pytest.mark.parametrize("algorithm", ["cart", "rules", "points"])
def test_regression(public_data, algorithm):
    frame = pd.read_parquet(public_data / "regression" / "abalone.parquet").drop(columns="fold")
    model = treerules.train(frame, "target", algorithm=algorithm)
    assert model.schema.is_regression
    assert_exact(model, frame)


def test_hmeq_has_no_thin_rules_whatever_the_memory_limit(public_data):
    path = public_data / "files" / "hmeq.csv"
    model = treerules.train(path, "BAD")
    assert model.counts[:-1].sum(axis=1).min() >= 30
    assert treerules.train(path, "BAD", memory_limit="10KB").fingerprint == model.fingerprint


def test_a_lists_importances_on_hmeq(public_data):
    importances = treerules.train(public_data / "files" / "hmeq.csv", "BAD", algorithm="rules").importances
    assert importances["DEBTINC"] == max(importances.values()) > 2 * importances.get("CLNO", 0)


@pytest.mark.parametrize("algorithm", ["cart", "rules", "points"])
def test_one_wild_price_among_diamonds(public_data, algorithm):
    frame = pd.read_parquet(public_data / "regression" / "diamonds.parquet").drop(columns="fold")
    frame = frame.sample(10_000, random_state=0)
    rows, fresh = frame[:5000].copy(), frame[5000:]
    rows.iloc[17, rows.columns.get_loc("target")] = 500_000
    assert treerules.evaluate(treerules.train(rows, "target", algorithm=algorithm), fresh).scores.r2 > 0.88


@pytest.mark.parametrize(
    ("file", "target", "reading", "left_out"),
    [
        ("Telco-Customer-Churn.csv", "Churn", {}, {"customerID"}),
        ("AirQualityUCI.csv", "CO(GT)", {"missing": -200}, set()),
        ("adult.data", "column15", {"no_header": True, "missing": "?"}, set()),
        ("bike-sharing-day.csv", "cnt", {}, {"instant"}),
        ("hmeq.csv", "BAD", {}, set()),
        ("titanic.csv", "Survived", {}, {"PassengerId", "Name"}),
        ("watermelon-2.0.csv", "好瓜", {}, {"编号"}),
        ("watermelon-2.0-alpha.csv", "好瓜", {}, {"编号"}),
        ("watermelon-3.0.csv", "好瓜", {}, {"编号"}),
        ("西瓜数据集3.0.csv", "好瓜", {}, set()),
    ],
    ids=range(10),
)
def test_files(public_data, file, target, reading, left_out):
    path = public_data / "files" / file
    for algorithm in ("cart", "c45", "id3") if target == "好瓜" else ("cart",):
        model = treerules.train(path, target, algorithm=algorithm, **reading)
        assert left_out.isdisjoint(model.schema.positions)
        assert model.n_rules > 1
        assert_exact(model, path, **reading)


@pytest.mark.parametrize(("name", "least"), [("credit-g", 0.76), ("hmeq", 0.91), ("telco-churn", 0.83)])
def test_points(public_data, name, least):
    frame = pd.read_parquet(public_data / "suite" / f"{name}.parquet")
    is_held = frame.pop("fold") < 3
    model = treerules.train(frame[~is_held], "target", algorithm="points", test=frame[is_held])
    assert model.training.assessment.checked.scores.auc > least
    assert_exact(model, frame)
