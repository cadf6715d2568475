"""Running the Python and ONNX exports, and holding their answers against the model's."""

from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime

from tests.random_models import as_table
from treerules.export.onnx_feed import to_onnx_feed
from treerules.export.onnx_graph import to_onnx
from treerules.export.python import to_python
from treerules.model.flow import positions


def module(source):
    names = {}
    exec(compile(source, "generated.py", "exec"), names)
    return SimpleNamespace(**names)


def session(graph):
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def run_python(model, rows):
    code = module(to_python(model))
    answers = [code.predict_many(rows), [code.rule_id(row) for row in rows]]
    return answers if model.schema.is_regression else [*answers, [code.predict_proba(row) for row in rows]]


def run_onnx(model, rows, **options):
    feed = module(to_onnx_feed(model, **options)).feed(rows)
    return [output.tolist() for output in session(to_onnx(model, **options)).run(None, feed)]


def assert_agrees(model, rows, answers):
    found = positions(model, as_table(rows, model.inputs))
    predictions, numbers, *probabilities = answers
    assert numbers == model.numbers[found].tolist()
    # Unlike ==, repr tells 1 from True and from 1.0.
    assert list(map(repr, predictions)) == list(map(repr, model.outcomes[found].tolist()))
    assert len(probabilities) == (not model.schema.is_regression)
    for rates in probabilities:
        np.testing.assert_array_equal(rates, model.probabilities[found])
