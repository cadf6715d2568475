"""A fitted scikit-learn tree, alone or at the end of a pipeline, as rules on the original columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, Protocol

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
from treerules.read.scikit.agreement import Original, require_agreement
from treerules.read.scikit.columns import as_boolean, labels_column, source_column
from treerules.read.scikit.counts import observed_counts
from treerules.read.scikit.features import Feature, is_passthrough, trace
from treerules.read.scikit.logic import build_logic
from treerules.read.scikit.splits import by_source, restate
from treerules.read.scikit.tidy import tidied

_TREES = (DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor)


class UserData(Protocol):
    def read(self, columns: Sequence[Column], schema: Schema) -> Table:
        """These columns of the schema."""

    def booleans(self, schema: Schema) -> set[str]:
        """The names of the columns that hold true and false."""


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
    *transformers, tree = _steps(estimator)
    first = (transformers or [tree])[0]
    names = _names(first, feature_names)
    features = _traced(transformers, tree, [Feature(position) for position in range(len(names))])
    related = by_source(features)
    # Nothing shows the kind of a column that the pipeline drops. It stays only to hold an array's places.
    kept = sorted(related) if hasattr(first, "feature_names_in_") else range(len(names))
    columns = {position: source_column(names[position], related.get(position, [])) for position in kept}
    schema = Schema(tuple(columns.values()), _target(tree, target, [names[at] for at in kept]))

    table, single = None, set()
    if data is not None:
        booleans = data.booleans(schema)
        columns = {
            at: as_boolean(column) if column.name in booleans else column for at, column in columns.items()
        }
        schema = Schema(tuple(columns.values()), schema.target)
        table = data.read([columns[position] for position in sorted(related)], schema)
        single = {position for position in related if table[names[position]].dtype == np.float32}
        features = _traced(transformers, tree, [Feature(at, single=at in single) for at in range(len(names))])
    splits = exact = restate(tree.tree_, features, columns)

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
        importances=_importances(tree, features, columns),
    )
    model = RuleModel(schema, build_logic(schema, exact, outcomes, counts), training)
    require_agreement(model, Original(estimator, first, columns, related, single))
    return model if splits is exact else replace(model, logic=build_logic(schema, splits, outcomes, counts))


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


def _traced(transformers: Sequence[Any], tree: Any, features: list[Feature]) -> list[Feature]:
    """The features that the tree tests. It encodes its own `categorical_features`."""
    for transformer in transformers:
        features = trace(transformer, features)
    if (is_categorical := getattr(tree, "is_categorical_", None)) is None:
        return features
    # No public attribute has the tree's categories.
    encoded = iter(trace(tree._categorical_encoder, list(compress(features, is_categorical))))
    return [
        replace(next(encoded), is_code=True) if is_code else feature
        for feature, is_code in zip(features, is_categorical, strict=True)
    ]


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
