"""One cell of a decision table to syntax, whatever a spreadsheet program made of what was typed."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache
from itertools import tee

from python_calamine import CellError

from treerules.errors import TreerulesError
from treerules.feedback import note
from treerules.model.notation import Spelling, folded, literal_text, name_text
from treerules.model.schema import Column, Kind, Label, value_text
from treerules.read.language.header import Header
from treerules.read.language.parser import lexer, parse
from treerules.read.language.syntax import Expression, SourceText, Token
from treerules.read.sheets import Formula

_RETYPE = "Format the cell as Text and type it again, or type an apostrophe first."
_ANYTHING = ("-", "*", "any")
_QUOTED = re.compile(r"""(?i:new\s+)?["“”'‘]""")
_SYNTAX = frozenset(
    {"NOT", "IN", "IS", "MISSING", "_AND", "_OR", "LPAR", "RPAR", "COMMA", "EQUALS", "COMPARE"}
)
_LOOSE_NOT = re.compile(r"NOT VALUE( COMMA VALUE)* _(OR|AND) VALUE(?! COMPARE)")
_CAPITAL_KEYWORD = re.compile(r"NOT\b|(IS|IN) ")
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
    value: object, column: Column, place: str, header: Header
) -> tuple[SourceText, Expression | None]:
    """What the cell asks of `column`, if anything."""
    text = cell_text(value, place) if isinstance(value, str) else _converted(value, column, place)
    source = SourceText(place, text, is_cell=True)
    if source.plain.lower() in _ANYTHING and text not in column.codes:
        return source, None
    if not isinstance(value, str) and column.kind.is_ordered:
        note(f"{place} holds no comparison, so it asks for {name_text(column.name)} = {text} exactly.")
    source.subject = Token("NAME", name_text(column.name), 0, source)
    if column.kind is Kind.TEXT:
        return source, _parsed(source, _text_tokens(source, column, header.spelling), header)
    if comma := re.search(r"\d,\d" if column.kind.is_ordered else r"\d,\d{3}\b", source.plain):
        raise source.error(
            comma.start() + 1,
            "Write numbers with a decimal point and no thousands separator, as in 1200.5. "
            "In a list, put a space after each comma.",
        )
    return source, _parsed(source, _uncommented(source), header)


def _parsed(source: SourceText, tokens: Iterable[Token], header: Header) -> Expression:
    """A cell's condition. In `NOT a OR b`, people may mean the NOT to reach over both."""
    fed, noted = tee(tokens)
    node: Expression = parse(source, "cell", fed)
    kinds = " ".join("NOT" if token.text in ("!=", "<>", "≠") else token.type for token in noted)
    if _LOOSE_NOT.search(kinds):
        header.doubts.add(
            source.error(
                0,
                "It is not clear how much of this is negated. "
                "For none of several values, write NOT (a, b). For a alone, write NOT a.",
            )
        )
    return node


def outcome_cell(value: object, target: Column, place: str) -> Token:
    text = cell_text(value, place) if isinstance(value, str) else _converted(value, target, place)
    source = SourceText(place, text, is_cell=True)
    tokens = list(lexer().tokens(source))
    if target.kind is Kind.NUMBER and tokens and tokens[0].type == "SCORE":
        score: Token = parse(source, "score_outcome")
        return score
    is_literal = [(token.type, token.text) for token in tokens] == [("VALUE", source.text)]
    if is_literal and (target.kind is not Kind.TEXT or _QUOTED.match(source.plain)):
        return tokens[0]
    if target.kind is not Kind.TEXT and not text[0].isalpha():
        raise source.error(0, "Write a number in full, as in 1200.5, with no separator, % or currency sign.")
    return Token("VALUE", literal_text(text), 0, source)


def points_cell(value: object, place: str) -> Token:
    source = SourceText(place, cell_text(value, place), is_cell=True)
    if not re.fullmatch("[-+]?[0-9]+", source.plain):
        raise source.error(0, "Write points as a whole number, as in 35 or -9.")
    return Token("VALUE", source.text, 0, source)


def _uncommented(source: SourceText) -> Iterator[Token]:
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
        # And it turns 45% into 0.45, which is another number where the rules count in percent.
        is_plain = column.kind is Kind.NUMBER and not (column.unit == "%" and value % 1)
        if (is_plain or (column.kind is Kind.INTEGER and value in column.codes)) and abs(value) < 1e15:
            return text
    elif isinstance(value, date) and column.kind.has_date:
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


def _text_tokens(source: SourceText, column: Column, spelling: Spelling) -> Iterator[Token]:
    """The tokens of a cell about categories, which need no quotes. `Not sure` may be one of them."""
    text, plain = source.text, source.plain
    if _is_bare_category(text, column):
        yield Token("VALUE", literal_text(text), 0, source)
        return
    position, wants_keyword, negated = 0, False, False
    while token := lexer().token_at(source, position):
        start = token.at
        stretch = _BARE_TO_CAPITALS.match(plain, start, start + _LOOK_AHEAD)
        words = text[start : stretch.end()].rstrip() if stretch else ""
        is_syntax = token.type in _SYNTAX or _QUOTED.match(plain, start)
        if not wants_keyword and _is_bare_category(words, column):
            token, position = Token("VALUE", literal_text(words), start, source), start + len(words)
        elif not is_syntax and (stretch := _BARE_TO_KEYWORD.match(plain, start)):
            words, position = text[start : stretch.end()].rstrip(), stretch.end()
            token = Token("VALUE", literal_text(words), start, source)
            if words not in column.codes and not spelling.meant(column.name, words, column.categories):
                _allow_new_category(token, words, column, negated)
        else:
            position = start + len(token.text)
        # After a category or IS, only a keyword can follow, even if a category is spelt like it.
        wants_keyword = token.type in ("VALUE", "RPAR", "IS") or (wants_keyword and token.type == "NOT")
        negated = token.type == "NOT"
        yield token


def _is_bare_category(text: str, column: Column) -> bool:
    """In another letter case too, so that `not sure` is reported as a slip, and not read as `NOT sure`."""
    if re.search('["“”]', folded(text)) or _CAPITAL_KEYWORD.match(text):
        return False
    return text in column.codes or text.casefold() in _casefolded(column.categories)


@lru_cache(maxsize=64)
def _casefolded(categories: tuple[Label, ...]) -> frozenset[str]:
    return frozenset(str(category).casefold() for category in categories)


def _allow_new_category(token: Token, text: str, column: Column, negated: bool) -> None:
    """A new category may go without quotes only if it cannot be a slip, such as `North; East`."""
    words = re.split(r"[ -]", text)
    if negated or not all(word.isalnum() and word not in column.codes for word in words):
        raise token.error(
            f"{name_text(column.name)} has no category {token.shown}. "
            "Put commas between categories, and quotes around a new one."
        )
    note(f"{token.source.name}: {token.shown} is a new category of {name_text(column.name)}.")
