"""The model as a picture: a small tree from the top down, a larger one as an outline, a list as a ladder."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from treerules.export.report.findings import Findings
from treerules.export.report.shapes import ACCENT, LINE, LINE_HEIGHT, SOFT, WASH, Picture, text_width, wrapped
from treerules.figures_text import amount, count, plural
from treerules.model.rule import rule_name
from treerules.model.schema import Outcome, ScoreOutcome, value_text
from treerules.model.tree import Tree

_WIDTH = 1060
_RESULT_WIDTH = 380
_MAX_TOP_DOWN = 8
# How much wider bold text is.
_BOLD = 1.08


@dataclass(eq=False)
class DrawnNode:
    """A node or a rule, ready to draw.

    Attributes:
        test: What leads here.
        name: That of the rule, or of the rules that it stands for; empty where the tree goes on.
        outcome: None unless it is one rule.
    """

    test: str
    counts: list[float]
    name: str = ""
    outcome: Outcome | ScoreOutcome | None = None
    depth: int = 0
    children: list["DrawnNode"] = field(default_factory=list)

    @property
    def rows(self) -> str:
        return plural(sum(self.counts), "row") if self.counts else ""


def tree_parts(findings: Findings, tree: Tree, limit: int) -> list[DrawnNode]:
    """The nodes, each before those under it. Past `limit` leaves, the smallest branches stay closed."""
    schema = findings.model.schema
    widths = tree.sum_leaves(np.ones(tree.n_nodes)).astype(int)
    opened = _opened(tree, limit)
    parts, n_done = [], 0
    stack = [(0, DrawnNode("All rows", tree.counts[0].tolist()))]
    while stack:
        node, part = stack.pop()
        parts.append(part)
        if node in opened:
            tests = [findings.phrases.alone(test) for test in tree.branches(node, schema)]
            for child, test in zip(tree.children(node), tests, strict=True):
                part.children.append(DrawnNode(test, tree.counts[child].tolist(), depth=part.depth + 1))
            stack.extend(zip(tree.children(node)[::-1], part.children[::-1], strict=True))
            continue
        if tree.column[node] < 0:
            part.name, part.outcome = rule_name(findings.model.numbers[n_done]), tree.label(node, schema)
        else:
            part.name = f"Rules {n_done + 1} to {n_done + widths[node]}, not drawn"
        n_done += widths[node]
    return parts


def _opened(tree: Tree, limit: int) -> set[int]:
    opened, n_ends, waiting = set(), 1, [(0.0, 0)]
    while waiting:
        _, node = heapq.heappop(waiting)
        children = tree.children(node)
        if children and n_ends + len(children) - 1 <= limit:
            opened.add(node)
            n_ends += len(children) - 1
            for child in children:
                heapq.heappush(waiting, (-float(tree.counts[child].sum()), child))
    return opened


def list_parts(findings: Findings, limit: int) -> list[DrawnNode]:
    """The first `limit` rules, then one part for any that are left out, then the last."""
    rules, counted = findings.model.rules, findings.drawn

    def part(position: int) -> DrawnNode:
        rule = rules[position]
        test = "No rule above matches" if rule.is_else else findings.phrases.rule(rule)
        counts = list(counted.counts[position]) if counted else []
        return DrawnNode(test, counts, rule_name(rule.number), rule.outcome)

    if len(rules) <= limit + 2:
        return [part(position) for position in range(len(rules))]
    gap = DrawnNode(f"… {count(len(rules) - limit - 1)} more rules, not drawn", [])
    return [*map(part, range(limit)), gap, part(len(rules) - 1)]


def draw(findings: Findings, limit: int) -> list[Picture]:
    """The whole drawing as strips from top to bottom, with about `limit` rules at most."""
    tree = findings.model.tree
    if tree is None:
        return [*_ladder(findings, list_parts(findings, limit))]
    parts = tree_parts(findings, tree, limit)
    picture = _top_down(findings, parts) if tree.n_leaves <= _MAX_TOP_DOWN else None
    return [picture] if picture else [*_outline(findings, parts)]


def caption(findings: Findings) -> list[Picture]:
    """What a drawing needs above it to stand alone: the target, the fingerprint, stand-ins and colours."""
    lines = [line for text in findings.caption for line in wrapped(text, _WIDTH - 20, 4)]
    legend = [(wrapped(label, 150, 1), colour) for label, colour in findings.palette.colours.items()][:36]
    picture = Picture(_WIDTH, 24 + LINE_HEIGHT * len(lines) + 20 * -(-len(legend) // 6))
    picture.text(10, 8, lines, SOFT)
    for index, (label, colour) in enumerate(legend):
        x, y = 10 + index % 6 * 174, 12 + LINE_HEIGHT * len(lines) + index // 6 * 20
        picture.box(x, y + 3, 11, 11, colour)
        picture.text(x + 16, y, label)
    return [picture]


def _bar(findings: Findings, picture: Picture, part: DrawnNode, x: float, y: float, width: float) -> None:
    counted = findings.drawn
    for segment in (
        findings.palette.bar(counted.scores.classes, part.counts) if counted and part.counts else ()
    ):
        picture.box(x, y, segment.share * width, 8, segment.colour)
        x += segment.share * width


def _outcome_lines(part: DrawnNode, width: float = 132) -> list[str]:
    """A number too long for one line is marked as rounded, never broken."""
    lines = wrapped("" if part.outcome is None else value_text(part.outcome), width / _BOLD, 3)
    return [f"≈ {amount(part.outcome)}"] if isinstance(part.outcome, float) and lines[1:] else lines


def _top_down(findings: Findings, parts: list[DrawnNode]) -> Picture | None:
    """None if some text is too long for its box."""
    leaves = [part for part in parts if not part.children]
    slot = min(_WIDTH // len(leaves), 220)
    tests = {part: wrapped(part.test, slot - 24, 4) for part in parts}
    if any(tests[part][-1].endswith("…") or _outcome_lines(part, slot - 24)[1:] for part in parts):
        return None
    centres = {leaf: _WIDTH / 2 + (index + 0.5 - len(leaves) / 2) * slot for index, leaf in enumerate(leaves)}
    for part in reversed(parts):
        if part.children:
            centres[part] = (centres[part.children[0]] + centres[part.children[-1]]) / 2
    bar = 0 if findings.model.schema.is_regression else 12
    heights = {
        part: LINE_HEIGHT * (len(tests[part]) + (1 if part.children else 3)) + 16 + bar for part in parts
    }
    tops = [4]
    for depth in range(max(part.depth for part in parts) + 1):
        tops.append(tops[-1] + max(heights[part] for part in parts if part.depth == depth) + 28)
    picture = Picture(_WIDTH, tops[-1] - 22)
    for part in parts:
        x, y, below = centres[part], tops[part.depth], tops[part.depth + 1]
        for child in part.children:
            end = centres[child]
            picture.line((x, y + heights[part]), (x, below - 14), (end, below - 14), (end, below))
        colour = LINE if part.outcome is None else findings.palette.colour(part.outcome)
        picture.box(x - slot / 2 + 5, y, slot - 10, heights[part], WASH if part.children else "#fff", colour)
        picture.text(x, y + 6, tests[part], anchor="middle")
        y += 8 + LINE_HEIGHT * len(tests[part])
        if part.outcome is not None:
            picture.text(x, y, _outcome_lines(part, slot - 24), colour, anchor="middle", bold=True)
            picture.text(x, y + LINE_HEIGHT, [part.name], SOFT, anchor="middle")
            y += 2 * LINE_HEIGHT
        picture.text(x, y, [part.rows], SOFT, anchor="middle")
        _bar(findings, picture, part, x - slot / 2 + 15, y + LINE_HEIGHT + 3, slot - 30)
    return picture


def _result(findings: Findings, picture: Picture, part: DrawnNode, y: float) -> None:
    """The right-hand side of a strip: the rule's name, outcome, classes and rows."""
    x = _WIDTH - _RESULT_WIDTH
    picture.text(x, y, [part.name], SOFT)
    if part.outcome is not None:
        colour = findings.palette.colour(part.outcome)
        picture.text(x + 72, y, _outcome_lines(part), colour, bold=True, tip=value_text(part.outcome))
    if isinstance(part.outcome, float):
        picture.box(x + 210, y + 4, 66 * findings.palette.magnitude(part.outcome), 8, ACCENT)
    _bar(findings, picture, part, x + 210, y + 4, 66)
    picture.text(_WIDTH - 6, y, [part.rows], SOFT, anchor="end")


