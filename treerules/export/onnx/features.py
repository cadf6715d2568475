"""A graph's inputs, as the matrix of doubles that its trees test."""

from collections.abc import Mapping, Sequence

import numpy as np

from treerules.errors import TreerulesError
from treerules.export.onnx.graph import ML, Graph
from treerules.export.onnx.messages import pb
from treerules.export.onnx.trees import Ensemble
from treerules.model.schema import Cleaning, Column, Kind
from treerules.model.values import MISSING_WORDS, OTHER_SPACES, coded_values, spellings


class Features:
    """Reads each column once, from its item of `sources`, unless a `matrix` already holds them as tested."""

    def __init__(
        self, graph: Graph, columns: Sequence[Column], sources: Mapping[str, str], matrix: str = ""
    ) -> None:
        self.columns, self._graph, self._matrix = columns, graph, matrix
        self._ordered = {column.name for column in columns if column.kind.is_ordered}
        self._values = {
            column.name: (_without_codes if column.kind.is_ordered else _places)(graph, column, source)
            for column in columns
            if (source := sources.get(column.name)) is not None
        }

    def for_trees(self, ensemble: Ensemble, scores: Mapping[str, str]) -> str:
        """The matrix for an ensemble on `columns` and then on some scores, each of shape [N, 1]."""
        graph, parts = self._graph, [self._matrix] if self._matrix else []
        for feature in [*ensemble.features][len(self.columns) if self._matrix else 0 :]:
            value = scores.get(feature.column) or self._values[feature.column]
            if feature.numbers:
                value = graph.add("Gather", np.array(feature.numbers, np.float64), value)
            elif feature.column not in self._ordered and feature.column not in scores:
                value = graph.add("Cast", value, to=pb.TensorProto.DOUBLE)
            parts.append(value)
        return self._matrix if parts == [self._matrix] else graph.add("Concat", *parts, axis=1)


def _without_codes(graph: Graph, column: Column, value: str) -> str:
    """The value, or NaN where it is a declared missing code."""
    for code in coded_values(column).values():
        is_code = graph.add("Equal", value, np.array(code, np.float64))
        value = graph.add("Where", is_code, np.array(np.nan), value)
    return value


def _places(graph: Graph, column: Column, value: str) -> str:
    """Each category's position; then come the places of one never seen and of a missing value."""
    unseen = len(column.categories)
    is_text = column.kind is Kind.TEXT
    keys = [category if is_text else float(category) for category in column.categories]
    places: dict[object, int] = {key: place for place, key in enumerate(keys)}
    if len(places) < unseen:
        raise TreerulesError(
            f'ONNX takes column "{column.name}" as 64-bit floats, which cannot tell its largest '
            "categories apart. Store the column as text, and train again."
        )
    places |= dict.fromkeys(["" if is_text else np.nan, *coded_values(column).values()], unseen + 1)
    found = graph.add(
        "LabelEncoder",
        value,
        domain=ML,
        keys_tensor=np.array(list(places), object if is_text else np.float64),
        values_tensor=np.array(list(places.values()), np.int64),
        default_tensor=np.array([unseen], np.int64),
    )
    if not may_stop(column):
        return found
    # A graph cannot clean text. It stops where that could matter, by looking past the end of a table.
    is_doubtful = graph.add("RegexFullMatch", value, pattern=_doubtful_text(column))
    is_stopped = graph.add("And", is_doubtful, graph.add("Equal", found, np.array(unseen)))
    place = graph.add("Where", is_stopped, np.array(unseen + 2), found)
    return graph.add("Gather", np.arange(unseen + 2), place, label=f"give_{column.name}_through_feed")


def may_stop(column: Column) -> bool:
    return bool(column.cleaning) or column.is_untyped


def _doubtful_text(column: Column) -> str:
    """A pattern for the texts that are not categories, but may not be new ones either."""
    space = f"[ {OTHER_SPACES}]"
    if column.is_untyped:
        return f"(?i){space}*({'|'.join(map(_escaped, MISSING_WORDS))}){space}*"
    padded = f"(?s){space}.*|.*{space}"
    if column.cleaning is Cleaning.TRIMMED:
        return padded
    return f"{padded}|.*[^ -~].*|(?i:{'|'.join(map(_escaped, spellings(column)))})[.]?"


def _escaped(text: str) -> str:
    return "".join(letter if letter.isalnum() else f"\\x{{{ord(letter):x}}}" for letter in text)
