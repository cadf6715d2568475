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


@pytest.mark.parametrize("algorithm", ["cart", "rules"])
def test_regression(public_data, algorithm):
    frame = pd.read_parquet(public_data / "regression" / "abalone.parquet").drop(columns="fold")
    model = treerules.train(frame, "target", algorithm=algorithm)
    assert model.schema.is_regression
    assert_exact(model, frame)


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