def _outline(findings: Findings, parts: list[DrawnNode]) -> Iterator[Picture]:
    """One strip a node, so that the width stays fixed and the text stays full size."""
    indent = min(28, 420 / max(1, *(part.depth for part in parts)))
    last_children = {part.children[-1] for part in parts if part.children}
    running: list[bool] = []  # For each depth above, whether its line goes on to a later sibling.
    for part in parts:
        x = 6 + part.depth * indent
        lines = wrapped(part.test, _WIDTH - _RESULT_WIDTH - x - 30, 3)
        strip = Picture(_WIDTH, LINE_HEIGHT * max(len(lines), len(_outcome_lines(part))) + 11)
        running[max(part.depth - 1, 0) :] = [part not in last_children] if part.depth else []
        for depth, goes_on in enumerate(running):
            stem = 6 + (depth + 0.45) * indent
            if depth == part.depth - 1:
                strip.line((stem, 0), (stem, 14), (x, 14))
            if goes_on:
                strip.line((stem, 0), (stem, strip.height))
        if part.children:
            strip.line((x + 0.45 * indent, 14), (x + 0.45 * indent, strip.height))
        width = max(map(text_width, lines)) + 14
        colour = LINE if part.outcome is None else findings.palette.colour(part.outcome)
        strip.box(x, 2.5, width, LINE_HEIGHT * len(lines) + 6, WASH if part.children else "#fff", colour)
        strip.text(x + 8, 5, lines, tip=part.test)
        if not part.children:
            strip.line((x + width + 4, 14), (_WIDTH - _RESULT_WIDTH - 6, 14), dash="2 3")
            _result(findings, strip, part, 5)
        yield strip


