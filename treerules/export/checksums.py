"""The checksum that model files and code exports carry, which tells an untouched one from someone's work."""

import hashlib
import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from treerules.model.core import RuleModel

BLANK = "0" * 8
# What follows the word "checksum" in every format, whatever its punctuation.
_VALUES = rb"(?P<checksum>[0-9a-f]{8})(?:\W{1,8}(?i:edited.from)\W{1,4}(?P<edited_from>\w+))?"
# A workbook keeps its checksum among its document properties.
_PROPERTIES = "docProps/custom.xml"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Provenance(NamedTuple):
    """What a file that treerules wrote says of itself.

    Attributes:
        is_changed: Whether it differs from what was written.
        edited_from: As in `RuleModel`.
    """

    is_changed: bool = False
    edited_from: str | None = None


def blank_seal(model: RuleModel) -> str:
    """The words that a file holds until `Seal.applied` fills in its checksum."""
    return f"treerules checksum: {BLANK}" + (
        f", edited from {model.edited_from}" if model.edited_from else ""
    )


@dataclass(frozen=True)
class Seal:
    """Where one format keeps its checksum. Line ends do not count, since version control changes them.

    Attributes:
        before, after: Patterns for what stands on either side of it.
        mark: A pattern that shows a file without one to be from treerules.
    """

    before: bytes | None
    after: bytes = b""
    mark: bytes | None = None

    def applied(self, content: bytes) -> bytes:
        """The content with its checksum filled in."""
        found = self._find(content)
        assert found
        head, tail = content[: found.start("checksum")], content[found.end("checksum") :]
        return head + _digest((head + BLANK.encode() + tail).splitlines()) + tail

    def applied_to_text(self, text: str) -> str:
        """The text with its checksum filled in."""
        return self.applied(text.encode(errors="replace")).decode()

    def provenance(self, content: bytes) -> Provenance | None:
        """What the content says of itself, or None if treerules did not write it."""
        content = content.removeprefix(_BYTE_ORDER_MARK)
        if found := self._find(content):
            return Provenance(self.applied(content) != content, _edited_from(found))
        return Provenance() if self.mark and re.search(self.mark, content, re.MULTILINE) else None

    def _find(self, content: bytes) -> re.Match[bytes] | None:
        if self.before is None:
            return None
        return re.search(self.before + _VALUES + self.after, content, re.MULTILINE)


class _WorkbookSeal(Seal):
    """Saving a workbook in any spreadsheet program breaks its seal."""

    def applied(self, content: bytes) -> bytes:
        output = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(output, "w") as sealed:
            for part in source.infolist():
                data = source.read(part)
                if part.filename == _PROPERTIES:
                    data = data.replace(b": " + BLANK.encode(), b": " + _workbook_digest(source))
                sealed.writestr(zipfile.ZipInfo(part.filename), data, zipfile.ZIP_DEFLATED)
        return output.getvalue()

    def provenance(self, content: bytes) -> Provenance | None:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(_PROPERTIES) as properties:
                found = self._find(properties.read(10_000))
                return found and Provenance(
                    found["checksum"] != _workbook_digest(archive), _edited_from(found)
                )
        except Exception:  # Whatever is wrong with it, it is not as it was written.
            return None


RULE_TEXT = Seal(rb'^FORMAT .* CHECKSUM "')
JSON = Seal(rb'^\s*"checksum": ?"', mark=rb'"format": ?"treerules",\s*"version": ?1,')
CODE = Seal(
    rb"^(?:#|--|//) treerules checksum: ",
    mark=rb'\A(?:""".*(?:written by treerules|that treerules wrote)|-- Predicts .* Written by treerules)',
)
ONNX = Seal(rb"treerules checksum: ", rb"\Z", mark=rb"\A\x08.\x12\ttreerules")
WORKBOOK = _WorkbookSeal(rb"treerules checksum(?:: |\W+vt:lpwstr>)")
# Reports and drawings are only read, so they carry no checksum.
PAGE = Seal(None, mark=rb"[Ff]ingerprint(?: of the decision logic:)? (?:<code>|`)?[0-9a-f]{12}\b")


def _edited_from(found: re.Match[bytes]) -> str | None:
    return found["edited_from"].decode() if found["edited_from"] else None


def _digest(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"\n".join(parts)).hexdigest()[: len(BLANK)].encode()


def _workbook_digest(archive: zipfile.ZipFile) -> bytes:
    parts = (part for part in archive.infolist() if part.filename != _PROPERTIES)
    return _digest(f"{part.filename} {part.file_size} {part.CRC}".encode() for part in parts)
