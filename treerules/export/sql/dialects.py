"""What differs between engines. The defaults are standard SQL, and a dialect states its differences."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from treerules.errors import TreerulesError, suggestion
from treerules.export.sql import casts, literals
from treerules.export.sql.literals import Speller, backslashed, concatenated, doubling
from treerules.model.schema import Value, value_text

_STANDARD_NAME, _STANDARD_TEXT = doubling('"'), concatenated("CHR")


def _ascii_lower(name: str) -> str:
    return name.encode().lower().decode()


@dataclass(frozen=True)
class Dialect:
    """Texts with `{}` are for `str.format`; those with `$x`, `$test` or `$message` are templates.

    Attributes:
        title: The engine's name in messages.
        shape: The file in `templates/sql/` that evaluates the rules once and keeps its own columns hidden.
        keyword: The words that this shape needs from the engine.
        fold: What the engine compares when it compares two quoted names.
        upper_names: Whether a name that was created without quotes is stored in capitals.
        banned: A pattern for what a name cannot hold.
        trimmed: A column as text with no spaces around it.
        padded: A column as text with the padding of a CHAR type, where a cast would drop that.
        contains: Whether the text `$text` has a character of the class `$letters`, such as `[^a-z]`.
        hides_clashes: Whether a subquery may have two columns of one name, of which the first is then read.
        not_text: Whether a column has a type other than text.
        from_boolean: How to read text that the engine's CSV reader has turned into booleans.
        check: A branch of a CASE that stops the query with `$message` where `$test` holds.
        category: Wraps a text literal that is compared with a column.
        long_in: Stands for IN from six values up.
        item: Item number `{index}`, counted from 0, of a list of constants.
        max_depth: How deep the rules' CASE may nest, leaving room for what surrounds it.
        max_terms: How many comparisons and constants a query may hold.
    """

    name: str
    title: str
    casts: casts.Casts
    shape: Literal["hidden", "lateral", "postgres", "json_each", "json_table"]
    keyword: str = ""
    alias: str = " AS t"

    quote: Speller = _STANDARD_NAME
    fold: Speller = str.lower
    upper_names: bool = False
    banned: str = "\x00"
    max_name_bytes: int | None = None

    text: Speller = _STANDARD_TEXT
    category: str = "{}"
    double: str = "{}"
    null_double: str = "CAST(NULL AS DOUBLE)"
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    date: str = "DATE '{}'"
    timestamp: str = "TIMESTAMP '{}'"
    timestamp_utc: str = "TIMESTAMP '{}+00:00'"

    trimmed: str = "TRIM(CAST($x AS VARCHAR))"
    padded: str = "$x"
    contains: str = "regexp_like($text, $letters)"
    hides_clashes: bool = False
    not_text: str = ""
    from_boolean: str = ""
    check: str = "WHEN CAST(CASE WHEN $test THEN $message END AS INTEGER) = 0 THEN NULL"
    long_in: str = ""
    item: str = ""

    max_depth: int = 16
    max_bytes: int | None = None
    max_terms: int | None = None

    def literal(self, value: Value) -> str:
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, int):
            return str(value)
        if isinstance(value, float):
            spell = literals.sqlite_digits if self.name == "sqlite" else literals.digits
            return self.null_double if value != value else self.double.format(spell(value))
        if isinstance(value, timedelta):
            seconds = value.total_seconds()
            return (
                f"{self.literal(int(seconds) if seconds.is_integer() else seconds)} /* {value_text(value)} */"
            )
        if isinstance(value, datetime):
            # SQLite compares the text itself, so it needs one width.
            places = "microseconds" if self.name == "sqlite" else "auto"
            form = self.timestamp_utc if value.tzinfo else self.timestamp
            return form.format(value.replace(tzinfo=None).isoformat(" ", places))
        if isinstance(value, date):
            return self.date.format(value.isoformat())
        if "\x00" in value and self.name == "postgres":
            raise TreerulesError(
                f"{self.title} text cannot hold the NUL in {value!r}. Remove it from the rules."
            )
        return self.text(value)

    def identifier(self, name: str, *, exact: bool = False) -> str:
        """A quoted name. Unless `exact`, a plain word finds what was created without quotes."""
        if self.upper_names and not exact and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
            name = name.upper()
        return self.quote(name)

    def fits(self, name: str) -> bool:
        """Whether the engine can have a column or table of this name."""
        too_long = self.max_name_bytes is not None and len(name.encode()) > self.max_name_bytes
        return bool(name) and not too_long and not re.search(self.banned, name)

    def table(self, name: str) -> str:
        parts = literals.name_parts(name)
        if not all(self.fits(part) for part, _ in parts):
            raise TreerulesError(f'{self.title} cannot name a table "{name}". Give another name.')
        return ".".join(self.identifier(part, exact=quoted) for part, quoted in parts)


_DIALECTS = (
    Dialect(
        "duckdb",
        "DuckDB",
        casts.DUCKDB,
        shape="hidden",
        keyword="EXCLUDE",
        fold=_ascii_lower,
        timestamp_utc="TIMESTAMPTZ '{}+00'",
        trimmed="TRIM($x::VARCHAR)",
        contains="regexp_matches($text, $letters)",
        hides_clashes=True,
        not_text="NOT regexp_matches(typeof($x), '^(VARCHAR|ENUM)')",
        from_boolean="IF(typeof($x) = 'BOOLEAN' AND $x IS NOT NULL, IF($x::BOOLEAN, $true, $false), $value)",
        check="WHEN $test\n  THEN error($message)",
        # It turns each long IN into a join of its own.
        long_in="list_contains([{values}], {value})",
        item="[{values}][{index} + 1]",
    ),
    Dialect(
        "sqlite",
        "SQLite",
        casts.SQLITE,
        shape="json_each",
        # A name in double quotes that matches no column would be taken for text.
        quote=doubling("`"),
        fold=_ascii_lower,
        text=concatenated("CHAR"),
        null_double="NULL",
        booleans=("0", "1"),
        date="'{}'",
        timestamp="'{}'",
        timestamp_utc="'{}'",
        trimmed="TRIM($x)",
        contains="$text GLOB '*' || $letters || '*'",
        hides_clashes=True,
        not_text="typeof($x) <> 'text'",
        # It has no function that raises an error, but quotes a bad JSON path in one.
        check="WHEN $test\n  THEN json_extract('null', $message)",
        # Before 3.46 its parser has a stack of 100 items.
        max_depth=7,
    ),
    Dialect(
        "postgres",
        "PostgreSQL",
        casts.POSTGRES,
        shape="postgres",
        fold=lambda name: name.encode()[:63].decode(errors="ignore"),
        double="{}::float8",
        null_double="NULL::float8",
        timestamp_utc="TIMESTAMPTZ '{}+00'",
        trimmed="TRIM($x::text)",
        padded="concat($x)",
        contains='$text COLLATE "C" ~ $letters',
        not_text="jsonb_typeof(to_jsonb($x)) <> 'string'",
        item="(ARRAY[{values}])[{index} + 1]",
    ),
    Dialect(
        "mysql",
        "MySQL and MariaDB",
        casts.MYSQL,
        shape="json_table",
        quote=doubling("`"),
        banned="[\x00\U00010000-\U0010ffff]| $",
        text=literals.mysql_text,
        timestamp_utc="TIMESTAMP '{}'",
        trimmed="TRIM($x)",
        contains="CONVERT($text USING utf8mb4) COLLATE utf8mb4_bin REGEXP $letters",
        not_text="CHARSET($x) = 'binary'",
        # It has no function that raises an error, but quotes an expression that overflows in one.
        check="WHEN IF($test, EXP(LENGTH(CONCAT($message, $x)) * 1000), 0) THEN NULL",
        max_bytes=16_000_000,
    ),
    Dialect(
        "spark",
        "Spark",
        casts.SPARK,
        shape="hidden",
        keyword="EXCEPT",
        quote=doubling("`"),
        fold=lambda name: name.upper().lower(),
        # It replaces ${name} anywhere in a query, and older versions drop a doubled quote.
        banned=r"\$\{|\x00",
        text=backslashed("'", "u{:04x}", "{"),
        timestamp="TIMESTAMP_NTZ '{}'",
        timestamp_utc="TIMESTAMP_LTZ '{}+00:00'",
        trimmed="TRIM(CAST($x AS STRING))",
        not_text="typeof($x) NOT RLIKE '^(string|char|varchar)'",
        check="WHEN $test\n  THEN raise_error($message)",
        item="array({values})[{index}]",
    ),
    Dialect(
        "clickhouse",
        "ClickHouse",
        casts.CLICKHOUSE,
        shape="hidden",
        keyword="EXCEPT",
        quote=backslashed("`", "x{:02x}"),
        fold=str,
        text=backslashed("'", "x{:02x}"),
        null_double="CAST(NULL AS Nullable(Float64))",
        date="toDate32('{}')",
        timestamp="toDateTime64('{}', 6, 'UTC')",
        timestamp_utc="toDateTime64('{}', 6, 'UTC')",
        trimmed="trimBoth(toString($x))",
        contains="match($text, $letters)",
        not_text="NOT match(toTypeName($x), 'String|Enum')",
        check="WHEN throwIf(ifNull($test, 0), $message) = 1 THEN NULL",
        item="[{values}][{index} + 1]",
        max_bytes=262_144,
        max_terms=7_000,
    ),
    Dialect(
        "sqlserver",
        "SQL Server",
        casts.SQLSERVER,
        shape="lateral",
        keyword="CROSS APPLY",
        quote=doubling("[", "]"),
        fold=lambda name: name.lower().rstrip(" "),
        text=concatenated("NCHAR", "+", "N"),
        category="CAST({} AS VARBINARY(MAX))",
        null_double="CAST(NULL AS FLOAT)",
        booleans=("0", "1"),
        date="CAST('{}' AS DATE)",
        timestamp="CAST('{}' AS DATETIME2)",
        timestamp_utc="CAST('{} +00:00' AS DATETIMEOFFSET)",
        trimmed="TRIM(CAST($x AS NVARCHAR(MAX)))",
        contains="$text COLLATE Latin1_General_BIN2 LIKE '%' + $letters + '%'",
        # It allows ten levels, and reading a column can take three of them.
        max_depth=7,
        max_terms=30_000,
    ),
    Dialect(
        "oracle",
        "Oracle",
        casts.ORACLE,
        shape="lateral",
        keyword="CROSS APPLY",
        alias=" t",
        fold=str,
        upper_names=True,
        banned='["\x00]',
        max_name_bytes=128,
        double="TO_BINARY_DOUBLE({})",
        null_double="CAST(NULL AS BINARY_DOUBLE)",
        booleans=("0", "1"),
        timestamp_utc="TIMESTAMP '{}'",
        trimmed="TRIM(TO_CHAR($x))",
        max_terms=65_000,
    ),
    Dialect(
        "snowflake",
        "Snowflake",
        casts.SNOWFLAKE,
        shape="hidden",
        keyword="EXCLUDE",
        fold=str,
        upper_names=True,
        text=backslashed("'", "x{:02x}"),
        double="{}::FLOAT",
        contains="REGEXP_INSTR($text, $letters) > 0",
        timestamp="'{}'::TIMESTAMP_NTZ",
        timestamp_utc="'{} +00:00'::TIMESTAMP_TZ",
        max_bytes=1_000_000,
    ),
    Dialect(
        "bigquery",
        "BigQuery",
        casts.BIGQUERY,
        shape="hidden",
        keyword="EXCEPT",
        quote=backslashed("`", "x{:02x}"),
        banned=r"[!\"$()*,./;?@\[\\\]^`{}~\x00]",
        text=backslashed("'", "x{:02x}"),
        null_double="CAST(NULL AS FLOAT64)",
        timestamp="DATETIME '{}'",
        trimmed="TRIM(CAST($x AS STRING))",
        contains="REGEXP_CONTAINS($text, $letters)",
        check="WHEN $test\n  THEN ERROR($message)",
        max_bytes=1_000_000,
    ),
    Dialect(
        "trino",
        "Trino",
        casts.TRINO,
        shape="lateral",
        keyword="CROSS JOIN LATERAL",
        timestamp_utc="TIMESTAMP '{} UTC'",
        max_bytes=1_000_000,
    ),
)

DIALECTS: Mapping[str, Dialect] = {dialect.name: dialect for dialect in _DIALECTS}
_ALIASES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "databricks": "spark",
    "mssql": "sqlserver",
    "tsql": "sqlserver",
}


def find_dialect(name: str) -> Dialect:
    key = re.sub("[ _-]", "", name.lower())
    key = _ALIASES.get(key, key)
    if key not in DIALECTS:
        raise TreerulesError(f'There is no SQL dialect "{name}". {suggestion(name, DIALECTS)}')
    return DIALECTS[key]
