"""The names of what a model adds to a table."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from treerules.model.core import RuleModel
from treerules.model.schema import value_text


class Outputs(NamedTuple):
    """Names that no column of the model has. `scores` are by the model's own names for them."""

    prediction: str
    rule_id: str
    fingerprint: str
    scores: dict[str, str]
    probabilities: list[str]
    reasons: list[str]


def outputs_of(
    model: RuleModel,
    taken: Iterable[str] = (),
    prefix: str = "",
    n_reasons: int = 0,
    fits: Callable[[str], bool] = bool,
    fold: Callable[[str], str] = str.casefold,
) -> Outputs:
    """The names, unlike those `taken` once each is passed to `fold`. One that never `fits` gets a number."""

    def named(stem: str, names: Iterable[str]) -> list[str]:
        return [
            prefix + (name if fits(prefix + name) else f"{stem}_{place}") for place, name in enumerate(names)
        ]

    own = [card.name for card in model.scorecards]
    groups = [
        named("", ["prediction", "rule_id", "fingerprint"]),
        named("score", own),
        named("probability", (f"probability_{value_text(label)}" for label in model.schema.classes)),
        named("", (f"reason_{place + 1}" for place in range(n_reasons))),
    ]
    names = iter(model.schema.output_names((name for group in groups for name in group), taken, fold))
    (prediction, rule_id, fingerprint), scores, *others = ([*islice(names, len(group))] for group in groups)
    return Outputs(prediction, rule_id, fingerprint, dict(zip(own, scores, strict=True)), *others)
