"""Weka's ARFF. SciPy's reader takes no text, accents or sparse rows, and liac-arff takes no dates."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data import arrow
from treerules.data.batch import Batch
from treerules.data.cells import Place, Text
from treerules.data.convert import Converter
from treerules.data.origin import Origin, quoted
from treerules.data.sources.files import File
from treerules.data.sources.frames import require_dense_size
from treerules.errors import TreerulesError
from treerules.figures_text import plural
from treerules.model.schema import Column, Kind

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# Commas and spaces both separate, and % begins a comment. A quote that is never closed is a token.
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}}]|%.*|[^\s,{{}}%'"][^\s,{{}}%]*|['"]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The parts of Java's date formats, in those of `strptime`.
_DATE_PARTS = {"yyyy": "%Y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"} | {
    "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"
}  # fmt: skip


@dataclass(frozen=True)
class _Attribute:
    """`kind` is numeric, nominal, string or date. `details` are the values, or the format of the date."""

    name: str
    kind: str
    details: Sequence[str]

    @property
    def default(self) -> str:
        """What a sparse row means by leaving it out."""
        return {"numeric": "0", "nominal": next(iter(self.details), "")}.get(self.kind, "")


def read_file(file: File, encoding: str | None) -> Batch:
    """The whole file, with the types that its header declares."""
    with file.text(encoding) as stream:
        lines = ((number, tokens) for number, line in enumerate(stream, 1) if (tokens := _tokens(line)))
        attributes = list(_header(lines, file.label))
        rows: dict[int, list[str]] = {}
        for number, tokens in lines:
            rows[number] = _row(tokens, attributes, f"Row {number} of {file.label}")
            if tokens[0] == "{":
                require_dense_size(len(rows) * len(attributes), file.label)
    origin, numbers = Origin(file.label, [each.name for each in attributes]), np.array([*rows], np.int64)

    @cache
    def raw(position: int) -> Any:
        texts = arrow.from_texts([_unquoted(row[position]) for row in rows.values()])
        return _typed(Text(Place(origin, origin.names[position], numbers), texts), attributes[position])

    return Batch(origin, numbers, raw)


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _unquoted(token: str) -> str:
    if token[:1] not in ("'", '"'):
        return "" if token == "?" else token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _header(lines: Iterator[tuple[int, list[str]]], label: str) -> Iterator[_Attribute]:
    n_attributes = 0
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and n_attributes:
            return
        if keyword.lower() == "@relation":
            continue
        kind = rest[1].lower().partition("[")[0] if keyword.lower() == "@attribute" and rest[1:] else ""
        kind = {"real": "numeric", "integer": "numeric", "{": "nominal"}.get(kind, kind)
        if kind not in ("numeric", "nominal", "string", "date"):
            raise TreerulesError(
                f"Row {number} of {label} declares no attribute that rules can test. Write @attribute, a "
                "name, and numeric, string, date or a list of values in braces; and @data above the rows."
            )
        n_attributes += 1
        yield _Attribute(_unquoted(rest[0]), kind, [_unquoted(token) for token in rest[2:] if token != "}"])
    raise TreerulesError(f"{label} has no @data line, so it may be cut short. Save it again.")


def _row(tokens: list[str], attributes: Sequence[_Attribute], place: str) -> list[str]:
    if "'" in tokens or '"' in tokens:
        raise TreerulesError(f"{place} opens a quote that is never closed. Close it.")
    if tokens[-1] == "}" and "{" in tokens[1:]:
        raise TreerulesError(f"{place} ends in a weight. Make the weights an attribute of their own.")
    if tokens[0] != "{":
        if len(tokens) != len(attributes):
            raise TreerulesError(
                f"{place} has {plural(len(tokens), 'value')}, where the header declares {len(attributes)}. "
                "Put quotes around a value that has a space or comma, and write ? for a missing one."
            )
        return tokens
    row, indices, values = [repr(each.default) for each in attributes], tokens[1:-1:2], tokens[2:-1:2]
    is_known = all(index.isdecimal() and len(index) < 10 and int(index) < len(row) for index in indices)
    if tokens[-1] != "}" or len(indices) != len(values) or not is_known:
        raise TreerulesError(
            f"{place} is no sparse row. Write each value after its position, as in {{0 5, 2 a}}."
        )
    for index, value in zip(indices, values, strict=True):
        row[int(index)] = value
    return row


def _typed(cells: Text, attribute: _Attribute) -> pa.Array:
    """Nominal values are read as they would be in CSV, but are always categories."""
    if attribute.kind == "numeric":
        values = Converter(Column(attribute.name, Kind.NUMBER)).floats(cells)
        return arrow.from_numpy(values, ~np.isnan(values))
    if attribute.kind == "date" and attribute.details:
        return _dates(cells, " ".join(attribute.details))
    if attribute.kind != "nominal":
        return cells.texts
    if (is_new := ~arrow.flags(pc.is_in(cells.words, arrow.from_texts(attribute.details)))).any():
        raise TreerulesError(f"{cells.first(is_new)}, which the header does not list. Correct one of them.")
    if all(value.lower() in ("true", "false") for value in attribute.details):
        return pc.cast(cells.texts, pa.bool_())
    is_whole = all(re.fullmatch("0|-?[1-9][0-9]{0,14}", value) for value in attribute.details)
    return pc.dictionary_encode(pc.cast(cells.texts, pa.int64()) if is_whole else cells.texts)


def _dates(cells: Text, java_format: str) -> pa.Array:
    """Dates as ISO text. With a format that is not known here, they stay as they are written."""
    parts = [part[0] for part in re.finditer(r"'[^']*'|([A-Za-z])\1*|.", java_format)]
    if any(part.isalpha() and part not in _DATE_PARTS for part in parts) or "yyyy" not in parts:
        return cells.texts
    pattern, has_clock = (
        "".join(_DATE_PARTS.get(part, part.strip("'")) for part in parts),
        "h" in java_format.lower(),
    )
    texts = []
    for place, word in enumerate(cells.words.to_pylist()):
        try:
            moment = datetime.strptime(word, pattern)
        except (ValueError, re.error):
            cell = cells.first(np.arange(len(cells.words)) == place)
            raise TreerulesError(
                f"{cell}, which is not a date as in {quoted(java_format)}. Correct it."
            ) from None
        texts.append((moment if has_clock else moment.date()).isoformat())
    return arrow.from_texts([texts[code] if code >= 0 else "" for code in cells.codes.tolist()])
