"""Running the Python and ONNX exports, and models that are hard for them."""

from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime

from tests.random_models import as_table
from treerules.export.code.python import to_python
from treerules.export.onnx import to_onnx
from treerules.export.onnx.feed import to_onnx_feed
from treerules.model.conditions import Interval, Members
from treerules.model.core import RuleModel
from treerules.model.predictor import positions
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema
from treerules.model.tree import Node, Tree
from treerules.read.rule_text import parse_rules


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


def chain(depth, *, left=False):
    """A tree of this depth, which leans to one side."""
    nodes = []
    for level in range(depth):
        leaf, rest = 2 * level + 1, 2 * level + 2
        children, cut = ((rest, leaf), depth - level) if left else ((leaf, rest), level)
        nodes += [Node(0, [1], 0, children, float(cut), int(not left)), Node(level / 10, [1])]
    schema = Schema((Column("x", Kind.NUMBER),), Column("y", Kind.NUMBER))
    return RuleModel(schema, Tree.from_nodes([*nodes, Node(-1, [1])]))


def wide_tree(n_leaves):
    """A balanced tree, which tests another column at each level."""
    tests = [
        Node(0, [1, 1], (node + 1).bit_length() - 1, (2 * node + 1, 2 * node + 2), 0.1, node % 2)
        for node in range(n_leaves - 1)
    ]
    leaves = [Node(leaf % 2, [1, leaf]) for leaf in range(n_leaves)]
    columns = tuple(Column(f"x{level}", Kind.NUMBER) for level in range(n_leaves.bit_length()))
    return RuleModel(Schema(columns, Column("y", Kind.INTEGER, (10, 20))), Tree.from_nodes(tests + leaves))


def edge_models():
    text, flag = Column("t", Kind.TEXT, ("a", "b")), Column("f", Kind.BOOLEAN, (False, True))
    one_class = Schema((text, flag), Column('"""', Kind.TEXT, ("only",)))
    names = [
        "µ",
        "μ",
        "age (years)",
        "age-years",
        "if",
        "nan",
        "1",
        "²",
        "l",
        "\n",
        "rule_id",
        "treerules/Cast_2",
    ]
    awkward = Schema(tuple(Column(name, Kind.NUMBER) for name in names), Column("y", Kind.NUMBER))
    each = [Rule(count, ((Interval(name, high=0.0),),), count / 10) for count, name in enumerate(names, 1)]
    idle = [
        Rule(1, ((Interval("if", high=0.0), Interval("if", low=1.0)),), 1.0),
        Rule(2, ((Interval("nan", missing=True), Interval("l", low=1.0)), (Interval("µ", high=-2.0),)), 2.0),
        Rule(3, ((),), 3.0),
    ]
    sets = [
        Rule(1, ((Members("t", frozenset()),),), "only"),
        Rule(2, ((Members("t", frozenset({"never seen"})),),), "refer"),
        Rule(3, ((Members("f", frozenset({True})),),), 1),
        Rule(4, ((Members("f", frozenset({True})),),), True),
        Rule(5, ((Members("t", frozenset(), True, True),),), "only"),
    ]
    return [
        RuleModel(one_class, Tree.from_nodes([Node(0, [3])])),
        RuleModel(one_class, (*sets, else_rule("only"))),
        RuleModel(awkward, (else_rule(0.1),)),
        RuleModel(awkward, (*each, else_rule(526225.988222))),
        RuleModel(awkward, (*idle, else_rule(0.0))),
        parse_rules("IF x > 1 THEN y = 1\nIF x <= 1 THEN y = 2\nIF x IS MISSING OR z > 0 THEN y = 3"),
    ]
