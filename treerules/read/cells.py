"""One cell of a decision table to syntax, whatever a spreadsheet program made of what was typed."""

import re
from collections.abc import Iterator
from datetime import date

from python_calamine import CellError

from treerules.errors import TreerulesError
from treerules.feedback import note
from treerules.model.notation import Spelling, folded, literal_text, name_text
from treerules.model.schema import Column, Kind, Label, value_text
from treerules.read.language.parser import lexer, parse
from treerules.read.language.syntax import Node, Source, Token
from treerules.read.sheets import Formula

_RETYPE = "Format the cell as Text and type it again, or type an apostrophe first."
_ANYTHING = ("-", "*", "any")
_QUOTED = re.compile(r"""(?i:new\s+)?["“”'‘]""")
_SYNTAX = frozenset(
    {"NOT", "IN", "IS", "MISSING", "_AND", "_OR", "LPAR", "RPAR", "COMMA", "EQUALS", "COMPARE"}
)
_CAPITAL_KEYWORD = re.compile(r"(NOT|IS|IN) ")
# Text without quotes runs to a comma, a parenthesis that it did not open, or one of these words.
_BARE = r"(?:(?!\s++{}\s)(?:[^,()\s]|\([^,()]*+\)|\s++))++"
_BARE_TO_CAPITALS = re.compile(_BARE.format(r"(?:AND|OR|(?i:or(?=\s++(?:is\s++)?missing)))"))
_BARE_TO_KEYWORD = re.compile(_BARE.format("(?i:and|or)"))
# How far to look for the end of a known category that has a keyword in it.
_LOOK_AHEAD = 500


def cell_text(value: object, place: str) -> str:
    """A cell that should hold text or a plain number."""
    if isinstance(value, Formula):
        raise TreerulesError(f"{place}: This is a formula, whose result can change unseen. {_RETYPE}")
    if isinstance(value, CellError):
        raise TreerulesError(f"{place}: This cell shows {value.value}. {_RETYPE}")
    return (value_text(value) if isinstance(value, int | float | date) else str(value)).strip()


def condition_cell(
    value: object, column: Column, place: str, spelling: Spelling
) -> tuple[Source, Node | None]:
    """What the cell asks of `column`, if anything."""
    text = cell_text(value, place) if isinstance(value, str) else _converted(value, column, place)
    source = Source(place, text, is_cell=True)
    if source.plain.lower() in _ANYTHING and text not in column.codes:
        return source, None
    if not isinstance(value, str) and column.kind.is_ordered:
        note(f"{place} holds no comparison, so it asks for {name_text(column.name)} = {text} exactly.")
    source.subject = Token("NAME", name_text(column.name), 0, source)
    if column.kind is Kind.TEXT:
        return source, parse(source, "cell", _text_tokens(source, column, spelling))
    if comma := re.search(r"\d,\d" if column.kind.is_ordered else r"\d,\d{3}\b", source.plain):
        raise source.error(
            comma.start() + 1,
            "Write numbers with a decimal point and no thousands separator, as in 1200.5. "
            "In a list, put a space after each comma.",
        )
    return source, parse(source, "cell", _uncommented(source))


def outcome_cell(value: object, target: Column, place: str) -> Token:
    text = cell_text(value, place) if isinstance(value, str) else _converted(value, target, place)
    source = Source(place, text, is_cell=True)
    tokens = list(lexer().tokens(source))
    is_literal = [(token.type, token.text) for token in tokens] == [("VALUE", source.text)]
    if is_literal and (target.kind is not Kind.TEXT or _QUOTED.match(source.plain)):
        return tokens[0]
    if target.kind is not Kind.TEXT and not text[0].isalpha():
        raise source.error(0, "Write a number in full, as in 1200.5, with no separator, % or currency sign.")
    return Token("VALUE", literal_text(text), 0, source)


def _uncommented(source: Source) -> Iterator[Token]:
    yield from lexer().tokens(source)
    if source.comments:
        raise source.comments[0].error("A cell takes no comment. Write remarks under Notes.")


def _converted(value: object, column: Column, place: str) -> str:
    """The literal for a number, date or boolean, if there is no doubt about what was typed."""
    text = cell_text(value, place)
    if column.kind is Kind.TEXT and isinstance(value, int | float):
        alike = [category for category in column.categories if _becomes(category, value)]
        if len(alike) == 1 and (isinstance(value, bool) or alike == [text]):
            return literal_text(alike[0])
    elif isinstance(value, bool):
        if column.kind is Kind.BOOLEAN:
            return text
    elif isinstance(value, int | float):
        # Excel keeps 15 digits. A number that is no category may once have been a list, such as 1,200.
        if (column.kind is Kind.NUMBER or (column.kind is Kind.INTEGER and value in column.codes)) and abs(
            value
        ) < 1e15:
            return text
    elif isinstance(value, date) and column.kind.is_time:
        return text
    what = (
        "a truth value"
        if isinstance(value, bool)
        else "a number"
        if isinstance(value, int | float)
        else "a date or time"
    )
    raise TreerulesError(
        f"{place}: The spreadsheet holds this as {what}, {text}, which may not be what was typed, "
        f"and {name_text(column.name)} is {column.kind}. {_RETYPE}"
    )


def _becomes(category: Label, value: float) -> bool:
    """Whether a spreadsheet could turn the category into this value."""
    text = str(category).strip()
    if isinstance(value, bool):
        return text.upper() == value_text(value)
    try:
        return float(text.strip("%$€£").replace(",", "")) / (100 if text.endswith("%") else 1) == value
    except ValueError:
        return False


def _text_tokens(source: Source, column: Column, spelling: Spelling) -> Iterator[Token]:
    """The tokens of a cell about categories, which need no quotes. A known category is never a keyword."""
    text, plain = source.text, source.plain
    if _is_bare_category(text, column):
        yield Token("VALUE", literal_text(text), 0, source)
        return
    position, after_keyword = 0, False
    while token := lexer().token_at(source, position):
        start = token.at
        bare = _BARE_TO_CAPITALS.match(plain, start, start + _LOOK_AHEAD)
        known = text[start : bare.end()].rstrip() if bare else ""
        if not after_keyword and _is_bare_category(known, column):
            token, position = Token("VALUE", literal_text(known), start, source), start + len(known)
        elif (
            token.type in _SYNTAX
            or _QUOTED.match(plain, start)
            or not (bare := _BARE_TO_KEYWORD.match(plain, start))
        ):
            position = start + len(token.text)
        else:
            token, position = _unknown_category(source, start, bare.end(), column, spelling), bare.end()
        # After a category or IS, only a keyword can follow, though a category may be spelt like one.
        after_keyword = token.type in ("VALUE", "RPAR", "IS") or (after_keyword and token.type == "NOT")
        yield token


def _is_bare_category(text: str, column: Column) -> bool:
    return text in column.codes and not re.search('["“”]', folded(text)) and not _CAPITAL_KEYWORD.match(text)


def _unknown_category(source: Source, start: int, end: int, column: Column, spelling: Spelling) -> Token:
    """A new category may go without quotes only if it cannot be a slip, such as `North; East`."""
    text = source.text[start:end].rstrip()
    token = Token("VALUE", literal_text(text), start, source)
    if text in column.codes or spelling.meant(column.name, text, column.categories):
        return token
    words = re.split(r"[ -]", text)
    if not all(word.isalnum() for word in words) or any(word in column.codes for word in words):
        raise token.error(
            f"{name_text(column.name)} has no category {token.shown}. "
            "Put commas between categories, and quotes around a new one."
        )
    note(f"{source.name}: {token.shown} is a new category of {name_text(column.name)}.")
    return token
