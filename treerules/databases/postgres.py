"""PostgreSQL, through psycopg."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from select import select
from typing import Any

from treerules.databases.base import (
    SCRATCH,
    Database,
    ResultBatch,
    Rows,
    ValueRows,
    cursor_batches,
    driver,
)
from treerules.export.sql.types import Family, sql_type
from treerules.model.schema import Kind

# One spelling of each type, whatever the server's own settings are.
_SPELLINGS = (
    "SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = UTC; SET extra_float_digits = 3; "
    "SET client_encoding = UTF8"
)
# A domain is described by the type that it is based on.
_COLUMNS = """
SELECT attname, concat_ws(' ',
  CASE WHEN typtype = 'd' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END,
  CASE WHEN typtype = 'e' THEN 'enum' END,
  CASE WHEN NOT collisdeterministic THEN 'COLLATE ' || collname END,
  CASE WHEN attnotnull THEN 'NOT NULL' END)
FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
LEFT JOIN pg_collation ON pg_collation.oid = attcollation
WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
ORDER BY attnum
"""
_BLOCK_BYTES = 16_000_000


class PostgreSQL(Database):
    def connect(self) -> None:
        at = self.address
        given = {"host": at.host, "port": at.port, "user": at.user, "dbname": at.database}
        settings = {
            "connect_timeout": 10,
            **{k: v for k, v in given.items() if v},
            **at.parameters,
            **at.secrets,
        }
        self.connection = driver("psycopg", "postgres").connect(autocommit=True, **settings)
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
            yield from cursor_batches(cursor)

    def read(self, sql: str) -> Generator[Rows, None, None]:
        """By COPY, which Arrow parses several times faster than a driver makes Python's values."""
        self.connection.execute(_SPELLINGS)
        # Declaring a cursor shows that the text is one SELECT, and gives its types.
        with self._reading(sql) as declared, self.connection.cursor() as cursor:
            enums = {oid for (oid,) in cursor.execute("SELECT oid FROM pg_type WHERE typtype = 'e'")}
            names = [column.name for column in declared.description]
            types = [
                "enum" if each.type_code in enums else each.type_display for each in declared.description
            ]
            with cursor.copy(f"COPY (\n{sql}\n) TO STDOUT (FORMAT csv)"):
                yield from ((names, _columns(block, types)) for block in self._copied())

    def _copied(self) -> Iterator[bytearray]:
        """The COPY under way, in blocks of whole rows. libpq gives them five times as fast as psycopg."""
        link, block = self.connection.pgconn, bytearray()
        while (line := link.get_copy_data(1))[0] >= 0:
            block += line[1]
            if len(block) >= _BLOCK_BYTES:
                yield block
                block = bytearray()
            elif not line[0]:
                select([link.socket], [], [])
                link.consume_input()
        yield block
        for failure in [
            result.get_error_message() for result in iter(link.get_result, None) if result.error_message
        ]:
            raise ValueError(failure)

    def column_types(self, table: str) -> dict[str, str]:
        return dict(self.connection.execute(_COLUMNS, [table]).fetchall())

    def exactly(self, column: str, declared: str) -> str:
        wider = {Family.SINGLE: "float8", Family.PADDED: "text"}.get(sql_type(declared, "postgres").family)
        return f"{column}::{wider}" if wider else column

    def holds(self, value: object) -> bool:
        return not (isinstance(value, str) and "\x00" in value)


def _columns(block: bytearray, types: Sequence[str]) -> list[Any]:
    import pyarrow as pa
    import pyarrow.csv

    names = [str(position) for position in range(len(types))]
    texts = [pa.nulls(0, pa.large_string())] * len(types)
    if block:
        texts = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=min(len(block) + 1, 2**30)
            ),
            pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).columns
    return [*map(_typed, texts, types)]


def _typed(texts: Any, declared: str) -> Any:
    """A column as the Arrow type that holds it. Where none does, as for the date infinity, it stays text."""
    import pyarrow as pa
    import pyarrow.compute as pc

    name = re.sub(r"\(.*\)", "", declared)
    if name == "bool":
        return pc.starts_with(texts, "t")
    if name in ("bpchar", "enum"):
        return pc.utf8_rtrim(texts, " ") if name == "bpchar" else pc.dictionary_encode(texts)
    if name == "numeric" and (pc.max(pc.binary_length(texts)).as_py() or 0) > 15:
        # These may have more digits than a float, which `predict` must write out again.
        return [text and Decimal(text) for text in texts.to_pylist()]
    arrow_types = {
        **dict.fromkeys(("int2", "int4", "int8"), pa.int64()),
        **dict.fromkeys(("float8", "numeric"), pa.float64()),
        "float4": pa.float32(),
        "date": pa.date32(),
        "timestamp": pa.timestamp("us"),
        "timestamptz": pa.timestamp("us", "UTC"),
    }
    with suppress(pa.ArrowInvalid):
        return pc.cast(texts, arrow_types.get(name, texts.type))
    return texts
