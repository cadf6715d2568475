"""What every engine does: read a table, load rows into a temporary one, and run queries."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from treerules.databases.addresses import Address, bad_address
from treerules.errors import TreerulesError
from treerules.export.sql.dialects import Dialect
from treerules.model.schema import Kind, value_text

BATCH_ROWS = 20_000
# The name of the temporary table.
SCRATCH = "treerules_rows"

ResultBatch = dict[str, list[Any]]
# The names of some columns, and each one's values as an Arrow array or a list.
Rows = tuple[Sequence[str], Sequence[Any]]
ValueRows = Sequence[Sequence[Any]]


class Database(ABC):
    """A connection. Only `load` writes, and only to a temporary table."""

    # The type in which times are loaded, if the engine's own cannot hold every duration.
    text_for_times: ClassVar[str] = ""
    # How many rows `load` takes at a time.
    max_rows: ClassVar[int] = BATCH_ROWS
    # Whether a query can be kept away from this machine's files.
    confined: ClassVar[bool] = True
    connection: Any

    def __init__(self, dialect: Dialect, address: Address) -> None:
        self.dialect, self.address = dialect, address
        self.types = {**dialect.types, Kind.TIME: self.text_for_times or dialect.types[Kind.TIME]}

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def load(self, columns: Mapping[str, Kind], rows: ValueRows) -> None:
        """Replace the temporary table. `columns` has the names unquoted."""

    @abstractmethod
    def fetch(self, sql: str) -> Iterator[ResultBatch]:
        """A query's result by column, some rows at a time."""

    def read(self, sql: str) -> Generator[Rows, None, None]:
        """A user's query, which may change nothing, with its columns' types kept. There is a first batch."""
        raise bad_address()

    def select_all(self, table: str) -> str:
        """The query that gives a whole table."""
        return f"SELECT * FROM {table}"

    def describe(self, table: str) -> dict[str, str]:
        """The `column_types` of a table as the user named it."""
        try:
            return self.column_types(self.dialect.table(table))
        except TreerulesError:
            raise
        except Exception as error:  # Each driver has errors of its own.
            failure = self.explained(error)
        raise TreerulesError(f'Cannot read table "{table}": {failure}')

    def column_types(self, table: str) -> dict[str, str]:
        """Each column's type, with COLLATE if that may not compare bytes, and NOT NULL if that is known."""
        return {name: declared for name, declared, *_ in self._rows(f"DESCRIBE {table}")}

    def _rows(self, sql: str) -> list[tuple[Any, ...]]:
        return [row for batch in self.fetch(sql) for row in zip(*batch.values(), strict=True)]

    def _has_collations(self) -> bool:
        """For an engine that tells of them only in the text of its definitions."""
        definitions = "SELECT sql FROM sqlite_master UNION ALL SELECT sql FROM sqlite_temp_master"
        return bool(self._rows(f"SELECT 1 FROM ({definitions}) WHERE upper(sql) LIKE '%COLLATE%'"))

    def exactly(self, column: str, declared: str) -> str:
        """What to select so that the client gets the column's very value."""
        return column

    def holds(self, value: object) -> bool:
        """Whether a table can store the value."""
        return True

    def confine(self) -> None:  # noqa: B027
        """Take away access to files, before a user's own SQL runs."""

    def close(self) -> None:
        self.connection.close()

    def explained(self, error: BaseException) -> str:
        """The first line of a driver's error, with no password in it."""
        lines = self.address.scrubbed(str(error)).strip().splitlines()
        return lines[0][:400] if lines else type(error).__name__

    def _definition(self, columns: Mapping[str, Kind]) -> str:
        return ", ".join(f"{self.dialect.quote(name)} {self.types[kind]}" for name, kind in columns.items())

    def _file(self) -> Path | None:
        path = Path(self.address.database) if self.address.database else None
        if path and not path.is_file():
            raise TreerulesError(
                f"There is no database file {path}. A full path takes four slashes: {self.dialect.name}:////"
            )
        return path


def driver(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise TreerulesError(
            f'This engine needs a driver. In a clone of treerules, run: pip install ".[{extra}]"'
        ) from None


def cursor_batches(cursor: Any) -> Iterator[ResultBatch]:
    return (dict(zip(names, columns, strict=True)) for names, columns in cursor_rows(cursor) if columns[0])


def cursor_rows(cursor: Any) -> Iterator[Rows]:
    """A cursor's result, as lists of values."""
    names = [description[0] for description in cursor.description]
    yield names, [[] for _ in names]
    while rows := cursor.fetchmany(BATCH_ROWS):
        yield names, [*map(list, zip(*rows, strict=True))]


def clock_text(value: timedelta) -> str:
    """A time as hours:minutes:seconds, for an engine that has no type for all of them."""
    hours, rest = divmod(abs(value), timedelta(hours=1))
    return f"{'-' * (value.days < 0)}{hours:02}{value_text(rest)[2:]}"


def as_booleans(values: list[Any]) -> list[Any]:
    """Zeros and ones as booleans, for an engine that stores those so. Other values leave all as they are."""
    return (
        [value if value is None else value == 1 for value in values] if {*values} <= {0, 1, None} else values
    )
