import json
import re
from dataclasses import replace
from itertools import combinations

import pytest

from tests.model.small_models import as_list, edited, every_row, loosened, small_model
from tests.model.test_regions import models, pigeonholes
from tests.random_models import decide, matches, random_tree
from treerules.errors import TreerulesError
from treerules.export.rule_text import to_rules
from treerules.model.simplify import simplify
from treerules.read.rule_text import parse_rules
from treerules.review.check import check


def found(review, *kinds):
    return [finding for finding in review.findings if finding.kind in kinds]


def messages(text, data=None):
    return [finding.message for finding in check(parse_rules(text), data).problems]


def test_dead_rules_overlaps_and_gaps_agree_with_brute_force():
    for seed, whole in enumerate(models(150)):
        model = edited(whole, seed)
        review, rows = check(model), every_row(model)
        json.dumps(review.to_dict(), allow_nan=False)
        rules = {rule.number: rule for rule in model.rules if not rule.is_else}
        matched = {
            n: {i for i, row in enumerate(rows) if matches(r, model.schema, row)} for n, r in rules.items()
        }
        reached = {rule.number if (rule := decide(model, row)) else None for row in rows}

        dead = [f for f in found(review, "shadowed", "never-matches") if f.message.startswith("Rule")]
        assert {finding.rule for finding in dead} == rules.keys() - reached
        for finding in dead:
            assert (finding.kind == "never-matches") == (not matched[finding.rule])
            assert matched[finding.rule] <= set().union(*(matched[other] for other in finding.others))

        plain = [n for n in rules if n in reached and len(rules[n].alternatives) == 1]
        overlaps = {(f.rule, other) for f in found(review, "overlap") for other in f.others}
        for first, second in combinations(plain, 2):
            clash = rules[first].outcome != rules[second].outcome and bool(matched[first] & matched[second])
            assert ((first, second) in overlaps) == clash
        for finding in found(review, "overlap"):
            assert all(
                matches(rules[n], model.schema, finding.example) for n in (finding.rule, finding.others[0])
            )

        gaps = found(review, "gap")
        assert bool(gaps) == (None in reached)
        assert all(decide(model, gap.example) is None for gap in gaps)


def test_idle_conditions_agree_with_brute_force():
    n_idle = 0
    for seed in range(0, 200, 2):
        model = small_model(seed)
        rows, idle = every_row(model), {finding.rule for finding in found(check(model), "idle-condition")}
        numbers = [decide(model, row).number for row in rows]
        for spot, rule in enumerate(model.rules):
            if len(rule.alternatives) > 1 or rule.number not in numbers:
                continue
            versions = (
                as_list(
                    model,
                    (*model.rules[:spot], replace(rule, alternatives=(tests,)), *model.rules[spot + 1 :]),
                )
                for tests in loosened(rule.alternatives[0])
            )
            expected = any([decide(other, row).number for row in rows] == numbers for other in versions)
            assert (rule.number in idle) == expected
            n_idle += expected
    assert n_idle > 5


def test_trees_and_simplified_rules_are_clean():
    for seed in range(12):
        tree = random_tree(seed)
        assert not check(tree).findings
        assert not check(parse_rules(to_rules(tree))).findings
        assert check(simplify(small_model(2 * seed))).ok


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('IF x > 5 AND x < 3 THEN y = "a"', "Rule 1 can never match: no value meets x > 5 AND x < 3."),
        ('IF d > 2024-01-01 AND d < 2024-01-02 THEN y = "a"', "Rule 1 can never match"),
        ('IF x > 5 THEN y = "a" IF x > 7 THEN y = "b"', "Rule 2 is shadowed: rule 1 comes first"),
        (
            'IF x > 5 THEN y = "a" IF z = 1 THEN y = "a" IF x <= 5 THEN y = "a" IF 3 < x < 7 THEN y = "b"',
            "Rule 4 is shadowed: rules 1 and 3 come first",
        ),
        ('IF x > 5 AND x > 3 THEN y = "a"', "In rule 1, x > 3 is idle"),
        (
            'IF x > 5 THEN y = "a" IF z > 1 OR x > 9 THEN y = "b"',
            "In rule 2, the alternative x > 9 is shadowed",
        ),
    ],
)
def test_each_slip_is_named(rules, message):
    (only,) = messages(rules + ' ELSE y = "c"')
    assert only.startswith(message)


def test_a_gap_is_shown_as_a_region():
    text = 'IF x <= 5 OR x IS MISSING THEN y = "a" IF x > 7 THEN y = "b"'
    (gap,) = check(parse_rules(text)).problems
    assert "5 < x <= 7" in gap.message and gap.example == {"x": 7}
    assert check(parse_rules(text + ' ELSE y = "a"')).ok


def test_an_edit_that_opens_a_gap_in_a_tree_is_a_problem():
    text = re.sub(r"RULE 2:.*?(?=^RULE 3)", "", to_rules(random_tree(3)), flags=re.DOTALL | re.MULTILINE)
    model = parse_rules(text)
    (gap,) = check(model).problems
    assert gap.message.startswith("An edit opened a gap") and decide(model, gap.example).is_else


def test_a_category_that_training_never_saw():
    text = 'COLUMN job text ("clerk", "cook")\nIF job = "pilot" THEN y = "a" ELSE y = "b"'
    assert messages(text) == ['Rule 1 names "pilot", a category of job never seen in training.']


def test_data_shows_rules_that_never_fire_even_in_a_list_with_a_gap():
    text = 'IF job IN ("cook", "clrek") THEN y = "a" IF x > 9 THEN y = "b"'
    assert messages(text, {"job": ["cook", "clerk"], "x": [10, 1]})[1:] == [
        "Rule 2 never fires on this data.",
        "No rule decides 1 row of this data.",
        'Rule 1 names "clrek", a category of job never seen in this data.',
    ]


def test_a_pathological_list_is_refused(monkeypatch):
    monkeypatch.setattr("treerules.model.regions.boxes.SEARCH_STEPS", 0)
    with pytest.raises(TreerulesError, match="too many ways"):
        check(pigeonholes(10))
