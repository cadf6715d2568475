"""Models from files, text and scikit-learn."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from treerules.api.model import Model
from treerules.model.schema import Column, Schema
from treerules.model.table import Table


def load(path: str | os.PathLike[str], *, encoding: str | None = None) -> Model:
    """Read a `.json`, `.rules` or `.xlsx` model. `encoding` is that of rule text which is not UTF-8."""
    from treerules.read.files import load

    return Model.of(load(path, encoding))


def parse_rules(text: str) -> Model:
    """Read rule text, with or without a header."""
    from treerules.read.rule_text import parse_rules

    return Model.of(parse_rules(text))


def from_sklearn(
    estimator: Any,
    data: Any = None,
    *,
    tidy: bool = False,
    target: str | None = None,
    feature_names: Sequence[str] | None = None,
) -> Model:
    """A fitted scikit-learn tree, or a pipeline that ends in one. `tidy` rounds thresholds on `data`."""
    from treerules.read.scikit import from_sklearn

    rows = None if data is None else _GivenData(data)
    return Model.of(from_sklearn(estimator, rows, tidy=tidy, target=target, feature_names=feature_names))


@dataclass(frozen=True)
class _GivenData:
    data: Any

    def read(self, columns: Sequence[Column], schema: Schema) -> Table:
        from treerules.data.scoring import read_inputs

        return read_inputs(self.data, columns, schema=schema)

    def booleans(self, schema: Schema) -> set[str]:
        from treerules.data.scoring import boolean_columns

        return boolean_columns(self.data, schema)
