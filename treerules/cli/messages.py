"""Notes and progress on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any, TextIO, cast

if TYPE_CHECKING:
    from rich.live import Live

# In a log file, progress gets a line at most this often, in seconds.
_LOG_INTERVAL = 3.0


class Messages(logging.Handler):
    """Prints notes. Progress is a spinner on a terminal, and an occasional line anywhere else."""

    def __init__(self) -> None:
        super().__init__()
        self._spinner: Live | None = None
        self._last_line, self._last_text = time.monotonic(), ""

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING:
            self.clear()
            print(f"Note: {text}", file=sys.stderr)
        elif sys.stderr.isatty():
            self._spin(text)
        elif time.monotonic() - self._last_line >= _LOG_INTERVAL and text != self._last_text:
            self._last_line, self._last_text = time.monotonic(), text
            print(text, file=sys.stderr)

    def _spin(self, text: str) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        if self._spinner is None:
            console = Console(stderr=True)
            self._spinner = Live(
                console=console, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._spinner.start()
        self._spinner.update(Spinner("dots", Text(text)), refresh=True)

    def clear(self) -> None:
        if self._spinner is not None:
            self._spinner.stop()
            self._spinner = None

    @contextmanager
    def cleared_by_output(self) -> Iterator[None]:
        """Take the spinner away before any result is printed, and at the end."""
        try:
            with redirect_stdout(cast(TextIO, _Clearing(sys.stdout, self))):
                yield
        finally:
            self.clear()


class _Clearing:
    def __init__(self, stream: TextIO, messages: Messages) -> None:
        self._stream, self._messages = stream, messages

    def write(self, text: str) -> int:
        self._messages.clear()
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
