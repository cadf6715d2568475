"""The report as trees grow, and `evaluate` as files grow.

python benchmarks/review_report.py [--rows 1000000]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import header, row, seconds, show_time, synthetic

import treerules
from treerules.export.report import to_html
from treerules.review.evaluate import evaluate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    x, y = synthetic(parser.parse_args().rows)
    table = pa.table({f"x{place}": values for place, values in enumerate(x.T)} | {"y": y})
    header("Work", "Rules", "Rows", "Time", "Size")
    for depth in (3, 8, None):
        model = treerules.train(table, target="y", prune="none", max_depth=depth)
        size = f"{len(to_html(model).encode()) / 1e3:,.0f} kB"
        row("HTML report", f"{model.n_rules:,}", "", show_time(seconds(partial(to_html, model))), size)
        with tempfile.TemporaryDirectory() as folder:
            for n_rows in (len(y) // 10, len(y)):
                path = Path(folder, f"{n_rows}.parquet")
                pq.write_table(table[:n_rows], path)
                taken = show_time(seconds(partial(evaluate, model, path)))
                row("evaluate, Parquet", f"{model.n_rules:,}", f"{n_rows:,}", taken, "")


if __name__ == "__main__":
    main()
