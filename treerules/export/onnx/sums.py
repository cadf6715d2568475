"""The part of a graph that adds up an ensemble's trees, and turns the sums into answers."""

import numpy as np

from treerules.export.onnx.answers import add_logistic, add_odds
from treerules.export.onnx.features import Features
from treerules.export.onnx.graph import Graph
from treerules.export.onnx.messages import element_type, pb, value_info
from treerules.export.onnx.trees import Ensemble
from treerules.export.outputs import outputs_of
from treerules.model.core import RuleModel
from treerules.model.program import first_match, lower_trees
from treerules.model.schema import Link
from treerules.model.scorecard import Scorecard

_ACROSS, _DOUBLE = np.array([1]), pb.TensorProto.DOUBLE
# The tree operator gives 32-bit floats, which hold whole numbers of this many bits.
_BITS = 24


def add_sums(graph: Graph, model: RuleModel, features: Features) -> list[pb.ValueInfoProto]:
    """Add the nodes, and give the outputs: the prediction, any probabilities and each score."""
    probabilities, classes = model.schema.output_name("probabilities"), model.schema.classes
    names, over = outputs_of(model, [probabilities]), np.array(model.scorecards[0].over)
    sums = [_sum(graph, model, card, features) for card in model.scorecards]
    scores = [
        graph.add("Div", graph.add("Squeeze", own, _ACROSS), over, output=name)
        for own, name in zip(sums, names.scores.values(), strict=True)
    ]
    outputs = [value_info(names.prediction, element_type(model.outcomes))]
    if not classes:
        if model.link is Link.LOGISTIC:
            add_logistic(graph, graph.add("Neg", scores[0]), names.prediction)
        else:
            graph.add("Exp" if model.link is Link.LOG else "Identity", scores[0], output=names.prediction)
        return outputs + [value_info(score, _DOUBLE) for score in scores]
    if model.picks_largest:
        rivals = graph.add("Concat", *sums, axis=1)
        place = graph.add("ArgMax", rivals, axis=1, keepdims=0)
        shares = graph.add("Div", rivals, over)
        graph.add("Softmax" if model.link is Link.SOFTMAX else "Identity", shares, output=probabilities)
    else:
        ((test,),) = model.rules[0].alternatives
        fails = graph.add("LessOrEqual", graph.add("Squeeze", sums[0], _ACROSS), np.array(test.low))  # type: ignore[union-attr]
        place = graph.add("Cast", fails, to=pb.TensorProto.INT64)
        if model.calibrated:
            add_odds(graph, model, sums[0], probabilities)
        else:
            share = graph.add("Div", sums[0], over)
            graph.add("Concat", graph.add("Sub", np.array(1.0), share), share, axis=1, output=probabilities)
    graph.add("GatherElements", model.outcomes, place, output=names.prediction)
    outputs.append(value_info(probabilities, _DOUBLE, len(classes)))
    return outputs + [value_info(score, _DOUBLE) for score in scores]


def _sum(graph: Graph, model: RuleModel, card: Scorecard, features: Features) -> str:
    """Doubles of shape [N, 1]. Leaves are cut into digits so short that the sum of each place is exact."""
    ensemble = Ensemble(features.columns)
    for program, points in lower_trees(model, card):
        ensemble.add_addend(program.decisions, points)
    if not card.trees:
        ensemble.add([first_match([])], [0])
    width, used = _BITS - len(card.trees).bit_length(), np.bitwise_or.reduce([*ensemble.leaves.values()])
    lowest = max(int(used & -used).bit_length() - 1, 0)
    shifts = range(lowest, max(int(used).bit_length(), 1), width)
    weights = [
        (node, target, (points >> shift) % 2**width)
        for node, points in ensemble.leaves.items()
        for target, shift in enumerate(shifts)
    ]
    digits = ensemble.run(graph, features.for_trees(ensemble, {}), "SUM", weights, len(shifts))
    total = graph.add("MatMul", graph.add("Cast", digits, to=_DOUBLE), 2.0 ** np.array(shifts)[:, None])
    return graph.add("Add", total, np.array(float(card.start)))
