"""The part of a graph that adds up scores, finds each row's rule, and looks up what that says."""

import numpy as np

from treerules.export.onnx.features import Features
from treerules.export.onnx.graph import Graph
from treerules.export.onnx.messages import element_type, pb, value_info
from treerules.export.onnx.trees import Ensemble
from treerules.export.outputs import outputs_of
from treerules.model.core import RuleModel
from treerules.model.program import first_match, lower
from treerules.model.rule import else_rule
from treerules.model.scorecard import Scorecard

_ACROSS = np.array([1])


def add_answers(graph: Graph, model: RuleModel, features: Features) -> list[pb.ValueInfoProto]:
    """Add the nodes, and give the outputs: the prediction, the rule, any probabilities and each score."""
    probabilities = model.schema.output_name("probabilities")
    names = outputs_of(model, [probabilities])
    scores = {card.name: _score(graph, card, features) for card in model.scorecards}
    # A tree's rule numbers serve as places in the tables, which saves looking them up.
    places = model.numbers if model.tree else np.arange(len(model.numbers))
    order, ensemble = np.argsort(places), Ensemble([*features.columns, *model.schema.scores])
    ensemble.add(lower(model).decisions, places.tolist())
    found = graph.add("Squeeze", _run(graph, ensemble, features.for_trees(ensemble, scores)), _ACROSS)
    place = graph.add("Cast", found, output=names.rule_id if model.tree else "", to=pb.TensorProto.INT64)
    if not model.tree:
        graph.add("GatherElements", model.numbers, place, output=names.rule_id)
    flat = {name: graph.add("Squeeze", score, _ACROSS) for name, score in scores.items()}

    prediction = graph.add("GatherElements", model.outcomes[order], place)
    for position, outcome in model.score_outcomes.items():
        scaled = graph.add(
            "Div", graph.add("Mul", flat[outcome.name], np.array(outcome.times)), np.array(outcome.over)
        )
        prediction = graph.add("Where", graph.add("Equal", place, np.array(position)), scaled, prediction)
    graph.nodes[-1].output[0] = names.prediction
    outputs = [
        value_info(names.prediction, element_type(model.outcomes)),
        value_info(names.rule_id, pb.TensorProto.INT64),
    ]
    if card := model.calibrated:
        add_odds(graph, model, scores[card.name], probabilities)
    elif model.schema.classes:
        graph.add("Gather", model.probabilities[order], place, output=probabilities)
    if model.schema.classes:
        outputs.append(value_info(probabilities, pb.TensorProto.DOUBLE, len(model.schema.classes)))
    for name, output in names.scores.items():
        graph.add("Cast", flat[name], output=output, to=pb.TensorProto.INT64)
        outputs.append(value_info(output, pb.TensorProto.INT64))
    return outputs


def add_odds(graph: Graph, model: RuleModel, score: str, output: str) -> None:
    """Each class's probability, from the score that has odds, of shape [N, 1]."""
    odds = model.calibrated and model.calibrated.odds
    assert odds
    slopes = np.array([*map(odds.slope, model.schema.classes)])
    add_logistic(graph, graph.add("Mul", graph.add("Sub", score, np.array(odds.even)), slopes), output)


def add_logistic(graph: Graph, against: str, output: str = "") -> str:
    """The probability of what has these log odds against it."""
    return graph.add("Reciprocal", graph.add("Add", graph.add("Exp", against), np.array(1.0)), output=output)


def _score(graph: Graph, card: Scorecard, features: Features) -> str:
    """Doubles of shape [N, 1]. The trees only say which terms fail, since their sums have 32 bits."""
    ensemble = Ensemble(features.columns)
    for term in card.terms or [else_rule(0)]:
        ensemble.add([first_match([term])], [0, 1])
    fails = graph.add(
        "Cast", _run(graph, ensemble, features.for_trees(ensemble, {})), to=pb.TensorProto.DOUBLE
    )
    lost = graph.add("MatMul", fails, np.array(card.points or [0], np.float64)[:, None])
    return graph.add("Sub", np.array(float(card.start + sum(card.points))), lost)


def _run(graph: Graph, ensemble: Ensemble, features: str) -> str:
    """Each target's result, as 32-bit floats of shape [N, targets]; whole numbers are exact to 2²⁴."""
    weights = [(node, ensemble.target[node], result) for node, result in ensemble.leaves.items()]
    return ensemble.run(graph, features, "MIN", weights, ensemble.n_targets)
