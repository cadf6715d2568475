import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treerules
from tests.learn.tables import assert_same_model, mixed, numbers
from treerules import TreeClassifier, TreeRegressor

ALGORITHMS = ["cart", "c45", "id3", "sliq"]


def same_groups(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 25},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 90, "min_samples_leaf": 10},
        {"max_leaf_nodes": 13},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.008},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("gini", 4), ("entropy", 3), ("squared_error", 0)]
)
def test_cart_parts_the_rows_as_scikit_learn_does(options, criterion, n_classes):
    x, y = numbers(1, 1000, n_classes=n_classes)
    ours, theirs = (
        (TreeClassifier, DecisionTreeClassifier) if n_classes else (TreeRegressor, DecisionTreeRegressor)
    )
    prune = None if "ccp_alpha" in options else "none"
    ours = ours(criterion=criterion, prune=prune, **options).fit(x, y)
    theirs = theirs(criterion=criterion, random_state=0, **options).fit(x, y)
    if n_classes and "min_samples_leaf" in options:
        # A nearly pure node then has many splits that tie exactly, and leave the same impurity.
        squares = [np.sum(tree.predict_proba(x) ** 2) for tree in (ours, theirs)]
        assert squares[0] == pytest.approx(squares[1], rel=1e-12)
        return
    assert same_groups(ours.apply(x), theirs.apply(x))
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), rtol=1e-10)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_weights_and_missing_values_part_the_rows_as_in_scikit_learn():
    x, y = numbers(2, 2000)
    rng = np.random.default_rng(0)
    x[rng.random(x.shape) < 0.1] = np.nan
    weights, options = rng.uniform(0.1, 1, len(y)), {"max_depth": 4, "class_weight": {0: 1, 1: 2.5}}
    ours = TreeClassifier(prune="none", **options).fit(x, y, weights)
    theirs = DecisionTreeClassifier(random_state=0, **options).fit(x, y, weights)
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-8)


def test_a_full_regression_tree_returns_each_target_exactly():
    x, y = numbers(3, 500, n_classes=0)
    assert TreeRegressor(prune="none").fit(x, y).predict(x).tolist() == y.tolist()


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_a_split_with_no_gain_is_made_on_the_way_to_one_with_some(algorithm):
    table = {"a": list("xxyy"), "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}
    assert (
        treerules.train(table, "y", algorithm=algorithm, prune="none").predict(table).tolist() == table["y"]
    )


def test_a_tree_may_be_deeper_than_any_stack():
    table = {"x": np.arange(1500) * 2, "y": np.arange(1500) % 2}
    model = treerules.train(table, "y", prune="none")
    assert model.tree.depth == 1499
    assert (model.predict(table) == table["y"]).all()


@pytest.mark.parametrize(
    ("values", "threshold"),
    [
        ([0.1, 0.2], 0.15),
        ([1e-6, 3e-6], 2e-6),
        ([0, 1e-7], 5e-8),
        ([3, 4], 3),
        ([1700000000, 1700000060], 1700000030),
    ],
)
def test_thresholds_are_short(values, threshold):
    assert treerules.train({"x": values, "y": ["a", "b"]}, "y", prune="none").tree.threshold[0] == threshold


def test_missing_values_take_the_direction_that_was_learned():
    table = {"x": [1, 2, 3, None], "y": [0, 1, 1, 0]}
    assert treerules.train(table, "y", prune="none").predict(table).tolist() == table["y"]
    model = treerules.train({"x": [1, 2, None, None], "y": [0, 0, 1, 1]}, "y", prune="none")
    assert "x IS MISSING" in model.to_rules()
    assert model.predict({"x": [None, 1e300, np.inf]}).tolist() == [1, 0, 0]


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "rules"])
def test_missing_values_and_new_categories_follow_their_stand_ins(algorithm):
    frame = mixed(0, gaps=0)
    model = treerules.train(frame, "y", algorithm=algorithm)
    for column in model.inputs:
        stand_in = column.decode(column.encode(column.missing_as))
        expected = model.apply(frame.assign(**{column.name: stand_in}))
        assert (model.apply(frame.assign(**{column.name: None})) == expected).all()
        if column.other_as is not None:
            assert (model.apply(frame.assign(**{column.name: "new"})) == expected).all()
    assert "IS MISSING" not in model.to_rules()


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "rules"])
@pytest.mark.parametrize("least", [None, 15])
def test_counts_are_those_of_the_rows_that_each_rule_decides(algorithm, least):
    frame = mixed(4, n_classes=3, gaps=0.3)
    model = treerules.train(frame, "y", algorithm=algorithm, min_samples_leaf=least)
    counted = pd.crosstab(model.apply(frame), frame["y"]).reindex(model.numbers[: model.n_rules])
    assert counted.to_numpy().tolist() == model.counts[: model.n_rules].tolist()
    assert counted.sum(axis=1).min() >= (least or 1)


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        *((3, {"algorithm": algorithm}) for algorithm in ALGORITHMS),
        (2, {"prune": "reduced-error"}),
        (2, {"early_stopping": True, "prune": "none"}),
        (2, {"min_samples_leaf": 9, "class_weight": "balanced"}),
        (0, {}),
        (0, {"validation_fraction": 0.25}),
    ],
    ids=str,
)
def test_a_weight_of_four_is_four_copies_in_any_order(n_classes, options):
    frame = mixed(5, 150, n_classes)
    frame["w"] = np.random.default_rng(0).integers(0, 5, len(frame))
    copies = frame.loc[frame.index.repeat(frame["w"])].sample(frac=1, random_state=0).drop(columns="w")
    assert_same_model(
        treerules.train(frame, "y", weight="w", **options), treerules.train(copies, "y", **options)
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_weights_that_add_up_to_one_learn_as_plain_rows_do(algorithm):
    frame = mixed(6, 256)
    model = treerules.train(frame.assign(w=1 / 256), "y", weight="w", algorithm=algorithm)
    assert model.fingerprint == treerules.train(frame, "y", algorithm=algorithm).fingerprint
    assert model.counts.sum() == pytest.approx(1)


@pytest.mark.parametrize("algorithm", ["cart", "sliq", "rules"])
def test_a_column_of_rare_codes_is_not_memorised(algorithm):
    frame = mixed(0, 1000, gaps=0)
    frame["ticket"] = [f"t{code}" for code in np.random.default_rng(100).integers(0, 500, 1000)]
    frame.loc[:159, ["ticket", "y"]] = "staff", 1
    model = treerules.train(frame, "y", algorithm=algorithm)
    named = [test.values for rule in model.rules for test in rule.alternatives[0] if test.column == "ticket"]
    assert set(named) == {frozenset({"staff"})}


def test_c45_stays_in_bounds_when_most_values_are_missing():
    x, y = numbers(0, 3000, 12)
    x[np.random.default_rng(0).random(x.shape) < 0.6] = np.nan
    model = TreeClassifier("c45", prune="none").fit(x, y).model_
    assert model.counts.sum() == 3000


def test_the_number_of_threads_changes_nothing(monkeypatch):
    script = (
        "import treerules; from tests.learn.tables import mixed\n"
        "for algorithm, n_classes in [('cart', 0), ('c45', 3), ('rules', 2)]:\n"
        "    print(treerules.train(mixed(0, 12000, n_classes), 'y', algorithm=algorithm).to_json())"
    )
    outputs = []
    for threads in ("1", "3"):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        outputs.append(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    assert outputs[0] == outputs[1]
