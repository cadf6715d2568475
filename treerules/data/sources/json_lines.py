"""JSON Lines, and JSON that is one list of rows."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
import numpy as np

from treerules.data import arrow
from treerules.data.batch import Batch
from treerules.data.origin import Origin
from treerules.data.sources.files import File
from treerules.errors import TreerulesError

_REMEDY = "Give one object on each line, or one list of objects."


def read_file(file: File, encoding: str | None) -> Batch:
    """The whole file. A key that a row lacks is a missing value."""
    with file.text(encoding) as stream:
        numbered = dict(_rows(stream.read(), file.label))
    rows = list(numbered.values())
    for number in (number for number, row in numbered.items() if not isinstance(row, dict)):
        raise TreerulesError(f"Row {number} of {file.label} is not a JSON object. {_REMEDY}")
    if rows and rows[0].get("format") == "treerules":
        raise TreerulesError(f"{file.label} is a model, where a table should be. Give the model first.")
    names = list({name: None for keys in dict.fromkeys(map(tuple, rows)) for name in keys})

    @cache
    def raw(position: int) -> Any:
        name = names[position]
        return arrow.from_values([row.get(name) for row in rows])

    return Batch(Origin(file.label, names), np.array([*numbered]), raw)


def _rows(text: str, label: str) -> Iterator[tuple[int, Any]]:
    """Each row, with its line or its place in the list."""
    if text.lstrip().startswith("["):
        yield from enumerate(_decoded(text, label), 1)
        return
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if '"format": "treerules"' in "".join(lines[:2]):
        lines = [text]
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, _decoded(line, f"Row {number} of {label}")


def _decoded(text: str, place: str) -> Any:
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            # Python's own writer puts NaN for a missing number, which only its slower reader takes.
            return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TreerulesError(f"{place} is not JSON: {getattr(error, 'msg', error)}. {_REMEDY}") from None
