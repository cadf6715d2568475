"""How names and values are spelt in rule text and workbook cells. Writers and readers share this."""

import math
import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from treerules.errors import closest
from treerules.model.schema import ScoreOutcome, Value, value_text

FORMAT_VERSION = 2
READABLE_VERSIONS = (1, 2)
# What rules descend from if they were typed from nothing, and so name no fingerprint.
_TYPED = "typed"
MAX_RULE_NUMBER = 2**31 - 1

# Every other keyword is one only where a name cannot stand, so `target` and `rule` are plain names.
RESERVED = frozenset({"IF", "THEN", "ELSE", "AND", "OR", "NOT", "IN", "IS", "BETWEEN", "TRUE", "FALSE"})
# A comment that begins so explains the file, and is nobody's note.
REMARK = "#:"
# Stands for the kind of a column that rules only test for being missing, until someone declares it.
UNTYPED = "unknown"
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

RULES_SHEET, HEADER_SHEET = "Rules", "Columns"
RULE, ROWS, PRECISION, COUNTS, NOTES = HEADINGS = ("Rule", "Rows", "Precision", "Counts", "Notes")

_FOLDS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"), ord(" ")),
    **dict.fromkeys(map(ord, "‐‑‒–−"), ord("-")),
    **dict.fromkeys(map(ord, "\r\v\f\x85\u2028\u2029"), ord("\n")),
    **str.maketrans("、。【】≦≧⩽⩾„＂", ",.[]≤≥≤≥“”"),
}
_NEEDS_ESCAPE = re.compile(r'[\\"“”„＂]')
_NEEDS_ESCAPE_IN_NAME = re.compile(r"\\|｀")


def descent(fingerprint: object) -> str:
    """What edited rules descend from, given what their file says that they were before."""
    return (
        fingerprint if isinstance(fingerprint, str) and re.fullmatch("[0-9a-f]{12}", fingerprint) else _TYPED
    )


def added_headings(names: Iterable[str], scores: Iterable[str]) -> tuple[str, dict[str, str]]:
    """A workbook's heading for reasons, and for each score's points. They give way to columns' `names`."""
    taken = {name.casefold() for name in names}

    def free(heading: str) -> str:
        while heading.casefold() in taken:
            heading += "_"
        return heading

    return free("Reason"), {score: free(f"Add to {name_text(score)}") for score in scores}


def folded(text: str) -> str:
    """Text of the same length, with word processors' and East Asian keyboards' punctuation made plain."""
    return text if text.isascii() and text.isprintable() else text.translate(_FOLDS)


def _visible(text: str) -> str:
    """Text with an escape for each character that cannot be seen."""
    if text.isprintable():
        return text
    letters = {character: "\\" + letter for letter, character in ESCAPES.items()}

    def escape(character: str) -> str:
        code = ord(character)
        return letters.get(character) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")

    return "".join(character if character.isprintable() else escape(character) for character in text)


def backticked(name: str) -> str:
    return "`" + _visible(_NEEDS_ESCAPE_IN_NAME.sub(r"\\\g<0>", name)).replace("`", "``") + "`"


def name_text(name: str) -> str:
    """A column's name: as it is if it is a plain word, or else between backticks."""
    plain = name.isidentifier() and name.isprintable() and folded(name) == name
    return name if plain and name.upper() not in RESERVED else backticked(name)


def literal_text(value: Value | ScoreOutcome) -> str:
    """A value as a rule writes it."""
    if isinstance(value, ScoreOutcome):
        return "SCORE " + value.spelt(name_text(value.name), value_text)
    if isinstance(value, str):
        return '"' + _visible(_NEEDS_ESCAPE.sub(r"\\\g<0>", value)) + '"'
    return "+inf" if value == math.inf else value_text(value)


class Spelling:
    """Finds the known category that an unknown one probably misspells.

    A search reads every known category, so one model gets a fixed amount of searching and no more.
    """

    def __init__(self) -> None:
        self._steps_left = 5_000_000
        self._found: dict[tuple[str, str], str | None] = {}

    def searched(self, column: str, word: str) -> bool:
        return (column, word) in self._found

    def meant(self, column: str, word: str, known: Sequence[object]) -> str | None:
        if not self.searched(column, word) and self._steps_left > 0 and len(word) <= 200:
            # An accent or a full-width letter can be spelt in ways that look alike and compare apart.
            choices = {normalize("NFKC", choice): choice for choice in known if isinstance(choice, str)}
            self._steps_left -= (len(word) + 10) * len(choices)
            match = closest(normalize("NFKC", word), choices)
            self._found[column, word] = None if match is None else choices[match]
        return self._found.get((column, word))
