"""Learning a rule list from end to end."""

from dataclasses import replace

import numpy as np

from treerules.feedback import progress
from treerules.learn.folds import Dealer, row_hashes
from treerules.learn.lists import Words
from treerules.learn.objective import Objective
from treerules.learn.rule_list.annealing import Plan, anneal
from treerules.learn.rule_list.bins import Grove, bin_columns, path_rules
from treerules.learn.rule_list.board import Evidence, lay_out
from treerules.learn.rule_list.forest import Forest
from treerules.learn.rule_list.polish import Draft, Polisher, following_stand_ins
from treerules.learn.settings import Settings, least_weight
from treerules.learn.source import MemorySource
from treerules.learn.stand_ins import with_stand_ins
from treerules.learn.trees import MEAN_DIGITS, shares, tidy_counts
from treerules.model.conditions import merged
from treerules.model.core import RuleModel
from treerules.model.flow import positions
from treerules.model.record import CurvePoint, Training
from treerules.model.rule import Rule
from treerules.model.schema import Ints
from treerules.model.table import Dataset
from treerules.model.thresholds import rounded
from treerules.parallel import in_parts

# The search sees at most this many rows, and makes at most this many rules.
SEARCH_ROWS = 50_000
MAX_RULES = 200
# A table of a few hundred rows gets this many invented ones; from twice as many real rows on, none.
_INVENTED = 3_000
# The length of each search, in steps, and in words of rows scored for each row of a small table.
_N_SEARCHES, _MOST_STEPS, _WORK_A_ROW = 2, 300_000, 17_000
CURVE_COSTS = (32.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25)


def fit_rule_list(data: Dataset, settings: Settings) -> RuleModel:
    learner = ListLearner(data, settings)
    cost = 1.0 if settings.condition_cost is None else settings.condition_cost
    model = learner.fit(cost)
    if not settings.curve:
        return model
    assert model.training
    return replace(model, training=replace(model.training, curve=_curve(learner, data, settings, cost)))


class ListLearner:
    """Does once the work that lists of every size share."""

    def __init__(self, data: Dataset, settings: Settings) -> None:
        source = MemorySource(data, settings)
        self._settings, self._unit, self._data = settings, source.unit, source.data
        self.objective = objective = Objective.of(data.schema, source.totals, settings)
        self._schema = with_stand_ins(data.schema, source.rows, settings)
        sample = _sample(source.data, settings.seed)
        progress("Growing trees for candidate rules")
        forest = Forest(sample, objective, np.random.default_rng(settings.seed))
        grove = Grove.of(forest.trees, objective)
        self._binnings = bin_columns(sample, grove)
        self._pool = path_rules(grove, self._binnings)

        n_rows, votes = sample.table.n_rows, forest.unseen_votes
        losses = sample.row_weights * objective.row_losses(sample.y, objective.outcome(votes))
        one_row = float(np.var(sample.y)) if objective.is_regression else 1.0
        # The more the forest gets wrong, the noisier the target, and the more its votes count beside it.
        trust = min(2.5 * float(losses.sum()) / max(one_row * sample.total_weight, 1e-300), 0.5)
        n_invented = int(_INVENTED * min(1.25 - n_rows / _INVENTED / 1.6, 1)) if trust > 0.05 else 0
        share = trust * max(n_invented, 0) / _INVENTED
        parts = [Evidence(sample, votes, trust, 1 - share)]
        if share:
            parts.append(Evidence(*forest.invent(n_invented), 1.0, share * n_rows / n_invented))
        self._board = lay_out(parts, self._binnings, objective)
        # A condition must earn a part of what chance could gain. The forest's votes leave less to chance.
        chance = float(np.sqrt(np.sum(losses**2))) * (1 - trust) * (1 - share / 2)
        self._price = max(0.12 * chance, 0.3 * one_row)
        step = self._board.up_to.shape[2] + self._board.losses.size / 8 + 30
        self._n_steps = int(min(_WORK_A_ROW * max(n_rows, min(10 * n_rows, 1000)) / step, _MOST_STEPS)) + 1

    def fit(self, condition_cost: float) -> RuleModel:
        least = least_weight(self._settings.min_samples_leaf, self._data.total_weight)
        polisher = Polisher(self._data, self.objective, list(self._binnings.values()), least)
        draft = polisher.polished(self._search(condition_cost, least) if len(self._pool[0]) else [])
        stats, schema = polisher.stats(draft), self._schema
        outcomes = self.objective.outcome(stats)
        if schema.is_regression:
            outcomes, stats = rounded(outcomes, MEAN_DIGITS), stats[:, :1]
        counts = tidy_counts(stats * self._unit).tolist()
        rules = tuple(
            Rule(
                (position + 1) % len(stats),
                (merged(following_stand_ins(condition, schema) for condition in conditions),),
                float(outcomes[position])
                if schema.is_regression
                else schema.classes[int(outcomes[position])],
                tuple(counts[position]),
            )
            for position, conditions in enumerate([*draft, []])
        )
        worth = polisher.worth(draft)
        importances = shares(schema, np.array([worth.get(column.name, 0.0) for column in schema.columns]))
        return RuleModel(
            schema, rules, Training("rules", self._data.total_weight * self._unit, importances=importances)
        )

    def _search(self, condition_cost: float, min_support: float) -> Draft:
        settings, price = self._settings, self._price * condition_cost
        scale = self._price * max(condition_cost, 0.25)
        plan = Plan(
            condition_price=price,
            rule_price=0.9 * price,
            max_rules=min((settings.max_rules or MAX_RULES) - 1, MAX_RULES),
            max_conditions=2**31 if settings.max_conditions is None else int(settings.max_conditions),
            min_support=min_support,
            n_steps=self._n_steps,
            # Any hotter, and lists fill with useless rules, which slow every step.
            hot=1.5 * scale,
            cold=0.15 * scale,
        )
        seeds = np.random.default_rng(settings.seed).integers(2**62, size=_N_SEARCHES).tolist()
        progress("Searching for the shortest accurate list")

        def run(start: int, stop: int) -> list[tuple[float, Ints, Words]]:
            return [anneal(self._board, *self._pool, plan, seed) for seed in seeds[start:stop]]

        chains = [chain for part in in_parts(run, len(seeds), np.inf) for chain in part]
        _, columns, masks = min(chains, key=lambda chain: chain[0])
        binnings = list(self._binnings.values())
        return [
            [binnings[column].condition(mask) for column, mask in zip(*rule, strict=True) if column >= 0]
            for rule in zip(columns.tolist(), masks.tolist(), strict=True)
        ]


