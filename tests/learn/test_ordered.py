"""Categories that have an order."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import treerules
from tests.export.running import module
from treerules.errors import TreerulesError
from treerules.model.conditions import Members

LEVELS = [*"ABCDE"]
GRADES = [*"AAABBBCD"] * 20
Y = ["good" if grade < "C" else "bad" for grade in GRADES]
FRAME = pd.DataFrame({"grade": pd.Categorical(GRADES, LEVELS, ordered=True), "y": Y})
HEADER = 'COLUMN grade text ORDERED ("low", "fair", "good", "best")'


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "rules"])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (FRAME, {}),
        (pa.table(FRAME), {}),
        (pl.DataFrame({"grade": pl.Series(GRADES, dtype=pl.Enum(LEVELS)), "y": Y}), {}),
        ({"grade": GRADES, "y": Y}, {"ordered": {"grade": LEVELS}}),
    ],
)
def test_a_level_that_training_lacks_goes_with_its_neighbour(data, options, algorithm):
    model = treerules.train(data, "y", algorithm=algorithm, **options)
    assert model.predict({"grade": LEVELS}).tolist() == ["good", "good", "bad", "bad", "bad"]
    assert 'grade >= "C"' in str(model) or 'grade <= "B"' in str(model)
    assert 'order "A" < "B" < "C"' in str(model)
    assert treerules.parse_rules(model.to_rules()).fingerprint == model.fingerprint


def test_files_streaming_estimators_and_gains(tmp_path, cli):
    FRAME.to_parquet(parquet := tmp_path / "t.parquet")
    FRAME.to_csv(csv := tmp_path / "t.csv", index=False)
    model = treerules.train(FRAME, "y")
    assert treerules.verify(model, FRAME).ok
    for other in (
        treerules.train(parquet, "y"),
        treerules.train(parquet, "y", engine="duckdb", assess=True),
        treerules.TreeClassifier().fit(FRAME[["grade"]], FRAME["y"]).model_,
    ):
        assert other.fingerprint == model.fingerprint
    assert model.fingerprint in cli("train", csv, "-t", "y", "--ordered", "grade=A, B,C,D,E").out
    assert 'grade <= "B"' in cli("gains", csv, "-t", "y", "--ordered", "grade=A,B,C,D,E", "--branches").out


@pytest.mark.full
def test_spark(spark):
    frame = spark.createDataFrame(pd.DataFrame({"grade": GRADES, "y": Y}))
    model = treerules.train(frame, "y", ordered={"grade": LEVELS})
    assert model.predict({"grade": LEVELS}).tolist() == ["good", "good", "bad", "bad", "bad"]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("algorithm", ["cart", "c45", "rules"])
def test_levels_are_learned_as_their_ranks_would_be(seed, algorithm):
    rng = np.random.default_rng(seed)
    levels = [*"qwertyui"] if seed % 2 else [5, 3, 8, 1, 9, 2, 7, 4]
    ranks, other = rng.integers(-(seed % 3 == 0), 7, 400), rng.choice([*"xyz"], 400)
    y = (ranks % 5 > 1) ^ (other == "x") ^ (rng.random(400) < 0.1)
    ordered = pd.DataFrame({"g": pd.Categorical.from_codes(ranks, levels, ordered=True), "o": other, "y": y})
    numbers = ordered.assign(g=np.where(ranks < 0, np.nan, ranks))
    model, twin = (treerules.train(data, "y", algorithm=algorithm) for data in (ordered, numbers))
    assert model.apply(ordered).tolist() == twin.apply(numbers).tolist()
    assert treerules.parse_rules(model.to_rules()).fingerprint == model.fingerprint
    assert "g NOT IN" not in str(model) and "g IN" not in str(model)
    assert treerules.diff(model, model.simplify()).equivalent


def test_a_monotonic_constraint_follows_the_order():
    rows = {"grade": [*"DBCAE"] * 20, "y": [1.5, 3.0, 2.0, 6.0, 5.5] * 20}
    options = {"prune": "none", "monotonic_cst": {"grade": 1}}
    model = treerules.train(rows, "y", ordered={"grade": [*"DBCAE"]}, **options)
    assert model.predict(rows)[:5].tolist() == [1.5, 2.5, 2.5, 5.75, 5.75]
    with pytest.raises(TreerulesError, match="give it with ordered"):
        treerules.train(rows, "y", **options)


def test_a_cut_column_is_scored_by_the_model_and_its_exports():
    ages = pd.Series([*range(100), None] * 2)
    frame = pd.DataFrame({"band": pd.cut(ages, [-1, 5, 10, 50, 100]), "y": ages > 10})
    model = treerules.train(frame, "y")
    assert 'band <= "(5, 10]"' in str(model)
    assert model.predict(frame).tolist() == model.predict(frame.to_dict("records")).tolist() == [*frame["y"]]
    assert module(model.to_python()).predict_many(frame.to_dict("records")) == frame["y"].tolist()
    assert module(model.to_onnx_feed()).feed(frame)["band"][0, 0] == "(-1, 5]"


@pytest.mark.parametrize(
    ("typed", "levels"),
    [
        ('grade >= "good"', {"good", "best"}),
        ('grade < "fair"', {"low"}),
        ('"low" < grade <= "good"', {"fair", "good"}),
        ('grade BETWEEN "fair" AND "good"', {"fair", "good"}),
        ('grade NOT BETWEEN "fair" AND "good"', {"low", "best"}),
    ],
)
def test_a_typed_comparison_is_the_set_that_it_stands_for(typed, levels):
    model = treerules.parse_rules(f"{HEADER}\nIF {typed} THEN y = 1 ELSE y = 0")
    assert model.rules[0].alternatives == ((Members("grade", frozenset(levels)),),)
    assert model.predict({"grade": ["unlisted", None]}).tolist() == [0, 0]


def test_an_unlisted_value_follows_other_as():
    model = treerules.parse_rules(f'{HEADER} OTHER AS "good"\nIF grade > "low" THEN y = 1 ELSE y = 0')
    assert model.predict({"grade": ["unlisted", "low"]}).tolist() == [1, 0]


@pytest.mark.parametrize(("cell", "passing"), [(">= D", "DE"), ('< "B"', "A"), ("> A AND <= C", "BC")])
def test_a_comparison_can_be_typed_in_the_workbook(tmp_path, cell, passing):
    (path,) = treerules.train(FRAME, "y").save(tmp_path / "m.xlsx")
    book = openpyxl.load_workbook(path)
    assert book["Rules"]["B2"].value == '<= "B"'
    book["Rules"]["B2"] = cell
    book.save(path)
    assert (treerules.load(path).apply({"grade": LEVELS}) == 1).tolist() == [g in passing for g in LEVELS]


@pytest.mark.parametrize(
    ("ordered", "message"),
    [
        ({"grade": [*"ABC"]}, 'Row 8 .* "D".* not among its levels: A, B, C'),
        ({"grade": [*"ABCDA"]}, "a level twice"),
        ({"grade": "A"}, "takes columns with their levels"),
        ({"grad": LEVELS}, 'Did you mean "grade"'),
        ({"y": ["bad", "good"]}, "target and ordered"),
    ],
)
def test_a_wrong_order_is_refused(ordered, message):
    with pytest.raises(TreerulesError, match=message):
        treerules.train({"grade": GRADES, "y": Y}, "y", ordered=ordered)


def test_a_bound_must_be_a_level():
    with pytest.raises(TreerulesError, match="no place in the order"):
        treerules.parse_rules(f'{HEADER}\nIF grade > "superb" THEN y = 1 ELSE y = 0')
