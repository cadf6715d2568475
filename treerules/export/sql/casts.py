"""How each engine turns a table's column, whatever its declared type, into the value that the model compares.

These are `string.Template` texts. `$x` is the table's column; `$text` is that as trimmed text, and NULL
where it is blank or a declared missing code; `$value` is the cast's own value. A line break marks
where a long expression is folded.
"""

from collections.abc import Mapping
from typing import NamedTuple

from treerules.model.schema import Kind
from treerules.model.values import CLOCK, DAY, FALSE_WORDS, NUMBER, TRUE_WORDS, ZONE


class Cast(NamedTuple):
    """`value` is NULL where missing. `unreadable` finds what it would misread without an error of its own."""

    value: str
    unreadable: str = ""


Casts = Mapping[Kind, Cast]

# Engines read no other order of a date for certain, and some no other separator.
_DAY, _CLOCK = DAY.replace("[-/]", "-"), CLOCK.replace("?:", "")
_LOCAL = f"'^{_DAY}([ T]{_CLOCK})?$'"
_ZONED = f"'^{_DAY}[ T]{_CLOCK} ?({ZONE.upper().replace('?:', '')})$'"
_NUMERAL = f"'^({NUMBER}|[-+]?nan)$'"
# Times are compared as seconds. Engines differ on what to do with a seventh decimal.
_SPAN = "[-+]?[0-9]{1,8}:[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6})?)?"
_TIME, _INTERVAL = f"'^{_SPAN}$'", f"'^({_SPAN}|[-+]?[0-9]{{1,6}} days?( {_SPAN})?)$'"
_UNREAD = "$text IS NOT NULL AND $value IS NULL"


def _boolean(test: str = "{}", true: str = "", false: str = "") -> Cast:
    """`test` makes a value of a comparison. `true` and `false` are the engine's own further spellings."""
    trues, falses = (
        ", ".join(map(repr, words)) + own for words, own in ((TRUE_WORDS, true), (FALSE_WORDS, false))
    )
    return Cast(test.format(f"(LOWER($text) IN ({trues}))"), f"LOWER($text) NOT IN ({trues}, {falses})")


def _unless(is_plain: str, value: str, cast: Cast) -> Cast:
    """A cast with a quick way round it, for the values that need no reading."""
    return Cast(
        f"CASE WHEN {is_plain} THEN {value} ELSE {cast.value} END", f"NOT ({is_plain}) AND {cast.unreadable}"
    )


_AS_BIT = "CASE WHEN {} THEN 1 WHEN $text IS NOT NULL THEN 0 END"


def _seconds(colon: str, number: str, unreadable: str, part: str = "SUBSTR") -> Cast:
    """Hours:minutes:seconds, on an engine whose own type for them is too short or absent.

    Args:
        colon: Where the first colon stands in `$text`.
        number: Formats the expression that reads some text as a float.
    """
    hours, minutes, seconds = (
        number.format(f"NULLIF({part}($text, {start}, {length}), '')")
        for start, length in ((1, f"{colon} - 1"), (f"{colon} + 1", 2), (f"{colon} + 4", 9))
    )
    micros = f"ABS({hours}) * 36e8\n+ {minutes} * 6e7\n+ ROUND(COALESCE({seconds}, 0) * 1e6, 0)"
    return Cast(f"(({micros})\n/ CASE WHEN $text LIKE '-%' THEN -1e6 ELSE 1e6 END)", unreadable)


DUCKDB: Casts = {
    Kind.TIME: Cast("(epoch_us($text::INTERVAL) / 1e6)", f"NOT regexp_matches($text, {_INTERVAL})"),
    # A wide DECIMAL rounds correctly only by way of its text, and a FLOAT only without it. The cast would
    # take 1_000 and nan(1), so those are spoilt first.
    Kind.NUMBER: Cast(
        "NULLIF(IF(typeof($x) ~ 'DOUBLE|FLOAT|BIGINT|INTEGER|BOOLEAN', $x::DOUBLE,\n"
        "  replace(replace($text, '_', '?'), '(', '?')::DOUBLE), 'NaN')"
    ),
    Kind.TEXT: Cast("NULLIF($x::VARCHAR COLLATE C, '')"),
    Kind.BOOLEAN: _unless("typeof($x) = 'BOOLEAN'", "$x::BOOLEAN", _boolean()),
    Kind.DATE: Cast("$text::DATE", f"typeof($x) <> 'DATE' AND NOT regexp_matches($text, {_LOCAL})"),
    Kind.TIMESTAMP: Cast(
        "$text::TIMESTAMP", f"typeof($x) <> 'TIMESTAMP' AND NOT regexp_matches($text, {_LOCAL})"
    ),
    Kind.TIMESTAMP_UTC: Cast(
        "IF(typeof($x) LIKE '%ZONE', $x::TIMESTAMPTZ, $text::TIMESTAMPTZ)",
        f"typeof($x) NOT LIKE '%ZONE' AND NOT regexp_matches($text, {_ZONED})",
    ),
}

