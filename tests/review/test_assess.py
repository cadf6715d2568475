import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from sklearn import metrics

from tests.random_models import as_table, decide, matches, random_list, random_rows, random_tree
from treerules.model.predictor import positions
from treerules.model.record import Training
from treerules.model.table import Dataset
from treerules.review.assess import assess


def labelled(model, seed):
    rng = np.random.default_rng(seed)
    rows, schema = random_rows(seed, model.schema), model.schema
    y = rng.normal(size=200) if schema.is_regression else rng.integers(len(schema.classes), size=200)
    return rows, Dataset(
        as_table(rows, schema.columns), schema.target, y.astype(float), rng.uniform(0.5, 3, 200)
    )


def trained(make, seed):
    return replace(make(seed), training=Training("cart", 200))


def assert_matches_scikit_learn(scores, trials):
    y, weights = (np.concatenate([getattr(data, name) for _, data in trials]) for name in ("y", "weights"))
    target = trials[0][1].target
    decided = [(model, positions(model, data.table)) for model, data in trials]
    predicted = [target.encode(value) for model, at in decided for value in model.outcomes[at].tolist()]

    def metric(name, values=predicted):
        return pytest.approx(getattr(metrics, name)(y, values, sample_weight=weights))

    if not target.categories:
        assert scores.r2 == metric("r2_score")
        assert scores.mae == metric("mean_absolute_error")
        assert scores.rmse == metric("root_mean_squared_error")
        assert scores.baseline_mae == metric("mean_absolute_error", [scores.guess] * len(y))
        return
    assert scores.accuracy == metric("accuracy_score")
    assert scores.balanced_accuracy == metric("balanced_accuracy_score")
    assert np.array(scores.confusion) == metric("confusion_matrix")
    assert scores.baseline_accuracy == pytest.approx(
        np.bincount(y.astype(int), weights).max() / weights.sum()
    )
    if len(target.categories) == 2:
        risk = np.concatenate([model.probabilities[at, 1] for model, at in decided])
        assert scores.auc == metric("roc_auc_score", risk)
        false_rates, true_rates, _ = metrics.roc_curve(y, risk, sample_weight=weights)
        assert scores.ks == pytest.approx(np.abs(true_rates - false_rates).max())


@pytest.mark.parametrize("make", [random_tree, random_list])
@pytest.mark.parametrize("seed", range(12))
def test_scores_of_a_test_in_batches_match_scikit_learn(make, seed):
    model = trained(make, seed)
    _, data = labelled(model, seed)
    batches = (data.take(rows) for rows in np.array_split(np.arange(200), 3))
    assessment = assess(model, data, test=batches).training.assessment
    assert_matches_scikit_learn(assessment.checked.scores, [(model, data)])
    json.dumps(asdict(assessment), allow_nan=False)


@pytest.mark.parametrize("seed", range(12))
def test_trials_are_scored_by_the_refits_and_grouped_by_the_final_rules(seed):
    model = trained(random_tree, seed)
    _, data = labelled(model, seed)
    folds = np.array_split(np.arange(200), 3)
    trials = [(random_tree(fold, schema=model.schema), data.take(rows)) for fold, rows in enumerate(folds)]
    assessment = assess(model, data, trials=iter(trials)).training.assessment
    assert assessment.kind == "refit"
    assert_matches_scikit_learn(assessment.checked.scores, trials)
    assert np.allclose(assessment.checked.counts, assessment.counted.counts)
    if not model.schema.is_regression:
        answers = np.concatenate([refit.outcomes[positions(refit, rows.table)] for refit, rows in trials])
        actual, final = (
            np.array(model.schema.classes, answers.dtype)[data.y.astype(int)],
            positions(model, data.table),
        )
        for found, wanted in (
            (assessment.checked.right, actual),
            (assessment.checked.agreed, model.outcomes[final]),
        ):
            assert np.allclose(found, np.bincount(final, (answers == wanted) * data.weights, len(found)))


@pytest.mark.parametrize("make", [random_tree, random_list])
@pytest.mark.parametrize("seed", range(12))
def test_rows_that_missing_values_bring_match_brute_force(make, seed):
    model = trained(make, seed)
    rows, data = labelled(model, seed)

    def matches_if(missing, rule, row):
        changed = tuple(
            tuple(replace(test, missing=missing) for test in tests) for tests in rule.alternatives
        )
        return matches(replace(rule, alternatives=changed), model.schema, row)

    expected = np.zeros(len(model.rules))
    for row, weight in zip(rows, data.weights, strict=True):
        position = model.rules.index(decide(model, row))
        earlier = () if model.tree else model.rules[:position]
        if not matches_if(False, model.rules[position], row) or any(
            matches_if(True, rule, row) for rule in earlier
        ):
            expected[position] += weight
    assert np.allclose(assess(model, data).training.assessment.counted.by_missing or 0, expected)
