"""Telling an untouched export, which may be replaced, from a file that holds someone's work."""

import hashlib
import io
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

BLANK = "0" * 8
_IN_TEXT = re.compile(rb'^(FORMAT .* CHECKSUM ")([0-9a-f]{8})', re.MULTILINE)
# A workbook keeps its checksum among its document properties.
_PROPERTIES = "docProps/custom.xml"


def _digest(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"\n".join(parts)).hexdigest()[: len(BLANK)].encode()


def _sealed(content: bytes) -> bytes:
    blanked = _IN_TEXT.sub(rb"\g<1>" + BLANK.encode(), content, count=1)
    return _IN_TEXT.sub(rb"\g<1>" + _digest(blanked.splitlines()), blanked, count=1)


def sealed_text(text: str) -> str:
    """Rule text with its checksum filled in. Line ends do not count, since version control changes them."""
    return _sealed(text.encode(errors="replace")).decode()


def text_is_untouched(path: Path) -> bool:
    content = path.read_bytes()
    return not content.strip() or (_IN_TEXT.search(content) is not None and _sealed(content) == content)


def _workbook_digest(archive: zipfile.ZipFile) -> bytes:
    parts = (part for part in archive.infolist() if part.filename != _PROPERTIES)
    return _digest(f"{part.filename} {part.file_size} {part.CRC}".encode() for part in parts)


def sealed_workbook(content: bytes) -> bytes:
    """A workbook with its checksum filled in. Saving it in any spreadsheet program breaks the seal."""
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(output, "w") as sealed:
        for part in source.infolist():
            data = source.read(part)
            if part.filename == _PROPERTIES:
                data = data.replace(f">{BLANK}<".encode(), b">" + _workbook_digest(source) + b"<")
            sealed.writestr(zipfile.ZipInfo(part.filename), data, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def workbook_is_untouched(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(_PROPERTIES) as properties:
            return _workbook_digest(archive) in properties.read(10_000)
    except Exception:  # Whatever is wrong with it, it is not as it was written.
        return path.stat().st_size == 0
