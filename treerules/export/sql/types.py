"""What a column's declared type says about how it compares."""

import re
from enum import Enum, auto
from typing import NamedTuple

from treerules.model.schema import Kind


class Family(Enum):
    """Types that compare alike."""

    INTEGER = auto()
    DECIMAL = auto()
    DOUBLE = auto()
    SINGLE = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    INSTANT = auto()
    TIME = auto()
    TEXT = auto()
    PADDED = auto()
    # Text that is equal in more ways than byte for byte, or an enum, which refuses other values.
    LOOSE_TEXT = auto()
    UNKNOWN = auto()
    UNUSABLE = auto()


NUMBERS = (Family.INTEGER, Family.DECIMAL, Family.DOUBLE, Family.SINGLE)
# The first pattern that a type matches gives its family. An engine's own patterns come first.
_OWN_FAMILIES = {
    "mysql": {
        r"(tinyint|bit)\(1\)": Family.BOOLEAN,
        "timestamp.*": Family.INSTANT,
        "(varchar|(tiny|medium|long)?text).* collate utf8mb4_(0900|nopad)_bin": Family.TEXT,
        "((var)?char|(tiny|medium|long)?text|set).*": Family.LOOSE_TEXT,
        "(real|double).*": Family.DOUBLE,
    },
    "spark": {"timestamp": Family.INSTANT},
    "bigquery": {"timestamp": Family.INSTANT, "(big)?numeric.*": Family.UNKNOWN},
    # Its DATE has a time of day.
    "oracle": {"date": Family.TIMESTAMP},
    "clickhouse": {r"datetime.*": Family.INSTANT, "float32": Family.SINGLE, "decimal.*": Family.UNKNOWN},
    # Any of its number columns may hold any number, and its times are text.
    "sqlite": {".*(int|real|floa|doub|dec|num).*": Family.DOUBLE, "(date|time).*": Family.UNKNOWN},
    "sqlserver": {"float": Family.DOUBLE, "bit": Family.BOOLEAN, "n?varchar.*": Family.LOOSE_TEXT},
    "snowflake": {"float": Family.DOUBLE},
}
_FAMILIES = {
    r".*\[\d*\]|(array|struct|map|row|tuple)\b.*|\w*blob|bytea|(var)?binary.*(?<!double)": Family.UNUSABLE,
    r"time(tz|\b.* with time zone)": Family.UNUSABLE,
    r"citext|.*\benum.*|.* collate .*": Family.LOOSE_TEXT,
    r"text|string|n?varchar2?(\(.*\))?|character varying.*": Family.TEXT,
    r"(bp)?char(acter)?(\(\d+\))?": Family.PADDED,
    "bool(ean)?": Family.BOOLEAN,
    r"u?(tiny|small|medium|big)?int(eger|\d+)?(\(\d+\))?( unsigned)?": Family.INTEGER,
    r"(decimal|numeric|number)\b.*": Family.DECIMAL,
    "double( precision)?|float(8|64)|binary_double": Family.DOUBLE,
    r"real|float4?(\(.*\))?( unsigned)?": Family.SINGLE,
    "date(32)?": Family.DATE,
    r"timestamp(\([0-6]\))? with time zone|timestamp_?tz|datetimeoffset\(6\)": Family.INSTANT,
    r"(timestamp|datetime2?)(_ntz|_m?s)?(\([0-6]\))?( without time zone)?": Family.TIMESTAMP,
    r"(time|interval)\b.*": Family.TIME,
}
_NUMBER_KINDS = (Kind.NUMBER, Kind.INTEGER, Kind.BOOLEAN)
# The kinds that a family can hold. Text may spell any.
_HELD = dict.fromkeys(NUMBERS, _NUMBER_KINDS) | {
    Family.INTEGER: (*_NUMBER_KINDS, Kind.TEXT),
    Family.BOOLEAN: (*_NUMBER_KINDS, Kind.TEXT),
    Family.DATE: (Kind.DATE, Kind.TIMESTAMP),
    Family.TIMESTAMP: (Kind.DATE, Kind.TIMESTAMP),
    Family.INSTANT: (Kind.TIMESTAMP_UTC,),
    Family.TIME: (Kind.TIME,),
    Family.UNUSABLE: (),
}


class SqlType(NamedTuple):
    """`scale` is how many decimals an exact number has, if that is known."""

    declared: str
    family: Family
    scale: int | None = None
    is_nullable: bool = True

    def holds(self, kind: Kind, dialect: str) -> bool:
        """Whether SQL can read a column of this type as that kind."""
        if (dialect, self.family) in (("mysql", Family.TIMESTAMP), ("clickhouse", Family.INSTANT)):
            return kind.has_date
        if (dialect, self.family) == ("postgres", Family.BOOLEAN):
            return kind in (Kind.BOOLEAN, Kind.TEXT)
        return dialect == "sqlite" or kind in _HELD.get(self.family, Kind)


def sql_type(declared: str, dialect: str) -> SqlType:
    """From a type as the engine names it, perhaps followed by a COLLATE clause and NOT NULL."""
    text = declared.strip().lower()
    name = re.sub(r"^(?:(?:nullable|lowcardinality)\()+(.*?(?:\([^()]*\))?)\)+$", r"\1", text)
    name = name.removesuffix(" not null")
    patterns = (*_OWN_FAMILIES.get(dialect, {}).items(), *_FAMILIES.items())
    family = next((family for pattern, family in patterns if re.fullmatch(pattern, name)), Family.UNKNOWN)
    digits = re.search(r"\(\d+(?:, ?(\d+))?\)", name) if family is Family.DECIMAL else None
    scale = int(digits[1] or 0) if digits else 0 if family is Family.INTEGER else None
    return SqlType(declared, family, scale, not text.endswith(" not null"))
