"""A model as an Excel decision table: one row for each alternative of a rule, one column for each feature."""

import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from treerules.errors import TreerulesError
from treerules.export.checksums import WORKBOOK, blank_seal
from treerules.export.phrases import Phrases, scale_text
from treerules.export.rendering import render
from treerules.export.rule_text import comment_lines, declarations, stamp
from treerules.model.conditions import Alternative
from treerules.model.core import RuleModel
from treerules.model.limits import MAX_CELLS
from treerules.model.notation import (
    COUNTS,
    HEADER_SHEET,
    HEADINGS,
    NOTES,
    PRECISION,
    RESERVED,
    ROWS,
    RULE,
    RULES_SHEET,
    added_headings,
    backticked,
    folded,
)
from treerules.model.rule import Rule
from treerules.model.schema import Column, Kind, Label, Outcome, ScoreOutcome, plain_outcome

# With more columns than this, only those in use get a place; people can type another's name as a heading.
_MOST_COLUMNS = 60
_LAST_ROW = 2**20 - 1
# Words, with some punctuation among them. A category that is anything else stands in quotes.
_BARE = re.compile(r"\w(?:[\w ./&%+:<>-]|\([\w ./&%+:<>-]+\))*(?<! )")
_KEYWORDS = (RESERVED - {"IF", "THEN", "ELSE"}) | {"MISSING", "NEW"}

_CELL = {"valign": "top", "text_wrap": True, "border": 1, "border_color": "#D9DEE4"}
# In a cell formatted as text, Excel keeps what is typed: 1-5 stays no date, and 00123 keeps its zeros.
_TEXT = {**_CELL, "num_format": "@"}
_HEADING = {**_TEXT, "bold": True, "font_color": "#FFFFFF", "bg_color": "#27496D", "valign": "vcenter"}
_FIGURE = {**_CELL, "font_color": "#5F6B7A"}
_STYLES = {
    "number": {**_CELL, "bold": True, "align": "center"},
    "text": _TEXT,
    "outcome": {**_TEXT, "bold": True},
    "points": {**_CELL, "bold": True, "num_format": "+0;-0;0"},
    "rows": {**_FIGURE, "num_format": "#,##0"},
    "precision": {**_FIGURE, "num_format": "0.0%"},
    "counts": {**_FIGURE, "num_format": "@", "text_wrap": False, "font_size": 9},
    "heading": _HEADING,
    "quiet heading": {**_HEADING, "bg_color": "#6B7C8F"},
    "outcome heading": {**_HEADING, "bg_color": "#1E6B52"},
    "code": {"font_name": "Consolas", "num_format": "@"},
    "title": {"bold": True, "font_size": 13, "font_color": "#27496D"},
    "prose": {"text_wrap": True, "valign": "top"},
}


class _CellPhrases(Phrases):
    """Conditions without their column's name, and with no quotes where none are needed."""

    def __init__(self, model: RuleModel) -> None:
        super().__init__(model)
        self._bare = {column.name: _bare_categories(column) for column in model.schema.columns}

    def cells(self, alternative: Alternative) -> dict[str, str]:
        texts: dict[str, list[str]] = {}
        for condition in alternative:
            texts.setdefault(condition.column, []).append(self.condition(condition))
        return {
            name: " AND ".join(f"({text})" for text in own) if own[1:] else own[0]
            for name, own in texts.items()
        }

    def outcome(self, value: Outcome | ScoreOutcome) -> str:
        text = super().outcome(value)
        plain = self.schema.target.kind is Kind.TEXT and re.fullmatch(
            r"[\w<>][^'‘’]*(?<! )", folded(str(value))
        )
        return str(value) if plain and text == f'"{value}"' else text

    def _subject(self, column: Column) -> str:
        return ""

    def _joined(self, comparison: str, missing: str) -> str:
        return f"({comparison}) {missing}" if " AND " in comparison else f"{comparison} {missing}"

    def _range(self, column: Column, bounds: Sequence[tuple[str, str]]) -> str:
        return " AND ".join(map(" ".join, bounds)).removeprefix("= ")

    def _set(self, column: Column, labels: Sequence[Label], negated: bool) -> str:
        bare = self._bare[column.name]
        text = ", ".join(str(value) if value in bare else self.stored(column, value) for value in labels)
        if not negated:
            return text
        return f"NOT {text}" if len(labels) == 1 else f"NOT ({text})"


