"""`treerules train`: a table in; rules, a score and exports out."""

import re
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treerules.cli.columns import Categorical, Ignore, Keep, Target, Task, Weight, split_lists, valued
from treerules.cli.reading import with_read_options
from treerules.cli.shared import AsJson, DataPath, Force, print_json, refuse_overwriting
from treerules.data.options import ReadOptions
from treerules.errors import TreerulesError
from treerules.feedback import option

if TYPE_CHECKING:
    from treerules.model.core import RuleModel

# Past this many rules, only the largest are printed.
_MOST_PRINTED = 60
_OUTPUT = "A file of any export format, or a folder ending in / for the usual six. Repeat for more."
_PRUNE = "none, cost-complexity, pessimistic, reduced-error or mdl. Each algorithm has its own default."


def _switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


@with_read_options
def train(
    data: DataPath,
    target: Target,
    reading: ReadOptions,
    outputs: Annotated[list[str] | None, valued("FILE", _OUTPUT, "--output", "-o")] = None,
    algorithm: Annotated[str | None, valued("NAME", "cart (default), c45, id3, sliq or rules.")] = None,
    prune: Annotated[str | None, valued("NAME", _PRUNE)] = None,
    task: Task = None,
    weight: Weight = None,
    group: Annotated[str | None, valued("COLUMN", "Keep rows that share this value in one fold.")] = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    keep: Keep = None,
    criterion: Annotated[str | None, valued("NAME", "gini, entropy or squared_error.")] = None,
    max_depth: Annotated[int | None, valued("N", "The most tests on a path.")] = None,
    max_leaf_nodes: Annotated[int | None, valued("N", "The most leaves; the best splits come first.")] = None,
    min_samples_split: Annotated[float | None, valued("N", "The fewest rows that may be split.")] = None,
    min_samples_leaf: Annotated[float | None, valued("N", "The fewest rows in a rule.")] = None,
    min_gain: Annotated[float | None, valued("X", "The least gain of a split, at its node.")] = None,
    min_impurity_decrease: Annotated[float | None, valued("X", "The same, times its share of rows.")] = None,
    chi_square: Annotated[
        float | None, valued("LEVEL", "Split only at this significance, such as 0.01.")
    ] = None,
    early_stopping: Annotated[bool, _switch("--early-stopping", "Split only if held-out rows gain.")] = False,
    ccp_alpha: Annotated[float | None, valued("X", "Prune at this alpha; do not validate one.")] = None,
    n_folds: Annotated[int | None, valued("N", "The folds that choose alpha; 10 by default.")] = None,
    validation: Annotated[str | None, valued("FILE", "Rows to prune on.")] = None,
    validation_fraction: Annotated[float | None, valued("SHARE", "Split off this much to prune on.")] = None,
    confidence: Annotated[float | None, valued("X", "For pessimistic pruning; 0.25 by default.")] = None,
    class_weight: Annotated[list[str] | None, valued("balanced|CLASS=X", "What each class weighs.")] = None,
    costs: Annotated[list[str] | None, valued("ACTUAL:PREDICTED=X", "The cost of a mistake; else 1.")] = None,
    monotonic_cst: Annotated[list[str] | None, valued("COLUMN=1|-1", "Rise or fall with a column.")] = None,
    condition_cost: Annotated[float | None, valued("X", "Rules: above 1 shorter, below 1 longer.")] = None,
    max_rules: Annotated[int | None, valued("N", "Rules: the most rules, counting ELSE.")] = None,
    max_conditions: Annotated[int | None, valued("N", "Rules: the most conditions in all.")] = None,
    curve: Annotated[bool, _switch("--curve", "Print validated accuracy against size.")] = False,
    random_state: Annotated[int | None, valued("N", "The seed; 0 by default.")] = None,
    test: Annotated[str | None, valued("FILE", "Score on these rows, which training never sees.")] = None,
    split_by: Annotated[str | None, valued("DATE_COLUMN", "Hold out the latest rows as the test.")] = None,
    test_size: Annotated[float | None, valued("SHARE", "How much that holds out; 0.2 by default.")] = None,
    no_score: Annotated[bool, _switch("--no-score", "Skip the refits that give the score.")] = False,
    positive: Annotated[
        str | None, valued("CLASS", "Of two classes, the one whose rate is the risk.")
    ] = None,
    cutoff: Annotated[float | None, valued("RATE", "Predict that class from this rate of it on.")] = None,
    engine: Annotated[str | None, valued("NAME", "auto (default), memory or duckdb.")] = None,
    memory_limit: Annotated[str | None, valued("SIZE", "Larger data is streamed; 2GB by default.")] = None,
    cut_points: Annotated[int | None, valued("N", "When streaming, for each column; 256 by default.")] = None,
    dialect: Annotated[str | None, valued("NAME", "The dialect of SQL output; duckdb by default.")] = None,
    table: Annotated[str | None, valued("NAME", "The table that SQL output reads.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Learn rules from a table, and score them on rows that they were not trained on.

    Example: treerules train examples/loans.csv --target status -o out/
    """
    options = {name: value for name, value in locals().items() if value is not None}
    for name in ("reading", "outputs", "no_score", "dialect", "table", "force", "as_json"):
        options.pop(name, None)
    from treerules.export.formats import check_outputs, output_paths, save_all

    paths = [path for output in outputs or () for path in output_paths(output)]
    refuse_overwriting(paths, [data, test, validation])
    check_outputs(paths, force=force, dialect=dialect, table=table)

    from treerules.api.training import train

    options |= {name: split_lists(options.get(name)) for name in ("ignore", "categorical", "keep")}
    options |= {
        "class_weight": "balanced"
        if class_weight == ["balanced"]
        else _pairs(class_weight, "class-weight", "yes=5"),
        "costs": _costs(costs),
        "monotonic_cst": _pairs(monotonic_cst, "monotonic-cst", "income=-1"),
        # A tree's curve comes with its pruning.
        "curve": curve and (algorithm or "").lower() == "rules",
    }
    model = train(**options, **asdict(reading), assess=not no_score)
    written = save_all(model, paths, force=force, dialect=dialect, table=table)
    if as_json:
        _print_json(model)
    else:
        _print_text(model, curve)
    if written:
        print(f"Wrote {', '.join(map(str, written))}", file=sys.stderr)


def _pairs(values: list[str] | None, flag: str, example: str) -> dict[str, float] | None:
    pairs = {}
    for item in split_lists(values):
        if (match := re.fullmatch(r"(.+)=\s*([-+]?\d*\.?\d+(?:e[-+]?\d+)?)", item)) is None:
            raise TreerulesError(f'--{flag} takes items such as {example}, not "{item}".')
        pairs[match[1].strip()] = float(match[2])
    return pairs or None


def _costs(values: list[str] | None) -> dict[tuple[str, ...], float] | None:
    pairs = _pairs(values, "costs", "default:repaid=5") or {}
    for pair in pairs:
        if pair.count(":") != 1:
            raise TreerulesError(
                f'--costs names the actual class, a colon and the predicted one, not "{pair}".'
            )
    return {tuple(pair.split(":")): cost for pair, cost in pairs.items()} or None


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
        print("There is no curve: only rule lists and validated cost-complexity pruning have one.")
