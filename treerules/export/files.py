"""Writing outputs whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from treerules.errors import TreerulesError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a scratch path to write, which takes the place of `path` only if the block succeeds."""
    target = path.resolve()
    if target.is_dir():
        raise TreerulesError(f"{path} is a folder. Give the name of a file.")
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            if target.exists():
                shutil.copymode(target, scratch)
            os.replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise TreerulesError(
            f"Cannot write {path}: {error.strerror or error}. Check permissions and free space."
        ) from error


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file before any of them replaces an older one."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(whole_file(path)).write_bytes(content)
