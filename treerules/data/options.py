"""The options that say how to read a table, and what its columns are for."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass
from numbers import Integral
from typing import Any

from treerules.declarations import declare, one_of, validate
from treerules.errors import TreerulesError
from treerules.feedback import on_command_line, option

Code = str | int | float

Names = str | Sequence[str | int] | None
TASKS = ("classification", "regression")


def _levels(name: str, given: Any) -> dict[str, list[Any]]:
    if not hasattr(given, "items") or not all(len(listed(levels)) > 1 for levels in given.values()):
        example = option(name, "grade=A,B,C" if on_command_line.get() else {"grade": ["A", "B", "C"]})
        raise TreerulesError(f"{option(name)} takes columns with their levels, as in {example}.")
    return {column: listed(levels) for column, levels in given.items()}


def _years(name: str, given: Any) -> Any:
    for year in given.values() if isinstance(given, Mapping) else [given]:
        if not isinstance(year, Integral) or not 1000 <= int(year) <= 9900:
            raise TreerulesError(f"{option(name)} takes a year of four digits, such as 1930, not {year!r}.")
    return given


@dataclass(eq=False, repr=False)
class Roles:
    """What the user said of the columns."""

    target: Any = declare("The column to predict.", "COLUMN", default=MISSING)
    _: KW_ONLY
    weight: str | None = declare("The column that says how many rows each row stands for.", "COLUMN")
    group: str | None = declare("A column, such as a customer number, whose rows stay in one fold.", "COLUMN")
    task: str | None = declare(
        "classification or regression. By default the target decides.", "NAME", one_of(*TASKS)
    )
    ignore: Names = declare("Columns to leave out.", "A,B", default=())
    categorical: Names = declare("Columns to read as categories.", "A,B", default=())
    numeric: Names = declare(
        "Columns to read as numbers, such as those with leading zeros.", "A,B", default=()
    )
    ordered: Mapping[str, Sequence[str | int]] | None = declare(
        "Columns of categories that have an order, each with all its levels from the lowest up.",
        "COLUMN=A,B,C",
        _levels,
    )
    keep: Names = declare(
        "Keep columns that look like identifiers, or a target's odd values.", "A,B", default=()
    )

    def __post_init__(self) -> None:
        validate(self)

    @property
    def wanted(self) -> list[str]:
        """The columns that stay even if they look like identifiers."""
        return [
            name
            for names in (self.keep, self.categorical, self.numeric, self.ordered)
            for name in listed(names)
        ]


@dataclass(kw_only=True, eq=False, repr=False)
class ReadOptions:
    """How to read a table, where the table itself cannot say."""

    missing: Code | Sequence[Code] | Mapping[str, Code | Sequence[Code]] = declare(
        "Values that mean missing: -200 for every column, or age=-1 for one.", "[COLUMN=]VALUE", default=()
    )
    table: str | None = declare("With a database's URL as the data, the table or view to read.", "NAME")
    query: str | None = declare("With a database's URL as the data, a SELECT that gives the rows.", "SQL")
    sheet: str | int | None = declare("The sheet of a workbook, by name or by number from 1.", "NAME")
    separator: str | None = declare("What stands between cells, such as ;, tab or space.", "CHAR")
    encoding: str | None = declare("The file's text encoding, such as cp1252.", "NAME")
    decimal: str | None = declare("The decimal mark.", ".|,", one_of(".", ","))
    dates: str | None = declare(
        "How to read 01/02/2024.", "day-first|month-first", one_of("day-first", "month-first")
    )
    first_year: int | Mapping[str, int] | None = declare(
        "The first of the hundred years that a year of two digits stands for.", "[COLUMN=]YEAR", _years
    )
    header_row: int | None = declare("The row that names the columns, counted from 1.", "ROW")
    no_header: bool = declare("The file has no header: call its columns column1, column2, ...", default=False)
    names: Sequence[str] = declare("Names for the columns, in place of any header's.", "A,B,...", default=())
    skip_rows: Sequence[int] = declare(
        "Rows of the file to leave out, counted from 1.", "ROW,ROW,...", default=()
    )
    totals: str | None = declare(
        "What to do with a last row that looks like totals.", "skip|keep", one_of("skip", "keep")
    )
    spellings: str | None = declare(
        "What to do with categories that differ only in letter case or a final full stop.",
        "keep|merge",
        one_of("keep", "merge"),
    )

    def __post_init__(self) -> None:
        validate(self)
        for name in ("names", "skip_rows"):
            setattr(self, name, tuple(listed(getattr(self, name))))
        for name in ("header_row", "skip_rows"):
            if not all(isinstance(row, int) and row >= 1 for row in listed(getattr(self, name))):
                raise TreerulesError(f"{option(name)} takes row numbers, counted from 1.")
        if self.no_header and self.header_row:
            raise TreerulesError(f"{option('no_header')} contradicts {option('header_row')}. Give only one.")
        if self.table is not None and self.query is not None:
            raise TreerulesError(
                f"{option('table')} and {option('query')} each give the rows. Use one of them."
            )
        self.separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise TreerulesError(f'{option("separator")} takes one ASCII character such as ";", or "tab".')
        try:
            codecs.encode("", self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise TreerulesError(
                f'"{self.encoding}" is not a text encoding. Common ones are utf-8, utf-16, cp1252 and gbk.'
            ) from None


def listed(value: Any) -> list[Any]:
    """An option that takes one value, several or None, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


DEFAULTS = ReadOptions()
