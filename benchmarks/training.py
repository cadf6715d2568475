"""Training and prediction beside scikit-learn, XGBoost, YDF and J48, from the user's own array or frame.

python benchmarks/training.py [--data FOLDER] [--only WORD] [--scale 0.1]

Needs the `benchmarks` extra; the J48 row also needs Java and Debian's weka package.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import header, row, seconds, show_time, synthetic
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treerules import TreeClassifier, TreeRegressor

WEKA = Path("/usr/share/java/weka.jar")
MEMORY_SCRIPT = """
import sys, numpy as np
from treerules import TreeClassifier
def megabytes(name):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(name)) / 1000
x, y = np.load(sys.argv[1]), np.load(sys.argv[2])
TreeClassifier(prune="none").fit(x[:100], y[:100])
before = megabytes("VmRSS")
TreeClassifier(prune="none").fit(x, y)
print(megabytes("VmHWM") - before)
"""


def xgboost_seconds(x, y):
    import xgboost

    options = {"tree_method": "exact", "max_depth": 8, "eta": 1, "lambda": 0, "min_child_weight": 0}
    return seconds(lambda: xgboost.train(options, xgboost.DMatrix(x, y), 1))


def ydf_seconds(x, y):
    import ydf

    table = {f"x{column}": x[:, column] for column in range(x.shape[1])} | {"y": y}
    # YDF counts the root as a level.
    learner = ydf.CartLearner(label="y", max_depth=9, min_examples=1, validation_ratio=0.0)
    return seconds(lambda: learner.train(table, verbose=0))


def j48_seconds(x, y):
    """Weka's own figure for building the tree, which leaves out its start and its reading."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.arff")
        columns = "".join(f"@attribute x{column} numeric\n" for column in range(x.shape[1]))
        head = f"@relation rows\n{columns}@attribute y {{0,1}}\n@data"
        np.savetxt(path, np.column_stack((x, y)), "%.9g", ",", header=head, comments="")
        command = ["java", "-Xmx8g", "-cp", WEKA, "weka.classifiers.trees.J48", "-t", path, "-no-cv"]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(re.search(r"build model: ([\d.]+)", output)[1])


def report(name, work, peers):
    work()
    ours = seconds(work, 4)
    for peer, time in peers().items():
        row(name, show_time(ours), peer, show_time(time), f"{time / ours:.1f}×")


def fits(name, x, y, weights=None, *, depth=8, others=False):
    regression = y.dtype.kind == "f"
    ours = (TreeRegressor if regression else TreeClassifier)(prune="none", max_depth=depth)
    theirs = (DecisionTreeRegressor if regression else DecisionTreeClassifier)(max_depth=depth)

    def peers():
        times = {"scikit-learn": seconds(lambda: theirs.fit(x, y, weights))}
        return times | ({"XGBoost exact": xgboost_seconds(x, y), "YDF": ydf_seconds(x, y)} if others else {})

    report(name, lambda: ours.fit(x, y, weights), peers)


def depth_8(scale, _):
    for n_rows in (int(100_000 * scale), int(1_000_000 * scale)):
        for dtype in (np.float32, np.float64):
            fits(
                f"CART, depth 8, {n_rows:,} × 20, {dtype.__name__}",
                *synthetic(n_rows, dtype=dtype),
                others=True,
            )


def full(scale, _):
    for n_rows in (2_000, int(100_000 * scale), int(1_000_000 * scale)):
        for dtype in (np.float32, np.float64):
            fits(
                f"CART, fully grown, {n_rows:,} × 20, {dtype.__name__}",
                *synthetic(n_rows, dtype=dtype),
                depth=None,
            )


def kinds(scale, _):
    n_rows, rng = int(100_000 * scale), np.random.default_rng(0)
    x, y = synthetic(n_rows)
    fits("Regression, depth 8", x, x[:, :10] @ rng.normal(size=10) + rng.normal(size=n_rows))
    fits("Weights, depth 8", x, y, rng.uniform(0.5, 2, n_rows))
    fits("10% missing, depth 8", np.where(rng.random(x.shape) < 0.1, np.nan, x), y)
    fits("26 classes, depth 8", *synthetic(n_rows, n_classes=26))
    fits(f"500 columns, {n_rows // 5:,} rows, depth 8", *synthetic(n_rows // 5, 500))


def adult(_, data):
    if data is None:
        return
    frame = pd.read_parquet(data / "suite" / "adult.parquet").drop(columns="fold")
    y = frame.pop("target")
    text = list(frame.select_dtypes(exclude="number"))
    frame[text] = frame[text].astype("str")
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), text), remainder="passthrough")
    for name, depth in (("depth 8", 8), ("fully grown", None)):
        ours = TreeClassifier(prune="none", max_depth=depth)
        theirs = make_pipeline(encoder, DecisionTreeClassifier(max_depth=depth))
        report(
            f"adult as a frame, {name}",
            lambda ours=ours: ours.fit(frame, y),
            lambda theirs=theirs: {"scikit-learn, one-hot": seconds(lambda: theirs.fit(frame, y))},
        )


def c45(scale, _):
    x, y = synthetic(int(100_000 * scale))

    def peers():
        times = {
            "scikit-learn, entropy": seconds(lambda: DecisionTreeClassifier(criterion="entropy").fit(x, y))
        }
        return times | ({"J48": j48_seconds(x, y)} if WEKA.exists() else {})

    report(f"C4.5 with pruning, {len(y):,} × 20", lambda: TreeClassifier("c45").fit(x, y), peers)


def predict(scale, _):
    for dtype in (np.float32, np.float64):
        x, y = synthetic(int(1_000_000 * scale), dtype=dtype)
        ours = TreeClassifier(prune="none", max_depth=8).fit(x[:20_000], y[:20_000])
        theirs = DecisionTreeClassifier(max_depth=8).fit(x[:20_000], y[:20_000])
        report(
            f"Predict {len(y):,} rows, {dtype.__name__}",
            lambda ours=ours, x=x: ours.predict(x),
            lambda theirs=theirs, x=x: {"scikit-learn": seconds(lambda: theirs.predict(x))},
        )


def memory(scale, _):
    for dtype in (np.float32, np.float64):
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/{name}.npy" for name in "xy"]
            for path, values in zip(paths, synthetic(int(1_000_000 * scale), dtype=dtype), strict=True):
                np.save(path, values)
            extra = float(subprocess.check_output([sys.executable, "-c", MEMORY_SCRIPT, *paths]))
        row(
            f"Peak memory above the input, {len(values):,} × 20, {dtype.__name__}",
            f"{extra:.0f} MB",
            "",
            "",
            "",
        )


if __name__ == "__main__":
    groups = {group.__name__: group for group in (depth_8, full, kinds, adult, c45, predict, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    header("Work", "treerules", "Peer", "Its time", "Ratio")
    for name in arguments.only:
        groups[name](arguments.scale, arguments.data)
