"""Notes and progress. Both go to the `treerules` logger, which the command line displays."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("treerules")
on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def note(text: str) -> None:
    """Tell the user something that they should know about their data or model."""
    collected = _collected.get()
    if collected is None:
        logger.warning(text)
    elif text not in collected:
        collected.append(text)


def progress(text: str) -> None:
    """Say what long work is doing now. Each message replaces the one before."""
    logger.info(text)


@contextmanager
def collecting_notes(*, show: bool = True) -> Iterator[list[str]]:
    """Gather the notes made inside the block, and pass them on afterwards if `show`."""
    notes: list[str] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)
        for text in notes if show else ():
            note(text)


def option(name: str, value: object = None) -> str:
    """An option as this user would type it: `--max-depth 4` or `max_depth=4`."""
    if not on_command_line.get():
        return name if value is None else f"{name}={value!r}"
    flag = "--" + name.replace("_", "-")
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    plain = all(character.isalnum() or character in "-_.,=/" for character in text)
    return f"{flag} {text}" if plain else f'{flag} "{text}"'
