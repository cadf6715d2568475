"""Parquet files."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treerules.data.batch import Batch
from treerules.data.origin import Origin
from treerules.data.sources.files import File
from treerules.errors import TreerulesError

# A streamed batch has about this many cells, counted over all of the file's columns.
BATCH_CELLS = 8_000_000


class ParquetTable:
    """One file. `streamed` is as `sources.Streaming` describes."""

    def __init__(self, file: File, streamed: str | None) -> None:
        self._file, self._streamed = file, streamed
        with self._opened() as parquet:
            self._schema, self.n_rows = parquet.schema_arrow, parquet.metadata.num_rows
        # The index that pandas stores beside a filtered frame is no column of the user's.
        names = [name for name in self._schema.names if not name.startswith("__index_level_")]
        self.origin = Origin(file.label, names)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self._file.path, buffer_size=1 << 18, pre_buffer=False) as parquet:
                yield parquet
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: Exception) -> TreerulesError:
        return TreerulesError(f"Cannot read {self._file.label} as Parquet: {str(error).splitlines()[0]}")

    def batches(self, names: Sequence[str] | None) -> Iterator[Batch]:
        """Every batch but the last has the same number of rows, whichever columns are read."""
        own = self.origin.names
        if names is not None:
            positions = {self.origin.find(name, names) for name in names}
            own = [name for position, name in enumerate(own) if position in positions] or own[:1]
        first = 1
        with self._opened() as parquet:
            for table in self._tables(parquet, own) if self.n_rows else [self._schema.empty_table()]:
                table.validate(full=True)
                yield self._batch(table, first)
                first += table.num_rows

    def _batch(self, table: pa.Table, first: int) -> Batch:
        rows = range(first, first + table.num_rows)
        return Batch(self.origin, rows, lambda position: table.column(self.origin.names[position]))

    def _tables(self, parquet: pq.ParquetFile, names: Sequence[str]) -> Iterator[pa.Table]:
        if not self._streamed:
            yield parquet.read(names)
            return
        size = max(BATCH_CELLS // max(len(self.origin.names), 8), 1)
        waiting: list[pa.RecordBatch] = []
        for part in (
            self._by_duckdb(names, size) if self._suits_duckdb else parquet.iter_batches(size, columns=names)
        ):
            waiting.append(part)
            while sum(map(len, waiting)) >= size:
                table = pa.Table.from_batches(waiting)
                waiting = [rest for rest in table[size:].to_batches() if len(rest)]
                yield table[:size]
        if sum(map(len, waiting)):
            yield pa.Table.from_batches(waiting)

    @property
    def _suits_duckdb(self) -> bool:
        """DuckDB renames columns whose names differ only in case, and has no type for one of all nulls."""
        names = {name.casefold() for name in self._schema.names if name}
        return (
            self._streamed == "duckdb"
            and len(names) == len(self._schema)
            and pa.null() not in self._schema.types
        )

    def _by_duckdb(self, names: Sequence[str], size: int) -> Iterator[pa.RecordBatch]:
        import duckdb

        listing = ", ".join('"' + name.replace('"', '""') + '"' for name in names)
        settings = {
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": "",
        }
        try:
            with duckdb.connect(config=settings) as connection:  # type: ignore[arg-type]
                connection.execute("SET enable_progress_bar = false")
                path = glob.escape(str(self._file.path.absolute()))
                rows = connection.read_parquet(path, hive_partitioning=False).project(listing)
                for part in rows.to_arrow_reader(size):
                    columns = [self._as_stored(part.column(place), name) for place, name in enumerate(names)]
                    yield pa.RecordBatch.from_arrays(columns, names=list(names))
        except duckdb.Error as error:
            raise self._unreadable(error) from error

    def _as_stored(self, column: pa.Array, name: str) -> pa.Array:
        """DuckDB forgets that a column is categorical."""
        return (
            pc.dictionary_encode(column) if pa.types.is_dictionary(self._schema.field(name).type) else column
        )
