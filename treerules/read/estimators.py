"""Any fitted estimator or booster that can be imported, by what its last step is."""

from collections.abc import Sequence
from typing import Any

from treerules.errors import TreerulesError
from treerules.model.core import RuleModel
from treerules.read.ensembles import from_source, source_of
from treerules.read.scikit import TREES, from_sklearn
from treerules.read.scikit.agreement import Original, require_agreement
from treerules.read.scikit.own import behind_pipeline
from treerules.read.scikit.pipelines import UserData, steps_of


def from_estimator(
    estimator: Any,
    data: UserData | None = None,
    *,
    tidy: bool = False,
    target: str | None = None,
    feature_names: Sequence[str] | None = None,
) -> RuleModel:
    """A model that predicts as `estimator` does. `treerules.from_sklearn` describes the options."""
    *transformers, last = steps_of(estimator)
    if type(last) in TREES:
        return from_sklearn(estimator, data, tidy=tidy, target=target, feature_names=feature_names)
    if tidy:
        raise TreerulesError("tidy=True is for one of scikit-learn's trees. For shorter rules, use extract.")
    if isinstance(own := getattr(last, "model_", None), RuleModel):
        if not transformers and target is None and feature_names is None:
            return own
        model, inputs = behind_pipeline(last, transformers, data, target, feature_names)
    elif source := source_of(last):
        model, inputs = from_source(source, transformers, data, target, feature_names)
    else:
        remedy = " Pass its best_estimator_." if hasattr(last, "best_estimator_") else ""
        raise TreerulesError(
            f"Cannot import {type(last).__name__}. Give a fitted decision tree, forest or boosted model of "
            f"scikit-learn, XGBoost, LightGBM or treerules, alone or at the end of a Pipeline.{remedy}"
        )
    if hasattr(last, "fit"):
        require_agreement(model, Original(estimator, (transformers or [last])[0], inputs))
    return model
