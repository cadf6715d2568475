"""The options that say how to read a table, and what its columns are for."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass
from typing import Any

from treerules.declarations import declare, one_of, validate
from treerules.errors import TreerulesError
from treerules.feedback import option

Code = str | int | float

Names = str | Sequence[str | int] | None
TASKS = ("classification", "regression")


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
    keep: Names = declare(
        "Keep columns that look like identifiers, or a target's odd values.", "A,B", default=()
    )

    def __post_init__(self) -> None:
        validate(self)


@dataclass(kw_only=True, eq=False, repr=False)
class ReadOptions:
    """How to read a table, where the table itself cannot say."""

    missing: Code | Sequence[Code] | Mapping[str, Code | Sequence[Code]] = declare(
        "Values that mean missing: -200 for every column, or age=-1 for one.", "[COLUMN=]VALUE", default=()
    )
    sheet: str | int | None = declare("The sheet of a workbook, by name or by number from 1.", "NAME")
    separator: str | None = declare("What stands between cells, such as ; or tab.", "CHAR")
    encoding: str | None = declare("The file's text encoding, such as cp1252.", "NAME")
    decimal: str | None = declare("The decimal mark.", ".|,", one_of(".", ","))
    dates: str | None = declare(
        "How to read 01/02/2024.", "day-first|month-first", one_of("day-first", "month-first")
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
        if self.separator in ("tab", "\\t"):
            self.separator = "\t"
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
