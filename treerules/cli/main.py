"""The `treerules` program: its commands, its messages and its exit status."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

import typer

from treerules.cli.messages import Messages
from treerules.errors import TreerulesError
from treerules.feedback import logger, on_command_line

# Each is a function of the same name, in a module of the same name.
COMMANDS = (
    "train",
    "show",
    "export",
    "predict",
    "evaluate",
    "gains",
    "verify",
    "simplify",
    "extract",
    "check",
    "diff",
)
# A signal's exit status is this, plus its number.
_SIGNALLED = 128


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"treerules {version('treerules')}")
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def treerules(
        version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
    ) -> None:
        """Grow decision trees, and turn them into IF-THEN rules, Python, SQL and ONNX."""

    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"treerules.cli.{name}"), name))
    return app


@contextmanager
def _showing_messages() -> Iterator[None]:
    handler, level, token = Messages(), logger.level, on_command_line.set(True)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with handler.cleared_by_output():
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        on_command_line.reset(token)


def run(arguments: Sequence[str]) -> int:
    """Run one command line. Status 0 is fine, 1 is a finding, and 2 is bad input."""
    try:
        with _showing_messages():
            build_app()(list(arguments), prog_name="treerules")
    except TreerulesError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except (OSError, MemoryError) as error:
        cause = str(error) or "out of memory"
        print(
            f"Error: the system stopped the command: {cause}. Check free space and memory.", file=sys.stderr
        )
        return 2
    except SystemExit as stop:
        if isinstance(stop.code, int) and stop.code > _SIGNALLED:
            # After a hang-up there is no terminal to write to.
            with suppress(OSError):
                print("Interrupted. No output was left half-written.", file=sys.stderr)
        return stop.code if isinstance(stop.code, int) else 0
    return 0


def _stop(number: int, frame: object) -> None:
    """Leave by an exception, as Ctrl-C does, so that scratch files are removed."""
    raise SystemExit(_SIGNALLED + number)


def main() -> None:
    for name in ("SIGTERM", "SIGHUP"):
        # Under nohup, a hang-up stays ignored.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _stop)
    # Names come in any script, whatever encoding the system assumes for a pipe.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    # Nothing here uses BLAS, whose threads would spin beside the kernels' own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make a million objects and no garbage. Searching them, now and at exit, takes a tenth of a run.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
