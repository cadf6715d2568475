"""What training asks of an engine: to run a count over all the rows, and add up the parts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from treerules.model.schema import Floats, Ints, Schema
from treerules.model.table import Dataset


class Cells(NamedTuple):
    """Values by key. Whole numbers are added and floats are maximised, so order cannot change a result."""

    keys: Ints
    values: NDArray[Any]

    @staticmethod
    def of(dense: NDArray[Any]) -> "Cells":
        flat = dense.ravel()
        keys = np.flatnonzero(flat != _nothing(flat))
        return Cells(keys, flat[keys])

    def dense(self, *shape: int) -> NDArray[Any]:
        flat = np.full(int(np.prod(shape)), _nothing(self.values), self.values.dtype)
        flat[self.keys] = self.values
        return flat.reshape(shape)


def _nothing(values: NDArray[Any]) -> float:
    return -np.inf if values.dtype.kind == "f" else 0


def combined(parts: Iterable[Cells]) -> Cells:
    keys, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys, kind="stable")
    keys, first = np.unique(keys[order], return_index=True)
    operation = np.maximum if values.dtype.kind == "f" else np.add
    return Cells(keys, operation.reduceat(values[order], first) if len(keys) else values)


@dataclass(frozen=True, eq=False)
class Block:
    """Rows as an engine keeps them between passes.

    Attributes:
        bins: Shape (rows, columns).
        held: Shape (2, rows): how much of each row is held out for pruning and for scoring, out of `WHOLE`.
    """

    bins: Ints
    y: NDArray[np.number]
    weights: Floats | None
    held: Ints

    WHOLE = 60_000

    def pack(self) -> bytes:
        """The arrays end to end, after a header with their size and types. Nothing is pickled."""
        arrays = (self.bins, self.y, np.zeros(0) if self.weights is None else self.weights, self.held)
        header = np.array([*self.bins.shape, *(ord(array.dtype.char) for array in arrays), len(arrays[2])])
        return b"".join(
            part
            for array in (header, *arrays)
            for part in (np.ascontiguousarray(array).data, bytes(-array.nbytes % 8))
        )

    @staticmethod
    def unpack(packed: Any) -> "Block":
        n_rows, n_columns, *types, n_weights = np.frombuffer(packed, np.int64, 7).tolist()
        arrays, offset = [], 7 * 8
        for code, size in zip(types, (n_rows * n_columns, n_rows, n_weights, 2 * n_rows), strict=True):
            arrays.append(np.frombuffer(packed, chr(code), size, offset))
            offset += arrays[-1].nbytes + -arrays[-1].nbytes % 8
        bins, y, weights, held = arrays
        return Block(
            bins.reshape(n_rows, n_columns), y, weights if n_weights else None, held.reshape(2, n_rows)
        )


class Engine(Protocol):
    """A count is a function of any share of the rows, and gives the same number of `Cells` for each."""

    @property
    def schema(self) -> Schema: ...

    @property
    def n_rows(self) -> int: ...

    def count_rows(self, count: Callable[[Iterator[Dataset]], list[Cells]]) -> list[Cells]: ...

    def keep_blocks(self, encode: Callable[[Dataset], Block]) -> None: ...

    def count_blocks(self, count: Callable[[Iterator[Block]], list[Cells]]) -> list[Cells]: ...
