"""Any table, as a source of batches."""

import os
import zlib
from collections.abc import Collection, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from treerules.data.batch import Batch, BatchSource, held
from treerules.data.options import DEFAULTS, ReadOptions
from treerules.data.sources.database import DatabaseTable
from treerules.data.sources.delimited import Delimited
from treerules.data.sources.excel import ExcelTable
from treerules.data.sources.files import File, find_files, is_path, is_url
from treerules.data.sources.frames import frame_batch
from treerules.errors import TreerulesError
from treerules.feedback import option, progress

_ESTIMATE_BYTES = 1_000_000
_LAYOUT = ("header_row", "no_header", "names", "skip_rows")
# The options that only some sources take.
_OPTIONS = {
    "text": ("separator", "encoding", *_LAYOUT),
    "workbook": ("sheet", *_LAYOUT),
    "parquet": (),
    "database": ("table", "query"),
}
# The module whose `read_file` reads each further format. They all take an encoding.
_READERS = {"arff": "arff", "json": "json_lines"} | dict.fromkeys(
    ("sav", "por", "dta", "sas7bdat", "xport"), "statistical"
)


class _Table(Protocol):
    def batches(self, names: Sequence[str] | None) -> Iterator[Batch]: ...


def open_source(
    data: Any,
    options: ReadOptions,
    expected: Collection[str],
    *,
    streamed: bool = False,
    inputs: Collection[str] = (),
) -> BatchSource:
    """A path, a pattern, `-`, a URL or a table in memory. For `expected` and `inputs`, see `TextTable`."""
    data = fetched(data, options)
    if isinstance(data, DatabaseTable):
        return lambda names: data.batches(names, streamed)
    if not is_path(data):
        return held([frame_batch(data)])
    files = find_files(data)
    for file in (file for file in files if file.format in ("sqlite", "duckdb")):
        raise TreerulesError(
            f"{file.label} is a database. Give it as {file.format}:///{file.path}, with {option('table')}."
        )
    _refuse_idle(options, [file.format for file in files], files[0].label)
    tables = [_table(file, options, expected, streamed, inputs) for file in files]

    def batches(names: Sequence[str] | None) -> Iterator[Batch]:
        for table in tables:
            for batch in [table] if isinstance(table, Batch) else table.batches(names):
                if len(batch):
                    progress(f"Reading {batch.origin.label}: row {batch.rows[-1]:,}")
                yield batch

    return batches


def fetched(data: Any, options: ReadOptions) -> Any:
    """A URL's rows, which can then be read any number of times. Any other data comes back as it is."""
    if not is_url(data):
        return data
    _refuse_idle(options, ["database"], "a database")
    return DatabaseTable(data, options.table, options.query)


def source_name(data: Any, options: ReadOptions) -> str:
    """What a model or a report calls its data: a file's name or a table's, and never a URL."""
    if is_url(data) or isinstance(data, DatabaseTable):
        return options.table or "a query"
    return Path(data).name if isinstance(data, str | os.PathLike) and data != "-" else ""


def _refuse_idle(options: ReadOptions, formats: Collection[str], label: str) -> None:
    taken = {name for format in formats for name in _OPTIONS.get(format, ("encoding",))}
    for name in (name for names in _OPTIONS.values() for name in names):
        if getattr(options, name) and name not in taken:
            raise TreerulesError(f"{option(name)} does not apply to {label}. Leave it out.")


def _table(
    file: File, options: ReadOptions, expected: Collection[str], streamed: bool, inputs: Collection[str]
) -> _Table | Batch:
    if file.format == "parquet":
        from treerules.data.sources.parquet import ParquetTable

        return ParquetTable(file, streamed)
    if file.format in _READERS:
        batch: Batch = import_module(f"{__name__}.{_READERS[file.format]}").read_file(file, options.encoding)
        return batch
    return (ExcelTable if file.format == "workbook" else Delimited)(file, options, expected, inputs)


def estimate_size(data: Any, options: ReadOptions = DEFAULTS) -> tuple[int, int]:
    """About how many rows and columns a source that can be streamed holds, from a little of each file.

    It is exact for Parquet and databases. Whatever is always read whole counts as nothing.
    """
    if isinstance(data, DatabaseTable):
        return data.n_rows, len(data.origin.names)
    n_rows = n_columns = 0
    for file in find_files(data) if is_path(data) else ():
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
