"""Between Arrow and NumPy by way of buffers. pyarrow's own conversions import pandas, which is slow."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from treerules.model.schema import Flags, value_text

TEXT = pa.large_string()
# Arrow compiles a pattern anew for each call, so Python is the quicker for up to this many texts.
FEW_TEXTS = 100


def whole(array: Any) -> pa.Array:
    """A column as one array, copied only if it has several chunks."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 0:
        return pa.nulls(0, array.type)
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def view(array: pa.Array, dtype: DTypeLike) -> NDArray[Any]:
    """The values of a fixed-width array. Those of its nulls are arbitrary."""
    if len(array) == 0:
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def flags(array: pa.Array) -> Flags:
    """A boolean array, with False for null."""
    values: Flags = view(pc.cast(array, pa.uint8()), np.bool_)
    return values & flags(array.is_valid()) if array.null_count else values


def nulls(array: pa.Array) -> Flags | None:
    return flags(array.is_null()) if array.null_count else None


def from_numpy(values: NDArray[Any], present: Flags | None = None) -> pa.Array:
    """An array of numbers or booleans."""
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if present is None else _bits(present)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def owned_buffer(content: bytes) -> pa.Buffer:
    """A copy that Arrow's threads can free. Freeing Python's own bytes while it exits aborts the process."""
    buffer = pa.allocate_buffer(len(content))
    memoryview(buffer).cast("B")[:] = content
    return buffer


def _bits(values: Flags) -> pa.Buffer:
    return pa.py_buffer(np.packbits(values, bitorder="little"))


def from_texts(texts: Sequence[str]) -> pa.Array:
    """An array of text, with null for empty text."""
    encoded = [text.encode(errors="replace") for text in texts]
    lengths = np.array([0, *map(len, encoded)], np.int64)
    buffers = [_bits(lengths[1:] > 0), pa.py_buffer(lengths.cumsum()), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(TEXT, len(encoded), buffers)


def from_values(values: list[Any]) -> pa.Array:
    """Python's values in the type that holds them all, or else as text."""
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        return pa.array(values)
    return from_texts(["" if value is None else value_text(value) for value in values])


def text_bytes(array: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Where each text of a `TEXT` array starts and the last one ends, and the bytes that this counts in."""
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * 8)
    return starts - starts[0], np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def shapes(array: pa.Array) -> tuple[pa.Array, NDArray[np.int32]]:
    """The different texts once each digit but 0 is a 1, and the position of each text among those.

    A million numbers have a few hundred shapes, so a pattern is much sooner tried on these.
    """
    starts, data = text_bytes(array)
    encoded = pc.dictionary_encode(
        _texts(starts, np.where(data - np.uint8(ord("1")) < 9, np.uint8(ord("1")), data))
    )
    return encoded.dictionary, view(encoded.indices, np.int32)


def parts(array: pa.Array, spans: NDArray[np.integer]) -> pa.Array:
    """The part of each text that lies between the two byte positions in its row of `spans`."""
    starts, data = text_bytes(array)
    with_gaps = _texts(np.append((starts[:-1, None] + spans).ravel(), starts[-1]), data)
    return selected(with_gaps, np.arange(len(with_gaps)) % 2 == 0)


def _texts(starts: NDArray[np.int64], data: NDArray[np.uint8]) -> pa.Array:
    return pa.Array.from_buffers(TEXT, len(starts) - 1, [None, pa.py_buffer(starts), pa.py_buffer(data)])


def matches_shape(array: pa.Array, pattern: str) -> Flags:
    """As `matches`, for a pattern that treats the digits 1 to 9 alike."""
    if len(array) <= FEW_TEXTS:
        return matches(array, pattern)
    distinct, places = shapes(array)
    return matches(distinct, pattern)[places]


def matches(array: pa.Array, pattern: str) -> Flags:
    """Which texts match the whole pattern, in any letter case. It must suit both RE2 and Python."""
    if len(array) <= FEW_TEXTS:
        return np.array([text_matches(text, pattern) for text in array.to_pylist()], bool)
    return flags(pc.match_substring_regex(array, f"^(?:{pattern})$", ignore_case=True))


def text_matches(text: str, pattern: str) -> bool:
    return re.fullmatch(pattern, text.lower(), re.IGNORECASE | re.ASCII) is not None


def selected(array: pa.Array, rows: Flags) -> pa.Array:
    return array if rows.all() else pc.filter(array, from_numpy(rows))
