"""Forests and boosted trees, as scores whose terms are trees, with rules that turn those into an outcome."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from treerules.errors import TreerulesError
from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Floats, Link, Schema, ScoreColumn, ScoreOutcome, value_text
from treerules.model.scorecard import Odds, Scorecard
from treerules.model.tree import Tree


def ensemble(
    schema: Schema,
    sums: Sequence[tuple[float, Sequence[Tree]]],
    link: Link,
    over: float = 1.0,
    bits: int = 53,
) -> RuleModel:
    """The model whose scores are each a start plus the leaves of some trees, divided by `over`.

    There is one score, or one for each of more than two classes. Leaves are rounded once to whole multiples
    of a power of two, so that every sum has at most `bits` bits, and is the same in any order and engine.
    """
    largest = max(_reach(start, trees) for start, trees in sums)
    if not largest < 1e100:
        raise TreerulesError(
            "Cannot import this model: some of its values are not finite, or are over 1e100."
        )
    # The margin is for what rounding adds.
    scale = 2.0 ** (bits - math.frexp(max(largest, 1e-80) * (1 + 1e-6))[1])
    wanted = [f"score_{value_text(label)}" for label in schema.classes] if sums[1:] else ["score"]
    names = schema.output_names(wanted, ())
    cards = [_card(name, *own, scale, scale * over) for name, own in zip(names, sums, strict=True)]
    return of_scores(schema, cards, link)


def of_scores(schema: Schema, cards: Sequence[Scorecard], link: Link) -> RuleModel:
    """The ensemble of these whole sums, with the rules and odds that follow from its link."""
    first, classes = cards[0], schema.classes
    if schema.is_regression:
        rules = [else_rule(ScoreOutcome(first.name, over=first.over, link=link))]
    elif cards[1:]:
        rules = [Rule((place + 1) % len(classes), ((),), label) for place, label in enumerate(classes)]
    else:
        even = first.over / 2 if link is Link.SHARES else 0.0
        rules = [
            Rule(1, ((Interval(first.name, low=even, low_closed=False),),), classes[1]),
            else_rule(classes[0]),
        ]
        if link is Link.LOGISTIC:
            cards = [replace(first, odds=Odds(classes[1], 1.0, 0.0, first.over * math.log(2)))]
    scored = replace(schema, scores=tuple(ScoreColumn(card.name) for card in cards))
    return RuleModel(scored, tuple(rules), scorecards=tuple(cards), link=link)


def _leaves(tree: Tree) -> Floats:
    return tree.outcome[tree.column < 0]


def _reach(start: float, trees: Sequence[Tree]) -> float:
    """A bound on every partial sum, once each tree's least leaf has been moved into the start."""
    least = start + sum(float(_leaves(tree).min()) for tree in trees)
    ranges = sum(float(np.ptp(_leaves(tree))) for tree in trees)
    return max(abs(least), abs(least + ranges), ranges) if math.isfinite(least + ranges) else math.inf


def _card(name: str, start: float, trees: Sequence[Tree], scale: float, over: float) -> Scorecard:
    """No leaf is negative, since ClickHouse has no type for both large and negative whole numbers."""
    whole, kept = round(start * scale), []
    for tree in trees:
        points = np.rint(tree.outcome * scale)
        least = points[tree.column < 0].min()
        whole += int(least)
        points = np.where(tree.column < 0, points - least, 0.0)
        kept += [replace(tree, outcome=points)] * bool(points.any())
    return Scorecard(name, whole, (), trees=tuple(kept), over=over)


def thresholds_of(model: RuleModel) -> dict[str, Floats]:
    """By column, the finite threshold of each split in an ensemble's trees."""
    tested = np.concatenate([[], *(tree.column for tree in model.trees)])
    cuts = np.concatenate([[], *(tree.threshold for tree in model.trees)])
    return {name: cuts[(tested == at) & np.isfinite(cuts)] for name, at in model.schema.positions.items()}


def links_for(n_classes: int) -> tuple[Link, ...]:
    """Those that a target can have."""
    if n_classes < 2:
        return () if n_classes else (Link.IDENTITY, Link.LOG, Link.LOGISTIC)
    return (Link.SHARES, Link.LOGISTIC if n_classes == 2 else Link.SOFTMAX)


def leading_tests(totals: Sequence[str]) -> list[list[str]]:
    """From the text of each sum: for each class but the last, the tests by which it beats all later ones."""
    return [[f"{own} >= {other}" for other in totals[at + 1 :]] for at, own in enumerate(totals[:-1])]


def class_formulas(
    model: RuleModel, totals: Sequence[str], exp: Callable[[str], str], number: Callable[[float], str]
) -> list[str]:
    """The arithmetic of each class's probability where no odds give it, from the text of each score's sum."""
    over = number(model.scorecards[0].over)
    if model.link is Link.SHARES:
        shares = [f"{total} / {over}" for total in totals]
        return shares if shares[1:] else [f"1 - {shares[0]}", *shares]
    rivals = ([exp(f"({other} - {own}) / {over}") for other in totals if other != own] for own in totals)
    return [f"1 / (1 + {' + '.join(terms)})" for terms in rivals]
