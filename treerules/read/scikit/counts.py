"""How many training rows of each class reached each node of a scikit-learn tree."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from treerules.model.schema import Floats


def observed_counts(estimator: Any) -> Floats | None:
    """Counts free of class weights, as `Tree.counts`; None if the tree no longer shows them."""
    tree = estimator.tree_
    weights: Floats = tree.weighted_n_node_samples[:, None]
    if not is_classifier(estimator):
        return _snapped(weights)
    counts = tree.value[:, 0] * weights
    if isinstance(estimator.class_weight, str):
        # "balanced" weights are not stored, but only they turn these counts into each node's number of rows.
        inverses, _, rank, _ = np.linalg.lstsq(counts, tree.n_node_samples)
        counts = _snapped(counts * inverses)
        recovered = rank == len(inverses) and _are_rows(counts, tree.n_node_samples)
        return counts if recovered else None
    if estimator.class_weight is not None:
        given = (
            estimator.class_weight[0] if isinstance(estimator.class_weight, list) else estimator.class_weight
        )
        factors = np.array([given.get(label, 1) for label in estimator.classes_.tolist()], np.float64)
        if not factors.all():
            return None
        counts = counts / factors
    counts = _snapped(counts)
    # Monotonic constraints overwrite the class rates of the nodes that break them.
    constrained = estimator.monotonic_cst is not None
    return None if constrained and not _adds_up(counts, tree) else counts


def _snapped(counts: Floats) -> Floats:
    """Without the error of having been stored as fractions."""
    whole = np.round(counts)
    is_whole = np.isclose(counts, whole, rtol=1e-9, atol=1e-9 * min(1, counts.max()))
    return np.where(is_whole, whole, counts) + 0.0


def _are_rows(counts: Floats, n_rows: Floats) -> bool:
    return bool((counts % 1 == 0).all() and (counts >= 0).all() and (counts.sum(axis=1) == n_rows).all())


def _adds_up(counts: Floats, tree: Any) -> bool:
    inner = tree.children_left >= 0
    return np.allclose(counts[inner], counts[tree.children_left[inner]] + counts[tree.children_right[inner]])
