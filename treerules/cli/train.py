"""`treerules train`: a table in; rules, a score and exports out."""

import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

import typer

from treerules.api.options import RunOptions
from treerules.cli.flags import valued, with_options
from treerules.cli.shared import AsJson, DataPath, Force, Outputs, print_json, refuse_overwriting
from treerules.data.options import ReadOptions, Roles
from treerules.feedback import option
from treerules.learn.settings import Settings

if TYPE_CHECKING:
    from treerules.model.core import RuleModel

# Past this many rules, only the largest are printed.
_MOST_PRINTED = 60


@with_options(without=["assess", "table"])
def train(
    data: DataPath,
    *,
    roles: Roles,
    outputs: Outputs = None,
    settings: Settings,
    run: RunOptions,
    no_score: Annotated[
        bool, typer.Option("--no-score", help="Skip the refits that give the score.")
    ] = False,
    reading: ReadOptions,
    dialect: Annotated[
        str | None, valued("NAME", "The dialect of SQL output: that of a URL, or else duckdb.")
    ] = None,
    table: Annotated[
        str | None, valued("NAME", "The table to read at a URL, and that SQL output reads.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Learn rules from a table, and score them on rows that they were not trained on.

    Example: treerules train examples/loans.csv --target status -o out/
    """
    from treerules.data.sources.files import is_url
    from treerules.databases.addresses import parse_address
    from treerules.export.formats import check_outputs, output_paths, save_all

    paths = [path for output in outputs or () for path in output_paths(output)]
    refuse_overwriting(paths, [data, run.test, run.validation])
    if is_url(data):
        reading = replace(reading, table=table)
        if any(path.suffix.lower() == ".sql" for path in paths):
            dialect = dialect or parse_address(data).scheme
        else:
            table = None
    check_outputs(paths, force=force, dialect=dialect, table=table)

    from treerules.api.training import train

    run.assess = not no_score
    model = train(data, **vars(roles), **vars(settings), **vars(run), **vars(reading))
    written = save_all(model, paths, force=force, dialect=dialect, table=table)
    if as_json:
        _print_json(model)
    else:
        _print_text(model, settings.curve)
    if written:
        print(f"Wrote {', '.join(map(str, written))}", file=sys.stderr)


def _print_json(model: "RuleModel") -> None:
    from treerules.export.listing import model_summary

    assert model.training
    training = asdict(model.training)
    assessment = training.pop("assessment") or {}
    scores = (assessment.get("checked") or {}).get("scores")
    print_json({**model_summary(model), **training, "scored_on": assessment.get("method"), "scores": scores})


def _print_text(model: "RuleModel", curve: bool) -> None:
    from treerules.export.listing import to_listing
    from treerules.export.report.words import summary_lines

    assert model.training
    print(to_listing(model, _MOST_PRINTED if model.n_rules > _MOST_PRINTED else None), end="\n\n")
    print("\n".join(summary_lines(model)))
    if not curve:
        return
    knob = "--condition-cost" if model.tree is None else "--ccp-alpha"
    if chosen := " ".join(option(name, value) for name, value in model.training.chosen.items()):
        print(f"\nEach alpha gives its tree together with {chosen}", end="")
    print(f"\n{'Rules':>6} {'Conditions':>11} {'Score':>8}  {knob}")
    for point in model.training.curve:
        score = "" if point.score is None else f"{point.score:.4f}"
        size = f"{point.n_rules:>6} {'' if point.n_conditions is None else point.n_conditions:>11}"
        print(f"{size} {score:>8}  {point.parameter!r}{'  (this model)' * point.chosen}")
    if not model.training.curve:
        print("There is no curve: only lists, points and validated cost-complexity pruning have one.")
