import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import treerules
from tests.export.running import module
from tests.learn.tables import mixed
from treerules import TreerulesError


def notes(model):
    return " ".join(model.training.notes)


def test_every_kind_of_table_gives_the_same_model(tmp_path):
    frame = mixed(0)
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_csv(tmp_path / "a.tsv", index=False, sep="\t")
    frame.to_parquet(tmp_path / "a.parquet")
    tables = [frame, pl.from_pandas(frame), pa.Table.from_pandas(frame), *tmp_path.iterdir()]
    assert len({treerules.train(table, target="y").to_rules() for table in tables}) == 1


def test_the_score_is_honest_where_the_tree_only_memorises():
    rng = np.random.default_rng(0)
    table = {"x": rng.random(2000), "y": rng.random(2000) < 0.5}
    assessment = treerules.train(table, "y", prune="none", assess=True).training.assessment
    assert assessment.counted.scores.accuracy == 1
    assert assessment.checked.scores.accuracy == pytest.approx(0.5, abs=0.04)


def test_a_test_table_is_scored_and_changes_nothing():
    frame, test = mixed(0), mixed(1)
    model = treerules.train(frame, "y", test=test)
    assert model.fingerprint == treerules.train(frame, "y").fingerprint
    assert model.training.assessment.checked.scores.accuracy == (model.predict(test) == test["y"]).mean()


@pytest.mark.parametrize("ignore", [[], ["day"]])
def test_split_by_holds_out_the_latest_days(ignore):
    frame = mixed(0)
    model = treerules.train(frame, "y", split_by="DAY", test_size=0.25, ignore=ignore)
    latest = frame["day"] >= frame["day"].sort_values().iloc[300]
    assert model.fingerprint == treerules.train(frame[~latest], "y", ignore=ignore).fingerprint
    assert model.training.assessment.checked.scores.n_rows == latest.sum()


def test_a_column_that_gives_the_answer_away_is_pointed_out():
    frame = mixed(0)
    assert "almost perfectly" not in notes(treerules.train(frame, "y"))
    leaky = frame.assign(refund=frame["y"] * 20 + frame["rate"])
    assert '"refund" alone predicts the target almost perfectly' in notes(treerules.train(leaky, "y"))


def test_bike_sharing_shows_both_traps(public_data):
    path = public_data / "files" / "bike-sharing-day.csv"
    assert 'weighted sum of "registered" and "casual"' in notes(treerules.train(path, "cnt"))
    options = {"ignore": ["casual", "registered"], "assess": True}
    random, latest = (
        treerules.train(path, "cnt", **options),
        treerules.train(path, "cnt", **options, split_by="dteday", test_size=0.126),
    )
    assert '"dteday" against fixed dates' in notes(random)
    assert latest.training.assessment.checked.scores.n_rows == 92
    assert (
        random.training.assessment.checked.scores.r2
        > 0.75
        > 0.4
        > latest.training.assessment.checked.scores.r2
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "c50"}, "not known"),
        ({"prune": "pesimistic"}, 'Did you mean "pessimistic"'),
        ({"max_dept": 3}, 'Did you mean "max_depth"'),
        ({"max_depth": -1}, "at least 0"),
        ({"max_depth": 2.5}, "whole number"),
        ({"min_gain": float("nan")}, "at least 0"),
        ({"prune": "none", "ccp_alpha": 0.1}, "ccp_alpha only works with"),
        ({"confidence": 0.1}, "confidence only works with"),
        ({"max_rules": 5}, "does not apply"),
        ({"algorithm": "rules", "max_depth": 3}, "does not apply"),
        ({"algorithm": "c45", "task": "regression"}, "needs classes"),
        ({"class_weight": {7: 1}}, "not a class"),
        ({"class_weight": {0: -1}}, "at least 0"),
        ({"costs": [[0, 1]]}, "a row for each actual class"),
        ({"costs": {(0, 1): 0}}, "mistakes must cost more"),
        ({"monotonic_cst": {"colour": 1}}, "holds categories"),
        ({"monotonic_cst": {"siz": 1}}, 'Did you mean "size"'),
        ({"validation": mixed(1), "algorithm": "id3"}, "To score on a file"),
        ({"test": mixed(1), "split_by": "day"}, "Use one of them"),
        ({"split_by": "colour"}, "needs dates or numbers"),
        ({"engine": "spark"}, "nothing else does"),
        ({"memory_limit": "lots"}, "not a size"),
        ({"cut_points": 16}, "does not apply"),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_wrong_options_are_refused_with_the_reason(options, message):
    with pytest.raises(TreerulesError, match=message):
        treerules.train(mixed(0), "y", **options)


