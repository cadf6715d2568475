from dataclasses import replace

import pytest

from treerules.errors import TreerulesError
from treerules.model.core import RuleModel
from treerules.model.figures import current_assessment
from treerules.model.record import Assessment, Training
from treerules.model.risk import positive_class, ranking, with_risk
from treerules.model.schema import Column, Kind, Schema
from treerules.model.tree import Node, Tree

SCHEMA = Schema((Column("x", Kind.NUMBER),), Column("status", Kind.TEXT, ("bad", "good")))
NODES = [
    Node(1, (32, 168), 0, (1, 2), 10),
    Node(1, (12, 88), 0, (3, 4), 5),
    Node(1, (20, 80)),
    Node(1, (10, 40)),
    Node(1, (2, 48)),
]
TREE = RuleModel(SCHEMA, Tree.from_nodes(NODES), Training("cart", 200))


def test_positive_class_is_the_one_named_or_recorded_or_else_the_rarer():
    assert positive_class(TREE) == "bad"
    assert positive_class(TREE, "GOOD") == "good"
    assert positive_class(with_risk(TREE, "good")) == "good"
    with pytest.raises(TreerulesError, match='Did you mean "good"'):
        positive_class(TREE, "goood")


def test_ranking_accumulates_from_the_safest_rule():
    steps = ranking(TREE, current_assessment(TREE).counted, "bad")
    assert [(step.position, step.rate, step.approval_rate, step.bad_rate) for step in steps] == [
        (1, 0.04, 0.25, 0.04),
        (0, 0.2, 0.5, 0.12),
        (2, 0.2, 1, 0.16),
    ]


@pytest.mark.parametrize("model", [TREE, replace(TREE, logic=TREE.rules)], ids=["tree", "list"])
def test_cutoff_includes_its_own_rate_and_keeps_form_and_counts(model):
    cut = with_risk(model, cutoff=0.2)
    assert cut.outcomes.tolist() == ["bad", "good", "bad", "good"]
    assert (cut.tree is None) == (model.tree is None)
    assert (cut.counts == model.counts).all()
    assert (cut.training.positive, cut.training.cutoff) == ("bad", 0.2)
    assert with_risk(model, "good", 0.9).outcomes.tolist()[:3] == ["bad", "good", "bad"]


def test_cutoff_leaves_an_outcome_that_is_no_class():
    rules = (replace(TREE.rules[0], outcome="refer"), *TREE.rules[1:])
    assert with_risk(replace(TREE, logic=rules), cutoff=0.1).outcomes.tolist()[:3] == ["refer", "good", "bad"]


@pytest.mark.parametrize(("kind", "accuracy"), [("test", 78 / 200), ("refit", None)])
def test_cutoff_rescores_a_test_and_drops_refits(kind, accuracy):
    sample = current_assessment(TREE).counted
    training = Training("cart", 200, assessment=Assessment(TREE.fingerprint, sample, sample, kind))
    checked = current_assessment(with_risk(replace(TREE, training=training), cutoff=0.2)).checked
    assert (checked and checked.scores.accuracy) == accuracy


def test_cutoff_refusals():
    with pytest.raises(TreerulesError, match=r"write 0\.2"):
        with_risk(TREE, cutoff=20)
    with pytest.raises(TreerulesError, match="Recount"):
        with_risk(replace(TREE, logic=tuple(replace(rule, counts=None) for rule in TREE.rules)), cutoff=0.2)
    prices = RuleModel(replace(SCHEMA, target=Column("price", Kind.NUMBER)), Tree.from_nodes([Node(1, (2,))]))
    with pytest.raises(TreerulesError, match="needs two classes"):
        with_risk(prices, cutoff=0.2)
