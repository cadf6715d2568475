"""Turning a list of boxes into rules, which take over the old rules' numbers, notes and counts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, count

import numpy as np

from treerules.model.core import RuleModel
from treerules.model.figures import current_assessment
from treerules.model.record import Sample, Training
from treerules.model.regions.decisions import Decisions, Entry
from treerules.model.regions.space import Space
from treerules.model.rule import Rule, rule_name
from treerules.model.schema import value_text
from treerules.model.scores import as_tuples, sample_of_counts


def successor(model: RuleModel, space: Space, old: Sequence[Entry], new: Sequence[Entry]) -> RuleModel:
    """The model that the entries `new` spell. They must decide as `old`, the model's own, do."""
    both = Decisions(space, old, new)
    # For each old rule, the new entries that decide its rows.
    takers: list[set[int]] = [set() for _ in model.rules]
    for first, second in both.pairs(both.without_idle_end(both.sides[0]), both.sides[1], differing=False):
        takers[old[first].rule].add(second - len(old))
    groups = _groups(new, takers)
    heirs = [sorted({groups[entry] for entry in entries}) for entries in takers]
    sources: list[list[int]] = [[] for _ in range(groups[-1] + 1)]
    for position, found in enumerate(heirs):
        for rule in found:
            sources[rule].append(position)
    members: list[list[Entry]] = [[] for _ in sources]
    for entry, group in zip(new, groups, strict=True):
        members[group].append(entry)

    outcomes = {value_text(rule.outcome): rule.outcome for rule in model.rules}
    numbers = _numbers(model, heirs, sources)
    rules = tuple(
        Rule(
            number,
            tuple(space.alternative(entry.box) for entry in entries),
            outcomes[str(entries[0].outcome)],
            _counts(model, heirs, positions),
            "\n".join(dict.fromkeys(filter(None, (model.rules[position].note for position in positions)))),
        )
        for number, entries, positions in zip(numbers, members, sources, strict=True)
    )
    orphans = [
        f"{rule_name(rule.number)}, which no row could reach: {rule.note}"
        for rule, found in zip(model.rules, heirs, strict=True)
        if rule.note and not found
    ]
    note = "\n".join(filter(None, [model.note, *orphans]))
    result = RuleModel(
        model.schema, rules, note=note, edited_from=model.edited_from, scorecards=model.scorecards
    )
    return replace(result, training=_training(model, result, heirs))


def _groups(new: Sequence[Entry], takers: Sequence[set[int]]) -> list[int]:
    """Each entry's rule. Neighbours that share an old rule's rows make one rule, to keep its counts."""
    joined = [False] * len(new)
    for entries in filter(None, takers):
        first, last = min(entries), max(entries)
        if last < len(new) - 1 and len({entry.outcome for entry in new[first : last + 1]}) == 1:
            joined[first + 1 : last + 1] = [True] * (last - first)
    return [total - 1 for total in accumulate(int(not flag) for flag in joined)]


def _numbers(model: RuleModel, heirs: Sequence[list[int]], sources: Sequence[list[int]]) -> list[int]:
    """The lowest number among the old rules that each takes over, or else a new one. `ELSE` is 0."""
    fresh = count(max(rule.number for rule in model.all_rules) + 1)
    numbers = []
    for rule, positions in enumerate(sources[:-1]):
        own = [model.rules[position].number for position in positions if heirs[position][0] == rule]
        numbers.append(min(filter(None, own), default=0) or next(fresh))
    return [*numbers, 0]


def _counts(model: RuleModel, heirs: Sequence[list[int]], positions: list[int]) -> tuple[float, ...] | None:
    """The sum of the old rules' counts, unless some of their rows go to another rule."""
    counts = model.counts[positions]
    shared = np.array([len(heirs[position]) > 1 for position in positions], bool)
    if not positions or np.isnan(counts).any() or counts[shared].any():
        return None
    return tuple(counts.sum(axis=0).tolist())


def _training(model: RuleModel, result: RuleModel, heirs: Sequence[list[int]]) -> Training | None:
    """The record of training, with each figure that can be summed moved to the new rules, and no other."""
    if model.training is None or model.training.assessment is None:
        return model.training
    before = current_assessment(model)
    assessment = replace(
        before,
        fingerprint=result.fingerprint,
        counted=_regrouped(before.counted, result, heirs, refitted=False),
        checked=_regrouped(before.checked, result, heirs, refitted=before.kind == "refit"),
    )
    return replace(model.training, assessment=assessment if assessment.counted else None)


def _regrouped(
    sample: Sample | None, result: RuleModel, heirs: Sequence[list[int]], *, refitted: bool
) -> Sample | None:
    if sample is None or any(
        len(rules) > 1 and any(row) for rules, row in zip(heirs, sample.counts, strict=True)
    ):
        return None
    places = [rules[0] if rules else 0 for rules in heirs]

    def summed(values: Sequence[float]) -> tuple[float, ...]:
        return tuple(np.bincount(places, values, len(result.rules)).tolist()) if values else ()

    counts = np.array([summed(column) for column in zip(*sample.counts, strict=True)]).T
    # The same decisions score the same. Only the ranking by risk is new, since merged rules share one rate.
    ranked = None if refitted else sample_of_counts(result, sample.scores.classes, counts).scores
    ranked = sample.scores if result.scorecards else ranked
    scores = replace(sample.scores, auc=ranked.auc if ranked else None, ks=ranked.ks if ranked else None)
    return Sample(
        scores, as_tuples(counts), summed(sample.right), summed(sample.agreed), spreads=sample.spreads
    )
