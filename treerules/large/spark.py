"""Spark as an engine. Executors run the counts and Spark adds them up, so only totals reach the driver."""

import os
import re
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from treerules.data.batch import joined
from treerules.data.scoring import stream_labelled
from treerules.errors import TreerulesError
from treerules.export.sql import to_sql
from treerules.feedback import collecting_notes
from treerules.large.engine import Block, SparseArray, added, packed, unpacked
from treerules.large.spark_schema import SparkTable
from treerules.model.core import RuleModel
from treerules.model.schema import Schema
from treerules.model.table import Dataset, Table

Batches = Iterator[pa.RecordBatch]

# Spark sends 10,000 rows at a time; blocks of about this many cells cost less to handle.
_BLOCK_CELLS = 2_000_000
# The most partial counts that one task, or the driver, adds up.
_FAN_IN = 8


class SparkEngine:
    """Implements `Engine`. Every executor needs treerules installed."""

    def __init__(self, table: SparkTable) -> None:
        self.schema, self.n_rows, self._n_partitions = table.schema, table.n_rows, table.n_partitions
        self.total_weight = table.total_weight
        # Handing rows to Python is Spark's slowest step, so it is done once, and the arrays are kept.
        self._rows = _mapped(
            table.frame, partial(_pack_rows, table.schema, table.names, table.weight, table.group)
        ).persist()
        self._blocks: DataFrame | None = None

    def close(self) -> None:
        for frame in filter(None, (self._rows, self._blocks)):
            frame.unpersist()

    def count_rows(self, count: Callable[[Iterator[Dataset]], list[SparseArray]]) -> list[SparseArray]:
        return self._total(self._rows, partial(_unpack_rows, self.schema), count)

    def keep_blocks(self, encode: Callable[[Dataset], Block]) -> None:
        if self._blocks is not None:
            self._blocks.unpersist()
        self._blocks = _mapped(self._rows, partial(_pack_blocks, self.schema, encode)).persist()

    def count_blocks(self, count: Callable[[Iterator[Block]], list[SparseArray]]) -> list[SparseArray]:
        assert self._blocks is not None
        return self._total(self._blocks, _unpack_blocks, count)

    def _total(
        self,
        frame: DataFrame,
        read: Callable[[Batches], Iterator[Any]],
        count: Callable[[Any], list[SparseArray]],
    ) -> list[SparseArray]:
        """Each partition gives one row of packed counts. Spark merges those until few are left."""
        counts, n_parts = _mapped(frame, partial(_count, read, count)), self._n_partitions
        while n_parts > _FAN_IN:
            n_parts = -(-n_parts // _FAN_IN)
            counts = _mapped(counts.repartition(n_parts), _add)
        return added(_results(counts.toArrow().to_batches()))


def predict(model: RuleModel, frame: DataFrame, *, probabilities: bool = False) -> DataFrame:
    """The frame with the model's outputs added, by its generated SQL."""
    view = f"treerules_{uuid.uuid4().hex}"
    with spark_errors():
        frame.createTempView(view)
        try:
            return frame.sparkSession.sql(to_sql(model, "spark", view, probabilities=probabilities))
        finally:
            # Dropping a view also evicts its frame from the cache, so it is first pointed elsewhere.
            if not _is_remote(frame):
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


def _is_remote(frame: DataFrame) -> bool:
    """Whether the frame is one of Spark Connect."""
    return ".connect." in type(frame).__module__


def _mapped(frame: DataFrame, function: Callable[[Batches], Batches]) -> DataFrame:
    context = None if _is_remote(frame) else frame.sparkSession.sparkContext
    if context is None or not str(context.master).startswith("local") or "PYSPARK_PYTHON" in os.environ:
        return frame.mapInArrow(function, "content binary")
    # Local workers default to the first Python on the path, which need not be the one that has treerules.
    usual, context.pythonExec = context.pythonExec, sys.executable
    try:
        return frame.mapInArrow(function, "content binary")
    finally:
        context.pythonExec = usual


def _count(
    read: Callable[[Batches], Iterator[Any]], count: Callable[[Any], list[SparseArray]], batches: Batches
) -> Batches:
    yield _as_batch(packed([array for cells in count(read(batches)) for array in cells]))


def _results(batches: Iterable[pa.RecordBatch]) -> Iterator[list[SparseArray]]:
    for arrays in map(unpacked, _contents(batches)):
        yield list(map(SparseArray, arrays[::2], arrays[1::2]))


def _add(batches: Batches) -> Batches:
    total: list[SparseArray] = []
    for result in _results(batches):
        total = added([total, result]) if total else result
    if total:
        yield _as_batch(packed([array for cells in total for array in cells]))


def _as_batch(content: bytes) -> pa.RecordBatch:
    return pa.record_batch([pa.array([content], pa.binary())], names=["content"])


def _contents(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Buffer]:
    return (cell.as_buffer() for batch in batches for cell in batch.column(0))


def _pack_rows(
    schema: Schema, names: list[str], weight: str | None, group: str | None, batches: Batches
) -> Batches:
    def read(parts: list[pa.RecordBatch]) -> pa.RecordBatch:
        table = pa.Table.from_batches(parts).rename_columns(names)
        with collecting_notes(show=False):
            data = joined(
                [*stream_labelled(table, schema.columns, schema.target, weight=weight, group=group)]
            )
        optional = (np.zeros(0) if values is None else values for values in (data.weights, data.groups))
        return _as_batch(packed([*data.table.values, data.y, *optional]))

    waiting: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        waiting.append(batch)
        if sum(map(len, waiting)) * len(names) >= _BLOCK_CELLS:
            yield read(waiting)
            waiting = []
    if waiting:
        yield read(waiting)


def _unpack_rows(schema: Schema, batches: Batches) -> Iterator[Dataset]:
    for *values, y, weights, groups in map(unpacked, _contents(batches)):
        optional = (each if len(each) else None for each in (weights, groups))
        yield Dataset(Table(schema.columns, tuple(values), len(y)), schema.target, y, *optional)


def _pack_blocks(schema: Schema, encode: Callable[[Dataset], Block], batches: Batches) -> Batches:
    return (_as_batch(encode(data).pack()) for data in _unpack_rows(schema, batches))


def _unpack_blocks(batches: Batches) -> Iterator[Block]:
    return map(Block.unpack, _contents(batches))
