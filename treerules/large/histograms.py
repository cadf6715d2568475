"""One pass over the rows: their weight by open node, column, bin and class."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.large.engine import Block, SparseArray
from treerules.learn.tree.lists import LIGHT_SHARE
from treerules.model.schema import Floats, Ints
from treerules.model.tree import TreeArrays
from treerules.parallel import kernel


class Router(NamedTuple):
    """The tree so far, by node. Here a threshold is the first bin of branch 1.

    Attributes:
        share: The node's share of those rows of its parent that are spread.
        slot: An open node's place in this pass; -1 for any other.
    """

    tree: TreeArrays
    share: Floats
    slot: Ints


class HistogramLayout(NamedTuple):
    """How a histogram is laid out and scaled.

    Sums are whole numbers of `1 / scale`, so they do not depend on the order of addition.

    Attributes:
        starts: Where each column's bins begin. Two more follow them, for missing values and light pieces.
        n_classes: 0 in regression, where a cell has a weight and a sum of `(y - center) / radius`.
        low, high: The range that a number target is capped to.
    """

    starts: Ints
    n_classes: int
    scale: float
    low: float
    high: float
    spread: bool

    @property
    def center(self) -> float:
        return self.low / 2 + self.high / 2

    @property
    def radius(self) -> float:
        """A power of two. Every target is within it of `center`."""
        return float(2.0 ** np.ceil(np.log2(max(self.high - self.center, 1e-300))))

    def targets(self, y: NDArray[np.number]) -> NDArray[np.number]:
        return y if self.n_classes else np.clip(y, self.low, self.high)

    def shape(self, n_nodes: int) -> tuple[int, int, int]:
        return n_nodes, int(self.starts[-1]), self.n_classes or 2


def count_cells(
    router: Router, layout: HistogramLayout, weigh: Callable[[Block], Floats], blocks: Iterator[Block]
) -> list[SparseArray]:
    """The sums of each cell and, in regression, the highest of its targets and of their negatives."""
    shape = layout.shape(int(router.slot.max()) + 1)
    sums, peaks = np.zeros(shape, np.int64), np.full((0, 0, 0) if layout.n_classes else shape, -np.inf)
    for block in blocks:
        _add_rows(
            block.bins,
            layout.targets(block.y),
            weigh(block),
            router,
            layout,
            layout.center,
            layout.radius,
            sums,
            peaks,
        )
    return [SparseArray.of(sums), SparseArray.of(peaks)]


@kernel
def _add_rows(
    bins: Ints,
    y: NDArray[np.number],
    weights: Floats,
    router: Router,
    layout: HistogramLayout,
    center: float,
    radius: float,
    sums: Ints,
    peaks: Floats,
) -> None:
    (column, cut, missing, route_start, routes, first_child, n_children), shares, slots = router
    starts, n_classes, scale, _, _, spread = layout
    waiting, waiting_share = np.empty(len(column), np.int64), np.empty(len(column))
    for row in range(len(weights)):
        waiting[0], waiting_share[0], n_waiting = 0, 1.0, np.int64(weights[row] > 0)
        while n_waiting:
            n_waiting -= 1
            node, share = np.uint64(waiting[n_waiting]), waiting_share[n_waiting]
            divides = spread and share >= LIGHT_SHARE
            while column[node] >= 0:
                tested = np.uint64(column[node])
                bin = np.int64(bins[row, tested])
                if bin != starts[tested + np.uint64(1)] - starts[tested] - 2:
                    side = bin >= cut[node] if route_start[node] < 0 else routes[route_start[node] + bin]
                elif divides:
                    for child in range(first_child[node], first_child[node] + n_children[node]):
                        waiting[n_waiting], waiting_share[n_waiting] = child, share * shares[child]
                        n_waiting += 1
                    break
                else:
                    side = missing[node]
                node = np.uint64(first_child[node] + side)
            if slots[node] < 0:
                continue
            slot, mass = np.uint64(slots[node]), weights[row] * share * scale
            weight, label = np.int64(mass + 0.5), np.uint64(y[row] if n_classes else 0)
            amount = 0 if n_classes else np.int64(np.rint(mass * (y[row] - center) / radius))
            for position in range(bins.shape[1]):
                cell = np.uint64(starts[position] + bins[row, position])
                if spread and not divides and cell == starts[position + 1] - 2:
                    cell += np.uint64(1)
                sums[slot, cell, label] += weight
                if not n_classes:
                    sums[slot, cell, 1] += amount
                    peaks[slot, cell, 0] = max(peaks[slot, cell, 0], y[row])
                    peaks[slot, cell, 1] = max(peaks[slot, cell, 1], -np.float64(y[row]))
