"""The drawing as a file of its own: SVG, or DOT for Graphviz to lay out."""

from dataclasses import dataclass
from itertools import pairwise

from treerules.export.rendering import render
from treerules.export.report.drawing import DrawnNode, caption, draw, list_parts, tree_parts
from treerules.export.report.findings import Findings
from treerules.export.report.shapes import LINE, svg, wrapped
from treerules.model.core import RuleModel
from treerules.model.schema import value_text

MAX_IN_SVG = 2000
# Graphviz reads no string longer than 16 KB.
_MAX_LINES = 40


def to_svg(model: RuleModel) -> str:
    """The tree, or a rule list's ladder, as an SVG document."""
    model.require_complete()
    findings = Findings(model)
    return svg([*caption(findings), *draw(findings, MAX_IN_SVG)], findings.caption[0])


@dataclass(frozen=True)
class _GraphNode:
    name: str
    label: str
    colour: str = LINE


def _label(*texts: str, width: int = 260) -> str:
    """A quoted label. Graphviz gives a meaning to backslashes and to HTML entities."""
    lines = [line for text in texts if text for line in wrapped(text, width, _MAX_LINES)]
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'


def to_dot(model: RuleModel) -> str:
    """The whole tree or ladder in Graphviz's language."""
    model.require_complete()
    findings, n_rules = Findings(model), len(model.numbers)
    parts = tree_parts(findings, model.tree, n_rules) if model.tree else list_parts(findings, n_rules)
    names = {part: f"n{index}" for index, part in enumerate(parts)}

    def result(name: str, part: DrawnNode, test: str = "") -> _GraphNode:
        if part.outcome is None:
            return _GraphNode(name, _label(test, part.rows))
        label = _label(test, f"{part.name}: {value_text(part.outcome)}", part.rows)
        return _GraphNode(name, label, findings.palette.colour(part.outcome))

    if model.tree:
        boxes = [result(names[part], part, part.test) for part in parts]
        edges = [(names[part], names[child], "") for part in parts for child in part.children]
        levels = []
    else:
        levels = [(name, f"{name}_then") for name in names.values()]
        boxes = [_GraphNode(name, _label(part.test, width=420)) for part, name in names.items()]
        boxes += [result(then, part) for part, (_, then) in zip(parts, levels, strict=True)]
        edges = [(test, then, "yes") for test, then in levels]
        edges += [(above, below, "no") for (above, _), (below, _) in pairwise(levels)]
    title = ' + "\\n" + '.join(_label(line, width=800) for line in findings.caption)
    return render("report/graph.dot.jinja", title=title, boxes=boxes, edges=edges, levels=levels)
