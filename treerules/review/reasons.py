"""Why rows are decided as they are: the text of their rule, and their reasons."""

import numpy as np

from treerules.export.phrases import Phrases
from treerules.export.reasons import Reason, lower_reasons
from treerules.model.core import RuleModel
from treerules.model.predictor import matching
from treerules.model.results import Results
from treerules.model.schema import Flags, Ints
from treerules.model.table import Table


class RuleTexts:
    """Each rule's text, as the rule file has it.

    That text leaves `MISSING AS` and `OTHER AS` to the file's header. A row that needs one of them gets
    the rule in full instead, so that what stands beside a row is always true of it.
    """

    def __init__(self, model: RuleModel) -> None:
        short = Phrases(model)
        self.texts = [
            ("ELSE" if rule.is_else else f"IF {phrases.rule(rule)} THEN") + f" {phrases.action(rule)}"
            for phrases in (short, Phrases(model.schema))
            for rule in model.rules
        ]
        tested = [rule.columns for rule in model.rules]
        self._testing = {name: np.array([name in names for names in tested]) for name in short.stand_ins}

    def places(self, inputs: Table, deciding: Ints) -> Ints:
        """Where each row's text stands in `texts`."""
        in_full = np.zeros(len(deciding), bool)
        for column, values in zip(inputs.columns, inputs.values, strict=True):
            if column.name in self._testing:
                unusual = np.isnan(values) if column.kind.is_ordered else ~(values < len(column.categories))
                in_full |= unusual & self._testing[column.name][deciding]
        return np.where(in_full, deciding + len(self.texts) // 2, deciding)


class ReasonFinder:
    """Finds the first `n` reasons of rows, as places in `texts`."""

    def __init__(self, model: RuleModel, n: int) -> None:
        self._model, self._n = model, n
        reasons = lower_reasons(model)
        self.texts, self._terms = reasons.texts, reasons.terms
        self._places = {text: place for place, text in enumerate(self.texts)}
        # A tree has a reason for each leaf, which are looked up at once.
        self._certain = np.full(len(model.numbers), -1, np.int32)
        self._tested = []
        for positions, own in reasons.by_rule:
            if len(own) == 1 and own[0].is_certain:
                self._certain[positions] = self._places[own[0].text]
            else:
                self._tested.append((positions, own))

    def places(self, inputs: Table, results: Results) -> Ints:
        """Shape (n, rows), with -1 where a row has fewer."""
        found = np.full((self._n, inputs.n_rows), -1, np.int32)
        found[0] = self._certain[results.positions]
        n_found = (found[0] >= 0).astype(np.intp)

        def add(reason: Reason, applies: Flags) -> None:
            place = self._places[reason.text]
            rows = np.flatnonzero(applies & (n_found < self._n) & (found != place).all(axis=0))
            found[n_found[rows], rows] = place
            n_found[rows] += 1

        groups = [(np.isin(results.positions, positions), own) for positions, own in self._tested]
        for among, reasons in (*groups, (np.ones(inputs.n_rows, bool), self._terms)):
            matches = matching(self._model, [reason.rule for reason in reasons], inputs, results.scores)
            for reason, passes in zip(reasons, matches, strict=True):
                add(reason, among & (passes != reason.for_others))
        return found

    def lists(self, inputs: Table, results: Results) -> list[list[str]]:
        """Each row's reasons."""
        places = self.places(inputs, results).T
        rows, lengths = (
            np.array([*self.texts, ""], object)[places].tolist(),
            (places >= 0).sum(axis=1).tolist(),
        )
        return [row[:length] for row, length in zip(rows, lengths, strict=True)]
