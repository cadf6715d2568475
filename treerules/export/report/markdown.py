"""The summary and the rules as Markdown, for a wiki or a pull request."""

import re

from treerules.export.rendering import render
from treerules.export.report import cards, tables
from treerules.export.report.findings import FLAG_NAMES, Findings
from treerules.export.report.shapes import visible
from treerules.export.report.words import summary_lines
from treerules.model.core import RuleModel
from treerules.model.record import Assessment
from treerules.model.rule import Rule
from treerules.model.schema import Label, value_text

# What could start markup, a table cell, a formula, an emoji or a link. An underscore within a word cannot,
# nor can a comparison such as "a <= 3".
_MARKUP = re.compile(r"[\\`*\[\]|~$&@#]|<(?!=? )|(?<![^\W_])_|_(?![^\W_])|:(?=[^\s\d])|(?<=www)\.")
_BLOCK_START = re.compile(r"^(\d*)([-+>=]|(?<=\d)[.)])")


def escaped(text: str) -> str:
    return _MARKUP.sub(
        lambda match: {"<": "&lt;", "&": "&amp;"}.get(match[0], "\\" + match[0]), visible(text)
    )


def _line(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", escaped(text.strip()))


def _table(grid: tables.Grid, figures: range) -> str:
    """`figures` are the columns to align right."""
    rule = ["--:" if column in figures else "---" for column in range(len(grid.titles))]
    titles, *rows = ([*map(escaped, row)] for row in (tables.flat_titles(grid), *grid.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, rule, *rows))


def _remarks(rule: Rule, *flags: str) -> str:
    return "; ".join(filter(None, [*flags, rule.reason and f"Reason: {rule.reason}", rule.note]))


def _term_table(findings: Findings) -> str:
    grid = cards.term_grid(findings)
    rows = [[*row, _remarks(term)] for row, term in zip(grid.rows, findings.model.terms, strict=True)]
    with_remarks = tables.Grid([*grid.titles, "Remarks"], rows, [*grid.groups, ("", 1)])
    return _table(with_remarks, range(2, len(grid.titles)))


def _rule_table(findings: Findings) -> str:
    shown = tables.measures(findings)
    titles = [measure.title for group in shown.values() for measure in group]
    rows = [
        [
            str(row.rule.number),
            findings.phrases.rule(row.rule),
            value_text(row.rule.outcome),
            *map(str, tables.cells(row, shown)),
            _remarks(row.rule, *(f"{FLAG_NAMES[flag]}: {why}" for flag, why in row.flags.items())),
        ]
        for row in findings.rows
    ]
    groups = [("", 3), *((name, len(group)) for name, group in shown.items()), ("", 1)]
    return _table(
        tables.Grid(["Rule", "If", "Then", *titles, "Remarks"], rows, groups), range(3, 3 + len(titles))
    )


def to_markdown(
    model: RuleModel,
    *,
    positive: Label | None = None,
    title: str | None = None,
    assessment: Assessment | None = None,
) -> str:
    """The summary, every rule, and for two classes the rules by risk. The options are those of `to_html`."""
    model.require_complete()
    findings = Findings(model, assessment, positive)
    basis, *scores = summary_lines(model, findings.assessment)
    risk, bands = tables.risk_grid(findings), cards.band_grid(findings)
    return render(
        "report/report.md.jinja",
        title=escaped(title or f"Rules for {model.schema.target.name}"),
        paragraphs=[_line(text) for text in (findings.description, model.note, basis) if text],
        scores=[*map(_line, scores)],
        scoring=[*map(_line, findings.scoring)],
        terms=_term_table(findings),
        bands=bands and _table(bands, range(1, len(bands.titles))),
        order=findings.order,
        rules=_rule_table(findings),
        readings=[*map(_line, findings.readings)],
        positive="" if findings.positive is None else escaped(value_text(findings.positive)),
        risk=risk and _table(risk, range(2, len(risk.titles))),
        fingerprint=model.fingerprint,
    )
