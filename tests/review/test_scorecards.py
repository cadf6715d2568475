"""Evaluating, checking, comparing, simplifying and verifying scorecards."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score

import treerules
from tests.random_models import random_rows
from tests.random_points import CARD, random_points, slow_answer
from treerules.model.schema import value_text

TYPED = treerules.parse_rules(CARD)


@pytest.fixture(scope="module")
def loans(loans_csv):
    return pd.read_csv(loans_csv).drop(columns=["loan_id", "applied"])


@pytest.fixture(scope="module")
def learned(loans):
    return treerules.train(loans[:3000], "status", algorithm="points", test=loans[3000:])


def edit(model, old, new):
    assert old in model.to_rules()
    return treerules.parse_rules(model.to_rules().replace(old, new, 1))


def test_evaluate_counts_terms_ranks_by_the_score_and_fits_its_odds(loans):
    result, scores, is_bad = (
        treerules.evaluate(TYPED, loans),
        TYPED.scores(loans),
        loans["status"] == "default",
    )
    found, late = result.to_dict(), loans["late_payments"] > 2
    assert found["auc"] == pytest.approx(roc_auc_score(is_bad, scores))
    assert [found["terms"][0][name] for name in ("rule", "rows", "rate")] == [
        1,
        late.sum(),
        is_bad[late].mean(),
    ]
    for band in found["cutoffs"][:-1]:
        approved = scores <= band["high"]
        assert (band["approval_rate"], band["bad_rate"]) == pytest.approx(
            (approved.mean(), is_bad[approved].mean())
        )
    expected = LogisticRegression(C=1e9).fit(scores[:, None], is_bad).predict_proba(scores[:, None])[:, 1]
    counted = treerules.parse_rules(treerules.Model.of(result.recounted).to_rules())
    np.testing.assert_allclose(counted.predict_proba(loans)[:, 0], expected, atol=0.002)
    assert counted.fingerprint == TYPED.fingerprint


def test_evaluate_a_number(loans):
    model = treerules.train(loans, "amount", algorithm="points", max_conditions=8)
    result = treerules.evaluate(model, loans)
    assert result.scores.r2 == pytest.approx(r2_score(loans["amount"], model.predict(loans)))
    assert result.scores.guess == pytest.approx(loans["amount"].mean())
    assert sum(band["rows"] for band in result.to_dict()["cutoffs"]) == len(loans)


def test_stability_is_that_of_the_scores(learned, loans):
    assert treerules.evaluate(learned, loans[:3000]).to_dict()["stability_index"] == 0
    scores = learned.scores(loans)
    # The same share of rows is declined, but the safest ones are gone.
    moved = pd.concat([loans[scores >= 0], *[loans[(scores < 0) & (scores > np.quantile(scores, 0.4))]] * 2])
    assert treerules.evaluate(learned, moved).to_dict()["stability_index"] > 0.25


@pytest.mark.parametrize("cutoff", [0, 0.1, 0.5, 0.9, 1])
@pytest.mark.parametrize("positive", ["default", "repaid"])
def test_a_cutoff_moves_the_bound_on_the_score(learned, loans, cutoff, positive):
    model = learned.with_cutoff(cutoff, positive)
    rates = learned.predict_proba(loans)[:, learned.classes.index(positive)]
    assert ((model.predict(loans) == positive) == (rates >= cutoff)).all()
    np.testing.assert_array_equal(model.counts, treerules.evaluate(model, loans[:3000]).sample.counts)
    assert model.training.assessment.checked.scores == treerules.evaluate(model, loans[3000:]).scores


def test_a_cutoff_keeps_knock_outs(loans):
    result = treerules.evaluate(TYPED, loans, cutoff=0.2)
    model = treerules.Model.of(result.recounted)
    assert model.rules[0].reason == "Under age"
    assert result.scores.accuracy == pytest.approx((model.predict(loans) == loans["status"]).mean())
    assert (model.predict(loans) == "default").sum() > (TYPED.predict(loans) == "default").sum()


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("IF age > 5 AND age < 3 THEN ADD 1 TO risk", "never-matches"),
        ("IF age > 5 THEN ADD 0 TO risk", "idle-term"),
        ("IF age > 5 OR age <= 5 OR age IS MISSING THEN ADD 1 TO risk", "idle-term"),
        ("IF income <= 44650 AND debt_ratio > 0.455 THEN ADD -3 TO risk", "repeated-term"),
        ("IF late_payments > 9 OR 2 < late_payments <= 9 THEN ADD 1 TO risk", "repeated-term"),
        ("IF age > 5 AND age > 3 THEN ADD 1 TO risk", "idle-condition"),
        ('IF risk > 43 THEN status = "refer"', "never-matches"),
        ("IF age > 500 THEN ADD 1 TO risk", "never-fires"),
    ],
)
def test_check(line, kind, loans):
    model = treerules.parse_rules(CARD.replace("RULE 4", f"RULE 9: {line}\nRULE 4"))
    problems = treerules.check(model, loans).problems
    assert [(found.kind, found.rule) for found in problems if found.rule != 4] == [(kind, 9)]


def test_sound_cards_have_no_problems(learned, loans):
    assert treerules.check(TYPED).ok
    assert treerules.check(learned, loans).ok


def test_diff_lists_changed_terms_and_counts_the_rows_that_move(loans):
    new = edit(
        edit(edit(TYPED, "ADD 28", "ADD 29"), "late_payments > 2", "late_payments > 3"),
        "FROM -20",
        "FROM -19",
    )
    found = treerules.diff(TYPED, new, loans)
    assert not found.equivalent
    assert [(term.rule, term.old_points, term.new_points) for term in found.terms] == [
        (None, -20, -19),
        (2, 28, 29),
        (1, 35, 35),
    ]
    assert found.impact.n_changed == (TYPED.predict(loans) != new.predict(loans)).sum() > 0
    assert found.impact.n_rescored == (TYPED.scores(loans) != new.scores(loans)).sum()
    assert "late_payments > 2 -> IF late_payments > 3" in str(found)
    assert "ADD 28 -&gt; 29" in found.to_html()


def test_diff_counts_the_rows_between_two_cut_offs(loans):
    found, scores = treerules.diff(TYPED, edit(TYPED, "risk >= 0", "risk >= 10"), loans), TYPED.scores(loans)
    assert [region.group.n_rows for region in found.regions] == [((scores >= 0) & (scores < 10)).sum()]


def test_diff_says_equivalent_only_where_it_is_proved(learned, loans):
    assert treerules.diff(TYPED, edit(edit(TYPED, "RULE 1:", "RULE 9:"), "risk >= 0", "risk > -1")).equivalent
    assert not treerules.diff(TYPED, edit(TYPED, "ADD 35", "ADD 36")).equivalent
    coded = edit(TYPED, "late_payments  number", "late_payments number MISSING CODES (99)")
    assert not treerules.diff(TYPED, coded).equivalent
    tree = treerules.train(loans, "status")
    found = treerules.diff(tree, learned, loans)
    assert not found.equivalent
    assert found.impact.n_changed == (tree.predict(loans) != learned.predict(loans)).sum()


def test_diff_of_numbers(loans):
    old = treerules.parse_rules("SCORE t\nIF age > 40 THEN ADD 5 TO t\nELSE amount = SCORE t")
    assert (
        treerules.diff(old, edit(old, "ADD 5", "ADD 6"), loans).impact.n_changed == (loans["age"] > 40).sum()
    )
    assert not treerules.diff(old, edit(old, "SCORE t\n", "SCORE t / 10\n")).equivalent


@pytest.mark.parametrize("seed", range(12))
def test_random_cards_are_simplified_checked_and_compared(seed):
    model = treerules.Model.of(random_points(seed))
    assert model.simplify().rules == model.rules or not any(rule.reason for rule in model.rules)
    plain = treerules.Model.of(
        model.with_rules(lambda rule: type(rule)(rule.number, rule.alternatives, rule.outcome))
    )
    simple, rows = plain.simplify(), random_rows(seed, model.schema)
    assert simple.terms == plain.terms
    assert len({rule.number for rule in simple.all_rules}) == len(simple.all_rules)
    assert [slow_answer(simple, row)[0] for row in rows] == [slow_answer(plain, row)[0] for row in rows]
    assert treerules.diff(plain, simple, rows).equivalent
    problems = treerules.check(model).problems
    dead = {found.rule for found in problems if re.match(r"Rule \d+ (can never|is shadowed)", found.message)}
    assert not dead & {slow_answer(model, row)[1] for row in rows}
    other = treerules.Model.of(random_points(seed + 1, schema=model.with_only(model.terms[0]).schema))
    n_changed = sum(
        value_text(slow_answer(model, row)[0]) != value_text(slow_answer(other, row)[0]) for row in rows
    )
    assert treerules.diff(model, other, rows).impact.n_changed == n_changed


@pytest.mark.parametrize("suffix", ["py", "sql", "js"])
@pytest.mark.parametrize(("old", "new"), [("35", "36"), ("Late payments", "Other")])
def test_verify_finds_a_score_or_reason_that_differs_where_no_decision_does(tmp_path, suffix, old, new):
    if suffix == "js" and "JavaScript" not in str(treerules.verify(TYPED)):
        pytest.skip("needs Node.js")
    (path,) = TYPED.save(tmp_path / f"card.{suffix}", reasons=4)
    assert treerules.verify(TYPED, files=[path]).ok
    lines = path.read_text().splitlines()
    path.write_text("\n".join(line.replace(old, new) if "ingerprint" not in line else line for line in lines))
    assert treerules.verify(TYPED, files=[path]).checks[0].n_different


def test_an_edit_of_points_in_the_workbook_reaches_every_export(learned, loans, tmp_path, cli):
    learned.save(path := tmp_path / "card.xlsx")
    book = openpyxl.load_workbook(path)
    cell = next(column[1] for column in book["Rules"].columns if column[0].value == "Add to score")
    cell.value += 100
    book.save(path)
    model, first = treerules.load(path), learned.terms[0]
    gains = model.scores(loans[:3000]) - learned.scores(loans[:3000])
    assert ({*gains.tolist()}, (gains > 0).sum()) == ({0, 100}, first.support)
    files = [tmp_path / f"card.{suffix}" for suffix in ("py", "sql", "onnx")]
    assert cli("export", path, *(f"--output={file}" for file in files)).status == 0
    assert treerules.verify(model, loans, files=files).ok
    assert treerules.verify(model).ok
    assert all(check.n_different for check in treerules.verify(learned, files=files).checks)


def test_predict_adds_the_score_and_reasons(loans_csv, tmp_path, cli):
    (path := tmp_path / "card.rules").write_text(CARD)
    table = pd.read_csv(io.StringIO(cli("predict", path, loans_csv, "--reasons", 2, "--explain").out))
    assert [*table.columns[-6:]] == ["prediction", "rule_id", "risk", "reason_1", "reason_2", "rule"]
    assert table["risk"].tolist() == TYPED.scores(loans_csv).tolist()
    told = [[text for text in row if text == text] for row in table[["reason_1", "reason_2"]].to_numpy()]
    assert told == TYPED.reasons(loans_csv, 2)
    assert "from 1 to 100" in cli("predict", path, loans_csv, "--reasons", 0).err
