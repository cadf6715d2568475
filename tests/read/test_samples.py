"""Files as format version 1 wrote them. Never write them again: users keep theirs."""

from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from tests.random_models import decide
from treerules.read.files import load

SAMPLES = Path(__file__).parent / "samples"


def decisions(model, rows):
    blank = dict.fromkeys(model.schema.positions)
    rules = (decide(model, blank | row) for row in rows)
    return [(rule.number, rule.outcome, rule.counts) for rule in rules]


@pytest.mark.parametrize("suffix", ["rules", "json", "xlsx"])
def test_a_rule_list_of_version_1(suffix):
    model = load(SAMPLES / f"policy-1.{suffix}")
    assert (model.fingerprint, model.rules[0].note) == ("8689f237b2ba", "Too little income")
    rows = [
        {"income": -200.0, "region": "never seen"},
        {"income": 30001, "owner": True},
        {"region": "East", "grade": 9, "opened": date(2023, 12, 31)},
        {"region": "East", "last seen": datetime(2024, 3, 31, 2, 30, tzinfo=UTC)},
        {"income": 30001, "age": 25, "owner": True},
    ]
    assert decisions(model, rows) == [
        (1, "decline", (1, 9.5)),
        (7, "approve", (40, 2)),
        (7, "approve", (40, 2)),
        (3, "refer", (3, 3)),
        (0, "decline", (0, 4)),
    ]


def test_a_tree_of_version_1():
    model = load(SAMPLES / "tree-1.json")
    assert (model.fingerprint, model.tree.depth, model.training.algorithm) == ("eb1229cfee10", 2, "cart")
    rows = [{"debt_ratio": 0.455}, {"late_payments": 2}, {"late_payments": 3, "job": "never seen"}]
    assert decisions(model, rows) == [
        (1, "repaid", (139, 2581)),
        (2, "repaid", (410, 564)),
        (4, "default", (202, 48)),
    ]