# SQLite keeps time as text, and its functions round to milliseconds. So the fraction of a second is set
# aside, the rest is respelt in UTC, and the fraction goes back on with six digits.
_SQLITE_MOMENT = (
    "CASE WHEN substr({0}, 20, 1) = '.' "
    "THEN datetime(substr({0}, 1, 19) || ltrim(substr({0}, 21), '0123456789')) "
    "|| substr(printf('%.9f', substr({0}, 20, 10)), 2, 7) "
    "ELSE datetime({0}) || '.000000' END"
)
# SQLite reads an offset only as +02:00, where other programs also write +02 and +0200.
_SQLITE_OFFSET = (
    "CASE WHEN $text GLOB '*:*[+-]??' THEN $text || ':00' "
    "WHEN $text GLOB '*:*[+-]????' THEN substr($text, -2, -99) || ':' || substr($text, -2) ELSE $text END"
)
# A number could be a Julian day or a count of seconds, so only text is read.
# It also takes the hour 24, and a 30th of February, which it turns into March once it calculates.
_SQLITE_NO_TIME = (
    "$text NOT GLOB '????-??-??*' OR $text GLOB '????-??-???24*' "
    f"OR date(substr($text, 1, 10), '+0 days') <> substr($text, 1, 10) OR {_UNREAD}"
)
_SQLITE_NOT_LOCAL = f"$text GLOB '*:*[Zz+-]*' OR {_SQLITE_NO_TIME}".replace("$value", "datetime($text)")

_SQLITE_NO_SPAN = (
    "$text GLOB '?*[^0-9:.]*' OR $text GLOB '*.*[:.]*' OR NOT ('0' || ltrim($text, '+-') GLOB '0[0-9]*' AND ("
    + " OR ".join(
        f"ltrim($text, '+-0123456789') GLOB ':[0-5][0-9]{seconds}'"
        for seconds in ("", ":[0-5][0-9]", ":[0-5][0-9].[0-9]*")
    )
    + "))"
)

SQLITE: Casts = {
    Kind.TIME: _seconds("instr($text, ':')", "CAST({} AS REAL)", _SQLITE_NO_SPAN),
    # CAST makes a number of any text. Only text that is a number equals its own cast.
    Kind.NUMBER: Cast(
        "CASE WHEN $x = CAST($x AS NUMERIC) THEN CAST($x AS REAL)\n"
        "  WHEN $text <> '' THEN json_extract(0, $message) END"
    ),
    Kind.TEXT: Cast("NULLIF(CAST($x AS TEXT) COLLATE BINARY, '')"),
    Kind.BOOLEAN: _boolean(),
    Kind.DATE: Cast("date(substr($text, 1, 10))", _SQLITE_NOT_LOCAL),
    Kind.TIMESTAMP: Cast(_SQLITE_MOMENT.format("$text"), _SQLITE_NOT_LOCAL),
    Kind.TIMESTAMP_UTC: Cast(
        f"(SELECT {_SQLITE_MOMENT.format('iso')} FROM (SELECT {_SQLITE_OFFSET} AS iso))", _SQLITE_NO_TIME
    ),
}

_POSTGRES_NOT_LOCAL = (
    f"pg_typeof($x)::text NOT IN ('date', 'timestamp without time zone') AND $text !~ {_LOCAL}"
)

