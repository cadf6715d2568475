"""Reading a PostgreSQL table, beside pandas: python benchmarks/databases.py URL [--rows N]

It creates the table treerules_benchmark, and drops it afterwards.
"""

import argparse
import logging
import warnings
from pathlib import Path

import pandas as pd
import psycopg
from harness import header, row, seconds, show_time

from treerules.data.options import ReadOptions, Roles
from treerules.data.training import read_training

TABLE = "treerules_benchmark"
COLUMNS = (
    "loan_id text, applied date, age integer, job text, income numeric(12, 2), debt_ratio float8, "
    "late_payments integer, owner boolean, status text"
)


def load(connection: psycopg.Connection, n_rows: int) -> None:
    loans = pd.read_csv(Path(__file__).parent.parent / "examples" / "loans.csv", dtype=str)
    loans = loans.sample(n_rows, replace=True, random_state=0).assign(
        loan_id=[f"L{n}" for n in range(n_rows)]
    )
    connection.execute(f"CREATE TABLE {TABLE} ({COLUMNS})")
    names = [column.split()[0] for column in COLUMNS.replace("12, 2", "").split(", ")]
    with connection.cursor().copy(f"COPY {TABLE} FROM STDIN (FORMAT csv)") as copy:
        copy.write(loans[names].to_csv(index=False, header=False))
    connection.execute(f"VACUUM ANALYZE {TABLE}")


def main(url: str, n_rows: int) -> None:
    logging.getLogger("treerules").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "pandas only supports SQLAlchemy")
    with psycopg.connect(url, autocommit=True) as connection:
        load(connection, n_rows)
        try:
            header(f"Work, on {n_rows:,} synthetic loans", "treerules", "pandas.read_sql")
            ours = seconds(lambda: read_training(url, Roles("status"), ReadOptions(table=TABLE)))
            theirs = seconds(lambda: pd.read_sql(f"SELECT * FROM {TABLE}", connection))
            row("Read for training", show_time(ours), show_time(theirs))
        finally:
            connection.execute(f"DROP TABLE {TABLE}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    main(arguments.url, arguments.rows)
