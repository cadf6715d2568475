"""A pipeline's steps, and the columns that its last one's features come from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.pipeline import Pipeline

from treerules.errors import TreerulesError
from treerules.model.schema import Column, Kind, Schema
from treerules.model.table import Table
from treerules.read.scikit.columns import as_boolean, labels_column, source_column
from treerules.read.scikit.features import Feature, is_passthrough, trace
from treerules.read.scikit.splits import by_source


class UserData(Protocol):
    def read(self, columns: Sequence[Column], schema: Schema) -> Table:
        """These columns of the schema."""

    def booleans(self, schema: Schema) -> set[str]:
        """The names of the columns that hold true and false."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """What an estimator is given.

    Attributes:
        columns: By position among the estimator's inputs.
        features: Those that its last step tests.
        table: The user's rows, if there are any, whose columns at the positions `single` are 32-bit floats.
    """

    schema: Schema
    columns: dict[int, Column]
    features: list[Feature]
    n_inputs: int
    table: Table | None
    single: set[int]

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        follow: Callable[[list[Feature]], list[Feature]],
        classes: Sequence[Any],
        target: str | None,
        data: UserData | None,
        is_named: bool,
    ) -> "Inputs":
        """`follow` gives the features made of some inputs, which are found by name if `is_named`."""
        features = follow([Feature(position) for position in range(len(names))])
        related = by_source(features)
        # Nothing shows the kind of a column that the pipeline drops. It stays only to hold an array's places.
        kept = sorted(related) if is_named else range(len(names))
        columns = {position: source_column(names[position], related.get(position, [])) for position in kept}
        schema = Schema(tuple(columns.values()), _target(classes, target, [names[at] for at in kept]))
        if data is None:
            return cls(schema, columns, features, len(names), None, set())
        booleans = data.booleans(schema)
        columns = {at: as_boolean(own) if own.name in booleans else own for at, own in columns.items()}
        schema = Schema(tuple(columns.values()), schema.target)
        table = data.read([columns[position] for position in sorted(related)], schema)
        single = {position for position in related if table[names[position]].dtype == np.float32}
        features = follow([Feature(at, single=at in single) for at in range(len(names))])
        return cls(schema, columns, features, len(names), table, single)


def steps_of(estimator: Any) -> list[Any]:
    """The transformers in order, then what predicts."""
    steps, pending = [], [estimator]
    while pending:
        if isinstance(step := pending.pop(), Pipeline):
            pending += [inner for _, inner in reversed(step.steps)]
        elif not (pending and is_passthrough(step) and not hasattr(step, "n_features_in_")):
            steps.append(step)
    return steps


def traced(transformers: Sequence[Any], features: list[Feature]) -> list[Feature]:
    for transformer in transformers:
        features = trace(transformer, features)
    return features


def width_of(first: Any) -> int:
    """How many columns a pipeline's first step takes."""
    if not hasattr(first, "n_features_in_"):
        trace(first, [])
        raise TreerulesError(
            f"The {type(first).__name__} is not fitted. Call the pipeline's fit method first."
        )
    return int(first.n_features_in_)


def input_names(n_columns: int, given: Sequence[str] | None) -> list[str]:
    names = [f"x{position}" for position in range(n_columns)] if given is None else [*map(str, given)]
    if not len(names) == len({*names} - {""}) == n_columns:
        raise TreerulesError(f"feature_names must be {n_columns} different names, one for each column.")
    return names


def _target(classes: Sequence[Any], name: str | None, columns: Sequence[str]) -> Column:
    if name in columns:
        raise TreerulesError(f'"{name}" is one of the inputs. Give the target another name.')
    name = name or "target"
    while name in columns:
        name += "_"
    if not len(classes):
        return Column(name, Kind.NUMBER)
    target = labels_column(name, classes)
    if target is None or "" in target.categories:
        raise TreerulesError("Cannot import these classes: they must be text, whole numbers or booleans.")
    return target
