"""Forests and boosted models of other libraries, as ensembles on the original columns."""

import json
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from treerules.errors import TreerulesError
from treerules.model.core import RuleModel
from treerules.model.ensembles import ensemble
from treerules.model.record import Training
from treerules.read.ensembles import lightgbm, ubjson, xgboost
from treerules.read.ensembles.source import Source
from treerules.read.ensembles.trees import build_trees
from treerules.read.scikit.nodes import Nodes
from treerules.read.scikit.pipelines import Inputs, UserData, input_names, traced, width_of
from treerules.read.scikit.splits import restate

# Sums of 32-bit floats lose far more than leaves do that are rounded to this many bits, which print shorter.
_SINGLE_BITS, _DOUBLE_BITS = 40, 53


def source_of(estimator: Any) -> Source | None:
    """The ensemble that a fitted estimator or a booster holds, if it is one."""
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    from treerules.read.ensembles.scikit import READERS

    library = {"xgboost": xgboost.of_object, "lightgbm": lightgbm.of_object}.get(
        type(estimator).__module__.split(".")[0]
    )
    if not (read := READERS.get(type(estimator)) or library):
        return None
    try:
        if hasattr(estimator, "fit"):
            check_is_fitted(estimator)
    except NotFittedError:
        raise TreerulesError(
            f"The {type(estimator).__name__} is not fitted. Call its fit method first."
        ) from None
    return read(estimator)


def from_file(
    content: bytes, name: str, data: UserData | None, target: str | None, feature_names: Sequence[str] | None
) -> RuleModel:
    """The model that LightGBM saved as text, or XGBoost as JSON or UBJSON. Errors call the file `name`."""
    content = content.removeprefix(BOM_UTF8)
    is_text = content.startswith(b"tree")
    try:
        if is_text:
            source = lightgbm.of_text(content.decode())
        else:
            source = xgboost.of_document(
                ubjson.decode(content) if content[1:2] == b"L" else json.loads(content)
            )
        return from_source(source, (), data, target, feature_names)[0]
    except TreerulesError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        library = "LightGBM" if is_text else "XGBoost"
        raise TreerulesError(
            f"{name} is damaged, or is not as {library} saves a model ({str(error)[:100]}). Save it again."
        ) from None


def from_source(
    source: Source,
    steps: Sequence[Any] = (),
    data: UserData | None = None,
    target: str | None = None,
    feature_names: Sequence[str] | None = None,
) -> tuple[RuleModel, Inputs]:
    """The ensemble behind the transformers `steps`, and what was found of its inputs."""
    n_scores = len(source.classes) if len(source.classes) > 2 else 1
    if (
        not source.trees
        or len(source.starts) != n_scores
        or not all(0 <= at < n_scores for at in source.scores)
    ):
        raise TreerulesError(
            f"This {source.library} model has no trees, or not one score for each class. Fit it again."
        )
    if not all(tree.is_tree(source.n_inputs) for tree in source.trees):
        raise TreerulesError(f"The nodes of this {source.library} model do not form trees. Save it again.")
    known, n_inputs = source.names, source.n_inputs
    if steps:
        known, n_inputs = getattr(steps[0], "feature_names_in_", None), width_of(steps[0])
    names = input_names(n_inputs, known if feature_names is None else feature_names)
    inputs = Inputs.of(
        names,
        lambda features: source.reads(traced(steps, features)),
        source.classes,
        target,
        data,
        known is not None,
    )
    nodes, roots = Nodes.joined(source.trees)
    trees = build_trees(inputs.schema, restate(nodes, inputs.features, inputs.columns), nodes.value, roots)
    sums = [
        (start, [tree for tree, own in zip(trees, source.scores, strict=True) if own == score])
        for score, start in enumerate(source.starts)
    ]
    model = ensemble(
        inputs.schema, sums, source.link, source.over, _SINGLE_BITS if source.is_single else _DOUBLE_BITS
    )
    return replace(model, training=Training(source.library, 0.0)), inputs
