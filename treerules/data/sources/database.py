"""A table or a query of a database."""

import tempfile
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

import pyarrow as pa

from treerules.data import arrow
from treerules.data.batch import Batch
from treerules.data.origin import Origin
from treerules.errors import TreerulesError
from treerules.feedback import option, progress
from treerules.model.record import SourceTable

# Past this many bytes, the rows wait on disk.
_IN_MEMORY = 64_000_000


class DatabaseTable:
    """The rows of one read-only transaction, so that every pass over them sees the same.

    They are streamed into a temporary file that has no name, and so vanishes however the process ends.
    """

    def __init__(self, url: str, table: str | None, query: str | None) -> None:
        if url.strip().lower().startswith(("http", "ftp", "s3:", "gs:", "file:")):
            raise TreerulesError("Only a database is read by its URL. Download the file, and give its path.")
        if not (table or query):
            raise TreerulesError(
                f"Say which rows of the database to read, with {option('table')} or {option('query')}."
            )
        self.n_rows = 0
        self.source_table: SourceTable | None = None
        self._spool = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self._ends = [0]
        self._schemas: dict[pa.Schema, None] = {}
        label = f"table {table}" if table else "the query"
        self.origin = Origin(label, self._fetch(url, table, query, label))
        self._types = [
            _common_type(types) for types in zip(*(each.types for each in self._schemas), strict=True)
        ]

    def _fetch(self, url: str, table: str | None, query: str | None, label: str) -> Sequence[str]:
        from treerules.databases import connected

        with connected(url) as database:
            try:
                sql = (query or "").strip().rstrip("; \t\r\n") or database.select_all(
                    database.dialect.table(table or "")
                )
                with closing(database.read(sql)) as batches:
                    for names, columns in batches:  # noqa: B007
                        self._keep(columns)
                        progress(f"Reading {label}: row {self.n_rows:,}")
                if table:
                    self.source_table = SourceTable(database.dialect.name, table, database.describe(table))
                return names
            except TreerulesError:
                raise
            except Exception as error:  # Each driver has errors of its own.
                failure = database.explained(error)
        raise TreerulesError(f"Cannot read {label}: {failure}")

    def _keep(self, columns: Sequence[Any]) -> None:
        arrays = [arrow.from_values(each) if isinstance(each, list) else each for each in columns]
        table = pa.table(arrays, names=[str(position) for position in range(len(arrays))])
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
            writer.write_table(table)
        self._ends.append(self._ends[-1] + self._spool.write(sink.getvalue()))
        self._schemas[table.schema] = None
        self.n_rows += len(table)

    def batches(self, names: Sequence[str] | None, streamed: bool) -> Iterator[Batch]:
        """Unless they are `streamed`, the rows are one batch."""
        positions, first = self.origin.positions(names), 1
        waiting: list[list[Any]] = []
        for start, end in zip(self._ends, self._ends[1:], strict=False):
            self._spool.seek(start)
            table = pa.ipc.open_stream(arrow.owned_buffer(self._spool.read(end - start))).read_all()
            waiting.append([_as_type(table[position], self._types[position]) for position in positions])
            n_rows = sum(len(columns[0]) for columns in waiting)
            if end == self._ends[-1] or (streamed and n_rows >= self.origin.batch_rows):
                columns = {
                    position: pa.chunked_array(
                        [chunk for part in parts for chunk in part.chunks], self._types[position]
                    )
                    for position, parts in zip(positions, zip(*waiting, strict=True), strict=True)
                }
                yield Batch(self.origin, range(first, first + n_rows), columns.__getitem__)
                first, waiting = first + n_rows, []


def _common_type(found: Collection[pa.DataType]) -> pa.DataType:
    """The type that holds every batch of a column. Drivers give values, and SQLite mixes their types."""
    types = [each for each in dict.fromkeys(found) if each != pa.null()] or [arrow.TEXT]
    if pa.types.is_dictionary(types[0]):
        return pa.dictionary(pa.int32(), arrow.TEXT)
    with suppress(pa.ArrowException):
        return pa.unify_schemas(
            [pa.schema([("", each)]) for each in types], promote_options="permissive"
        ).types[0]
    return arrow.TEXT


def _as_type(column: pa.ChunkedArray, wanted: pa.DataType) -> pa.ChunkedArray:
    if pa.types.is_decimal(column.type) and not pa.types.is_decimal(wanted):
        # Arrow's direct cast is not correctly rounded.
        column = column.cast(arrow.TEXT)
    return column.cast(wanted, safe=False)
