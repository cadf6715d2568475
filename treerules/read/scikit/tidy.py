"""Replacing exact thresholds with short decimals that send each row of a table the same way."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from treerules.model.schema import Floats
from treerules.model.table import Table
from treerules.model.thresholds import readable
from treerules.read.scikit.splits import Split

Range = tuple[float, float]
_EVERYTHING = (-math.inf, math.inf)


def tidied(splits: Mapping[int, Split], table: Table) -> dict[int, Split]:
    """The splits with readable thresholds. Thresholds on a path keep their order, so no leaf is lost."""
    names = {split.column.name for split in splits.values() if math.isfinite(split.threshold)}
    distinct = {name: np.unique(table[name][np.isfinite(table[name])]) for name in names}
    whole = {name: bool((values % 1 == 0).all()) for name, values in distinct.items()}
    spans = _spans(splits)
    tidy = {}
    stack: list[tuple[int, np.ndarray, dict[str, Range]]] = [(0, np.arange(table.n_rows), {})]
    while stack:
        node, rows, path = stack.pop()
        if (split := splits.get(node)) is None:
            continue
        name, (first, second) = split.column.name, split.children
        values = table[name][rows]
        paths = path, path
        if math.isfinite(split.threshold) and len(distinct[name]):
            low, high = path.get(name, _EVERYTHING)
            # An imputer's value stays on its side too, so that `MISSING AS` remains true.
            fixed = (
                values if (fill := split.column.missing_as) is None else np.append(values, np.float64(fill))
            )
            below, above = _gap(split.threshold, fixed, distinct[name], whole[name])
            below = max(below, math.nextafter(max(low, spans[first].get(name, (0, low))[1]), math.inf))
            above = min(above, high, spans[second].get(name, (high, 0))[0])
            if below <= split.threshold < above:
                in_whole = whole[name] and below % 1 == 0
                split = replace(
                    split, threshold=readable(np.array([below]), np.array([above]), in_whole).item()
                )
            paths = {**path, name: (low, split.threshold)}, {**path, name: (split.threshold, high)}
        tidy[node] = split
        goes_first = split.goes_first(values)
        stack += [(first, rows[goes_first], paths[0]), (second, rows[~goes_first], paths[1])]
    return tidy


def _gap(threshold: float, values: Floats, distinct: Floats, whole: bool) -> Range:
    """The range that a threshold may move in, among the `values` that reach its node.

    Rows other than the training rows can leave a wide gap with the threshold at one end. The range then
    stays near the threshold, so that new rows are mostly decided as before.
    """
    below, above = _neighbours(threshold, values)
    nearest_below, nearest_above = _neighbours(threshold, distinct)
    reaches = [min(threshold - below, above - threshold), nearest_above - nearest_below]
    reach = max((reach for reach in reaches if math.isfinite(reach)), default=abs(threshold) / 100)
    low, high = threshold - reach, threshold + reach
    if whole:
        low, high = float(math.floor(low)), math.floor(high) + 1.0
    return max(below, low), min(above, high)


def _neighbours(threshold: float, values: Floats) -> Range:
    exact = np.float64(threshold)
    return float(values[values <= exact].max(initial=-np.inf)), float(
        values[values > exact].min(initial=np.inf)
    )


def _spans(splits: Mapping[int, Split]) -> dict[int, dict[str, Range]]:
    """For each node, each column's least and greatest threshold at it or under it."""
    spans: dict[int, dict[str, Range]] = {}
    # scikit-learn numbers children after their parent.
    for node, split in sorted(splits.items(), reverse=True):
        own = {split.column.name: (split.threshold,) * 2} if math.isfinite(split.threshold) else {}
        for child in split.children:
            for name, (least, greatest) in spans.setdefault(child, {}).items():
                known = own.get(name, (least, greatest))
                own[name] = min(known[0], least), max(known[1], greatest)
        spans[node] = own
    return spans
