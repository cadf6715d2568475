import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treerules
from tests.learn.tables import mixed, numbers
from treerules import TreeClassifier, TreeRegressor


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_pruning_path_is_scikit_learns(n_classes):
    x, y = numbers(0, 800, n_classes=n_classes)
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    ours, theirs = (
        (TreeClassifier, DecisionTreeClassifier) if n_classes else (TreeRegressor, DecisionTreeRegressor)
    )
    path = ours(min_samples_leaf=0, max_depth=5).cost_complexity_pruning_path(x, y, weights)
    expected = theirs(max_depth=5, random_state=0).cost_complexity_pruning_path(x, y, weights)
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(path.impurities, expected.impurities, atol=1e-12)


def test_each_alpha_of_the_path_gives_its_number_of_leaves():
    frame = mixed(0, n_classes=3)
    for algorithm in ("cart", "id3"):
        path = treerules.pruning_path(frame, "y", algorithm=algorithm)
        for alpha, n_leaves in zip(path.ccp_alphas[1:], path.n_leaves[1:], strict=True):
            assert treerules.train(frame, "y", algorithm=algorithm, ccp_alpha=alpha).n_rules == n_leaves


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "sliq"])
@pytest.mark.parametrize("prune", ["cost-complexity", "pessimistic", "reduced-error", "mdl"])
def test_every_pruner_shrinks_every_tree_and_keeps_its_accuracy(algorithm, prune):
    frame, fresh = mixed(0, 1500), mixed(1, 3000)
    full, pruned = (treerules.train(frame, "y", algorithm=algorithm, prune=name) for name in ("none", prune))
    assert 1 < pruned.n_rules < full.n_rules
    assert (pruned.predict(fresh) == fresh["y"]).mean() > (full.predict(fresh) == fresh["y"]).mean() - 0.02


def subtrees(tree, node=0):
    """Every pruning of a small tree, as a list of its leaves."""
    yield [node]
    if tree.column[node] >= 0:
        left, right = (list(subtrees(tree, child)) for child in tree.children(node))
        yield from (one + other for one in left for other in right)


def test_reduced_error_pruning_finds_the_smallest_best_subtree():
    frame, held = mixed(2, 200), mixed(3, 60)
    full = treerules.train(frame, "y", prune="none", max_depth=4)
    counts = np.zeros((full.tree.n_nodes, 2))
    np.add.at(counts, (full.tree.leaves[full.positions(held)], held["y"]), 1)
    counts = full.tree.sum_leaves(counts)
    errors = counts[np.arange(len(counts)), 1 - full.tree.outcome.astype(int)]
    pruned = treerules.train(frame, "y", prune="reduced-error", max_depth=4, validation=held)
    best = min((errors[leaves].sum(), len(leaves)) for leaves in subtrees(full.tree))
    assert ((pruned.predict(held) != held["y"]).sum(), pruned.n_rules) == best


def test_mdl_pruning_finds_the_shortest_description():
    x, y = numbers(4, 300)
    full, pruned = (TreeClassifier("sliq", prune=name, max_depth=4).fit(x, y) for name in ("none", "mdl"))
    errors = full.model_.tree.counts.min(axis=1)
    shortest = min(errors[leaves].sum() + 3 * len(leaves) for leaves in subtrees(full.model_.tree))
    assert (pruned.predict(x) != y).sum() + 3 * pruned.get_n_leaves() == shortest


def test_the_validation_rule_stops_at_a_split_that_does_not_help():
    table = {"a": list("xxyy") * 5, "b": list("pqpq") * 5, "y": [0, 1, 1, 0] * 5}
    options = {"algorithm": "id3", "validation": table}
    assert treerules.train(table, "y", early_stopping=True, **options).n_rules == 1
    assert treerules.train(table, "y", prune="reduced-error", **options).n_rules == 4


