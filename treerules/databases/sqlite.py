"""SQLite, from Python's own library."""

import sqlite3
from collections.abc import Generator, Iterator, Mapping
from datetime import date, timedelta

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
    sql_types,
)
from treerules.model.schema import Kind


class SQLite(Database):
    types = sql_types("REAL", "TEXT", "TEXT", "TEXT", "TEXT", "TEXT", "INTEGER", "INTEGER")

    def connect(self) -> None:
        path = self._file()
        self.connection = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode=ro" if path else ":memory:", uri=True
        )
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        self.connection.execute(f"DROP TABLE IF EXISTS temp.{SCRATCH}")
        self.connection.execute(f"CREATE TEMPORARY TABLE {SCRATCH} ({self._definition(columns)})")
        cells = ([*map(_cell, row)] for row in rows)
        self.connection.executemany(f"INSERT INTO {SCRATCH} VALUES ({', '.join('?' * len(columns))})", cells)

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        return cursor_batches(self.connection.execute(sql))

    def read(self, sql: str) -> Generator[Rows, None, None]:
        is_boolean = [declared.lower().startswith("bool") for declared in self._types_of(sql).values()]
        for names, columns in cursor_rows(self.connection.execute(sql)):
            yield (
                names,
                [
                    as_booleans(values) if flag else values
                    for values, flag in zip(columns, is_boolean, strict=True)
                ],
            )

    def column_types(self, table: str) -> dict[str, str]:
        return self._types_of(self.select_all(table))

    def _types_of(self, sql: str) -> dict[str, str]:
        self.connection.execute(f"CREATE TEMPORARY VIEW treerules_types AS {sql}")
        described = self.connection.execute("PRAGMA table_xinfo(treerules_types)")
        return {name: declared for _, name, declared, *_ in described}


def _cell(value: object) -> object:
    if isinstance(value, timedelta):
        return clock_text(value)
    return value.isoformat() if isinstance(value, date) else value
