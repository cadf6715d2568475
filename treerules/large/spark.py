"""Spark as an engine. Executors run the counts and Spark adds them up, so only totals reach the driver."""

import os
import re
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, functions

from treerules.data.scoring import read_labelled
from treerules.errors import TreerulesError
from treerules.export.sql import to_sql
from treerules.feedback import collecting_notes
from treerules.large.engine import Block, Cells
from treerules.large.spark_schema import SparkTable
from treerules.model.core import RuleModel
from treerules.model.schema import Schema
from treerules.model.table import Dataset

Batches = Iterator[pa.RecordBatch]

# Spark sends 10,000 rows at a time; blocks of about this many cells cost less to handle.
_BLOCK_CELLS = 2_000_000


class SparkEngine:
    """Implements `Engine`. Every executor needs treerules installed."""

    def __init__(self, table: SparkTable) -> None:
        self.schema, self.n_rows, self._table = table.schema, table.n_rows, table
        self._read = partial(_datasets, table.schema, table.names, table.weight)
        self._blocks: DataFrame | None = None

    def close(self) -> None:
        if self._blocks is not None:
            self._blocks.unpersist()

    def count_rows(self, count: Callable[[Iterator[Dataset]], list[Cells]]) -> list[Cells]:
        return _added(self._table.frame, self._read, count)

    def keep_blocks(self, encode: Callable[[Dataset], Block]) -> None:
        self._blocks = _mapped(
            self._table.frame, partial(_pack, self._read, encode), "block binary"
        ).persist()

    def count_blocks(self, count: Callable[[Iterator[Block]], list[Cells]]) -> list[Cells]:
        assert self._blocks is not None
        return _added(self._blocks, _unpack, count)


def predict(model: RuleModel, frame: DataFrame, *, probabilities: bool = False) -> DataFrame:
    """The frame with the model's outputs added, by its generated SQL."""
    view = f"treerules_{uuid.uuid4().hex}"
    with spark_errors():
        frame.createTempView(view)
        try:
            return frame.sparkSession.sql(to_sql(model, "spark", view, probabilities=probabilities))
        finally:
            # Dropping a view also evicts its frame from the cache, so it is first pointed elsewhere.
            if hasattr(frame.sparkSession, "_jsparkSession"):
                frame.sparkSession.range(0).createOrReplaceTempView(view)
                frame.sparkSession.catalog.dropTempView(view)


@contextmanager
def spark_errors() -> Iterator[None]:
    """Turn a failed job into one message: ours if an executor raised it, or else Spark's first line."""
    from py4j.protocol import Py4JError

    try:
        yield
    except (PySparkException, Py4JError, ConnectionError) as error:
        text = str(error)
        if ours := re.search(r"TreerulesError: (.*)", text):
            raise TreerulesError(ours[1]) from error
        if re.search(r"No module named '(treerules|numba)", text):
            raise TreerulesError(
                "Spark's executors cannot import treerules. Install it on each of them."
            ) from error
        causes = re.findall(r"^[: ]*[\w.$]+(?:Error|Exception): (.+)", text, re.MULTILINE)
        cause = (causes[0] if causes else text.strip().partition("\n")[0])[:500]
        raise TreerulesError(f"A Spark job failed: {cause} Spark's log has the details.") from error


def _mapped(frame: DataFrame, function: Callable[[Batches], Batches], schema: str) -> DataFrame:
    context = getattr(frame, "_sc", None)
    if context is None or not context.master.startswith("local") or "PYSPARK_PYTHON" in os.environ:
        return frame.mapInArrow(function, schema)
    # Local workers default to the first Python on the path, which need not be the one that has treerules.
    usual, context.pythonExec = context.pythonExec, sys.executable
    try:
        return frame.mapInArrow(function, schema)
    finally:
        context.pythonExec = usual


def _added(
    frame: DataFrame, read: Callable[[Batches], Iterator[Any]], count: Callable[[Any], list[Cells]]
) -> list[Cells]:
    cells = _mapped(frame, partial(_count, read, count), "part int, key long, total long, peak double")
    table = cells.groupBy("part", "key").agg(functions.sum("total"), functions.max("peak")).toArrow()
    part, key, total, peak = (column.to_numpy() for column in table.columns)
    results = []
    for number, empty in enumerate(count(iter(()))):
        rows = np.flatnonzero(part == number)
        rows = rows[np.argsort(key[rows])]
        results.append(Cells(key[rows], (peak if empty.values.dtype.kind == "f" else total)[rows]))
    return results


def _count(
    read: Callable[[Batches], Iterator[Any]], count: Callable[[Any], list[Cells]], batches: Batches
) -> Batches:
    for number, (keys, values) in enumerate(count(read(batches))):
        is_peak = values.dtype.kind == "f"
        total, peak = np.zeros(len(keys), np.int64), np.zeros(len(keys))
        columns = [
            np.full(len(keys), number, np.int32),
            keys,
            total if is_peak else values,
            values if is_peak else peak,
        ]
        yield pa.record_batch(columns, names=["part", "key", "total", "peak"])


def _datasets(schema: Schema, names: list[str], weight: str | None, batches: Batches) -> Iterator[Dataset]:
    def read(parts: list[pa.RecordBatch]) -> Dataset:
        table = pa.Table.from_batches(parts).rename_columns(names)
        with collecting_notes(show=False):
            return read_labelled(table, schema.columns, schema.target, weight=weight)

    waiting: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        waiting.append(batch)
        if sum(map(len, waiting)) * len(names) >= _BLOCK_CELLS:
            yield read(waiting)
            waiting = []
    if waiting:
        yield read(waiting)


def _pack(
    read: Callable[[Batches], Iterator[Dataset]], encode: Callable[[Dataset], Block], batches: Batches
) -> Batches:
    for data in read(batches):
        yield pa.record_batch([pa.array([encode(data).pack()], pa.binary())], names=["block"])


def _unpack(batches: Batches) -> Iterator[Block]:
    return (Block.unpack(packed) for batch in batches for packed in batch.column(0).to_pylist())
