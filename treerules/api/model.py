"""The model as users hold it. Each method imports what it needs, so that reading a model stays quick."""

import os
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from treerules.api.docstrings import documented
from treerules.api.options import is_spark_frame, read_options
from treerules.api.table_types import with_table_types
from treerules.errors import TreerulesError
from treerules.model.core import RuleModel
from treerules.model.schema import Ints, Label
from treerules.model.table import Table

if TYPE_CHECKING:
    import onnx

    from treerules.model.results import Results


@documented
class Model(RuleModel):
    """A tree, a list of rules, a scorecard or an ensemble, from `train`, `load`, `from_model` and others.

    Attributes:
        rules: The deciding rules in order, each with its `number`, `alternatives`, `outcome`, `counts`,
            `note` and `reason`.
        scorecards: Any scores, each with its `name`, `start`, `terms` and `odds`. A term's outcome is points.
        n_rules: How many there are, with terms, counting `ELSE` only where a row can reach it.
        n_conditions: How many conditions a reader meets.
        fingerprint: Twelve hex digits that change with any answer or rule number. Every export has them.
        schema: The `columns` and the `target`, each with its kind and categories.
        tree: The nodes as arrays, or None for a list.
        training: The `options`, `notes`, `curve` and `assessment` of training, or None for typed rules.

    Example:
        >>> model = treerules.train("examples/loans.csv", "status", max_depth=1)
        >>> model.predict({"late_payments": 4}).tolist()
        ['default']
    """

    @classmethod
    def of(cls, model: RuleModel) -> Self:
        """The public form of a model from the packages below."""
        return cls(*(getattr(model, field.name) for field in fields(RuleModel)))

    @property
    def classes(self) -> tuple[Label, ...]:
        """The target's classes, in the order of `predict_proba`."""
        return self.schema.classes

    @property
    def importances(self) -> dict[str, float]:
        """Each column's share of what the model gained in training, largest first."""
        return dict(self.training.importances) if self.training else {}

    @documented
    def predict(self, data: Any, **reading: Any) -> Any:
        """Predict each row.

        Args:
            data: A path, pattern or database URL, a pandas, polars or Arrow table, a 2-D array, a dict of
                columns, or rows as dicts.
            **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

        Returns:
            An array of outcomes. A Spark frame comes back with `prediction`, `rule_id` and any score added.
        """
        return self._answer(data, reading, "predictions")

    @documented
    def predict_proba(self, data: Any, **reading: Any) -> Any:
        """Give each class's probability: by the odds of the row's score, or else the rates of its rule.

        Args:
            data: A path, pattern or database URL, a pandas, polars or Arrow table, a 2-D array, a dict of
                columns, or rows as dicts.
            **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

        Returns:
            One column for each of `classes`; NaN where the rule has no current counts.
        """
        if self.schema.is_regression:
            raise TreerulesError("A regression model has no probabilities. Use predict.")
        return self._answer(data, reading, "probabilities")

    @documented
    def apply(self, data: Any, **reading: Any) -> Any:
        """Find the rule that decides each row.

        Args:
            data: A path, pattern or database URL, a pandas, polars or Arrow table, a 2-D array, a dict of
                columns, or rows as dicts.
            **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

        Returns:
            The rules' numbers. `ELSE` is 0.
        """
        return self._answer(data, reading, "numbers")

    @documented
    def explain(self, data: Any, **reading: Any) -> NDArray[Any]:
        """Say why each row is decided as it is.

        Args:
            data: A path, pattern or database URL, a pandas, polars or Arrow table, a 2-D array, a dict of
                columns, or rows as dicts.
            **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

        Returns:
            The text of each row's rule.
        """
        from treerules.model.predictor import positions
        from treerules.review.reasons import RuleTexts

        table, rules = self._table(data, reading).recoded(self.inputs), RuleTexts(self)
        return np.array(rules.texts, object)[rules.places(table, positions(self, table))]

    @documented
    def scores(self, data: Any, **reading: Any) -> NDArray[Any]:
        """Add up each row's points.

        Args:
            data: A path, pattern or database URL, a pandas, polars or Arrow table, a 2-D array, a dict of
                columns, or rows as dicts.
            **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

        Returns:
            One whole number for each row or, if there are several `scorecards`, a column for each.
            An ensemble gives its raw scores, before any link.
        """
        if not self.scorecards:
            raise TreerulesError(
                "This model has no score. Use predict_proba, or train one with algorithm='points'."
            )
        found = [*self._results(self._table(data, reading)).outputs.values()]
        return np.column_stack(found) if found[1:] else found[0]

    @documented
    def reasons(self, data: Any, n: int = 4, **reading: Any) -> list[list[str]]:
        """Give each row's reasons: every matching rule with its outcome, then the terms that cost it most.

        Args:
            data: A path, pattern or database URL, a pandas, polars or Arrow table, a 2-D array, a dict of
                columns, or rows as dicts.
            n: The most reasons for one row.
            **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

        Returns:
            For each row, the `REASON` of each such rule, or else its conditions.
        """
        from treerules.export.reasons import check_count
        from treerules.review.reasons import ReasonFinder

        check_count(n, "n")
        table = self._table(data, reading)
        return ReasonFinder(self, n).lists(table, self._results(table))

    @documented
    def positions(self, data: Any, **reading: Any) -> Ints:
        """Find where the rule that decides each row stands.

        Args:
            data: A path, pattern or database URL, a pandas, polars or Arrow table, a 2-D array, a dict of
                columns, or rows as dicts.
            **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

        Returns:
            Indices into `rules`.
        """
        from treerules.model.predictor import positions

        return positions(self, self._table(data, reading))

    def _table(self, data: Any, reading: dict[str, Any]) -> Table:
        from treerules.data.scoring import read_inputs

        return read_inputs(data, self.inputs, read_options(reading), schema=self.schema)

    def _results(self, table: Table) -> "Results":
        from treerules.model.results import Results

        return Results.of(self, table)

    def _answer(self, data: Any, reading: dict[str, Any], name: str) -> Any:
        """One property of `Results`."""
        if is_spark_frame(data):
            from treerules.large.spark import predict

            return predict(self, data, probabilities=name == "probabilities")
        return getattr(self._results(self._table(data, reading)), name)

    @documented
    def simplify(
        self, data: Any = None, *, shortest: bool = False, weight: str | None = None, **reading: Any
    ) -> "Model":
        """Rewrite the rules in fewer conditions.

        Args:
            data: Rows to count the new rules on. It implies `shortest`.
            shortest: Save a few more conditions, even if some rules lose their counts.
            weight: The column that says how many rows each row stands for.
            **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

        Returns:
            An ordered list that gives every possible row the same outcome.
        """
        from treerules.model.simplify import simplify

        simple = simplify(self, keep_counts=data is None and not shortest)
        if data is not None:
            from treerules.review.evaluate import evaluate

            simple = evaluate(simple, data, weight=weight, options=read_options(reading)).recounted
        return Model.of(simple)

    @documented
    def with_cutoff(self, cutoff: float, positive: Label | None = None) -> "Model":
        """Set the outcomes by rate, and not by majority.

        Args:
            cutoff: A rule, or a score that has odds, predicts the positive class from this rate of it on.
            positive: Of two classes, the one whose rate is the risk. By default as in training, or the rarer.

        Returns:
            The same conditions and counts with the new outcomes, or the same score with a new cut-off.
        """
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

    @documented
    def to_code(self, language: str, *, reasons: int | None = None) -> str:
        """Write the model as source code with no dependencies.

        Args:
            language: "python" or "javascript".
            reasons: How many its function `reasons` gives. A model with a score or a `REASON` always has one.

        Returns:
            The text of one file.
        """
        from treerules.export.formats import to_code

        return to_code(self, language, reasons)

    @documented
    def to_sql(self, dialect: str | None = None, table: str | None = None, **options: Any) -> str:
        """Write the model as SQL. That for the table which it was trained on uses the table's types.

        Args:
            dialect: duckdb, sqlite, postgres, mysql, spark, clickhouse, trino, bigquery, sqlserver, oracle or
                snowflake. By default that of the database it was trained on, or else duckdb.
            table: The table to read, as `table` or `schema.table`. By default that of training, or `data`.
            **options: `db` is the URL at which to read the table's types, `types` gives them by column, and
                `typed` assumes the natural ones or, if False, none. `form` is select, view, dbt, expression,
                where, update or function. `view` and `function` name those, and `rule` is the number of the
                rule for a WHERE clause. `keep` lists the table's columns to keep, `probabilities`,
                `fingerprint` and a number of `reasons` add columns, and `prefix` begins each output's name.
                `columns` maps the model's names to the table's.

        Returns:
            By default one `SELECT` that keeps the table's columns, and adds `prediction`, `rule_id` and
            any score.
        """
        from treerules.export.sql import to_sql

        return to_sql(self, **with_table_types({"dialect": dialect, "table": table, **options}))

    @documented
    def to_onnx(self, *, matrix: bool = False, all_columns: bool = False) -> "onnx.ModelProto":
        """Write the model as an ONNX graph.

        Args:
            matrix: Take one input with every column in order, and not one for each column.
            all_columns: Give every column an input, even if no rule uses it.

        Returns:
            A graph with the outputs `prediction`, `rule_id`, for classes `probabilities`, and any score.
        """
        from treerules.export.onnx import to_onnx

        return to_onnx(self, matrix=matrix, all_columns=all_columns)

    @documented
    def to_onnx_feed(self, *, matrix: bool = False, all_columns: bool = False) -> str:
        """Write the code that feeds the ONNX graph of the same options.

        Args:
            matrix: Take one input with every column in order, and not one for each column.
            all_columns: Give every column an input, even if no rule uses it.

        Returns:
            The source of a Python module, whose `feed(rows)` builds the graph's inputs.
        """
        from treerules.export.onnx.feed import to_onnx_feed

        return to_onnx_feed(self, matrix=matrix, all_columns=all_columns)

    @documented
    def to_html(self, *, positive: Label | None = None, title: str | None = None) -> str:
        """Write the report.

        Args:
            positive: Of two classes, the one whose rate is the risk. By default as in training, or the rarer.
            title: By default it names the target.

        Returns:
            One page that needs no other file and no network.
        """
        from treerules.export.report import to_html

        return to_html(self, positive=positive, title=title)

    @documented
    def save(self, path: str | os.PathLike[str], *, force: bool = False, **options: Any) -> list[Path]:
        """Write one file, or a folder of the usual six. It writes all or none.

        Args:
            path: A file whose suffix names a format, or a folder that ends with `/`.
            force: Replace a file even if it holds people's work.
            **options: Those of `to_sql`, `to_onnx`, `to_html` and `with_cutoff`. `feed` adds the graph's
                feed.

        Returns:
            The files that were written.
        """
        from treerules.export.formats import output_paths, save_all

        return save_all(self, output_paths(path, self), force=force, **with_table_types(options))

    def __str__(self) -> str:
        from treerules.export.listing import to_listing

        return to_listing(self)

    def __repr__(self) -> str:
        size = f"{len(self.trees):,} trees" if self.link else f"{self.n_rules:,} rules"
        return f"<Model for {self.schema.target.name!r}: {size}>"

    def _repr_html_(self) -> str | None:
        from treerules.export.report import notebook_html

        return None if self.link else notebook_html(self)
