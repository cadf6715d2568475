"""The model as users hold it. Each method imports what it needs, so that reading a model stays quick."""

import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from treerules.api.options import is_spark_frame, read_options
from treerules.errors import TreerulesError
from treerules.model.core import RuleModel
from treerules.model.schema import Ints, Label
from treerules.model.table import Table

if TYPE_CHECKING:
    import onnx


class Model(RuleModel):
    """A tree or an ordered list of rules, from `train`, `load`, `parse_rules` or `from_sklearn`.

    Wherever a method takes `data`, that is a path, a pandas, polars or Arrow table, a 2-D array, a dict
    of columns or a list of rows, and `reading` holds the options for reading it.
    """

    @classmethod
    def of(cls, model: RuleModel) -> Self:
        return cls(*(getattr(model, field.name) for field in fields(RuleModel)))

    @property
    def classes(self) -> tuple[Label, ...]:
        """The target's classes, in the order of `predict_proba`."""
        return self.schema.classes

    @property
    def importances(self) -> dict[str, float]:
        """Each column's share of what the model gained in training, largest first."""
        return dict(self.training.importances) if self.training else {}

    def predict(self, data: Any, **reading: Any) -> Any:
        """Each row's outcome, as an array. A Spark frame comes back with `prediction` and `rule_id` added."""
        return self._look_up(data, reading, lambda: self.outcomes)

    def predict_proba(self, data: Any, **reading: Any) -> Any:
        """The class rates of each row's rule; NaN where the rule has no current counts."""
        if self.schema.is_regression:
            raise TreerulesError("A regression model has no probabilities. Use predict.")
        return self._look_up(data, reading, lambda: self.probabilities, probabilities=True)

    def apply(self, data: Any, **reading: Any) -> Any:
        """The number of the rule that decides each row. `ELSE` is 0."""
        return self._look_up(data, reading, lambda: self.numbers)

    def explain(self, data: Any, **reading: Any) -> NDArray[Any]:
        """The text of the rule that decides each row."""
        from treerules.model.predictor import positions
        from treerules.review.predict import Reasons

        table = self._table(data, reading).recoded(self.inputs)
        return np.array(Reasons(self).column(table, positions(self, table)).to_pylist(), object)

    def positions(self, data: Any, **reading: Any) -> Ints:
        """The index in `rules` of the rule that decides each row."""
        from treerules.model.predictor import positions

        return positions(self, self._table(data, reading))

    def _table(self, data: Any, reading: dict[str, Any]) -> Table:
        from treerules.data.scoring import read_inputs

        return read_inputs(data, self.inputs, read_options(reading), schema=self.schema)

    def _look_up(
        self,
        data: Any,
        reading: dict[str, Any],
        by_rule: Callable[[], NDArray[Any]],
        probabilities: bool = False,
    ) -> Any:
        if is_spark_frame(data):
            from treerules.large.spark import predict

            return predict(self, data, probabilities=probabilities)
        return by_rule().take(self.positions(data, **reading), axis=0)

    def simplify(
        self, data: Any = None, *, shortest: bool = False, weight: str | None = None, **reading: Any
    ) -> "Model":
        """The same decisions on every possible row, in fewer conditions.

        Args:
            data: Rows to count the new rules on. It implies `shortest`.
            shortest: Save a few more conditions, even if some rules lose their counts.
        """
        from treerules.model.simplify import simplify

        simple = simplify(self, keep_counts=data is None and not shortest)
        if data is not None:
            from treerules.review.evaluate import evaluate

            simple = evaluate(simple, data, weight=weight, options=read_options(reading)).recounted
        return Model.of(simple)

    def with_cutoff(self, cutoff: float, positive: Label | None = None) -> "Model":
        """Rules that predict the `positive` class (by default the rarer) from this rate of it on."""
        from treerules.model.risk import with_risk

        return Model.of(with_risk(self, positive, cutoff))

    def to_rules(self) -> str:
        """Rule text, which `parse_rules` and `load` read back."""
        from treerules.export.rule_text import to_rules

        return to_rules(self)

    def to_json(self) -> str:
        """The text of a model file."""
        from treerules.export.model_json import to_json

        return to_json(self)

    def to_python(self) -> str:
        """A module that needs only the standard library."""
        from treerules.export.code.python import to_python

        return to_python(self)

    def to_code(self, language: str) -> str:
        """Source code with no dependencies, in "python" or "javascript"."""
        from treerules.export.formats import to_code

        return to_code(self, language)

    def to_sql(self, dialect: str = "duckdb", table: str = "data", **options: Any) -> str:
        """One `SELECT`. Options: `form`, `view`, `rule`, `probabilities`, `fingerprint`, `columns`."""
        from treerules.export.sql import to_sql

        return to_sql(self, dialect, table, **options)

    def to_onnx(self, *, matrix: bool = False, all_columns: bool = False) -> "onnx.ModelProto":
        """An ONNX graph, with an input for each column that the rules use."""
        from treerules.export.onnx import to_onnx

        return to_onnx(self, matrix=matrix, all_columns=all_columns)

    def to_onnx_feed(self, *, matrix: bool = False, all_columns: bool = False) -> str:
        """A module whose `feed(rows)` builds the inputs of that graph."""
        from treerules.export.onnx.feed import to_onnx_feed

        return to_onnx_feed(self, matrix=matrix, all_columns=all_columns)

    def to_html(self, *, positive: Label | None = None, title: str | None = None) -> str:
        """The report, as one page."""
        from treerules.export.report import to_html

        return to_html(self, positive=positive, title=title)

    def save(self, path: str | os.PathLike[str], *, force: bool = False, **options: Any) -> list[Path]:
        """Write the format that the suffix names or, for a path that ends with `/`, the usual six files."""
        from treerules.export.formats import output_paths, save_all

        return save_all(self, output_paths(path), force=force, **options)

    def __str__(self) -> str:
        from treerules.export.listing import to_listing

        return to_listing(self)

    def __repr__(self) -> str:
        return f"<Model for {self.schema.target.name!r}: {self.n_rules:,} rules>"

    def _repr_html_(self) -> str:
        from treerules.export.report import notebook_html

        return notebook_html(self)
