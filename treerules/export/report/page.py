"""The HTML report, and its short form for notebooks."""

from collections import Counter
from dataclasses import dataclass

from markupsafe import Markup

from treerules.export.rendering import render
from treerules.export.report import cards, charts, tables
from treerules.export.report.drawing import draw
from treerules.export.report.findings import FLAG_NAMES, Findings
from treerules.export.report.form import form_parts
from treerules.export.report.shapes import svg
from treerules.export.report.words import (
    basis,
    commonest,
    other_outcome_lines,
    stability_lines,
    summary_lines,
)
from treerules.figures_text import amount, percent, score
from treerules.model.core import RuleModel
from treerules.model.notation import literal_text
from treerules.model.record import Assessment, Scores
from treerules.model.schema import Label, value_text

MAX_LISTED, MAX_DRAWN, _MAX_IN_NOTEBOOK = 1000, 300, 40
_MAX_IMPORTANCES = 15
# Paper can break only between SVG elements.
_STRIPS_TOGETHER = 4


@dataclass(frozen=True)
class _Card:
    title: str
    value: str
    detail: str


def to_html(
    model: RuleModel,
    *,
    positive: Label | None = None,
    title: str | None = None,
    assessment: Assessment | None = None,
) -> str:
    """The report: one page that needs no other file and no network.

    Args:
        positive: The class whose rate ranks the rules. By default as in training, or the rarer.
        assessment: Figures from `evaluate`, to show in place of those that the model stores.
    """
    model.require_complete()
    findings = Findings(model, assessment, positive, MAX_LISTED)
    strips, headline = [] if model.scorecards else draw(findings, MAX_DRAWN), findings.headline
    bands = next(reversed(cards.bands(findings).values()), [])
    importances = Counter(model.training.importances if model.training else {})
    others = other_outcome_lines(model, headline) if headline else []
    module, logic = ("", None) if findings.left_out else form_parts(findings)
    return render(
        "report/report.html.jinja",
        **_table_values(findings),
        title=title or f"Rules for {model.schema.target.name}",
        basis=basis(model, findings.assessment),
        cards=_cards(headline.scores) if headline else [],
        others=others + stability_lines(findings.assessment),
        scores=tables.score_grid(findings),
        confusion=headline and tables.confusion_grid(headline.scores),
        risk=tables.risk_grid(findings),
        risk_chart=Markup(charts.risk_chart(findings)),
        bands=cards.band_grid(findings),
        spread_chart=Markup(charts.spread_chart(findings, bands)),
        calibration_chart=Markup(charts.calibration_chart(findings, bands)),
        size_chart=Markup(charts.size_chart(findings)),
        error_chart=Markup(charts.error_chart(findings)),
        drawing=[
            Markup(svg(strips[start : start + _STRIPS_TOGETHER]))
            for start in range(0, len(strips), _STRIPS_TOGETHER)
        ],
        importances=(+importances).most_common(_MAX_IMPORTANCES),
        module=Markup(module),
        logic=logic,
    )


def notebook_html(model: RuleModel, assessment: Assessment | None = None) -> str:
    """A fragment with no script, whose styles touch nothing else on the page."""
    findings = Findings(model, assessment, limit=_MAX_IN_NOTEBOOK)
    return render(
        "report/notebook.html.jinja", **_table_values(findings), summary=summary_lines(model, assessment)
    )


def _table_values(findings: Findings) -> dict[str, object]:
    return {
        "findings": findings,
        "model": findings.model,
        "measures": tables.measures(findings),
        "terms": cards.term_grid(findings),
        "cells": tables.cells,
        "flag_names": FLAG_NAMES,
        "percent": percent,
        "text": value_text,
    }


def _cards(scores: Scores) -> list[_Card]:
    cards = []
    if scores.accuracy is not None:
        guess = f"{percent(scores.baseline_accuracy)} by always guessing {literal_text(commonest(scores))}"
        balanced = f"{percent(scores.baseline_balanced_accuracy)} by guessing; classes count alike"
        cards.append(_Card("Decided correctly", percent(scores.accuracy), guess))
        cards.append(_Card("Balanced accuracy", percent(scores.balanced_accuracy), balanced))
    if scores.auc is not None:
        cards.append(_Card("AUC", score(scores.auc), "Ranking by risk: 0.5 is chance, 1 is perfect"))
        cards.append(_Card("KS", score(scores.ks), "Separation: 0 is none, 1 is perfect"))
    if scores.mae is not None:
        guess = f"{amount(scores.baseline_mae)} by always guessing the mean, {amount(scores.guess)}"
        cards.append(_Card("Mean absolute error", amount(scores.mae), guess))
        guess = f"{amount(scores.baseline_rmse)} by guessing"
        cards.append(_Card("Root mean squared error", amount(scores.rmse), guess))
        cards.append(_Card("R²", score(scores.r2), "Variation explained: 0 is none, 1 is all"))
    return cards
