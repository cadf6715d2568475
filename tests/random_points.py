"""Seeded random scorecards, and a slow, plain interpreter of their scores, probabilities and reasons."""

import math
import random
from dataclasses import replace

import pytest

from tests.random_models import TEXTS, matches, random_list, random_schema
from treerules.export.phrases import Phrases
from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.rule import Rule
from treerules.model.schema import ScoreColumn, ScoreOutcome, value_text
from treerules.model.scorecard import Odds, Scorecard

SCORES = ["risk", "score", "total (€)", "rule_id", "from", "years", "reason", "n", 'a "b"', "order"]
CARD = """\
SCORE risk FROM -20
RULE 1: IF late_payments > 2 THEN ADD 35 TO risk REASON "Late payments"
RULE 2: IF debt_ratio > 0.455 AND income <= 44650 THEN ADD 28 TO risk
RULE 3: IF owner = TRUE THEN ADD -9 TO risk

RULE 4: IF age < 18 THEN status = "refer" REASON "Under age"
RULE 5: IF risk >= 0 THEN status = "default"
ELSE status = "repaid"
"""


def random_points(seed, n_terms=6, schema=None):
    """One or two scores, and a list that tests them beside columns. Some rules share a reason."""
    rng = random.Random(seed)
    schema = schema or random_schema(rng)
    names = rng.sample(SCORES, rng.choice([1, 1, 2]))
    reasons, cards = ["", "", "", *(text.strip() for text in rng.sample(TEXTS, 4))], []
    size = rng.choice([1, 1, 1, 10**9])
    for place, name in enumerate(names, 1):
        terms = tuple(
            replace(
                rule,
                number=rule.number + 10_000 * place,
                outcome=rng.randint(-9, 9) * size,
                reason=rng.choice(reasons),
            )
            for rule in random_list(seed + 1000 * place, n_terms, schema).rules[:-1]
        )
        cards.append(Scorecard(name, rng.randint(-5, 5) * size, terms, rng.random() < 0.5))
    if len(schema.classes) == 2 and rng.random() < 0.7:
        cards[-1] = replace(
            cards[-1], odds=Odds(rng.choice(schema.classes), 50.0, 3.0, rng.choice([2.5, 20.0]))
        )
    rules = []
    for rule in random_list(seed, 4, schema).rules:
        name, bound = rng.choice(names), rng.randint(-12, 12) / rng.choice([1, 1, 2]) * size
        test = rng.choice([Interval(name, low=bound), Interval(name, high=bound, high_closed=False)])
        if not rule.is_else and rng.random() < 0.7:
            rule = replace(rule, alternatives=((test, *rule.alternatives[0][: rng.randrange(2)]),))
        if schema.is_regression and rng.random() < 0.7:
            factor = rng.choice([{}, {"over": 10.0}, {"times": 0.3}])
            rule = replace(rule, outcome=ScoreOutcome(name, **factor))
        rules.append(replace(rule, reason=rng.choice(reasons)))
    scored = replace(schema, scores=tuple(map(ScoreColumn, names)))
    return RuleModel(scored, tuple(rules), scorecards=tuple(cards))


def slow_answer(model, row, n_reasons=4):
    """A row's prediction, rule, probabilities, scores in the order of their names, and reasons."""
    schema, phrases = model.schema, Phrases(model)
    row = {name: None if value == "" or value != value else value for name, value in row.items()}
    for card in model.scorecards:
        row[card.name] = card.start + sum(term.outcome for term in card.terms if matches(term, schema, row))
    matched = [rule for rule in model.rules if matches(rule, schema, row)]
    rule = matched[0]
    outcome, rates = rule.outcome, rule.counts and [count / sum(rule.counts) for count in rule.counts]
    if isinstance(outcome, ScoreOutcome):
        outcome = row[outcome.name] * outcome.times / outcome.over
    if card := model.calibrated:
        odds = card.odds.odds * 2 ** max(min((row[card.name] - card.odds.at) / card.odds.doubling, 99), -99)
        rates = [(odds if label == card.odds.label else 1) / (1 + odds) for label in schema.classes]

    def text(rule: Rule, form="{}"):
        is_lone = [*map(len, rule.alternatives)] == [1]
        return rule.reason or form.format(
            phrases.alone(*rule.alternatives[0]) if is_lone else phrases.rule(rule)
        )

    alike = [other for other in matched if value_text(other.outcome) == value_text(rule.outcome)]
    names = {card.name for card in model.scorecards}
    told = [
        text(other)
        for other in alike
        if (other is rule or not other.is_else)
        and (other.reason or not (other.is_else or other.columns & names))
    ]
    costs = []
    for card in model.scorecards:
        for term in card.terms:
            harm, is_met = term.outcome * (1 if card.higher_is_worse else -1), matches(term, schema, row)
            if cost := harm * is_met - min(harm, 0):
                costs.append((-cost, term.number, text(term, "{}" if is_met else "NOT ({})")))
    told += [reason for *_, reason in sorted(costs)]
    return (
        outcome,
        rule.number,
        rates,
        [row[name] for name in sorted(names)],
        [*dict.fromkeys(told)][:n_reasons],
    )


def assert_answers(model, rows, answers, *, reasons=True):
    """`answers` are those of a runner of `verify`."""
    predictions, numbers, rates, scores, told = zip(*(slow_answer(model, row) for row in rows), strict=True)
    assert list(answers.numbers) == list(numbers)
    assert list(answers.scores) == list(scores)
    assert list(answers.predictions) == list(predictions)
    if model.schema.classes:
        found = [float(rate) for row in answers.probabilities for rate in row]
        assert found == pytest.approx([rate for row in rates for rate in row], abs=1e-8)
        assert math.isclose(sum(found), len(rows), rel_tol=1e-7)
    if reasons:
        assert list(answers.reasons) == list(told)
