"""The learner of scorecards."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, r2_score, roc_auc_score

import treerules
from tests.learn.tables import customers, mixed, noise
from tests.random_models import matches
from treerules.errors import TreerulesError
from treerules.learn.points.kernels import best_splits, match_terms, overlaps, row_sums
from treerules.learn.points.terms import as_arrays
from treerules.learn.rules.bitset_index import rows_up_to


def points(frame, **options):
    return treerules.train(frame, "y", algorithm="points", **options)


def logistic_table(seed, n_rows, base=-1.0):
    """A smooth effect, a set of categories, an interaction and a telling gap. `rate` is the true one."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=[*"abcd"]).assign(
        k=rng.choice([*"pqrst"], n_rows)
    )
    frame.loc[rng.random(n_rows) < 0.1, "d"] = np.nan
    odds = base + frame["a"] + frame["k"].isin(["p", "s"]) + 2 * ((frame["b"] > 0.5) & (frame["c"] < 0))
    rate = 1 / (1 + np.exp(-odds - 1.5 * frame["d"].isna()))
    return frame.assign(y=(rng.random(n_rows) < rate).astype(int)), rate


def matched(model, frame):
    """For each term, which rows match it."""
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return np.array([[matches(term, model.schema, row) for row in rows] for term in model.terms])


@pytest.mark.parametrize("seed", range(5))
def test_kernels_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    values = np.array([0, 1, 2, 3, 63], np.uint8)
    bins, amounts = (
        rng.choice(values, (192, 2)),
        np.column_stack([rng.normal(size=192), rng.random(192), np.ones(192)]),
    )
    usable = np.full(2, 15 | 1 << 63, np.uint64)
    terms = [(), ((0, 3),), ((0, 12 | 1 << 63), (1, 5))]
    rows = np.array([[all(mask >> int(row[at]) & 1 for at, mask in term) for row in bins] for term in terms])
    bits, sums, weights = (
        match_terms(*as_arrays(terms), rows_up_to(bins), usable),
        np.empty((3, 2)),
        rng.random(3),
    )
    row_sums(bits, amounts, sums)
    np.testing.assert_allclose(sums, rows @ amounts[:, [0, 2]])
    np.testing.assert_allclose(overlaps(bits[1], bits, weights), (rows & rows[1]) @ np.repeat(weights, 64))

    def gain(own, passes):
        parts = [amounts[each].sum(axis=0) for each in (own & passes, own & ~passes, own)]
        first, second, whole = (gradient**2 / (curvature + 1) for gradient, curvature, _ in parts)
        return first + second - whole if min(parts[0][2], parts[1][2]) else 0

    gains, masks = np.empty((3, 2)), np.empty((3, 2), np.uint64)
    best_splits(bits, bins, amounts, np.array([True, False]), 1.0, gains, masks)
    cuts = [[*range(top), *[63] * gap] for top, gap in product(range(5), range(2))]
    subsets = [subset for size in range(5) for subset in combinations(values, size)]
    for (term, own), (column, choices) in product(enumerate(rows), enumerate([cuts, subsets])):
        best = max(gain(own, np.isin(bins[:, column], choice)) for choice in choices)
        passes = (masks[term, column] >> bins[:, column].astype(np.uint64) & np.uint64(1)) > 0
        assert gains[term, column] == pytest.approx(gain(own, passes))
        # The ridge keeps the order of categories from being quite the best one.
        assert gains[term, column] == pytest.approx(best, rel=0.1 * column + 1e-9)


