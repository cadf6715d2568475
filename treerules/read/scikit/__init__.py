"""A fitted scikit-learn tree, alone or at the end of a pipeline, as rules on the original columns."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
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
from treerules.model.schema import Column, Kind, Schema
from treerules.model.table import Table
from treerules.read.scikit.columns import labels_column, source_column
from treerules.read.scikit.counts import observed_counts
from treerules.read.scikit.features import Feature, is_passthrough, trace
from treerules.read.scikit.logic import build_logic
from treerules.read.scikit.splits import by_source, restate
from treerules.read.scikit.tidy import tidied

_TREES = (DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor)


def from_sklearn(
    estimator: Any,
    data: Callable[[Sequence[Column], Schema], Table] | None = None,
    *,
    target: str | None = None,
    feature_names: Sequence[str] | None = None,
) -> RuleModel:
    """Rules that predict as `estimator` does.

    Args:
        data: Reads these columns of the schema from the user's rows. Thresholds are then tidied.
        target: The name of what is predicted, which scikit-learn does not keep.
        feature_names: For an estimator that was fitted without any; by default x0, x1 and so on.
    """
    *transformers, tree = _steps(estimator)
    first = (transformers or [tree])[0]
    names = _names(first, feature_names)
    features = _traced(transformers, [Feature(position) for position in range(len(names))])
    related = by_source(features)
    # Nothing shows the kind of a column that the pipeline drops. It stays only to hold an array's places.
    kept = sorted(related) if hasattr(first, "feature_names_in_") else range(len(names))
    columns = {position: source_column(names[position], related.get(position, [])) for position in kept}
    schema = Schema(tuple(columns.values()), _target(tree, target, [names[at] for at in kept]))

    notes = []
    if data is None:
        splits = restate(tree.tree_, features, columns)
    else:
        table = data([columns[position] for position in sorted(related)], schema)
        single = {position for position in related if table[names[position]].dtype == np.float32}
        features = _traced(transformers, [Feature(at, single=at in single) for at in range(len(names))])
        exact = restate(tree.tree_, features, columns)
        splits = tidied(exact, table)
        if moved := sum(abs(split.threshold - exact[node].threshold) > 0 for node, split in splits.items()):
            notes.append(
                f"Tidied {moved:,} of the thresholds to short decimals. They decide each of the "
                f"{table.n_rows:,} rows given as scikit-learn does; another row very near a threshold "
                "may differ. Give no data to keep the exact thresholds."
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
        importances=_importances(tree, features, columns),
    )
    return RuleModel(schema, build_logic(schema, splits, outcomes, counts), training)


def _steps(estimator: Any) -> list[Any]:
    """The transformers in order, then the tree."""
    steps, pending = [], [estimator]
    while pending:
        if isinstance(step := pending.pop(), Pipeline):
            pending += [inner for _, inner in reversed(step.steps)]
        elif not (pending and is_passthrough(step) and not hasattr(step, "n_features_in_")):
            steps.append(step)
    tree, name = steps[-1], type(steps[-1]).__name__
    if type(tree) not in _TREES:
        remedy = "Pass its best_estimator_." if hasattr(tree, "best_estimator_") else ""
        raise TreerulesError(
            f"Cannot import {name}: from_sklearn takes a fitted DecisionTreeClassifier or "
            f"DecisionTreeRegressor, alone or at the end of a Pipeline. {remedy}".strip()
        )
    if not hasattr(tree, "tree_"):
        raise TreerulesError(f"The {name} is not fitted. Call its fit method first.")
    if tree.n_outputs_ > 1:
        raise TreerulesError(f"Cannot import a multi-output {name}. Fit one tree for each target.")
    return steps


def _names(first: Any, given: Sequence[str] | None) -> list[str]:
    if not hasattr(first, "n_features_in_"):
        trace(first, [])
        raise TreerulesError(
            f"The {type(first).__name__} is not fitted. Call the pipeline's fit method first."
        )
    n_columns = first.n_features_in_
    if given is None:
        given = getattr(first, "feature_names_in_", [f"x{position}" for position in range(n_columns)])
    names = [str(name) for name in given]
    if not len(names) == len({*names} - {""}) == n_columns:
        raise TreerulesError(f"feature_names must be {n_columns} different names, one for each column.")
    return names


def _traced(transformers: Sequence[Any], features: list[Feature]) -> list[Feature]:
    for transformer in transformers:
        features = trace(transformer, features)
    return features


def _target(tree: Any, name: str | None, columns: Sequence[str]) -> Column:
    if name in columns:
        raise TreerulesError(f'"{name}" is one of the inputs. Give the target another name.')
    name = name or "target"
    while name in columns:
        name += "_"
    if not is_classifier(tree):
        return Column(name, Kind.NUMBER)
    target = labels_column(name, tree.classes_)
    if target is None or "" in target.categories:
        raise TreerulesError("Cannot import these classes: they must be text, whole numbers or booleans.")
    return target


def _importances(tree: Any, features: Sequence[Feature], columns: Mapping[int, Column]) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for feature, share in zip(features, tree.feature_importances_.tolist(), strict=True):
        if share > 0:
            shares[columns[feature.source].name] += share
    return dict(shares)