def _ladder(findings: Findings, parts: list[DrawnNode]) -> Iterator[Picture]:
    """One rung a rule: a row that matches leaves to the right, and any other goes down."""
    width = _WIDTH - _RESULT_WIDTH - 76
    for part in parts:
        lines = wrapped(part.test, width - 24, 8)
        n_outcome_lines, is_last = len(_outcome_lines(part)), part is parts[-1]
        height = LINE_HEIGHT * max(len(lines), n_outcome_lines) + 14
        strip = Picture(_WIDTH, height + (4 if is_last else 26))
        strip.box(6, 1, width, height, WASH, LINE)
        strip.text(18, 8, lines, tip=part.test)
        if part.outcome is not None:
            middle, tip = 1 + height / 2, width + 66
            strip.line(
                (width + 6, middle),
                (tip, middle),
                (tip - 6, middle - 4),
                (tip, middle),
                (tip - 6, middle + 4),
            )
            strip.text(width + 34, middle - 18, ["" if part.name == "ELSE" else "yes"], SOFT, anchor="middle")
            _result(findings, strip, part, middle - LINE_HEIGHT * n_outcome_lines / 2)
        if not is_last:
            end = strip.height
            strip.line((40, height + 1), (40, end), (36, end - 6), (40, end), (44, end - 6))
            strip.text(52, height + 4, ["no"], SOFT)
        yield strip
