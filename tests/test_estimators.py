import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.learn.tables import mixed, numbers
from treerules import PointsClassifier, PointsRegressor, RuleListClassifier, TreeClassifier, TreeRegressor


@parametrize_with_checks(
    [
        TreeClassifier(),
        TreeClassifier("c45"),
        TreeRegressor(),
        RuleListClassifier(),
        PointsClassifier(),
        PointsRegressor(),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "n_classes"),
    [
        (TreeClassifier(), 2),
        (TreeRegressor(), 0),
        (RuleListClassifier(), 2),
        (PointsClassifier(), 2),
        (PointsRegressor(), 0),
    ],
)
def test_frames_with_text_and_gaps_work_in_a_search(estimator, n_classes):
    frame = mixed(0, 600, n_classes)
    y = frame.pop("y")
    assert cross_val_score(estimator, frame, y, cv=2).mean() > 0.55
    pipeline = make_pipeline(FunctionTransformer(), estimator)
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__min_samples_leaf": [5, 290]}, cv=2).fit(
        frame, y
    )
    best = pickle.loads(pickle.dumps(search.best_estimator_[-1]))
    assert best.min_samples_leaf == 5
    assert best.predict(pl.from_pandas(frame)).tolist() == best.model_.predict(frame).tolist()


def test_no_number_column_is_dropped():
    frame = pd.DataFrame({"name": [f"n{row}" for row in range(50)], "index": np.arange(50)})
    estimator = TreeClassifier().fit(frame, frame["index"] > 20)
    assert estimator.feature_importances_.tolist() == [0, 1]
    assert "name" in estimator.model_.training.notes[0]


@pytest.mark.parametrize(
    "labels", [[10, 20], [False, True], ["b", "a"], [1.0, 2.0], np.array([7, 3], np.uint8)], ids=str
)
def test_labels_come_back_as_they_were_given(labels):
    x, y = numbers(0)
    y = np.array(labels)[y]
    predicted = TreeClassifier(prune="none").fit(x, y).predict(x)
    assert (predicted.dtype, predicted.tolist()) == (y.dtype, y.tolist())


def test_class_weights_are_in_the_estimators_probabilities_and_not_in_the_models():
    x, y = np.zeros((10, 1)), [0] * 8 + [1] * 2
    estimator = TreeClassifier(class_weight="balanced").fit(x, y)
    assert estimator.predict_proba(x[:1]).tolist() == [[0.5, 0.5]]
    assert estimator.model_.predict_proba(x[:1]).tolist() == [[0.8, 0.2]]


def test_a_one_hot_encoder_may_come_first():
    x = np.array([["a"], ["b"], ["c"]] * 20)
    y = x[:, 0] == "b"
    assert make_pipeline(OneHotEncoder(), TreeClassifier()).fit(x, y).predict(x).tolist() == y.tolist()