def _bare_categories(column: Column) -> frozenset[str]:
    """Those that need no quotes. If any category has a comma, a bare list could be mistaken for it."""
    texts = [category for category in column.categories if isinstance(category, str)]
    if any("," in folded(text) for text in texts):
        return frozenset()
    return frozenset(
        text
        for text in texts
        if _BARE.fullmatch(text)
        and text.isprintable()
        and _KEYWORDS.isdisjoint(re.split(r"\W", folded(text).upper()))
    )


def to_workbook(model: RuleModel) -> bytes:
    model.require_rules("A workbook")
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        # A fixed date keeps the bytes the same from one export to the next.
        book.set_properties({"created": datetime(2000, 1, 1)})
        book.set_custom_property("treerules", blank_seal(model), "text")
        _Writer(book, model).write()
    return WORKBOOK.applied(output.getvalue())


class _Writer:
    def __init__(self, book: Any, model: RuleModel) -> None:
        self.book, self.model, self.words = book, model, _CellPhrases(model)
        self.styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        self.used = {column.name for column in model.inputs}
        columns = sorted(model.schema.columns, key=lambda column: column.name not in self.used)
        # Beside terms, unused columns would push the points out of sight.
        is_roomy = len(columns) <= _MOST_COLUMNS and not model.scorecards
        self.features = [*(columns if is_roomy else columns[: len(self.used)]), *model.schema.scores]
        self.used |= {card.name for card in model.scorecards}
        names = [*model.schema.testable, model.schema.target.name]
        self.reason, self.points = added_headings(names, (card.name for card in model.scorecards))
        self.outcome_place = len(self.features) + len(self.points) + 1

    def write(self) -> None:
        table = self.book.add_worksheet(RULES_SHEET)
        self._table(table)
        self._instructions(self.book.add_worksheet("Instructions"))
        header = self.book.add_worksheet(HEADER_SHEET)
        header.set_column(0, 0, 130, self.styles["code"])
        lines = [*comment_lines(self.model.note), stamp(self.model), *declarations(self.model, self.words)]
        for row, line in enumerate(lines):
            self._put(header, row, 0, line, "code")
        if not self.model.schema.is_regression:
            self._drop_down(table, self.book.add_worksheet("Outcomes"))

    def _put(self, sheet: Any, row: int, place: int, value: str | float | None, style: str) -> None:
        """Text is always written as text, so `=1+1` is no formula."""
        if value is None or value == "":
            failed = sheet.write_blank(row, place, None, self.styles[style])
        elif isinstance(value, str):
            # XlsxWriter takes <r>...</r> for its own markup, unless something follows.
            failed = sheet.write_string(row, place, value + " " * value.endswith("</r>"), self.styles[style])
        else:
            failed = sheet.write_number(row, place, value, self.styles[style])
        if failed:
            raise TreerulesError(
                "This model does not fit in Excel, which takes 32,767 characters in a cell, 1,048,576 rows "
                "and 16,384 columns. Export it as .rules."
            )

    def _columns(self) -> list[tuple[str, str, str]]:
        """Each column's heading, the heading's style and the cells' style."""
        target = self.model.schema.target.name
        features = [
            (
                _heading(column.name, target),
                "heading" if column.name in self.used else "quiet heading",
                "text",
            )
            for column in self.features
        ]
        outcome = target if _heading(target) == target else f"THEN {backticked(target)}"
        return [
            (RULE, "heading", "number"),
            *features,
            *((heading, "outcome heading", "points") for heading in self.points.values()),
            (outcome, "outcome heading", "outcome"),
            (ROWS, "quiet heading", "rows"),
            *([] if self.model.schema.is_regression else [(PRECISION, "quiet heading", "precision")]),
            (NOTES, "heading", "text"),
            (COUNTS, "quiet heading", "counts"),
            (self.reason, "heading", "text"),
        ]

    def _rows(self, rule: Rule) -> Iterable[list[str | float | None]]:
        precision = [] if self.model.schema.is_regression else [self.words.precision(rule)]
        figures = [rule.support, *precision, rule.note, self.words.counts(rule), rule.reason]
        score = self.words.score_of.get(rule.number)
        points = [plain_outcome(rule.outcome) if name == score else None for name in self.points]
        outcome = None if score else self.words.outcome(rule.outcome)
        for alternative in rule.alternatives:
            cells = self.words.cells(alternative)
            tests = (cells.get(column.name) for column in self.features)
            yield [rule.number or "ELSE", *tests, *points, outcome, *figures]
            figures = []

    def _table(self, sheet: Any) -> None:
        columns = self._columns()
        if len(columns) * (1 + sum(len(rule.alternatives) for rule in self.model.all_rules)) > MAX_CELLS:
            raise TreerulesError(
                f"This model takes over {MAX_CELLS:,} cells, and could not be read back. Use .json."
            )
        widths = [
            max(_width(heading), {RULE: 5, NOTES: 24, self.reason: 24}.get(heading, 9))
            for heading, _, _ in columns
        ]
        for place, (heading, style, _) in enumerate(columns):
            self._put(sheet, 0, place, heading, style)
        for row, values in enumerate(
            (values for rule in self.model.all_rules for values in self._rows(rule)), 1
        ):
            for place, value in enumerate(values):
                if value is not None:
                    self._put(sheet, row, place, value, columns[place][2])
                    widths[place] = max(widths[place], _width(value) if isinstance(value, str) else 6)
        for place, (heading, _, style) in enumerate(columns):
            sheet.set_column(
                place, place, min(widths[place], 60 if heading == COUNTS else 28) + 2, self.styles[style]
            )
        stand_ins = self.words.stand_ins
        for place, column in enumerate(self.features, 1):
            stand_in = stand_ins.get(column.name)
            remarks = [scale_text(column)[:500], stand_in and f"{stand_in[:500]}\nSee Instructions."]
            if any(remarks):
                sheet.write_comment(0, place, "\n".join(filter(None, remarks)))
            hint = {"validate": "any", "input_message": self._hint(column, stand_in)}
            sheet.data_validation(1, place, _LAST_ROW, place, hint)
        for place, card in enumerate(self.model.scorecards, len(self.features) + 1):
            sheet.write_comment(
                0, place, f"The score starts at {card.start}, as the {HEADER_SHEET} sheet says."
            )
        sheet.set_row(0, 24)
        sheet.freeze_panes(1, 1)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)

    def _hint(self, column: Column, stand_in: str | None) -> str:
        """What Excel shows beside a selected cell, within its limit of 255 UTF-16 units."""
        examples = {Kind.NUMBER: "> 5, or > 5 AND <= 10", Kind.DATE: ">= 2024-01-31", Kind.TIME: ">= 13:30"}
        if column.kind.is_ordered:
            values = f"For example {examples.get(column.kind, examples[Kind.DATE])}"
            values += f", in {column.unit}" if column.unit else ""
        else:
            start = "In this order, for >= and <= too: " if column.is_ordinal else "One or more of: "
            values = start + ", ".join(self.words.stored(column, one) for one in column.categories[:30])
        missing = stand_in or "A missing value fails, unless you add OR IS MISSING"
        return f"{_shortened(values, 140)}\n{_shortened(missing, 100)}"

    def _drop_down(self, table: Any, sheet: Any) -> None:
        outcomes = [*self.model.schema.classes, *(rule.outcome for rule in self.model.rules)]
        texts = list(dict.fromkeys(map(self.words.outcome, outcomes)))
        for row, text in enumerate(texts):
            self._put(sheet, row, 0, text, "text")
        sheet.hide()
        validation = {
            "validate": "list",
            "source": f"={sheet.name}!$A$1:$A${len(texts)}",
            "error_type": "warning",
            "error_message": "No rule has this outcome yet. Keep it as a new one?",
        }
        table.data_validation(1, self.outcome_place, _LAST_ROW, self.outcome_place, validation)

    def _instructions(self, sheet: Any) -> None:
        """In the template, a line is a title, or two cells with a bar between them."""
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, 34)
        sheet.set_column(1, 1, 110)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        rows = [line.split(" | ") for line in render("workbook.txt.jinja", model=self.model).splitlines()]
        if stand_ins := self.words.stand_ins:
            rows += [[""], ["Stand-ins in this model"], *map(list, stand_ins.items())]
        for row, texts in enumerate(rows):
            for place, text in enumerate(texts):
                self._put(sheet, row, place, text, "prose" if texts[1:] else "title")


def _heading(name: str, *taken: str) -> str:
    """A name as it is, unless the reader would take it for something else."""
    reserved = {heading.casefold() for heading in (*HEADINGS, *taken)}
    plain = name.isprintable() and name == name.strip() and not re.match(r"$|[`｀]|(?i:then\s)", name)
    return name if plain and name.casefold() not in reserved else backticked(name)


def _width(text: str) -> int:
    """Roughly how many digits wide the text is. East Asian letters are two."""
    return len(text) if text.isascii() else sum(1 + (character >= "\u2e80") for character in text)


def _shortened(text: str, units: int) -> str:
    cut = text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore")
    return cut if cut == text else cut + "…"
