"""What the split kernels search: each column's rows, grouped by node and sorted within it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treerules.model.schema import Flags, Floats, Ints

Words = NDArray[np.uint64]

# An entry is one 64-bit word: above, a key that sorts as the value does; below, the row's number.
# A category's key is its position. Missing values have the highest key, so they end each node.
KEY_SHIFT = np.uint64(32)
ROW_MASK = np.uint64(0xFFFFFFFF)
MISSING_KEY = np.uint64(0xFFFFFFFF)

# C4.5 stops dividing a row among branches once less than this share of it is left in one piece.
# Otherwise the pieces multiply at each level, and a table with many missing values fills any memory.
LIGHT_SHARE = 1 / 32


@dataclass(frozen=True, eq=False)
class Lists:
    """The rows of some open nodes. A "row" may also be the total of many, as an engine counts them.

    Attributes:
        entries: Shape (columns, room).
        starts: Shape (columns, nodes + 1): where each node begins in each column's entries.
        y: By row, a class's position or a number.
        weights: By row; None if one each.
        branch: By row, room for the branch that it takes.
        light: By row, whether it is a piece too small to divide again. Empty unless rows are divided.
    """

    entries: Words
    starts: Ints
    y: NDArray[np.number]
    weights: Floats | None
    branch: Ints
    light: Flags

    @property
    def n_nodes(self) -> int:
        return int(self.starts.shape[1]) - 1


def label_array(y: Floats, n_classes: int) -> NDArray[np.number]:
    """The target in the narrowest type, since kernels read it in random order."""
    if n_classes == 0:
        return np.array(y, np.float64)
    return y.astype(np.uint8 if n_classes <= 256 else np.uint32)
