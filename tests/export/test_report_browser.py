"""The report's scripts, run by headless Chromium."""

import html
import json
import re
import subprocess
from dataclasses import replace

import pytest

from tests.random_models import decide, random_list, random_rows, random_tree
from tests.random_points import random_points, slow_answer
from treerules.export.report import to_html
from treerules.export.report.form import choices
from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.regions.rows import boundary_rows
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema, value_text

pytestmark = pytest.mark.full

# Loads each report in a frame of its own, and runs `act(document, input)` on it.
HARNESS = """<!DOCTYPE html><meta charset="utf-8"><pre id="results"></pre><script>
function type(input, text) { input.value = text; input.dispatchEvent(new Event("input", {bubbles: true})); }
const frames = CASES.map(([page, input]) => {
  const frame = Object.assign(document.createElement("iframe"), {srcdoc: page, width: 1200});
  return [document.documentElement.appendChild(frame), input];
});
onload = () => {
  const results = frames.map(([frame, input]) => (ACT)(frame.contentDocument, input));
  frames.forEach(([frame]) => frame.remove());
  document.getElementById("results").textContent = JSON.stringify(results);
};
</script>"""

FILL_IN = """(page, rows) => rows.map((row) => {
  [...page.getElementById("case").elements].forEach((field, place) => type(field, row[place]));
  const answer = page.getElementById("answer");
  return [answer.dataset.rule ?? null, answer.querySelector(".verdict b")?.textContent, answer.textContent];
})"""


@pytest.fixture
def browse(tmp_path):
    def run(act, cases):
        data = json.dumps([(to_html(model), value) for model, value in cases]).replace("<", "\\u003c")
        page = tmp_path / "page.html"
        page.write_text(HARNESS.replace("ACT", act).replace("CASES", data), encoding="utf-8")
        # Chromium has no sandbox for root, which is what a container runs as.
        options = ["--headless", "--no-sandbox", "--disable-background-networking", "--enable-logging=stderr"]
        command = [
            "chromium",
            *options,
            f"--user-data-dir={tmp_path / 'profile'}",
            "--dump-dom",
            page.as_uri(),
        ]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True)
        assert ":CONSOLE" not in done.stderr
        return json.loads(
            html.unescape(re.search(r'<pre id="results">(.*?)</pre>', done.stdout, re.DOTALL)[1])
        )

    return run


def typed(column, value):
    if value is None or (value in column.missing_codes and not column.kind.is_ordered):
        return ""
    return value_text(value) if column.kind.is_ordered else str([*choices(column), value].index(value))


def test_form_decides_as_the_model_does(browse):
    models = [make(seed) for seed in range(10) for make in (random_tree, random_list)]
    rows = [random_rows(0, model.schema, 60) + boundary_rows(model) for model in models]
    cases = [
        (model, [[typed(column, row[column.name]) for column in model.inputs] for row in some])
        for model, some in zip(models, rows, strict=True)
    ]
    for model, some, answers in zip(models, rows, browse(FILL_IN, cases), strict=True):
        rules = [decide(model, row) for row in some]
        assert [answer[:2] for answer in answers] == [
            [str(rule.number), value_text(rule.outcome)] for rule in rules
        ]


def test_form_adds_up_a_case(browse):
    act = """(page, rows) => rows.map((row) => {
      [...page.getElementById("case").elements].forEach((field, place) => type(field, row[place]));
      const texts = (query, within = page) => [...within.querySelectorAll(query)].map((e) => e.textContent);
      const sums = [...page.querySelectorAll("#answer .sum")].map((sum) => texts(".number", sum).map(Number));
      return [page.getElementById("answer").dataset.rule, sums, texts("#answer ol li")];
    })"""
    models = [random_points(seed) for seed in range(8)]
    rows = [random_rows(0, model.schema, 30) for model in models]
    cases = [
        (model, [[typed(column, row[column.name]) for column in model.inputs] for row in some])
        for model, some in zip(models, rows, strict=True)
    ]
    for model, some, answers in zip(models, rows, browse(act, cases), strict=True):
        for row, (rule, sums, reasons) in zip(some, answers, strict=True):
            _, number, _, scores, told = slow_answer(model, row)
            assert (rule, sorted(total for *_, total in sums), reasons) == (str(number), sorted(scores), told)
            assert all(sum(parts) == total for *parts, total in sums)


def test_form_says_why_and_refuses_what_it_cannot_read(browse):
    columns = (Column("income", Kind.NUMBER), Column("opened", Kind.DATE))
    rules = (
        Rule(4, ((Interval("income", high=30000),),), "decline"),
        Rule(7, ((Interval("opened", low=0),),), "refer"),
        else_rule("approve"),
    )
    model = RuleModel(Schema(columns, Column("decision", Kind.TEXT, ("approve", "decline"))), rules)
    rows = [["40000", "2024-01-01"], ["30,000", ""], ["0x10", ""], ["", "2023-02-30"], ["１００", ""]]
    [answers] = browse(FILL_IN, [(model, rows)])
    assert [answer[0] for answer in answers] == ["7", None, None, None, "4"]
    assert "✓ opened >= 1970-01-01" in answers[0][2]
    assert "✗ Rule 4: income <= 30000income is 40000" in answers[0][2]
    assert "Write income as in 1234.5" in answers[1][2]


def test_table_sorts_and_searches_and_names_stay_text(browse):
    attack = '</script><img src=x onerror="document.title=1">'
    model = next(model for model in map(random_list, range(9)) if model.schema.target.name == "decision")
    model = replace(model, logic=(replace(model.rules[0], outcome=attack, note=attack), *model.rules[1:]))
    act = """(page) => {
      const shown = () => [...page.querySelectorAll("tr[id]:not([hidden])")].map((row) => row.id);
      [...page.querySelectorAll("th")].find((header) => header.textContent === "Rows").click();
      const sorted = shown(), status = page.getElementById("status").textContent;
      type(page.getElementById("search"), "ONERROR img");
      const fits = page.documentElement.scrollWidth <= page.documentElement.clientWidth;
      return {sorted, status, found: shown(), images: page.images.length, fits};
    }"""
    [result] = browse(act, [(model, None)])
    assert result["sorted"] == [
        f"rule-{rule.number}" for rule in sorted(model.rules, key=lambda rule: -rule.support)
    ]
    assert "not the order in which rules apply" in result["status"]
    assert result["found"] == [f"rule-{model.rules[0].number}"]
    assert result["images"] == 0
    assert result["fits"]
