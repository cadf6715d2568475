"""A model from a file, by its suffix."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from treerules.errors import TreerulesError
from treerules.feedback import note
from treerules.model.core import RuleModel
from treerules.model.limits import MAX_JSON_BYTES, MAX_TEXT_BYTES, MAX_WORKBOOK_BYTES, too_large
from treerules.text_encoding import detect_encoding

if TYPE_CHECKING:
    from treerules.read.scikit.pipelines import UserData

_MOST_NOTED = 3
# How the files of LightGBM and XGBoost begin. People give them any suffix.
_BOOSTED = re.compile(rb'(\xef\xbb\xbf)?(tree\r?\nversion=|\s*\{\s*"learner")|\{L\0{7}\x07learner')
_OPENING = 64


def load(path: str | os.PathLike[str], encoding: str | None = None) -> RuleModel:
    """Read a `.json`, `.rules` or `.xlsx` model, or XGBoost's or LightGBM's. Other `.txt` is rule text."""
    model = _read(Path(path), encoding)
    for doubt in model.doubts[:_MOST_NOTED]:
        note(doubt)
    return model


def load_boosted(
    path: str | os.PathLike[str],
    data: "UserData | None" = None,
    target: str | None = None,
    feature_names: Sequence[str] | None = None,
) -> RuleModel:
    """As `load`, with the options of `treerules.from_model` for a file of XGBoost or LightGBM."""
    if _is_boosted(Path(path)):
        from treerules.read.ensembles import from_file

        return from_file(_content(Path(path), MAX_JSON_BYTES), str(path), data, target, feature_names)
    model = load(path)
    if target is not None or feature_names is not None:
        raise TreerulesError(f"{path} names its own columns. Leave out target and feature_names.")
    return model


def _is_boosted(path: Path) -> bool:
    return os.path.isfile(path) and bool(_BOOSTED.match(_content(path, _OPENING, whole=False)))


def _read(path: Path, encoding: str | None) -> RuleModel:
    suffix = path.suffix.lower()
    if _is_boosted(path):
        return load_boosted(path)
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
    raise TreerulesError(
        f"{path} is not a model file. Give a .json, .rules or .xlsx file, "
        "or one that the save_model of XGBoost or LightGBM wrote."
    )


def _content(path: Path, limit: int, *, whole: bool = True) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise TreerulesError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if whole and len(content) > limit:
        raise too_large(path, limit)
    if whole and not content:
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
