"""The SQL engines that tables are read from, and that `verify` runs SQL on."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from treerules.databases.addresses import Address, bad_address, parse_address
from treerules.databases.base import Database
from treerules.databases.clickhouse import ClickHouse
from treerules.databases.duck import DuckDB
from treerules.databases.mysql import MySQL
from treerules.databases.postgres import PostgreSQL
from treerules.databases.spark import Spark
from treerules.databases.sqlite import SQLite
from treerules.databases.trino import Trino
from treerules.errors import TreerulesError
from treerules.export.sql.dialects import find_dialect

_ENGINES: Mapping[str, type[Database]] = {
    "sqlite": SQLite,
    "duckdb": DuckDB,
    "postgres": PostgreSQL,
    "mysql": MySQL,
    "trino": Trino,
    "spark": Spark,
    "clickhouse": ClickHouse,
}


@contextmanager
def connected(url: str) -> Iterator[Database]:
    address = parse_address(url)
    try:
        dialect = find_dialect(address.scheme)
        engine = _ENGINES[dialect.name](dialect, address)
    except (TreerulesError, KeyError):
        raise bad_address() from None
    if not engine.confined and address != Address(address.scheme):
        raise bad_address()
    failure = None
    try:
        engine.connect()
    except TreerulesError:
        raise
    except Exception as error:  # Each driver has errors of its own.
        failure = engine.explained(error)
    # Raised out here, so that it carries no link to the driver's error and what that may quote.
    if failure is not None:
        raise TreerulesError(f"Cannot connect to {dialect.title}: {failure}")
    with closing(engine):
        yield engine
