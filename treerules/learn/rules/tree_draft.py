"""A pruned tree as a list. It serves where the search cannot, as on a column that needs a hundred cuts."""

from typing import NamedTuple

import numpy as np

from treerules.feedback import collecting_notes
from treerules.learn.prune.outliers import Bounds
from treerules.learn.rules.polish import Draft
from treerules.learn.settings import Settings
from treerules.learn.source import MemorySource
from treerules.learn.trees import TreeLearner
from treerules.learn.validation.folds import Observations
from treerules.model.conditions import Alternative, merged


class TreeDraft(NamedTuple):
    """What a pruned tree contributes to the search for a list.

    Attributes:
        rules: Those of the tree, or None if they are too many.
        bounds: The range that a number target had to be held to.
    """

    rules: Draft | None
    bounds: Bounds


def tree_draft(rows: Observations, settings: Settings, max_rules: int) -> TreeDraft:
    """Learn a pruned tree, and give it as a list if it has at most `max_rules` leaves.

    In order from left to right, each rule needs only the tests at which its path takes the first branch.
    """
    shared = {name: getattr(settings, name) for name in ("class_weight", "costs", "random_state")}
    # Choosing a least size takes time. Only a number target needs it, lest a leaf chase one large value.
    least = settings.min_samples_leaf or (None if rows.data.schema.is_regression else 1)
    cart = Settings(**shared, min_samples_leaf=least, n_folds=3)
    learner = TreeLearner(MemorySource(rows, cart), cart)
    with collecting_notes(show=False):
        model = learner.fit()
    tree = model.tree
    assert tree
    if tree.n_leaves > max_rules:
        return TreeDraft(None, learner.bounds)
    paths: list[Alternative] = [()] * tree.n_nodes
    for node in np.flatnonzero(tree.column >= 0).tolist():
        first, second = tree.children(node)
        paths[first], paths[second] = (
            merged([*paths[node], tree.branches(node, model.schema)[0]]),
            paths[node],
        )
    return TreeDraft([list(paths[leaf]) for leaf in tree.leaves[:-1]], learner.bounds)