def test_options_are_recorded_as_json():
    costs, weights = np.array([[0, 1], [3, 0]]), pd.Series({0: 1, 1: 2}).to_dict()
    model = treerules.train(
        mixed(0), "y", max_depth=np.int64(2), costs=costs, class_weight=weights, ignore={"day"}
    )
    recorded = json.loads(model.to_json())["training"]["options"]
    assert recorded == {
        "max_depth": 2,
        "class_weight": {"0": 1, "1": 2},
        "costs": [[0, 1], [3, 0]],
        "ignore": ["day"],
    }


def test_explain_gives_conditions_that_each_row_meets():
    frame = mixed(0)
    model = treerules.train(frame, "y", max_depth=2)
    reasons = model.explain(frame)
    for reason in set(reasons):
        alone = treerules.parse_rules(f"{reason}\nELSE y = 0")
        (number,) = set(model.apply(frame)[reasons == reason])
        assert (alone.apply(frame) == (model.apply(frame) == number)).all()


@pytest.mark.parametrize("column", [pd.Series, pl.Series, np.array, list, pa.array])
def test_the_target_may_be_given_as_values(column):
    frame = mixed(0)
    y = frame.pop("y")
    expected = treerules.train(frame.assign(y=y), "y")
    assert treerules.train(frame, column(y.tolist())).fingerprint == expected.fingerprint


def test_a_series_as_the_target_replaces_the_column_of_its_name():
    frame = pd.DataFrame({"x": np.arange(200) % 7 / 2, "amount": np.arange(200) / 2})
    model = treerules.train(frame, frame["amount"] > 50)
    assert (model.schema.target.name, list(model.schema.positions)) == ("amount", ["x"])
    numbered = frame.set_axis([0, 1], axis=1)
    assert list(treerules.train(numbered, numbered[1] > 50).schema.positions) == ["x0"]


def test_values_as_the_target_must_fit_the_table():
    with pytest.raises(TreerulesError, match="one value for each of 3 rows"):
        treerules.train({"x": [1, 2, 3]}, ["a", "b"])
    with pytest.raises(TreerulesError, match="give the target as the name of a column"):
        treerules.train("examples/loans.csv", ["a", "b"])


@pytest.mark.parametrize("target", [0, 1, 2])
def test_a_model_scores_the_unnamed_frame_that_it_was_trained_on(target):
    rows = [[1, 9], [9, 1]] * 10
    labels = ["a", "b"] * 10
    frame = pd.DataFrame([[*row[:target], y, *row[target:]] for row, y in zip(rows, labels, strict=True)])
    model = treerules.train(frame, target)
    assert model.predict(frame).tolist() == model.predict(np.array(rows)).tolist() == labels
    with pytest.raises(TreerulesError, match="The array has 3 columns"):
        model.predict(frame.to_numpy())


def test_a_categorical_column_of_fractions_is_read_as_numbers():
    frame = pd.DataFrame({"size": pd.Categorical([1.5, 2.5, None] * 20), "y": ["a", "b", "c"] * 20})
    model = treerules.train(frame, "y")
    assert model.predict(frame).tolist() == frame["y"].tolist()
    assert treerules.verify(model, frame).ok


def test_a_sparse_matrix_is_read_up_to_a_limit():
    x = np.random.default_rng(0).integers(0, 2, (200, 5)).astype(float)
    y = np.where(x[:, 2] > 0, "a", "b")
    assert treerules.train(sparse.csr_array(x), y).predict(sparse.dok_array(x)).tolist() == y.tolist()
    with pytest.raises(TreerulesError, match="10,000,000,000 cells"):
        treerules.train(sparse.csr_array((100_000, 100_000)), 0)


def test_the_exports_score_the_numbered_frame_that_was_trained_on():
    frame = pd.DataFrame([["a", 1, 9], ["b", 9, 1]] * 10)
    model, rows = treerules.train(frame, 0), frame.to_dict("records")
    assert module(model.to_python()).predict_many(rows) == frame[0].tolist()
    assert (
        model.predict(frame[[1, 2]]).tolist() == [model.predict(row)[0] for row in rows] == frame[0].tolist()
    )
    assert module(model.to_onnx_feed()).feed(frame)["x1"][:2, 0].tolist() == [1, 9]
    assert treerules.verify(model, frame).ok
