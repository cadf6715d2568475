"""The error that users see."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_PASSWORD = re.compile(
    r"(\w:/{1,2}[^/:@\s]{0,99}:(?!PASSWORD@)(?=\S{1,999}@)|[?&]\w{0,9}pass\w{0,9}=)(?:\S{1,999}(?=@)|[^&\s]*)"
)


class TreerulesError(ValueError):
    """Base of every error that a user can cause. The message names the cause and the remedy."""

    def __init__(self, message: str) -> None:
        # A URL that was typed in the wrong place is quoted back like any other text.
        super().__init__(_PASSWORD.sub(r"\1***", message))


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` most likely misspells, if there is one."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold(), folded, n=1, cutoff=0.75)
    return folded[matches[0]] if matches else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or else lists the first few."""
    known = list(choices)
    if (match := closest(word, known)) is not None:
        return f'Did you mean "{match}"?'
    more = f" and {len(known) - 12} more" if len(known) > 12 else ""
    return f"Choose from: {', '.join(known[:12])}{more}."
