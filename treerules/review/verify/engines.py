"""The SQL engines that `verify` can run. Each loads rows into a temporary table and runs queries."""

import math
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from treerules.errors import TreerulesError
from treerules.export.sql.dialects import Dialect, find_dialect
from treerules.model.schema import Kind
from treerules.review.verify.addresses import Address, bad_address, parse_address

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_ROWS = 20_000
# The name of the temporary table.
SCRATCH = "treerules_rows"

ResultBatch = dict[str, list[Any]]
ValueRows = Sequence[Sequence[Any]]


def _types(*names: str) -> Mapping[Kind, str]:
    """In the order of `Kind`: number, date, timestamp, timestamp utc, text, integer, boolean."""
    return dict(zip(Kind, names, strict=True))


class Database(ABC):
    """A connection. Only `load` writes, and only to a temporary table."""

    types: ClassVar[Mapping[Kind, str]]
    # Whether a query can be kept away from this machine's files.
    confined: ClassVar[bool] = True
    connection: Any

    def __init__(self, dialect: Dialect, address: Address) -> None:
        self.dialect, self.address = dialect, address

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        """Replace the temporary table. `columns` has the names unquoted."""

    @abstractmethod
    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        """A query's result by column, some rows at a time."""

    def column_types(self, table: str) -> dict[str, str]:
        batches = self.fetch(f"DESCRIBE {table}")
        return {
            name: declared for batch in batches for name, declared, *_ in zip(*batch.values(), strict=True)
        }

    def exactly(self, column: str, declared: str) -> str:
        """What to select so that the client gets the column's very value."""
        return column

    def holds(self, value: object) -> bool:
        """Whether a table can store the value."""
        return True

    def confine(self) -> None:  # noqa: B027
        """Take away access to files, before a user's own SQL runs."""

    def close(self) -> None:
        self.connection.close()

    def explained(self, error: BaseException) -> str:
        """The first line of a driver's error, with no password in it."""
        lines = self.address.scrubbed(str(error)).strip().splitlines()
        return lines[0][:400] if lines else type(error).__name__

    def _definition(self, columns: Mapping[str, Kind]) -> str:
        return ", ".join(f"{self.dialect.quote(name)} {self.types[kind]}" for name, kind in columns.items())

    def _file(self) -> Path | None:
        path = Path(self.address.database) if self.address.database else None
        if path and not path.is_file():
            raise TreerulesError(
                f"There is no database file {path}. A full path takes four slashes: {self.dialect.name}:////"
            )
        return path


