"""What calamine does not tell about an `.xlsx` file: formulas, hidden rows, and how cells are formatted."""

import posixpath
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from xml.parsers import expat

# A cell's row and column, counted from 0.
CellAddress = tuple[int, int]
Attributes = dict[str, str]

_REFERENCE = re.compile(r"([A-Z]{1,3})([1-9][0-9]{0,6})")
# A number format that pads with zeros, such as 00000 or 000\-00\-0000.
_CODE_FORMAT = re.compile(r'00[0\\\- "]*')
# A percent sign in quotes or after a backslash does not multiply.
_PERCENT_FORMAT = re.compile(r"[0#](?:\\? )?%")


def cell_name(row: int, column: int) -> str:
    """A cell's address as a spreadsheet shows it, such as B7."""
    letters = ""
    while column >= 0:
        column, digit = divmod(column, 26)
        letters, column = chr(ord("A") + digit) + letters, column - 1
    return f"{letters}{row + 1}"


@dataclass
class SheetMarkup:
    """What one sheet's XML says beside its values.

    Attributes:
        height, width: Of the rectangle from A1 that holds every value.
        struck: The cells of which some text is struck out.
        code_formats: The number format of each cell that pads with zeros.
        percent_columns: The columns in which some number is shown as a percentage.
    """

    height: int = 0
    width: int = 0
    hidden_rows: set[int] = field(default_factory=set)
    formulas: set[CellAddress] = field(default_factory=set)
    struck: set[CellAddress] = field(default_factory=set)
    code_formats: dict[CellAddress, str] = field(default_factory=dict)
    percent_columns: set[int] = field(default_factory=set)


class Package:
    """The XML parts of a workbook. A damaged one raises whatever the parser does."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    @cached_property
    def sheets(self) -> dict[str, str]:
        """Where in the archive each worksheet is, by its name."""
        links = {
            link["Id"]: link["Target"]
            for tag, link in self._elements("xl/_rels/workbook.xml.rels")
            if tag == "Relationship"
        }
        parts: dict[str, str] = {}
        for tag, sheet in self._elements("xl/workbook.xml"):
            if tag == "sheet":
                link = next(value for key, value in sheet.items() if key.endswith(":id"))
                parts.setdefault(sheet["name"], posixpath.join("/xl", links[link]).lstrip("/"))
        return parts

    @property
    def has_code_formats(self) -> bool:
        return any(map(_CODE_FORMAT.fullmatch, self._styles[1].values()))

    def markup(self, name: str) -> SheetMarkup:
        """Look over the sheet of this name."""
        found, (struck_styles, formats) = SheetMarkup(), self._styles
        code_styles = {
            style: re.sub(r'[\\"]', "", text)
            for style, text in formats.items()
            if _CODE_FORMAT.fullmatch(text)
        }
        percent_styles = {style for style, text in formats.items() if _PERCENT_FORMAT.search(text)}
        row = column = -1
        style, is_shared = "0", False

        def visit(tag: str, attributes: Attributes) -> None:
            nonlocal row, column, style, is_shared
            if tag == "c":
                row, column = _address(attributes["r"]) if "r" in attributes else (row, column + 1)
                style, is_shared = attributes.get("s", "0"), attributes.get("t") == "s"
            elif tag == "row":
                row, column = int(attributes.get("r", row + 2)) - 1, -1
                if attributes.get("hidden") in ("1", "true"):
                    found.hidden_rows.add(row)
            elif tag in ("v", "is", "f"):
                found.height, found.width = max(found.height, row + 1), max(found.width, column + 1)
                if tag == "f":
                    found.formulas.add((row, column))
                if style in struck_styles:
                    found.struck.add((row, column))
                if style in code_styles:
                    found.code_formats[row, column] = code_styles[style]
                if style in percent_styles:
                    found.percent_columns.add(column)
            elif tag in ("mergeCells", "conditionalFormatting", "dataValidations", "extLst"):
                row, is_shared = -1, False
            elif _strikes(tag, attributes) and row >= 0:
                found.struck.add((row, column))

        def read(text: str) -> None:
            if is_shared and text in self._struck_texts:
                found.struck.add((row, column))

        self._walk(self.sheets[name], visit, read if self._struck_texts else None)
        return found

    @cached_property
    def _styles(self) -> tuple[set[str], dict[str, str]]:
        """By their numbers, the styles that strike out, and the number formats that matter here."""
        fonts: list[bool] = []
        formats = {"9": "0%", "10": "0.00%"}
        styles: list[Attributes] = []
        section = ""
        for tag, attributes in self._elements("xl/styles.xml"):
            if tag in ("numFmts", "fonts", "cellStyleXfs", "cellXfs", "dxfs"):
                section = tag
            elif (section, tag) == ("numFmts", "numFmt"):
                formats[attributes["numFmtId"]] = attributes["formatCode"]
            elif (section, tag) == ("fonts", "font"):
                fonts.append(False)
            elif section == "fonts" and _strikes(tag, attributes):
                fonts[-1] = True
            elif (section, tag) == ("cellXfs", "xf"):
                styles.append(attributes)
        striking = {str(number) for number, strikes in enumerate(fonts) if strikes}
        numbered = [(str(number), style) for number, style in enumerate(styles)]
        return (
            {number for number, style in numbered if style.get("fontId") in striking},
            {
                number: formats[style["numFmtId"]]
                for number, style in numbered
                if style.get("numFmtId") in formats
            },
        )

    @cached_property
    def _struck_texts(self) -> set[str]:
        """The numbers of the shared texts of which a part is struck out."""
        part, number, found = "xl/sharedStrings.xml", -1, set()
        if part in self._archive.namelist() and b"strike" in self._archive.read(part):
            for tag, attributes in self._elements(part):
                number += tag == "si"
                if _strikes(tag, attributes):
                    found.add(str(number))
        return found

    def _elements(self, part: str) -> list[tuple[str, Attributes]]:
        found: list[tuple[str, Attributes]] = []
        if part in self._archive.namelist():
            self._walk(part, lambda tag, attributes: found.append((tag, attributes)))
        return found

    def _walk(
        self, part: str, visit: Callable[[str, Attributes], None], read: Callable[[str], None] | None = None
    ) -> None:
        """Call `visit` with each element's tag, less its prefix, and `read` with each text."""

        def refuse(*_: object) -> None:
            raise ValueError("it has a document type")

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = refuse
        parser.StartElementHandler = lambda tag, attributes: visit(tag.rpartition(":")[2], attributes)
        parser.CharacterDataHandler = read
        with self._archive.open(part) as xml:
            parser.ParseFile(xml)


def shown_code(number: int, number_format: str) -> str:
    """A whole number as a format of zeros shows it: 1234 in 00000 is 01234."""
    n_places = number_format.count("0")
    digits = f"{number:0{n_places}}"
    rest = iter(digits[-n_places:])
    return digits[:-n_places] + "".join(next(rest) if sign == "0" else sign for sign in number_format)


def _strikes(tag: str, attributes: Attributes) -> bool:
    return tag == "strike" and attributes.get("val") not in ("0", "false")


def _address(reference: str) -> CellAddress:
    if (match := _REFERENCE.fullmatch(reference)) is None:
        raise ValueError("a cell has no proper address")
    column = 0
    for letter in match[1]:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(match[2]) - 1, column - 1
