"""Two classes as a risk: which class is meant, the rules ranked by its rate, and outcomes set by a cutoff."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import eq

import numpy as np

from treerules.errors import TreerulesError, suggestion
from treerules.feedback import option
from treerules.model.core import RuleModel
from treerules.model.cutoffs import counts_by_rule, with_score_cutoff
from treerules.model.directions import oriented
from treerules.model.figures import current_assessment
from treerules.model.record import Assessment, Sample
from treerules.model.schema import Floats, Label, value_text
from treerules.model.scores import (
    has_counts,
    leading_spread,
    predicted_classes,
    ratio,
    risks,
    sample_of_counts,
)
from treerules.model.tree import Tree


def positive_class(
    model: RuleModel, named: Label | None = None, sample: Sample | None = None
) -> Label | None:
    """The class whose rate is the risk: the one named, or at a score's worse end, or else the rarer one.

    None unless there are two classes. A model that was never counted takes its classes from `sample`.
    """
    classes, totals = model.schema.classes, model.counts.sum(axis=0)
    if sample and not has_counts(model):
        classes, totals = sample.scores.classes, np.sum(sample.counts, axis=0)
    if len(classes) != 2:
        if named is not None:
            raise TreerulesError(_needs_two_classes(model, "positive", classes))
        return None
    if named is None and model.training and model.training.positive in classes:
        return model.training.positive
    if named is None and (card := model.calibrated) and card.odds and card.odds.label in classes:
        return classes[classes.index(card.odds.label) ^ (not card.higher_is_worse)]
    if named is None:
        return classes[0] if totals[0] < totals[1] else classes[1]
    texts, text = [value_text(label) for label in classes], value_text(named)
    matches = [label for label, known in zip(classes, texts, strict=True) if known == text] or [
        label for label, known in zip(classes, texts, strict=True) if known.casefold() == text.casefold()
    ]
    if len(matches) != 1:
        raise TreerulesError(
            f"{option('positive', named)} is not a class of {model.schema.target.name}. "
            + suggestion(text, texts)
        )
    return matches[0]


def _needs_two_classes(model: RuleModel, name: str, classes: Sequence[Label]) -> str:
    what = "is a number" if model.schema.is_regression else f"has {len(classes)}"
    return f"{option(name)} needs two classes, and {model.schema.target.name} {what}. Leave it out."


@dataclass(frozen=True)
class RiskStep:
    """One rule, and what comes of approving it and every safer rule.

    Attributes:
        rate: The share of the positive class in the rule's own rows.
        approval_rate: The share of all rows that is approved.
        bad_rate: The share of the positive class among the approved rows.
        bad_share: The share of all rows of the positive class that is approved.
    """

    position: int
    rows: float
    rate: float | None
    approval_rate: float
    bad_rate: float | None
    bad_share: float | None


def ranking(model: RuleModel, sample: Sample, positive: Label | None) -> list[RiskStep]:
    """The rules from the safest to the riskiest, by their stored counts. A score ranks in their place."""
    classes = sample.scores.classes
    if positive is None or model.scorecards or len(classes) != 2 or positive not in classes:
        return []
    counts, place = np.array(sample.counts), classes.index(positive)
    risk = risks(model, classes, counts)
    order = np.argsort(risk if place else -risk, kind="stable")
    order = order[(counts.sum(axis=1) + np.nan_to_num(model.counts.sum(axis=1)))[order] > 0]
    rows, bad = counts[order].sum(axis=1), counts[order, place]
    n_rows, n_bad = float(rows.sum()), float(bad.sum())
    columns = (values.tolist() for values in (order, rows, bad, np.cumsum(rows), np.cumsum(bad)))
    return [
        RiskStep(
            position, size, ratio(hits, size), taken / n_rows, ratio(let_in, taken), ratio(let_in, n_bad)
        )
        for position, size, hits, taken, let_in in zip(*columns, strict=True)
    ]


def with_risk(model: RuleModel, positive: Label | None = None, cutoff: float | None = None) -> RuleModel:
    """The model with its positive class recorded and, given a `cutoff`, its outcomes set by rate.

    A rule predicts the positive class if its rate of it is at least `cutoff`, and otherwise the other class.
    An outcome that is no class, such as "refer", stays. The same rows reach each rule, so counts still hold.
    But a score that has odds is cut where its probability reaches `cutoff`.
    """
    if positive is None and cutoff is None:
        return model
    label = positive_class(model, positive)
    if label is None:
        raise TreerulesError(_needs_two_classes(model, "cutoff", model.schema.classes))
    check_cutoff(cutoff)
    if cutoff is not None:
        model.require_rules(option("cutoff"))
    changed = model if positive is None else oriented(model, label)
    if cutoff is not None:
        place = model.schema.classes.index(label)
        changed = with_score_cutoff(changed, label, cutoff) or _cut(changed, place, cutoff)
    if model.training is None:
        return changed
    training = replace(model.training, positive=label)
    if cutoff is not None:
        assessment = training.assessment and _rescored(model, changed)
        training = replace(training, cutoff=cutoff, assessment=assessment)
    return replace(changed, training=training)


def check_cutoff(cutoff: float | None) -> None:
    if cutoff is not None and not 0 <= cutoff <= 1:
        raise TreerulesError(f"{option('cutoff', cutoff)} is not a rate from 0 to 1. For 20%, write 0.2.")


def _cut(model: RuleModel, place: int, cutoff: float) -> RuleModel:
    if not has_counts(model):
        raise TreerulesError(
            f"{option('cutoff')} needs each rule's counts, and these rules have none that are current. "
            "Recount them first: treerules evaluate MODEL DATA -o counted.rules"
        )

    def classes_by_rate(counts: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            rates = counts[:, place] / counts.sum(axis=1)
        return np.where(np.isnan(rates), np.nan, np.where(rates >= cutoff, place, 1 - place))

    classes = model.schema.classes
    if isinstance(tree := model.logic, Tree):
        outcome = classes_by_rate(tree.counts)
        for level in tree.levels[1:]:
            outcome[level] = np.where(np.isnan(outcome[level]), outcome[tree.parent[level]], outcome[level])
        return replace(model, logic=replace(tree, outcome=outcome))
    outcome = np.where(predicted_classes(model, classes) < 0, np.nan, classes_by_rate(model.counts))
    rules = (
        rule if np.isnan(label) else replace(rule, outcome=classes[int(label)])
        for rule, label in zip(model.rules, outcome, strict=True)
    )
    return replace(model, logic=tuple(rules))


def rescored(sample: Sample, model: RuleModel) -> Sample:
    """The same rows under the same conditions, scored by the outcomes that `model` gives them."""
    counted = sample_of_counts(model, sample.scores.classes, np.array(sample.counts), sample.spreads)
    return replace(sample, scores=counted.scores)


def _rescored(before: RuleModel, model: RuleModel) -> Assessment:
    """The figures of a model, once a cutoff has turned it into another."""
    assessment = current_assessment(before)
    flows = ([rule.alternatives for rule in each.rules] for each in (before, model))
    is_same_flow = not model.scorecards or eq(*flows)
    if assessment.fingerprint == model.fingerprint:
        return assessment
    # Refitted models decided by the old cutoff, and are gone.
    checked = None if assessment.kind == "refit" else assessment.checked

    def again(sample: Sample | None) -> Sample | None:
        if sample is None or is_same_flow:
            return sample and rescored(sample, model)
        counts = counts_by_rule(model, leading_spread(model, sample.spreads))
        return (
            None if counts is None else sample_of_counts(model, sample.scores.classes, counts, sample.spreads)
        )

    return replace(
        assessment, fingerprint=model.fingerprint, counted=again(assessment.counted), checked=again(checked)
    )
