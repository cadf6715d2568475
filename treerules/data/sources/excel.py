"""A sheet of a workbook as a table."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from typing import Any

import numpy as np

from treerules.data import arrow, forms
from treerules.data.batch import Batch
from treerules.data.origin import quoted, some
from treerules.data.sources.layout import MOST_TITLE_ROWS, SAMPLE_ROWS, Layout, find_layout
from treerules.data.sources.written import TextTable
from treerules.errors import TreerulesError, suggestion
from treerules.feedback import note, option
from treerules.figures_text import plural
from treerules.model.schema import value_text
from treerules.xlsx import CellAddress, Package, SheetMarkup, cell_name, shown_code


class ExcelTable(TextTable):
    """One sheet of a workbook, read as the text that a CSV file saved from it would ideally hold."""

    @cached_property
    def _errors(self) -> dict[CellAddress, str]:
        """The cells that show an error such as #N/A. Reading `_rows` fills this."""
        return {}

    @cached_property
    def _rows(self) -> list[list[str]]:
        import python_calamine as calamine

        try:
            with self.file.binary() as stream:
                book = calamine.load_workbook(stream)
            sheet = self._sheet(book)
            self._sheet_name: str = sheet.name
            cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        except calamine.CalamineError as error:
            raise TreerulesError(
                f"Cannot read {self.file.label} as a workbook: {error}. Save it again as .xlsx, "
                "with no password."
            ) from error
        for place, row in enumerate(cells):
            if calamine.CellError in map(type, row):
                for position, cell in enumerate(row):
                    if isinstance(cell, calamine.CellError):
                        self._errors[place, position], row[position] = cell.value, ""
        if self._errors:
            first = min(self._errors)
            note(
                f"Read {plural(len(self._errors), 'error cell')} of {self.file.label} as missing. "
                f"The first is {cell_name(*first)}: {self._errors[first]}"
            )
        for (place, position), number_format in self._markup(sheet.name, for_codes=True).code_formats.items():
            if isinstance(cell := cells[place][position], float | int) and cell >= 0 and cell % 1 == 0:
                cells[place][position] = shown_code(int(cell), number_format)
        rows = [
            [value_text(cell) if isinstance(cell, float | int | date) else str(cell) for cell in row]
            for row in cells
        ]
        if self.options.decimal == "," or any(
            re.fullmatch(r"-?[\d.]+,\d+", text) for row in rows for text in row
        ):
            # Beside text with decimal commas, the number 1.234 must not pass for 1234.
            doubtful = re.compile(forms.PATTERNS[forms.Form.POINT_OR_GROUP])
            for row, texts in zip(cells, rows, strict=True):
                for position, cell in enumerate(row):
                    if isinstance(cell, float) and doubtful.fullmatch(texts[position]):
                        texts[position] += "0"
        return rows

    def _markup(self, name: str, *, for_codes: bool) -> SheetMarkup:
        """How a sheet's cells are formatted, which an `.xls` file does not tell."""
        with self.file.binary() as stream:
            package = Package(zipfile.ZipFile(stream)) if zipfile.is_zipfile(stream) else None
            is_needed = package and package.sheets and (package.has_code_formats or not for_codes)
            return package.markup(name) if package and is_needed else SheetMarkup()

    @cached_property
    def _percentages(self) -> set[str]:
        columns = self._markup(self._sheet_name, for_codes=False).percent_columns
        return {name for position, name in enumerate(self.layout.origin.names) if position in columns}

    def _sheet(self, book: Any) -> Any:
        names, asked = book.sheet_names, self.options.sheet
        if not names:
            raise TreerulesError(f"There is no sheet in {self.file.label}.")
        read = partial(book.get_sheet_by_name, load_merged_cells=False)
        if asked is None:
            shown = [sheet.name for sheet in book.sheets_metadata if str(sheet.visible).endswith(".Visible")]
            sheet = self._likeliest(map(read, shown or names))
            if others := [quoted(name) for name in shown if name != sheet.name]:
                note(
                    f'Read sheet "{sheet.name}" of {self.file.label}. '
                    f"{option('sheet')} chooses {some(others)}."
                )
            return sheet
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        if (
            name := (numbered | {name.casefold(): name for name in names}).get(str(asked).casefold())
        ) is None:
            raise TreerulesError(
                f'There is no sheet "{asked}" in {self.file.label}. {suggestion(str(asked), names)}'
            )
        return read(name)

    def _likeliest(self, sheets: Iterable[Any]) -> Any:
        """The first sheet that has an expected name near its top, or else the first that has anything."""
        wanted, fallback = {str(name).casefold() for name in self.expected}, None
        for sheet in sheets:
            top = sheet.to_python(nrows=MOST_TITLE_ROWS)
            if any(
                wanted & {str(cell).strip().casefold() for cell in row}
                for row in top
                if sum(cell != "" for cell in row) > 1
            ):
                return sheet
            if fallback is None or not fallback.height:
                fallback = sheet
        return fallback

    @cached_property
    def layout(self) -> Layout:
        sample = self._rows[: SAMPLE_ROWS + (self.options.header_row or 0)]
        layout = find_layout(self.file.label, sample, self.options, self.expected)
        return replace(
            layout, origin=replace(layout.origin, shows_percent=lambda name: name in self._percentages)
        )

    def _blocks(self) -> Iterator[Batch]:
        batch = self._from_records(self._rows[self.layout.n_above :], self.layout.n_above + 1)

        def shown(position: int) -> Any:
            cells = zip(np.subtract(batch.rows, 1).tolist(), batch.raw(position).to_pylist(), strict=True)
            return arrow.from_texts([text or self._errors.get((row, position), "") for row, text in cells])

        yield replace(batch, shown=shown, _cells={}) if self._errors else batch
