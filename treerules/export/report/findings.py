"""All that is known about a model, gathered once for the report, Markdown, notebooks and `evaluate`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treerules.export.phrases import Phrases, scale_text
from treerules.export.report.palette import Palette
from treerules.export.report.words import checked_name, counted_name
from treerules.figures_text import amount, count, percent, plural
from treerules.model.core import RuleModel
from treerules.model.figures import (
    MOSTLY,
    THIN,
    RuleFigures,
    current_assessment,
    flags,
    missing_share,
    rule_figures,
    volume_moved,
)
from treerules.model.notation import literal_text, name_text
from treerules.model.record import Assessment, Sample
from treerules.model.risk import RiskStep, positive_class, ranking
from treerules.model.rule import Rule, else_rule, rule_name
from treerules.model.schema import Column, Label, value_text
from treerules.model.scores import ratio

FLAG_NAMES = {
    "thin": "thin",
    "weaker": "does not hold up",
    "unstable": "unstable",
    "missing": "missing values",
    "volume": "volume moved",
}
_WHERE = {"test": "in the test", "refit": "in validation", "data": "in this data"}
# Rules that each list thousands of categories would otherwise make a page too large to open.
_MAX_TEXT = 2_000_000
_ALGORITHMS = {
    "cart": "CART",
    "c45": "C4.5",
    "id3": "ID3",
    "sliq": "SLIQ",
    "rules": "rule search",
    "points": "a search for points",
}


@dataclass(frozen=True)
class RuleRow:
    """One rule with its figures. `flags` holds the reason for each, under a key of `FLAG_NAMES`."""

    position: int
    rule: Rule
    counted: RuleFigures | None
    checked: RuleFigures | None
    flags: dict[str, str]

    @property
    def name(self) -> str:
        return rule_name(self.rule.number)

    @property
    def weight(self) -> float:
        figures = self.checked or self.counted
        return figures.rows if figures else 0.0


class Findings:
    """A model with its figures, flags and wording.

    Attributes:
        headline: The sample whose scores come first: the rows not trained on, if there are any.
        drawn: The sample whose counts the drawing shows.

    Args:
        assessment: Figures to show in place of those that the model stores.
        limit: How many rules `rows` may hold. Those with the most rows are kept.
    """

    def __init__(
        self,
        model: RuleModel,
        assessment: Assessment | None = None,
        positive: Label | None = None,
        limit: int | None = None,
    ) -> None:
        model.require_rules("A report")
        self.model = model
        self.assessment = assessment or current_assessment(model)
        self.headline = self.assessment.checked or self.assessment.counted
        self.drawn = self.assessment.counted or self.headline
        self.positive = positive_class(model, positive, self.headline)
        classes = self.headline.scores.classes if self.headline else model.schema.classes
        self.palette = Palette(model, classes, self.positive)
        self.phrases = Phrases(model)
        self.counted_name = counted_name(model, self.assessment)
        self.checked_name = checked_name(self.assessment)
        self._limit = limit

    @property
    def samples(self) -> dict[str, Sample]:
        """The samples that there are, by the name that heads their figures."""
        both = {self.counted_name: self.assessment.counted, self.checked_name: self.assessment.checked}
        return {name: sample for name, sample in both.items() if sample}

    @cached_property
    def _listed(self) -> range:
        """The rules worth a line: all but a tree's ELSE, which no row can reach."""
        tree = self.model.tree
        return range(tree.n_leaves if tree else len(self.model.rules))

    def _largest(self, limit: int) -> list[int]:
        """The positions of the rules with the most rows: fewer than `limit` if their text is very long."""
        sizes = np.sum(self.headline.counts, axis=1) if self.headline else np.zeros(len(self._listed))
        kept, length = [], 0
        for position in np.argsort(-sizes[: len(self._listed)], kind="stable")[:limit].tolist():
            kept.append(position)
            if (length := length + len(self.phrases.rule(self.model.rules[position]))) > _MAX_TEXT:
                break
        return sorted(kept)

    @cached_property
    def rows(self) -> list[RuleRow]:
        positions = self._listed if self._limit is None else self._largest(self._limit)
        sides = [
            rule_figures(self.model, sample, positions) if sample else [None] * len(positions)
            for sample in (self.assessment.counted, self.assessment.checked)
        ]
        rules = self.model.rules
        return [
            RuleRow(
                position, rules[position], counted, checked, self._flags(rules[position], counted, checked)
            )
            for position, counted, checked in zip(positions, *sides, strict=True)
        ]

    @cached_property
    def left_out(self) -> str:
        """A sentence on the rules that `rows` lacks, if it lacks any."""
        if len(self.rows) == len(self._listed):
            return ""
        shown = f"Only {count(len(self.rows))} of the {count(len(self._listed))} rules are listed: "
        if self.headline is None:
            return shown + "the first ones."
        share = percent(ratio(sum(row.weight for row in self.rows), self.headline.scores.n_rows))
        return shown + f"the largest, which decide {share} of the rows."

    def _flags(self, rule: Rule, counted: RuleFigures | None, checked: RuleFigures | None) -> dict[str, str]:
        found = flags(rule.outcome, counted, checked)
        sizes = [sample.scores.n_rows for sample in self.samples.values()]
        if counted and checked and volume_moved(counted, checked, *sizes):
            found.append("volume")
        return {flag: self._reason(flag, counted or checked, checked or counted) for flag in found}

    def _reason(self, flag: str, first: RuleFigures | None, last: RuleFigures | None) -> str:
        assert first and last
        where = _WHERE[self.assessment.kind]
        if flag == "thin":
            return f"only {plural(first.rows, 'row')}"
        if flag == "unstable":
            return f"refits agree on {percent(last.agreement, 0)} of its rows"
        if flag == "volume":
            return f"{percent(last.share)} of rows {where}, against {percent(first.share)}"
        if flag == "missing":
            most = max(first, last, key=lambda figures: figures.missing_share or 0)
            share = percent(most.missing_share, 0)
            return f"they bring {share} of its rows, chiefly in {most.missing_column}"
        if self.model.schema.is_regression:
            before = "" if first.mae is None else f", against {amount(first.mae)}"
            return f"{where} its rows average {amount(last.mean)} and its error is {amount(last.mae)}{before}"
        return f"{percent(last.precision, 0)} right {where}, against {percent(first.precision, 0)}"

    @cached_property
    def flag_lines(self) -> list[str]:
        """One sentence for each flag that some listed rule has."""
        meanings = {
            "thin": f"Thin, with under {THIN} rows",
            "weaker": "Clearly worse on other rows than on their own",
            "unstable": "Unstable, as most refits decide their rows otherwise",
            "missing": "Driven by missing values, which bring most of their rows",
            "volume": "Deciding a clearly different share of the rows than before",
        }
        lines = []
        for flag, meaning in meanings.items():
            if numbers := [str(row.rule.number or "ELSE") for row in self.rows if flag in row.flags]:
                more = f" and {count(len(numbers) - 8)} more" if len(numbers) > 8 else ""
                lines.append(f"{meaning}: rule{'s' * (len(numbers) > 1)} {', '.join(numbers[:8])}{more}.")
        sample = self.assessment.counted if self.assessment.kind == "refit" else self.headline
        if self.positive is None or sample is None:
            return lines
        if (share := missing_share(self.model, sample, self.positive)) >= MOSTLY:
            lines.append(
                f"Of all the rows that get the outcome {literal_text(self.positive)}, "
                f"{percent(share, 0)} reach their rule through a missing value."
            )
        return lines

    @cached_property
    def rankings(self) -> dict[str, list[RiskStep]]:
        """For two classes, each sample's rules by risk. Refits hold out the training rows, so add nothing."""
        samples = self.samples
        if self.assessment.kind == "refit" and len(samples) > 1:
            del samples[self.checked_name]
        ranked = {name: ranking(self.model, sample, self.positive) for name, sample in samples.items()}
        return {name: steps for name, steps in ranked.items() if steps}

    @property
    def description(self) -> str:
        """What is predicted, by what, and from what data."""
        model, training = self.model, self.model.training
        verb = "predicts" if model.n_rules == 1 else "predict"
        text = (
            f"{plural(model.n_rules, 'rule')} with {plural(model.n_conditions, 'condition')} {verb} "
            f"{model.schema.target.name} from {plural(len(model.inputs), 'column')}."
        )
        if training is None:
            return text
        source = f" of {training.source}" if training.source else ""
        algorithm = _ALGORITHMS.get(training.algorithm, training.algorithm)
        text += f" Learned by {algorithm} from {plural(training.n_rows, 'row')}{source}."
        if training.cutoff is not None and training.positive is not None:
            label, rate = literal_text(training.positive), f"{100 * training.cutoff:g}%"
            if model.scorecards:
                return f"{text} It was set to predict {label} from a probability of {rate} on."
            text += f" A rule was set to predict {label} if at least {rate} of its rows had that outcome."
        return text

    @property
    def scoring(self) -> list[str]:
        """For each score, how to add it up and what it means."""
        lines = []
        for card in self.model.scorecards:
            name = "" if card.name == "score" else f" {name_text(card.name)}"
            text = f"The score{name} starts at {card.start}, and every rule that matches adds its points."
            if card.odds:
                outcome = self.phrases.action(else_rule(card.odds.label))
                text += (
                    f" At {value_text(card.odds.at)}, the odds of {outcome} are "
                    f"{card.odds.odds:.4g} to 1, and they double every {card.odds.doubling:.4g} points."
                )
            lines.append(text)
        return lines

    @property
    def order(self) -> str:
        if self.model.tree:
            return "Every row meets exactly one rule, so their order does not matter."
        return (
            "Read from the top: the first rule that matches decides. A rule counts the rows that it decides."
        )

    def stand_ins(self, column: Column) -> tuple[str, str]:
        """What a missing value counts as in the conditions, and one never seen; empty if nothing."""
        phrases = self.phrases
        return (
            phrases.stored(column, column.missing_as) if column.name in phrases.missing_as else "",
            phrases.stored(column, column.other_as) if column.name in phrases.other_as else "",
        )

    @property
    def readings(self) -> list[str]:
        """What the conditions leave unsaid: units, orders, stand-ins, and the codes that mean missing."""
        target = self.model.schema.target
        readings = [f"{name_text(target.name)}: {scale_text(target)}"] * bool(target.unit)
        for column in self.model.inputs:
            parts = [*filter(None, [scale_text(column)])]
            if column.missing_codes:
                parts.append(f"{' or '.join(map(literal_text, column.missing_codes))} counts as missing")
            missing_as, other_as = self.stand_ins(column)
            if missing_as and missing_as == other_as:
                parts.append(f"a value that is missing or was never seen counts as {missing_as}")
            else:
                parts += [f"a missing value counts as {missing_as}"] * bool(missing_as)
                parts += [f"a value never seen counts as {other_as}"] * bool(other_as)
            if parts:
                readings.append(f"{name_text(column.name)}: {'; '.join(parts)}")
        return readings

    @property
    def caption(self) -> list[str]:
        """The lines without which a drawing cannot be read."""
        return [
            f"Rules for {self.model.schema.target.name}. Fingerprint {self.model.fingerprint}.",
            *self.scoring,
            *(
                f"Rule {t.number}: IF {self.phrases.rule(t)} THEN {self.phrases.action(t)}"
                for t in self.model.terms
            ),
            *self.readings,
        ]
