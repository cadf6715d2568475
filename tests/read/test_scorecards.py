"""Scores and reasons as people type and edit them."""

import io
import json

import numpy as np
import openpyxl
import pytest

import treerules
from tests.random_points import CARD
from treerules.errors import TreerulesError
from treerules.export.workbook import to_workbook
from treerules.read.model_json import from_json
from treerules.read.workbook import from_workbook

ROWS = {
    "late_payments": [3, 0, 0, None],
    "debt_ratio": [0.5, 0.5, 0.1, None],
    "income": [1, 1, 1, None],
    "owner": [False, True, True, None],
    "age": [30, 30, 17, None],
}
LENDERS = """\
SCORE credit FROM 600
ODDS OF "good" ARE 50 AT credit = 600 DOUBLING EVERY 20
IF x > 1 THEN ADD 20 TO credit
IF z > 1 THEN ADD -40 TO credit
IF credit >= 580 THEN y = "good" ELSE y = "bad"
"""


def test_a_scorecard_typed_from_nothing():
    model = treerules.parse_rules(CARD)
    assert model.scores(ROWS).tolist() == [43, -1, -29, -20]
    assert model.predict(ROWS).tolist() == ["default", "repaid", "refer", "repaid"]
    assert model.apply(ROWS).tolist() == [5, 0, 4, 0]
    assert (model.n_rules, model.n_conditions) == (6, 6)
    debt, tenant = "debt_ratio > 0.455 AND income <= 44650", "NOT (owner = TRUE)"
    assert model.reasons(ROWS) == [["Late payments", debt, tenant], [debt], ["Under age"], [tenant]]
    assert model.reasons(ROWS, 1)[0] == ["Late payments"]
    assert np.isnan(model.predict_proba(ROWS)).all()


def test_typed_odds_give_probabilities():
    rates = treerules.parse_rules(LENDERS).predict_proba({"x": [0, 2], "z": [0, 0]})
    np.testing.assert_allclose(rates, [[1 / 51, 50 / 51], [1 / 101, 100 / 101]])


def test_a_cutoff_is_on_the_probability_of_the_adverse_class():
    assert "IF credit <= 600\n" in treerules.parse_rules(LENDERS).with_cutoff(1 / 51).to_rules()


@pytest.mark.parametrize(
    ("clause", "decision", "higher_is_worse"),
    [
        ("", 'IF s >= 0 THEN y = "approve" ELSE y = "Declined"', False),
        ("", 'IF s < 0 THEN y = "reject" IF s < 9 THEN y = "refer" ELSE y = "accept"', False),
        ("", 'IF s >= 0 THEN y = "fraud" ELSE y = "fine"', True),
        ("", "IF s >= 0 THEN y = 1 ELSE y = 0", True),
        ("", "IF s < 0 THEN y = 1 ELSE y = 0", False),
        ("", 'IF s < 0 THEN y = "a" ELSE y = "b"', True),
        ("higher is better", "IF s >= 0 THEN y = 1 ELSE y = 0", False),
        ("HIGHER IS WORSE", 'IF s >= 0 THEN y = "good" ELSE y = "bad"', True),
    ],
)
def test_which_way_a_term_costs_a_row(clause, decision, higher_is_worse):
    model = treerules.parse_rules(f"SCORE s {clause}\nIF x > 1 THEN ADD 5 TO s\n{decision}")
    assert model.reasons({"x": [0, 2]}) == ([[], ["x > 1"]] if higher_is_worse else [["NOT (x > 1)"], []])


def test_a_policy_gives_every_matching_rule_with_its_outcome():
    model = treerules.parse_rules("""
        IF age < 18 THEN d = "decline" REASON "Under age"
        IF vip = TRUE THEN d = "approve"
        IF debt > 9 THEN d = "decline" [1 rows] REASON "Debt"
        IF debt > 5 THEN d = "decline" reason "Debt"
        IF late > 2 THEN d = "decline"
        ELSE d = "approve"
    """)
    rows = {"age": [17, 30, 30], "vip": [True, True, False], "debt": [10, 10, 0], "late": [3, 0, 0]}
    assert model.reasons(rows) == [["Under age", "Debt", "late > 2"], ["vip = TRUE"], []]


def test_reasons_are_outside_the_fingerprint_and_inside_the_checksum(tmp_path):
    model, path = treerules.parse_rules(CARD), tmp_path / "card.rules"
    model.save(path)
    path.write_text(path.read_text().replace("Late payments", "Arrears"))
    assert treerules.load(path).fingerprint == model.fingerprint
    with pytest.raises(TreerulesError, match="was edited"):
        model.save(path)


@pytest.mark.parametrize(
    "name", ["score", "add", "reason", "to", "from", "at", "are", "fitted", "higher", "odds"]
)
def test_no_new_word_is_reserved(name):
    for text in (
        f"FORMAT 1\nTARGET y integer\nCOLUMN {name} number\n"
        f"IF 0 < {name} <= 1 OR {name} IS MISSING THEN y = 1\nELSE y = 0",
        f"IF x > 0 THEN {name} = 1\nELSE {name} = 0",
        f"SCORE {name}\nIF x > 0 THEN ADD 1 TO {name}\nIF {name} > 0 THEN y = 1\nELSE y = 0",
    ):
        model = treerules.parse_rules(text)
        assert model.predict({"x": [1, -1], name: [1, -1]}).tolist() == [1, 0]
        assert from_workbook(to_workbook(model)).fingerprint == model.fingerprint


