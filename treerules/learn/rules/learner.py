"""Learning a rule list from end to end."""

import math

import numpy as np

from treerules.feedback import progress
from treerules.learn.curves import fit_with_curve
from treerules.learn.objective import Objective
from treerules.learn.prune.outliers import UNBOUNDED, capped
from treerules.learn.rules.annealing import Schedule, anneal
from treerules.learn.rules.bins import MAX_WIDTH, Grove, bin_columns, path_rules
from treerules.learn.rules.bitset_index import Evidence, lay_out
from treerules.learn.rules.forest import Forest
from treerules.learn.rules.polish import Draft, Polisher, following_stand_ins
from treerules.learn.rules.sampling import search_sample
from treerules.learn.rules.tree_draft import tree_draft
from treerules.learn.settings import Settings
from treerules.learn.source import MemorySource
from treerules.learn.tree.criteria import SLACK
from treerules.learn.tree.lists import Words
from treerules.learn.tree.stand_ins import with_stand_ins
from treerules.learn.trees import MEAN_DIGITS, shares, tidy_counts
from treerules.learn.validation.folds import Observations
from treerules.model.conditions import merged
from treerules.model.core import RuleModel
from treerules.model.record import Training
from treerules.model.rule import Rule
from treerules.model.schema import Ints
from treerules.model.thresholds import rounded
from treerules.parallel import in_parts

MAX_RULES = 200
# A table of a few hundred rows gets this many invented ones; from twice as many real rows on, none.
_INVENTED = 3_000
# The length of each search, in steps, and in words of rows scored for each row of a small table.
_N_SEARCHES, _MOST_STEPS, _WORK_A_ROW = 2, 300_000, 17_000
# A tree is fitted to the rows themselves and not to softened targets, so its conditions cost more.
_TREE_HANDICAP = 1.5
# From this many rows up, if neither a forest nor a pruned tree beats a guess, no list is searched for.
_FEWEST_JUDGED = 100


def learn(rows: Observations, settings: Settings, validation: None) -> RuleModel:
    """Learn a rule list, and its curve if that is asked for. A list is not pruned on validation rows."""
    return fit_with_curve(ListLearner, rows, settings)


