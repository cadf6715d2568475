"""The syntax tree of the rule language. Each part has its position, for error messages."""

import unicodedata
from dataclasses import dataclass, field

from treerules.errors import TreerulesError
from treerules.model.notation import folded

# How much of a long line an error shows on each side of the caret.
_CONTEXT = 60


class SourceText:
    """A file's text or a cell's.

    Attributes:
        plain: The text with plain punctuation and line ends, which is what the lexer matches.
        subject: In a cell, the name of the column that the cell is about.
        nodes: Each distinct test and group, held once, with parts before wholes. A tree's rules repeat
            the same few conditions, which are then given a meaning only once.
        seen: The tests parsed so far, by their text, so that they are not parsed again.
    """

    def __init__(self, name: str, text: str, *, is_cell: bool = False) -> None:
        self.name, self.is_cell = name, is_cell
        self.text = text.replace("\r\n", "\n")
        self.plain = folded(self.text)
        self.subject: Token | None = None
        self.comments: list[Token] = []
        self.nodes: dict[tuple[object, ...], Expression] = {}
        self.seen: dict[str, Expression] = {}

    def error(self, at: int, message: str) -> TreerulesError:
        start = self.plain.rfind("\n", 0, at) + 1
        before = self.text[max(start, at - _CONTEXT) : at]
        after = self.text[at : at + len(self.plain[at : at + _CONTEXT].partition("\n")[0])]
        before, after = _printable("..." * (at - start > _CONTEXT) + before), _printable(after)
        line = self.plain.count("\n", 0, at) + 1
        excerpt = f"\n  {before}{after}\n  {' ' * _width(before)}^" if self.text else ""
        return TreerulesError(f"{self.place(line, at - start + 1)}: {message}{excerpt}")

    def place(self, line: int, column: int) -> str:
        return self.name if self.is_cell else f"{self.name}, line {line}, column {column}"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _width(text: str) -> int:
    """How many cells of a terminal the text fills."""
    marks = sum(unicodedata.category(character) == "Mn" for character in text)
    return len(text) - marks + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


@dataclass(slots=True, eq=False)
class Token:
    """`type` is a terminal of the grammar; `text` is as typed, quotes and all."""

    type: str
    text: str
    at: int
    source: SourceText

    def error(self, message: str) -> TreerulesError:
        return self.source.error(self.at, message)

    @property
    def shown(self) -> str:
        return _printable(self.text[:_CONTEXT]) + "..." * (len(self.text) > _CONTEXT)


@dataclass(slots=True, eq=False)
class ScoreToken(Token):
    """The whole of an outcome such as `SCORE total / 10`."""

    name: Token
    divides: bool
    factor: Token | None


@dataclass(slots=True, eq=False)
class Predicate:
    """`operator` is one of `<`, `<=`, `>`, `>=`, `IN`, `NOT IN`, `IS MISSING` and `IS NOT MISSING`."""

    name: Token
    operator: str
    values: tuple[Token, ...]


@dataclass(slots=True, eq=False)
class Junction:
    """Conditions joined by `AND` or `OR`. An `AND` of none is always true."""

    operator: str
    parts: tuple["Expression", ...]
    first: Token


Expression = Predicate | Junction


@dataclass(slots=True)
class Counts:
    total: Token
    classes: list[tuple[Token, Token]]


@dataclass(slots=True)
class Setting:
    start: Token
    value: Token


@dataclass(slots=True)
class Clause:
    keyword: Token
    values: list[Token]


@dataclass(slots=True)
class Declaration:
    start: Token
    name: Token
    kind: list[Token]
    categories: list[Token] | None
    clauses: list[Clause]


@dataclass(slots=True)
class ScoreLine:
    start: Token
    name: Token
    value: Token | None
    direction: Token | None


@dataclass(slots=True)
class OddsLine:
    start: Token
    label: Token
    odds: Token
    name: Token
    at: Token
    doubling: Token
    fitted: Token | None


@dataclass(slots=True)
class ParsedRule:
    """A rule as typed. `ELSE` has no branches; `OR IF`, or a further row of a workbook, adds one.

    A term has its score for `target`, and its points for `outcome`.
    """

    start: Token
    number: Token | None
    branches: list[Expression]
    target: Token
    outcome: Token
    is_term: bool
    counts: Counts | None = None
    reason: Token | None = None
    notes: list[str] = field(default_factory=list)


Statement = Setting | Declaration | ScoreLine | OddsLine | ParsedRule
