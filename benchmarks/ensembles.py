"""Imported ensembles beside their own libraries and other exporters, on synthetic rows of 20 columns.

python benchmarks/ensembles.py [--only predict|sql|onnx|python] [--trees 100 500]
"""

import argparse
import logging
import warnings
from functools import cache, partial

import duckdb
import numpy as np
import pandas as pd
from harness import header, row, seconds, show_time, synthetic
from lightgbm import LGBMClassifier
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from xgboost import XGBClassifier

import treerules

X, Y = synthetic(1_000_000)
NAMES = [f"x{place}" for place in range(X.shape[1])]
MAKERS = {
    "XGBoost": lambda n: XGBClassifier(n_estimators=n),
    "LightGBM": lambda n: LGBMClassifier(n_estimators=n, verbose=-1),
    "HistGradientBoosting": lambda n: HistGradientBoostingClassifier(max_iter=n, early_stopping=False),
    "Random forest": lambda n: RandomForestClassifier(n, max_depth=6, n_jobs=-1, random_state=0),
    "Deep random forest": lambda n: RandomForestClassifier(n, n_jobs=-1, random_state=0),
    "Gradient boosting": lambda n: GradientBoostingClassifier(n_estimators=n, max_features=4, random_state=0),
}


@cache
def fitted(name, n_trees):
    estimator = MAKERS[name](n_trees).fit(X[:5000], Y[:5000])
    return estimator, treerules.from_model(estimator)


def compare(what, ours, theirs):
    mine, peers = seconds(ours, 1), seconds(theirs, 1)
    row(what, show_time(mine), show_time(peers), f"{peers / mine:.2f}")


def predict(n_trees):
    for name in MAKERS:
        estimator, model = fitted(name, n_trees)
        for rows in X[:1], X:
            what = f"predict, {name}, {n_trees} trees, {len(rows):,} rows"
            compare(what, partial(model.predict, rows), partial(estimator.predict, rows))


def sql(n_trees):
    import orbital
    from sklearn.pipeline import Pipeline

    estimator, model = fitted("Gradient boosting", n_trees)
    types, written = dict.fromkeys(NAMES, orbital.types.DoubleColumnType()), {}

    def theirs():
        parsed = orbital.parse_pipeline(Pipeline([("model", estimator)]), features=types)
        written["theirs"] = orbital.export_sql("data", parsed, dialect="duckdb")

    def ours():
        written["ours"] = treerules.from_model(estimator).to_sql("duckdb", typed=True, probabilities=True)

    compare(f"Writing SQL, {n_trees} trees; orbital", ours, theirs)
    connection = duckdb.connect()
    connection.register("frame", pd.DataFrame(X[:200_000].astype(float), columns=NAMES))
    connection.execute("CREATE TABLE data AS FROM frame; SET max_expression_depth = 100000")
    written["ours"] = model.to_sql("duckdb", typed=True, probabilities=True, keep=["x0"])
    runs = (f"CREATE OR REPLACE TABLE scored AS {written[side]}" for side in ("ours", "theirs"))
    compare(
        f"DuckDB, {n_trees} trees, 200,000 rows; orbital", *(partial(connection.execute, run) for run in runs)
    )


def onnx(n_trees):
    import onnxmltools
    import skl2onnx
    from onnxmltools.convert.common.data_types import FloatTensorType
    from onnxruntime import InferenceSession, set_default_logger_severity

    set_default_logger_severity(3)
    inputs = [("X", FloatTensorType([None, len(NAMES)]))]
    converters = {
        "LightGBM": partial(onnxmltools.convert_lightgbm, initial_types=inputs, zipmap=False),
        "Random forest": partial(skl2onnx.to_onnx, X=X[:1], options={"zipmap": False}),
    }
    for name, convert in converters.items():
        estimator, model = fitted(name, n_trees)
        runs = []
        for graph, kind in (model.to_onnx(matrix=True), np.float64), (convert(estimator), np.float32):
            session = InferenceSession(graph.SerializeToString())
            runs.append(partial(session.run, None, {graph.graph.input[0].name: X[:100_000].astype(kind)}))
        compare(f"ONNX, {name}, {n_trees} trees, 100,000 rows", *runs)


def python(n_trees):
    import m2cgen

    estimator, model = fitted("LightGBM", n_trees)
    ours, theirs, lists = {}, {}, X[:1000].tolist()
    exec(model.to_python(), ours)
    exec(m2cgen.export_to_python(estimator), theirs)
    rows = [dict(zip(NAMES, values, strict=True)) for values in lists]
    compare(
        f"Python, LightGBM, {n_trees} trees, 1,000 rows; m2cgen",
        lambda: [*map(ours["predict_proba"], rows)],
        lambda: [*map(theirs["score"], lists)],
    )


if __name__ == "__main__":
    import sys

    parts = {part.__name__: part for part in (predict, sql, onnx, python)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--trees", type=int, nargs="+", default=[100, 500])
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    # m2cgen and orbital recurse once for each tree.
    sys.setrecursionlimit(50_000)
    header("Job", "treerules", "Peer", "Times as fast")
    for part in [parts[arguments.only]] if arguments.only else parts.values():
        for n_trees in arguments.trees:
            part(n_trees)
