"""MySQL and MariaDB, through PyMySQL."""

import math
from collections.abc import Generator, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from treerules.databases.base import (
    SCRATCH,
    Database,
    ResultBatch,
    Rows,
    ValueRows,
    as_booleans,
    clock_text,
    cursor_batches,
    cursor_rows,
    driver,
)
from treerules.model.schema import Kind


class MySQL(Database):
    text_for_times = "TEXT"

    def connect(self) -> None:
        pymysql, at = driver("pymysql", "mysql"), self.address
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
        if isinstance(value, timedelta):
            return clock_text(value)
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC).replace(tzinfo=None)
        return value if value == value else None

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        with self.connection.cursor() as cursor:
            cursor.execute("START TRANSACTION READ ONLY")
            cursor.execute(sql)
            yield from cursor_batches(cursor)
        self.connection.rollback()

    def column_types(self, table: str) -> dict[str, str]:
        return {
            name: declared + f" COLLATE {collation}" * bool(collation) + " NOT NULL" * (nullable == "NO")
            for name, declared, collation, nullable, *_ in self._rows(f"SHOW FULL COLUMNS FROM {table}")
        }

    def select_all(self, table: str) -> str:
        quoted = ((self.dialect.quote(name), declared) for name, declared in self.column_types(table).items())
        columns = (
            f"{self.exactly(*pair)} AS {pair[0]}" if "float" in pair[1] else pair[0] for pair in quoted
        )
        return f"SELECT {', '.join(columns)} FROM {table}"

    def read(self, sql: str) -> Generator[Rows, None, None]:
        with self.connection.cursor() as cursor:
            # A statement such as DROP would end one transaction, so every one is made read-only.
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            cursor.execute("START TRANSACTION READ ONLY")
            cursor.execute(sql)
            if not cursor.description:
                raise ValueError("give one SELECT")
            for names, columns in cursor_rows(cursor):
                # The description leaves out the flag that marks an ENUM.
                yield names, [*map(_typed, columns, cursor._result.fields)]

    def exactly(self, column: str, declared: str) -> str:
        if declared.startswith("bit"):
            return f"{column} + 0"
        return f"CAST({column} AS DOUBLE)" if declared.startswith("float") else column

    def holds(self, value: object) -> bool:
        return not (isinstance(value, float) and math.isinf(value))


def _typed(values: list[Any], field: Any) -> Any:
    import pyarrow as pa
    from pymysql.constants import FIELD_TYPE, FLAG

    if field.flags & FLAG.ENUM:
        return pa.array(values, pa.large_string()).dictionary_encode()
    if field.type_code == FIELD_TYPE.BIT:
        values = [value and int.from_bytes(value) for value in values]
    if field.type_code in (FIELD_TYPE.TINY, FIELD_TYPE.BIT) and field.length == 1:
        return as_booleans(values)
    if field.type_code == FIELD_TYPE.TIMESTAMP:
        return [value.replace(tzinfo=UTC) if isinstance(value, datetime) else value for value in values]
    return values
