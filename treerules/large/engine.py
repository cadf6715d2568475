"""What training asks of an engine: to run a count over all the rows, and add up the parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from treerules.model.schema import Floats, Ints, Schema
from treerules.model.table import Dataset


class SparseArray(NamedTuple):
    """Values by key. Whole numbers are added and floats are maximised, so order cannot change a result."""

    keys: Ints
    values: NDArray[Any]

    @staticmethod
    def of(dense: NDArray[Any]) -> "SparseArray":
        flat = dense.ravel()
        keys = np.flatnonzero(flat != _nothing(flat))
        return SparseArray(keys, flat[keys])

    def dense(self, *shape: int) -> NDArray[Any]:
        flat = np.full(int(np.prod(shape)), _nothing(self.values), self.values.dtype)
        flat[self.keys] = self.values
        return flat.reshape(shape)


def _nothing(values: NDArray[Any]) -> float:
    return -np.inf if values.dtype.kind == "f" else 0


def combined(parts: Iterable[SparseArray]) -> SparseArray:
    keys, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    first = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    operation = np.maximum if values.dtype.kind == "f" else np.add
    return SparseArray(keys[first], operation.reduceat(values[order], first) if len(keys) else values)


def added(results: Iterable[list[SparseArray]]) -> list[SparseArray]:
    """The total of what a count gave for each share of the rows."""
    return [combined(parts) for parts in zip(*results, strict=True)]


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
        weights = np.zeros(0) if self.weights is None else self.weights
        return packed([self.bins, self.y, weights, self.held])

    @staticmethod
    def unpack(content: Any) -> "Block":
        bins, y, weights, held = unpacked(content)
        return Block(bins.reshape(len(y), -1), y, weights if len(weights) else None, held.reshape(2, -1))


def packed(arrays: Sequence[NDArray[Any]]) -> bytes:
    """Arrays end to end, after a header with their number, sizes and types. Nothing is pickled."""
    header = np.array(
        [len(arrays), *(n for array in arrays for n in (array.size, ord(array.dtype.char)))], np.int64
    )
    parts = ((np.ascontiguousarray(array).data, bytes(-array.nbytes % 8)) for array in (header, *arrays))
    return b"".join(chain.from_iterable(parts))


def unpacked(content: Any) -> list[NDArray[Any]]:
    """The same arrays, flat, as views of `content`."""
    header = np.frombuffer(content, np.int64, 1 + 2 * int(np.frombuffer(content, np.int64, 1)[0]))
    arrays, offset = [], header.nbytes
    for size, code in header[1:].reshape(-1, 2).tolist():
        arrays.append(np.frombuffer(content, chr(code), size, offset))
        offset += arrays[-1].nbytes + -arrays[-1].nbytes % 8
    return arrays


class Engine(Protocol):
    """A count is a function of any share of the rows, and gives the same number of `SparseArray` for each."""

    @property
    def schema(self) -> Schema: ...

    @property
    def n_rows(self) -> int: ...

    @property
    def total_weight(self) -> float: ...

    def count_rows(self, count: Callable[[Iterator[Dataset]], list[SparseArray]]) -> list[SparseArray]: ...

    def keep_blocks(self, encode: Callable[[Dataset], Block]) -> None:
        """Keep these blocks for `count_blocks`, in place of any earlier ones."""

    def count_blocks(self, count: Callable[[Iterator[Block]], list[SparseArray]]) -> list[SparseArray]: ...