@pytest.mark.parametrize("base", [-1.0, -5.0])
def test_it_ranks_nearly_as_well_as_the_truth_and_is_calibrated(base):
    (frame, _), (fresh, truth) = logistic_table(0, 6000, base), logistic_table(1, 40_000, base)
    model = points(frame)
    rates = model.predict_proba(fresh)[:, 1]
    assert model.n_conditions <= 30
    assert roc_auc_score(fresh["y"], rates) > roc_auc_score(fresh["y"], truth) - 0.02
    assert log_loss(fresh["y"], rates) < 1.05 * log_loss(fresh["y"], truth)
    gaps = (truth - rates).groupby(pd.qcut(rates, 5, duplicates="drop"), observed=True).mean()
    assert gaps.abs().max() < 0.03
    assert {"b", "c"} in [term.columns for term in model.terms]


def test_an_interaction_with_no_main_effect():
    frame = noise(0, 1500)
    frame["y"] = (frame["x0"] > 0) ^ (frame["x1"] > 0)
    model = points(frame[:1000])
    assert log_loss(frame["y"][1000:], model.predict_proba(frame[1000:])) < 0.12
    assert model.n_conditions <= 8


def test_one_clean_threshold_is_one_round_term():
    frame = pd.DataFrame({"x": np.arange(0, 90_000, 100), "z": np.arange(900) * 7 % 11})
    model = points(frame.assign(y=frame["x"] > 60_000))
    assert [term.alternatives[0][0].low for term in model.terms] == [60_000]


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_no_terms(seed):
    assert points(noise(seed)).terms == ()
    assert points(customers(seed), group="customer").terms == ()
    frame = noise(seed)
    assert points(frame.assign(y=frame.pop("x0"))).terms == ()


def test_many_categories_that_say_nothing_get_no_term():
    frame, _ = logistic_table(0, 5000)
    frame["branch"] = np.random.default_rng(1).integers(0, 40, len(frame)).astype(str)
    assert "branch" not in points(frame, categorical="branch").importances


def test_a_very_rare_class_keeps_its_rate_when_the_search_samples_rows():
    frame, _ = logistic_table(0, 150_000, base=-9)
    assert points(frame).predict_proba(frame)[:, 1].mean() == pytest.approx(frame["y"].mean(), rel=0.05)


@pytest.mark.parametrize("n_classes", [2, 0])
@pytest.mark.parametrize("seed", range(3))
def test_a_reader_can_believe_the_terms(seed, n_classes):
    frame = mixed(seed, 1200, n_classes)
    model = points(frame)
    rows = matched(model, frame)
    assert all(type(term.outcome) is int and term.outcome and term.n_conditions <= 3 for term in model.terms)
    assert [term.support for term in model.terms] == rows.sum(axis=1).tolist()
    assert rows.sum(axis=1).min() >= 30
    for (one, own), (other, others) in combinations(zip(model.terms, rows, strict=True), 2):
        assert one.outcome * other.outcome > 0 or (own & others).sum() <= 0.7 * (own | others).sum()
    assert treerules.check(model, frame).ok
    assert treerules.verify(model, frame).ok


@pytest.mark.parametrize("n_classes", [2, 0])
def test_limits(n_classes):
    frame = mixed(0, 1500, n_classes)
    for most in 0, 1, 2, 5, 9:
        assert most - 2 <= points(frame, max_conditions=most).n_conditions <= most
    assert points(frame, max_rules=4).n_rules == 4
    assert min(term.support for term in points(frame, min_samples_leaf=300).terms) >= 300
    assert points(frame, condition_cost=16).n_conditions < points(frame).n_conditions


@pytest.mark.parametrize("n_classes", [2, 0])
def test_monotonic_constraints_hold_on_every_row(n_classes):
    frame = mixed(1, 1500, n_classes)
    frame["grade"] = pd.cut(frame.pop("rate"), 4, labels=[*"ABCD"])
    model = points(frame, monotonic_cst={"size": -1, "grade": -1}, **{"positive": 1} if n_classes else {})
    assert "grade" in model.importances
    for name, values in ("size", range(-1, 31)), ("grade", "ABCD"):
        scores = [model.scores(frame.assign(**{name: value})) for value in values]
        assert np.diff(scores, axis=0).max() <= 0


