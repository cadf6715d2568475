"""A model from a file, by its suffix."""

import os
from contextlib import suppress
from pathlib import Path

from treerules.errors import TreerulesError
from treerules.feedback import note
from treerules.model.core import RuleModel
from treerules.model.limits import MAX_JSON_BYTES, MAX_TEXT_BYTES, MAX_WORKBOOK_BYTES, too_large
from treerules.text_encoding import detect_encoding

_MOST_NOTED = 3


def load(path: str | os.PathLike[str], encoding: str | None = None) -> RuleModel:
    """Read a `.json`, `.rules` or `.xlsx` model. A `.txt` file is rule text, as Word saves it."""
    model = _read(Path(path), encoding)
    for doubt in model.doubts[:_MOST_NOTED]:
        note(doubt)
    return model


def _read(path: Path, encoding: str | None) -> RuleModel:
    suffix = path.suffix.lower()
    if suffix == ".json":
        from treerules.read.model_json import from_json

        return from_json(_content(path, MAX_JSON_BYTES), str(path))
    if suffix == ".xlsx":
        from treerules.read.workbook import from_workbook

        return from_workbook(_content(path, MAX_WORKBOOK_BYTES), str(path))
    if suffix in (".rules", ".txt"):
        from treerules.read.rule_text import parse_rules

        return parse_rules(_decoded(_content(path, MAX_TEXT_BYTES), path, encoding), str(path))
    if (path / "model.json").is_file():
        raise TreerulesError(f"{path} is a folder. Name a model in it, such as {path / 'model.json'}.")
    raise TreerulesError(f"{path} is not a model file. Give a .json, .rules or .xlsx file.")


def _content(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise TreerulesError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > limit:
        raise too_large(path, limit)
    if not content:
        raise TreerulesError(f"{path} is empty. Export the model again.")
    return content


def _decoded(content: bytes, path: Path, encoding: str | None) -> str:
    """A command's `encoding` may be meant for its data, so a rule file that is UTF-8 is read as that."""
    with suppress(UnicodeError):
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    encoding = encoding or detect_encoding([content], str(path))
    try:
        return content.decode(encoding)
    except (UnicodeError, LookupError):
        raise TreerulesError(
            f"{path} is not {encoding} text. Save the rules as plain text in UTF-8."
        ) from None
