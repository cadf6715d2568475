"""Restated splits as the trees of an ensemble."""

import math
from collections.abc import Mapping

from treerules.errors import TreerulesError
from treerules.model.limits import MAX_ENSEMBLE_NODES
from treerules.model.schema import Floats, Schema
from treerules.model.tree import Node, Tree
from treerules.read.scikit.logic import with_test
from treerules.read.scikit.splits import Split


def build_trees(schema: Schema, splits: Mapping[int, Split], values: Floats, roots: list[int]) -> list[Tree]:
    """A node has one threshold, so a split with several becomes a chain, which repeats what lies below it."""
    nodes = [Node(value, ()) for value in values.tolist()]
    for index, split in splits.items():
        if not split.has_ranges:
            nodes[index] = with_test(nodes[index], split, schema)
            continue
        place, missing, (*steps, (_, side)) = (
            schema.positions[split.column.name],
            split.missing,
            split.ranges(),
        )
        rest = split.children[side]
        if all(own != missing for _, own in steps) and side != missing:
            nodes.append(Node(0, (), place, (rest, split.children[missing]), math.inf, 1))
            rest = len(nodes) - 1
        for cut, own in reversed(steps):
            nodes.append(Node(0, (), place, (split.children[own], rest), cut, int(own != missing)))
            rest = len(nodes) - 1
        nodes[index] = nodes[rest] if rest >= len(values) else Node(0, (), place, (rest, rest), 0.0)
    reached, n_nodes = roots, 0
    while reached:
        if (n_nodes := n_nodes + len(reached)) > MAX_ENSEMBLE_NODES:
            raise TreerulesError(
                f"This model would have over {MAX_ENSEMBLE_NODES:,} nodes, which is the limit. Fit fewer or "
                "shallower trees, and give them numbers in plain or ordinal form, and not as one-hot bins."
            )
        reached = [child for index in reached for child in nodes[index].children]
    return [Tree.from_nodes(nodes, root) for root in roots]
