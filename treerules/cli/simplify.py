"""`treerules simplify`: the same decisions in fewer conditions."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from treerules.cli.flags import valued, with_options
from treerules.cli.shared import Force, ModelPath, OptionalDataPath, Weight, load_model, refuse_overwriting
from treerules.data.options import DEFAULTS, ReadOptions
from treerules.errors import TreerulesError

if TYPE_CHECKING:
    from treerules.model.core import RuleModel

_OUTPUT = "The file to write, or a folder ending with /. By default the rule text is printed."
_SHORTEST = "Save a few more conditions, even if some rules lose their counts. DATA implies this."


@with_options()
def simplify(
    model: ModelPath,
    data: OptionalDataPath = None,
    output: Annotated[str | None, valued("FILE", _OUTPUT, "--output", "-o")] = None,
    shortest: Annotated[bool, typer.Option("--shortest", help=_SHORTEST)] = False,
    target: Annotated[str | None, valued("COLUMN", "The actual outcomes, if named otherwise.")] = None,
    weight: Weight = None,
    force: Force = False,
    reading: ReadOptions = DEFAULTS,
) -> None:
    """Rewrite a model as a shorter ordered list that gives every possible row the same outcome.

    Rules that merge share one probability. With DATA, the new rules are counted on it.

    Example: treerules simplify out/model.json -o short.rules
    """
    from treerules.export.formats import check_outputs, output_paths, save_all
    from treerules.export.rule_text import to_rules
    from treerules.feedback import progress
    from treerules.model.simplify import simplify as simplify_model

    if data is None and (target or weight):
        raise TreerulesError(f"--{'target' if target else 'weight'} names a column of DATA. Give the data.")
    paths = output_paths(output) if output else []
    refuse_overwriting(paths, [model, data])
    before = load_model(model, reading.encoding)
    check_outputs(paths, before, force=force)
    progress("Simplifying")
    after = simplify_model(before, keep_counts=data is None and not shortest)
    lines = _summary(before, after, recounting=data is not None)
    if data is not None:
        from treerules.review.evaluate import evaluate

        after = evaluate(after, data, target=target, weight=weight, options=reading).recounted
    if output:
        written = save_all(after, paths, force=force)
        print(*lines, sep="\n")
        print(*(f"Wrote {path}" for path in written), sep="\n", file=sys.stderr)
    else:
        print(to_rules(after), end="")
        print(*lines, sep="\n", file=sys.stderr)


def _summary(before: "RuleModel", after: "RuleModel", *, recounting: bool) -> list[str]:
    from treerules.figures_text import plural
    from treerules.review.phrasing import rules_named

    old, new = (
        f"{plural(m.n_rules, 'rule')} with {plural(m.n_conditions, 'condition')}" for m in (before, after)
    )
    if after is before:
        lines = [f"Found nothing shorter than these {old}."]
    else:
        lines = [
            f"{old} became {new}, in an order that matters.",
            "Proved: every possible row gets the same outcome.",
        ]
    uncounted = [rule.number for rule in after.rules if rule.counts is None]
    figures = "counts" if before.schema.is_regression else "counts and probabilities"
    if recounting:
        lines.append(f"The {figures} are now those of the data.")
    elif after is not before and any(rule.counts is not None for rule in before.rules):
        lines.append(f"Rules that merged have pooled {figures}, and a row's rule number may change.")
        if uncounted:
            lines.append(
                f"An old rule's rows were split, which leaves {rules_named(uncounted)} without {figures}. "
                "Add DATA to count them."
            )
    return lines
