"""Tracing each feature that the tree sees back through a pipeline, to the one column that it comes from."""

import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_matrix, csr_matrix
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)

from treerules.errors import TreerulesError

Array = NDArray[Any]
Step = Callable[[Array], Array]

# Stands for every category that an encoder never saw.
UNSEEN = "\0never seen"


@dataclass(frozen=True)
class Feature:
    """One column of a transformer's output.

    Attributes:
        source: The position of the original column.
        steps: What has been done to its values. Until they are encoded, no step changes their order.
        categories: Those of the first encoder, if there was one.
        markers: The values that imputers looked for in the original column, such as NaN or -1.
        fill: What an imputer put in their place, in the original units.
        changed: Whether values are no longer in the original column's units.
        flag: Whether it only says if the value is missing.
        single: Whether it is held in 32-bit floats. This and `sparse` change how a scaler rounds.
        is_code: Whether the tree tests it by sets of values, and not by a threshold.
        has_labels: Whether the library knows its categories by name, from a frame's type.
        is_double: Whether the tree compares it in 64 bits, and not in 32.
        hole: A value that the tree takes for missing, where that is not the same as a value of the column.
        bin: If it says whether a number lies in one bin: the feature that is the bin's number, and that.
    """

    source: int
    steps: tuple[Step, ...] = ()
    categories: tuple[object, ...] | None = None
    markers: tuple[object, ...] = ()
    fill: object = None
    changed: bool = False
    flag: bool = False
    single: bool = False
    sparse: bool = False
    is_code: bool = False
    has_labels: bool = False
    is_double: bool = False
    hole: float | None = None
    bin: "tuple[Feature, int] | None" = None

    def then(self, step: Step, **changes: Any) -> "Feature":
        return replace(self, steps=(*self.steps, step), **changes)

    def coded(self, codes: Mapping[Any, int], unseen: int) -> "Feature":
        """The feature for a tree that tests sets of the `codes` of its values."""

        def encode(values: Array) -> Array:
            return np.array(
                [np.nan if is_null(value) else codes.get(value, unseen) for value in values.tolist()]
            )

        if self.changed and self.categories is None and not self.flag:
            raise TreerulesError(
                "Cannot import a column that is scaled or binned, and then read as categories."
            )
        known = self.categories if self.changed else tuple(codes)
        return self.then(encode, categories=known, changed=True, is_code=True)

    def missing_at(self, marker: float | None) -> "Feature":
        """The feature for a tree that takes this value for missing."""
        if marker is None or not (self.categories is not None or self.flag or self.bin):
            return replace(self, hole=marker)
        return self.then(lambda values: np.where(values.astype(np.float32) == marker, np.nan, values))

    def of(self, values: Array) -> Array:
        """The feature as the tree reads it."""
        flat = values.ravel()
        with np.errstate(all="ignore"):
            for step in self.steps:
                flat = step(flat)
            return flat.astype(np.float64 if self.is_double else np.float32).reshape(values.shape)


def is_nan(value: object) -> bool:
    return isinstance(value, float | np.floating) and bool(np.isnan(value))


def is_null(value: object) -> bool:
    """Whether a value is NaN, None or pandas NA."""
    return value is None or is_nan(value) or type(value).__name__ == "NAType"


def is_passthrough(transformer: Any) -> bool:
    if type(transformer) is FunctionTransformer:
        return transformer.func is None
    return transformer is None or (isinstance(transformer, str) and transformer == "passthrough")


def trace(transformer: Any, features: Sequence[Feature]) -> list[Feature]:
    """The output of a fitted transformer that is given `features`."""
    if is_passthrough(transformer):
        return list(features)
    if isinstance(transformer, SelectorMixin) and type(transformer).transform is SelectorMixin.transform:
        return [*compress(features, transformer.get_support())]
    # A subclass may transform in any way, so only these very classes will do.
    if (follow := _TRANSFORMERS.get(type(transformer))) is None:
        names = ", ".join(kind.__name__ for kind in _TRANSFORMERS)
        raise TreerulesError(
            f"Cannot turn {type(transformer).__name__} into rules on the original columns. Import the tree "
            f"alone, for rules on the transformed columns, or use only: {names} and feature selectors."
        )
    return follow(transformer, features)


def _pipeline(pipeline: Pipeline, features: Sequence[Feature]) -> list[Feature]:
    for _, step in pipeline.steps:
        features = trace(step, features)
    return list(features)


