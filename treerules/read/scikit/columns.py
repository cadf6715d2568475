"""The schema's columns, as far as a fitted pipeline shows them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from treerules.errors import TreerulesError
from treerules.model.schema import Column, Kind, Label
from treerules.read.scikit.features import Feature, is_null


def labels_column(name: str, values: Iterable[Any]) -> Column | None:
    """A column of these categories, if they are all text, all booleans or all whole numbers."""
    labels = [_plain(value) for value in values]
    if all(isinstance(label, str) for label in labels):
        return Column(name, Kind.TEXT, tuple(sorted({*labels})))
    if all(isinstance(label, bool) for label in labels):
        return Column(name, Kind.BOOLEAN, (False, True))
    if all(isinstance(label, int | float) and label % 1 == 0 and abs(label) < 2**63 for label in labels):
        return Column(name, Kind.INTEGER, tuple(sorted({int(label) for label in labels})))
    return None


def source_column(name: str, features: Sequence[Feature]) -> Column:
    """The column that these features come from. It has categories if only encoders read its values."""
    codes: list[Label] = [*{_plain(marker): 0 for marker in _markers(features) if not _is_missing(marker)}]
    named = [value for value in named_values(features) if value not in codes]
    fills = list(dict.fromkeys(_plain(feature.fill) for feature in features if feature.fill is not None))
    column = labels_column(name, named) if named or _encoded(features) else None
    if column and (column.kind is Kind.TEXT or all(_ignores_order(feature) for feature in features)):
        stand_in = next((label for label in column.categories if label in fills), None)
        if column.kind is Kind.TEXT and not (_markers(features) or any(map(_is_missing, _encoded(features)))):
            # To an encoder that never saw a missing value, it is one more unknown category.
            stand_in = "(unknown)"
        return Column(name, column.kind, column.categories, tuple(codes), stand_in)
    if not all(isinstance(value, int | float) for value in [*named, *codes]):
        raise TreerulesError(
            f'Cannot import column "{name}": its categories must be all text, all numbers or all booleans.'
        )
    fill = next((float(value) for value in fills if not isinstance(value, str)), None)
    return Column(name, Kind.NUMBER, missing_codes=tuple(map(float, codes)), missing_as=fill)


def as_boolean(column: Column) -> Column:
    """The column, now that it is known to hold true and false."""
    if column.kind is not Kind.NUMBER or column.missing_codes:
        return column
    return Column(column.name, Kind.BOOLEAN, (False, True))


def named_values(features: Sequence[Feature]) -> list[Any]:
    """The encoders' categories, but for those that mean a missing value."""
    return [_plain(value) for value in _encoded(features) if not _is_missing(value)]


def missing_spellings(features: Sequence[Feature]) -> list[object]:
    """Each value that the pipeline is prepared for and that rules take for missing."""
    spellings = [*_markers(features), *filter(_is_missing, _encoded(features))]
    if not _encoded(features):
        spellings = [np.nan if is_null(value) else value for value in spellings]
    return list({repr(value): value for value in spellings}.values()) or [np.nan]


def _encoded(features: Sequence[Feature]) -> list[object]:
    # The outputs of one encoder share one tuple, which may be long.
    lists = {id(feature.categories): feature.categories or () for feature in features}
    return [value for categories in lists.values() for value in categories]


def _markers(features: Sequence[Feature]) -> list[object]:
    # pandas NA, which cannot be compared, stands for NaN too.
    return [
        np.nan if is_null(marker) and marker is not None else marker
        for feature in features
        for marker in feature.markers
    ]


def _ignores_order(feature: Feature) -> bool:
    return feature.categories is not None or feature.flag


def _is_missing(value: object) -> bool:
    return is_null(value) or value == ""


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
