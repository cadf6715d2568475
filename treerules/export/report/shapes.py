"""What pictures are made of. Text is measured by estimate, since the reader's fonts are unknown."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from treerules.export.rendering import render

INK, SOFT, LINE, WASH, ACCENT = "#1c2430", "#566173", "#b9c2cf", "#f5f7fa", "#2563a8"
TEXT_SIZE, LINE_HEIGHT = 13, 17
_MAX_TIP = 2000
# XML has no way to write these.
_UNWRITABLE = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """The text on one line, with each control character shown as its escape."""
    return _UNWRITABLE.sub(lambda match: ascii(match[0])[1:-1], text)


@cache
def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.02
    if character in " .,:;'|!()[]`\"fijlrtI":
        return 0.33
    return 0.92 if character in "mwMW%@" else 0.72 if character.isupper() else 0.59


def text_width(text: str) -> float:
    return TEXT_SIZE * sum(map(_ems, text))


def wrapped(text: str, width: float, max_lines: int) -> list[str]:
    """Lines that fit `width`, broken at spaces where possible. An ellipsis marks text that is left out."""
    lines: list[str] = []
    rest = visible(text)
    while rest:
        used, end = 0.0, 0
        while end < len(rest) and (used := used + TEXT_SIZE * _ems(rest[end])) <= width:
            end += 1
        if end < len(rest) and len(lines) == max_lines - 1:
            return [*lines, rest[: max(end - 2, 1)] + "…"]
        if end < len(rest) and (space := rest.rfind(" ", 0, end + 1)) > 0:
            joints = [rest.rfind(word, 0, end + len(word)) for word in (" AND ", " OR ")]
            end = next((joint for joint in joints if joint > 0.4 * end), space)
        lines.append(rest[: max(end, 1)])
        rest = rest[max(end, 1) :].lstrip(" ")
    return lines or [""]


@dataclass(frozen=True, slots=True)
class Shape:
    tag: str
    attributes: dict[str, object]
    text: str = ""
    tip: str = ""


@dataclass
class Picture:
    """A canvas. A tall drawing is a stack of these, so that paper can break between any two."""

    width: float
    height: float
    shapes: list[Shape] = field(default_factory=list)

    def _add(self, tag: str, text: str = "", tip: str = "", **attributes: object) -> None:
        kept = {
            name.replace("_", "-"): f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else value
            for name, value in attributes.items()
            if value is not None
        }
        self.shapes.append(Shape(tag, kept, visible(text), visible(tip[:_MAX_TIP])))

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, stroke: str | None = None
    ) -> None:
        self._add("rect", x=x, y=y, width=width, height=height, fill=fill, stroke=stroke, rx=stroke and 5)

    def line(
        self, *points: tuple[float, float], colour: str = LINE, width: float = 1.2, dash: str | None = None
    ) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self._add(
            "polyline", points=path, fill="none", stroke=colour, stroke_width=width, stroke_dasharray=dash
        )

    def dot(self, x: float, y: float, radius: float, colour: str, tip: str = "") -> None:
        self._add("circle", tip=tip, cx=x, cy=y, r=radius, fill=colour)

    def text(
        self,
        x: float,
        y: float,
        lines: Sequence[str],
        colour: str | None = None,
        *,
        anchor: str | None = None,
        bold: bool = False,
        tip: str = "",
    ) -> None:
        """Write `lines` downward from a top edge at `y`. `tip` is the whole text, if they are cut short."""
        weight, tip = "bold" if bold else None, tip if lines[-1].endswith("…") else ""
        for index, line in enumerate(lines):
            baseline = y + index * LINE_HEIGHT + TEXT_SIZE
            self._add("text", line, tip, x=x, y=baseline, fill=colour, text_anchor=anchor, font_weight=weight)


def svg(pictures: Sequence[Picture], label: str = "") -> str:
    """One SVG element with the pictures from top to bottom."""
    tops = [0.0]
    for picture in pictures:
        tops.append(tops[-1] + picture.height)
    return render(
        "report/picture.svg.jinja",
        pictures=list(zip(tops, pictures, strict=False)),
        width=max(picture.width for picture in pictures),
        height=tops[-1],
        label=visible(label),
        size=TEXT_SIZE,
        ink=INK,
    )
