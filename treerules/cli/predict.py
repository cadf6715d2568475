"""`treerules predict`: a table, with the model's answer beside each row."""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Annotated

import typer

from treerules.cli.flags import valued, with_options
from treerules.cli.shared import DataPath, ModelPath, load_model, refuse_overwriting
from treerules.data.options import ReadOptions
from treerules.errors import TreerulesError

_OUTPUT_HELP = "A .csv, .tsv, .parquet or .xlsx file. Without it, CSV goes to standard output."
_VERBATIM_HELP = "In CSV, put no apostrophe before text that a spreadsheet would run as a formula."


@with_options()
def predict(
    model: ModelPath,
    data: DataPath,
    *,
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help=_OUTPUT_HELP)] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each class's probability.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add the text of the deciding rule.")] = False,
    reasons: Annotated[int | None, valued("N", "Add up to N reasons for each row's outcome.")] = None,
    verbatim: Annotated[bool, typer.Option("--verbatim", help=_VERBATIM_HELP)] = False,
    reading: ReadOptions,
) -> None:
    """Add `prediction`, `rule_id` and any score to each row of a table, of any size.

    Example: treerules predict out/model.json new.csv --explain -o scored.csv
    """
    from treerules.data.output import SUFFIXES, write_table
    from treerules.data.sources.files import find_files, is_url
    from treerules.export.files import whole_file
    from treerules.read.sheets import is_model_workbook
    from treerules.review.predict import predicted_tables

    path = None if output is None or str(output) == "-" else output
    suffix = path.suffix.lower() if path else ".csv"
    if suffix not in SUFFIXES:
        raise TreerulesError(f"Cannot tell a format from {path}. End its name in {', '.join(SUFFIXES)}.")
    loaded = load_model(model, reading.encoding)
    refuse_overwriting([path], [model, *(file.path for file in ([] if is_url(data) else find_files(data)))])
    if path and is_model_workbook(path):
        raise TreerulesError(f"{path} is a workbook of rules, which would be lost. Write to another file.")
    tables = predicted_tables(
        loaded, data, reading, probabilities=probabilities, explain=explain, reasons=reasons
    )
    if path is None:
        _print_whole(lambda stream: write_table(tables, stream, suffix, verbatim=verbatim))
        return
    with whole_file(path) as scratch, scratch.open("wb") as stream:
        write_table(tables, stream, suffix, verbatim=verbatim)


def _print_whole(write: Callable[[IO[bytes]], None]) -> None:
    """Print nothing until all is written, so that a bad row cannot leave a pipe with part of a table."""
    with tempfile.SpooledTemporaryFile(64_000_000) as held:
        try:
            write(held)
        except OSError as error:
            raise TreerulesError(f"Cannot write a temporary file: {error.strerror}. Use -o FILE.") from error
        held.seek(0)
        shutil.copyfileobj(io.TextIOWrapper(held, "utf-8", newline=""), sys.stdout)
