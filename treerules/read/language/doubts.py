"""Spellings that can be meant in two ways."""

import re
from collections.abc import Iterable
from unicodedata import is_normalized, normalize

from treerules.errors import TreerulesError
from treerules.model.notation import folded
from treerules.model.schema import Column
from treerules.read.language.literals import is_new, value_of
from treerules.read.language.syntax import Token

# No export ends a fraction with a zero, so this one was typed, and perhaps with a dot between thousands.
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{2}0")


class Doubts:
    """A doubt is an error from format 2 on. An older file, or one with no header, keeps its reading.

    Attributes:
        messages: The doubts of such a file, for `check` and `diff` to report.
    """

    def __init__(self, *, are_errors: bool) -> None:
        self._are_errors = are_errors
        self.messages: list[str] = []

    def add(self, doubt: TreerulesError) -> None:
        if self._are_errors:
            raise doubt
        self.messages.append(str(doubt))

    def look_at(self, column: Column, tokens: Iterable[Token], declared: Column | None) -> None:
        """Look for doubts among the values that a file gives one column. The header lists `declared`."""
        distinct = {token.text: token for token in reversed(list(tokens))}
        values = {value_of(token): token for token in distinct.values() if not token.text.isascii()}
        for token in distinct.values():
            if _THOUSANDS.fullmatch(plain := folded(token.text)):
                readings = f"{plain.rstrip('0').rstrip('.')} or {plain.replace('.', '')}"
                self.add(token.error(f"{token.shown} can mean {readings}. Write the one that you mean."))
        for value, token in values.items():
            if not isinstance(value, str) or is_normalized("NFC", value) or is_new(token):
                continue
            usual = normalize("NFC", value)
            if (usual in values or usual in column.codes) and not (declared and value in declared.codes):
                self.add(
                    token.error(
                        f'{token.shown} looks like "{usual}", but its accents are stored apart, which '
                        "makes it another value. Copy the other spelling here."
                    )
                )
