"""Adding up an ensemble's trees.

Rows are first turned into bins, a block at a time. A small tree then tries each of its splits on the whole
block, which the compiler does for 16 or 32 rows at once. A large one, or a few rows, are walked one by one.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from treerules.model.core import RuleModel
from treerules.model.schema import Floats, Ints
from treerules.model.table import Table
from treerules.parallel import in_parts, inlined, kernel

_BLOCK = 512
# Trees of up to this many nodes are swept, if there are this many rows.
_MOST_SWEPT, _FEWEST_SWEPT = 255, 24
# Separate columns are copied into one matrix this many rows at a time.
_COPIED = 16 * _BLOCK


class _Forest(NamedTuple):
    """A lane holds one view of a column for a block of rows, as small whole numbers that a node compares.

    A number's lanes hold how many of some cuts it exceeds, with missing values as the least or the greatest.
    A category's hold 0 or 1.

    Attributes:
        column: For each lane, a place in the matrix. A lane's items of `table` begin at its `start`.
        table: The cuts, after a missing value's bin; or that bin and then each category's.
        lane, bin, child: For each node. A row goes to `child`, or to the next node if its lane exceeds `bin`.
            A leaf's child is 0, and children count from their tree's root.
        roots: Where each tree begins, and then where the last ends.
    """

    column: Ints
    is_ordered: Ints
    start: Ints
    table: Floats
    lane: Ints
    bin: Ints
    child: Ints
    points: Floats
    roots: Ints
    score: Ints


_forests: WeakKeyDictionary[RuleModel, _Forest] = WeakKeyDictionary()


def tree_sums(model: RuleModel, table: Table) -> dict[str, Floats]:
    """Each row's whole sums, by the name of the score."""
    if model not in _forests:
        _forests[model] = _compiled(model)
    forest, cards = _forests[model], model.scorecards
    totals = np.repeat([[float(card.start)] for card in cards], table.n_rows, axis=1)
    matrix = table.matrix if all(column.kind.is_ordered for column in model.inputs) else None
    if matrix is None:
        values = table.recoded(model.inputs).values
    else:
        places = {column.name: place for place, column in enumerate(table.columns)}
        forest = forest._replace(
            column=np.array([places[c.name] for c in model.inputs], np.int64)[forest.column]
        )

    def add(start: int, stop: int) -> None:
        for first in range(start, stop, _COPIED):
            rows = slice(first, min(first + _COPIED, stop))
            block = np.array([own[rows] for own in values], np.float64).T if matrix is None else matrix[rows]
            _add(block, *forest, totals, first)

    if model.trees:
        in_parts(add, table.n_rows, 2 * table.n_rows * len(model.trees))
    return {card.name: own for card, own in zip(cards, totals, strict=True)}


def _compiled(model: RuleModel) -> _Forest:
    trees, schema = model.trees, model.schema
    tested, threshold, missing, points = (
        np.concatenate([np.zeros(0), *(getattr(tree, name) for tree in trees)])
        for name in ("column", "threshold", "missing", "outcome")
    )
    roots = np.cumsum([0, *(tree.n_nodes for tree in trees)])
    child = np.concatenate([[], *(np.where(tree.column < 0, 0, tree.first_child) for tree in trees)])
    lane, bins = np.zeros(len(tested), np.uint32), np.zeros(len(tested), np.uint8)
    lanes: list[tuple[int, bool, list[float]]] = []
    for place, column in enumerate(model.inputs):
        nodes = np.flatnonzero(tested == schema.positions[column.name])
        if not column.kind.is_ordered:
            known: dict[tuple[int, ...], int] = {}
            for node, owner in zip(nodes.tolist(), np.searchsorted(roots, nodes, "right") - 1, strict=True):
                sides = (int(missing[node]), *trees[owner].route(node - roots[owner], schema))
                if (lane_of := known.setdefault(sides, len(lanes))) == len(lanes):
                    lanes.append((place, False, [*sides]))
                lane[node] = lane_of
            continue
        for side in (0, 1):
            own = nodes[missing[nodes] == side]
            cuts, ranks = np.unique(threshold[own], return_inverse=True)
            lane[own], bins[own] = len(lanes) + ranks // 255, ranks % 255
            lanes += [(place, True, [255 * side, *cuts[at : at + 255]]) for at in range(0, len(cuts), 255)]
    return _Forest(
        np.array([place for place, _, _ in lanes], np.int64),
        np.array([is_ordered for _, is_ordered, _ in lanes], np.uint8),
        np.cumsum([0, *(len(items) for _, _, items in lanes)]),
        np.array([item for _, _, items in lanes for item in items], np.float64),
        lane,
        bins,
        child.astype(np.uint32),
        points,
        roots,
        np.repeat(np.arange(len(model.scorecards)), [len(card.trees) for card in model.scorecards]),
    )


