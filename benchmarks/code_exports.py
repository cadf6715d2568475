"""Generated Python against m2cgen's, and matrix ONNX against skl2onnx's, on the same scikit-learn tree.

Needs `pip install m2cgen skl2onnx`.
"""

import argparse
from collections import deque

import m2cgen
import numpy as np
import onnxruntime
import skl2onnx
from harness import header, row, seconds, show_time, synthetic
from sklearn.tree import DecisionTreeClassifier

from treerules.export.code.python import to_python
from treerules.export.onnx import to_onnx
from treerules.model.core import RuleModel
from treerules.read.scikit import from_sklearn


def function(source: str, name: str):
    names: dict = {}
    exec(source, names)
    return names[name]


def runner(graph, x: np.ndarray):
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return lambda: session.run(None, {session.get_inputs()[0].name: x})


def running(n_rows: int) -> None:
    x, y = synthetic(50_000 + n_rows, dtype=np.float64)
    tree = DecisionTreeClassifier(max_leaf_nodes=256, random_state=0).fit(x[:50_000], y[:50_000])
    model, x = from_sklearn(tree), x[50_000:]
    expected = tree.predict(x)

    def compare(work: str, peer: str, ours, theirs, our_labels, their_labels) -> None:
        wrong = [np.count_nonzero(np.asarray(labels) != expected) for labels in (our_labels, their_labels)]
        our_time, their_time = seconds(ours, 5), seconds(theirs, 5)
        times = show_time(our_time), show_time(their_time), f"{our_time / their_time:.2f}"
        row(work, peer, *times, "{} and {}".format(*wrong))

    print(f"{tree.get_n_leaves()} leaves, {n_rows:,} synthetic rows of {x.shape[1]} numbers\n")
    header("Export", "Peer", "Ours", "Peer's", "Our time / peer's", "Rows wrong, ours and peer's")
    ours = runner(to_onnx(model, matrix=True), x)
    single = x.astype(np.float32)
    theirs = runner(skl2onnx.to_onnx(tree, single[:1], options={"zipmap": False}), single)
    compare("Matrix ONNX", "skl2onnx", ours, theirs, ours()[0], theirs()[0])

    predict, score = function(to_python(model), "predict"), function(m2cgen.export_to_python(tree), "score")
    lists = x.tolist()
    mappings = [dict(zip(model.schema.positions, values, strict=True)) for values in lists]

    def label(values: list[float]) -> int:
        scores = score(values)
        return scores.index(max(scores))

    labels = list(map(predict, mappings)), list(map(label, lists))
    for peer, call in ("m2cgen, to a label", label), ("m2cgen, scores only", score):
        compare(
            "Python",
            peer,
            lambda: deque(map(predict, mappings), 0),
            lambda call=call: deque(map(call, lists), 0),
            *labels,
        )


def writing(n_leaves: int) -> None:
    """How long the exports of a large tree, and of a list of a fifth of its rules, take to write."""
    x, y = synthetic(30 * n_leaves, dtype=np.float64)
    tree = from_sklearn(DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=0).fit(x, y))
    rules = (*tree.rules[: n_leaves // 5], tree.rules[-1])
    header("Model", "Writing Python", "Writing ONNX")
    for title, logic in (f"{tree.n_rules:,} leaves", tree.logic), (f"{len(rules) - 1:,} listed rules", rules):
        # A new model each time, so that nothing is cached.
        times = (
            seconds(lambda export=export, logic=logic: export(RuleModel(tree.schema, logic)))
            for export in (to_python, to_onnx)
        )
        row(title, *map(show_time, times))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--leaves", type=int, default=5_000, help="of the tree whose writing is timed")
    arguments = parser.parse_args()
    running(arguments.rows)
    print()
    writing(arguments.leaves)
