"""Models from files, text and scikit-learn."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from treerules.api.model import Model
from treerules.model.schema import Column, Schema
from treerules.model.table import Table


def load(path: str | os.PathLike[str]) -> Model:
    """Read a `.json`, `.rules` or `.xlsx` model."""
    from treerules.read.files import load

    return Model.of(load(path))


def parse_rules(text: str) -> Model:
    """Read rule text, with or without a header."""
    from treerules.read.rule_text import parse_rules

    return Model.of(parse_rules(text))


def from_sklearn(
    estimator: Any, data: Any = None, *, target: str | None = None, feature_names: Sequence[str] | None = None
) -> Model:
    """A fitted scikit-learn tree, or a pipeline that ends in one. With `data`, thresholds are tidied."""
    from treerules.read.scikit import from_sklearn

    rows = None if data is None else partial(_table, data)
    return Model.of(from_sklearn(estimator, rows, target=target, feature_names=feature_names))


def _table(data: Any, columns: Sequence[Column], schema: Schema) -> Table:
    from treerules.data.scoring import read_inputs

    return read_inputs(data, columns, schema=schema)
