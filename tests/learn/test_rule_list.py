from dataclasses import replace

import numpy as np
import pytest

import treerules
from tests.learn.tables import assert_same_model, mixed, numbers
from treerules.data.options import Roles
from treerules.data.training import read_training
from treerules.learn.objective import Objective
from treerules.learn.rules.annealing import Schedule, anneal
from treerules.learn.rules.bins import Grove, bin_columns, path_rules
from treerules.learn.rules.bitset_index import Evidence, lay_out
from treerules.learn.rules.forest import Forest
from treerules.learn.settings import Settings
from treerules.learn.validation.folds import Observations
from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.predictor import list_predictor
from treerules.model.rule import Rule


def learn(table, **options):
    return treerules.train(table, "y", algorithm="rules", **options)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_cost_counted_in_bits_is_that_of_running_the_rules(n_classes):
    data = read_training(mixed(0, 500, n_classes), Roles("y"))
    objective = Objective.of(
        data.schema, np.bincount(data.y.astype(int)) * 1.0, Settings(class_weight={0: 2})
    )
    forest = Forest(Observations.of(data), objective, np.random.default_rng(0))
    grove = Grove.of(forest.trees, objective)
    binnings = bin_columns(data, grove)
    bitsets = lay_out([Evidence(data, forest.unseen_votes, 0.0, 1.0)], binnings, objective, 0.0)
    plan = Schedule(0.5, 0.25, 30, 1000, 0.0, 5000, 1.0, 0.1)
    for seed in range(5):
        cost, columns, masks = anneal(bitsets, *path_rules(grove, binnings), plan, seed)
        rules = [
            Rule(
                1,
                (tuple([*binnings.values()][c].condition(m) for c, m in zip(*rule, strict=True) if c >= 0),),
                0,
            )
            for rule in zip(columns.tolist(), masks.tolist(), strict=True)
        ]
        counts = data.tally(list_predictor(rules, data.table.columns).run(data.table), len(rules) + 1)
        loss = (counts @ objective.losses).min(axis=1).sum()
        assert cost == pytest.approx(loss + 0.5 * (columns >= 0).sum() + 0.25 * len(rules))


def test_a_planted_list_is_found_with_its_exact_thresholds():
    rng = np.random.default_rng(0)
    table = {
        "amount": rng.integers(0, 1000, 30_000),
        "rate": rng.integers(0, 1000, 30_000) / 1000,
        "kind": rng.choice(list("abcdef"), 30_000),
        "noise": rng.random(30_000),
    }
    truth = np.where(
        table["amount"] > 737,
        "high",
        np.where(np.isin(table["kind"], ["b", "e"]) & (table["rate"] <= 0.312), "odd", "low"),
    )
    model = learn(table | {"y": np.where(rng.random(30_000) < 0.03, "low", truth)})
    assert (model.n_rules, model.n_conditions) == (3, 3)
    assert (model.predict(table) == truth).all()


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_no_rule_is_dead_and_no_condition_is_idle(n_classes):
    frame = mixed(1, 800, n_classes)
    model = learn(frame)
    assert treerules.check(model, frame).ok
    decided = model.positions(frame)
    for position, rule in enumerate(model.rules[:-1]):
        (conditions,) = rule.alternatives
        for place, condition in enumerate(conditions):
            wider = [()]
            if isinstance(condition, Interval) and condition.size == 2:
                wider = [
                    (replace(condition, **{side: end, f"{side}_closed": True}),)
                    for side, end in (("low", -np.inf), ("high", np.inf))
                ]
            for rest in wider:
                changed = replace(
                    rule, alternatives=((*conditions[:place], *rest, *conditions[place + 1 :]),)
                )
                rules = (*model.rules[:position], changed, *model.rules[position + 1 :])
                assert (treerules.Model.of(RuleModel(model.schema, rules)).positions(frame) != decided).any()


def test_a_list_beats_a_tree_with_fewer_conditions():
    frame, fresh = mixed(2, 2000), mixed(3, 5000)
    rules, tree = learn(frame), treerules.train(frame, "y")
    assert rules.n_conditions < tree.n_conditions / 2
    assert (rules.predict(fresh) == fresh["y"]).mean() > (tree.predict(fresh) == fresh["y"]).mean() - 0.01


def test_a_number_target_gives_each_rule_its_mean():
    frame = mixed(0, 800, 0)
    model = learn(frame)
    np.testing.assert_allclose(model.predict(frame), frame["y"].groupby(model.apply(frame)).transform("mean"))
    assert treerules.evaluate(model, mixed(1, 2000, 0)).scores.r2 > 0.6


@pytest.mark.parametrize(
    ("max_rules", "max_conditions"), [(1, None), (3, None), (None, 0), (None, 4), (5, 5)]
)
def test_budgets_are_hard_and_are_used(max_rules, max_conditions):
    model = learn(mixed(0, 1500, 3), max_rules=max_rules, max_conditions=max_conditions)
    assert model.n_rules <= (max_rules or 99)
    assert model.n_conditions <= (99 if max_conditions is None else max_conditions)
    assert model.n_rules == max_rules or model.n_conditions == max_conditions


def test_any_point_of_the_curve_can_be_had_again():
    frame = mixed(0, 90)
    curve = learn(frame, curve=True).training.curve
    assert curve[0].n_conditions < curve[-1].n_conditions
    assert [point.parameter for point in curve if point.chosen] == [1]
    assert max(point.score for point in curve) > 0.65
    for point in curve[1::3]:
        assert learn(frame, condition_cost=point.parameter).n_conditions == point.n_conditions


def test_neither_order_nor_weights_against_copies_change_the_list():
    frame = mixed(0, 150).assign(w=np.random.default_rng(0).integers(1, 4, 150))
    copies = frame.loc[frame.index.repeat(frame["w"])].sample(frac=1, random_state=0).drop(columns="w")
    assert_same_model(learn(frame, weight="w"), learn(copies))


def test_a_rare_class_is_found_in_a_table_too_large_to_search_whole():
    x, _ = numbers(0, 120_000)
    y = (x[:, 0] > 2) & (x[:, 1] > 1)
    estimator = treerules.RuleListClassifier().fit(x, y)
    assert (estimator.predict(x) == y).all()
    assert estimator.model_.n_conditions == 2


@pytest.mark.parametrize(
    "table",
    [
        {"x": [1.0], "y": ["a"]},
        {"x": [1, 1, 1, 1], "y": list("abab")},
        {"x": [None, None, 1, 1] * 5, "y": list("aabb") * 5},
        {"x": [-np.inf, np.inf, 0] * 5, "y": list("abc") * 5},
        {"x": [1.0, np.nextafter(1, 2)] * 5, "y": list("ab") * 5},
        {"x": [f"c{code % 150}" for code in range(3000)], "y": [code % 150 == 3 for code in range(3000)]},
    ],
    ids=range(6),
)
def test_odd_tables_give_a_list_that_fits_them(table):
    model, tree = learn(table), treerules.train(table, "y", prune="none")
    assert (model.predict(table) == tree.predict(table)).all()
