"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from treerules.data.batch import Batch
from treerules.data.origin import Origin
from treerules.data.sources.files import File
from treerules.errors import TreerulesError


class ParquetTable:
    """One file. Unless it is `streamed`, it is read as one batch."""

    def __init__(self, file: File, streamed: bool) -> None:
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
            cause = str(error).splitlines()[0]
            raise TreerulesError(f"Cannot read {self._file.label} as Parquet: {cause}") from error

    def batches(self, names: Sequence[str] | None) -> Iterator[Batch]:
        """Every batch but the last has the same number of rows, whichever columns are read."""
        own, first = [self.origin.names[position] for position in self.origin.positions(names)], 1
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
        size = self.origin.batch_rows
        waiting: list[pa.RecordBatch] = []
        for part in parquet.iter_batches(size, columns=names):
            waiting.append(part)
            while sum(map(len, waiting)) >= size:
                table = pa.Table.from_batches(waiting)
                waiting = [rest for rest in table[size:].to_batches() if len(rest)]
                yield table[:size]
        if sum(map(len, waiting)):
            yield pa.Table.from_batches(waiting)