class ListLearner:
    """Does once the work that lists of every size share."""

    def __init__(self, rows: Observations, settings: Settings) -> None:
        source, data = MemorySource(rows, settings), rows.data
        self._settings, self._unit, self._data = settings, rows.scale.unit, data
        self._least = rows.scale.least_weight(settings.min_samples_leaf, data.total_weight)
        self.objective = objective = Objective.of(data.schema, source.totals, settings)
        self._schema = with_stand_ins(data.schema, source.rows, settings)
        progress("Growing trees for candidate rules")
        sampled = search_sample(rows, settings.seed)
        self._tree_draft, self._bounds = tree_draft(sampled, settings, MAX_RULES)
        sampled = sampled.capped(self._bounds)
        sample = sampled.data
        forest = Forest(sampled, objective, np.random.default_rng(settings.seed))
        grove = Grove.of(forest.trees, objective)
        self._binnings = bin_columns(sample, grove)
        self._pool = path_rules(grove, self._binnings)

        n_rows, votes = sample.table.n_rows, forest.unseen_votes
        losses = sample.row_weights * objective.row_losses(sample.y, objective.outcome(votes))
        one_row = float(np.var(sample.y)) if objective.is_regression else 1.0
        # The more the forest gets wrong, the noisier the target, and the more its votes count beside it.
        trust = min(2.5 * float(losses.sum()) / max(one_row * sample.total_weight, 1e-300), 0.6)
        n_invented = int(_INVENTED * min(1.25 - n_rows / _INVENTED / 1.6, 1)) if trust > 0.05 else 0
        share = trust * max(n_invented, 0) / _INVENTED
        parts = [Evidence(sample, votes, trust, 1 - share)]
        if share:
            parts.append(Evidence(*forest.invent(n_invented), 1.0, share * n_rows / n_invented))
        guessing = one_row * sample.total_weight
        if not objective.is_regression:
            guessing = float(objective.loss(source.totals[None], source.totals[None])[0])
        noise = float(losses.sum()) / max(guessing, 1e-300)
        self._is_noise = noise > 0.95 and self._tree_draft == [] and n_rows >= _FEWEST_JUDGED
        # Where the forest is nearly always right, the rates are all near 0 or 1, and the Brier score would
        # only add rules for single rows. There a rule's loss is mostly its errors.
        brier_share = 0.0 if objective.is_regression else float(np.clip(3 * noise, 0.25, 1))
        self._bitsets = lay_out(parts, self._binnings, objective, brier_share)
        # A condition must earn a part of what chance could gain. The forest's votes leave less to chance,
        # and so do many classes, among which a chance rule's rows are scattered.
        chance = float(np.sqrt(np.sum(losses**2))) * (1 - trust) * (1 - share / 2)
        self._price = max(0.12 * chance, 0.3 * one_row) / math.sqrt(
            math.log2(max(len(data.schema.classes), 2))
        )
        step = self._bitsets.up_to.shape[2] + self._bitsets.losses.size / 8 + 30
        self._n_steps = int(min(_WORK_A_ROW * max(n_rows, min(10 * n_rows, 1000)) / step, _MOST_STEPS)) + 1
        self._on_sample = Polisher(sample, objective, self._bitsets.impurity)

    def fit(self, condition_cost: float) -> RuleModel:
        polisher = Polisher(
            capped(self._data, self._bounds), self.objective, self._bitsets.impurity, self._least
        )
        found = self._search(condition_cost) if len(self._pool[0]) and not self._is_noise else []
        draft = polisher.polished(found, list(self._binnings.values()))
        if self._tree_draft and self._is_better(self._tree_draft, draft, condition_cost):
            draft = polisher.trimmed([list(conditions) for conditions in self._tree_draft])
        stats, schema = polisher.stats(draft), self._schema
        importances = shares(schema, self._on_sample.shuffling_losses(draft, stats))
        if self._bounds != UNBOUNDED:
            stats = Polisher(self._data, self.objective, 0.0).stats(draft)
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
        return RuleModel(
            schema, rules, Training("rules", self._data.total_weight * self._unit, importances=importances)
        )

    def _is_better(self, rules: Draft, draft: Draft, condition_cost: float) -> bool:
        """Whether a tree's `rules` are within the budgets, and far better than the search's `draft`."""
        plan = self._plan(condition_cost)

        def cost(rules: Draft) -> float:
            prices = plan.rule_price * len(rules) + plan.condition_price * sum(map(len, rules))
            return self._on_sample.loss(rules) + _TREE_HANDICAP * prices

        is_allowed = len(rules) <= plan.max_rules and sum(map(len, rules)) <= plan.max_conditions
        # Under a heavy tail, the price may bar every rule, though validation shows that some hold.
        is_worth = cost(rules) < 0.9 * cost(draft) or (not draft and condition_cost <= 1)
        return is_allowed and max(map(len, rules)) <= MAX_WIDTH and is_worth

    def _plan(self, condition_cost: float) -> Schedule:
        settings, price = self._settings, self._price * condition_cost
        scale = self._price * max(condition_cost, 0.25)
        return Schedule(
            condition_price=price,
            rule_price=0.9 * price,
            max_rules=min((settings.max_rules or MAX_RULES) - 1, MAX_RULES),
            max_conditions=2**31 if settings.max_conditions is None else int(settings.max_conditions),
            min_support=self._least - SLACK,
            n_steps=self._n_steps,
            # Any hotter, and lists fill with useless rules, which slow every step.
            hot=1.5 * scale,
            cold=0.15 * scale,
        )

    def _search(self, condition_cost: float) -> Draft:
        plan = self._plan(condition_cost)
        seeds = np.random.default_rng(self._settings.seed).integers(2**62, size=_N_SEARCHES).tolist()
        progress("Searching for the shortest accurate list")

        def run(start: int, stop: int) -> list[tuple[float, Ints, Words]]:
            return [anneal(self._bitsets, *self._pool, plan, seed) for seed in seeds[start:stop]]

        chains = [chain for part in in_parts(run, len(seeds), np.inf) for chain in part]
        _, columns, masks = min(chains, key=lambda chain: chain[0])
        binnings = list(self._binnings.values())
        return [
            [binnings[column].condition(mask) for column, mask in zip(*rule, strict=True) if column >= 0]
            for rule in zip(columns.tolist(), masks.tolist(), strict=True)
        ]
