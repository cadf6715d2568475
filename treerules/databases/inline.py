"""Engines with no temporary tables, where rows travel inside each query."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from treerules.databases.addresses import Address
from treerules.databases.base import SCRATCH, Database, ValueRows, clock_text
from treerules.export.sql.dialects import Dialect
from treerules.model.schema import Kind


class InlineRows(Database):
    """Nothing is ever written to such an engine.

    Attributes:
        views: By name, the queries that stand for temporary tables.
    """

    # Trino takes 254 items in an array.
    max_rows = 250

    def __init__(self, dialect: Dialect, address: Address) -> None:
        super().__init__(dialect, address)
        self.views: dict[str, str] = {}

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        types = {name: self.types[kind] for name, kind in columns.items()}
        self.views[SCRATCH] = self.constant_rows(types, ([*map(self._cell, row)] for row in rows))

    def constant_rows(self, types: Mapping[str, str], rows: Iterable[Sequence[str]]) -> str:
        """The query that gives these rows of SQL expressions, as these types."""
        quote = self.dialect.quote
        cast = (", ".join(map("CAST({} AS {})".format, row, types.values())) for row in rows)
        values = ", ".join(map("ROW({})".format, cast))
        # With VALUES, the planner would copy the rules into every row.
        return f"SELECT * FROM UNNEST(ARRAY[{values}]) AS v({', '.join(map(quote, types))})"

    def with_views(self, sql: str) -> str:
        """The query, with those of the views that it names defined before it."""
        used = [f"{name} AS ({query})" for name, query in self.views.items() if name in sql]
        if not used:
            return sql
        own = re.match(r"(?:\s|--.*)*+WITH ", sql)
        return f"WITH {', '.join(used)}" + (f", {sql[own.end() :]}" if own else f"\n{sql}")

    def _cell(self, value: Any) -> str:
        if isinstance(value, timedelta):
            return self.dialect.literal(clock_text(value))
        if isinstance(value, float) and not math.isfinite(value):
            return repr({math.inf: "Infinity", -math.inf: "-Infinity"}.get(value, "NaN"))
        return "NULL" if value is None else self.dialect.literal(value)
