"""The cells of an `.xlsx` file.

Calamine reads the values. It cannot tell a formula from its result, and it allocates the whole rectangle
around the cells, so each sheet's XML is looked over first.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any
from xml.parsers import expat

from python_calamine import CalamineWorkbook

from treerules.errors import TreerulesError
from treerules.model.limits import MAX_CELLS, MAX_WORKBOOK_BYTES, too_large

_REFERENCE = re.compile(r"([A-Z]{1,3})([1-9][0-9]{0,6})")


@dataclass(frozen=True)
class Formula:
    """Stands for the value of a cell that holds one."""


@dataclass
class Sheet:
    """Rows and columns count from 0. `rows` holds only the cells that are not blank."""

    name: str
    rows: dict[int, dict[int, object]] = field(default_factory=dict)
    merged: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)
    hidden: set[int] = field(default_factory=set)


def cell_name(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        column, digit = divmod(column, 26)
        letters, column = chr(ord("A") + digit) + letters, column - 1
    return f"{letters}{row + 1}"


def read_sheets(content: bytes, source: str, names: tuple[str, ...]) -> list[Sheet]:
    """The sheets with these names, in any letter case."""
    with _damage_reported(source), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise too_large(f"{source}, unpacked,", MAX_WORKBOOK_BYTES)
        parts = _sheet_parts(archive)
        sheets = []
        for wanted in names:
            name = next((name for name in parts if name.strip().casefold() == wanted.casefold()), None)
            if name is None:
                raise TreerulesError(
                    f'{source} has no sheet named "{wanted}", so it is not a model. '
                    "Start from a workbook made by `treerules export MODEL -o rules.xlsx`, "
                    "and keep its sheets' names."
                )
            sheets.append(Sheet(name))
            with archive.open(parts[name]) as xml:
                _Survey(sheets[-1], source).read(xml)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for sheet in sheets:
            _fill(sheet, book)
        return sheets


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


def _walk(xml: IO[bytes], visit: Callable[[str, dict[str, str]], None]) -> None:
    """Call `visit(tag, attributes)` for each element, with the tag's prefix removed."""

    def refuse(*_: object) -> None:
        raise ValueError("it has a document type")

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = lambda tag, attributes: visit(tag.rpartition(":")[2], attributes)
    parser.ParseFile(xml)


def _elements(archive: zipfile.ZipFile, part: str, wanted: str) -> list[dict[str, str]]:
    found: list[dict[str, str]] = []
    with archive.open(part) as xml:
        _walk(xml, lambda tag, attributes: found.append(attributes) if tag == wanted else None)
    return found


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Where in the archive each sheet is."""
    links = {
        link["Id"]: link["Target"]
        for link in _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    }
    parts: dict[str, str] = {}
    for sheet in _elements(archive, "xl/workbook.xml", "sheet"):
        link = next(value for key, value in sheet.items() if key.endswith(":id"))
        parts.setdefault(sheet["name"], posixpath.join("/xl", links[link]).lstrip("/"))
    return parts


class _Survey:
    """Notes a sheet's formulas and hidden rows, and refuses one that spans too many cells."""

    def __init__(self, sheet: Sheet, source: str) -> None:
        self.sheet, self.source = sheet, source
        self.row = self.column = -1
        self.height = self.width = 0

    def read(self, xml: IO[bytes]) -> None:
        _walk(xml, self._visit)

    def _visit(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "c":
            self._move_to(attributes.get("r"))
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 2)) - 1, -1
            if attributes.get("hidden") in ("1", "true"):
                self.sheet.hidden.add(self.row)
        elif tag in ("v", "is", "f"):
            self.height, self.width = max(self.height, self.row + 1), max(self.width, self.column + 1)
            if self.height * self.width > MAX_CELLS:
                raise TreerulesError(
                    f"{self.source}: sheet {self.sheet.name} reaches {cell_name(self.row, self.column)}, "
                    f"past the limit of {MAX_CELLS:,} cells. Delete stray cells."
                )
            if tag == "f":
                self.sheet.rows.setdefault(self.row, {})[self.column] = Formula()

    def _move_to(self, reference: str | None) -> None:
        if reference is None:
            self.column += 1
            return
        if (match := _REFERENCE.fullmatch(reference)) is None:
            raise ValueError("a cell has no proper address")
        column = 0
        for letter in match[1]:
            column = 26 * column + ord(letter) - ord("A") + 1
        self.row, self.column = int(match[2]) - 1, column - 1


def _fill(sheet: Sheet, book: CalamineWorkbook) -> None:
    read: Any = book.get_sheet_by_name(sheet.name, load_merged_cells=True)
    sheet.merged = read.merged_cell_ranges
    for row, values in enumerate(read.to_python(skip_empty_area=False, preserve_errors=True)):
        cells = {column: value for column, value in enumerate(values) if value != "" and str(value).strip()}
        if cells:
            sheet.rows[row] = cells | sheet.rows.get(row, {})
    sheet.rows = dict(sorted(sheet.rows.items()))
