"""XGBoost's saved model. It compares 32-bit floats, and a value goes left if it is below the split."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from treerules.feedback import note
from treerules.model.schema import Link
from treerules.read.ensembles.source import Source, refused, with_categories
from treerules.read.scikit.features import Array, Feature
from treerules.read.scikit.nodes import Nodes

_LINKS = {
    **dict.fromkeys(("binary:logistic", "reg:logistic"), Link.LOGISTIC),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), Link.SOFTMAX),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), Link.LOG),
    **dict.fromkeys(
        (
            *("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror"),
            *("reg:quantileerror", "rank:ndcg", "rank:map", "rank:pairwise"),
        ),
        Link.IDENTITY,
    ),
}


def of_object(model: Any) -> Source:
    """From an estimator or a booster."""
    if not hasattr(model, "get_booster"):
        return of_document(json.loads(model.save_raw("json")))
    if callable(model.objective):
        raise refused("XGBoost", "a custom objective", "Its link is not known, so fit it with a named one.")
    source = of_document(json.loads(model.get_booster().save_raw("json")), model.missing)
    return replace(source, classes=model.classes_.tolist() if hasattr(model, "classes_") else ())


def of_document(document: Mapping[str, Any], missing: float | None = math.nan) -> Source:
    """From the JSON or UBJSON of `save_model`. `missing` is a value that counts as NaN does."""
    learner = document["learner"]
    booster, shape, objective = (
        learner["gradient_booster"],
        learner["learner_model_param"],
        learner["objective"]["name"],
    )
    if booster["name"] == "gblinear":
        raise refused("XGBoost", "the linear booster", "Fit it with booster='gbtree'.")
    if objective not in _LINKS:
        raise refused("XGBoost", f"the objective {objective}", f"Use one of: {', '.join(_LINKS)}.")
    forest = booster.get("gbtree", booster)["model"]
    if int(shape.get("num_target", 1)) > 1:
        raise refused("XGBoost", "several targets", "Fit one model for each.")
    stored, n_scores = forest["trees"], max(int(shape["num_class"]), 1)
    if (best := learner["attributes"].get("best_iteration")) is not None:
        stored = stored[: (int(best) + 1) * n_scores * int(forest["gbtree_model_param"]["num_parallel_tree"])]
        if len(stored) < len(forest["trees"]):
            note(f"Took the trees up to early stopping's best iteration, {best}.")
    trees = [*map(_nodes, stored, booster.get("weight_drop", [1.0] * len(stored)))]
    link, labels = _LINKS[objective], _labels(forest, document["version"])
    bases = np.array(shape["base_score"].strip("[]").split(","), np.float32).astype(np.float64)
    with np.errstate(all="ignore"):
        starts = {Link.LOGISTIC: np.log(bases / (1 - bases)), Link.LOG: np.log(bases)}.get(link, bases)
    marker = None if missing is None or math.isnan(missing) else float(np.float32(missing))

    def reads(features: Sequence[Feature]) -> list[Feature]:
        """An absent entry of a sparse matrix is missing, and not 0."""
        found = with_categories(features, trees, labels)
        return [feature.missing_at(0.0 if feature.sparse else marker) for feature in found]

    classes = {"binary": range(2), "multi": range(n_scores)}.get(objective.partition(":")[0], ())
    return Source(
        "XGBoost",
        trees,
        [int(score) for score in forest["tree_info"][: len(trees)]],
        np.broadcast_to(starts, n_scores).tolist(),
        link,
        reads,
        int(shape["num_feature"]),
        classes,
        [*learner.get("feature_names", ())] or None,
        is_single=True,
    )


def _nodes(tree: Mapping[str, Any], weight: float) -> Nodes:
    if int(tree["tree_param"].get("size_leaf_vector", 1)) > 1:
        raise refused("XGBoost", "vector leaves", "Fit it with multi_strategy='one_output_per_tree'.")
    splits = np.array(tree["split_conditions"], np.float32)
    sets = zip(*(tree.get(f"categories_{part}", ()) for part in ("nodes", "segments", "sizes")), strict=True)
    left, right, feature = (
        np.array(tree[name], np.int64) for name in ("left_children", "right_children", "split_indices")
    )
    return Nodes(
        left,
        right,
        feature,
        np.nextafter(splits, np.float32(-np.inf)).astype(np.float64),
        np.array(tree["default_left"], bool),
        splits.astype(np.float64) * float(np.float32(weight)),
        {
            int(node): [*map(int, tree["categories"][start : start + size])]
            for node, start, size in sets
            if left[node] >= 0
        },
        codes_go_right=True,
    )


def _labels(forest: Mapping[str, Any], version: Sequence[int]) -> dict[int, Sequence[Any]]:
    """The categories of each feature that a frame gave as such. Before 3.1, only their codes were kept."""
    labels: dict[int, Sequence[Any]] = {}
    for place, own in enumerate(forest.get("cats", {}).get("enc", ())):
        values: Array = np.asarray(own["values"])
        if len(own.get("offsets", ())):
            text = values.astype(np.uint8).tobytes()
            if not text.isascii() and [*version[:2]] <= [3, 2]:
                what = "categories outside ASCII, which it stores cut short,"
                raise refused(
                    "XGBoost", what, "Rename them, or put an OrdinalEncoder before it in a pipeline."
                )
            labels[place] = [text[start:stop].decode() for start, stop in pairwise(own["offsets"])]
        elif len(values):
            labels[place] = values.tolist()
    return labels
