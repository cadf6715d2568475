"""`treerules diff`: what two models decide differently."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.flags import valued, with_options
from treerules.cli.shared import (
    AsJson,
    Force,
    OptionalDataPath,
    Weight,
    load_model,
    print_json,
    refuse_overwriting,
)
from treerules.data.options import DEFAULTS, ReadOptions
from treerules.errors import TreerulesError


@with_options()
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A .json, .rules or .xlsx model.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The model to compare it with.")],
    data: OptionalDataPath = None,
    output: Annotated[Path | None, valued("FILE", "Also write an .html page.", "--output", "-o")] = None,
    target: Annotated[str | None, valued("COLUMN", "The actual outcomes, if named otherwise.")] = None,
    weight: Weight = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Print the first N regions.")] = 20,
    as_json: AsJson = False,
    force: Force = False,
    reading: ReadOptions = DEFAULTS,
) -> None:
    """Show the regions in which two models give different outcomes.

    With DATA, also count the rows that change. The exit status is 1 unless the models are surely equivalent.

    Example: treerules diff out/model.json edited.rules loans.csv -o changes.html
    """
    from treerules.export.files import write_files
    from treerules.export.formats import check_outputs
    from treerules.review.diff import diff as diff_models

    if output and output.suffix.lower() != ".html":
        raise TreerulesError(f"diff writes an HTML page. End the name {output} with .html, or use --json.")
    refuse_overwriting([output], [old, new, data])
    check_outputs([output] if output else [], force=force)
    before, after = (load_model(path, reading.encoding) for path in (old, new))
    difference = diff_models(before, after, data, target=target, weight=weight, options=reading)
    if output:
        write_files({output: difference.to_html(old.name, new.name).encode()})
        print(f"Wrote {output}", file=sys.stderr)
    if as_json:
        print_json(difference.to_dict())
    else:
        print(difference.to_text(top))
    if not difference.equivalent or difference.problems:
        raise typer.Exit(1)
