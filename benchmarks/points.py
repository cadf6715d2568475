"""Points beside gradient boosting and the default tree: ten-fold quality and size, and time.

python benchmarks/points.py --data FOLDER [--only quality|speed]

FOLDER is as for accuracy.py.
"""

import argparse
import logging
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import header, row, seconds, show_time, synthetic
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss, r2_score, roc_auc_score

import treerules


def boosting():
    return HistGradientBoostingClassifier(learning_rate=0.05, random_state=0)


def read(path):
    frame = pd.read_parquet(path)
    folds, y = frame.pop("fold"), frame.pop("target")
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category")), y, folds


def ten_fold(path, score):
    x, y, folds = read(path)
    parts = ((folds != fold, folds == fold) for fold in range(10))
    return np.mean([score(x[own], y[own], x[held], y[held]) for own, held in parts], axis=0)


def ranking(x, y, held, actual):
    ours, theirs = treerules.PointsClassifier().fit(x, y), boosting().fit(x, y)
    figures = [ours.model_.n_conditions]
    for fitted in ours, theirs:
        rates, is_second = fitted.predict_proba(held)[:, 1], actual == fitted.classes_[1]
        figures += [roc_auc_score(is_second, rates), log_loss(is_second, rates)]
    return figures


def estimating(x, y, held, actual):
    fits = (estimator.fit(x, y) for estimator in (treerules.PointsRegressor(), treerules.TreeRegressor()))
    return [each for fit in fits for each in (r2_score(actual, fit.predict(held)), fit.model_.n_conditions)]


def print_quality(folder):
    header("Table", "Conditions", "AUC", "Log loss", "Boosting's AUC", "Log loss")
    found = []
    for name in pd.read_csv(folder / "ranking.csv")["dataset"].unique():
        found.append(ten_fold(folder / "suite" / f"{name}.parquet", ranking))
        row(name, f"{found[-1][0]:.1f}", *(f"{each:.4f}" for each in found[-1][1:]))
    sizes, *others = np.transpose(found)
    row("Mean", f"{np.exp(np.log(sizes).mean()):.1f}", *(f"{each.mean():.4f}" for each in others))
    print()
    header("Table", "Points R²", "Conditions", "CART R²", "Conditions")
    for path in sorted(folder.glob("regression/*.parquet")):
        row(path.stem, "{:.4f} | {:,.0f} | {:.4f} | {:,.0f}".format(*ten_fold(path, estimating)))


def print_speed(folder):
    header("Job", "Points", "Boosting", "Ratio")
    tables = {"1,000 × 20": synthetic(1000), "adult": read(folder / "suite" / "adult.parquet")[:2]}
    for name, (x, y) in (tables | {"1,000,000 × 20": synthetic(1_000_000)}).items():
        pair = [estimator.fit(x, y) for estimator in (treerules.PointsClassifier(), boosting())]
        jobs = {
            "Fit": ("fit", x, y),
            "Predict": ("predict_proba", x),
            "Predict one row of": ("predict_proba", x[:1]),
        }
        for job, (method, *arguments) in jobs.items():
            ours, theirs = (seconds(partial(getattr(each, method), *arguments), 4) for each in pair)
            row(f"{job} {name}", show_time(ours), show_time(theirs), f"{theirs / ours:.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=["quality", "speed"])
    arguments = parser.parse_args()
    logging.getLogger("treerules").setLevel(logging.ERROR)
    for name, job in ("quality", print_quality), ("speed", print_speed):
        if arguments.only in (None, name):
            job(arguments.data)
            print()


if __name__ == "__main__":
    main()
