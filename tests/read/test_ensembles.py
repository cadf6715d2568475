"""Imported forests and boosted models, against their own libraries."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import feature_selection, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import treerules
from tests.random_ensembles import (
    COLOURS,
    NUMBERS,
    TASKS,
    assert_agrees,
    edge_frame,
    every_kind,
    new_estimator,
    random_ensemble,
    random_frame,
    random_target,
)
from treerules import TreerulesError
from treerules.model.table import table_of_rows
from treerules.model.tree_sums import tree_sums
from treerules.read.model_json import from_json

FRAME = random_frame(5)
Y = random_target(FRAME, "two", 5)


def tolerance(library):
    return 2e-6 if library == "xgboost" else 1e-12


@every_kind
@pytest.mark.parametrize("seed", range(2))
def test_rows_at_and_beside_every_threshold_get_the_librarys_answer(library, task, seed):
    estimator, model, *_ = random_ensemble(library, task, seed)
    assert_agrees(model, estimator, edge_frame(model, seed), tolerance(library))


@pytest.mark.parametrize("library", ["forest", "hist", "lightgbm"])
def test_a_category_never_seen(library):
    estimator, model, frame, _ = random_ensemble(library, "two")
    colours = pd.Categorical(np.resize([*COLOURS, "mauve"], len(frame)))
    assert_agrees(model, estimator, frame.assign(colour=colours))


@pytest.mark.parametrize(("n_rows", "depth"), [(1, 4), (23, 4), (600, 4), (600, None)])
def test_the_kernel_against_a_walk_of_each_tree(n_rows, depth):
    _, model, *_ = random_ensemble("extra", "number", 3, 8, depth)
    rows = edge_frame(model, 0).astype(object).replace({np.nan: None}).to_dict("records")[:n_rows]

    def points(tree, row, node=0):
        while tree.column[node] >= 0:
            passes = [test.holds(row[test.column]) for test in tree.branches(node, model.schema)]
            node = tree.children(node)[passes.index(True)]
        return int(tree.outcome[node])

    expected = [model.leading.start + sum(points(tree, row) for tree in model.trees) for row in rows]
    assert tree_sums(model, table_of_rows(model.inputs, rows))["score"].tolist() == expected


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", ["xgboost.json", "xgboost.ubj", "lightgbm.txt", "lightgbm.model"])
def test_boosters_and_their_files(name, task, tmp_path):
    library = name.split(".")[0]
    estimator, model, *_ = random_ensemble(library, task)
    booster = estimator.get_booster() if library == "xgboost" else estimator.booster_
    booster.save_model(tmp_path / name)
    for read in treerules.from_model(booster), treerules.load(tmp_path / name):
        assert read.fingerprint == model.fingerprint
    if not name.endswith(".ubj"):
        (tmp_path / name).write_text((tmp_path / name).read_text(), "utf-8-sig", newline="\r\n")
        assert treerules.load(tmp_path / name).fingerprint == model.fingerprint
    assert treerules.from_model(tmp_path / name, target="y").schema.target.name == "y"
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:1500])
    with pytest.raises(TreerulesError, match="Save it again"):
        treerules.load(tmp_path / name)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_early_stopping_keeps_the_best_iteration(library):
    estimator = new_estimator(library, "two", n_trees=200, early_stopping_rounds=5, learning_rate=0.8)
    quiet = {"verbose": False} if library == "xgboost" else {}
    estimator.fit(FRAME[:300], Y[:300], eval_set=[(FRAME[300:], Y[300:])], **quiet)
    model = treerules.from_model(estimator)
    assert len(model.trees) < 100
    assert_agrees(model, estimator, FRAME, tolerance(library))


@pytest.mark.parametrize(
    ("library", "task", "options"),
    [
        ("xgboost", "two", {"missing": 0.0}),
        ("xgboost", "two", {"booster": "dart", "rate_drop": 0.5}),
        ("xgboost", "many", {"num_parallel_tree": 2, "subsample": 0.7}),
        ("xgboost", "number", {"objective": "reg:absoluteerror", "base_score": 3.0}),
        ("xgboost", "two", {"max_cat_to_onehot": 20}),
        ("lightgbm", "two", {"zero_as_missing": True}),
        ("lightgbm", "two", {"use_missing": False, "sigmoid": 0.5}),
        ("lightgbm", "number", {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}),
        ("lightgbm", "many", {"boosting_type": "dart"}),
        ("boosting", "two", {"loss": "exponential"}),
        ("boosting", "number", {"loss": "quantile", "init": "zero"}),
        ("forest", "many", {"class_weight": "balanced"}),
    ],
)
def test_options_that_change_how_a_library_predicts(library, task, options):
    estimator = new_estimator(library, task, **options).fit(FRAME, random_target(FRAME, task, 1))
    model = treerules.from_model(estimator)
    assert_agrees(model, estimator, edge_frame(model, 2), tolerance(library))


def squared(y, predicted):
    return predicted - y, np.ones(len(y))


@pytest.mark.parametrize(
    ("library", "options", "message"),
    [
        ("lightgbm", {"linear_tree": True}, "linear"),
        ("lightgbm", {"objective": squared}, "custom"),
        ("xgboost", {"objective": squared}, "custom"),
        ("xgboost", {"booster": "gblinear"}, "linear"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_what_cannot_be_exact_is_refused_by_name(library, options, message):
    estimator = new_estimator(library, "number", **options).fit(FRAME[NUMBERS], Y)
    with pytest.raises(TreerulesError, match=message):
        treerules.from_model(estimator)


def test_other_refusals():
    with pytest.raises(TreerulesError, match="not fitted"):
        treerules.from_model(RandomForestClassifier())
    with pytest.raises(TreerulesError, match="init"):
        treerules.from_model(GradientBoostingRegressor(init=LinearRegression()).fit(FRAME[["b"]], Y))


STEPS = {
    "best": lambda: feature_selection.SelectKBest(k=2),
    "variance": feature_selection.VarianceThreshold,
    "from model": lambda: feature_selection.SelectFromModel(DecisionTreeClassifier(random_state=0)),
    "ordinal bins": lambda: preprocessing.KBinsDiscretizer(4, encode="ordinal", strategy="uniform"),
    "one-hot bins": lambda: preprocessing.KBinsDiscretizer(4, encode="onehot-dense", strategy="uniform"),
}
LAST = {
    "tree": lambda: DecisionTreeClassifier(max_depth=4),
    "forest": lambda: RandomForestClassifier(4, max_depth=3, random_state=0),
    "hist": lambda: HistGradientBoostingClassifier(max_iter=4, max_depth=3),
    "own tree": treerules.TreeClassifier,
    "own list": treerules.RuleListClassifier,
    "own points": treerules.PointsClassifier,
}


@pytest.mark.parametrize("last", LAST)
@pytest.mark.parametrize("step", STEPS)
def test_further_steps_of_a_pipeline(step, last):
    columns = make_column_transformer((STEPS[step](), NUMBERS), (preprocessing.TargetEncoder(), ["colour"]))
    filled = dict.fromkeys(NUMBERS, 0.0)
    pipeline = make_pipeline(columns, LAST[last]()).fit(FRAME.fillna(filled), Y)
    assert_agrees(treerules.from_model(pipeline), pipeline, random_frame(6, 2000).fillna(filled))


@every_kind
def test_json_holds_the_whole_model(library, task):
    _, model, frame, _ = random_ensemble(library, task)
    again = treerules.Model.of(from_json(model.to_json()))
    assert again.to_json() == model.to_json()
    assert again.scores(frame).tolist() == model.scores(frame).tolist()


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("column", lambda items: [-1, *items[1:]]),
        ("column", lambda items: [99, *items[1:]]),
        ("column", lambda items: items[::-1]),
        ("missing", lambda items: [2, *items[1:]]),
        ("points", lambda items: [-1, *items[1:]]),
        ("points", lambda items: [10**30, *items[1:]]),
        ("points", lambda items: [items[0] + 1, *items[1:]]),
        ("thresholds", lambda items: ["NaN", *items[1:]]),
        ("routes", lambda items: items[1:]),
    ],
)
def test_a_damaged_tree_is_refused(field, change):
    document = json.loads(random_ensemble("hist", "two").model.to_json())
    tree = next(tree for tree in document["scores"][0]["trees"] if field in tree)
    tree[field] = change(tree[field])
    with pytest.raises(TreerulesError, match="is damaged"):
        from_json(json.dumps(document))