def _sample(data: Dataset, seed: int) -> Dataset:
    """Up to `SEARCH_ROWS` rows that weigh the same within each class, and keep each class's total weight.

    Rare classes keep all their rows. Weighted rows are repeated or drawn in proportion, and all come in an
    order of their own, so that neither the table's order nor weights against copies can change the list.
    """
    order = np.argsort(row_hashes((*data.table.values, data.y), data.table.n_rows, seed))
    weights = data.row_weights
    labels = data.y.astype(np.intp) if data.target.categories else np.zeros(len(weights), np.intp)
    totals = np.bincount(labels, weights)
    quota = SEARCH_ROWS / np.count_nonzero(totals)
    sizes = np.ceil(np.minimum(totals, np.maximum(SEARCH_ROWS * totals / totals.sum(), quota / 2))).astype(
        int
    )
    chosen = []
    for label in np.flatnonzero(totals):
        rows = order[labels[order] == label]
        ends = weights[rows].cumsum()
        chosen.append(rows[np.searchsorted(ends, (np.arange(sizes[label]) + 0.5) * ends[-1] / sizes[label])])
    rows = np.concatenate(chosen)
    return data.take(rows).weighted(totals[labels[rows]] / sizes[labels[rows]])


def _curve(learner: ListLearner, data: Dataset, settings: Settings, chosen: float) -> tuple[CurvePoint, ...]:
    """The size of the list at each condition cost, and its score on rows held out of five refits."""
    costs = sorted({*CURVE_COSTS, chosen}, reverse=True)
    dealer, losses, baseline = Dealer(data, settings.seed), np.zeros(len(costs)), 0.0
    for held in [dealer.holdout(0.2)] if data.table.n_rows > SEARCH_ROWS else dealer.folds(5):
        refit, test = ListLearner(data.weighted(dealer.weights - held), settings), data.weighted(held)
        weights = held[held > 0]
        baseline += (
            weights @ (test.y - refit.objective.center) ** 2 if data.schema.is_regression else weights.sum()
        )
        for index, cost in enumerate(costs):
            model = refit.fit(cost)
            outcomes = np.array([data.target.encode(rule.outcome) for rule in model.rules])
            losses[index] += weights @ learner.objective.row_losses(
                test.y, outcomes[positions(model, test.table)]
            )
    scores = (1 - losses / baseline).round(6).tolist() if baseline else [None] * len(costs)
    return tuple(
        CurvePoint(model.n_rules, model.n_conditions, score, cost, cost == chosen)
        for model, score, cost in zip(map(learner.fit, costs), scores, costs, strict=True)
    )
