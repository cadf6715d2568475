"""Tokens to syntax, through the LALR grammar in `grammars/rules.lark`."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Transformer, UnexpectedToken

from treerules.model.limits import MAX_NESTING
from treerules.model.notation import RESERVED, folded
from treerules.read.language.lexer import LONGEST_SEEN, Lexer
from treerules.read.language.mistakes import syntax_error
from treerules.read.language.syntax import (
    Clause,
    Counts,
    Declaration,
    Expression,
    Junction,
    OddsLine,
    ParsedRule,
    Predicate,
    ScoreLine,
    ScoreToken,
    Setting,
    SourceText,
    Statement,
    Token,
)

_OPERATORS = {"=": "IN", "==": "IN", "!=": "NOT IN", "<>": "NOT IN", "≠": "NOT IN", "≤": "<=", "≥": ">="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
# A predicate before it has a column: its last token, its operator and its values.
_OpenPredicate = tuple[Token, str, Sequence[Token]]


def _operator(token: Token) -> str:
    text = token.source.plain[token.at : token.at + len(token.text)]
    return _OPERATORS.get(text, text)


def _test(name: Token, operator: str, values: Sequence[Token]) -> Expression:
    nodes, key = name.source.nodes, (name.text, operator, *[value.text for value in values])
    return nodes.get(key) or nodes.setdefault(key, Predicate(name, operator, tuple(values)))


def group(operator: str, parts: Sequence[Expression], first: Token | None = None) -> Expression:
    """`parts` joined by `operator`, and held among the nodes of the source that `first` is in."""
    if first is None:
        first = parts[0].name if isinstance(parts[0], Predicate) else parts[0].first
    nodes, key = first.source.nodes, (operator, *parts)
    return nodes.get(key) or nodes.setdefault(key, Junction(operator, tuple(parts), first))


def _applied(name: Token, predicate: _OpenPredicate) -> Expression:
    _, operator, values = predicate
    if operator == "BETWEEN":
        return group("AND", [_test(name, ">=", values[:1]), _test(name, "<=", values[1:])])
    if operator == "NOT BETWEEN":
        return group("OR", [_test(name, "<", values[:1]), _test(name, ">", values[1:])])
    return _test(name, operator, values)


def _remembered(node: Expression, first: Token, last: Token) -> Expression:
    if last.at - first.at < LONGEST_SEEN:
        first.source.seen[first.source.text[first.at : last.at + len(last.text)]] = node
    return node


def _values(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if token.type == "VALUE"]


def _subject(token: Token) -> Token:
    assert token.source.subject is not None
    return token.source.subject


class _Syntax(Transformer[Token, Any]):
    """One method for each rule of the grammar. The parser calls them as it goes, and builds no tree."""

    def file(self, statements: list[Statement]) -> list[Statement]:
        return statements

    def setting(self, tokens: list[Token]) -> Setting:
        return Setting(*tokens)

    def declaration(self, parts: list[Any]) -> Declaration:
        start, name, kind, categories, *clauses = parts
        return Declaration(start, name, kind, categories and _values(categories), clauses)

    def kind(self, words: list[Token]) -> list[Token]:
        return words

    values = kind

    def clause(self, parts: list[Any]) -> Clause:
        keyword, *values = parts
        return Clause(keyword, _values(values[0]) if values and isinstance(values[0], list) else values)

    def score(self, parts: list[Any]) -> ScoreLine:
        return ScoreLine(*parts)

    def odds(self, parts: list[Any]) -> OddsLine:
        return OddsLine(*parts[:4], *parts[5:])

    def rule(self, parts: list[Any]) -> ParsedRule:
        keyword, number, start, *branches, (target, outcome, is_term), remarks = parts
        return ParsedRule(keyword or start, number, branches, target, outcome, is_term, **remarks)

    def otherwise(self, parts: list[Any]) -> ParsedRule:
        start, (target, outcome, is_term), remarks = parts
        return ParsedRule(start, None, [], target, outcome, is_term, **remarks)

    def outcome(self, tokens: list[Token]) -> tuple[Token, Token, bool]:
        return tokens[0], tokens[2], False

    def addition(self, tokens: list[Token]) -> tuple[Token, Token, bool]:
        return tokens[2], tokens[1], True

    def score_outcome(self, parts: list[Any]) -> ScoreToken:
        start, name, sign, factor = parts
        text = " ".join(token.text for token in parts if token)
        return ScoreToken("SCORE", text, start.at, start.source, name, sign and sign.type == "OVER", factor)

    def remarks(self, parts: list[Counts | Token]) -> dict[str, Counts | Token]:
        return {"counts" if isinstance(part, Counts) else "reason": part for part in parts}

    def counts(self, tokens: list[Token]) -> Counts:
        has_precision = len(tokens) > 3 and tokens[3].type == "NAME"
        pairs = tokens[4 if has_precision else 2 :]
        return Counts(tokens[0], list(zip(pairs[::2], pairs[1::2], strict=True)))

    def any_of(self, parts: list[Expression]) -> Expression:
        return group("OR", parts)

    def all_of(self, parts: list[Expression]) -> Expression:
        return group("AND", parts)

    def always(self, tokens: list[Token]) -> Expression:
        (value,) = tokens
        if folded(value.text).upper() != "TRUE":
            raise value.error(
                f"{value.shown} is not a condition. Name its column, as in x = {value.shown}, "
                "or list several values with x IN (..., ...)."
            )
        return group("AND", (), value)

    def seen(self, tokens: list[Token]) -> Expression:
        return tokens[0].source.seen[tokens[0].text]

    def parenthesised(self, parts: list[Any]) -> Expression:
        opening, node, closing = parts
        return _remembered(node, opening, closing)

    def comparison(self, tokens: list[Token]) -> Expression:
        name, operator, value = tokens
        return _remembered(_test(name, _operator(operator), (value,)), name, value)

    def reversed_comparison(self, tokens: list[Token]) -> Expression:
        value, operator, name = tokens
        typed = _operator(operator)
        return _test(name, _MIRRORED.get(typed, typed), (value,))

    def chain(self, tokens: list[Token]) -> Expression:
        if {_operator(tokens[1])[0], _operator(tokens[3])[0]} not in ({"<"}, {">"}):
            raise tokens[3].error("Both signs of a range must point the same way, as in 25 < age <= 60.")
        both = group("AND", [self.reversed_comparison(tokens[:3]), self.comparison(tokens[2:])])
        return _remembered(both, tokens[0], tokens[-1])

    def predicate(self, parts: list[Any]) -> _OpenPredicate:
        tokens = [*parts[:-1], *parts[-1]] if isinstance(parts[-1], list) else parts
        operator = " ".join(token.type for token in tokens if token.type not in ("VALUE", "RPAR"))
        return tokens[-1], operator, _values(tokens)

    def short_predicate(self, parts: list[Any]) -> _OpenPredicate:
        last, words, values = self.predicate(parts)
        return last, f"IS {words}" if "MISSING" in words else f"{words} IN".lstrip(), values

    def named(self, parts: list[Any]) -> Expression:
        name, predicate = parts
        return _remembered(_applied(name, predicate), name, predicate[0])

    def unnamed(self, predicates: list[_OpenPredicate]) -> Expression:
        return _applied(_subject(predicates[0][0]), predicates[0])

    def unnamed_comparison(self, tokens: list[Token]) -> Expression:
        return _test(_subject(tokens[0]), _operator(tokens[0]), tokens[1:])


@cache
def _grammar() -> Lark:
    text = (files("treerules") / "grammars" / "rules.lark").read_text(encoding="utf-8")
    return Lark(
        text,
        parser="lalr",
        lexer="basic",
        start=["file", "condition", "cell", "counts", "score_outcome"],
        transformer=_Syntax(),
    )


@cache
def lexer() -> Lexer:
    return Lexer(_grammar())


@cache
def _unreserved() -> frozenset[str]:
    """The keywords that can also be names."""
    words = (terminal for terminal in _grammar().terminals if terminal.pattern.value.isalpha())
    return frozenset(word.name for word in words if word.pattern.value not in RESERVED)


def parse(source: SourceText, start: str, tokens: Iterable[Token] | None = None) -> Any:
    """What the grammar's rule `start` makes of the source, or of these tokens from it."""
    parser: Any = _grammar().parse_interactive("", start)
    feed, unreserved, depth = parser.parser_state.feed_token, _unreserved(), 0
    previous = token = end = Token("$END", "", len(source.plain.rstrip()), source)
    try:
        for token in lexer().tokens(source) if tokens is None else tokens:
            kind = token.type
            if kind == "LPAR":
                if (depth := depth + 1) > MAX_NESTING:
                    raise token.error(
                        f"Parentheses nest more than {MAX_NESTING} deep. Write this more simply."
                    )
            elif kind == "RPAR":
                depth -= 1
            elif kind in unreserved and kind not in parser.choices() and "NAME" in parser.choices():
                token.type = "NAME"
            feed(token)
            previous = token
        token = end
        return feed(end, True)
    except UnexpectedToken as error:
        raise syntax_error(previous, token, error.expected, depth + (token.type == "RPAR")) from None
