"""The colours of classes. All are dark enough for text, and the first two differ without colour vision."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treerules.export.report.shapes import ACCENT
from treerules.figures_text import percent
from treerules.model.core import RuleModel
from treerules.model.schema import Label, Outcome, ScoreOutcome, value_text
from treerules.model.scores import ratio

_COLOURS = (ACCENT, "#c2500f", "#14795a", "#8b46a8", "#8a6d00", "#0e7c94", "#b8336a", "#5d6f1a", "#7a4a32")
_OTHER = "#6b7280"
_MAX_SEGMENTS = 8


@dataclass(frozen=True)
class Segment:
    """One class's part of a bar."""

    share: float
    colour: str
    text: str


def _colour(index: int) -> str:
    if index < len(_COLOURS):
        return _COLOURS[index]
    # Steps of the golden ratio keep any run of hues well apart.
    channels = colorsys.hls_to_rgb(index * 0.618 % 1, (0.24, 0.4)[index % 2], 0.6)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


class Palette:
    def __init__(self, model: RuleModel, classes: Sequence[Label], positive: Label | None) -> None:
        values = [0.0, *np.nan_to_num(model.outcomes).tolist()] if model.schema.is_regression else [0.0]
        self._low, self._span = min(values), max(values) - min(values)
        ordered = sorted(classes, key=lambda label: label == positive)
        self.colours = {value_text(label): _colour(index) for index, label in enumerate(ordered)}

    def colour(self, outcome: Outcome | ScoreOutcome) -> str:
        return self.colours.get(value_text(outcome), _OTHER) if self.colours else ACCENT

    def magnitude(self, outcome: float) -> float:
        """In regression, the length of an outcome's bar, from 0 to 1."""
        return ratio(outcome - self._low, self._span) or 0.0

    def bar(self, classes: Sequence[Label], counts: Sequence[float]) -> list[Segment]:
        """The largest classes, in the order of `classes`. Empty in regression, or with no rows."""
        total = sum(counts)
        present = [place for place in range(len(classes)) if counts[place] > 0]
        largest = sorted(sorted(present, key=lambda place: -counts[place])[:_MAX_SEGMENTS])
        shares = [(classes[place], counts[place] / total) for place in largest]
        return [
            Segment(share, self.colour(label), f"{value_text(label)} {percent(share)}")
            for label, share in shares
        ]
