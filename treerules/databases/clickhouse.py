"""ClickHouse."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import Any

from treerules.databases.base import (
    BATCH_ROWS,
    SCRATCH,
    Database,
    ResultBatch,
    ValueRows,
    clock_text,
    driver,
)
from treerules.model.schema import Kind


class ClickHouse(Database):
    """The embedded engine, chdb."""

    confined = False

    def connect(self) -> None:
        self.connection = driver("chdb.session", "clickhouse").Session()

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        quote, literal = self.dialect.quote, self.dialect.literal
        definition = ", ".join(
            f"{quote(name)} Nullable({self.types[kind]})" for name, kind in columns.items()
        )
        self.connection.query(f"CREATE OR REPLACE TEMPORARY TABLE {SCRATCH} ({definition})")
        self.connection.query("SET input_format_null_as_default = 0")

        def cell(value: Any) -> str:
            if isinstance(value, timedelta):
                return literal(clock_text(value))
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
