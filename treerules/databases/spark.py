"""Spark SQL."""

from collections.abc import Iterator, Mapping

from treerules.databases.base import BATCH_ROWS, SCRATCH, Database, ResultBatch, ValueRows, driver
from treerules.model.schema import Kind


class Spark(Database):
    """The session that is running, or else a local one."""

    confined = False

    def connect(self) -> None:
        sessions = driver("pyspark.sql", "spark").SparkSession
        self._running = sessions.getActiveSession()
        local = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.log.level": "OFF"}
        self.connection = self._running or sessions.builder.master("local[2]").config(map=local).getOrCreate()

    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        schema = ", ".join(f"c{place} {self.types[kind]}" for place, kind in enumerate(columns.values()))
        self.connection.createDataFrame(rows, schema).toDF(*columns).createOrReplaceTempView(SCRATCH)

    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        for batch in self.connection.sql(sql).toArrow().to_batches(BATCH_ROWS):
            yield batch.to_pydict()

    def close(self) -> None:
        self.connection.catalog.dropTempView(SCRATCH)
        if not self._running:
            self.connection.stop()
