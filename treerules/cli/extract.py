"""`treerules extract`: short rules that stand in for an ensemble."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from treerules.cli.flags import valued, with_options
from treerules.cli.shared import (
    AsJson,
    DataPath,
    Force,
    ModelPath,
    Outputs,
    load_model,
    print_json,
    refuse_overwriting,
)
from treerules.data.options import DEFAULTS, ReadOptions

if TYPE_CHECKING:
    from treerules.model.core import RuleModel


@with_options()
def extract(
    model: ModelPath,
    data: DataPath,
    outputs: Outputs = None,
    algorithm: Annotated[str, valued("NAME", "rules, points, or a tree's, such as cart.")] = "rules",
    max_conditions: Annotated[int, typer.Option(metavar="N", help="The most conditions in all.")] = 30,
    target: Annotated[
        str | None, valued("COLUMN", "Actual outcomes, to find what the rules lose.", "--target", "-t")
    ] = None,
    random_state: Annotated[int | None, valued("N", "The seed; 0 by default.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    reading: ReadOptions = DEFAULTS,
) -> None:
    """Learn short rules that answer as a forest or a boosted model does, and say how closely.

    Example: treerules extract xgboost.json loans.csv -o short.rules
    """
    from treerules.api.extraction import extract
    from treerules.export.formats import check_outputs, output_paths, save_all
    from treerules.export.listing import model_summary, to_listing

    paths = [path for output in outputs or () for path in output_paths(output)]
    refuse_overwriting(paths, [model, data])
    check_outputs(paths, force=force)
    options = {"max_conditions": max_conditions, "target": target, "random_state": random_state}
    short = extract(load_model(model, reading.encoding), data, algorithm, **options, **vars(reading))  # type: ignore[arg-type]
    written = save_all(short, paths, force=force)
    assert short.training
    if as_json:
        record = asdict(short.training)
        print_json({**model_summary(short), **record["extraction"], "curve": record["curve"]})
    else:
        print(to_listing(short), "", *_report(short), sep="\n")
    if written:
        print(f"Wrote {', '.join(map(str, written))}", file=sys.stderr)


def _report(model: "RuleModel") -> list[str]:
    from treerules.figures_text import amount, percent, plural, score

    assert model.training and model.training.extraction
    found, is_number = model.training.extraction, model.schema.is_regression
    name, text = ("R²", score) if is_number else ("accuracy", percent)
    lines = [
        f"On {plural(found.n_held_out, 'row')} held out of a second run:",
        f"  Fidelity {text(found.fidelity)} ({name} against the model's own answers)",
    ]
    if found.own_score is not None:
        own, source = text(found.own_score), text(found.source_score)
        lines.append(f"  Against the actual outcomes, {name} {own}; the model has {source}")
    lines += ["", "Where the two disagree most, on all the rows:"] * bool(found.disagreements)
    for each in found.disagreements:
        off = f"off by {amount(each.off / each.n_rows)} on average on" if is_number else f"{each.off:,.0f} of"
        lines.append(f"  {f'Rule {each.rule}' if each.rule else 'ELSE'}: {off} {plural(each.n_rows, 'row')}")
    lines += ["", f"{'Rules':>6} {'Conditions':>11} {'Fidelity':>9}  --max-conditions"]
    for point in model.training.curve:
        size = f"{point.n_rules:>6} {point.n_conditions:>11} {text(point.score):>9}"
        lines.append(f"{size}  {point.parameter:.0f}{'  (chosen)' * point.chosen}")
    return lines
