"""What the generated Python modules share: literals, layout, and the calls that read a row's values."""

import keyword
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from treerules.model.schema import Column, Kind, Outcome, value_text

INDENT = "    "
_WIDTH = 88

# The functions of templates/python/readers.py.jinja.
_READERS = {
    Kind.NUMBER: "_number",
    Kind.DATE: "_date",
    Kind.TIMESTAMP: "_timestamp",
    Kind.TIMESTAMP_UTC: "_utc_timestamp",
    Kind.TEXT: "_text",
    Kind.INTEGER: "_integer",
    Kind.BOOLEAN: "_boolean",
}
# Names that the generated functions use, and those that linters take for digits.
_RESERVED = frozenset({"row", "inf", "nan", "isnan", "len", "l", "o", "i", *keyword.kwlist})


def literal(value: Outcome | None) -> str:
    """Source text for a value. `nan` and `inf` are names, from `math`."""
    if not isinstance(value, str):
        return repr(value)
    quoted = repr(value)
    return quoted if '"' in value else f'"{quoted[1:-1]}"'


def number_literal(number: float) -> str:
    """Always a float, since Python compares two floats fastest."""
    text = value_text(float(number))
    return f"{text}.0" if math.isfinite(number) and text.lstrip("-").isdigit() else text


def fits(line: str) -> bool:
    return len(line) <= _WIDTH


def bracketed(start: str, items: Sequence[str], end: str, indent: str = "") -> str:
    """Items between commas: on one line if they fit, and otherwise one to a line."""
    line = f"{indent}{start}{', '.join(items)}{end}"
    if fits(line):
        return line
    return "\n".join([indent + start, *(f"{indent}{INDENT}{item}," for item in items), indent + end])


def tuple_constant(start: str, values: Iterable[Outcome]) -> str:
    items = [literal(value) for value in values]
    return f"{start} = ({items[0]},)" if len(items) == 1 else bracketed(f"{start} = (", items, ")")


def variables(columns: Iterable[Column]) -> dict[str, str]:
    """A different local name for each column, as like its own as Python allows."""
    names: dict[str, str] = {}
    taken = set(_RESERVED)
    for column in columns:
        # Python normalises names in this way, and would take two that normalise alike for one.
        folded = unicodedata.normalize("NFKC", column.name.lower())
        stem = "_".join(re.findall(r"[^\W_]+", folded.lower()))[:40]
        stem = next(name for name in (stem, f"column_{stem}", "column") if name.isidentifier())
        name, count = stem, 1
        while name in taken:
            count += 1
            name = f"{stem}_{count}"
        taken.add(name)
        names[column.name] = name
    return names


def read_arguments(column: Column) -> list[str]:
    """What follows the row in a call of `_read`."""
    arguments = [literal(column.name), _READERS[column.kind]]
    if codes := dict.fromkeys([*column.missing_codes, *missing_values(column)]):
        arguments.append(f"missing=[{', '.join(map(literal, codes))}]")
    return arguments


def missing_values(column: Column) -> list[Outcome]:
    """The declared missing codes that are values of the column's kind; float forms, if that is ordered."""
    if column.kind is Kind.TEXT:
        return [value_text(code) for code in column.missing_codes]
    return [code for code in column.missing_codes if not isinstance(code, str)]


def readers(columns: Iterable[Column]) -> set[str]:
    """The readers that a module must define."""
    return {_READERS[column.kind] for column in columns}
