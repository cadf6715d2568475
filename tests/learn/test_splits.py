"""The split kernels against a twin that tries every split the slow way."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import treerules
from tests.learn.tables import mixed
from treerules.learn.tree.lists import KEY_SHIFT, ROW_MASK
from treerules.learn.tree.sorting import sort_columns
from treerules.model.schema import Column, Kind
from treerules.model.table import Table


def impurity(y, weights, criterion):
    if criterion == "squared_error":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    rates = np.bincount(y, weights) / weights.sum()
    rates = rates[rates > 0]
    return weights.sum() * (rates @ (1 - rates if criterion == "gini" else -np.log2(rates)))


def every_binary_split(frame):
    for name in frame.columns.drop(["y", "w"]):
        values, gaps = frame[name], frame[name].isna().to_numpy()
        known = sorted(values.dropna().unique())
        if isinstance(known[0], str):
            sets = [chosen for size in range(1, len(known) + 1) for chosen in combinations(known, size)]
        else:
            sets = [known[:size] for size in range(1, len(known) + 1)]
        for chosen in sets:
            left = values.isin(chosen).to_numpy()
            yield from (left, left | gaps)


@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 3), ("squared_error", 0)],
)
@pytest.mark.parametrize("seed", range(6))
def test_the_root_split_is_the_best_of_all(criterion, n_classes, seed):
    frame = mixed(seed, 60, n_classes, gaps=0.2)
    frame["w"] = np.random.default_rng(seed).uniform(1, 3, len(frame)) if seed % 2 else 1.0
    frame = frame.drop(columns=["size"] if seed < 2 else ["colour"] if seed < 4 else ["size", "rate", "day"])
    class_weight = {0: 3.0} if n_classes and seed % 3 == 0 else None
    y, mass = (
        frame["y"].to_numpy(),
        frame["w"].to_numpy() * np.where(frame["y"] == 0, 3 if class_weight else 1, 1),
    )

    def after(left):
        return sum(impurity(y[side], mass[side], criterion) for side in (left, ~left) if side.any())

    options = {"criterion": criterion, "class_weight": class_weight, "prune": "none", "max_depth": 1}
    model = treerules.train(frame, "y", weight="w", **options)
    assert after(model.apply(frame) == 1) == pytest.approx(min(map(after, every_binary_split(frame))))


@pytest.mark.parametrize("seed", range(12))
def test_passing_over_blocks_loses_no_cut(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=1500).round(1 if seed % 3 == 0 else 3)
    y = (x * (seed % 4) + rng.normal(size=1500) > seed / 6).astype(int)
    x[rng.random(1500) < 0.1 * (seed > 5)] = np.nan
    frame = pd.DataFrame({"x": x, "y": y, "w": rng.uniform(1, 3, 1500) if seed % 2 else 1.0})
    mass = frame["w"].to_numpy()

    def after(left):
        return sum(impurity(y[side], mass[side], "entropy") for side in (left, ~left) if side.any())

    model = treerules.train(frame, "y", weight="w", criterion="entropy", prune="none", max_depth=1)
    lefts = [(x <= cut) | (np.isnan(x) & gaps) for cut in np.unique(x) for gaps in (False, True)]
    assert after(model.apply(frame) == 1) == pytest.approx(min(map(after, lefts)), rel=1e-10)


def test_many_categories_are_grouped_exactly_for_two_classes():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 200, 5000)
    table = {"code": [f"c{code}" for code in codes], "y": codes % 3 == 0}
    model = treerules.train(table, "y", prune="none")
    assert model.n_rules == 2
    assert (model.predict(table) == table["y"]).all()


def test_many_categories_are_grouped_by_class_for_many_classes():
    codes = np.random.default_rng(0).integers(0, 40, 3000)
    model = treerules.train({"code": [f"c{code}" for code in codes], "y": codes % 5}, "y", prune="none")
    assert model.n_rules == 5


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "sliq"])
def test_ties_go_to_the_earlier_column(algorithm):
    x = np.arange(40) % 20 * 1.5
    table = {"mirror": -x, "plain": x, "text": np.where(x < 12, "low", "high"), "y": x < 12}
    for names in (["mirror", "plain"], ["plain", "mirror"], ["text", "plain"]):
        model = treerules.train({name: table[name] for name in [*names, "y"]}, "y", algorithm=algorithm)
        assert [column.name for column in model.inputs] == names[:1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_keys_sort_and_tie_exactly_as_values_do(dtype):
    rng = np.random.default_rng(0)
    odd = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-320, 1e38, 1.7e9, 1.7e9 + 60, 2.0**53]
    matrix = np.column_stack(
        [
            rng.choice(odd, 500),
            1 + rng.integers(0, 99, 500) * 1e-12,
            rng.normal(size=500),
            rng.integers(-5, 5, 500),
        ]
    ).astype(dtype)
    columns = tuple(Column(f"x{position}", Kind.NUMBER) for position in range(4))
    for table in (Table(columns, tuple(matrix.T), 500, matrix), Table(columns, tuple(matrix.T), 500)):
        entries, whole = sort_columns(table)
        assert whole.tolist() == [False, dtype is np.float32, False, True]
        for words, values in zip(entries, matrix.T, strict=True):
            ordered = values[(words & ROW_MASK).astype(int)]
            np.testing.assert_array_equal(ordered, np.sort(values))
            differs = (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1])
            np.testing.assert_array_equal(np.diff(words >> KEY_SHIFT) > 0, differs)
