"""LightGBM's saved model. It compares doubles, and reads any number very near 0 as 0."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treerules.model.schema import Link
from treerules.read.ensembles.source import Source, members, refused, with_categories
from treerules.read.scikit.features import Feature
from treerules.read.scikit.nodes import Nodes

_ZERO = float(np.float32(1e-35))
# The bits of a node's `decision_type`, and the kinds of missing value in those above them.
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NONE, _ZEROS, _NAN = range(3)
_LINKS = {
    **dict.fromkeys(("binary", "cross_entropy"), Link.LOGISTIC),
    "multiclass": Link.SOFTMAX,
    **dict.fromkeys(("poisson", "gamma", "tweedie"), Link.LOG),
    **dict.fromkeys(
        ("regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank", "rank_xendcg"),
        Link.IDENTITY,
    ),
}


def of_object(model: Any) -> Source:
    """From an estimator or a booster. Its text ends at early stopping's best iteration."""
    source = of_text(getattr(model, "booster_", model).model_to_string())
    if hasattr(model, "classes_") and len(model.classes_) != len(source.classes):
        raise refused("LightGBM", "an objective that does not fit its classes", "Use binary or multiclass.")
    return replace(source, classes=model.classes_.tolist()) if hasattr(model, "classes_") else source


def of_text(text: str) -> Source:
    """From the text of `save_model`."""
    body, ending = text.replace("\r\n", "\n").split("\nend of trees", 1)
    header, *stored = (
        dict(line.partition("=")[::2] for line in block.split("\n")) for block in body.split("\nTree=")
    )
    objective, *words = header.get("objective", "custom").split()
    if objective not in _LINKS or "sqrt" in words:
        name = "reg_sqrt" if objective in _LINKS else f"the objective {objective}"
        raise refused("LightGBM", name, f"Use one of: {', '.join(_LINKS)}.")
    trees, n_scores, names = (
        [*map(_nodes, stored)],
        int(header["num_tree_per_iteration"]),
        header["feature_names"].split(" "),
    )
    slope = next((float(word.removeprefix("sigmoid:")) for word in words if word.startswith("sigmoid:")), 1.0)
    labels = _labels(ending, header["feature_infos"].split())

    def reads(features: Sequence[Feature]) -> list[Feature]:
        return [replace(feature, is_double=True) for feature in with_categories(features, trees, labels)]

    return Source(
        "LightGBM",
        trees,
        [place % n_scores for place in range(len(trees))],
        [0.0] * n_scores,
        _LINKS[objective],
        reads,
        len(names),
        {"binary": range(2), "multiclass": range(n_scores)}.get(objective, ()),
        None if names == [f"Column_{place}" for place in range(len(names))] else names,
        (len(trees) / n_scores if "average_output" in header else 1.0) / slope,
    )


def _nodes(tree: Mapping[str, str]) -> Nodes:
    """Its tests and its leaves are numbered apart, so the leaves are put after the tests."""
    if tree.get("is_linear", "0") != "0":
        raise refused("LightGBM", "linear leaves", "Fit it without linear_tree.")

    def numbers(name: str, kind: type = np.int64) -> Any:
        return np.array(tree.get(name, "").split(), kind)

    leaves, kinds, threshold = (
        numbers("leaf_value", np.float64),
        numbers("decision_type"),
        numbers("threshold", np.float64),
    )
    left, right = (
        np.where(to < 0, len(kinds) + ~to, to) for to in map(numbers, ("left_child", "right_child"))
    )
    is_set, missing_kind = (kinds & _IS_CATEGORICAL) > 0, kinds >> 2
    bounds, words = numbers("cat_boundaries"), numbers("cat_threshold")
    codes = {
        node: members(words[bounds[int(threshold[node])] : bounds[int(threshold[node]) + 1]])
        for node in np.flatnonzero(is_set).tolist()
    }
    missing_left = ~is_set & np.where(missing_kind == _NONE, threshold >= 0, (kinds & _DEFAULT_LEFT) > 0)
    beside_zero = np.where(threshold < 0, math.nextafter(-_ZERO, -1), _ZERO)
    threshold = np.where(np.abs(threshold) <= _ZERO, beside_zero, threshold)
    holes = dict.fromkeys(np.flatnonzero(~is_set & (missing_kind == _ZEROS)).tolist(), (-_ZERO, _ZERO))
    tests = (left, right, numbers("split_feature"), threshold, missing_left)
    padded: Any = (np.append(array, np.full(len(leaves), -1).astype(array.dtype)) for array in tests)
    return Nodes(*padded, value=np.append(np.zeros(len(kinds)), leaves), codes=codes, holes=holes)  # type: ignore[misc]


def _labels(ending: str, infos: Sequence[str]) -> dict[int, Sequence[Any]]:
    """The categories of a frame's columns. They are saved in order, with nothing to say whose they are."""
    saved = re.search("^pandas_categorical:(.*)", ending, re.MULTILINE)
    if not (lists := saved and json.loads(saved[1])):
        return {}
    given = re.search(r"^\[categorical_feature: ([0-9,]+)\]", ending, re.MULTILINE)
    places = [place for place, info in enumerate(infos) if info != "none" and not info.startswith("[")]
    places = sorted(map(int, given[1].split(","))) if given else places
    if len(places) != len(lists):
        what = "categorical features that are not just its frame's unordered categories"
        raise refused("LightGBM", what, "Give each of those, and no other, an unordered category type.")
    return dict(zip(places, lists, strict=True))
