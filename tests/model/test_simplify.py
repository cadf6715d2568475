import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.model.small_models import as_list, every_row, loosened, outcome, small_model, with_stand_ins
from tests.model.test_regions import TARGET, X, big_tree_rules, models
from tests.random_models import decide
from treerules.errors import TreerulesError
from treerules.export.phrases import Phrases
from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Schema
from treerules.model.simplify import simplify, tidy


def counted(model, rows):
    """The model with the counts of these rows, all of the first class."""
    tally = Counter(decide(model, row).number for row in rows)
    counts = np.zeros(model.counts.shape)
    counts[:, 0] = [tally[rule.number] for rule in model.rules]
    return model.with_counts(counts)


def test_no_decision_changes_and_no_count_is_invented():
    for seed, model in enumerate(models(80)):
        rows = every_row(model)
        keep_counts = seed % 4 < 2
        short = simplify(counted(model, rows), keep_counts=keep_counts)
        assert short.n_conditions <= model.n_conditions
        assert [outcome(short, row) for row in rows] == [outcome(model, row) for row in rows]
        assert len({rule.number for rule in short.rules}) == len(short.rules)
        assert short.has_else
        for rule, recounted in zip(short.rules, counted(short, rows).rules, strict=True):
            assert rule.counts == recounted.counts or (rule.counts is None and not keep_counts)


def test_a_large_tree_loses_most_of_its_conditions():
    schema, rules = big_tree_rules(250)
    model = RuleModel(schema, (*rules, else_rule("a")))
    assert simplify(model).n_conditions < 0.25 * model.n_conditions


def test_stand_ins_still_say_it_once():
    for seed in range(1, 40, 2):
        model = with_stand_ins(small_model(seed))
        before, short = Phrases(model), simplify(model)
        if not any("MISSING" in before.rule(rule) for rule in model.rules):
            assert not any("MISSING" in Phrases(short).rule(rule) for rule in short.rules)


def above(low):
    return Interval("x", low, math.inf, False)


def test_numbers_notes_and_counts_follow_the_rows():
    rules = (
        Rule(7, ((above(9),),), "a", (3.0, 1.0), "policy"),
        Rule(4, ((replace(above(5), high=9),),), "a", (2.0, 0.0), "reviewed"),
        Rule(5, ((above(20),),), "b", (0.0, 0.0), "old idea"),
        else_rule("b", (1.0, 5.0), "the rest"),
    )
    short = simplify(RuleModel(Schema((X,), TARGET), rules, note="draft"))
    assert short.rules == (Rule(4, ((above(5),),), "a", (5.0, 1.0), "policy\nreviewed"), rules[-1])
    assert short.note == "draft\nRule 5, which no row could reach: old idea"
    assert simplify(short) is short


def test_a_list_with_a_gap_is_refused():
    with pytest.raises(TreerulesError, match="No rule decides"):
        simplify(RuleModel(Schema((X,), TARGET), (Rule(1, ((above(9),),), "a"),)))


def test_tidy_keeps_every_row_with_its_rule_and_leaves_nothing_idle():
    for seed in range(100):
        model = as_list(small_model(seed))
        rows, neat = every_row(model), tidy(model)
        numbers = [decide(neat, row).number for row in rows]
        renamed = set(zip(numbers, (decide(model, row).number for row in rows), strict=True))
        assert len(renamed) == len(neat.rules) and all(new in (0, old) for new, old in renamed)
        assert [outcome(neat, row) for row in rows] == [outcome(model, row) for row in rows]
        for spot, rule in enumerate(neat.rules):
            for looser in loosened(rule.alternatives[0]) if len(rule.alternatives) == 1 else ():
                other = as_list(
                    neat, (*neat.rules[:spot], replace(rule, alternatives=(looser,)), *neat.rules[spot + 1 :])
                )
                assert any(
                    decide(other, row).number != number for row, number in zip(rows, numbers, strict=True)
                )
