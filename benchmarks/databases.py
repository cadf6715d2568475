"""Reading a PostgreSQL table beside pandas, and scoring it beside a handwritten CASE.

python benchmarks/databases.py URL [--rows N]

It creates the table treerules_benchmark, and drops it afterwards.
"""

import argparse
import logging
import warnings
from pathlib import Path

import duckdb
import pandas as pd
import psycopg
from harness import header, row, seconds, show_time

import treerules
from treerules.data.options import ReadOptions, Roles
from treerules.data.training import read_training
from treerules.databases import connected

TABLE = "treerules_benchmark"
COLUMNS = (
    "loan_id text, applied date, age integer, job text, income numeric(12, 2), debt_ratio float8, "
    "late_payments integer, owner boolean, status text"
)


LOANS = Path(__file__).parent.parent / "examples" / "loans.csv"
# The ten rules of the README's model, with no thought for NaN. Missing values go where the rules send them.
LOW, CASUAL = "COALESCE(late_payments, 0) <= 2", "job IN ('contract', 'unemployed')"
STEADY, IN_DEBT = (
    "COALESCE(job, '') NOT IN ('contract', 'unemployed')",
    "(debt_ratio > 0.455 OR debt_ratio IS NULL)",
)
HANDWRITTEN = f"""CASE
  WHEN COALESCE(late_payments, 0) <= 0 AND debt_ratio <= 0.455 AND {CASUAL} THEN 'repaid'
  WHEN late_payments BETWEEN 1 AND 2 AND debt_ratio <= 0.455 AND {CASUAL} AND owner IS NOT TRUE THEN 'default'
  WHEN late_payments BETWEEN 1 AND 2 AND debt_ratio <= 0.455 AND {CASUAL} AND owner THEN 'repaid'
  WHEN {LOW} AND debt_ratio <= 0.455 AND {STEADY} THEN 'repaid'
  WHEN {LOW} AND {IN_DEBT} AND income <= 44950 THEN 'default'
  WHEN {LOW} AND {IN_DEBT} AND (income > 44950 OR income IS NULL) AND {CASUAL} THEN 'repaid'
  WHEN {LOW} AND {IN_DEBT} AND (income > 44950 OR income IS NULL) AND {STEADY} THEN 'repaid'
  WHEN late_payments > 2 AND {CASUAL} THEN 'default'
  WHEN late_payments > 2 AND {STEADY} AND (debt_ratio <= 0.455 OR debt_ratio IS NULL) THEN 'default'
  WHEN late_payments > 2 AND {STEADY} AND debt_ratio > 0.455 THEN 'default'
  ELSE 'repaid'
END"""


def score(connection, dialect: str, types: dict[str, str]) -> None:
    """Count each prediction. The queries take turns, and each one's best time counts."""
    model = treerules.train(LOANS, "status")
    queries = [
        f"SELECT *, {HANDWRITTEN} AS prediction FROM {TABLE}",
        *(model.to_sql(dialect, TABLE, **options) for options in ({"types": types}, {"typed": True}, {})),
    ]
    counts = [
        f"SELECT prediction, count(*) FROM (\n{query}\n) AS scored GROUP BY 1 ORDER BY 1" for query in queries
    ]
    assert len({tuple(connection.execute(count).fetchall()) for count in counts}) == 1
    rounds = [
        [seconds(lambda count=count: connection.execute(count).fetchall(), 0.3) for count in counts]
        for _ in range(9)
    ]
    by_hand, *ours = map(min, zip(*rounds, strict=True))
    row(dialect, show_time(by_hand), *(f"{time / by_hand:.2f}" for time in ours))


def load(connection: psycopg.Connection, n_rows: int) -> None:
    loans = pd.read_csv(LOANS, dtype=str)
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
            print()
            header("Engine", "Handwritten CASE", "Known types", "--typed", "Any types")
            with connected(url) as database:
                score(connection, "postgres", database.describe(TABLE))
            local = duckdb.connect()
            local.execute(f"CREATE TABLE {TABLE} ({COLUMNS})")
            local.from_df(pd.read_sql(f"SELECT * FROM {TABLE}", connection)).insert_into(TABLE)
            score(
                local, "duckdb", {name: kind for name, kind, *_ in local.sql(f"DESCRIBE {TABLE}").fetchall()}
            )
        finally:
            connection.execute(f"DROP TABLE {TABLE}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    main(arguments.url, arguments.rows)
