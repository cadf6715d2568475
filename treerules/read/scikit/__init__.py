"""A fitted scikit-learn tree, alone or at the end of a pipeline, as rules on the original columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

from sklearn.base import is_classifier
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from treerules.errors import TreerulesError
from treerules.feedback import note
from treerules.model.core import RuleModel
from treerules.model.record import Training
from treerules.model.schema import Column
from treerules.read.scikit.agreement import Original, require_agreement
from treerules.read.scikit.counts import observed_counts
from treerules.read.scikit.features import Feature, trace
from treerules.read.scikit.logic import build_logic
from treerules.read.scikit.pipelines import Inputs, UserData, input_names, steps_of, traced, width_of
from treerules.read.scikit.splits import restate
from treerules.read.scikit.tidy import tidied

TREES = (DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor)


def from_sklearn(
    estimator: Any,
    data: UserData | None = None,
    *,
    tidy: bool = False,
    target: str | None = None,
    feature_names: Sequence[str] | None = None,
) -> RuleModel:
    """Rules that predict as `estimator` does.

    Args:
        data: The user's rows, which show what the estimator does not keep: how each column is typed.
        tidy: Move thresholds to short decimals that decide those rows alike.
        target: The name of what is predicted, which scikit-learn does not keep.
        feature_names: For an estimator that was fitted without any; by default x0, x1 and so on.
    """
    if tidy and data is None:
        raise TreerulesError("tidy=True needs data, whose rows must stay on their sides of each threshold.")
    *transformers, tree = steps_of(estimator)
    if not hasattr(tree, "tree_"):
        raise TreerulesError(f"The {type(tree).__name__} is not fitted. Call its fit method first.")
    if tree.n_outputs_ > 1:
        raise TreerulesError(
            f"Cannot import a multi-output {type(tree).__name__}. Fit one tree for each target."
        )
    first = (transformers or [tree])[0]
    known = getattr(first, "feature_names_in_", None)
    names = input_names(width_of(first), known if feature_names is None else feature_names)
    classes = tree.classes_ if is_classifier(tree) else ()
    inputs = Inputs.of(names, partial(_tested, transformers, tree), classes, target, data, known is not None)
    schema, table = inputs.schema, inputs.table
    splits = exact = restate(tree.tree_, inputs.features, inputs.columns)

    notes = []
    if tidy and table is not None:
        splits = tidied(exact, table)
        if moved := sum(abs(split.threshold - exact[node].threshold) > 0 for node, split in splits.items()):
            notes.append(
                f"Tidied {moved:,} of the thresholds to short decimals. They decide each of the "
                f"{table.n_rows:,} rows given as scikit-learn does; another row very near a threshold "
                "may differ."
            )
    if (counts := observed_counts(tree)) is None:
        notes.append(
            "The tree's class weights or monotonic constraints hide how many rows of each class it saw, so "
            "the rules have no probabilities until they are recounted with evaluate."
        )
    for text in notes:
        note(text)
    values = tree.tree_.value[:, 0]
    outcomes = values[:, 0] if schema.is_regression else values.argmax(axis=1)
    training = Training(
        "scikit-learn",
        float(tree.tree_.n_node_samples[0] if counts is None else counts[0].sum()),
        notes=tuple(notes),
        importances=_importances(tree, inputs.features, inputs.columns),
    )
    model = RuleModel(schema, build_logic(schema, exact, outcomes, counts), training)
    require_agreement(model, Original(estimator, first, inputs))
    return model if splits is exact else replace(model, logic=build_logic(schema, splits, outcomes, counts))


def _tested(transformers: Sequence[Any], tree: Any, features: list[Feature]) -> list[Feature]:
    """The features that the tree tests. It encodes its own `categorical_features`."""
    features = traced(transformers, features)
    if (is_categorical := getattr(tree, "is_categorical_", None)) is None:
        return features
    # No public attribute has the tree's categories.
    encoded = iter(trace(tree._categorical_encoder, list(compress(features, is_categorical))))
    return [
        replace(next(encoded), is_code=True) if is_code else feature
        for feature, is_code in zip(features, is_categorical, strict=True)
    ]


def _importances(tree: Any, features: Sequence[Feature], columns: Mapping[int, Column]) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for feature, share in zip(features, tree.feature_importances_.tolist(), strict=True):
        if share > 0:
            shares[columns[feature.source].name] += share
    return dict(shares)
