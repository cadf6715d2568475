"""Trino, through its own client."""

from collections.abc import Iterator

from treerules.databases.base import ResultBatch, cursor_batches, driver
from treerules.databases.inline import InlineRows


class Trino(InlineRows):
    """The URL's path is catalog/schema. With a password, or `?http_scheme=https`, the connection is HTTPS."""

    text_for_times = "varchar"

    def connect(self) -> None:
        trino, at = driver("trino", "trino"), self.address
        catalog, _, schema = at.database.partition("/")
        password = at.secrets.get("password")
        self.connection = trino.dbapi.connect(
            at.host or "localhost",
            at.port,
            at.user or None,
            catalog=catalog or None,
            schema=schema or None,
            http_scheme="https" if password else at.parameters.get("http_scheme"),
            auth=password and trino.auth.BasicAuthentication(at.user, password),
            max_attempts=1,
        )
        list(self.fetch("SELECT 1"))

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        return cursor_batches(self.connection.cursor().execute(self.with_views(sql)))

    def column_types(self, table: str) -> dict[str, str]:
        cursor = self.connection.cursor().execute(self.with_views(f"SELECT * FROM {table} LIMIT 0"))
        cursor.fetchall()
        return {name: declared for name, declared, *_ in cursor.description}

    def exactly(self, column: str, declared: str) -> str:
        if declared.startswith("char"):
            return f"RTRIM(CAST({column} AS VARCHAR))"
        if declared.endswith("with time zone"):
            return f"{column} AT TIME ZONE 'UTC'"
        return f"CAST({column} AS DOUBLE)" if declared == "real" else column

    def explained(self, error: BaseException) -> str:
        return super().explained(ValueError(getattr(error, "message", error)))
