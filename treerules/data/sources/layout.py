"""Finding the table among the first rows of a text file or a sheet, and noticing totals in the last."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from treerules.data import arrow, forms
from treerules.data.batch import Batch
from treerules.data.cells import Text
from treerules.data.forms import Form
from treerules.data.options import ReadOptions
from treerules.data.origin import Cell, Origin, quoted
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.figures_text import plural

Record = Sequence[str]

# The header is looked for in this many rows, and judged against the rows up to the second limit.
MOST_TITLE_ROWS, SAMPLE_ROWS = 50, 200
_TOTAL = re.compile(
    r"((grand|sub)[- ]?)?totals?( g[eé]n[eé]ral| result)?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal"
    r"|suma|razem|итого|всего|[合总總小][计計]|합계",
    re.IGNORECASE,
)
# A footnote's mark, a label with a colon, four words, or the count that a database's client prints.
_SENTENCE = re.compile(r"[*#†]+ ?[^\W\d]|[^:：]*[^\W\d][^:：]*(: |:$|：)|(\S+\s+){3}\S|\(\d+ rows?\b")
_LONGEST_SENTENCE = 200
_VALUES = (*forms.NUMBERS, *forms.DATES, Form.TIME, Form.BOOLEAN, Form.AMOUNT)


@dataclass(frozen=True)
class Layout:
    """Where the header and the data stand in a file.

    Attributes:
        n_above: How many rows stand above the data: titles and the header.
        width: How many cells a row of data has, counting empty ones after a trailing separator.
        typed: The positions of the columns whose first rows hold numbers or dates.
        worded: Those of the columns that hold sentences themselves.
    """

    origin: Origin
    n_above: int
    width: int
    typed: Collection[int]
    worded: Collection[int]

    def is_note(self, record: Record) -> bool:
        """Whether a row is a remark, such as "Source: the bank", and cannot be a row with few values."""
        filled, width = [place for place, cell in enumerate(record) if cell.strip()], len(self.origin.names)
        if not filled or width == 1:
            return False
        text = record[filled[0]].strip()
        if _is_sentence(text) and filled[0] not in self.worded:
            return len(record) < width or len(filled) <= 1 + (width > 4)
        return len(filled) == 1 and " " in text and filled[0] in self.typed and is_wording(text)


def is_wording(text: str) -> bool:
    """Whether a text is no number, date or other value, and has letters."""
    return any(map(str.isalpha, text)) and forms.form_of(text[:_LONGEST_SENTENCE]) is Form.WORD


def _is_sentence(text: str) -> bool:
    return _SENTENCE.match(text[:_LONGEST_SENTENCE]) is not None


def is_blank(record: Record) -> bool:
    return not "".join(record).strip(" \t\r\n\0\x1a\xa0\u3000")


def find_layout(
    label: str,
    records: Sequence[Record],
    options: ReadOptions,
    expected: Collection[str],
    separator: str = "",
) -> Layout:
    """From the first rows of a table. `expected` are names that its header should have."""
    rows = {
        number: [cell.strip() for cell in record]
        for number, record in enumerate(records, 1)
        if not is_blank(record) and number not in options.skip_rows
    }
    if not rows:
        raise TreerulesError(f"There is no table in {label}: it is empty.")
    texts = list({cell for row in rows.values() for cell in row if cell})
    shapes = dict(zip(texts, forms.classify(arrow.from_texts(texts)).tolist(), strict=True))
    if options.header_row and options.header_row not in rows:
        raise TreerulesError(f"Row {options.header_row} of {label} is empty, so it cannot be the header.")
    headless = options.no_header or options.names
    header = options.header_row or (0 if headless else _header_row(label, rows, shapes, expected))
    body = [row for number, row in rows.items() if number > header]
    widths = Counter(map(len, body or [rows[header]]))
    width = widths.most_common(1)[0][0]
    given = list(options.names or rows.get(header) or [""] * width)
    has_row_names = False
    if not options.names and header:
        given = _told_apart(given, rows.get(header - 1, []))
        if has_row_names := _has_row_names(given, body, width, shapes):
            given.insert(0, "")
            note(
                f"The header of {label} is one cell short, so the first column was read as row names, "
                "as R writes them."
            )
    while len(given) > 1 and not given[-1] and not any(any(row[len(given) - 1 :]) for row in body):
        given.pop()
    if (
        options.names
        and len(given) != width
        and not (len(given) < width and not any(row[-1] for row in body))
    ):
        raise TreerulesError(
            f"{option('names')} gives {plural(len(given), 'name')}, but {label} has {width} columns."
        )
    names = [name or f"column{position}" for position, name in enumerate(given, 1)]
    marks = _decimal_marks(body, shapes)
    origin = Origin(
        label,
        names,
        written=True,
        decimal=options.decimal or (marks.pop() if len(marks) == 1 else None),
        semicolons=separator == ";",
        made_up=set(names) - set(given),
        row_names=names[0] if has_row_names else None,
    )
    full = [row for row in body if sum(map(bool, row)) > max(1, (len(names) - 1) // 2)] or body
    columns = _columns([row for row in full if len(row) >= len(names)], shapes)
    worded = [place for place, cells in columns.items() if any(map(_is_sentence, cells))]
    return Layout(origin, header, max(width, len(names)), _typed(columns, shapes), worded)


def _told_apart(names: Record, above: Record) -> list[str]:
    """A name that is repeated gains the heading above it, which may be that of a merged cell to its left."""
    counts, heading, distinct = Counter(names), "", []
    is_title = sum(map(bool, above)) == 1 and above[0]
    for name, own in zip(names, [*([] if is_title else above), *[""] * len(names)], strict=False):
        heading = own or heading
        distinct.append(f"{heading} {name}".strip() if name and counts[name] > 1 else name)
    return distinct


def _has_row_names(header: Record, body: Sequence[Record], width: int, shapes: dict[str, int]) -> bool:
    rows = [row for row in body if len(row) == width]
    is_short = len(header) + 1 == width and all(header) and any(row[-1] for row in rows)
    firsts = {row[0] for row in rows}
    is_every_row = not any(len(row) == len(header) > 1 and not _is_sentence(row[0]) for row in body)
    are_names = all(shapes.get(cell) in (Form.WHOLE, Form.CODE, Form.WORD, Form.DATE) for cell in firsts)
    return is_short and is_every_row and are_names and len(firsts) == len(rows) > 1


def _columns(rows: Sequence[Record], shapes: dict[str, int]) -> dict[int, list[str]]:
    """By position, the cells that are not missing."""
    columns: dict[int, list[str]] = {}
    for row in rows:
        for position, cell in enumerate(row):
            if cell and shapes[cell] not in forms.ABSENT:
                columns.setdefault(position, []).append(cell)
    return columns


def _typed(columns: dict[int, list[str]], shapes: dict[str, int]) -> list[int]:
    return [
        place
        for place, cells in columns.items()
        if sum(shapes[cell] in _VALUES for cell in cells) > len(cells) / 2
    ]


def _decimal_marks(rows: Sequence[Record], shapes: dict[str, int]) -> set[str]:
    """The marks that columns of nothing but numbers show beyond doubt."""
    columns = (
        {shapes.get(cell, Form.BLANK) for cell in {*column}} for column in zip_longest(*rows, fillvalue="")
    )
    found = set().union(*(column for column in columns if column <= {*forms.NUMBERS, *forms.ABSENT}))
    return {mark for mark, form in forms.DECIMAL_FORMS.items() if form in found}


def _header_row(
    label: str, rows: dict[int, list[str]], shapes: dict[str, int], expected: Collection[str]
) -> int:
    """The first row that is as full as a header should be, and does not look like the rows below it."""
    numbers = list(rows)
    body = [rows[number] for number in numbers[max(1, min(len(numbers) // 2, MOST_TITLE_ROWS)) :]]
    columns = _columns(body, shapes)
    typed, wanted = _typed(columns, shapes), {str(name).casefold() for name in expected}

    def is_named(number: int) -> bool:
        names = [*rows[number], *_told_apart(rows[number], rows.get(number - 1, []))]
        return any(name.casefold() in wanted for name in names)

    def data_cell(row: Record) -> int | None:
        """The position of a cell that shows the row to be data."""
        filled = [
            place
            for place in typed
            if place < len(row) and shapes.get(row[place], Form.BLANK) not in forms.ABSENT
        ]
        if filled:
            return filled[0] if all(shapes[row[place]] in _VALUES for place in filled) else None
        repeated = [place for place, cell in enumerate(row) if cell in columns.get(place, ())]
        return repeated[0] if len(repeated) > len(columns) / 2 else None

    def fullness(row: Record) -> int:
        # The first cell may be empty, as it is above the index that pandas writes.
        return sum(
            bool(cell or (place == 0 and len(row) > 1)) for place, cell in enumerate(row) if place in columns
        )

    top = numbers[:MOST_TITLE_ROWS]
    wide = [number for number in top if fullness(rows[number]) > len(columns) / 2] or top[:1]
    candidates: list[int] = []
    for number in wide:
        if is_named(number) or data_cell(rows[number]) is None:
            candidates.append(number)
        elif candidates and fullness(rows[number]) == len(columns):
            break
    named = [number for number in candidates if is_named(number)]
    first_data = next((number for number in wide if number not in candidates), None)
    if not named and first_data and not (candidates and _stands_above(candidates[0], first_data, numbers)):
        position = data_cell(rows[first_data]) or 0
        raise _no_header(label, first_data, position, rows)
    header = max(named or candidates, key=lambda number: (fullness(rows[number]), -number))
    if titles := [number for number in numbers if number < header]:
        note(
            f"Row {header} of {label} was read as the header, and {plural(len(titles), 'row')} above it "
            f"skipped. {option('header_row')} names another."
        )
    return header


def _stands_above(header: int, first_data: int, numbers: Sequence[int]) -> bool:
    """Whether a row can be the header: before all data, or parted from the details above it by a gap."""
    return header < first_data or header - 1 not in numbers


def _no_header(label: str, number: int, position: int, rows: dict[int, list[str]]) -> TreerulesError:
    row = rows[number]
    gaps = (
        f' Add {option("missing", "?")} too if "?" means missing.'
        if any("?" in row for row in rows.values())
        else ""
    )
    return TreerulesError(
        f"There seems to be no header in {label}: row {number} has {quoted(row[position])} in column "
        f"{position + 1}, like the rows below it. "
        f"Add {option('no_header', True)} to call the columns column1 to column{len(row)}, or name them "
        f"with {option('names')}; or {option('header_row', number)} if that row is the header.{gaps}"
    )


def totals_cell(batch: Batch, *, whole_table: bool) -> Cell | None:
    """A cell that shows the last row to hold totals: a word for them, or the sum of its column."""
    if len(batch) < 3:
        return None
    columns = [
        cells for place in range(len(batch.origin.names)) if isinstance(cells := batch.at(place), Text)
    ]
    last = [cells.cell(len(batch) - 1) for cells in columns]
    filled = [(cells, cell) for cells, cell in zip(columns, last, strict=True) if cell.text]
    for cells, cell in filled[:1]:
        if _TOTAL.fullmatch(cell.text.rstrip(":： ")) and cells.counts[cells.codes[-1]] == 1:
            return cell
    if not whole_table or len(filled) == len(columns):
        return None
    parsed = [(cells.plain_numbers(batch.origin.decimal or "."), cell) for cells, cell in filled]
    sums = [
        cell
        for values, cell in parsed
        if values is not None
        and np.count_nonzero(values > 0) > 3
        and np.isclose(np.nansum(values[:-1]), values[-1])
    ]
    return sums[0] if len(sums) > len(filled) / 2 else None
