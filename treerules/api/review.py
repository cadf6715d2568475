"""Questions about a model. Each answer prints as the command does, and has `to_dict()`."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from treerules.api.options import read_options
from treerules.model.core import RuleModel
from treerules.model.schema import Label

if TYPE_CHECKING:
    from treerules.review.check import Review
    from treerules.review.diff import Difference
    from treerules.review.evaluate import Evaluation
    from treerules.review.verify import Verification

ModelOrPath = RuleModel | str | os.PathLike[str]


def _model(model: ModelOrPath) -> RuleModel:
    from treerules.read.files import load

    return model if isinstance(model, RuleModel) else load(model)


def evaluate(
    model: ModelOrPath,
    data: Any,
    *,
    target: str | None = None,
    weight: str | None = None,
    positive: Label | None = None,
    cutoff: float | None = None,
    **reading: Any,
) -> "Evaluation":
    """Measure a model on rows that hold the actual outcomes."""
    from treerules.review.evaluate import evaluate

    options = read_options(reading)
    return evaluate(
        _model(model), data, target=target, weight=weight, positive=positive, cutoff=cutoff, options=options
    )


def verify(
    model: ModelOrPath,
    data: Any = None,
    *,
    files: Sequence[str | os.PathLike[str]] = (),
    db: str | None = None,
    table: str | None = None,
    columns: Mapping[str, str] | None = None,
    **reading: Any,
) -> "Verification":
    """Run the exports, and compare them with the model on rows at every boundary and on `data`."""
    from treerules.review.verify import verify

    return verify(
        _model(model), data, files=files, db=db, table=table, columns=columns, options=read_options(reading)
    )


def check(model: ModelOrPath, data: Any = None, **reading: Any) -> "Review":
    """Find dead rules, idle conditions and gaps; with `data`, rules that never fire."""
    from treerules.review.check import check

    return check(_model(model), data, options=read_options(reading))


def diff(
    old: ModelOrPath,
    new: ModelOrPath,
    data: Any = None,
    *,
    target: str | None = None,
    weight: str | None = None,
    **reading: Any,
) -> "Difference":
    """Where two models decide differently; with `data`, how many rows that moves."""
    from treerules.review.diff import diff

    return diff(_model(old), _model(new), data, target=target, weight=weight, options=read_options(reading))
