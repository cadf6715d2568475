"""Our SQL against orbital's on DuckDB, for the same scikit-learn tree; and how long large exports take.

Needs `pip install orbital`.
"""

import argparse
from dataclasses import replace

import duckdb
import numpy as np
import orbital
import pandas as pd
from harness import header, row, seconds, show_time, synthetic
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from treerules.export.sql import to_sql
from treerules.model.core import RuleModel
from treerules.read.scikit import from_sklearn


def against_orbital(train: pd.DataFrame, y: np.ndarray, frame: pd.DataFrame, n_leaves: int) -> None:
    tree = DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=0)
    pipeline = Pipeline([("tree", tree)]).fit(train, y)
    types = dict.fromkeys(frame.columns, orbital.types.DoubleColumnType())
    connection = duckdb.connect()
    connection.execute("CREATE TABLE data AS SELECT * FROM frame")
    exports = {
        "treerules": ("prediction", lambda: to_sql(from_sklearn(pipeline))),
        "orbital": (
            "output_label",
            lambda: orbital.export_sql("data", orbital.parse_pipeline(pipeline, types)),
        ),
    }
    print(f"{tree.get_n_leaves()} leaves, {len(frame):,} synthetic rows of {frame.shape[1]} numbers\n")
    header("SQL by", "Written in", "Size", "Runs on DuckDB in", "Rows wrong")
    times = []
    for name, (label, write) in exports.items():
        sql = write()

        def run(query: str = f"SELECT {label} FROM ({sql})") -> np.ndarray:
            return connection.sql(query).to_arrow_table().column(0).to_numpy()

        wrong = np.count_nonzero(run() != pipeline.predict(frame))
        writing, running = seconds(write, 5), seconds(run, 5)
        times.append(np.array([writing, running]))
        row(name, show_time(writing), f"{len(sql) / 1000:,.0f} kB", show_time(running), wrong)
    writing, running = times[1] / times[0]
    row("orbital / treerules", f"{writing:.1f}", "", f"{running:.1f}", "")


def large_exports(train: pd.DataFrame, y: np.ndarray) -> None:
    tree = from_sklearn(DecisionTreeClassifier(max_leaf_nodes=5000, random_state=0).fit(train, y))
    rules = RuleModel(tree.schema, (*tree.rules[:1000], tree.rules[-1]))
    header("Model", "SQL written in")
    for name, model in ((f"Tree of {tree.n_rules:,} leaves", tree), ("List of 1,000 rules", rules)):
        # A copy has none of the rules or the fingerprint worked out.
        row(name, show_time(seconds(lambda model=model: to_sql(replace(model)))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--leaves", type=int, default=256)
    parser.add_argument("--training-rows", type=int, default=100_000)
    arguments = parser.parse_args()
    n_train = arguments.training_rows
    x, y = synthetic(n_train + arguments.rows, dtype=np.float64)
    frame = pd.DataFrame(x, columns=[f"x{place}" for place in range(x.shape[1])])
    against_orbital(frame[:n_train], y[:n_train], frame[n_train:], arguments.leaves)
    print()
    large_exports(frame[:n_train], y[:n_train])


if __name__ == "__main__":
    main()
