"""DuckDB."""

from collections.abc import Generator, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from treerules.databases.base import BATCH_ROWS, SCRATCH, Database, ResultBatch, Rows, ValueRows
from treerules.model.schema import Kind

if TYPE_CHECKING:
    import pyarrow as pa


# Arrow has no plain form of these types.
_AS_TEXT = ("interval", "uuid", "time with time zone")


class DuckDB(Database):
    def connect(self) -> None:
        import duckdb

        path = self._file()
        settings: Any = {"autoinstall_known_extensions": False}
        self.connection = duckdb.connect(path or ":memory:", read_only=path is not None, config=settings)

    def confine(self) -> None:
        self.connection.execute("SET enable_external_access = false; SET lock_configuration = true")

    def column_types(self, table: str) -> dict[str, str]:
        collation = " COLLATE any" * self._has_collations()
        return {
            name: declared + collation * (declared == "VARCHAR") + " NOT NULL" * (nullable == "NO")
            for name, declared, nullable, *_ in self._rows(f"DESCRIBE {table}")
        }

    def exactly(self, column: str, declared: str) -> str:
        return f"{column}::VARCHAR" if declared.lower().removesuffix(" not null") in _AS_TEXT else column

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        self.connection.register(SCRATCH, _arrow(columns, rows))

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        for batch in self.connection.sql(sql).to_arrow_reader(BATCH_ROWS):
            yield batch.to_pydict()

    def read(self, sql: str) -> Generator[Rows, None, None]:
        if [statement.type.name for statement in self.connection.extract_statements(sql)] != ["SELECT"]:
            raise ValueError("give one SELECT")
        result = self.connection.sql(sql)
        columns = (self.exactly(f"#{place}", kind.id) for place, kind in enumerate(result.types, 1))
        reader = result.project(", ".join(columns)).to_arrow_reader(10 * BATCH_ROWS)
        yield result.columns, reader.schema.empty_table().columns
        yield from ((result.columns, batch.columns) for batch in reader)


def _arrow(columns: Mapping[str, Kind], rows: ValueRows) -> "pa.Table":
    import pyarrow as pa

    times = (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.duration("us"))
    types = dict(zip(Kind, (pa.float64(), *times, pa.string(), pa.int64(), pa.bool_()), strict=True))
    arrays = [pa.array([row[i] for row in rows], types[kind]) for i, kind in enumerate(columns.values())]
    return pa.table(arrays, names=list(columns))
