"""An Excel decision table to a model."""

import re
from dataclasses import dataclass

from treerules.errors import TreerulesError
from treerules.feedback import note
from treerules.model.core import RuleModel
from treerules.model.notation import (
    COUNTS,
    HEADER_SHEET,
    HEADINGS,
    NOTES,
    RULE,
    RULES_SHEET,
    added_headings,
    literal_text,
    name_text,
)
from treerules.model.schema import Column, ScoreColumn
from treerules.read.cells import cell_text, condition_cell, outcome_cell, points_cell
from treerules.read.language.assembly import assemble, joined
from treerules.read.language.header import Header, unknown_column
from treerules.read.language.literals import name_of, value_of
from treerules.read.language.parser import group, lexer, parse
from treerules.read.language.syntax import Expression, ParsedRule, Predicate, ScoreToken, SourceText, Token
from treerules.read.rule_text import parse_statements
from treerules.read.sheets import Formula, Sheet, read_sheets
from treerules.read.workbook_doubts import find_doubts

_OUTCOME = "outcome"


def from_workbook(content: bytes, source: str = "the workbook") -> RuleModel:
    """The model that the bytes of an `.xlsx` file hold. Errors call it `source`."""
    rules, columns, *others = read_sheets(content, source)
    lines = _Lines(source, columns)
    statements = parse_statements(lines)
    for statement in statements:
        if isinstance(statement, ParsedRule):
            raise statement.start.error(f"Rules belong on the {RULES_SHEET} sheet.")
    header = Header(statements)
    if header.target is None:
        raise lines.error(0, "The TARGET line is gone. Copy this sheet from a fresh export.")
    table = _RuleSheet(source, rules, header, header.target)
    for doubt in find_doubts(source, rules, table.top, table.logic_columns, header.target, columns, others):
        header.doubts.add(doubt)
    remarks = joined(comment.text[1:].removeprefix(" ") for comment in lines.comments)
    return assemble(header, table.read(), table.nodes, remarks)


class _Lines(SourceText):
    """A rule file's header, with one line in each row of a sheet's first column."""

    def __init__(self, source: str, sheet: Sheet) -> None:
        self._places = [sheet.place(source, row, 0) for row in sheet.rows] or [sheet.place(source, 0, 0)]
        cells = zip(self._places, sheet.rows.values(), strict=False)
        super().__init__(
            source, "\n".join(" ".join(cell_text(row.get(0, ""), at).splitlines()) for at, row in cells)
        )

    def place(self, line: int, column: int) -> str:
        return self._places[line - 1]


@dataclass
class _RuleRow:
    start: Token
    is_else: bool
    number: Token | None
    tests: list[Expression]
    outcome: Token | None
    score: str | None


