"""The interface of an engine, which counts rows that do not fit in memory, and the arrays that it passes."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from treerules.data import arrow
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
    """Arrays as one row of lists in Arrow's IPC format. Nothing is pickled."""
    flat = (arrow.from_numpy(array.ravel()) for array in arrays)
    lists = [pa.LargeListArray.from_arrays(arrow.from_numpy(np.array([0, len(each)])), each) for each in flat]
    batch, sink = pa.record_batch(lists, [array.dtype.str for array in arrays]), io.BytesIO()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def unpacked(content: Any) -> list[NDArray[Any]]:
    """The same arrays, flat, as views of `content`."""
    batch = pa.ipc.open_stream(content).read_next_batch()
    return [
        arrow.view(each.values, dtype) for each, dtype in zip(batch.columns, batch.schema.names, strict=True)
    ]


class Engine(Protocol):
    """Runs a counting function on each partition of the rows, and adds up the arrays that it returns."""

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