POSTGRES: Casts = {
    Kind.TIME: Cast("EXTRACT(EPOCH FROM $text::interval)::float8", f"$text !~ {_INTERVAL}"),
    # The cast would take 0x10 and nan(1), so those are spoilt first. A real is widened only without its text.
    Kind.NUMBER: Cast(
        "CASE WHEN ${is_number}translate($text, 'xX(', '???')::float8 IS NOT NULL\n"
        "  THEN NULLIF($x::float8, 'NaN') END"
    ),
    Kind.TEXT: Cast("NULLIF($x::text COLLATE \"C\", '')"),
    Kind.BOOLEAN: _unless("$x::text IN ('true', 'false')", "$x::text = 'true'", _boolean()),
    Kind.DATE: Cast("$text::date", _POSTGRES_NOT_LOCAL),
    Kind.TIMESTAMP: Cast("$text::timestamp", _POSTGRES_NOT_LOCAL),
    Kind.TIMESTAMP_UTC: Cast(
        "CASE WHEN pg_typeof($x) = 'timestamptz'::regtype THEN $x::timestamptz ELSE $text::timestamptz END",
        f"pg_typeof($x) <> 'timestamptz'::regtype AND $text !~ {_ZONED}",
    ),
}

_MYSQL_NOT_LOCAL = f"$text NOT REGEXP {_LOCAL} OR {_UNREAD}"
# Without CONCAT, MySQL casts the result of NULLIF to NULL.
_MYSQL_MOMENT = "CAST(CONCAT($text) AS DATETIME(6))"

MYSQL: Casts = {
    Kind.TIME: _seconds("INSTR($text, ':')", "CAST({} AS DOUBLE)", f"$text NOT REGEXP {_TIME}"),
    # A cast only warns about text that is not a number. The character set of a number is binary. An ENUM
    # would be cast to its position.
    Kind.NUMBER: Cast(
        "IF(CHARSET($x) = 'binary' AND $text IS NOT NULL, CAST($x AS DOUBLE), CAST(CONCAT($text) AS DOUBLE))",
        f"CHARSET($x) <> 'binary' AND (LOWER($text) NOT REGEXP {_NUMERAL} OR LOWER($text) LIKE '%n%')",
    ),
    # Even the binary collations ignore trailing spaces, so bytes are compared.
    Kind.TEXT: Cast("NULLIF(CAST(CONVERT($x USING utf8mb4) AS BINARY), '')"),
    Kind.BOOLEAN: _boolean("{}", ", X'01'", ", X'00'"),
    Kind.DATE: Cast("CAST(CONCAT($text) AS DATE)", _MYSQL_NOT_LOCAL),
    Kind.TIMESTAMP: Cast(_MYSQL_MOMENT, _MYSQL_NOT_LOCAL),
    # TIMESTAMP follows the session's zone and DATETIME does not, and a query cannot tell which it has.
    Kind.TIMESTAMP_UTC: Cast(
        _MYSQL_MOMENT,
        f"{_MYSQL_NOT_LOCAL} OR FROM_UNIXTIME(1704067200) <> '2024-01-01' "
        "OR FROM_UNIXTIME(1719792000) <> '2024-07-01'",
    ),
}

_SPARK_NOT_LOCAL = f"typeof($x) = 'timestamp' AND $x IS NOT NULL OR $text NOT RLIKE {_LOCAL} OR {_UNREAD}"

_SPARK_SPAN = _seconds("INSTR($text, ':')", "TRY_CAST({} AS DOUBLE)", f"$text NOT RLIKE {_TIME}")

SPARK: Casts = {
    Kind.TIME: Cast(
        "IF(typeof($x) LIKE 'interval%',\n"
        "CAST(CAST(CAST($text AS INTERVAL DAY TO SECOND) AS DECIMAL(20, 6)) * 1000000 AS BIGINT) / 1e6,\n"
        f"{_SPARK_SPAN.value})",
        f"typeof($x) NOT LIKE 'interval%' AND {_SPARK_SPAN.unreadable}",
    ),
    Kind.NUMBER: Cast(
        "NANVL(TRY_CAST($x AS DOUBLE), NULL)",
        "TRY_CAST($x AS DOUBLE) IS NULL AND $text IS NOT NULL "
        f"OR typeof($x) RLIKE '^(string|char|varchar)' AND LOWER($text) NOT RLIKE {_NUMERAL}",
    ),
    Kind.TEXT: Cast("NULLIF(CAST($x AS STRING) COLLATE UTF8_BINARY, '')"),
    Kind.BOOLEAN: _boolean(),
    Kind.DATE: Cast("TRY_CAST($text AS DATE)", _SPARK_NOT_LOCAL),
    Kind.TIMESTAMP: Cast("TRY_CAST($text AS TIMESTAMP_NTZ)", _SPARK_NOT_LOCAL),
    Kind.TIMESTAMP_UTC: Cast(
        "TRY_CAST($x AS TIMESTAMP)", f"typeof($x) <> 'timestamp' AND ($text NOT RLIKE {_ZONED} OR {_UNREAD})"
    ),
}

