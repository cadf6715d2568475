"""Default models rank risk, and no small change to a table makes them collapse."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import treerules
from tests.learn.tables import noise

both_learners = pytest.mark.parametrize("algorithm", ["cart", "rules"])


def columns_of(model):
    return {column.name for column in model.inputs}


def cardholders(seed, n_rows=30_000):
    """One column settles the majority. The others only move the risk."""
    rng = np.random.default_rng(seed)
    frame = noise(seed + 50, n_rows).assign(late=rng.random(n_rows) < 0.1)
    risk = 1 / (1 + np.exp(1.9 - 2.8 * frame["late"] - 0.7 * frame["x0"] - 0.4 * frame["x1"]))
    return frame.assign(y=(rng.random(n_rows) < risk).astype(int))


@pytest.mark.parametrize(
    "options", [{}, {"max_leaf_nodes": 10}, {"cutoff": 0.3}, {"algorithm": "rules"}], ids=str
)
def test_segments_that_share_a_majority_are_still_ranked(options):
    model, fresh = treerules.train(cardholders(0), "y", **options), cardholders(1)
    assert roc_auc_score(fresh["y"], model.predict_proba(fresh)[:, 1]) > 0.745
    assert model.n_rules <= 30
    assert min(sum(rule.counts) for rule in model.rules[:-1]) >= 30


@both_learners
@pytest.mark.parametrize(("n_categories", "size"), [(32, 9), (33, 9), (50, 10), (120, 5)])
def test_small_pure_categories_are_learned(algorithm, n_categories, size):
    codes = np.repeat(np.arange(n_categories), size)
    frame = pd.DataFrame({"shop": [f"s{code}" for code in codes], "y": codes % 2})
    assert (treerules.train(frame, "y", algorithm=algorithm).predict(frame) == frame["y"]).all()


@both_learners
@pytest.mark.parametrize("seed", range(3))
def test_postcodes_that_say_nothing_are_not_used(algorithm, seed):
    rng, frame = np.random.default_rng(seed + 10), noise(seed, 2000)
    frame["y"] = frame["x0"] + rng.normal(size=2000) > 0
    frame["postcode"] = [f"p{code}" for code in rng.integers(0, 200, 2000)]
    assert "postcode" not in columns_of(treerules.train(frame, "y", algorithm=algorithm))


@both_learners
@pytest.mark.parametrize("wild", [500_000, -1e9])
def test_one_wild_target_does_not_decide_the_model(algorithm, wild):
    frame = noise(0, 6000)
    frame["y"] = 4000 * np.exp(frame["x0"] / 2) + 500 * frame["x1"]
    rows, fresh = frame[:4000].copy(), frame[4000:]
    rows.loc[17, "y"] = wild
    errors = treerules.train(rows, "y", algorithm=algorithm).predict(fresh) - fresh["y"]
    assert np.quantile(np.abs(errors), 0.7) < 0.25 * fresh["y"].std()


@both_learners
@pytest.mark.parametrize("seed", range(3))
def test_claims_that_are_mostly_zero(algorithm, seed):
    rng, frame = np.random.default_rng(seed + 10), noise(seed, 5000)
    chance = np.where(frame["x0"] > 0.5, 0.2, 0.03)
    frame["y"] = (rng.random(5000) < chance) * rng.lognormal(7, 1.5, 5000).round(2)
    model = treerules.train(frame, "y", algorithm=algorithm)
    assert np.corrcoef(model.predict(frame), chance)[0, 1] > 0.5


@both_learners
@pytest.mark.parametrize("seed", range(3))
def test_a_rare_third_class_that_one_threshold_parts(algorithm, seed):
    frame = noise(seed, 5000)
    frame["y"] = np.where(frame["x0"] + np.random.default_rng(seed + 10).normal(size=5000) > 0, "a", "b")
    frame.loc[frame["x1"].nlargest(30).index, "y"] = "rare"
    predicted = treerules.train(frame, "y", algorithm=algorithm).predict(frame)
    assert np.mean(predicted[frame["y"] == "rare"] == "rare") > 0.85


@both_learners
def test_a_hundred_clean_bands(algorithm):
    x = np.random.default_rng(0).uniform(0, 100, 12_000)
    frame = pd.DataFrame({"x": x, "y": x.astype(int) % 2})
    model, fresh = treerules.train(frame[:10_000], "y", algorithm=algorithm), frame[10_000:]
    assert np.mean(model.predict(fresh) == fresh["y"]) > 0.98


def test_a_smooth_target_is_followed_closely():
    frame = noise(0, 6000).assign(y=lambda rows: np.sin(rows["x0"]) + rows["x1"] / 2)
    assert r2_score(frame["y"][4000:], treerules.train(frame[:4000], "y").predict(frame[4000:])) > 0.95


def test_a_lists_importances_agree_with_shuffling():
    frame, rng = cardholders(0, 8000), np.random.default_rng(0)
    model = treerules.train(frame, "y", algorithm="rules")

    def brier(rows):
        return np.mean((model.predict_proba(rows)[:, 1] - frame["y"]) ** 2)

    losses = pd.Series(
        {name: brier(frame.assign(**{name: rng.permutation(frame[name])})) for name in model.importances}
    ) - brier(frame)
    assert model.importances == pytest.approx((losses / losses.sum()).to_dict(), abs=0.04)


def test_the_options_that_validation_chose_are_stored(loans_csv, tmp_path):
    treerules.train(loans_csv, "status").save(tmp_path / "model.json")
    chosen = treerules.load(tmp_path / "model.json").training.chosen
    assert chosen == {"criterion": "entropy", "min_samples_leaf": 30}