def test_bands_of_whole_points_need_no_else():
    model = treerules.parse_rules(
        "SCORE s\nIF x > 1 THEN ADD 10 TO s\nIF s <= 9 THEN y = 0\nIF s >= 10 THEN y = 1"
    )
    assert model.predict({"x": [0, 2]}).tolist() == [0, 1]
    assert treerules.check(model).ok


@pytest.mark.parametrize(("outcome", "expected"), [("", 3.0), ("/ 10", 0.3), ("* 1000", 3000.0)])
def test_a_number_can_be_a_score(outcome, expected):
    model = treerules.parse_rules(
        f"SCORE t FROM 1\nIF x > 1 THEN ADD 2 TO t\nIF x > 9 THEN y = 0\nELSE y = SCORE t {outcome}"
    )
    assert model.predict({"x": [2, 10]}).tolist() == [expected, 0.0]


@pytest.mark.parametrize(
    ("old", "new", "keeps_odds"),
    [
        ("ADD 20", "ADD 21", False),
        ("x > 1", "x > 2", False),
        ("FROM 600", "FROM 601", False),
        (">= 580", ">= 590", True),
    ],
)
def test_an_edit_of_the_terms_sets_the_odds_aside(old, new, keeps_odds):
    edited = treerules.parse_rules(treerules.parse_rules(LENDERS).to_rules().replace(old, new))
    assert np.isnan(edited.predict_proba({"x": 0, "z": 0})).all() != keeps_odds
    assert not edited.scorecards[0].higher_is_worse


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ADD 35", "ADD 3.5", "Points are whole numbers"),
        ("ADD 35", "ADD 1.000", "Points are whole numbers"),
        ("ADD 35", "ADD 10000000000000000", "Scale them down"),
        ("ADD 35", "SUBTRACT 35", "ADD -35 TO risk"),
        ("35 TO risk", "35", "Name the score"),
        ("35 TO risk", "35 TO rsk", "There is no score rsk. Did you mean"),
        ("SCORE risk FROM -20", "", "SCORE risk FROM 0"),
        ("FROM -20", "FROM -20\nSCORE risk", "declared twice"),
        ("FROM -20", "FROM -20\nSCORE Age", "a name of its own"),
        ("FROM -20", "FROM -20\nCOLUMN risk number", "a name of its own"),
        ("owner = TRUE", "risk > 3", "A term cannot test a score"),
        ("RULE 4", "RULE 3", "already a rule 3"),
        ('"Under age"', "5", "Put a reason in quotes"),
        ('ELSE status = "repaid"', "ELSE ADD 5 TO risk", "Write a term as IF"),
        ("FROM -20", 'FROM -20\nODDS OF "default" 1', "Write odds as in"),
        ("FROM -20", 'FROM -20\nODDS OF "default" ARE 1 AT risk = 0 DOUBLING EVERY 20', "just those two"),
        ('ELSE status = "repaid"', "ELSE status = SCORE risk\nTARGET status text", "cannot be its outcome"),
        (CARD[CARD.index("RULE 4") :], "", "No rule decides"),
    ],
)
def test_mistakes(old, new, message):
    with pytest.raises(TreerulesError, match=message):
        treerules.parse_rules(CARD.replace(old, new))


def edited(**cells):
    book = openpyxl.load_workbook(io.BytesIO(to_workbook(treerules.parse_rules(CARD))))
    assert [cell.value for cell in book["Rules"][1][6:9]] == ["risk", "Add to risk", "status"]
    for reference, value in cells.items():
        book["Rules"][reference] = value
    book.save(output := io.BytesIO())
    return treerules.Model.of(from_workbook(output.getvalue(), "a.xlsx"))


def test_a_term_is_added_below_else_with_a_reason():
    model = edited(F8="> 20", H8=7, N8="Old")
    assert model.scores(ROWS).tolist() == [50, 6, -29, -20]
    assert model.reasons(ROWS)[1][-1] == "Old"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"H2": 3.5}, "H2: Write points as a whole number"),
        ({"H2": "=30+5"}, "H2: This is a formula"),
        ({"H2": None}, "I2: This rule has no outcome and no points"),
        ({"I2": "default"}, "A2: A row adds points to one score, or has an outcome"),
        ({"H7": 1, "I7": None}, "A7: ELSE decides"),
        ({"G2": "> 0"}, "A2: A term cannot test a score"),
        ({"A3": 1}, "I3: The rows of rule 1 have different outcomes"),
    ],
)
def test_faulty_cells(cells, message):
    with pytest.raises(TreerulesError, match=message):
        edited(**cells)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("terms", 0, "outcome"), 1.5, "not a whole number"),
        (("terms", 0, "outcome"), 21, "fingerprint"),
        (("terms", 0, "number"), 3, "two rules of one number"),
        (("terms", 0, "alternatives", 0, 0, "column"), "credit", "not among"),
        (("odds", "doubling"), 0, "Odds are above 0"),
        (("odds", "label"), "fair", "two classes"),
        (("spread",), {"terms": [[1, 2]]}, "wrong spread"),
    ],
)
def test_a_damaged_model_file(path, value, message):
    document = json.loads(treerules.parse_rules(LENDERS).to_json())
    place = document["scores"][0]
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    with pytest.raises(TreerulesError, match=message):
        from_json(json.dumps(document))
