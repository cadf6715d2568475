"""What running the rules on data shows."""

from collections.abc import Collection, Iterator

import numpy as np

from treerules.data.options import ReadOptions
from treerules.data.scoring import input_batches
from treerules.errors import TreerulesError
from treerules.feedback import progress
from treerules.figures_text import count, plural
from treerules.model.core import RuleModel
from treerules.model.predictor import matching, positions
from treerules.model.schema import Label
from treerules.review.check.findings import RECOUNT, Finding, stale_text
from treerules.review.check.reasoning import named_categories, never_seen
from treerules.review.firing import runnable
from treerules.review.phrasing import listed, rules_named


class Firing:
    """How many rows each term matches and each rule decides, and which categories occur."""

    def __init__(self, model: RuleModel, data: object, options: ReadOptions | None) -> None:
        self._model = model
        running = runnable(model)
        self._fired = np.zeros(len(running.all_rules), np.int64)
        self._seen: set[tuple[str, Label]] = set()
        self.n_rows = 0
        batches = input_batches(data, model.inputs, options or ReadOptions(), model.schema, streamed=True)
        for _, table in batches:
            matched = [passes.sum() for passes in matching(model, model.terms, table)]
            self._fired += [*matched, *np.bincount(positions(running, table), minlength=len(running.rules))]
            for column, values in zip(table.columns, table.values, strict=True):
                if not column.kind.is_ordered:
                    codes = np.unique(values[values < len(column.categories)])
                    self._seen.update((column.name, column.categories[int(code)]) for code in codes)
            self.n_rows += table.n_rows
            progress(f"Checked {self.n_rows:,} rows")
        if not self.n_rows:
            raise TreerulesError("The data has no rows. Give other data, or none.")

    def findings(self, live_rules: Collection[int]) -> Iterator[Finding]:
        """`live_rules` are the numbers of those that some row could reach."""
        model = self._model
        for position, rule in enumerate(model.all_rules):
            if rule.number in live_rules and not self._fired[position]:
                # A branch that training knew to be empty, such as one for each category, is no surprise.
                counts = rule.counts or model.stale_counts.get(rule.number)
                is_news = counts is None or any(counts)
                text = f"Rule {rule.number} never fires on this data"
                text += "." if is_news else ", nor did it when it was counted."
                yield Finding("never-fires", text, rule.number, is_problem=is_news)
        if not model.has_else and self._fired[-1]:
            yield Finding("gap", f"No rule decides {plural(self._fired[-1], 'row')} of this data.")
        if model.stale_counts:
            yield self._stale()
        elif model.training is None and all(rule.counts is None for rule in model.rules):
            yield from self._absent_categories()

    def _stale(self) -> Finding:
        stale, moved = self._model.stale_counts, {}
        for rule, now in zip(self._model.all_rules, self._fired.tolist(), strict=False):
            before = sum(stale[rule.number]) if rule.number in stale else None
            if before != now:
                was = "new" if before is None else f"was {count(before)}"
                moved[rule.number] = f"{now:,} for {rules_named([rule.number])} ({was})"
        text = stale_text(self._model)
        if moved:
            text += f"\nRows of this data: {listed(moved.values())}."
        return Finding("stale-counts", f"{text}\n{RECOUNT}", others=tuple(moved))

    def _absent_categories(self) -> Iterator[Finding]:
        """Rules that were never counted know only the categories typed, so only data can show a slip."""
        for rule in self._model.all_rules:
            for name, label in named_categories(rule):
                is_listed = label in self._model.schema[name].codes and not isinstance(label, bool)
                if is_listed and (name, label) not in self._seen:
                    yield Finding("unseen-category", never_seen(rule, name, label, "this data"), rule.number)
