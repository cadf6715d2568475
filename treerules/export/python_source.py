"""What the generated Python modules share: literals, layout, and the calls that read a row's values."""

import keyword
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from treerules.model.schema import Column, Kind, Outcome, value_text
from treerules.model.values import coded_values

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
# Names that the generated functions use, and one that linters take for a digit.
_RESERVED = frozenset({"row", "len", "math", "l", *keyword.kwlist})


def literal(value: Outcome) -> str:
    """Source text for a value. A float stays a float, since Python compares two of those fastest."""
    if isinstance(value, str):
        return repr(value) if '"' in value else f'"{repr(value)[1:-1]}"'
    if not isinstance(value, float):
        return repr(value)
    if not math.isfinite(value):
        return repr(float(value)).replace("nan", "math.nan").replace("inf", "math.inf")
    text = value_text(value).replace("e+", "e")
    return f"{text}.0" if text.lstrip("-").isdigit() else text


def fits(line: str) -> bool:
    return len(line) <= _WIDTH


def bracketed(start: str, items: Sequence[str], end: str, indent: str = "") -> str:
    """Items between commas: on one line if they fit, and otherwise one to a line."""
    line = f"{indent}{start}{', '.join(items)}{end}"
    if fits(line):
        return line
    return "\n".join([indent + start, *(f"{indent}{INDENT}{item}," for item in items), indent + end])


def tuple_literal(start: str, values: Iterable[Outcome], end: str = "", indent: str = "") -> str:
    items = [literal(value) for value in values]
    if len(items) == 1:
        return f"{indent}{start}({items[0]},){end}"
    return bracketed(f"{start}(", items, f"){end}", indent)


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
    arguments = [literal(column.name), _reader(column)]
    if codes := dict.fromkeys([*column.missing_codes, *coded_values(column).values()]):
        arguments.append(f"missing=[{', '.join(map(literal, codes))}]")
    return arguments


def readers(columns: Iterable[Column]) -> set[str]:
    """The readers that a module must define."""
    return set(map(_reader, columns))


def _reader(column: Column) -> str:
    # A number cannot say whether it was 00123 or 123, 1.50 or 1.5.
    if column.kind is Kind.TEXT and any(
        re.fullmatch(r"0\d.*|\d+\.\d*0", str(text)) for text in column.categories
    ):
        return "_code"
    return _READERS[column.kind]