def test_weights_are_copies_and_order_does_not_matter():
    frame = mixed(2, 500)
    weights = np.random.default_rng(0).integers(1, 4, len(frame))
    copies = frame.loc[frame.index.repeat(weights)].sample(frac=1, random_state=0)
    weighted, copied = points(frame.assign(w=weights), weight="w"), points(copies)
    assert weighted.fingerprint == copied.fingerprint
    np.testing.assert_allclose(weighted.counts, copied.counts)


@pytest.mark.parametrize("options", [{"costs": {(1, 0): 4}}, {"class_weight": {1: 4}}, {"cutoff": 0.2}])
def test_costs_move_the_cut_off_and_leave_the_probabilities(options):
    frame, _ = logistic_table(0, 1500)
    model = points(frame, positive=1, **options)
    rates = model.predict_proba(frame)[:, 1]
    np.testing.assert_array_equal(rates, points(frame, positive=1).predict_proba(frame)[:, 1])
    np.testing.assert_array_equal(model.predict(frame), rates >= 0.2 - 1e-12)


@pytest.mark.parametrize("positive", [0, 1])
def test_lenders_scaling(positive):
    frame, _ = logistic_table(0, 1500)
    model = points(frame, base_score=500, base_odds=10, pdo=40, positive=positive)
    bad = model.predict_proba(frame)[:, positive]
    np.testing.assert_allclose((1 - bad) / bad, 10 * 2 ** ((model.scores(frame) - 500) / 40))
    np.testing.assert_allclose(bad, points(frame).predict_proba(frame)[:, positive], atol=0.03)
    assert not model.scorecards[0].higher_is_worse


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-7, 0), (1e12, 0), (1, 1e9)])
def test_a_number_of_any_size_gets_whole_points(scale, shift):
    frame, fresh = mixed(0, 1500, 0), mixed(1, 1500, 0)
    plain = r2_score(fresh["y"], points(frame).predict(fresh))
    model = points(frame.assign(y=frame["y"] * scale + shift), task="regression")
    assert r2_score(fresh["y"], (model.predict(fresh) - shift) / scale) == pytest.approx(plain, abs=0.003)
    assert plain > r2_score(fresh["y"], treerules.train(frame, "y").predict(fresh))
    assert treerules.verify(model).ok


def test_steps_without_noise_are_found_exactly():
    frame = noise(0).round(1)
    frame["y"] = 100.0 + 500 * (frame["x0"] > 0.5) - 200 * ((frame["x1"] > 0) & (frame["x2"] > 0))
    model = points(frame, task="regression")
    assert (model.n_conditions, model.predict(frame).tolist()) == (3, frame["y"].tolist())


def test_the_curve_and_the_score_by_refits():
    model = points(mixed(0), curve=True, assess=True)
    sizes = [point.n_conditions for point in model.training.curve]
    assert sizes[0] < model.n_conditions <= sizes[-1]
    assessment = model.training.assessment
    assert 0.8 < assessment.checked.scores.auc < assessment.counted.scores.auc


def test_tables_with_nothing_to_learn():
    assert points(pd.DataFrame({"x": [1, 1, 1, 1], "y": [0, 1, 1, 1]})).predict({"x": 1}).tolist() == [1]
    assert points(pd.DataFrame({"x": [1, 2, 3], "y": [2.5] * 3})).predict({"x": 1}).tolist() == [2.5]


@pytest.mark.parametrize(
    ("n_classes", "options", "message"),
    [
        (3, {}, "needs two classes or a number, but y has 3 classes"),
        (0, {"pdo": 20}, "pdo needs classes"),
        (2, {"pdo": 0}, "pdo must be a number from 1"),
        (2, {"max_depth": 2}, "does not apply"),
    ],
)
def test_what_is_refused(n_classes, options, message):
    with pytest.raises(TreerulesError, match=message):
        points(mixed(0, n_classes=n_classes), **options)
