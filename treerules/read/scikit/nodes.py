"""The trees of an ensemble, in one set of arrays with the names that scikit-learn's `tree_` gives them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from treerules.model.schema import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Nodes:
    """Each array has one item a node. A value goes left if it is at most the threshold.

    Attributes:
        children_left: -1 at a leaf, which has a `value`.
        codes: For each node that tests categories, the codes that go left or, if `codes_go_right`, right.
        holes: For some nodes, the least and the greatest of the values that count as missing there.
    """

    children_left: Ints
    children_right: Ints
    feature: Ints
    threshold: Floats
    missing_go_to_left: Flags
    value: Floats
    codes: Mapping[int, Collection[int]] = field(default_factory=dict)
    codes_go_right: bool = False
    holes: Mapping[int, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def joined(cls, trees: Sequence["Nodes"]) -> tuple[Self, list[int]]:
        """All the nodes, and the place of each tree's root."""
        roots = np.cumsum([0, *(len(tree.value) for tree in trees[:-1])]).tolist()
        pairs = [*zip(trees, roots, strict=True)]
        return cls(
            np.concatenate([np.where(t.children_left < 0, -1, t.children_left + root) for t, root in pairs]),
            np.concatenate([t.children_right + root for t, root in pairs]),
            np.concatenate([t.feature for t in trees]),
            np.concatenate([t.threshold for t in trees]),
            np.concatenate([t.missing_go_to_left for t in trees]),
            np.concatenate([t.value for t in trees]),
            {node + root: codes for t, root in pairs for node, codes in t.codes.items()},
            trees[0].codes_go_right,
            {node + root: hole for t, root in pairs for node, hole in t.holes.items()},
        ), roots

    def sends_left(self, node: int, seen: Floats) -> Flags:
        """Which of these codes a node that tests categories sends left."""
        is_left = np.isin(seen, [*self.codes[node]]) != self.codes_go_right
        sides: Flags = np.where(np.isnan(seen), self.missing_go_to_left[node], is_left)
        return sides

    def is_tree(self, n_features: int) -> bool:
        """Whether the arrays of one tree fit each other, and lead from the root to no node twice."""
        arrays = (
            self.children_left,
            self.children_right,
            self.feature,
            self.threshold,
            self.missing_go_to_left,
        )
        if not len(self.value) or {array.shape for array in arrays} != {(len(self.value),)}:
            return False
        is_test = self.children_left >= 0
        children = np.concatenate([self.children_left[is_test], self.children_right[is_test]])
        return bool(
            np.all((children > 0) & (children < len(self.value)))
            and len(np.unique(children)) == len(children)
            and np.all((self.feature[is_test] >= 0) & (self.feature[is_test] < n_features))
        )
