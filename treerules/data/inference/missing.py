"""Values that the user declares missing, and values that may not be what they seem."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treerules.data.options import ReadOptions, listed
from treerules.data.origin import Cell, Origin, quoted, some
from treerules.errors import TreerulesError, closest
from treerules.feedback import note, option
from treerules.model.schema import Floats, Kind, Outcome, value_text

# A value is taken for a code only if this many rows hold it.
_FEWEST_CODES = 3
_CODE = re.compile(r"-?9{2,}(\.9+)?|-(1|9|[1-9]00+|8{2,}|7{2,})")


class DeclaredCodes:
    """The option `missing`, and the codes that a file declares, sorted by the columns of one table."""

    def __init__(self, options: ReadOptions, origin: Origin) -> None:
        self._origin = origin
        self._everywhere: list[str] = []
        self._by_position: dict[int | None, list[str]] = {}
        if isinstance(options.missing, Mapping):
            for name, codes in options.missing.items():
                self._by_position.setdefault(origin.position(name), []).extend(map(_text, listed(codes)))
        else:
            for code in listed(options.missing):
                self._add(_text(code))

    def _add(self, text: str) -> None:
        for sign in re.finditer("=", text):
            name = text[: sign.start()]
            if (position := self._origin.find(name)) is not None:
                self._by_position.setdefault(position, []).append(text[sign.end() :])
                return
        name, sign_found, _ = text.partition("=")
        if sign_found and (meant := closest(name, self._origin.names)):
            raise TreerulesError(f'{option("missing", text)} names no column. Did you mean "{meant}"?')
        self._everywhere.append(text)

    def texts(self, name: str) -> list[str]:
        """A column's codes, as they were typed."""
        own = self._by_position.get(self._origin.find(name), []) if self._by_position else []
        return [text for text in dict.fromkeys([*self._everywhere, *own]) if text]

    def typed(self, name: str, kind: Kind) -> tuple[Outcome, ...]:
        """A column's codes: numbers in a column of numbers, where they are such, and otherwise text."""
        declared = self._origin.missing_codes.get(name, ())
        labels: Mapping[Any, str] = self._origin.value_labels.get(name, {}) if kind is Kind.TEXT else {}
        texts = [*self.texts(name), *(labels.get(code) or _text(code) for code in declared)]
        return tuple(dict.fromkeys(_typed(text, kind) for text in sorted(filter(None, texts))))


def _text(code: object) -> str:
    code = code.item() if isinstance(code, np.generic) else code
    return "" if code is None or code != code else value_text(code)  # type: ignore[arg-type]


def _typed(text: str, kind: Kind) -> Outcome:
    if kind in (Kind.NUMBER, Kind.INTEGER) and re.fullmatch(
        r"[-+]?(\d*[.,]?\d+(e[-+]?\d+)?|inf)", text, re.I
    ):
        number = float(text.replace(",", "."))
        if kind is Kind.NUMBER:
            return number
        if number.is_integer():
            return int(text) if text.lstrip("+-").isdecimal() else int(number)
    return text


def point_out_words(cells: Sequence[Cell]) -> None:
    """Say where text such as "?" became a category. There is one cell for each column that has some."""
    for word in dict.fromkeys(cell.text for cell in cells):
        first, *others = (cell for cell in cells if cell.text == word)
        also = f" (also in {some([quoted(cell.column) for cell in others])})" if others else ""
        note(f"{first}{also}. It was read as a category. If it means missing, add {option('missing', word)}.")


def outline(values: Floats) -> Floats:
    """The few of a column's values that show whether an extreme one is a code: see `_suspect`."""
    if not len(values):
        return values
    head, parts = values[:1000], []
    for reduce in (np.fmin.reduce, np.fmax.reduce):
        extreme = float(reduce(values))
        head, n_copies = head[head != extreme], 1
        if looks_like_code(extreme):
            others = values[values != extreme]
            n_copies = min(len(values) - len(others), _FEWEST_CODES)
            parts.append([reduce(others, initial=np.nan)])
        parts.append([extreme] * n_copies)
    return np.concatenate([head, *parts])


def looks_like_code(value: float) -> bool:
    return _CODE.fullmatch(value_text(value)) is not None


def refuse_code_in_target(name: str, values: Floats) -> None:
    """Stop if a number target's outline shows a code for "missing", which every mean would take in."""
    if (code := _suspect(values)) is not None:
        text = value_text(code)
        raise TreerulesError(
            f"{text} is repeated in the target {quoted(name)}, far from the other values. Add "
            f'{option("missing", f"{name}={text}")} if it is a code for "missing", '
            f"or {option('keep', [name])} if it is a true value."
        )


def point_out_numbers(outlines: Mapping[str, Floats], *, written: bool) -> None:
    """Say where a round number, far from all the others, is repeated as a code for "missing" would be."""
    suspects: dict[float, list[str]] = {}
    for name, values in outlines.items():
        if written and _like_day_numbers(values):
            note(
                f'Column "{name}" was read as numbers, but looks like dates that a spreadsheet saved as '
                "serial numbers. If so, format it as dates and save the file again."
            )
        if (code := _suspect(values)) is not None:
            suspects.setdefault(code, []).append(name)
    for code, names in suspects.items():
        text = value_text(code)
        remedy = option("missing", text if len(names) > 1 else f"{names[0]}={text}")
        note(
            f"{text} is repeated in {some(list(map(quoted, names)))}, far from the other values. "
            f'It was read as a number. If it is a code for "missing", add {remedy}.'
        )


def _like_day_numbers(values: Floats) -> bool:
    """Whether all are among Excel's numbers for the days of 2000 to 2039, and are not round amounts."""
    values = values[~np.isnan(values)]
    return len(values) >= 10 and 36_526 <= values.min() < values.max() <= 51_135 and bool((values % 5).any())


def _suspect(values: Floats) -> float | None:
    if len(values) < _FEWEST_CODES:
        return None
    for extreme in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        if not looks_like_code(extreme):
            continue
        others = np.unique(values[np.isfinite(values) & (values != extreme)])
        if np.count_nonzero(values == extreme) < _FEWEST_CODES or len(others) < 5:
            continue
        gap = np.abs(others - extreme).min()
        lone_negative = extreme < 0 <= others[0] and gap > 3 * np.median(np.diff(others))
        if lone_negative or gap > (others[-1] - others[0]) / 2:
            return extreme
    return None
