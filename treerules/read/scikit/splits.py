"""A scikit-learn tree's tests, restated on the original columns."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from treerules.errors import TreerulesError
from treerules.model.schema import Column, Flags, Floats, Kind
from treerules.read.scikit.columns import missing_spellings, named_values
from treerules.read.scikit.features import UNSEEN, Array, Feature
from treerules.read.scikit.nodes import Nodes

_LARGEST = float(np.finfo(np.float64).max)
_SIGN = np.uint64(1 << 63)


@dataclass(frozen=True)
class Split:
    """A test of one column, by a threshold or by naming values.

    Attributes:
        children: Nodes of the scikit-learn tree.
        missing: The child, 0 or 1, that a missing value goes to.
        threshold: Values up to and including it go to the first child. NaN if the test names values.
        named: The float forms that go to the first child. All others go to the second.
        band: Values above the first of these, up to the second, go to the other child than by the threshold.
    """

    column: Column
    children: tuple[int, int]
    missing: int
    threshold: float = math.nan
    named: tuple[float, ...] = ()
    band: tuple[float, float] | None = None

    @property
    def has_ranges(self) -> bool:
        """Whether it tests a number in a way that one threshold cannot."""
        return self.column.kind.is_ordered and (self.names_values or self.band is not None)

    def ranges(self) -> list[tuple[float, int]]:
        """For a number, the greatest value of each range in turn, with the child that it goes to."""
        edges = [math.nextafter(value, side) for value in self.named for side in (-math.inf, value)]
        cuts = np.array(sorted({*edges, *(self.band or ()), self.threshold, math.inf} - {-math.inf}))
        cuts = np.unique(cuts[~np.isnan(cuts)])
        sides = (~self.goes_first(cuts)).astype(int).tolist()
        return [
            (cut, side)
            for cut, side, after in zip(cuts.tolist(), sides, [*sides[1:], 2], strict=True)
            if side != after
        ]

    @property
    def names_values(self) -> bool:
        return math.isnan(self.threshold)

    def goes_first(self, values: Floats) -> Flags:
        present = np.isin(values, self.named) if self.names_values else values <= np.float64(self.threshold)
        if self.band:
            present ^= (values > self.band[0]) & (values <= self.band[1])
        return np.where(np.isnan(values), self.missing == 0, present)


def restate(tree: Any, features: Sequence[Feature], columns: Mapping[int, Column]) -> dict[int, Split]:
    """The test at each inner node of a fitted `tree_`, or of `Nodes`. `columns` are by original position."""
    tested = defaultdict(list)
    # A real threshold can equal the marker of a leaf, so only the children tell.
    for node in np.flatnonzero(tree.children_left >= 0).tolist():
        tested[int(tree.feature[node])].append(node)
    siblings = by_source(features)
    splits: dict[int, Split] = {}
    for position, nodes in tested.items():
        feature = features[position]
        column, related = columns[feature.source], siblings[feature.source]
        missing_left = _missing_goes_left(tree, nodes, feature, column, missing_spellings(related))
        if column.kind.is_ordered and feature.categories is None:
            splits |= (_by_bin if feature.bin else _by_thresholds)(tree, nodes, feature, column, missing_left)
            continue
        if column.kind is Kind.BOOLEAN and feature.categories is None:
            sides = _goes_left(tree, nodes, feature, np.array([0.0, 1.0]))
            for node, side, left in zip(nodes, sides, missing_left, strict=True):
                named = tuple(np.flatnonzero(side).astype(float).tolist())
                splits[node] = Split(column, _children(tree, node), int(not left), named=named)
            continue
        values = column.categories or sorted({*named_values(related)} - {*column.missing_codes})
        forms = np.array([column.encode(value) for value in values])
        sides = _goes_left(tree, nodes, feature, np.array([*values, UNSEEN], object))
        for node, side, left in zip(nodes, sides, missing_left, strict=True):
            # Whatever goes with an unknown category needs no naming.
            children = _children(tree, node, swapped=side[-1])
            named = tuple(forms[side[:-1] != side[-1]].tolist())
            splits[node] = Split(column, children, int(left == side[-1]), named=named)
    return splits


def by_source(features: Sequence[Feature]) -> dict[int, list[Feature]]:
    groups = defaultdict(list)
    for feature in features:
        groups[feature.source].append(feature)
    return dict(groups)


def _children(tree: Any, node: int, *, swapped: bool = False) -> tuple[int, int]:
    left, right = int(tree.children_left[node]), int(tree.children_right[node])
    return (right, left) if swapped else (left, right)


def _by_thresholds(
    tree: Any, nodes: list[int], feature: Feature, column: Column, missing_left: list[bool]
) -> dict[int, Split]:
    thresholds, places = np.unique(tree.threshold[nodes], return_inverse=True)

    @cache
    def band(least: float, greatest: float) -> tuple[float, float]:
        low, high = _largest_passing(feature, np.array([math.nextafter(least, -math.inf), greatest])).tolist()
        return low, high

    splits = {}
    for node, bound, left in zip(
        nodes, _largest_passing(feature, thresholds)[places].tolist(), missing_left, strict=True
    ):
        split = Split(column, _children(tree, node), int(not left), bound)
        if bound == -math.inf:
            split = Split(column, split.children[::-1], int(left), math.inf)
        if (hole := _hole(tree, node, feature)) and (
            hole[0] <= tree.threshold[node]
        ) != tree.missing_go_to_left[node]:
            split = replace(split, band=band(*hole))
        splits[node] = split
    return splits


def _hole(tree: Any, node: int, feature: Feature) -> tuple[float, float] | None:
    """The least and the greatest value of a feature that a node takes for missing."""
    if feature.hole is not None:
        return feature.hole, feature.hole
    return tree.holes.get(node) if isinstance(tree, Nodes) else None


def _by_bin(
    tree: Any, nodes: list[int], feature: Feature, column: Column, missing_left: list[bool]
) -> dict[int, Split]:
    assert feature.bin
    numbered, bin = feature.bin
    low, high = _largest_passing(numbered, np.array([bin - 0.5, bin + 0.5])).tolist()
    probes = np.nan_to_num([low if low > -math.inf else math.nextafter(high, math.inf), high])
    return {
        node: Split(
            column,
            _children(tree, node, swapped=not outside),
            int(left != outside),
            math.inf,
            band=(low, high) if inside != outside else None,
        )
        for node, (outside, inside), left in zip(
            nodes, _goes_left(tree, nodes, feature, probes), missing_left, strict=True
        )
    }


def _goes_left(tree: Any, nodes: list[int], feature: Feature, values: Array) -> Flags:
    """Shape (nodes, values)."""
    seen = feature.of(values).astype(np.float64)
    if feature.is_code:
        asked = tree.sends_left if isinstance(tree, Nodes) else partial(_asked, tree)
        return np.array([asked(node, seen) for node in nodes])
    nan_left = tree.missing_go_to_left[nodes, None].astype(bool)
    least, greatest = np.array([_hole(tree, node, feature) or (1, 0) for node in nodes]).T[:, :, None]
    left: Flags = np.where(
        np.isnan(seen) | (least <= seen) & (seen <= greatest), nan_left, seen <= tree.threshold[nodes, None]
    )
    return left


def _asked(tree: Any, node: int, seen: Floats) -> Flags:
    """Which values of its feature a node sends left, by running a copy of that node alone."""
    kind, arguments, state = tree.__reduce__()
    picked = [node, -1, -1]
    nodes = state["nodes"][picked]
    nodes["left_child"][0], nodes["right_child"][0] = 1, 2
    stump = kind(*arguments)
    # The last node of a tree is always a leaf.
    stump.__setstate__({"max_depth": 1, "node_count": 3, "nodes": nodes, "values": state["values"][picked]})
    rows = np.zeros((len(seen), tree.n_features), np.float32)
    rows[:, tree.feature[node]] = seen
    left: Flags = stump.apply(rows) == 1
    return left


def _missing_goes_left(
    tree: Any, nodes: list[int], feature: Feature, column: Column, spellings: list[object]
) -> list[bool]:
    as_numbers = column.kind in (Kind.NUMBER, Kind.BOOLEAN) and feature.categories is None
    sides = _goes_left(tree, nodes, feature, np.array(spellings, np.float64 if as_numbers else object))
    if (sides != sides[:, :1]).any():
        raise TreerulesError(
            f'The tree tells {" from ".join(map(repr, spellings))} in column "{column.name}", and rules '
            "take these all for a missing value. Spell missing values in one way, the one that any "
            "imputer's missing_values names, and fit again."
        )
    left: list[bool] = sides[:, 0].tolist()
    return left


def _largest_passing(feature: Feature, thresholds: Floats) -> Floats:
    """For each threshold, the largest float64 whose feature does not exceed it; infinite if all or none do.

    The feature never falls as the value rises, so the answer is found four bits at a time, among
    integers that sort as the floats do.
    """
    keys = np.zeros(len(thresholds), np.uint64)
    for shift in range(60, -1, -4):
        steps = np.arange(1, 16, dtype=np.uint64) << np.uint64(shift)
        passing = feature.of(_floats(keys[:, None] + steps)) <= thresholds[:, None]
        keys += passing.sum(axis=1).astype(np.uint64) << np.uint64(shift)
    bounds = _floats(keys) + 0.0
    return np.where(np.abs(bounds) == _LARGEST, np.copysign(np.inf, bounds), bounds)


def _floats(keys: Array) -> Floats:
    """The float at each place in the order of all floats. Places past the finite ones give the largest."""
    numbers = np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64)
    return np.where(np.isfinite(numbers), numbers, np.copysign(_LARGEST, numbers))
