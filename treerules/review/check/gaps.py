"""The rows that no rule matches, which fall to `ELSE` or to nothing."""

from collections.abc import Iterator
from itertools import islice

from treerules.export.phrases import Phrases
from treerules.model.core import RuleModel
from treerules.model.regions.bitsets import below, lowest, members
from treerules.model.regions.boxes import Boxes
from treerules.model.regions.space import Box, intersection
from treerules.review.check.findings import Finding

_MOST_NAMED = 5
_STEPS_A_RULE = 10


def else_was_idle(model: RuleModel) -> bool:
    """Whether `ELSE` decided no row when the rules were counted. A tree's never does."""
    counts = model.rules[-1].counts or model.stale_counts.get(0)
    return model.has_else and counts is not None and not any(counts)


def gaps(model: RuleModel, phrases: Phrases, boxes: Boxes) -> Iterator[Finding]:
    """`boxes` holds the model's alternatives, and last one that holds every row."""
    outcome, is_problem, remedy = phrases.outcome(model.rules[-1].outcome), True, ""
    if not model.has_else:
        lead, remedy = "There is a gap: no rule decides", "\nAdd a rule for them, or a last line with ELSE."
    elif model.stale_counts and else_was_idle(model):
        lead = f"An edit opened a gap: ELSE now gives {outcome} to"
    elif len(model.rules) > 1 and not model.stale_counts and model.rules[-1].counts is None:
        lead, is_problem = f"ELSE gives {outcome} to", False
    else:
        return
    space, n_named = boxes.space, _MOST_NAMED if is_problem else 1
    regions = list(islice(_uncovered(boxes), n_named + 1))
    for place, region in enumerate(regions[:n_named], 1):
        conditions = space.alternative(region)
        more = ", among others" if place == n_named < len(regions) else ""
        yield Finding(
            "gap",
            f"{lead} rows with {phrases.alternative(conditions)}{more}.{remedy}",
            0 if model.has_else else None,
            example=space.row(region),
            columns=tuple(condition.column for condition in conditions),
            is_problem=is_problem,
        )


def _uncovered(boxes: Boxes) -> Iterator[Box]:
    """Large regions that no rule meets. The first is sure to be found, and the others if that is quick."""
    space, rules = boxes.space, boxes.everything >> 1

    def matched(box: Box) -> Box | None:
        met = boxes.meeting(box) & rules
        return intersection(box, boxes[lowest(met)]) if met else None

    known = [boxes[position] for position in members(rules)]
    found = boxes.example({}, rules)
    while found is not None:
        known.append(space.grown(next(space.parts(found)), matched))
        yield known[-1]
        found = Boxes(space, known).quick_escape({}, below(len(known)), _STEPS_A_RULE * len(known))
