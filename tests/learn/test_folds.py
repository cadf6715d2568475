"""No row is on both sides of a fold, so scores are true and pruning is not fooled."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treerules
from tests.learn.tables import customers, mixed, noise
from treerules import TreerulesError
from treerules.data.options import Roles
from treerules.data.training import read_training
from treerules.learn.validation.folds import Observations

BUYERS = Path(__file__).parents[2] / "examples" / "buyers.csv"
both_learners = pytest.mark.parametrize("algorithm", ["cart", "rules"])


@pytest.fixture(scope="module")
def loans(loans_csv):
    return pd.read_csv(loans_csv)


def claim(model):
    return model.training.assessment.checked.scores.accuracy


@both_learners
@pytest.mark.parametrize("weight", [0.01, 1.5, 2, 1000])
def test_one_weight_on_every_row_changes_nothing(loans, algorithm, weight):
    options = {"algorithm": algorithm, "assess": algorithm == "cart"}
    plain = treerules.train(loans, "status", **options)
    model = treerules.train(loans.assign(w=weight), "status", weight="w", **options)
    assert model.fingerprint == plain.fingerprint
    assert not options["assess"] or claim(model) == pytest.approx(claim(plain))


@pytest.mark.parametrize("weight", ["near_one", "amount"])
def test_a_weighted_score_is_that_of_a_real_holdout(loans, weight):
    frame = loans.assign(near_one=np.random.default_rng(0).uniform(0.9, 1.1, len(loans)))
    model = treerules.train(frame[:2500], "status", weight=weight, assess=True)
    truth = treerules.evaluate(model, frame[2500:], weight=weight).scores.accuracy
    assert claim(model) == pytest.approx(truth, abs=0.025)


@both_learners
@pytest.mark.parametrize("copies", [1, 2])
def test_noise_scores_a_half_however_it_is_weighted_or_repeated(algorithm, copies):
    frame = noise(0).assign(w=np.random.default_rng(1).uniform(0.2, 1.8, 1000) if copies == 1 else 1)
    model = treerules.train(pd.concat([frame] * copies), "y", weight="w", algorithm=algorithm, assess=True)
    assert claim(model) == pytest.approx(0.5, abs=0.05)
    assert model.n_rules == 1


@both_learners
@pytest.mark.parametrize(
    "columns", [["colour", "shape", "fresh"], ["colour", "size", "rate", "day"]], ids=str
)
def test_a_weight_of_four_is_four_copies(algorithm, columns):
    frame = mixed(0)[[*columns, "y"]]
    counts = np.random.default_rng(1).integers(1, 5, len(frame))
    copied = treerules.train(frame.loc[frame.index.repeat(counts)], "y", algorithm=algorithm)
    weighted = treerules.train(frame.assign(w=counts), "y", weight="w", algorithm=algorithm)
    assert weighted.fingerprint == copied.fingerprint


def test_a_table_of_counts_keeps_its_accuracy():
    model = treerules.train(BUYERS, "是否购买", weight="计数", assess=True)
    assert claim(model) > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_folds_take_each_row_once_and_keep_groups_whole(seed):
    frame = customers(seed, 40).assign(w=np.random.default_rng(seed).uniform(0.5, 3, 320))
    rows = Observations.of(read_training(frame, Roles("y", weight="w", group="customer")))
    held = np.array(list(rows.folds(5, seed)))
    np.testing.assert_allclose(held.sum(axis=0), rows.data.row_weights)
    assert (pd.Series(held.argmax(axis=0)).groupby(frame["customer"]).nunique() == 1).all()
    assert ((held > 0).sum(axis=0) == 1).all()


@both_learners
def test_a_group_cannot_be_recognised_from_its_other_rows(algorithm):
    frame, options = customers(0), {"algorithm": algorithm, "assess": True}
    assert claim(treerules.train(frame, "y", ignore="customer", **options)) > 0.7
    model = treerules.train(frame, "y", group="customer", **options)
    assert claim(model) == pytest.approx(0.5, abs=0.08)
    assert "customer" not in model.schema.positions


def test_groups_on_the_command_line(cli, tmp_path):
    customers(0).assign(shop="main").to_csv(path := tmp_path / "rows.csv", index=False)
    result = cli("train", path, "-t", "y", "--group", "customer", "--json")
    assert json.loads(result.out)["scores"]["accuracy"] == pytest.approx(0.5, abs=0.08)
    assert "gives 1 group," in cli("train", path, "-t", "y", "--group", "shop").err


def test_a_group_goes_with_a_split_by_time():
    frame = customers(0).assign(day=pd.date_range("2020-01-01", periods=2400))
    grouped, plain = (
        treerules.train(frame, "y", split_by="day", **{role: "customer"}) for role in ("group", "ignore")
    )
    assert 10 * grouped.n_rules < plain.n_rules


def test_the_training_file_is_no_test(cli, loans_csv):
    result = cli("train", loans_csv, "-t", "status", "--test", loans_csv)
    assert "overlap" in result.err
    assert result.out == cli("train", loans_csv, "-t", "status").out


def test_only_the_unseen_rows_of_a_test_are_scored(loans):
    model = treerules.train(loans[:3000], "status", test=loans[2500:], prune="none")
    assert "500 of its 1,500 rows" in " ".join(model.training.notes)
    assert claim(model) == treerules.evaluate(model, loans[3000:]).scores.accuracy


def test_rows_that_agree_by_chance_are_no_overlap():
    frame = mixed(0, 2000)[["colour", "shape", "fresh", "y"]]
    model = treerules.train(frame[:1500], "y", test=frame[1500:])
    assert model.training.assessment.checked.scores.n_rows == 500


def test_the_training_rows_cannot_prune(loans):
    with pytest.raises(TreerulesError, match="also a training row"):
        treerules.train(loans, "status", validation=loans)
