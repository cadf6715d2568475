"""How to read a table, where the table itself cannot say."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from treerules.errors import TreerulesError
from treerules.feedback import option

Code = str | int | float

_CHOICES = {
    "decimal": (".", ","),
    "dates": ("day-first", "month-first"),
    "totals": ("skip", "keep"),
    "spellings": ("keep", "merge"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword argument in the library and, with dashes, a flag of every command.

    Attributes:
        missing: Values that mean "missing": `-200` for every column, `"age=-1"` for one, a list of
            such, or a mapping from column to values.
        sheet: A workbook's sheet, by name or by number from 1.
        header_row: The row that names the columns, counted from 1.
        no_header: The file begins with data. Its columns are `column1`, `column2` and so on.
        names: The columns of a file with no header; with `header_row`, names to use instead of its own.
        skip_rows: Rows of a file to leave out, counted from 1.
        totals: What to do with a last row that looks like the totals.
        spellings: What to do with categories that differ only in letter case or a final full stop.
    """

    missing: Code | Sequence[Code] | Mapping[str, Code | Sequence[Code]] = ()
    sheet: str | int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    header_row: int | None = None
    no_header: bool = False
    names: Sequence[str] = ()
    skip_rows: Sequence[int] = ()
    totals: Literal["skip", "keep"] | None = None
    spellings: Literal["keep", "merge"] | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise TreerulesError(f'{option(name)} is "{choices[0]}" or "{choices[1]}", not "{value}".')
        for name in ("names", "skip_rows"):
            object.__setattr__(self, name, tuple(listed(getattr(self, name))))
        for name in ("header_row", "skip_rows"):
            if not all(isinstance(row, int) and row >= 1 for row in listed(getattr(self, name))):
                raise TreerulesError(f"{option(name)} takes row numbers, counted from 1.")
        if self.no_header and self.header_row:
            raise TreerulesError(f"{option('no_header')} contradicts {option('header_row')}. Give only one.")
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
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
