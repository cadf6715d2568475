"""`extract`: a short model that stands in for a large one, and how well it does."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from treerules.api.docstrings import documented
from treerules.api.model import Model
from treerules.api.options import read_options
from treerules.api.teachers import teacher_of
from treerules.data.sources import source_name
from treerules.errors import TreerulesError
from treerules.feedback import collecting_notes, option, progress
from treerules.learn.extraction import Answers, Teacher, lessons, student
from treerules.learn.settings import Settings
from treerules.learn.validation.folds import Observations
from treerules.learn.validation.hashing import input_hashes
from treerules.model.core import RuleModel
from treerules.model.record import CurvePoint, Disagreement, Extraction
from treerules.model.results import Results
from treerules.model.schema import Floats
from treerules.model.scores import finite
from treerules.model.table import Dataset, sums_by
from treerules.review.evaluate import recounted
from treerules.review.tally import Tally

_SIZES = (5, 10, 20, 30, 60)
_FEWEST_ROWS, _HELD_OUT, _N_DISAGREEMENTS = 10, 0.25, 3


@documented
def extract(
    model: Any,
    data: Any,
    algorithm: str = "rules",
    *,
    max_conditions: int = 30,
    target: str | None = None,
    random_state: int | None = None,
    **reading: Any,
) -> Model:
    """Learn a short model that answers as a large one does.

    Args:
        model: A `Model`, whatever `from_model` takes, or any object with `predict`.
        data: Rows like those that it is used on. They need no outcomes.
        algorithm: rules, points, or one that grows a tree, such as cart.
        max_conditions: The most conditions in all.
        target: A column of actual outcomes, to find what the rules lose. They are not learned from.
        random_state: The seed of the holdout, the extra rows and the search; 0 by default.
        **reading: Options for reading a table, such as `missing` and `decimal`, as in `train`.

    Returns:
        The short model. Its `training` has the `extraction`, with the `fidelity`, and a `curve` by size.

    Example:
        >>> large = treerules.train("examples/loans.csv", "status", prune="none")
        >>> treerules.extract(large, "examples/loans.csv", "cart", max_conditions=2).n_rules
        2
    """
    if isinstance(max_conditions, bool) or not isinstance(max_conditions, Integral) or max_conditions < 1:
        raise TreerulesError(
            f"{option('max_conditions')} is a whole number from 1 up, not {max_conditions!r}."
        )
    settings, options = Settings(algorithm=algorithm, random_state=random_state), read_options(reading)
    teacher, actual = teacher_of(model, data, target, options)
    rows, rng = np.arange(teacher.table.n_rows), np.random.default_rng(settings.seed)
    answers = teacher.about(rows)
    real = Dataset(teacher.table, teacher.target, answers.y)
    if len(rows) < _FEWEST_ROWS or not np.isfinite(answers.y).all():
        raise TreerulesError(f"Extracting needs {_FEWEST_ROWS} rows or more, each with a finite prediction.")
    if np.all(answers.y == answers.y[0]):
        raise TreerulesError("The model gives one answer for every row of the data. Give varied rows.")
    # Copies of a row stay together, so that none is both learned from and held out.
    is_held = (
        replace(Observations.of(real, examine=False), groups=input_hashes(real)).holdout(
            _HELD_OUT, settings.seed
        )
        > 0
    )
    held, taught = real.take(is_held), lessons(teacher, rows[~is_held], rng)
    with collecting_notes(show=False):
        trials = {}
        for size in sorted({*_SIZES, max_conditions}):
            progress(f"Trying {size} conditions")
            trials[size] = student(taught, settings, size)
        progress("Learning from all the rows")
        short = _counted(student(lessons(teacher, rows, rng), settings, max_conditions), teacher, answers)
    guesses = {size: Results.of(trial, held.table).y for size, trial in trials.items()}
    curve = tuple(
        CurvePoint(
            trial.n_rules, trial.n_conditions, _score(held, guesses[size]), size, size == max_conditions
        )
        for size, trial in trials.items()
    )
    report = Extraction(len(held.y), _score(held, guesses[max_conditions]), _disagreements(short, real))
    if actual is not None:
        truth = replace(held, y=actual[is_held])
        report = replace(
            report, own_score=_score(truth, guesses[max_conditions]), source_score=_score(truth, held.y)
        )
    assert short.training
    record = replace(
        short.training,
        n_rows=float(len(rows)),
        options={"max_conditions": int(max_conditions), "random_state": settings.seed},
        source=source_name(data, options),
        curve=curve,
        extraction=report,
    )
    return Model.of(replace(short, training=record))


def _counted(model: RuleModel, teacher: Teacher, answers: Answers) -> RuleModel:
    """The model with counts of the real rows alone. The teacher's probabilities divide each among classes."""
    tally, real = Tally(model), Dataset(teacher.table, teacher.target, answers.y)
    if answers.rates is None:
        tally.add(real)
    for place, shares in enumerate(() if answers.rates is None else answers.rates.T):
        tally.add(replace(real, y=np.full(len(shares), float(place)), weights=shares))
    return recounted(model, tally.sample())


def _score(rows: Dataset, predictions: Floats) -> float | None:
    """Accuracy, or R²."""
    with np.errstate(all="ignore"):
        if rows.target.categories:
            return finite(float(np.sum(predictions == rows.y) / np.float64(len(rows.y))))
        return finite(float(1 - np.sum((predictions - rows.y) ** 2) / (len(rows.y) * np.var(rows.y))))


def _disagreements(model: RuleModel, rows: Dataset) -> tuple[Disagreement, ...]:
    results = Results.of(model, rows.table)
    errors = results.y != rows.y if rows.target.categories else np.abs(results.y - rows.y)
    off, sizes = sums_by(results.positions, errors.astype(np.float64)), np.bincount(results.positions)
    worst = np.argsort(-off, kind="stable")[:_N_DISAGREEMENTS]
    return tuple(
        Disagreement(int(model.numbers[at]), int(sizes[at]), float(off[at])) for at in worst if off[at]
    )