def _driver(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise TreerulesError(
            f'This engine needs a driver. In a clone of treerules, run: pip install ".[{extra}]"'
        ) from None


def _cursor_batches(cursor: Any) -> Iterator[ResultBatch]:
    while rows := cursor.fetchmany(BATCH_ROWS):
        columns = zip(cursor.description, zip(*rows, strict=True), strict=True)
        yield {description[0]: list(values) for description, values in columns}


def _arrow(columns: Mapping[str, Kind], rows: ValueRows) -> "pa.Table":
    import pyarrow as pa

    times = (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"))
    types = dict(zip(Kind, (pa.float64(), *times, pa.string(), pa.int64(), pa.bool_()), strict=True))
    arrays = [pa.array([row[i] for row in rows], types[kind]) for i, kind in enumerate(columns.values())]
    return pa.table(arrays, names=list(columns))


class SQLite(Database):
    types = _types("REAL", "TEXT", "TEXT", "TEXT", "TEXT", "INTEGER", "INTEGER")

    def connect(self) -> None:
        path = self._file()
        self.connection = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode=ro" if path else ":memory:", uri=True
        )
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        self.connection.execute(f"DROP TABLE IF EXISTS temp.{SCRATCH}")
        self.connection.execute(f"CREATE TEMPORARY TABLE {SCRATCH} ({self._definition(columns)})")
        cells = ([value.isoformat() if isinstance(value, date) else value for value in row] for row in rows)
        self.connection.executemany(f"INSERT INTO {SCRATCH} VALUES ({', '.join('?' * len(columns))})", cells)

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        return _cursor_batches(self.connection.execute(sql))

    def column_types(self, table: str) -> dict[str, str]:
        self.connection.execute(f"CREATE TEMPORARY VIEW treerules_types AS SELECT * FROM {table}")
        described = self.connection.execute("PRAGMA table_xinfo(treerules_types)")
        return {name: declared for _, name, declared, *_ in described}


class DuckDB(Database):
    def connect(self) -> None:
        import duckdb

        path = self._file()
        settings: Any = {"autoinstall_known_extensions": False}
        self.connection = duckdb.connect(path or ":memory:", read_only=path is not None, config=settings)

    def confine(self) -> None:
        self.connection.execute("SET enable_external_access = false; SET lock_configuration = true")

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        self.connection.register(SCRATCH, _arrow(columns, rows))

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        for batch in self.connection.sql(sql).to_arrow_reader(BATCH_ROWS):
            yield batch.to_pydict()


class PostgreSQL(Database):
    types = _types("float8", "date", "timestamp", "timestamptz", "text", "bigint", "boolean")

    def connect(self) -> None:
        at = self.address
        given = {"host": at.host, "port": at.port, "user": at.user, "dbname": at.database}
        settings = {
            "connect_timeout": 10,
            **{k: v for k, v in given.items() if v},
            **at.parameters,
            **at.secrets,
        }
        self.connection = _driver("psycopg", "postgres").connect(autocommit=True, **settings)
        self.connection.execute("SET jit = off")

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        self.connection.execute(f"DROP TABLE IF EXISTS pg_temp.{SCRATCH}")
        self.connection.execute(f"CREATE TEMPORARY TABLE {SCRATCH} ({self._definition(columns)})")
        with self.connection.cursor().copy(f"COPY {SCRATCH} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    @contextmanager
    def _reading(self, sql: str) -> Iterator[Any]:
        with self.connection.transaction(force_rollback=True):
            self.connection.execute("SET TRANSACTION READ ONLY")
            with self.connection.cursor("treerules") as cursor:
                yield cursor.execute(sql)

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        with self._reading(sql) as cursor:
            yield from _cursor_batches(cursor)

    def column_types(self, table: str) -> dict[str, str]:
        with self._reading(f"SELECT * FROM {table} LIMIT 0") as cursor:
            return {column.name: column.type_display for column in cursor.description}

    def exactly(self, column: str, declared: str) -> str:
        wider = "float8" if declared == "float4" else "text" if declared.startswith("bpchar") else None
        return f"{column}::{wider}" if wider else column

    def holds(self, value: object) -> bool:
        return not (isinstance(value, str) and "\x00" in value)


class MySQL(Database):
    types = _types("DOUBLE", "DATE", "DATETIME(6)", "DATETIME(6)", "LONGTEXT", "BIGINT", "BOOLEAN")

    def connect(self) -> None:
        pymysql, at = _driver("pymysql", "mysql"), self.address
        self.connection = pymysql.connect(
            host=at.host or None,
            port=at.port or 0,
            user=at.user or None,
            password=at.secrets.get("password", "").encode(),
            database=at.database or None,
            charset="utf8mb4",
            autocommit=True,
            cursorclass=pymysql.cursors.SSCursor,
            init_command="SET time_zone = '+00:00'",
            **{name: value for name, value in at.parameters.items() if name.startswith(("ssl_", "unix_"))},
        )

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        with self.connection.cursor() as cursor:
            cursor.execute(f"DROP TEMPORARY TABLE IF EXISTS {SCRATCH}")
            cursor.execute(f"CREATE TEMPORARY TABLE {SCRATCH} ({self._definition(columns)}) CHARSET utf8mb4")
            cells = [[self._cell(value) for value in row] for row in rows]
            cursor.executemany(f"INSERT INTO {SCRATCH} VALUES ({', '.join(['%s'] * len(columns))})", cells)

    @staticmethod
    def _cell(value: object) -> object:
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC).replace(tzinfo=None)
        return value if value == value else None

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        with self.connection.cursor() as cursor:
            cursor.execute("START TRANSACTION READ ONLY")
            cursor.execute(sql)
            yield from _cursor_batches(cursor)
        self.connection.rollback()

    def exactly(self, column: str, declared: str) -> str:
        return f"CAST({column} AS DOUBLE)" if declared.startswith("float") else column

    def holds(self, value: object) -> bool:
        return not (isinstance(value, float) and math.isinf(value))


class Spark(Database):
    """The session that is running, or else a local one."""

    types = _types("DOUBLE", "DATE", "TIMESTAMP_NTZ", "TIMESTAMP", "STRING", "BIGINT", "BOOLEAN")
    confined = False

    def connect(self) -> None:
        sessions = _driver("pyspark.sql", "spark").SparkSession
        self._running = sessions.getActiveSession()
        local = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.log.level": "OFF"}
        self.connection = self._running or sessions.builder.master("local[2]").config(map=local).getOrCreate()

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        schema = ", ".join(f"c{place} {self.types[kind]}" for place, kind in enumerate(columns.values()))
        self.connection.createDataFrame(rows, schema).toDF(*columns).createOrReplaceTempView(SCRATCH)

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        for batch in self.connection.sql(sql).toArrow().to_batches(BATCH_ROWS):
            yield batch.to_pydict()

    def close(self) -> None:
        self.connection.catalog.dropTempView(SCRATCH)
        if not self._running:
            self.connection.stop()


class ClickHouse(Database):
    """The embedded engine, chdb."""

    types = _types(
        "Float64", "Date32", "DateTime64(6, 'UTC')", "DateTime64(6, 'UTC')", "String", "Int64", "Bool"
    )
    confined = False

    def connect(self) -> None:
        self.connection = _driver("chdb.session", "clickhouse").Session()

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        quote, literal = self.dialect.quote, self.dialect.literal
        definition = ", ".join(
            f"{quote(name)} Nullable({self.types[kind]})" for name, kind in columns.items()
        )
        self.connection.query(f"CREATE OR REPLACE TEMPORARY TABLE {SCRATCH} ({definition})")
        self.connection.query("SET input_format_null_as_default = 0")

        def cell(value: Any) -> str:
            if isinstance(value, date):
                return literal(str(value).removesuffix("+00:00"))
            return "NULL" if value is None else repr(value) if isinstance(value, float) else literal(value)

        values = ", ".join(f"({', '.join(map(cell, row))})" for row in rows)
        self.connection.query(f"INSERT INTO {SCRATCH} VALUES {values}")

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        for batch in self.connection.query(sql, "ArrowTable").to_batches(BATCH_ROWS):
            yield batch.to_pydict()

    def holds(self, value: object) -> bool:
        return not isinstance(value, date) or 1900 <= value.year <= 2299


_ENGINES: Mapping[str, type[Database]] = {
    "sqlite": SQLite,
    "duckdb": DuckDB,
    "postgres": PostgreSQL,
    "mysql": MySQL,
    "spark": Spark,
    "clickhouse": ClickHouse,
}


@contextmanager
def connected(url: str) -> Iterator[Database]:
    address = parse_address(url)
    try:
        dialect = find_dialect(address.scheme)
        engine = _ENGINES[dialect.name](dialect, address)
    except (TreerulesError, KeyError):
        raise bad_address() from None
    if not engine.confined and address != Address(address.scheme):
        raise bad_address()
    failure = None
    try:
        engine.connect()
    except TreerulesError:
        raise
    except Exception as error:  # Each driver has errors of its own.
        failure = engine.explained(error)
    # Raised out here, so that it carries no link to the driver's error and what that may quote.
    if failure is not None:
        raise TreerulesError(f"Cannot connect to {dialect.title}: {failure}")
    with closing(engine):
        yield engine
