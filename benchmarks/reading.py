"""Reading tables for training and scoring, beside pandas: python benchmarks/reading.py [--rows N]"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import header, row, seconds, show_time, synthetic

from treerules.data.options import Roles
from treerules.data.scoring import read_inputs
from treerules.data.training import from_arrays, read_training


def main(n_rows: int) -> None:
    logging.getLogger("treerules").setLevel(logging.ERROR)
    x, y = synthetic(n_rows, dtype=np.float64)
    numbers = pd.DataFrame(x.round(4)).add_prefix("x").assign(status=y)
    loans = pd.read_csv(Path(__file__).parent.parent / "examples" / "loans.csv")
    loans = loans.sample(n_rows, replace=True, random_state=0).assign(
        loan_id=[f"L{n}" for n in range(n_rows)]
    )
    files = {
        "20 number columns": (numbers, {}),
        "20 number columns, decimal commas": (numbers, {"sep": ";", "decimal": ","}),
        "loans: numbers, text, dates and gaps": (loans, {}),
    }
    header(f"Work, on {n_rows:,} synthetic rows", "treerules", "pandas.read_csv")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for title, (frame, dialect) in files.items():
            frame.to_csv(path, index=False, **dialect)
            ours = seconds(lambda: read_training(path, Roles("status")))
            theirs = seconds(lambda dialect=dialect: pd.read_csv(path, **dialect))
            row(f"CSV, {title}", show_time(ours), show_time(theirs))
    columns, one = read_training(loans, Roles("status")).table.columns, loans.iloc[0].to_dict()
    in_memory = {
        "Frame, loans": lambda: read_training(loans, Roles("status")),
        "Frame, 20 number columns": lambda: read_training(numbers, Roles("status")),
        "Array, 20 number columns": lambda: from_arrays(x, y, task="classification"),
        "One row of loans, for scoring": lambda: read_inputs(one, columns),
    }
    for title, work in in_memory.items():
        row(title, show_time(seconds(work)), "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    main(parser.parse_args().rows)
