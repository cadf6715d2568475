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
)
from treerules.export.sql.types import Family, sql_type
from treerules.model.schema import Kind


class SQLite(Database):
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
        """A column may hold values of any type, so one whose values belie its type has none."""
        types, collation = self._types_of(self.select_all(table)), " COLLATE any" * self._has_collations()
        for name, declared in types.items():
            family, column = sql_type(declared, "sqlite").family, self.dialect.quote(name)
            odd = {
                Family.DOUBLE: f"typeof({column}) = 'text'",
                Family.BOOLEAN: f"{column} NOT IN (0, 1)",
            }.get(family)
            if odd and self._rows(f"SELECT 1 FROM {table} WHERE {odd} LIMIT 1"):
                types[name] = "ANY"
            types[name] += collation * (family is Family.TEXT)
        return types

    def _types_of(self, sql: str) -> dict[str, str]:
        self.connection.execute("DROP VIEW IF EXISTS temp.treerules_types")
        self.connection.execute(f"CREATE TEMPORARY VIEW treerules_types AS {sql}")
        described = self.connection.execute("PRAGMA table_xinfo(treerules_types)")
        return {name: declared for _, name, declared, *_ in described}


def _cell(value: object) -> object:
    if isinstance(value, timedelta):
        return clock_text(value)
    return value.isoformat() if isinstance(value, date) else value
