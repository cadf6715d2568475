"""Saving a model: which writer each suffix has, and which files may be replaced."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from treerules.errors import TreerulesError, suggestion
from treerules.export.checksums import CODE, JSON, ONNX, PAGE, RULE_TEXT, WORKBOOK, Provenance, Seal
from treerules.export.files import write_files
from treerules.feedback import option
from treerules.model.core import RuleModel
from treerules.model.limits import MAX_JSON_BYTES, MAX_TEXT_BYTES


@dataclass(frozen=True)
class Format:
    """How to write the files of one suffix.

    Attributes:
        module: In `treerules.export`. It is imported only when needed, since some take a second.
        seal: Tells whether a file of this format may be replaced.
        limit: For a file that is read back, the most bytes that its reader takes.
    """

    module: str
    writer: str
    seal: Seal
    options: tuple[str, ...] = ()
    limit: int | None = None

    def write(self, model: RuleModel, options: Mapping[str, Any]) -> bytes:
        writer = getattr(import_module(f"treerules.export.{self.module}"), self.writer)
        made = writer(model, **{name: options[name] for name in self.options if name in options})
        if not isinstance(made, str | bytes):
            return bytes(made.SerializeToString(deterministic=True))
        content = made.encode() if isinstance(made, str) else made
        if self.limit is not None and len(content) > self.limit:
            raise TreerulesError(
                f"This model would take over {self.limit >> 20} MB, and could not be read back. "
                "Prune it or limit its depth; a tree is smallest as .json."
            )
        return content


_SQL_OPTIONS = (
    "dialect",
    "table",
    "form",
    "view",
    "rule",
    "probabilities",
    "fingerprint",
    "reasons",
    "columns",
    "prefix",
    "function",
    "keep",
    "typed",
    "types",
)
_ONNX_OPTIONS = ("matrix", "all_columns")
_REPORT_OPTIONS = ("positive", "title")
_RISK_OPTIONS = {"positive", "cutoff"}
FORMATS = {
    ".rules": Format("rule_text", "to_rules", RULE_TEXT, limit=MAX_TEXT_BYTES),
    ".json": Format("model_json", "to_json", JSON, limit=MAX_JSON_BYTES),
    ".py": Format("code.python", "to_python", CODE, ("reasons",)),
    ".js": Format("code.javascript", "to_javascript", CODE, ("reasons",)),
    ".mjs": Format("code.javascript", "to_javascript", CODE, ("reasons",)),
    ".sql": Format("sql", "to_sql", CODE, _SQL_OPTIONS),
    ".onnx": Format("onnx", "to_onnx", ONNX, _ONNX_OPTIONS),
    ".html": Format("report", "to_html", PAGE, _REPORT_OPTIONS),
    ".xlsx": Format("workbook", "to_workbook", WORKBOOK),
    ".md": Format("report", "to_markdown", PAGE, _REPORT_OPTIONS),
    ".svg": Format("report", "to_svg", PAGE),
    ".dot": Format("report", "to_dot", PAGE),
}
# With the option `feed`, this is written beside an ONNX graph.
_FEED = Format("onnx.feed", "to_onnx_feed", CODE, _ONNX_OPTIONS)
LANGUAGES = {"python": ".py", "javascript": ".js"}
FOLDER_FILES = ("model.json", "model.rules", "model.py", "model.sql", "model.onnx", "report.html")
# An ensemble has none of these.
_OF_RULES = ("model.rules", "report.html")


def save(
    model: RuleModel, path: str | os.PathLike[str], *, force: bool = False, **options: Any
) -> list[Path]:
    """Write the format that the suffix names, and return the files written."""
    return save_all(model, [Path(path)], force=force, **options)


def save_all(model: RuleModel, paths: Iterable[Path], *, force: bool = False, **options: Any) -> list[Path]:
    """Write every file or none. Each writer gets its own options; `positive` and `cutoff` apply to all."""
    contents = _contents(model, check_outputs(paths, model, force=force, **options), options)
    write_files(contents)
    return list(contents)


def stale_files(model: RuleModel, paths: Iterable[Path], **options: Any) -> list[Path]:
    """The files that are absent, or that `save_all` would change in more than their line ends."""
    contents = _contents(model, check_outputs(paths, model, force=True, **options), options)
    return [
        path
        for path, content in contents.items()
        if not path.is_file() or path.read_bytes().removeprefix(BOM_UTF8).splitlines() != content.splitlines()
    ]


def _contents(
    model: RuleModel, formats: Mapping[Path, Format], options: Mapping[str, Any]
) -> dict[Path, bytes]:
    given = _given(options)
    if given.keys() & _RISK_OPTIONS:
        from treerules.model.risk import with_risk

        model = with_risk(model, given.get("positive"), given.get("cutoff"))
    return {path: format.write(model, given) for path, format in formats.items()}


def to_code(model: RuleModel, language: str, reasons: int | None = None) -> str:
    """The model as source code in one of `LANGUAGES`."""
    if (suffix := LANGUAGES.get(language.lower())) is None:
        raise TreerulesError(f'There is no export to "{language}". {suggestion(language, LANGUAGES)}')
    return FORMATS[suffix].write(model, {"reasons": reasons}).decode()


def output_paths(output: str | os.PathLike[str], model: RuleModel | None = None) -> list[Path]:
    """The file itself; but a folder, or a name that ends with a slash, stands for `FOLDER_FILES` in it."""
    is_folder = os.fspath(output).endswith(("/", os.sep)) or os.path.isdir(output)
    names = [name for name in FOLDER_FILES if not (model and model.link and name in _OF_RULES)]
    return [Path(output, name) for name in names] if is_folder else [Path(output)]


def check_outputs(
    paths: Iterable[Path], model: RuleModel | None = None, *, force: bool = False, **options: Any
) -> dict[Path, Format]:
    """Each file's format. Refuses what saving would, so that a command can stop before its work.

    Args:
        model: The one to be saved, or that it will be made from. None if it is yet to be trained.
    """
    formats = {path: _format_of(path) for path in paths}
    given = _given(options)
    if given.pop("feed", False):
        graphs = [path for path, format in formats.items() if format is FORMATS[".onnx"]]
        if not graphs:
            raise TreerulesError(f"{option('feed')} applies only to .onnx files. Leave it out.")
        formats |= {path.with_name(f"{path.stem}_feed.py"): _FEED for path in graphs}
    for name in sorted(given.keys() - _RISK_OPTIONS):
        if not any(name in format.options for format in formats.values()):
            raise _does_not_apply(name)
    for path, format in formats.items():
        if not force and path.is_file():
            _refuse_to_lose(path, format.seal, model.edited_from if model else None)
    return formats


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    """None is an option left out, and so is a switch that is off. A class or `typed` can be False."""
    return {
        name: value
        for name, value in options.items()
        if value is not None and (value is not False or name in ("positive", "typed"))
    }


def _format_of(path: Path) -> Format:
    if path.suffix.lower() not in FORMATS:
        raise TreerulesError(f"The suffix of {path} names no format. End it with one of: {' '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def _does_not_apply(name: str) -> TreerulesError:
    suffixes = [suffix for suffix, format in FORMATS.items() if name in format.options]
    if not suffixes:
        known = dict.fromkeys(known for format in FORMATS.values() for known in format.options)
        return TreerulesError(f"Saving has no option {name}. {suggestion(name, known)}")
    # The command line gives `columns` one pair at a time.
    typed = option(name).replace("--columns", "--column").replace("--types", "--db")
    return TreerulesError(f"{typed} applies only to {' and '.join(suffixes)} files. Leave it out.")


def _refuse_to_lose(path: Path, seal: Seal, edited_from: str | None) -> None:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise TreerulesError(f"Cannot tell whether {path} was edited: {error.strerror}.") from None
    found = seal.provenance(content) if content.strip() else Provenance()
    if found is None or found.is_changed:
        cause = "was edited or written by hand, and would be lost"
    elif found.edited_from not in (None, edited_from):
        cause = "holds rules that people edited, and these rules do not descend from them"
    else:
        return
    raise TreerulesError(f"{path} {cause}. Write somewhere else, or replace it with {option('force', True)}.")