def _by_column(transformer: ColumnTransformer, features: Sequence[Feature]) -> list[Feature]:
    outputs: list[Feature] = []
    for name, part, columns in transformer.transformers_:
        chosen = [features[position] for position in _positions(transformer, columns)]
        if not chosen or (isinstance(part, str) and part == "drop"):
            continue
        made = trace(part, chosen)
        if (weight := (transformer.transformer_weights or {}).get(name)) is not None:
            if weight < 0:
                raise TreerulesError(f'Cannot import the negative transformer_weights of "{name}".')
            made = [feature.then(partial(np.multiply, weight), changed=True) for feature in made]
        outputs += made
    return [replace(feature, sparse=transformer.sparse_output_) for feature in outputs]


def _positions(transformer: ColumnTransformer, columns: Any) -> list[int]:
    """The inputs that names, positions, a mask or a slice stand for. A slice of names includes its end."""
    named = {name: place for place, name in enumerate(getattr(transformer, "feature_names_in_", ()))}
    if isinstance(columns, slice):
        stop = named[columns.stop] + 1 if columns.stop in named else columns.stop
        columns = slice(named.get(columns.start, columns.start), stop, columns.step)
    else:
        columns = [named.get(column, column) for column in np.atleast_1d(np.asarray(columns)).tolist()]
    positions: list[int] = np.arange(transformer.n_features_in_)[columns].tolist()
    return positions


def _bare(transformer: Any, **attributes: object) -> Any:
    """A copy that takes and gives plain arrays, with these attributes changed."""
    bare = copy.copy(transformer)
    vars(bare).pop("feature_names_in_", None)
    vars(bare).update(attributes)
    vars(bare).pop("_sklearn_output_config", None)
    return bare


def _transform(transformer: Any, values: Any) -> Any:
    with config_context(assume_finite=True, transform_output="default"), warnings.catch_warnings():
        # Encoders warn of the unknown category that they are asked about.
        warnings.simplefilter("ignore", UserWarning)
        return transformer.transform(values)


def _scaler(scaler: Any, features: Sequence[Feature]) -> list[Feature]:
    single = all(feature.single for feature in features)
    fitted = {name: value for name, value in vars(scaler).items() if isinstance(value, np.ndarray)}
    fitted.pop("feature_names_in_", None)

    def scale(position: int, values: Array) -> Array:
        own = {name: array[[position]] for name, array in fitted.items() if array.ndim == 1}
        narrow = _bare(scaler, n_features_in_=1, **own)
        column = values.astype(np.float32 if single else np.float64).reshape(-1, 1)
        if features[position].sparse:
            return np.ravel(_transform(narrow, csr_matrix(column)).toarray())
        return np.ravel(_transform(narrow, column))

    return [
        feature.then(partial(scale, position), changed=True, single=single)
        for position, feature in enumerate(features)
    ]


def _discretizer(bins: KBinsDiscretizer, features: Sequence[Feature]) -> list[Feature]:
    if any(feature.bin for feature in features):
        raise TreerulesError(
            "Cannot import a column that is put into bins twice. Leave out one of the steps."
        )
    is_single = bins.dtype == np.float32 or (
        bins.dtype is None and all(feature.single for feature in features)
    )

    def number(edges: Array, values: Array) -> Array:
        return (
            np.searchsorted(edges[1:-1], values.astype(np.float32 if is_single else np.float64), "right")
            * 1.0
        )

    numbered = [
        feature.then(partial(number, edges), changed=True, single=is_single)
        for feature, edges in zip(features, bins.bin_edges_, strict=True)
    ]
    if bins.encode == "ordinal":
        return numbered
    return [
        feature.then(
            partial(np.equal, bin),
            sparse=bins.encode == "onehot",
            bin=None if feature.categories is not None or feature.flag else (feature, bin),
        )
        for feature, n_bins in zip(numbered, bins.n_bins_, strict=True)
        for bin in range(n_bins)
    ]


def _is_marked(marker: object, values: Array) -> Array:
    """Which values an imputer with these `missing_values` takes for missing."""
    if marker is None:
        return np.array([value is None for value in values]) if values.dtype == object else values != values
    if is_null(marker) and not is_nan(marker) and values.dtype == object:
        return np.array([is_null(value) for value in values])
    return np.asarray(values != values if is_null(marker) else values == marker)


def _marked(transformer: Any, feature: Feature) -> Feature:
    """The feature, having noted what an imputer looks for in it."""
    marker = transformer.missing_values
    if feature.categories is not None or feature.flag:
        return feature
    if feature.steps and not is_null(marker):
        raise TreerulesError(
            f"Cannot import {type(transformer).__name__}(missing_values={marker!r}) after another step "
            "on the same column. Make it the first."
        )
    return replace(feature, markers=(*feature.markers, marker))


