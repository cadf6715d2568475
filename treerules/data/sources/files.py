"""Paths, patterns and standard input, as files that can be read more than once."""

import glob
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any, TextIO

from treerules.errors import TreerulesError, closest
from treerules.feedback import option
from treerules.text_encoding import detect_encoding

_SAMPLE_BYTES = 200_000
_GZIP = b"\x1f\x8b"
# How the files of each format begin.
_SIGNATURES = {
    "parquet": rb"PAR1(\x15|\Z)",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "sav": rb"\$FL[23]@",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "sqlite": rb"SQLite format 3\x00",
    "duckdb": rb"(?s).{8}DUCK..\x00\x00",
}
# The same for text, once the zeros of UTF-16 and any byte-order mark are out of the way.
_OPENINGS = {"arff": rb"(?i)(\s*+%[^\r\n]*+)*+\s*@relation\s", "json": rb'\s*(\[\s*)?\{\s*"[^\r\n]*?"\s*:'}
_SUFFIXES = {".parquet": "parquet", ".por": "por", ".arff": "arff", ".jsonl": "json", ".ndjson": "json"}


@dataclass(eq=False)
class File:
    path: Path
    label: str

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The file's bytes, unpacked if it is gzipped."""
        try:
            with self.path.open("rb") as stream:
                yield gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(_GZIP) else stream  # type: ignore[misc]
        except (OSError, EOFError, zlib.error) as error:
            raise TreerulesError(
                f"Cannot read {self.label}: {getattr(error, 'strerror', None) or error}."
            ) from error

    @cached_property
    def format(self) -> str:
        """One of the formats above, or text, by the file's first bytes: names often mislead."""
        with self.binary() as stream:
            start = stream.read(_SAMPLE_BYTES)
        plain = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        found = [name for name, pattern in _SIGNATURES.items() if re.match(pattern, start)]
        found += [name for name, pattern in _OPENINGS.items() if re.match(pattern, plain)]
        return (_SUFFIXES.get(self.path.suffix.lower()) if start else None) or next(iter(found), "text")

    @cached_property
    def _encoding(self) -> str:
        with self.binary() as stream:
            blocks = iter(lambda: stream.read(_SAMPLE_BYTES) + stream.readline(_SAMPLE_BYTES), b"")
            return detect_encoding(blocks, self.label)

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[TextIO]:
        encoding = encoding or self._encoding
        with self.binary() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
            try:
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
            except UnicodeError as error:
                raise TreerulesError(
                    f"{self.label} is not all {encoding} text. Name its {option('encoding')}, "
                    "or save it as UTF-8."
                ) from error


def is_path(data: object) -> bool:
    """Whether the data is given by name: as paths, a pattern or a URL."""
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, os.PathLike) for path in paths) or isinstance(data, str)


def is_url(data: object) -> bool:
    return isinstance(data, str) and re.match(r"\s*[\w+:]{2,}://", data) is not None


def find_files(data: Any) -> list[File]:
    """The files that a path, a list of paths, a pattern or `-` names, in order."""
    if isinstance(data, list | tuple):
        return [file for path in data for file in find_files(path)]
    text = os.fspath(data)
    if text == "-":
        return [_spooled(sys.stdin, "standard input")]
    path = Path(os.path.expanduser(text))
    if os.path.isfile(path):
        return [File(path, path.name)]
    if os.path.isdir(path):
        raise TreerulesError(
            f"{text} is a folder. Name a file, or a pattern in quotes: '{path / '*.parquet'}'."
        )
    if os.path.exists(path):
        return [_spooled(path, text)]
    if matches := sorted(name for name in glob.glob(str(path), recursive=True) if os.path.isfile(name)):
        return [File(Path(name), name) for name in matches]
    if glob.has_magic(text):
        raise TreerulesError(f"No file matches {text}.")
    near = closest(path.name, glob.glob("*", root_dir=path.parent)) if len(text) < 256 else None
    raise TreerulesError(f"There is no file {text[:256]}." + (f' Did you mean "{near}"?' if near else ""))


@lru_cache(maxsize=4)
def _spooled(pipe: Any, label: str) -> File:
    """A pipe's content in a temporary file, kept because a command may read its table twice."""
    try:
        handle, name = tempfile.mkstemp(prefix="treerules-")
        file = File(Path(name), label)
        weakref.finalize(file, file.path.unlink, missing_ok=True)
        with open(handle, "wb") as copy:
            if isinstance(pipe, Path):
                with pipe.open("rb") as stream:
                    shutil.copyfileobj(stream, copy)
            else:
                shutil.copyfileobj(pipe.buffer, copy)
    except OSError as error:
        raise TreerulesError(
            f"Cannot copy {label} to a temporary file: {error.strerror or error}."
        ) from error
    return file
