"""The fidelity of `extract` to gradient boosting (50 trees, depth 3), on folds 0 to 2, which neither saw.

python benchmarks/extraction.py --data FOLDER [--algorithm rules]

FOLDER is as for accuracy.py.
"""

import argparse
import logging
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import header, row, show_time
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import treerules

TABLES = ("hmeq", "telco-churn", "adult", "credit-g", "diabetes", "titanic")


def measure(path, algorithm):
    x = pd.read_parquet(path)
    is_held, y = x.pop("fold") < 3, x.pop("target")
    numbers = [*x.select_dtypes("number")]
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), [*x.columns.difference(numbers)]),
    )
    boosted = make_pipeline(columns, GradientBoostingClassifier(n_estimators=50, random_state=0))
    answers = boosted.fit(x[~is_held], y[~is_held]).predict(x[is_held])
    start = time.perf_counter()
    short = treerules.extract(boosted, x[~is_held], algorithm)
    spent = time.perf_counter() - start
    plain = treerules.train(x[~is_held].assign(y=boosted.predict(x[~is_held])), "y", algorithm=algorithm)
    figures = [
        f"{np.mean(model.predict(x[is_held]) == answers):.1%} with {model.n_conditions}"
        for model in (short, plain)
    ]
    row(path.stem, *figures, f"{short.training.extraction.fidelity:.1%}", show_time(spent))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--algorithm", default="rules")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    header("Table", "extract", "train on its labels", "Reported", "Time")
    for name in TABLES:
        measure(arguments.data / "suite" / f"{name}.parquet", arguments.algorithm)
