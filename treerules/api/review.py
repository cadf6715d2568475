"""Questions about a model. Each answer prints as the command does, and has `to_dict()`."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from treerules.api.docstrings import documented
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


@documented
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
    """Measure a model on rows that hold the actual outcomes.

    Args:
        model: A model, or the path of a `.json`, `.rules` or `.xlsx` file.
        data: The rows: a path, pattern or database URL, or a table in memory.
        target: The column of actual outcomes, if the model calls it otherwise.
        weight: The column that says how many rows each row stands for.
        positive: Of two classes, the one whose rate is the risk. By default as in training, or the rarer.
        cutoff: Let rules predict that class from this rate of it on, and not by majority.
        **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

    Returns:
        The `scores`, each rule's figures in `to_dict()`, and the `recounted` model. `save` writes a report.

    Example:
        >>> rules = treerules.parse_rules('IF late_payments > 2 THEN status="default" ELSE status="repaid"')
        >>> round(treerules.evaluate(rules, "examples/loans.csv").scores.accuracy, 2)
        0.85
    """
    from treerules.review.evaluate import evaluate

    options = read_options(reading)
    return evaluate(
        _model(model), data, target=target, weight=weight, positive=positive, cutoff=cutoff, options=options
    )


@documented
def verify(
    model: ModelOrPath,
    data: Any = None,
    *,
    files: Sequence[str | os.PathLike[str]] = (),
    db: str | None = None,
    table: str | None = None,
    deployed: str | None = None,
    typed: bool = False,
    prefix: str = "",
    columns: Mapping[str, str] | None = None,
    **reading: Any,
) -> "Verification":
    """Run a model's exports, and compare each answer with the model's own.

    Args:
        model: A model, or the path of a `.json`, `.rules` or `.xlsx` file.
        data: Rows to run them on, beside those built at every boundary of the rules.
        files: Exported `.sql`, `.py`, `.js` or `.onnx` files to run in place of fresh exports.
        db: The URL of the engine for SQL, in place of SQLite and DuckDB.
        table: With `db`, a real table on whose types and rows the SQL is checked. Nothing is written.
            With a URL as `data`, the table to read.
        deployed: With `db`, a view or table whose stored predictions are compared with the model's.
        typed: Run the SQL for known types: those of `table`, or else the natural ones.
        prefix: What the names of the stored outputs begin with.
        columns: The table's name for each column that the model calls otherwise.
        **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

    Returns:
        `ok` if every export agrees, and in `checks` each one's first difference.

    Example:
        >>> rules = treerules.parse_rules('IF late_payments > 2 THEN status="default" ELSE status="repaid"')
        >>> treerules.verify(rules).ok
        True
    """
    from treerules.review.verify import verify

    return verify(
        _model(model),
        data,
        files=files,
        db=db,
        table=table,
        deployed=deployed,
        typed=typed,
        prefix=prefix,
        columns=columns,
        options=read_options(reading),
    )


@documented
def check(model: ModelOrPath, data: Any = None, **reading: Any) -> "Review":
    """Find dead rules, idle conditions, doubtful spellings and rows that no rule decides.

    Args:
        model: A model, or the path of a `.json`, `.rules` or `.xlsx` file.
        data: Rows on which to find rules that never fire. They need no target.
        **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

    Returns:
        `ok` if there are no `problems`, and all the `findings`.

    Example:
        >>> rules = treerules.parse_rules('IF late_payments > 2 THEN status="default" ELSE status="repaid"')
        >>> treerules.check(rules).ok
        True
    """
    from treerules.review.check import check

    return check(_model(model), data, options=read_options(reading))


@documented
def diff(
    old: ModelOrPath,
    new: ModelOrPath,
    data: Any = None,
    *,
    target: str | None = None,
    weight: str | None = None,
    **reading: Any,
) -> "Difference":
    """Find where two models decide differently.

    Args:
        old: A model, or the path of a model file.
        new: The model to compare it with.
        data: Rows on which to count the changes.
        target: The column of actual outcomes, if the model calls it otherwise.
        weight: The column that says how many rows each row stands for.
        **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

    Returns:
        Whether they are `equivalent`, and the `regions` that change. `to_html()` gives a page.

    Example:
        >>> rules = treerules.parse_rules('IF late_payments > 2 THEN status="default" ELSE status="repaid"')
        >>> treerules.diff(rules, rules.simplify()).equivalent
        True
    """
    from treerules.review.diff import diff

    return diff(_model(old), _model(new), data, target=target, weight=weight, options=read_options(reading))