_CLICKHOUSE_NUMBER = (
    "if(toTypeName($x) LIKE '%Float%', accurateCastOrNull($x, 'Float64'), toFloat64OrNull($text))"
)
_CLICKHOUSE_INSTANT = "accurateCastOrNull($x, 'DateTime64(6, \\'UTC\\')')"
# Every DateTime is an instant. It has one clock time only where its zone, or the session's, is UTC.
# A day that does not exist is read as another, so it is spelt again and compared.
_CLICKHOUSE_NOT_LOCAL = (
    f"NOT match($text, {_LOCAL}) OR {_UNREAD} OR left(toString($value), 10) <> left($text, 10) "
    f"OR toTypeName($x) LIKE '%DateTime%' AND toDateTime64OrNull($text, 6, 'UTC') <> {_CLICKHOUSE_INSTANT}"
)

CLICKHOUSE: Casts = {
    Kind.TIME: _seconds("toInt64(position($text, ':'))", "toFloat64OrNull({})", f"NOT match($text, {_TIME})"),
    Kind.NUMBER: Cast(
        f"if(isNaN({_CLICKHOUSE_NUMBER}), NULL, {_CLICKHOUSE_NUMBER})",
        f"{_CLICKHOUSE_NUMBER} IS NULL AND $text IS NOT NULL "
        f"OR toTypeName($x) LIKE '%String%' AND NOT match(lower($text), {_NUMERAL})",
    ),
    Kind.TEXT: Cast("nullIf(toString($x), '')"),
    Kind.BOOLEAN: _boolean(),
    Kind.DATE: Cast("toDate32OrNull(substring($text, 1, 10))", _CLICKHOUSE_NOT_LOCAL),
    Kind.TIMESTAMP: Cast("toDateTime64OrNull($text, 6, 'UTC')", _CLICKHOUSE_NOT_LOCAL),
    Kind.TIMESTAMP_UTC: Cast(
        f"if(toTypeName($x) LIKE '%DateTime%', {_CLICKHOUSE_INSTANT}, "
        "parseDateTime64BestEffortOrNull($text, 6, 'UTC'))",
        f"toTypeName($x) NOT LIKE '%DateTime%' AND (NOT match($text, {_ZONED}) OR {_UNREAD})",
    ),
}

SQLSERVER: Casts = {
    Kind.TIME: _seconds(
        "CHARINDEX(':', $text)",
        "CAST({} AS FLOAT)",
        "$text LIKE '_%[^0-9:.]%' OR $text LIKE '%.%:%' OR NOT ($text LIKE '%[0-9]:[0-5][0-9]' "
        "OR $text LIKE '%[0-9]:[0-5][0-9]:[0-5][0-9].%')",
        "SUBSTRING",
    ),
    # Blank text would be cast to 0 or to 1900-01-01, and under every collation 'a ' equals 'a'.
    Kind.NUMBER: Cast("CASE WHEN $text IS NOT NULL THEN CAST($x AS FLOAT) END"),
    Kind.TEXT: Cast("NULLIF(CAST(CAST($x AS NVARCHAR(MAX)) AS VARBINARY(MAX)), CAST(N'' AS VARBINARY))"),
    Kind.BOOLEAN: _boolean(_AS_BIT),
    **{
        kind: Cast(f"CASE WHEN $text IS NOT NULL THEN CAST($x AS {name}) END")
        for kind, name in zip(
            (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_UTC),
            ("DATE", "DATETIME2", "DATETIMEOFFSET"),
            strict=True,
        )
    },
}

ORACLE: Casts = {
    Kind.TIME: _seconds("INSTR($text, ':')", "TO_BINARY_DOUBLE({})", f"NOT REGEXP_LIKE($text, {_TIME})"),
    Kind.NUMBER: Cast("CASE WHEN $text IS NOT NULL THEN NANVL(CAST($x AS BINARY_DOUBLE), NULL) END"),
    Kind.TEXT: Cast("TO_CHAR($x)"),
    Kind.BOOLEAN: _boolean(_AS_BIT),
    # Text would be read by the session's formats. EXTRACT fails on it, and on a timestamp with no zone.
    Kind.DATE: Cast("CASE WHEN EXTRACT(YEAR FROM $x) IS NOT NULL THEN TRUNC(CAST($x AS DATE)) END"),
    Kind.TIMESTAMP: Cast("CASE WHEN EXTRACT(YEAR FROM $x) IS NOT NULL THEN CAST($x AS TIMESTAMP) END"),
    Kind.TIMESTAMP_UTC: Cast(
        "CASE WHEN EXTRACT(TIMEZONE_HOUR FROM $x) IS NOT NULL THEN SYS_EXTRACT_UTC($x) END"
    ),
}

