"""The cells of an `.xlsx` file.

Calamine reads the values. It cannot tell a formula from its result, and it allocates the whole rectangle
around the cells, so each sheet's XML is looked over first.
"""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from treerules.errors import TreerulesError
from treerules.model.limits import MAX_CELLS, MAX_WORKBOOK_BYTES, too_large
from treerules.model.notation import HEADER_SHEET, RULES_SHEET
from treerules.xlsx import CellAddress, Package, SheetMarkup, cell_name


@dataclass(frozen=True)
class Formula:
    """Stands for the value of a cell that holds one."""


@dataclass
class Sheet:
    """Rows and columns count from 0. `rows` holds only the cells that are not blank."""

    name: str
    rows: dict[int, dict[int, object]]
    merged: list[tuple[CellAddress, CellAddress]]
    markup: SheetMarkup

    def place(self, source: str, row: int, column: int) -> str:
        """A cell, as messages name it."""
        return f"{source}, cell {self.name}!{cell_name(row, column)}"


def is_model_workbook(path: Path) -> bool:
    """Whether the file is a workbook that has the sheet of a model's header, beside others."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        package = Package(archive)
        if name := _named(package, HEADER_SHEET):
            sheet = CalamineWorkbook.from_path(path).get_sheet_by_name(name, load_merged_cells=False)
            cells = sheet.to_python(nrows=1000)
            return any(str(row[0]).upper().startswith("TARGET ") for row in cells if row)
    return False


def read_sheets(content: bytes, source: str) -> list[Sheet]:
    """The sheet of rules, that of the header, and then the others that are small enough to be either."""
    with _damage_reported(source), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise too_large(f"{source}, unpacked,", MAX_WORKBOOK_BYTES)
        package, markups = Package(archive), {}
        for wanted in (RULES_SHEET, HEADER_SHEET):
            if (name := _named(package, wanted)) is None:
                raise TreerulesError(
                    f'{source} has no sheet named "{wanted}", so it is not a model. '
                    "Start from a workbook made by `treerules export MODEL -o rules.xlsx`, "
                    "and keep its sheets' names."
                )
            markups[name] = markup = package.markup(name)
            if markup.height * markup.width > MAX_CELLS:
                raise TreerulesError(
                    f"{source}: sheet {name} reaches {cell_name(markup.height - 1, markup.width - 1)}, "
                    f"past the limit of {MAX_CELLS:,} cells. Delete stray cells."
                )
        for name, part in package.sheets.items():
            if name not in markups and "/worksheets/" in part:
                markup = package.markup(name)
                markups |= {name: markup} if markup.height * markup.width <= MAX_CELLS else {}
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return [_filled(book, name, markup) for name, markup in markups.items()]


def _named(package: Package, wanted: str) -> str | None:
    return next((name for name in package.sheets if name.strip().casefold() == wanted.casefold()), None)


@contextmanager
def _damage_reported(source: str) -> Iterator[None]:
    try:
        yield
    except (TreerulesError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine is not an Exception.
        raise TreerulesError(
            f"{source} is not a readable workbook ({str(error)[:80]}). Save it as .xlsx, with no password."
        ) from None


def _filled(book: CalamineWorkbook, name: str, markup: SheetMarkup) -> Sheet:
    read: Any = book.get_sheet_by_name(name, load_merged_cells=True)
    rows: dict[int, dict[int, object]] = {}
    for row, values in enumerate(read.to_python(skip_empty_area=False, preserve_errors=True)):
        if cells := {
            column: value for column, value in enumerate(values) if value != "" and str(value).strip()
        }:
            rows[row] = cells
    for row, column in sorted(markup.formulas):
        rows.setdefault(row, {})[column] = Formula()
    return Sheet(name, dict(sorted(rows.items())), read.merged_cell_ranges, markup)
