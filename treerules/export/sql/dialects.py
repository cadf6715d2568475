"""What differs between engines. The defaults are standard SQL, and a dialect states its differences."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from treerules.errors import TreerulesError, suggestion
from treerules.export.sql import casts, literals
from treerules.export.sql.keywords import KEYWORDS
from treerules.export.sql.literals import Speller, backslashed, concatenated, doubling
from treerules.model.schema import Kind, Value, value_text

_STANDARD_NAME, _STANDARD_TEXT = doubling('"'), concatenated("CHR")


def _types(names: str) -> Mapping[Kind, str]:
    """In the order of `Kind`: number, date, timestamp, timestamp utc, time, text, integer, boolean."""
    return dict(zip(Kind, names.split("; "), strict=True))


def _ascii_lower(name: str) -> str:
    return name.encode().lower().decode()


@dataclass(frozen=True)
class Dialect:
    """Texts with `{}` are for `str.format`; those with `$x`, `$test` or `$message` are templates.

    Attributes:
        title: The engine's name in messages.
        types: The natural type of each kind.
        shape: The file in `templates/sql/` that evaluates the rules once and keeps its own columns hidden.
        keyword: The words that this shape needs from the engine.
        fold: What the engine compares when it compares two quoted names.
        upper_names: Whether a name that was created without quotes is stored in capitals.
        bare: A pattern for the names that need no quotes, unless they are keywords.
        banned: A pattern for what a name cannot hold.
        trimmed: A column as text with no spaces around it.
        padded: A column as text with the padding of a CHAR type, where a cast would drop that.
        unpadded: The same without it, where a cast would keep it.
        is_number: Begins a test with whether a column has a number's type, which spares reading its text.
        exact_text: A column of text, made to compare byte for byte.
        seconds: A column of times or intervals, as seconds.
        nan_tests: Whether a float is NaN, and whether it is not; none if the engine has no NaN.
        nan_is_greatest: Whether NaN is above every number, and does not just fail each comparison.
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
        max_expression: How many tests one expression may have.
        max_splits: How many the trees of an ensemble may have in all.
    """

    name: str
    title: str
    casts: casts.Casts
    types: Mapping[Kind, str]
    shape: Literal["hidden", "lateral", "postgres", "json_each", "json_table"]
    keyword: str = ""
    alias: str = " AS t"

    quote: Speller = _STANDARD_NAME
    fold: Speller = str.lower
    upper_names: bool = False
    bare: str = "[A-Za-z][A-Za-z0-9_]*"
    banned: str = "\x00"
    max_name_bytes: int | None = None

    text: Speller = _STANDARD_TEXT
    category: str = "{}"
    digits: Callable[[float], str] = literals.digits
    double: str = "{}"
    null_double: str = "CAST(NULL AS DOUBLE)"
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    date: str = "DATE '{}'"
    timestamp: str = "TIMESTAMP '{}'"
    timestamp_utc: str = "TIMESTAMP '{}+00:00'"

    trimmed: str = "TRIM(CAST($x AS VARCHAR))"
    padded: str = "$x"
    unpadded: str = "$x"
    is_number: str = ""
    exact_text: str = "{}"
    seconds: str = ""
    nan_tests: tuple[str, ...] = ()
    nan_is_greatest: bool = True
    contains: str = "regexp_like($text, $letters)"
    hides_clashes: bool = False
    not_text: str = ""
    from_boolean: str = ""
    check: str = "WHEN CAST(CASE WHEN $test THEN $message END AS INTEGER) = 0 THEN NULL"
    long_in: str = ""
    item: str = ""
    create_view: str = "CREATE OR REPLACE VIEW {} AS"
    update: str = "UPDATE {} SET{values}"

    max_depth: int = 16
    max_bytes: int | None = None
    max_terms: int | None = None
    max_expression: int | None = None
    max_splits: int | None = None

    def literal(self, value: Value) -> str:
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, int):
            return str(value)
        if isinstance(value, float):
            return self.null_double if value != value else self.double.format(self.digits(value))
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

    def unquoted(self, quoted: str) -> str:
        """A quoted name, without its quotes if it needs none."""
        name = quoted[1:-1]
        return name if re.fullmatch(self.bare, name) and name.lower() not in KEYWORDS else quoted

    def name_of(self, name: str) -> str:
        """A column's name as SQL."""
        if not self.fits(name):
            raise TreerulesError(f'{self.title} cannot name a column "{name}". Give another name.')
        return self.unquoted(self.identifier(name))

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
        _types("DOUBLE; DATE; TIMESTAMP; TIMESTAMPTZ; INTERVAL; VARCHAR; BIGINT; BOOLEAN"),
        shape="hidden",
        keyword="EXCLUDE",
        fold=_ascii_lower,
        timestamp_utc="TIMESTAMPTZ '{}+00'",
        trimmed="TRIM($x::VARCHAR)",
        exact_text="{}::VARCHAR COLLATE C",
        seconds="epoch_us({}) / 1e6",
        nan_tests=("isnan({})", "NOT isnan({})"),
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
        _types("REAL; TEXT; TEXT; TEXT; TEXT; TEXT; INTEGER; BOOLEAN"),
        shape="json_each",
        # A name in double quotes that matches no column would be taken for text.
        quote=doubling("`"),
        fold=_ascii_lower,
        text=concatenated("CHAR"),
        digits=literals.sqlite_digits,
        null_double="NULL",
        exact_text="{} COLLATE BINARY",
        create_view="DROP VIEW IF EXISTS {0};\nCREATE VIEW {0} AS",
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
        _types("float8; date; timestamp; timestamptz; interval; text; bigint; boolean"),
        shape="postgres",
        bare="[a-z][a-z0-9_]*",
        fold=lambda name: name.encode()[:63].decode(errors="ignore"),
        double="{}::float8",
        null_double="NULL::float8",
        timestamp_utc="TIMESTAMPTZ '{}+00'",
        trimmed="TRIM($x::text)",
        padded="concat($x)",
        is_number="pg_typeof($x) IN ('float8', 'numeric', 'int8', 'int4') OR ",
        exact_text='{}::text COLLATE "C"',
        seconds="EXTRACT(EPOCH FROM {})::float8",
        nan_tests=("{} = 'NaN'::float8", "{} <> 'NaN'::float8"),
        contains='$text COLLATE "C" ~ $letters',
        not_text="jsonb_typeof(to_jsonb($x)) <> 'string'",
        item="(ARRAY[{values}])[{index} + 1]",
    ),
    Dialect(
        "mysql",
        "MySQL and MariaDB",
        casts.MYSQL,
        _types("DOUBLE; DATE; DATETIME(6); DATETIME(6); TIME(6); LONGTEXT; BIGINT; BOOLEAN"),
        shape="json_table",
        quote=doubling("`"),
        banned="[\x00\U00010000-\U0010ffff]| $",
        text=literals.mysql_text,
        timestamp_utc="TIMESTAMP '{}'",
        trimmed="TRIM($x)",
        contains="CONVERT($text USING utf8mb4) COLLATE utf8mb4_bin REGEXP $letters",
        not_text="CHARSET($x) = 'binary'",
        exact_text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
        # It has no function that raises an error, but quotes an expression that overflows in one.
        check="WHEN IF($test, EXP(LENGTH(CONCAT($message, $x)) * 1000), 0) THEN NULL",
        max_bytes=16_000_000,
    ),
    Dialect(
        "spark",
        "Spark",
        casts.SPARK,
        _types("DOUBLE; DATE; TIMESTAMP_NTZ; TIMESTAMP; INTERVAL DAY TO SECOND; STRING; BIGINT; BOOLEAN"),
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
        exact_text="{} COLLATE UTF8_BINARY",
        # Its isnan is false for NULL.
        nan_tests=("{} = DOUBLE('NaN')", "{} <> DOUBLE('NaN')"),
        max_splits=8_000,
    ),
    Dialect(
        "clickhouse",
        "ClickHouse",
        casts.CLICKHOUSE,
        _types("Float64; Date32; DateTime64(6, 'UTC'); DateTime64(6, 'UTC'); String; String; Int64; Bool"),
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
        exact_text="toString({})",
        nan_tests=("isNaN({})", "NOT isNaN({})"),
        nan_is_greatest=False,
        update="ALTER TABLE {} UPDATE{values}\nWHERE TRUE",
        max_bytes=262_144,
        max_terms=7_000,
    ),
    Dialect(
        "sqlserver",
        "SQL Server",
        casts.SQLSERVER,
        _types("FLOAT; DATE; DATETIME2(6); DATETIMEOFFSET(6); TIME; NVARCHAR(MAX); BIGINT; BIT"),
        bare="",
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
        timestamp_utc="CAST('{}+00:00' AS DATETIMEOFFSET)",
        trimmed="TRIM(CAST($x AS NVARCHAR(MAX)))",
        contains="$text COLLATE Latin1_General_BIN2 LIKE '%' + $letters + '%'",
        # ISNULL gives empty text the column's own type: a CHAR pads it, and a number makes it 0.
        unpadded="IIF(DATALENGTH(ISNULL(NULLIF($x, $x), '')) > 0, RTRIM($x), CAST($x AS NVARCHAR(MAX)))",
        not_text="LEN(ISNULL(NULLIF($x, $x), '')) > 0",
        exact_text="CAST(CAST({} AS NVARCHAR(MAX)) AS VARBINARY(MAX))",
        create_view="CREATE OR ALTER VIEW {} AS",
        # It allows ten levels, and reading a column can take three of them.
        max_depth=7,
        max_terms=30_000,
    ),
    Dialect(
        "oracle",
        "Oracle",
        casts.ORACLE,
        _types(
            "BINARY_DOUBLE; DATE; TIMESTAMP; TIMESTAMP WITH TIME ZONE; "
            "VARCHAR2; VARCHAR2; NUMBER(19); NUMBER(1)"
        ),
        bare="",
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
        # Its types 1 and 96 are VARCHAR2 and CHAR.
        unpadded="CASE WHEN DUMP($x) LIKE 'Typ=96 %' THEN RTRIM($x) ELSE TO_CHAR($x) END",
        not_text="NOT REGEXP_LIKE(DUMP($x), '^Typ=(1|96) ')",
        nan_tests=("{} = BINARY_DOUBLE_NAN", "{} <> BINARY_DOUBLE_NAN"),
        max_terms=65_000,
    ),
    Dialect(
        "snowflake",
        "Snowflake",
        casts.SNOWFLAKE,
        _types("FLOAT; DATE; TIMESTAMP_NTZ(6); TIMESTAMP_TZ; TIME; VARCHAR; BIGINT; BOOLEAN"),
        bare="",
        shape="hidden",
        keyword="EXCLUDE",
        fold=str,
        upper_names=True,
        text=backslashed("'", "x{:02x}"),
        double="{}::FLOAT",
        contains="REGEXP_INSTR($text, $letters) > 0",
        not_text="NOT IS_VARCHAR(TO_VARIANT($x))",
        exact_text="COLLATE({}, 'utf8')",
        nan_tests=("{} = 'NaN'::FLOAT", "{} <> 'NaN'::FLOAT"),
        timestamp="'{}'::TIMESTAMP_NTZ",
        timestamp_utc="'{}+00:00'::TIMESTAMP_TZ",
        max_bytes=1_000_000,
    ),
    Dialect(
        "bigquery",
        "BigQuery",
        casts.BIGQUERY,
        _types("FLOAT64; DATE; DATETIME; TIMESTAMP; TIME; STRING; INT64; BOOL"),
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
        not_text="TYPEOF($x) <> 'STRING'",
        exact_text="COLLATE({}, '')",
        nan_tests=("IS_NAN({})", "NOT IS_NAN({})"),
        nan_is_greatest=False,
        update="UPDATE {} SET{values}\nWHERE TRUE",
        max_bytes=1_000_000,
    ),
    Dialect(
        "trino",
        "Trino",
        casts.TRINO,
        _types("double; date; timestamp(6); timestamp(6) with time zone; time(6); varchar; bigint; boolean"),
        shape="lateral",
        keyword="CROSS JOIN LATERAL",
        fold=lambda name: name.upper().lower(),
        timestamp_utc="TIMESTAMP '{} UTC'",
        unpadded="IF(typeof($x) LIKE 'char%', RTRIM(CAST($x AS VARCHAR)), CAST($x AS VARCHAR))",
        not_text="typeof($x) NOT LIKE '%char%'",
        check="WHEN $test\n  THEN fail($message)",
        nan_tests=("is_nan({})", "NOT is_nan({})"),
        nan_is_greatest=False,
        max_bytes=1_000_000,
        # Each expression is compiled to one Java method, of at most 64 KB.
        max_expression=600,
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