SNOWFLAKE: Casts = {
    Kind.TIME: _seconds("CHARINDEX(':', $text)", "{}::FLOAT", f"NOT REGEXP_LIKE($text, {_TIME})"),
    Kind.NUMBER: Cast("IFF($text IS NULL, NULL, NULLIF($x::FLOAT, 'NaN'::FLOAT))"),
    Kind.TEXT: Cast("NULLIF(COLLATE($x::VARCHAR, 'utf8'), '')"),
    Kind.BOOLEAN: _boolean(),
    # It would read digits alone as seconds since 1970, and give a time with no zone the session's.
    Kind.DATE: Cast("IFF($text IS NULL, NULL, $x::DATE)", f"NOT REGEXP_LIKE($text, {_LOCAL})"),
    Kind.TIMESTAMP: Cast("IFF($text IS NULL, NULL, $x::TIMESTAMP_NTZ)", f"NOT REGEXP_LIKE($text, {_LOCAL})"),
    Kind.TIMESTAMP_UTC: Cast(
        "IFF($text IS NULL, NULL, $x::TIMESTAMP_TZ)", f"NOT REGEXP_LIKE($text, {_ZONED})"
    ),
}

BIGQUERY: Casts = {
    Kind.TIME: _seconds("STRPOS($text, ':')", "CAST({} AS FLOAT64)", f"NOT REGEXP_CONTAINS($text, {_TIME})"),
    # A float's text reads back as the same float.
    Kind.NUMBER: Cast(
        "IF(IS_NAN(CAST($text AS FLOAT64)), NULL, CAST($text AS FLOAT64))",
        f"TYPEOF($x) = 'STRING' AND NOT REGEXP_CONTAINS(LOWER($text), {_NUMERAL})",
    ),
    Kind.TEXT: Cast("NULLIF(COLLATE(CAST($x AS STRING), ''), '')"),
    Kind.BOOLEAN: _boolean(),
    Kind.DATE: Cast("DATE(CAST($text AS DATETIME))", f"NOT REGEXP_CONTAINS($text, {_LOCAL})"),
    Kind.TIMESTAMP: Cast("CAST($text AS DATETIME)", f"NOT REGEXP_CONTAINS($text, {_LOCAL})"),
    Kind.TIMESTAMP_UTC: Cast("CAST($text AS TIMESTAMP)", f"NOT REGEXP_CONTAINS($text, {_ZONED})"),
}

_TRINO_ZONED = "CAST({} AS TIMESTAMP(6) WITH TIME ZONE)"

TRINO: Casts = {
    Kind.TIME: _seconds("strpos($text, ':')", "CAST({} AS DOUBLE)", f"NOT regexp_like($text, {_TIME})"),
    Kind.NUMBER: Cast(
        "IF($text IS NULL OR is_nan(TRY_CAST($x AS DOUBLE)), NULL, CAST($x AS DOUBLE))",
        f"typeof($x) LIKE '%char%' AND NOT regexp_like(LOWER($text), {_NUMERAL})",
    ),
    Kind.TEXT: Cast("NULLIF(CAST($x AS VARCHAR), '')"),
    Kind.BOOLEAN: _boolean(),
    Kind.DATE: Cast("CAST(substr($text, 1, 10) AS DATE)", f"NOT regexp_like($text, {_LOCAL})"),
    # A cast would round a seventh decimal.
    Kind.TIMESTAMP: Cast(
        "CAST(replace(substr($text, 1, 26), 'T', ' ') AS TIMESTAMP(6))", f"NOT regexp_like($text, {_LOCAL})"
    ),
    # As text, a time in a named zone cannot say which of two repeated hours it is in.
    Kind.TIMESTAMP_UTC: Cast(
        f"IF(typeof($x) LIKE '%zone', {_TRINO_ZONED.format('$x')},\n  "
        + _TRINO_ZONED.format("regexp_replace(regexp_replace($text, '([0-9])T', '$$1 '), 'Z$$', '+00:00')")
        + ")",
        f"typeof($x) NOT LIKE '%zone' AND (NOT regexp_like($text, {_ZONED}) "
        f"OR regexp_like($text, '[0-9]{{7}}'))",
    ),
}