def test_the_chi_square_test_splits_from_its_p_value_on():
    counts = np.array([[20, 10], [14, 16], [9, 21]])
    table = {"a": list("ppqqrr"), "y": [0, 1] * 3, "w": counts.ravel()}
    p_value = chi2_contingency(counts).pvalue
    sizes = [
        treerules.train(table, "y", weight="w", algorithm="id3", chi_square=p_value * k).n_rules
        for k in (0.99, 1.01)
    ]
    assert sizes == [1, 3]


def test_a_minimum_gain_is_measured_at_the_node():
    frame = mixed(0, gaps=0)
    best = max(column.gain for column in treerules.gains(frame, "y").columns)
    sizes = [treerules.train(frame, "y", algorithm="id3", min_gain=best * k).n_rules for k in (1.001, 0.999)]
    assert sizes[0] == 1 < sizes[1]


def test_noise_gives_one_leaf_and_a_note():
    rng = np.random.default_rng(0)
    model = treerules.train({"x": rng.random(1000), "z": rng.random(1000), "y": rng.random(1000) < 0.4}, "y")
    assert model.n_rules == 1
    assert "No split held up" in model.training.notes[0]


@pytest.mark.parametrize("n_rows", [6000, 120_000])
def test_a_rare_class_gives_segments_ranked_by_risk(n_rows):
    def fraud(seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(n_rows, 6))
        return x, rng.random(n_rows) < 0.007 + 0.1 * ((x[:, 0] > 1) & (x[:, 1] > 0)) + 0.05 * (x[:, 2] > 1.3)

    estimator, (x, y) = TreeClassifier().fit(*fraud(0)), fraud(1)
    assert 3 <= estimator.get_n_leaves() <= 10
    assert roc_auc_score(y, estimator.predict_proba(x)[:, 1]) > 0.72


@pytest.mark.parametrize("algorithm", ["cart", "c45", "sliq", "rules"])
def test_costs_set_each_outcome_and_leave_the_counts_alone(algorithm):
    frame = mixed(0, 900, n_classes=3)
    costs = np.array([[0, 1, 1], [1, 0, 1], [8, 4, 0]])
    model = treerules.train(frame, "y", algorithm=algorithm, costs={(2, 0): 8, (2, 1): 4})
    counts = model.counts[: model.n_rules]
    assert model.outcomes[: model.n_rules].tolist() == (counts @ costs).argmin(axis=1).tolist()
    assert counts.sum(axis=0).tolist() == np.bincount(frame["y"]).tolist()
    fresh = mixed(1, 3000, n_classes=3)
    blind = treerules.train(frame, "y", algorithm=algorithm)
    assert costs[fresh["y"], model.predict(fresh)].sum() < costs[fresh["y"], blind.predict(fresh)].sum()
    assert treerules.train(frame, "y", algorithm=algorithm, costs=costs).fingerprint == model.fingerprint


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (0, {"prune": "none"}),
        (0, {"prune": "reduced-error"}),
        (2, {"prune": "none"}),
        (2, {"algorithm": "c45"}),
    ],
    ids=str,
)
def test_monotonic_constraints_hold_on_every_row(n_classes, options):
    frame = mixed(7, 1200, n_classes)
    model = treerules.train(frame, "y", monotonic_cst={"size": 1, "rate": -1}, **options)
    assert "size" in model.importances
    for name, values in (("size", np.arange(31.0)), ("rate", np.linspace(1, 0, 41))):
        rows = pd.concat([frame[:200].assign(**{name: value}) for value in values])
        scores = model.predict_proba(rows)[:, 1] if n_classes else model.predict(rows)
        assert (np.diff(scores.reshape(len(values), -1), axis=0) >= -1e-11).all()


@pytest.mark.parametrize(
    ("name", "n_leaves", "accuracy"),
    [("diabetes", 20, 84.11), ("segment", 39, 98.92), ("vehicle", 98, 96.93)],
)
def test_c45_gives_the_trees_of_j48(public_data, name, n_leaves, accuracy):
    frame = pd.read_parquet(public_data / "suite" / f"{name}.parquet")
    model = treerules.train(frame, "target", ignore="fold", algorithm="c45")
    assert model.n_rules == n_leaves
    assert round(100 * (model.predict(frame) == frame["target"]).mean(), 2) == accuracy
