"""Whole commands from a cold process, and rule lists through the library.

python benchmarks/commands.py --data FOLDER
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import header, row, seconds, show_time, synthetic

import treerules


def time_command(name, *arguments, budget=3.0, env=None):
    command = [sys.executable, "-m", "treerules", *map(str, arguments)]

    def run():
        subprocess.run(command, check=True, capture_output=True, env=env)

    row(name, show_time(seconds(run, budget)))


def commands(data, folder):
    telco, out = data / "files" / "Telco-Customer-Churn.csv", folder / "out"
    train = ["train", telco, "--target", "Churn", "-o", f"{out}/"]
    cold = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache")}
    time_command("`train -o out/` on Telco, the very first run", *train, budget=1e-9, env=cold)
    time_command("`train -o out/` on Telco", *train, budget=8, env=cold)
    time_command("`--help`", "--help")
    for command in ("show", "check"):
        time_command(f"`{command}` of a rule file", command, out / "model.rules")
    for suffix in ("rules", "sql"):
        time_command(f"`export` to .{suffix}", "export", out / "model.rules", "-o", folder / f"copy.{suffix}")
    for command in ("predict", "evaluate", "verify"):
        time_command(f"`{command}` on Telco", command, out / "model.json", telco)
    time_command("`gains` on Telco", "gains", telco, "--target", "Churn")

    x, y = synthetic(1_000_000)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    for n_rows in (100_000, 1_000_000):
        path, model = folder / "rows.csv", folder / "rows.json"
        frame[:n_rows].to_csv(path, index=False, float_format="%.5f")
        time_command(
            f"`train` on a CSV of {n_rows:,} × 20", "train", path, "--target", "y", "-o", model, budget=12
        )
        time_command("`predict` on it", "predict", model, path, "-o", folder / "scored.csv")
    return frame


def rule_lists(data, large):
    tables = {name: pd.read_parquet(data / "suite" / f"{name}.parquet") for name in ("credit-g", "adult")}
    tables = {
        name: frame.drop(columns="fold").rename(columns={"target": "y"}) for name, frame in tables.items()
    }
    tables |= {"1,000 × 20": large[:1000], "1,000,000 × 20": large}
    for name, frame in tables.items():
        treerules.train(frame[:200], "y", algorithm="rules")
        time = seconds(lambda frame=frame: treerules.train(frame, "y", algorithm="rules"))
        row(f"A rule list on {name}", show_time(time))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    data = parser.parse_args().data
    logging.getLogger("treerules").setLevel(logging.ERROR)
    header("Work", "Time")
    with tempfile.TemporaryDirectory() as scratch:
        rule_lists(data, commands(data, Path(scratch)))
