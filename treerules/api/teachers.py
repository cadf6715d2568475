"""What `extract` learns from: a model that treerules can read, or any object with `predict`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from treerules.api.reading import from_model
from treerules.data.batch import joined
from treerules.data.options import ReadOptions
from treerules.data.scoring import read_inputs, stream_labelled
from treerules.data.sources.files import is_path
from treerules.data.sources.frames import frame_batch
from treerules.data.training import from_arrays
from treerules.errors import TreerulesError
from treerules.learn.extraction import Answers, Teacher, mixed
from treerules.model.core import RuleModel
from treerules.model.ensembles import thresholds_of
from treerules.model.results import Results
from treerules.model.schema import Column, Floats, Ints
from treerules.model.scores import predicted_classes
from treerules.model.table import Dataset, recode


def teacher_of(
    model: Any, data: Any, target: str | None, options: ReadOptions
) -> tuple[Teacher, Floats | None]:
    """The teacher on the rows of `data` and, given the name of their column, the actual outcomes."""
    if not isinstance(model, RuleModel):
        # A booster's own predict gives no classes, so only an estimator is asked if it cannot be read.
        is_askable = hasattr(model, "predict") and not hasattr(model, "dump_model")
        with suppress(*[TreerulesError] * is_askable):
            model = from_model(model)
    if isinstance(model, RuleModel):
        return _of_model(model, data, target, options)
    return _of_object(model, data, target)


def _of_model(
    model: RuleModel, data: Any, target: str | None, options: ReadOptions
) -> tuple[Teacher, Floats | None]:
    model.require_complete()
    column, classes = (
        replace(model.schema.target, name=target or model.schema.target.name),
        model.schema.classes,
    )
    if not model.inputs or (classes and predicted_classes(model, classes).min() < 0):
        raise TreerulesError("This model tests no column, or has outcomes that are no classes. Use simplify.")
    actual = None
    if target is None:
        table = read_inputs(data, model.inputs, options, schema=model.schema).recoded(model.inputs)
    else:
        rows = joined([*stream_labelled(data, model.inputs, column, options=options)])
        table, actual = rows.table.recoded(model.inputs), _as_target(rows, column)

    def ask(donors: Ints) -> Answers:
        results = Results.of(model, mixed(table, donors))
        rates = results.probabilities if classes else None
        return Answers(results.y, None if rates is None or np.isnan(rates).any() else rates)

    return Teacher(table, column, ask, thresholds_of(model)), actual


def _of_object(model: Any, data: Any, target: str | None) -> tuple[Teacher, Floats | None]:
    """It is asked about tables of the user's own kind and types."""
    is_array = isinstance(data, np.ndarray)
    if is_path(data) or not (is_array or hasattr(data, "iloc") or hasattr(data, "to_dicts")):
        raise TreerulesError(
            f"{type(model).__name__} cannot be imported, so it is asked through its predict. "
            "Give the data as that takes it: a pandas or polars frame, or an array."
        )
    if target is not None and (is_array or target not in data.columns):
        raise TreerulesError(f'The data has no column "{target}". Leave out target, or name another.')
    keys = [*range(data.shape[-1])] if is_array else [name for name in data.columns if name != target]
    inputs = data if is_array else data[keys := [*getattr(model, "feature_names_in_", keys)]]
    first = np.asarray(model.predict(inputs))
    is_number = first.dtype.kind == "f" and not hasattr(model, "classes_")
    task = "regression" if is_number else "classification"
    rows = from_arrays(inputs, first, task=task)
    column = replace(rows.target, name=target or rows.schema.output_name("target"))
    places = dict(zip(frame_batch(inputs).origin.names, range(len(keys)), strict=True))
    codes = dict(zip(first.tolist(), rows.y.tolist(), strict=True))
    labels = np.asarray(getattr(model, "classes_", ())).tolist()

    def ask(donors: Ints) -> Answers:
        every = np.tile(donors[0], (len(keys), 1))
        every[[places[own.name] for own in rows.table.columns]] = donors
        table = inputs[every.T, keys] if is_array else _mixed_frame(inputs, every)
        found = np.asarray(model.predict(table))
        if is_number:
            return Answers(found.astype(np.float64))
        y = np.array([codes.get(label, np.nan) for label in found.tolist()])
        if not (hasattr(model, "predict_proba") and {*labels} == codes.keys()):
            return Answers(y)
        return Answers(
            y, np.asarray(model.predict_proba(table))[:, np.argsort([codes[own] for own in labels])]
        )

    actual = None if target is None else _as_target(from_arrays(inputs, data[target], task=task), column)
    return Teacher(rows.table, column, ask), actual


def _mixed_frame(frame: Any, donors: Ints) -> Any:
    pairs = zip(frame.columns, donors, strict=True)
    if hasattr(frame, "iloc"):
        return type(frame)({name: frame[name].iloc[rows].reset_index(drop=True) for name, rows in pairs})
    return type(frame)({name: frame[name].gather(rows) for name, rows in pairs})


def _as_target(rows: Dataset, target: Column) -> Floats:
    values = recode(rows.target, rows.y, target)
    if target.categories and np.all(values == len(target.categories)):
        raise TreerulesError(f"{target.name} holds none of the model's classes. Name the actual outcomes.")
    return values
