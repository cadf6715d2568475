"""Models for the tests of the three model files."""

import random
from dataclasses import replace

import numpy as np

from tests.random_models import cuts, random_list, random_tree
from treerules.model.core import RuleModel
from treerules.model.schema import Schema

POLICY = """\
# Lending policy
IF income <= 30000 AND region IN ("North", "East") THEN decision = "decline"
IF (`debt ratio` > 0.45 OR `debt ratio` IS MISSING)
   AND opened < 2024-01-01
THEN decision = "refer"
RULE 7: IF 25 < age <= 60 AND job != "student" AND owner = TRUE THEN decision = "approve"
ELSE decision = "refer"
"""


def with_stand_ins(model, seed):
    """The model with random stand-ins. A tree routes by them, as a learner's does; a list seldom fits."""
    rng = random.Random(seed)
    columns = []
    for column in model.schema.columns:
        ordered = column.kind.is_ordered
        values = cuts(column) if ordered else column.categories
        missing_as = rng.choice(values) if rng.random() < 0.8 else None
        columns.append(
            replace(column, missing_as=missing_as, other_as=None if ordered else rng.choice(values))
        )
    schema = Schema(tuple(columns), model.schema.target)
    if (tree := model.tree) is None:
        return RuleModel(schema, model.logic)
    missing, routes = tree.missing.copy(), tree.routes.copy()
    for node in np.flatnonzero(tree.column >= 0):
        column, start = columns[tree.column[node]], tree.route_start[node]
        if not column.kind.is_ordered:
            routes[start + len(column.categories)] = routes[start + column.codes[column.other_as]]
            if column.missing_as is not None:
                missing[node] = routes[start + column.codes[column.missing_as]]
        elif column.missing_as is not None and np.isfinite(tree.threshold[node]):
            missing[node] = column.missing_as > tree.threshold[node]
    return RuleModel(schema, replace(tree, missing=missing, routes=routes))


def assorted(n_seeds):
    for seed in range(n_seeds):
        for model in (random_tree(seed), random_list(seed)):
            yield with_stand_ins(model, seed) if seed % 3 else model


def facts(model):
    """All that a model file must keep."""
    rules = [(rule.number, rule.outcome, type(rule.outcome), rule.counts, rule.note) for rule in model.rules]
    return model.fingerprint, model.schema, rules, model.note
