import json

import pytest

from tests.model.small_models import edited, every_row, outcome
from tests.model.test_regions import models
from tests.random_models import decide, matches, random_list
from treerules.model.regions import changes
from treerules.model.rule import Rule
from treerules.model.schema import Schema, value_text
from treerules.model.simplify import simplify
from treerules.read.rule_text import parse_rules
from treerules.review.diff import diff

OLD = 'IF income <= 30000 THEN y = "no" ELSE y = "yes"'
NEW = 'IF age < 21 THEN y = "no" IF income <= 35000 THEN y = "no" ELSE y = "yes"'
DATA = {
    "income": [20000, 31000, 33000, 34000, 50000, 60000],
    "age": [30, 30, 30, 30, 19, 40],
    "y": ["no", "no", "no", "yes", None, "yes"],
}


def position(model, row):
    rule = decide(model, row)
    return len(model.rules) if rule is None else model.rules.index(rule)


@pytest.mark.parametrize("max_pieces", [8, 1])
def test_the_regions_hold_exactly_the_rows_that_change(monkeypatch, max_pieces):
    monkeypatch.setattr(changes, "_MAX_PIECES", max_pieces)
    kinds = set()
    for seed, old in enumerate(models(90)):
        new = edited(old, seed) if seed % 4 else random_list(seed + 1, 4, old.schema)
        difference = diff(old, new)
        json.dumps(difference.to_dict(), allow_nan=False)
        schema = Schema(difference.columns, old.schema.target)
        assert difference.complete
        for row in [*every_row(old, new), *(change.example for change in difference.changes)]:
            pair, outcomes = (position(old, row), position(new, row)), (outcome(old, row), outcome(new, row))
            holding = [
                change
                for change in difference.changes
                if matches(Rule(1, (change.conditions,), 0), schema, row)
                and (change.exact or pair in change.pairs)
            ]
            assert bool(holding) == (outcomes[0] != outcomes[1])
            assert all((outcome(old, c.example), outcome(new, c.example)) == outcomes for c in holding)
        for region in difference.regions:
            assert outcome(old, region.example) == value_text(region.old) != outcome(new, region.example)
            kinds.add(region.exact)
    assert True in kinds and (False in kinds or max_pieces > 1)


def test_form_and_order_do_not_matter():
    for model in models(15):
        assert "equivalent" in str(diff(model, simplify(model)))


def test_regions_are_merged_into_plain_conditions():
    old = parse_rules("IF x <= 5 AND z <= 1 THEN y = 1 IF x <= 5 THEN y = 1 ELSE y = 0")
    new = parse_rules("IF x <= 7 AND z > 3 THEN y = 1 IF x <= 7 THEN y = 1 ELSE y = 0")
    assert [(r.condition, r.old, r.new) for r in diff(old, new).regions] == [("5 < x <= 7", 0, 1)]


def test_data_gives_swaps_their_actual_outcomes_and_the_accuracy():
    result = diff(parse_rules(OLD), parse_rules(NEW), DATA).to_dict()
    assert result["columns_added"] == ["age"]
    assert [region["rows"] for region in result["regions"]] == [3, 1]
    data = result["data"]
    assert (data["rows"], data["changed"], data["old_accuracy"], data["new_accuracy"]) == (6, 4, 0.6, 0.8)
    (swap,) = data["swaps"]
    assert (swap["old"], swap["new"], swap["actual_rates"]) == ("yes", "no", {"no": 2 / 3, "yes": 1 / 3})


def test_data_may_lack_the_target():
    data = diff(parse_rules(OLD), parse_rules(NEW), {"income": DATA["income"], "age": DATA["age"]}).to_dict()[
        "data"
    ]
    assert (data["changed"], data["old_accuracy"], data["swaps"][0]["actual_rates"]) == (4, None, None)


def test_each_model_keeps_its_own_missing_codes():
    rules = 'IF x <= 0 OR t != "a" THEN y = "low" ELSE y = "high"'
    coded = parse_rules(
        'COLUMN x number MISSING CODES (-200)\nCOLUMN t text ("a") MISSING CODES ("?")\n' + rules
    )
    difference = diff(parse_rules(rules), coded, {"x": [-200, -1, 5, 5], "t": ["a", "a", "?", "b"]})
    assert difference.impact.n_changed == sum(region.group.n_rows for region in difference.regions) == 2
    assert any("x = -200" in region.condition for region in difference.regions)


def test_regression_reports_the_mean_and_the_error():
    old, new = (parse_rules(f"IF x <= {cut} THEN price = 1.5 ELSE price = 4.5") for cut in (1, 2))
    difference = diff(old, new, {"x": [1, 2, 3], "price": [1.5, 1.5, 4.5]})
    assert "4.5 -> 1.5: 1 row, actually 1.500 on average" in str(difference)
    assert "Mean absolute error 1.000 -> 0" in str(difference)


def test_a_cut_list_says_so(monkeypatch):
    monkeypatch.setattr(changes, "_MAX_PAIRS", 3)
    old = random_list(2, 12)
    difference = diff(old, random_list(3, 12, old.schema))
    assert not difference.complete
    assert "And at least" in difference.to_text(top=1)


def test_users_text_stays_text_in_the_page():
    old = parse_rules('IF `<script>` = "<img src=x>" THEN `<i>` = "<u>" ELSE `<i>` = "b"')
    page = diff(old, parse_rules('ELSE `<i>` = "b"'), {"<script>": ["<img src=x>"], "<i>": ["<u>"]}).to_html(
        "<s>"
    )
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script", "<img", "<i>", "<u>", "<s>"))