class _RuleSheet:
    """The sheet of rules. Each distinct cell of a column is parsed once."""

    def __init__(self, source: str, sheet: Sheet, header: Header, target: Column) -> None:
        self.source, self.sheet, self.header, self.target = source, sheet, header, target
        self.nodes: list[Expression] = []
        self._tests: dict[tuple[int, type, object], Expression | None] = {}
        self._outcomes: dict[tuple[type, object], Token] = {}
        self._features: dict[int, Column] = {}
        self._special: dict[str, int] = {}
        self._scores = {name: ScoreColumn(name) for name in header.scores}
        self._reason, points = added_headings([*header.columns, *header.scores, target.name], header.scores)
        self._points = {heading: name for name, heading in points.items()}
        self.top = self._heading_row()
        self._read_headings()

    @property
    def logic_columns(self) -> dict[int, Column | None]:
        """What each column that bears on a decision is about. That of the rules' numbers has None."""
        points = {self._special[heading]: self._scores[name] for heading, name in self._points.items()}
        return {self._special[RULE]: None, **self._features, **points, self._special[_OUTCOME]: self.target}

    def _at(self, row: int, column: int) -> str:
        return self.sheet.place(self.source, row, column)

    def _heading_row(self) -> int:
        """People put a title above a table."""
        for row, cells in self.sheet.rows.items():
            if any(str(value).strip().casefold() == RULE.casefold() for value in cells.values()):
                return row
        raise TreerulesError(f'{self._at(0, 0)}: The headings are gone. The first should be "{RULE}".')

    def _read_headings(self) -> None:
        headings = self.sheet.rows[self.top]
        filled = {
            column: row
            for row, cells in reversed(self.sheet.rows.items())
            if row > self.top
            for column in cells
        }
        for column in sorted(filled.keys() | headings.keys()):
            if column not in headings:
                raise TreerulesError(
                    f"{self._at(filled[column], column)}: This cell has no heading above it. "
                    "Move or clear it."
                )
            place = self._at(self.top, column)
            meaning = self._meaning(cell_text(headings[column], place), place, column in filled)
            if isinstance(meaning, Column):
                self._features[column] = meaning
            elif meaning and self._special.setdefault(meaning, column) != column:
                raise TreerulesError(f"{place}: This heading is there twice. Remove one of the columns.")
        for needed, heading in ((RULE, RULE), (_OUTCOME, self.target.name), *((h, h) for h in self._points)):
            if needed not in self._special:
                raise TreerulesError(
                    f'{self._at(self.top, 0)}: No column has the heading "{heading}". Put it back.'
                )
        for (first_row, first_column), (last_row, last_column) in self.sheet.merged:
            if last_row > self.top and any(
                first_column <= column <= last_column for column in self.logic_columns
            ):
                raise TreerulesError(
                    f"{self._at(first_row, first_column)}: These cells are merged, "
                    "so only the first holds a value. "
                    "Unmerge them, and fill each one."
                )

    def _meaning(self, heading: str, place: str, is_filled: bool) -> Column | str | None:
        """A feature, a heading of our own, the outcome, or None for a column to pass over."""
        columns = self._scores | self.header.columns
        special = {name.casefold(): name for name in (*HEADINGS, self._reason, *self._points)}
        if heading.casefold() in special:
            return special[heading.casefold()]
        if heading == self.target.name or (re.match(r"(?i:then\s)", heading) and heading not in columns):
            return _OUTCOME
        token = lexer().token_at(SourceText(place, heading, is_cell=True), 0)
        name = name_of(token) if token and token.type == "NAME" and token.text == heading else heading
        if name in columns:
            return columns[name]
        every: dict[str, Column | str] = {self.target.name: _OUTCOME, **columns}
        if len(alike := [every[known] for known in every if known.casefold() == name.casefold()]) == 1:
            return alike[0]
        if heading.startswith("#") or not is_filled:
            return None
        raise TreerulesError(
            f"{place}: {unknown_column(name, [*columns, self.target.name])} To use a new column, "
            f"list it on the {HEADER_SHEET} sheet, as in: COLUMN {name_text(name)} number. "
            "For remarks, begin the heading with #."
        )

    def read(self) -> list[ParsedRule]:
        drafts: list[ParsedRule] = []
        notes: list[str] = []
        for position, cells in self.sheet.rows.items():
            if position <= self.top:
                continue
            remark = cells.get(self._special.get(NOTES, -1), "")
            notes.append(
                cell_text(
                    "" if isinstance(remark, Formula) else remark,
                    self._at(position, self._special.get(NOTES, 0)),
                )
            )
            row = self._row(position, cells)
            if row.is_else or row.number or row.tests or row.outcome:
                draft = self._add(row, position, drafts)
                draft.notes += [text for text in notes if text and text not in draft.notes]
                notes = []
                self._add_reason(draft, position, cells)
                if draft.counts is None and (column := self._special.get(COUNTS)) in cells:
                    place = self._at(position, column)
                    draft.counts = parse(
                        SourceText(place, cell_text(cells[column], place), is_cell=True), "counts"
                    )
        if not drafts:
            raise TreerulesError(f"{self._at(self.top + 1, 0)}: There is no rule. Add a row.")
        drafts[-1].notes += filter(None, notes)
        return drafts

    def _row(self, position: int, cells: dict[int, object]) -> _RuleRow:
        place = self._at(position, self._special[RULE])
        label = SourceText(place, cell_text(cells.get(self._special[RULE], ""), place), is_cell=True)
        start, is_else = Token("RULE", label.text, 0, label), label.plain.upper() in ("ELSE", "0")
        number = None
        if label.text and not is_else:
            if not (match := re.fullmatch(r"(?i:rule\s*)?([0-9]{1,12}):?", label.plain)):
                raise start.error("Write a rule's number here, or ELSE, or nothing.")
            number = Token("VALUE", str(int(match[1])), 0, label)
        found = (
            self._test(position, column, value) for column, value in cells.items() if column in self._features
        )
        tests = [test for test in found if test is not None]
        actions: list[tuple[Token | None, str | None]] = [
            (points_cell(cells[column], self._at(position, column)), name)
            for heading, name in self._points.items()
            if (column := self._special[heading]) in cells
        ]
        if (outcome := self._outcome(position, cells)) or not actions:
            actions.append((outcome, None))
        if len(actions) > 1:
            raise start.error(
                "A row adds points to one score, or has an outcome. Give each a row of its own."
            )
        return _RuleRow(start, is_else, number, tests, *actions[0])

    def _add_reason(self, draft: ParsedRule, position: int, cells: dict[int, object]) -> None:
        if (column := self._special.get(self._reason)) not in cells:
            return
        place = self._at(position, column)
        source = SourceText(place, cell_text(cells[column], place), is_cell=True)
        reason = Token("VALUE", literal_text(source.text), 0, source)
        if draft.reason and draft.reason.text != reason.text:
            raise reason.error("The rows of this rule have different reasons. Keep one.")
        draft.reason = reason

    def _test(self, row: int, column: int, value: object) -> Expression | None:
        key = (column, type(value), str(value))
        if key not in self._tests:
            feature = self._features[column]
            source, self._tests[key] = condition_cell(value, feature, self._at(row, column), self.header)
            for node in source.nodes.values():
                if isinstance(node, Predicate) and name_of(node.name) != feature.name:
                    raise node.name.error(
                        f"This column is about {name_text(feature.name)}. Leave the name out."
                    )
            self.nodes.extend(source.nodes.values())
        return self._tests[key]

    def _outcome(self, row: int, cells: dict[int, object]) -> Token | None:
        column = self._special[_OUTCOME]
        if column not in cells:
            return None
        key = (type(cells[column]), str(cells[column]))
        if key not in self._outcomes:
            self._outcomes[key] = outcome_cell(cells[column], self.target, self._at(row, column))
        return self._outcomes[key]

    def _add(self, row: _RuleRow, position: int, drafts: list[ParsedRule]) -> ParsedRule:
        """The rule that the row begins or, if it has the number of the row above, adds an alternative to."""
        outcome_place = self._at(position, self._special[_OUTCOME])
        if drafts and row.number and drafts[-1].number and drafts[-1].number.text == row.number.text:
            draft = drafts[-1]
            own = name_of(draft.target) if draft.is_term else None
            if row.outcome and (row.score, _meant(row.outcome)) != (own, _meant(draft.outcome)):
                raise TreerulesError(
                    f"{outcome_place}: The rows of rule {row.number.text} have different outcomes. "
                    "Make them the same, or clear this row's number to make it a rule of its own."
                )
        elif row.outcome is None:
            raise TreerulesError(
                f"{outcome_place}: This rule has no outcome{' and no points' * bool(self._points)}. "
                "Pick one, or delete the whole row."
            )
        else:
            target = Token("NAME", name_text(row.score or self.target.name), 0, row.start.source)
            drafts.append(
                draft := ParsedRule(row.start, row.number, [], target, row.outcome, bool(row.score))
            )
        if position in self.sheet.markup.hidden_rows:
            note(f"Row {position + 1} of {self.source} is hidden, and still counts. Delete it to remove it.")
        if row.is_else and row.score:
            raise row.start.error("ELSE decides, and adds no points. Change where the score starts instead.")
        if row.is_else and row.tests:
            raise row.start.error("ELSE takes every row that is left, so it has no conditions. Clear them.")
        if not row.is_else:
            if not row.tests:
                note(f"Row {position + 1} of {self.source} has no condition, so it matches everything.")
            draft.branches.append(group("AND", row.tests, row.start))
            self.nodes.append(draft.branches[-1])
        return draft


def _meant(outcome: Token) -> object:
    return outcome.text if isinstance(outcome, ScoreToken) else value_of(outcome)
