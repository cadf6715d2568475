"""Rule text to a model."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from treerules.errors import TreerulesError
from treerules.model.conditions import Alternative
from treerules.model.core import RuleModel
from treerules.model.limits import MAX_TEXT_BYTES, too_large
from treerules.model.notation import FORMAT_VERSION, READABLE_VERSIONS, REMARK, Spelling
from treerules.model.schema import Schema
from treerules.read.language.assembly import assemble, joined
from treerules.read.language.header import Header
from treerules.read.language.lowering import Lowering
from treerules.read.language.parser import parse
from treerules.read.language.syntax import ParsedRule, SourceText, Statement, Token

_VERSION = re.compile(r"^[^\S\n]*+format[^\S\n]++([0-9][0-9.]*)", re.IGNORECASE | re.MULTILINE)
_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")


def parse_rules(text: str, source: str = "rules") -> RuleModel:
    """The model that `text` spells. Errors call the text `source`."""
    if len(text) > MAX_TEXT_BYTES:
        raise too_large(source, MAX_TEXT_BYTES)
    file = SourceText(source, text)
    statements = parse_statements(file)
    drafts = [statement for statement in statements if isinstance(statement, ParsedRule)]
    if not drafts:
        raise TreerulesError(
            f'{source} holds no rule. Write one, such as: IF age < 18 THEN decision = "decline"'
        )
    note = _attach_comments(file, statements)
    return assemble(Header(statements), drafts, file.nodes.values(), note)


def parse_statements(source: SourceText) -> list[Statement]:
    # A newer format may have syntax that this one lacks, so its number is looked at first.
    if (version := _VERSION.search(source.plain)) and version[1] not in map(str, READABLE_VERSIONS):
        raise source.error(
            version.start(1),
            f"This is format version {version[1][:20]}, and this treerules reads up to {FORMAT_VERSION}. "
            "Upgrade treerules to read a newer file.",
        )
    statements: list[Statement] = parse(source, "file")
    return statements


def parse_condition(text: str, schema: Schema, source: str = "the condition") -> tuple[Alternative, ...]:
    """What may stand between `IF` and `THEN`, on the columns of `schema`. No stand-in applies."""
    typed = SourceText(source, text)
    node = parse(typed, "condition")
    return tuple(Lowering(schema, dict.fromkeys(typed.nodes.values()), Spelling()).meaning[node])


def _attach_comments(source: SourceText, statements: Sequence[Statement]) -> str:
    """Give each rule the comments above it and beside it. Return the rest, as the model's note."""
    starts = [statement.start.at for statement in statements]
    comments = [comment for comment in source.comments if not comment.text.startswith(REMARK)]
    n_titles = _count_titles(source, comments, starts[0])
    model_note: list[str] = []
    for position, comment in enumerate(comments):
        following = bisect_right(starts, comment.at)
        owner = statements[following] if following < len(statements) and position >= n_titles else None
        if following and _belongs_to(comment, statements[following - 1]):
            owner = statements[following - 1]
        notes = owner.notes if isinstance(owner, ParsedRule) else model_note
        notes.append(comment.text[1:].removeprefix(" "))
    return joined(model_note)


def _count_titles(source: SourceText, comments: Sequence[Token], first_statement: int) -> int:
    """How many comments at the top of the file a blank line sets apart from what follows."""
    gaps = [gap.start() for gap in _BLANK_LINE.finditer(source.plain, 0, first_statement)]
    return sum(comment.at < gaps[-1] for comment in comments) if gaps else 0


def _belongs_to(comment: Token, statement: Statement) -> bool:
    """Whether a comment is inside the statement that began before it, or at the end of one of its lines."""
    plain = comment.source.plain
    inside = isinstance(statement, ParsedRule) and comment.at < statement.outcome.at
    return inside or bool(plain[plain.rfind("\n", 0, comment.at) + 1 : comment.at].strip())
