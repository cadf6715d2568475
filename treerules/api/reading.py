"""Models from files, text and scikit-learn."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from treerules.api.docstrings import documented
from treerules.api.model import Model
from treerules.model.schema import Column, Schema
from treerules.model.table import Table


@documented
def load(path: str | os.PathLike[str], *, encoding: str | None = None) -> Model:
    """Read a model file.

    Args:
        path: A `.json`, `.rules` or `.xlsx` file, or one that XGBoost or LightGBM saved.
        encoding: That of rule text which is not UTF-8. By default it is detected.

    Returns:
        The model. If its rules were edited, it has no probabilities until `evaluate` recounts them.

    Example:
        >>> _ = treerules.parse_rules("IF x > 1 THEN y = 1 ELSE y = 0").save("small.rules")
        >>> treerules.load("small.rules").n_rules
        2
    """
    from treerules.read.files import load

    return Model.of(load(path, encoding))


@documented
def parse_rules(text: str) -> Model:
    """Read rule text.

    Args:
        text: IF-THEN rules, with or without a header.

    Returns:
        The model that the text spells.

    Example:
        >>> treerules.parse_rules('IF age < 18 THEN d = "refer" ELSE d = "ok"').predict({"age": 16}).tolist()
        ['refer']
    """
    from treerules.read.rule_text import parse_rules

    return Model.of(parse_rules(text))


@documented
def from_sklearn(
    estimator: Any,
    data: Any = None,
    *,
    tidy: bool = False,
    target: str | None = None,
    feature_names: Sequence[str] | None = None,
) -> Model:
    """Turn a fitted scikit-learn tree into rules on the original columns.

    Args:
        estimator: A decision tree, alone or at the end of a `Pipeline`.
        data: Rows as the estimator takes them, which show the columns that are booleans or 32-bit floats.
        tidy: Move thresholds to short decimals that decide each row of `data` alike. Other rows may then
            differ.
        target: The name of what is predicted; by default `target`.
        feature_names: The columns' names, for an estimator fitted on an array; by default x0, x1 and so on.

    Returns:
        A model that was checked against the estimator's own predictions.

    Example:
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> treerules.from_sklearn(DecisionTreeClassifier().fit([[1], [2]], [0, 1])).n_rules
        2
    """
    from treerules.read.estimators import from_estimator

    rows = None if data is None else _GivenData(data)
    return Model.of(from_estimator(estimator, rows, tidy=tidy, target=target, feature_names=feature_names))


@documented
def from_model(
    estimator_or_path: Any,
    data: Any = None,
    *,
    target: str | None = None,
    feature_names: Sequence[str] | None = None,
) -> Model:
    """Import a tree, a forest or a boosted model, on the original columns.

    Args:
        estimator_or_path: A fitted model of scikit-learn, XGBoost, LightGBM or treerules, alone or at the end
            of a `Pipeline`; a booster; or a model's file.
        data: Rows as the estimator takes them, which show the columns that are booleans or 32-bit floats.
        target: The name of what is predicted; by default `target`.
        feature_names: The columns' names, in place of those that the model knows, or of x0, x1 and so on.

    Returns:
        A model that sends every row to the library's own leaf in every tree.

    Example:
        >>> from sklearn.ensemble import GradientBoostingClassifier
        >>> boosted = GradientBoostingClassifier(n_estimators=5).fit([[1], [2]], ["no", "yes"])
        >>> treerules.from_model(boosted).predict([[3]]).tolist()
        ['yes']
    """
    if not isinstance(estimator_or_path, str | os.PathLike):
        return from_sklearn(estimator_or_path, data, target=target, feature_names=feature_names)
    from treerules.read.files import load_boosted

    rows = None if data is None else _GivenData(data)
    return Model.of(load_boosted(estimator_or_path, rows, target, feature_names))


@dataclass(frozen=True)
class _GivenData:
    data: Any

    def read(self, columns: Sequence[Column], schema: Schema) -> Table:
        from treerules.data.scoring import read_inputs

        return read_inputs(self.data, columns, schema=schema)

    def booleans(self, schema: Schema) -> set[str]:
        from treerules.data.scoring import boolean_columns

        return boolean_columns(self.data, schema)
