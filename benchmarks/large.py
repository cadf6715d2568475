"""Training past memory on synthetic Parquet files, and on Spark beside MLlib.

python benchmarks/large.py [--only files|spark] [--millions 50] [--folder FOLDER]

Fifty million rows take 4 GB in FOLDER, and 2.3 GB of temporary space while training.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import header, row, show_time

import treerules

NAMES = [f"x{column}" for column in range(20)]
TRAIN_SCRIPT = """
import sys, treerules
treerules.train(sys.argv[1], "y", engine="duckdb", max_depth=8, prune="none").save(sys.argv[2])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def million_rows(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((20, 1_000_000), np.float32)
    score = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + (x[4] > 0.5) * x[5] + x[6:10].sum(axis=0) / 4
    return pa.table(
        {**dict(zip(NAMES, x, strict=True)), "y": (score + rng.normal(size=len(score)) > 0).astype("i4")}
    )


def write_parts(folder, millions):
    """Files 00 to 04 are the first five million rows."""
    for part in range(millions):
        if not (path := folder / f"{part // 5:02}-{part % 5}.parquet").exists():
            pq.write_table(million_rows(part), path, row_group_size=125_000, use_dictionary=False)


def accuracy(model):
    fresh = million_rows(10_000)
    return f"{np.mean(model.predict(fresh) == fresh['y'].to_numpy()):.2%}"


def files(folder, millions):
    write_parts(folder, millions)
    header("Rows × 20, depth 8", "Time", "Peak memory", "Accuracy on fresh rows")
    # The first run is only to compile.
    for size, pattern in ((None, "00-0"), (5, "00-*"), (millions, "*")):
        start, model = time.perf_counter(), folder / "model.json"
        command = [sys.executable, "-c", TRAIN_SCRIPT, folder / f"{pattern}.parquet", model]
        peak = int(subprocess.run(command, check=True, capture_output=True).stdout)
        if size:
            took = show_time(time.perf_counter() - start)
            row(f"{size},000,000", took, f"{peak / 1e6:.2f} GB", accuracy(treerules.load(model)))
    start = time.perf_counter()
    exact = treerules.train(str(folder / "00-*.parquet"), "y", engine="memory", max_depth=8, prune="none")
    row(
        "5,000,000 in memory, every threshold tried",
        show_time(time.perf_counter() - start),
        "",
        accuracy(exact),
    )


def spark(folder, _):
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    write_parts(folder, 5)
    settings = {"spark.driver.memory": "8g", "spark.driver.host": "127.0.0.1", "spark.log.level": "OFF"}
    settings |= {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    session = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    frame = session.read.parquet(*map(str, folder.glob("00-*.parquet")))
    pq.write_table(million_rows(10_000), folder / "fresh.pq")
    fresh = session.read.parquet(str(folder / "fresh.pq"))
    tree = DecisionTreeClassifier(labelCol="y", maxDepth=8, maxBins=256, seed=0)
    learners = {
        "treerules": lambda rows: (
            treerules.train(rows, "y", max_depth=8, prune="none", cut_points=255).predict
        ),
        "MLlib": lambda rows: (
            Pipeline(stages=[VectorAssembler(inputCols=NAMES, outputCol="features"), tree])
            .fit(rows)
            .transform
        ),
    }
    print()
    header("5,000,000 × 20, depth 8, 256 bins", "Time", "Accuracy on fresh rows")
    for name, learn in learners.items():
        learn(frame.sample(0.02, seed=0))
        start = time.perf_counter()
        predict = learn(frame)
        took = time.perf_counter() - start
        row(name, show_time(took), f"{predict(fresh).where('prediction = y').count() / fresh.count():.2%}")
    session.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["files", "spark"])
    parser.add_argument("--millions", type=int, default=50)
    parser.add_argument("--folder", type=Path, help="where to keep the files; a temporary folder by default")
    arguments = parser.parse_args()
    logging.getLogger("treerules").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        for run in (files, spark):
            if arguments.only in (None, run.__name__):
                run(arguments.folder or Path(scratch), arguments.millions)