@inlined
def _fill(values: Floats, items: Floats, is_ordered: int, bins: Ints) -> None:
    """A lane, from its column's values. Trying every cut, several at once, beats a search six times over."""
    if not is_ordered:
        for row in range(len(values)):
            bins[row] = items[np.uint64(values[row] + 1 if values[row] == values[row] else 0)]
        return
    least, most, n_cuts = items[1], items[-1], len(items) - 1
    for row in range(len(values)):
        value, count = values[row], 0
        if least < value <= most:
            for cut in range(n_cuts):
                count += value > items[np.uint64(cut + 1)]
        bins[row] = n_cuts if value > most else count
    absent = np.uint8(items[0])
    for row in range(len(values)):
        bins[row] = bins[row] if values[row] == values[row] else absent


@inlined
def _sweep(lanes: Ints, lane: Ints, bin: Ints, child: Ints, at: Ints) -> None:
    at[:] = 0
    for node in range(len(child)):
        if child[node]:
            own, here, limit, first = lanes[lane[node]], np.uint8(node), bin[node], np.uint8(child[node])
            for row in range(_BLOCK):
                following = np.uint8(first + np.uint8(own[row] > limit))
                at[row] = following if at[row] == here else at[row]


@inlined
def _walk(lanes: Ints, lane: Ints, bin: Ints, child: Ints, at: Ints, walking: Ints) -> None:
    """All rows take a step in turn, and leave `walking` at their leaf. The root is never one."""
    n_walking = len(at)
    for row in range(n_walking):
        at[row], walking[row] = 0, row
    while n_walking:
        n_left = 0
        for place in range(np.uint64(n_walking)):
            row = walking[place]
            node = at[row]
            following = np.uint32(child[node] + np.uint32(lanes[lane[node], row] > bin[node]))
            at[row], walking[np.uint64(n_left)] = following, row
            n_left += child[following] != 0
        n_walking = n_left


@kernel
def _add(
    matrix: Floats,
    column: Ints,
    is_ordered: Ints,
    start: Ints,
    table: Floats,
    lane: Ints,
    bin: Ints,
    child: Ints,
    points: Floats,
    roots: Ints,
    score: Ints,
    totals: Floats,
    offset: int,
) -> None:
    lanes = np.empty((len(column), _BLOCK if len(matrix) >= _FEWEST_SWEPT else len(matrix)), np.uint8)
    values, at = np.empty(_BLOCK), np.empty(_BLOCK, np.uint8)
    reached, walking = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
    for first in range(0, len(matrix), _BLOCK):
        n_rows = min(_BLOCK, len(matrix) - first)
        for place in range(len(column)):
            for row in range(n_rows * (place == 0 or column[place] != column[place - 1])):
                values[row] = matrix[first + row, column[place]]
            _fill(
                values[:n_rows],
                table[start[place] : start[place + 1]],
                is_ordered[place],
                lanes[place, :n_rows],
            )
        for tree in range(len(score)):
            nodes, sums = slice(roots[tree], roots[tree + 1]), totals[score[tree], offset + first :]
            own_lane, own_bin, own_child, own_points = lane[nodes], bin[nodes], child[nodes], points[nodes]
            if len(own_child) <= _MOST_SWEPT and n_rows >= _FEWEST_SWEPT:
                _sweep(lanes, own_lane, own_bin, own_child, at)
                for row in range(np.uint64(n_rows)):
                    sums[row] += own_points[at[row]]
                continue
            _walk(lanes, own_lane, own_bin, own_child, reached[:n_rows], walking)
            for row in range(np.uint64(n_rows)):
                sums[row] += own_points[reached[row]]
