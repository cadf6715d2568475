"""Text to tokens, by the grammar's own terminals. Lark's lexer takes several times as long."""

import re
from collections.abc import Iterator

from lark import Lark

from treerules.read.language.syntax import Source, Token

# The terminals that are patterns, in the order in which they are tried.
_PATTERNS = (
    "VALUE",
    "_OR_IF",
    "MISSING_AS",
    "MISSING_CODES",
    "OTHER_AS",
    "NAME",
    "COMPARE",
    "EQUALS",
    "COMMENT",
)
UNKNOWN = "UNKNOWN"


class Lexer:
    def __init__(self, grammar: Lark) -> None:
        patterns = {terminal.name: terminal.pattern for terminal in grammar.terminals}
        groups = [f"(?P<{name}>{patterns[name].to_regexp()})" for name in _PATTERNS]
        self._pattern = re.compile(rf"\s*+(?:{'|'.join(groups)}|(?P<{UNKNOWN}>.))")
        self._fixed = {pattern.value: name for name, pattern in patterns.items() if pattern.type == "str"}

    def tokens(self, source: Source, start: int = 0) -> Iterator[Token]:
        """The tokens from `start` on. Comments go to `source.comments`."""
        text, plain, fixed = source.text, source.plain, self._fixed
        for match in iter(self._pattern.scanner(plain, start).match, None):  # type: ignore[attr-defined]
            kind = match.lastgroup
            begin, end = match.span(kind)
            if kind == "COMMENT":
                source.comments.append(Token(kind, text[begin:end], begin, source))
                continue
            if kind == "NAME" or kind == UNKNOWN:
                kind = fixed.get(plain[begin:end].upper(), kind)
            yield Token(kind, text[begin:end], begin, source)

    def token_at(self, source: Source, start: int) -> Token | None:
        """The next token, for text in which `#` begins no comment."""
        token = next(self.tokens(source, start), None)
        comments, source.comments = source.comments, []
        return comments[0] if comments else token
