"""Tables that are already in memory."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from treerules.data.batch import Batch
from treerules.data.origin import Origin
from treerules.errors import TreerulesError

# What messages call a table that is not a file.
IN_MEMORY = "the data"
_MAX_SPARSE_CELLS = 250_000_000


def frame_batch(data: Any) -> Batch:
    """A frame, a dense or sparse array, a mapping of columns, a sequence of rows, or one row as a mapping."""
    pandas = sys.modules.get("pandas")
    if isinstance(data, np.ndarray):
        return _array(data)
    if isinstance(data, pa.Table | pa.RecordBatch):
        return _batch(data.column_names, data.num_rows, data.column)
    if pandas and isinstance(data, pandas.DataFrame):
        return _pandas(data)
    if isinstance(data, Batch):
        return data
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        require_dense_size(math.prod(data.shape), "The sparse matrix")
        return _array(data.toarray())
    if isinstance(data, Mapping):
        return _columns(data)
    if isinstance(data, list | tuple):
        return _rows(data)
    return _other_frame(data)


@lru_cache(maxsize=8)
def unnamed_origin(width: int, numbered: bool = False) -> Origin:
    return Origin(IN_MEMORY, [f"x{position}" for position in range(width)], unnamed=True, numbered=numbered)


def _batch(labels: Sequence[Any], n_rows: int, raw: Callable[[int], Any]) -> Batch:
    unnamed = len(labels) > 0 and list(labels) == list(range(len(labels)))
    origin = unnamed_origin(len(labels), numbered=True) if unnamed else Origin(IN_MEMORY, [*map(str, labels)])
    return Batch(origin, range(1, n_rows + 1), raw)


def _pandas(frame: Any) -> Batch:
    """Straight from pandas, which alone allows columns of mixed objects and names that are not text."""
    labels = frame.columns.tolist()
    # Taking out a column costs as much as copying thousands of cells.
    if len(frame) < 10_000 and {*frame.dtypes} in ({np.dtype(np.float32)}, {np.dtype(np.float64)}):
        matrix = frame.to_numpy()
        return replace(_batch(labels, len(frame), matrix.T.__getitem__), matrix=matrix)
    return _batch(labels, len(frame), lambda position: frame[labels[position]])


def _array(array: Any) -> Batch:
    if array.dtype.names:
        return _columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise TreerulesError(
            f"Expected a 2-D array of rows and columns, not one of shape {array.shape}. "
            "Reshape your data: array.reshape(1, -1) is one row, and array.reshape(-1, 1) one column."
        )
    masked = isinstance(array, np.ma.MaskedArray)
    if not masked:
        array = np.asarray(array, np.float64 if array.dtype.kind == "f" and array.itemsize != 4 else None)
    matrix = array if array.dtype in (np.float32, np.float64) and not masked else None
    return Batch(unnamed_origin(array.shape[1]), range(1, len(array) + 1), array.T.__getitem__, matrix)


def require_dense_size(n_cells: int, label: str) -> None:
    """Refuse sparse data that would be too large with its zeros written out."""
    if n_cells > _MAX_SPARSE_CELLS:
        raise TreerulesError(
            f"{label} has {n_cells:,} cells, and the most is {_MAX_SPARSE_CELLS:,}. "
            "Give fewer rows at a time, or give categories as they are, with no one-hot encoding."
        )


def is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | pa.Scalar)


def _columns(data: Mapping[Any, Any]) -> Batch:
    if not all(map(is_column, data.values())) or not data:
        if data and sum(map(is_column, data.values())) > len(data) / 2:
            name = next(name for name, value in data.items() if not is_column(value))
            raise TreerulesError(f'"{name}" is one value among columns. Give a list of values for it too.')
        return _rows([data])
    (first, n_rows), *others = ((name, len(column)) for name, column in data.items())
    for name, length in others:
        if length != n_rows:
            raise TreerulesError(f'Column "{name}" has {length:,} values, but "{first}" has {n_rows:,}.')
    return _batch(list(data), n_rows, list(data.values()).__getitem__)


def _rows(rows: Sequence[Any]) -> Batch:
    if all(isinstance(row, Mapping) for row in rows):
        names = list({name: None for row in rows for name in row})
        return _batch(names, len(rows), lambda position: [row.get(names[position]) for row in rows])
    if not all(map(is_column, rows)) or len(set(map(len, rows))) > 1:
        raise TreerulesError(
            "Give the rows as mappings from column name to value, or as lists of one length."
        )
    origin = unnamed_origin(len(rows[0])) if len(rows[0]) else Origin(IN_MEMORY, [])
    return Batch(origin, range(1, len(rows) + 1), lambda position: [row[position] for row in rows])


def _other_frame(data: Any) -> Batch:
    import narwhals as nw

    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.NarwhalsError as error:
        raise TreerulesError(f"Cannot read the data frame: {error}") from error
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        names = frame.columns
        return _batch(names, len(frame), lambda position: frame.get_column(names[position]).to_native())
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return frame_batch(pa.table(data))
    if hasattr(data, "__array__"):
        return _array(np.asarray(data))
    raise TreerulesError(
        f"Cannot read a table from a {type(data).__name__}. Give a path, a data frame, a 2-D array, "
        "a mapping of columns or a list of rows."
    )
