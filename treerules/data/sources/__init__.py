"""Any table, as a source of batches."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from treerules.data.batch import Batch, BatchSource, held
from treerules.data.options import DEFAULTS, ReadOptions
from treerules.data.sources.delimited import Delimited, TextTable
from treerules.data.sources.excel import ExcelTable
from treerules.data.sources.files import File, find_files, is_path
from treerules.data.sources.frames import frame_batch
from treerules.errors import TreerulesError
from treerules.feedback import option, progress

if TYPE_CHECKING:
    from treerules.data.sources.parquet import ParquetTable

_ESTIMATE_BYTES = 1_000_000
_WRITTEN_OPTIONS = ("separator", "encoding", "header_row", "no_header", "names", "skip_rows", "sheet")
_IDLE_OPTIONS = {"text": ("sheet",), "workbook": ("separator", "encoding"), "parquet": _WRITTEN_OPTIONS}


def open_source(
    data: Any,
    options: ReadOptions,
    expected: Collection[str],
    *,
    streamed: bool = False,
    inputs: Collection[str] = (),
) -> BatchSource:
    """A path, a pattern, `-` or a table in memory. For `expected` and `inputs`, see `TextTable`."""
    if not is_path(data):
        return held([frame_batch(data)])
    files = find_files(data)
    for name in _WRITTEN_OPTIONS:
        if getattr(options, name) and all(name in _IDLE_OPTIONS[file.format] for file in files):
            raise TreerulesError(f"{option(name)} does not apply to {files[0].label}. Leave it out.")
    tables = [_table(file, options, expected, streamed, inputs) for file in files]

    def batches(names: Sequence[str] | None) -> Iterator[Batch]:
        for table in tables:
            for batch in table.batches() if isinstance(table, TextTable) else table.batches(names):
                if len(batch):
                    progress(f"Reading {batch.origin.label}: row {batch.rows[-1]:,}")
                yield batch

    return batches


def _table(
    file: File, options: ReadOptions, expected: Collection[str], streamed: bool, inputs: Collection[str]
) -> "TextTable | ParquetTable":
    if file.format == "parquet":
        from treerules.data.sources.parquet import ParquetTable

        return ParquetTable(file, streamed)
    return (ExcelTable if file.format == "workbook" else Delimited)(file, options, expected, inputs)


def estimate_size(data: Any, options: ReadOptions = DEFAULTS) -> tuple[int, int]:
    """About how many rows and columns the files of a path or pattern hold, from a little of each.

    It is exact for Parquet. A workbook is always read whole, and counts as nothing.
    """
    n_rows = n_columns = 0
    for file in find_files(data):
        if file.format == "parquet":
            from treerules.data.sources.parquet import ParquetTable

            table = ParquetTable(file, False)
            n_rows, n_columns = n_rows + table.n_rows, max(n_columns, len(table.origin.names))
        elif file.format == "text":
            rows, columns = _text_size(file, options)
            n_rows, n_columns = n_rows + rows, max(n_columns, columns)
    return n_rows, n_columns


def _text_size(file: File, options: ReadOptions) -> tuple[int, int]:
    with file.binary() as stream:
        sample = stream.read(_ESTIMATE_BYTES)
        packed = len(zlib.compress(sample)) if hasattr(stream, "fileobj") else len(sample)
    n_lines = max(sample.count(b"\n"), sample.count(b"\r"), 1)
    n_separators = max(sample.count(separator.encode()) for separator in options.separator or "\t;|,")
    scale = file.path.stat().st_size / packed if len(sample) == _ESTIMATE_BYTES else 1
    return round(n_lines * scale), round(n_separators / n_lines) + 1
