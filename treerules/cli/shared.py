"""What every command needs. Library imports wait until a command runs, so that `--help` is quick."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from treerules.errors import TreerulesError

if TYPE_CHECKING:
    from rich.console import Console

    from treerules.model.core import RuleModel

ModelPath = Annotated[
    Path,
    typer.Argument(metavar="MODEL", help="A .json, .rules or .xlsx model, or a file of XGBoost or LightGBM."),
]
_DATA_HELP = (
    "A file such as CSV, Excel or Parquet, a quoted pattern, a database's URL, or - for standard input."
)
DataPath = Annotated[str, typer.Argument(metavar="DATA", help=_DATA_HELP)]
OptionalDataPath = Annotated[str | None, typer.Argument(metavar="[DATA]", help=_DATA_HELP)]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="That of a rule file, if it is not UTF-8.")
]
Weight = Annotated[str | None, typer.Option(metavar="COLUMN", help="How many rows each row stands for.")]
_OUTPUT = "A file of any export format, or a folder ending in / for the usual six. Repeat for more."
Outputs = Annotated[list[str] | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that holds people's work.")]


def load_model(path: Path, encoding: str | None) -> "RuleModel":
    from treerules.read.files import load

    return load(path, encoding)


def console() -> "Console":
    """Standard output. It reads no markup, so users' text stays text."""
    from rich.console import Console

    width = None if sys.stdout.isatty() else 120
    return Console(markup=False, emoji=False, highlight=False, width=width)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False, default=str))


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Stop before any work if an output is also an input."""
    existing = [Path(path) for path in inputs if path is not None and os.path.exists(path)]
    for output in outputs:
        if output is not None and output.exists() and any(map(output.samefile, existing)):
            raise TreerulesError(f"{output} is also an input of this command. Write to another file.")
