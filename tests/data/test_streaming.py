"""Batches give what the whole table gives."""

import gzip

import numpy as np
import polars as pl
import pytest

from tests.data.reading import contents, scored
from treerules.data import origin
from treerules.data.batch import joined
from treerules.data.options import Roles
from treerules.data.sources import delimited as written
from treerules.data.sources import estimate_size, parquet
from treerules.data.training import read_training, scan_training
from treerules.errors import TreerulesError
from treerules.feedback import collecting_notes
from treerules.model.schema import Column, Kind


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(origin, "BATCH_CELLS", 10_000)
    monkeypatch.setattr(written, "BLOCK", 50_000)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("arguments", [{"target": "status", "weight": "late_payments"}, {"target": "income"}])
def test_scan_matches_reading_whole(loans_csv, tmp_path, request, suffix, arguments):
    frame = pl.read_csv(loans_csv, try_parse_dates=True).with_row_index().rename({"age": 'the "age"'})
    frame = frame.with_columns(pl.col("region").cast(pl.Categorical), code=pl.lit("1.5", pl.Categorical))
    for part in range(2):
        getattr(frame[part * 2500 : (part + 1) * 2500], f"write_{suffix}")(tmp_path / f"[{part}].{suffix}")
    pattern = str(tmp_path / f"*.{suffix}")
    with collecting_notes(show=False) as notes:
        whole = read_training(pattern, Roles(**arguments))
    request.getfixturevalue("small_batches")
    with collecting_notes(show=False) as scan_notes:
        scan = scan_training(pattern, Roles(**arguments))
        batches = list(scan.batches())
    assert len(batches) > 4
    assert (scan.schema, scan.n_rows, scan.total_weight) == (
        whole.schema,
        whole.table.n_rows,
        whole.total_weight,
    )
    assert contents(joined(batches)) == contents(joined(list(scan.batches()))) == contents(whole)
    assert scan_notes == notes
    assert '"index" as an identifier' in "".join(notes)


def test_float_columns_take_no_pass(tmp_path, small_batches, monkeypatch):
    frame = pl.DataFrame(np.random.default_rng(0).random((5000, 3)), schema=list("aby"))
    frame.write_parquet(tmp_path / "floats.parquet")
    read, original = [], parquet.ParquetTable._batch

    def spy(self, table, first):
        read.append(table.column_names)
        return original(self, table, first)

    monkeypatch.setattr(parquet.ParquetTable, "_batch", spy)
    assert scan_training(tmp_path / "floats.parquet", Roles("y")).n_rows == 5000
    assert read == [list("aby"), *[["y"]] * 4]


def test_a_later_batch_settles_day_and_month(column_file, monkeypatch):
    monkeypatch.setattr(written, "BLOCK", 1)
    column = Column("x", Kind.DATE)
    assert [day.month for day in scored(column_file(["01/02/2024", "13/03/2024"]), column)] == [2, 3]
    with pytest.raises(TreerulesError, match="but row"):
        scored(column_file(["13/02/2024", "02/13/2024"]), column)


def test_estimate(loans_csv, write, tmp_path):
    header, body = loans_csv.read_bytes().split(b"\n", 1)
    text = header + b"\n" + body * 10
    pl.read_csv(loans_csv).write_parquet(tmp_path / "loans.parquet")
    assert estimate_size(str(tmp_path / "*.parquet")) == (4000, 12)
    for content in (text, gzip.compress(text, 6)):
        assert estimate_size(write(content)) == (pytest.approx(40_000, rel=0.1), 12)
