"""Text to tokens, by the grammar's own terminals. Lark's lexer takes several times as long.

A test that was parsed before comes as one token, `SEEN`. That halves the time to read a large tree's rules.
"""

import re
from collections.abc import Iterator

from lark import Lark

from treerules.read.language.syntax import SourceText, Token

# The terminals that are patterns, in the order in which they are tried.
_PATTERNS = (
    "VALUE",
    "_OR_IF",
    "EDITED_FROM",
    "ANY_SPELLING",
    "MISSING_AS",
    "MISSING_CODES",
    "OTHER_AS",
    "YEARS_FROM",
    "DIRECTION",
    "ODDS_OF",
    "_DOUBLING_EVERY",
    "ADD",
    "NAME",
    "COMPARE",
    "EQUALS",
    "COMMENT",
)
_UNKNOWN = "UNKNOWN"
LONGEST_SEEN = 300
# Where the next test probably ends. A wrong guess is harmless: it is not the text of any test.
_NEXT_TEST = re.compile(rf" ([^\n#]{{1,{LONGEST_SEEN}}}?)(?=\s{{1,30}}+(?:AND|THEN)\s)")


class Lexer:
    def __init__(self, grammar: Lark) -> None:
        patterns = {terminal.name: terminal.pattern for terminal in grammar.terminals}
        groups = [f"(?P<{name}>{patterns[name].to_regexp()})" for name in _PATTERNS]
        self._pattern = re.compile(rf"\s*+(?:{'|'.join(groups)}|(?P<{_UNKNOWN}>.))")
        self._fixed = {pattern.value: name for name, pattern in patterns.items() if pattern.type == "str"}

    def tokens(self, source: SourceText, start: int = 0) -> Iterator[Token]:
        """The tokens from `start` on. Comments go to `source.comments`."""
        text, plain, fixed, seen = source.text, source.plain, self._fixed, source.seen
        next_token, end = self._pattern.match, start
        while match := next_token(plain, end):
            kind: str = match.lastgroup  # type: ignore[assignment]
            begin, end = match.span(kind)
            if kind == "NAME" or kind == _UNKNOWN:
                kind = fixed.get(plain[begin:end].upper(), kind)
            elif kind == "COMMENT":
                source.comments.append(Token(kind, text[begin:end], begin, source))
                continue
            yield Token(kind, text[begin:end], begin, source)
            if (kind == "_AND" or kind == "IF") and (test := _NEXT_TEST.match(text, end)) and test[1] in seen:
                yield Token("SEEN", test[1], end + 1, source)
                end = test.end()

    def token_at(self, source: SourceText, start: int) -> Token | None:
        """The next token, for text in which `#` begins no comment."""
        token = next(self.tokens(source, start), None)
        comments, source.comments = source.comments, []
        return comments[0] if comments else token
