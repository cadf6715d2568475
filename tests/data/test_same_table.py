"""One table, in every spelling and format, gives the same decisions."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import date, time

import pandas as pd
import pyreadstat
import pytest

import treerules

LEVELS = ["poor", "fair", "good", "best"]


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


SPELLINGS = {
    "profit": [
        float,
        lambda n: f"US${n:,.2f}" if n >= 0 else f"-US${-n:,.2f}",
        lambda n: f" ${n:,.2f} " if n >= 0 else f" $({-n:,.2f})",
        lambda n: f"{n:,.2f}" if n >= 0 else f"({-n:,.2f})",
        lambda n: f"{european(n)}\u00a0€",
        lambda n: f"CHF {n:,.2f}".replace(",", "'"),
    ],
    "rate": [float, "{}%".format, lambda n: f"{european(n)} %"],
    "month": [
        str,
        *(lambda day, form=form: f"{day:{form}}" for form in ("%b-%Y", "%b-%y", "%Y-%m", "%m/%Y")),
    ],
    "opens": [str, *(lambda at, form=form: f"{at:{form}}" for form in ("%H:%M", "%H.%M.%S", "%I:%M %p"))],
    "grade": [str],
    "y": [str],
}


def table(rng):
    rows = []
    for _ in range(150):
        row = {
            "profit": rng.randrange(-500_000, 500_000) / 100,
            "rate": rng.randrange(300) / 10,
            "month": date(rng.randrange(1998, 2003), rng.randrange(1, 13), 1),
            "opens": time(rng.randrange(24), rng.randrange(60)),
            "grade": rng.choice(LEVELS),
        }
        signs = row["profit"] > -900, row["rate"] > 9, row["month"].year > 1999, row["opens"].hour > 12
        rows.append(row | {"y": "ab"[sum(signs) + (row["grade"] in LEVELS[2:]) > 2]})
    return rows


def arff(frame, path):
    header = [f"@attribute {name} {'numeric' if frame[name].dtype == float else 'string'}" for name in frame]
    rows = [",".join(json.dumps(cell, ensure_ascii=False) for cell in row) for row in frame.to_numpy()]
    path.write_text("\n".join(["@relation t", *header, "@data", *rows]), encoding="utf-8")


def sqlite(frame, path):
    with closing(sqlite3.connect(path)) as connection:
        frame.to_sql("t", connection, index=False)


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "txt": lambda frame, path: frame.to_csv(path, sep=" ", index_label=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "arff": arff,
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
    "sqlite": sqlite,
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("suffix", WRITERS)
def test_every_spelling_and_format_gives_the_same_rules(tmp_path, suffix, seed):
    rng = random.Random(f"{suffix}{seed}")
    rows, options = table(rng), {"ordered": {"grade": LEVELS}, "prune": "none"}
    expected = treerules.train(rows, "y", **options)
    spellers = {name: ways[(seed + len(suffix)) % len(ways)] for name, ways in SPELLINGS.items()}
    frame = pd.DataFrame([{name: spellers[name](value) for name, value in row.items()} for row in rows])
    WRITERS[suffix](frame, path := tmp_path / f"table.{suffix}")
    data, reading = (f"sqlite:///{path}", {"table": "t"}) if suffix == "sqlite" else (path, {})
    model = treerules.train(data, "y", **options, **reading)
    assert model.rules == expected.rules
    assert (
        model.apply(data, **reading).tolist() == model.apply(frame).tolist() == expected.apply(rows).tolist()
    )
