"""scikit-learn's forests and boosted trees."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from treerules.model.schema import Floats, Link
from treerules.read.ensembles.source import Source, members, refused
from treerules.read.scikit.features import Feature, trace
from treerules.read.scikit.nodes import Nodes


def _nodes(tree: Any, values: Floats) -> Nodes:
    missing = tree.missing_go_to_left.astype(bool)
    return Nodes(tree.children_left, tree.children_right, tree.feature, tree.threshold, missing, values)


def _source(
    estimator: Any, trees: Sequence[Nodes], starts: Sequence[float], link: Link, **others: Any
) -> Source:
    """The trees take turns at the scores."""
    scores = [place % len(starts) for place in range(len(trees))]
    classes = estimator.classes_.tolist() if is_classifier(estimator) else ()
    others |= {"names": getattr(estimator, "feature_names_in_", None)}
    others = {"reads": list, "n_inputs": estimator.n_features_in_, "classes": classes, **others}
    return Source(type(estimator).__name__, trees, scores, starts, link, **others)


def _boosted_link(estimator: Any) -> Link:
    if is_classifier(estimator):
        return Link.LOGISTIC if len(estimator.classes_) == 2 else Link.SOFTMAX
    return Link.LOG if estimator.loss in ("poisson", "gamma") else Link.IDENTITY


def _forest(forest: Any) -> Source:
    if forest.n_outputs_ > 1:
        raise refused(type(forest).__name__, "several outputs", "Fit one for each target.")
    width = len(forest.classes_) if is_classifier(forest) else 1
    if width < 2 and is_classifier(forest):
        raise refused(type(forest).__name__, "one class", "Fit it on at least two.")
    places = [1] if width == 2 else range(width)
    trees = [
        _nodes(tree.tree_, tree.tree_.value[:, 0, place]) for tree in forest.estimators_ for place in places
    ]
    link = Link.SHARES if is_classifier(forest) else Link.IDENTITY
    return _source(forest, trees, [0.0] * len(places), link, over=float(len(forest.estimators_)))


def _boosting(boosting: Any) -> Source:
    start = boosting.init_
    if not (
        start == "zero"
        or type(start) is DummyRegressor
        or (type(start) is DummyClassifier and start.strategy == "prior")
    ):
        raise refused(
            type(boosting).__name__, f"init={type(start).__name__}", "Fit it with the default init."
        )
    trees = [
        _nodes(tree.tree_, boosting.learning_rate * tree.tree_.value[:, 0, 0])
        for tree in boosting.estimators_.flat
    ]
    # No public method gives the start alone.
    starts = boosting._raw_predict_init(np.zeros((1, boosting.n_features_in_), np.float32))[0].tolist()
    source = _source(boosting, trees, starts, _boosted_link(boosting))
    # Under this loss, a score is half the log odds.
    return replace(source, over=0.5) if boosting.loss == "exponential" else source


def _histogram_boosting(boosting: Any) -> Source:
    """It has no public view of its trees. Its categories are encoded, and come before its numbers."""
    if not isinstance(boosting.loss, str):
        raise refused(type(boosting).__name__, "a custom loss", "Fit it with one that scikit-learn names.")

    def nodes(predictor: Any) -> Nodes:
        own = predictor.nodes
        left = np.where(own["is_leaf"], -1, own["left"].astype(np.int64))
        sets = np.flatnonzero((left >= 0) & own["is_categorical"].astype(bool)).tolist()
        codes = {node: members(predictor.raw_left_cat_bitsets[own["bitset_idx"][node]]) for node in sets}
        tests = (own["feature_idx"], own["num_threshold"], own["missing_go_to_left"].astype(bool))
        return Nodes(left, own["right"].astype(np.int64), *tests, own["value"], codes)

    def reads(features: Sequence[Feature]) -> list[Feature]:
        if (is_categorical := boosting.is_categorical_) is None:
            return [replace(feature, is_double=True) for feature in features]
        encoder = boosting._preprocessor.named_transformers_["encoder"]
        encoded = (
            replace(each, is_code=True) for each in trace(encoder, [*compress(features, is_categorical)])
        )
        return [
            replace(feature, is_double=True) for feature in (*encoded, *compress(features, ~is_categorical))
        ]

    trees = [nodes(predictor) for predictors in boosting._predictors for predictor in predictors]
    starts = np.ravel(boosting._baseline_prediction).tolist()
    return _source(boosting, trees, starts, _boosted_link(boosting), reads=reads)


# A subclass may predict in any way, so only these very classes will do.
READERS = {
    ensemble.RandomForestClassifier: _forest,
    ensemble.RandomForestRegressor: _forest,
    ensemble.ExtraTreesClassifier: _forest,
    ensemble.ExtraTreesRegressor: _forest,
    ensemble.GradientBoostingClassifier: _boosting,
    ensemble.GradientBoostingRegressor: _boosting,
    ensemble.HistGradientBoostingClassifier: _histogram_boosting,
    ensemble.HistGradientBoostingRegressor: _histogram_boosting,
}
