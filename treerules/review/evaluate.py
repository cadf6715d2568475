"""Measuring a model on labelled data of any size."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from treerules.data.options import DEFAULTS, ReadOptions
from treerules.data.scoring import stream_labelled
from treerules.data.sources import source_name
from treerules.errors import TreerulesError
from treerules.export.files import write_files
from treerules.export.formats import check_outputs, save
from treerules.export.report import cards, notebook_html, to_html, to_markdown
from treerules.export.report.findings import Findings, RuleRow
from treerules.export.report.words import summary_lines
from treerules.feedback import note, option, progress
from treerules.model.core import RuleModel
from treerules.model.directions import oriented
from treerules.model.figures import RuleFigures, current_assessment, other_outcomes, stability_index
from treerules.model.record import Assessment, Sample, Scores
from treerules.model.risk import check_cutoff, positive_class, rescored, with_risk
from treerules.model.schema import Label, plain_outcome, value_text
from treerules.model.scores import has_counts, ratio
from treerules.model.spreads import with_fitted_odds, with_spread
from treerules.review.tally import Tally

_REPORTS = {".html": to_html, ".md": to_markdown}
_MODELS = (".rules", ".json", ".xlsx")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How a model did on some data.

    Attributes:
        model: The model that was measured, with its outcomes set by the cutoff if there was one.
        sample: The rows, as they fell among the rules.
        stored: The rows behind the model's own counts, if it came with any.
    """

    model: RuleModel
    sample: Sample
    stored: Assessment
    positive: Label | None
    source: str

    @property
    def scores(self) -> Scores:
        return self.sample.scores

    @cached_property
    def assessment(self) -> Assessment:
        return replace(self.stored, checked=self.sample, kind="data", method=self.source)

    @property
    def recounted(self) -> RuleModel:
        """The same rules with the counts, and so the probabilities, of this data."""
        return recounted(self.model, self.sample)

    def findings(self, limit: int | None = None) -> Findings:
        return Findings(self.model, self.assessment, self.positive, limit)

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a report on this data (.html, .md), or the recounted rules (.rules, .json, .xlsx)."""
        path = Path(path)
        check_output(path, self.model, force=force)
        if write := _REPORTS.get(path.suffix.lower()):
            text = write(self.model, positive=self.positive, assessment=self.assessment)
            write_files({path: text.encode()})
        else:
            save(self.recounted, path, force=force)

    def to_dict(self) -> dict[str, object]:
        model = self.model
        plain = {"fingerprint": model.fingerprint, "task": model.schema.task, **asdict(self.scores)}
        if model.link:
            return plain
        findings, counted = self.findings(), self.stored.counted
        steps = findings.rankings.get(findings.checked_name, [])
        return {
            **plain,
            "positive": self.positive,
            "stability_index": counted and stability_index(counted, self.sample),
            "other_outcomes": [
                self._other_outcome(outcome, counts)
                for outcome, counts in other_outcomes(self.model, self.sample).items()
            ],
            "rules": [_rule_dict(row, findings) for row in findings.rows],
            "terms": [
                {"rule": row.term.number, "score": row.score, "condition": findings.phrases.rule(row.term)}
                | {"points": row.term.outcome, **asdict(row.figures[findings.checked_name])}
                for row in cards.term_rows(findings)
            ],
            "cutoffs": [
                asdict(band) for band in cards.bands(findings).get(findings.checked_name, []) if band.rows
            ],
            "ranking": [
                {"rule": self.model.numbers.item(step.position)}
                | {name: value for name, value in asdict(step).items() if name != "position"}
                for step in steps
            ],
        }

    def _other_outcome(self, outcome: Label, counts: tuple[float, ...]) -> dict[str, object]:
        rows = sum(counts)
        pairs = zip(self.scores.classes, counts, strict=True)
        rates = {value_text(label): part / rows for label, part in pairs if part}
        return {"outcome": outcome, "rows": rows, "share": ratio(rows, self.scores.n_rows), "rates": rates}

    def __repr__(self) -> str:
        return "\n".join(summary_lines(self.model, self.assessment))

    def _repr_html_(self) -> str | None:
        return None if self.model.link else notebook_html(self.model, self.assessment)


def _rule_dict(row: RuleRow, findings: Findings) -> dict[str, object]:
    def plain(figures: RuleFigures) -> dict[str, object]:
        values = vars(figures) | {"rates": {value_text(label): rate for label, rate in figures.rates.items()}}
        return {name: value for name, value in values.items() if name != "agreement"}

    assert row.checked
    return {
        "rule": row.rule.number,
        "condition": findings.phrases.rule(row.rule),
        "outcome": plain_outcome(row.rule.outcome),
        **plain(row.checked),
        "stored": row.counted and plain(row.counted),
        "flags": row.flags,
    }


def check_output(path: Path, model: RuleModel, *, force: bool = False) -> None:
    """Refuse what `Evaluation.save` would refuse."""
    if path.suffix.lower() not in (*_REPORTS, *_MODELS):
        raise TreerulesError(
            f"Cannot tell what to write to {path}. End its name with {' or '.join(_REPORTS)} for a report "
            f"on this data, or with {', '.join(_MODELS)} for the recounted rules."
        )
    model.require_rules("A report, or a recount,")
    check_outputs([path], model, force=force)


def evaluate(
    model: RuleModel,
    data: object,
    *,
    target: str | None = None,
    weight: str | None = None,
    positive: Label | None = None,
    cutoff: float | None = None,
    options: ReadOptions = DEFAULTS,
) -> Evaluation:
    """Measure a model on data that holds the actual outcomes. Files are read in batches.

    Args:
        target: The column of actual outcomes, if it is not named as in the model.
        weight: A column that says how many rows each row stands for.
        positive: Of two classes, the one whose rate is the risk. By default as in training, or the rarer.
        cutoff: Measure the rules as if each predicted `positive` from this rate up. The rates are those of
            the stored counts, or of this data if there are none.
    """
    model.require_complete()
    check_cutoff(cutoff)
    is_counted = has_counts(model) or model.has_curve
    if is_counted or model.schema.is_regression:
        model = with_risk(model, positive, cutoff)
    if weight is None and model.training and (trained := model.training.options.get("weight")):
        note(f"Each row counts once here. To weight them as in training, add {option('weight', trained)}.")
    stored, sample = (
        current_assessment(model),
        _measure(model, data, target, weight, options),
    )
    label = positive_class(model, positive, sample)
    if label is not None and positive is not None:
        model = oriented(model, label)
    if cutoff is not None and not is_counted:
        note("The rules have no counts, so the cutoff uses the rates of this same data, which flatters them.")
        model = with_risk(recounted(model, sample), label, cutoff)
        # A score's cut-off moves rows from one rule to another.
        sample = (
            _measure(model, data, target, weight, options) if model.scorecards else rescored(sample, model)
        )
        stored = Assessment(model.fingerprint, None)
    return Evaluation(model, sample, stored, label, source_name(data, options))


def _measure(
    model: RuleModel, data: object, target: str | None, weight: str | None, options: ReadOptions
) -> Sample:
    column = model.schema.target if target is None else replace(model.schema.target, name=target)
    tally, n_read = Tally(model), 0
    for batch in stream_labelled(data, model.inputs, column, weight=weight, options=options):
        tally.add(batch)
        n_read += batch.table.n_rows
        progress(f"Evaluated {n_read:,} rows")
    sample = tally.sample()
    _note_new_labels(model, sample, column.name)
    return sample


def _note_new_labels(model: RuleModel, sample: Sample, name: str) -> None:
    new = [value_text(label) for label in sample.scores.classes if label not in model.schema.target.codes]
    if new and has_counts(model):
        shown = ", ".join(new[:5]) + (f" and {len(new) - 5} more" if len(new) > 5 else "")
        note(f"{name} holds values that the model has no class for, and their rows count as errors: {shown}.")


def recounted(model: RuleModel, sample: Sample) -> RuleModel:
    model.require_rules("A recount")
    classes, counts = sample.scores.classes, np.array(sample.counts)
    target = replace(model.schema.target, categories=classes)
    if tree := model.tree:
        by_node = np.zeros((tree.n_nodes, counts.shape[1]))
        by_node[tree.leaves] = counts[: tree.n_leaves]
        places = np.array([target.codes[label] for label in model.schema.classes], np.float64)
        outcome = places[tree.outcome.astype(int)] if classes else tree.outcome
        counted = replace(model, logic=replace(tree, counts=tree.sum_leaves(by_node), outcome=outcome))
    else:
        counted = model.with_counts(counts)
    cards = tuple(map(with_spread, model.scorecards, sample.spreads))
    counted = with_fitted_odds(
        replace(counted, schema=replace(model.schema, target=target), scorecards=cards)
    )
    if model.training is None:
        return counted
    assessment = Assessment(
        counted.fingerprint, rescored(sample, counted) if classes else sample, recounted=True
    )
    return replace(counted, training=replace(model.training, assessment=assessment))
