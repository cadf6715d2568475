"""Seeded ensembles of each library, on synthetic rows with one decimal, missing values and categories."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import treerules

NUMBERS, COLOURS = ["a", "b", "c"], ["blue", "green", "it's", "red", "teal", "white"]
LIBRARIES = ("forest", "extra", "boosting", "hist", "xgboost", "lightgbm")
TASKS = ("two", "many", "number")
KINDS = [(library, task) for library in LIBRARIES for task in TASKS]
KINDS += [(library, "count") for library in ("hist", "xgboost", "lightgbm")]
every_kind = pytest.mark.parametrize(("library", "task"), KINDS)


class Case(NamedTuple):
    estimator: Any
    model: treerules.Model
    frame: pd.DataFrame
    y: Any


def random_frame(seed, n_rows=400):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(1), columns=NUMBERS)
    frame["colour"] = pd.Categorical(rng.choice(COLOURS, n_rows), COLOURS)
    for name in "a", "c", "colour":
        frame.loc[rng.random(n_rows) < 0.1, name] = np.nan
    return frame


def random_target(frame, task, seed):
    signal = frame.a.fillna(1) + frame.b * frame.c.fillna(-1) + frame.colour.isin(["blue", "red"])
    signal = signal.to_numpy() + np.random.default_rng(seed).normal(0, 0.5, len(frame))
    if task in ("two", "many"):
        return np.digitize(signal, [0.4] if task == "two" else [-0.5, 0.4, 1.2])
    return signal if task == "number" else np.exp(signal / 2).round()


def new_estimator(library, task, seed=0, n_trees=6, depth=4, **options):
    kind = "Classifier" if task in ("two", "many") else "Regressor"
    options |= {"max_depth": depth, "random_state": seed}
    if library == "hist":
        options |= {"loss": "poisson"} if task == "count" else {}
        return getattr(ensemble, f"HistGradientBoosting{kind}")(max_iter=n_trees, **options)
    options["n_estimators"] = n_trees
    if library == "xgboost":
        options |= {"objective": "count:poisson"} if task == "count" else {}
        return getattr(pytest.importorskip(library), f"XGB{kind}")(
            enable_categorical=True, n_jobs=1, **options
        )
    if library == "lightgbm":
        options |= {"objective": "poisson"} if task == "count" else {}
        options |= {"min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
        return getattr(pytest.importorskip(library), f"LGBM{kind}")(**options)
    stem = {"forest": "RandomForest", "extra": "ExtraTrees", "boosting": "GradientBoosting"}[library]
    numbers = make_pipeline(SimpleImputer(), StandardScaler()) if library == "boosting" else "passthrough"
    colours = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((numbers, NUMBERS), (colours, ["colour"]))
    return make_pipeline(columns, getattr(ensemble, stem + kind)(**options))


@cache
def random_ensemble(library, task, seed=0, n_trees=6, depth=4):
    frame = random_frame(seed)
    y = random_target(frame, task, seed)
    estimator = new_estimator(library, task, seed, n_trees, depth).fit(frame, y)
    return Case(estimator, treerules.from_model(estimator), frame, y)


def edge_frame(model, seed):
    """Rows whose numbers lie at and beside every threshold, in 64 bits and in 32."""
    rng, frame = np.random.default_rng(seed), random_frame(seed + 1, 3000)
    for name in NUMBERS:
        place = model.schema.positions[name]
        cuts = np.concatenate([[0.0], *(tree.threshold[tree.column == place] for tree in model.trees)])
        cuts = cuts[np.abs(cuts) < 1e30]
        near = [
            np.nextafter(cuts.astype(kind), kind(to)) for kind in (np.float32, np.float64) for to in (-9, 9)
        ]
        chosen = rng.choice(np.concatenate([cuts, cuts.astype(np.float32), *near]), len(frame))
        frame[name] = np.where(rng.random(len(frame)) < 0.7, chosen, frame[name])
    frame.loc[rng.random(len(frame)) < 0.05, "b"] = np.nan
    return frame


def assert_agrees(model, estimator, frame, tolerance=1e-12):
    """A wrong leaf is far further off than `tolerance`."""
    if not model.classes:
        np.testing.assert_allclose(model.predict(frame), estimator.predict(frame), tolerance, tolerance)
        return
    rates = estimator.predict_proba(frame)
    np.testing.assert_allclose(model.predict_proba(frame), rates, 0, tolerance)
    is_clear = np.diff(np.sort(rates)[:, -2:])[:, 0] > 2 * tolerance
    assert model.predict(frame)[is_clear].tolist() == estimator.predict(frame)[is_clear].tolist()
