"""`treerules evaluate`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from treerules.cli.flags import with_options
from treerules.cli.shared import (
    AsJson,
    DataPath,
    Force,
    ModelPath,
    Weight,
    console,
    load_model,
    print_json,
    refuse_overwriting,
)
from treerules.data.options import ReadOptions

if TYPE_CHECKING:
    from treerules.export.report.tables import Grid
    from treerules.review.evaluate import Evaluation

_MAX_RULES, _MAX_CLASSES = 50, 8


@with_options()
def evaluate(
    model: ModelPath,
    data: DataPath,
    reading: ReadOptions,
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A report on DATA (.html, .md), or the recounted rules (.rules, .json, .xlsx).",
        ),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The actual outcomes, if not named as in the model.")
    ] = None,
    weight: Weight = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Of two classes, the risk. By default the rarer.")
    ] = None,
    cutoff: Annotated[
        float | None, typer.Option(metavar="RATE", help="Rules predict the positive class from this rate up.")
    ] = None,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Measure a model on data that holds the actual outcomes.

    Example: treerules evaluate out/model.rules recent.csv -o recent.html
    """
    from treerules.review import evaluate as measuring

    refuse_overwriting(output or (), [model, data])
    loaded = load_model(model, reading.encoding)
    for path in output or ():
        measuring.check_output(path, loaded, force=force)
    result = measuring.evaluate(
        loaded,
        data,
        target=target,
        weight=weight,
        positive=positive,
        cutoff=cutoff,
        options=reading,
    )
    for path in output or ():
        result.save(path, force=force)
        print(f"Wrote {path}", file=sys.stderr)
    if as_json:
        print_json(result.to_dict())
    else:
        _print(result)


def _print(result: "Evaluation") -> None:
    from treerules.export.report import cards, tables
    from treerules.export.report.findings import FLAG_NAMES
    from treerules.export.report.shapes import visible
    from treerules.model.notation import literal_text

    print(result)
    if confusion := tables.confusion_grid(result.scores, _MAX_CLASSES):
        _print_grid(
            confusion.groups[-1][0].replace("Predicted", "Rows by predicted class"), confusion, n_labels=1
        )
    if result.model.link:
        return
    findings = result.findings(_MAX_RULES)
    if result.model.terms:
        _print_grid("Terms", cards.term_grid(findings, findings.checked_name), n_labels=2)
    _print_grid("Rules", tables.drift_grid(findings), n_labels=2)
    if findings.left_out:
        print(findings.left_out, "For all of them, add --json.")
    remarks = [
        f"{row.name}, {FLAG_NAMES[flag]}: {why}" for row in findings.rows for flag, why in row.flags.items()
    ]
    if remarks:
        print("", *map(visible, remarks), sep="\n")
    if findings.positive is not None and (risk := tables.risk_grid(findings, [findings.checked_name])):
        by = "stored rate" if result.stored.counted else "rate"
        title = f"Rules by their {by} of {literal_text(findings.positive)}, approving from the top down"
        _print_grid(title, risk, n_labels=2)
    if bands := cards.band_grid(findings):
        _print_grid("By score" + ", approving from the top down" * (findings.positive is not None), bands, 1)


def _print_grid(title: str, grid: "Grid", n_labels: int) -> None:
    from rich.table import Table

    from treerules.export.report.shapes import visible

    table = Table(box=None, pad_edge=False)
    for place, heading in enumerate(grid.titles):
        table.add_column(visible(heading), justify="left" if place < n_labels else "right", overflow="fold")
    for row in grid.rows:
        table.add_row(*map(visible, row))
    print(f"\n{title}:")
    console().print(table)