def _imputer(imputer: SimpleImputer, features: Sequence[Feature]) -> list[Feature]:
    def fill(value: object, values: Array) -> Array:
        filled = values.astype(object if isinstance(value, str) else values.dtype)
        filled[_is_marked(imputer.missing_values, values)] = value
        return filled

    single = all(feature.single for feature in features)
    # Some versions cast what they fill in, so the imputer is asked.
    row = np.full(
        (1, len(features)), imputer.missing_values, np.promote_types(imputer.statistics_.dtype, float)
    )
    kept = [imputer.keep_empty_features or not is_nan(statistic) for statistic in imputer.statistics_]
    fills = _transform(_bare(imputer, add_indicator=False), row)[0]
    outputs = [
        _marked(imputer, feature).then(
            partial(fill, value), fill=feature.fill if feature.steps else value, single=single
        )
        for feature, value in zip(compress(features, kept), fills, strict=True)
    ]
    return outputs + (_indicator(imputer.indicator_, features) if imputer.add_indicator else [])


def _indicator(indicator: MissingIndicator, features: Sequence[Feature]) -> list[Feature]:
    step = partial(_is_marked, indicator.missing_values)
    return [
        _marked(indicator, features[position]).then(step, changed=True, flag=True)
        for position in indicator.features_
    ]


def _encoder(encoder: Any, features: Sequence[Feature]) -> list[Feature]:
    """Ask the encoder itself about each category, an unknown one, and each way to be missing."""
    if any(feature.changed and feature.categories is None and not feature.flag for feature in features):
        raise TreerulesError(
            f"Cannot import {type(encoder).__name__} after a scaler on the same column. "
            "Encode the column first."
        )
    if any(categories.dtype.kind in "mM" for categories in encoder.categories_):
        raise TreerulesError(f"Cannot import {type(encoder).__name__} on dates. Give it the dates as text.")
    asked = [[*categories.tolist(), UNSEEN, np.nan, None] for categories in encoder.categories_]
    grid = np.full((max(map(len, asked)), len(asked)), UNSEEN, object)
    for position, values in enumerate(asked):
        grid[: len(values), position] = values
    answers, owners = _encoded(encoder, grid)
    rows = [{_key(value): row for row, value in enumerate(values)} for values in asked]

    def encode(output: int, values: Array) -> Array:
        known = rows[owners[output]]
        column = np.ravel(answers[:, [output]].toarray())
        return column[[known.get(_key(value), known[UNSEEN]) for value in values.tolist()]]

    seen = [
        feature.categories if feature.changed else tuple(values[:-3])
        for feature, values in zip(features, asked, strict=True)
    ]
    form = {"single": answers.dtype == np.float32, "sparse": getattr(encoder, "sparse_output", False)}
    return [
        features[owner].then(partial(encode, output), categories=seen[owner], changed=True, **form)
        for output, owner in enumerate(owners)
    ]


def _key(value: object) -> object:
    """The value, or the one NaN that a dict can find again."""
    return np.nan if is_nan(value) else value


def _encoded(encoder: Any, grid: Array) -> tuple[Any, list[int]]:
    """The encoder's output, and the input that each of its columns comes from.

    Rules have an answer for every row, so an encoder that would refuse an unknown category is made to
    give no one-hot column, or the code -1.
    """
    if isinstance(encoder, TargetEncoder):
        answers = _transform(_bare(encoder), grid)
        return csc_matrix(answers), np.repeat(
            range(grid.shape[1]), answers.shape[1] // grid.shape[1]
        ).tolist()
    strict = encoder.handle_unknown == "error"
    if isinstance(encoder, OrdinalEncoder):
        lenient = {"handle_unknown": "use_encoded_value", "unknown_value": -1, "dtype": np.float64}
        bare = _bare(encoder, **(lenient if strict else {}))
        return csc_matrix(_transform(bare, grid)), list(range(grid.shape[1]))
    bare = _bare(
        encoder,
        handle_unknown="ignore" if strict else encoder.handle_unknown,
        sparse_output=True,
        feature_name_combiner=lambda feature, _: str(feature),
    )
    owners = bare.get_feature_names_out([str(position) for position in range(grid.shape[1])])
    return csc_matrix(_transform(bare, grid)), [int(owner) for owner in owners]


_TRANSFORMERS: dict[type, Callable[[Any, Sequence[Feature]], list[Feature]]] = {
    Pipeline: _pipeline,
    ColumnTransformer: _by_column,
    OneHotEncoder: _encoder,
    OrdinalEncoder: _encoder,
    TargetEncoder: _encoder,
    KBinsDiscretizer: _discretizer,
    SimpleImputer: _imputer,
    MissingIndicator: _indicator,
    StandardScaler: _scaler,
    MinMaxScaler: _scaler,
    MaxAbsScaler: _scaler,
    RobustScaler: _scaler,
}
