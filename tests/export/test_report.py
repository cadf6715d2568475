import re
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from tests.random_models import NAMES, TEXTS, random_list, random_tree
from treerules.errors import TreerulesError
from treerules.export.phrases import Phrases
from treerules.export.report import graphs, notebook_html, page, to_dot, to_html, to_markdown, to_svg
from treerules.export.report.shapes import text_width, visible, wrapped
from treerules.figures_text import amount, percent
from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.record import CurvePoint, Training
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema, value_text
from treerules.model.tree import Node, Tree
from treerules.read.rule_text import parse_rules

MODELS = [make(seed) for seed in range(6) for make in (random_tree, random_list)] + [random_tree(0, 20)]
SCHEMA = Schema((Column("x", Kind.NUMBER, missing_as=37.0),), Column("y", Kind.TEXT, ("bad", "good")))


class Page(HTMLParser):
    """A page's tags, and its text apart from scripts and styles."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if not self.cdata_elem:
            self.text += data


def staircase(n_leaves):
    """A tree as deep as it has leaves. Later leaves have more rows."""
    nodes = []
    for step in range(n_leaves - 1):
        nodes += [
            Node(0, (1, 1), 0, (2 * step + 1, 2 * step + 2), step, int(step < 37)),
            Node(0, (step + 1, 0)),
        ]
    tree = Tree.from_nodes([*nodes, Node(1, (0, n_leaves))])
    return RuleModel(SCHEMA, replace(tree, counts=tree.sum_leaves(tree.counts)))


@pytest.mark.parametrize("model", MODELS)
def test_every_rule_reads_as_in_the_rule_text(model):
    markdown = Page(MarkdownIt().enable(["table", "strikethrough"]).render(to_markdown(model)))
    report, notebook, phrases = Page(to_html(model)), Page(notebook_html(model)), Phrases(model)
    for rule in model.rules[:-1]:
        for shown in (report, notebook, markdown):
            assert phrases.rule(rule) in shown.text
            assert value_text(rule.outcome) in shown.text
    assert report.tags.count("script") == 3
    assert "script" not in notebook.tags + markdown.tags
    assert model.fingerprint in report.text


def test_report_refers_to_nothing_outside_itself():
    attributes = Page(to_html(MODELS[0])).attributes
    targets = {f"#{value}" for name, value in attributes if name == "id"}
    assert {value for name, value in attributes if name in ("href", "src")} <= targets


@pytest.mark.parametrize(
    "text", [*NAMES, *TEXTS, "*a* _b_ ~~c~~", "1. x", "- x", "[a](b)", "&amp;", "\x01", "<!-- x"]
)
def test_names_and_values_stay_text(text):
    schema = Schema((Column("x", Kind.NUMBER),), Column(text, Kind.TEXT, (text, "~")))
    rules = (Rule(1, ((Interval("x", high=1),),), text, (9, 1), note=text), else_rule("~", (1, 9)))
    training = Training(text, 20, {text: text}, text, (text,), {text: 1.0})
    model = RuleModel(schema, rules, training, note=text)
    plain = replace(model, note="plain", training=Training("a", 20, {"a": "a"}, "a", ("a",), {"a": 1.0}))
    assert Page(to_html(model)).tags == Page(to_html(plain)).tags
    markdown = Page(MarkdownIt().enable(["table", "strikethrough"]).render(to_markdown(model)))
    assert set(markdown.tags) <= {
        "h1",
        "h2",
        "p",
        "ul",
        "li",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "code",
    }
    assert f"\n{visible(text).strip()}\n" in markdown.text
    assert visible(text) in [node.text for node in ElementTree.fromstring(to_svg(model)).iter()]


@pytest.mark.parametrize("model", MODELS)
def test_drawing_names_every_rule(model):
    texts = {node.text for node in ElementTree.fromstring(to_svg(model)).iter()}
    assert {f"Rule {rule.number}" for rule in model.rules[:-1]} <= texts


@pytest.mark.full
@pytest.mark.parametrize("model", MODELS)
def test_graphviz_draws_the_dot_file(model):
    done = subprocess.run(
        ["dot", "-Tsvg"], input=to_dot(model), capture_output=True, encoding="utf-8", check=True
    )
    texts = {node.text for node in ElementTree.fromstring(done.stdout).iter()}
    assert {f"Rule {rule.number}: {value_text(rule.outcome)}" for rule in model.rules[:-1]} <= texts


def test_stand_ins_are_stated_wherever_conditions_are_shown():
    for write in (to_html, notebook_html, to_markdown, to_svg, to_dot):
        assert "x: a missing value counts as 37" in write(staircase(5))


def test_a_large_model_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(page, "MAX_LISTED", 10)
    monkeypatch.setattr(page, "MAX_DRAWN", 12)
    report = Page(to_html(staircase(120)))
    assert "Only 10 of the 120 rules are listed: the largest, which decide 15.9% of the rows" in report.text
    assert ("id", "rule-120") in report.attributes
    assert "Rules 12 to 120, not drawn" in report.text
    assert "form" not in report.tags
    monkeypatch.setattr(graphs, "MAX_IN_SVG", 5)
    assert "15 more rules, not drawn" in to_svg(random_list(0, 20))


def test_a_file_with_no_counts_shows_no_figures():
    text = Page(to_html(parse_rules('IF x > 1 THEN y = "a"\nELSE y = "b"'))).text
    assert "have not been measured" in text
    assert not re.search(r"\d%|nan|Precision", text)


def test_rules_with_a_gap_are_refused():
    for write in (to_html, to_markdown, to_svg, to_dot):
        with pytest.raises(TreerulesError, match="No rule decides"):
            write(parse_rules('IF x > 1 THEN y = "a"'))


def test_one_leaf_and_a_flat_curve():
    curve = (CurvePoint(1, None, 0.5, 0.1, chosen=True), CurvePoint(2, None, 0.5, 0))
    model = replace(staircase(1), training=Training("cart", 1, curve=curve))
    assert {"1 rule with 0 conditions predicts y", "chosen"} <= set(
        re.findall("1 rule with.*? y|chosen", to_html(model))
    )


@pytest.mark.parametrize("text", ["青绿" * 40, "word " * 40, "W" * 200])
def test_wrapped_text_fits(text):
    lines = wrapped(text, 200, 3)
    assert len(lines) == 3
    assert lines[-1].endswith("…")
    assert max(map(text_width, lines)) <= 200


def test_rounding_never_makes_a_rate_look_perfect():
    assert [percent(rate) for rate in (0, 1e-5, 0.5, 0.99999, 1)] == [
        "0.0%",
        "<0.1%",
        "50.0%",
        ">99.9%",
        "100.0%",
    ]
    assert [amount(value) for value in (0, np.pi, 212500.4, 1e-7)] == ["0", "3.142", "212,500", "1e-07"]
