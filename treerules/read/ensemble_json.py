"""The scores of an ensemble in the JSON model file. Nothing in them is trusted."""

from functools import partial

import numpy as np

from treerules.model.core import RuleModel
from treerules.model.ensembles import links_for, of_scores
from treerules.model.limits import MAX_ENSEMBLE_NODES, MAX_SCORES
from treerules.model.schema import Kind, Link, Schema
from treerules.model.scorecard import Scorecard
from treerules.model.stored import StoredModel, StoredScore, StoredTree
from treerules.model.tree import Tree
from treerules.read.faults import each, require


def stored_ensemble(schema: Schema, stored: StoredModel, link: Link) -> RuleModel:
    """The ensemble on these columns."""
    scores, n_classes = stored.scores, len(schema.classes)
    require(not (stored.tree or stored.rules), "has rules beside a link")
    require(link in links_for(n_classes), "has a link that does not suit its target")
    require(len(scores) == (n_classes if n_classes > 2 else 1) <= MAX_SCORES, "has a wrong number of scores")
    require(len({score.over for score in scores}) == 1, "has scores of several scales")
    names = [score.name for score in scores]
    require(all(names) and names == [*schema.output_names(names, ())], "has a score whose name is taken")
    n_nodes = sum(len(tree.column) for score in scores for tree in score.trees)
    require(n_nodes <= MAX_ENSEMBLE_NODES, f"has more than the limit of {MAX_ENSEMBLE_NODES:,} nodes")
    require(not any(column.kind.is_time for column in schema.columns), "has dates in an ensemble")
    return of_scores(schema, each(partial(_score, schema), scores, "scores"), link)


def _score(schema: Schema, score: StoredScore) -> Scorecard:
    require(not score.terms and 1e-100 < score.over < 1e200, "has terms, or a wrong scale")
    trees = each(partial(_tree, schema), score.trees, ".trees")
    card = Scorecard(score.name, score.start, (), trees=trees, over=score.over)
    low, high = card.reach
    require(max(-low, high, high - low) <= 2**53, "has sums too large to be exact")
    return card


def _tree(schema: Schema, stored: StoredTree) -> Tree:
    column, points = np.array(stored.column, np.int64), np.array(stored.points, np.float64)
    require(np.all((column >= -1) & (column < len(schema.columns))), "tests a column that is not there")
    tests = np.flatnonzero(column >= 0)
    # The children of the test of each rank stand at twice that rank plus one, which must be after it.
    is_tree = len(column) == 2 * len(tests) + 1 and np.all(tests <= 2 * np.arange(len(tests)))
    require(is_tree and len(tests), "is not a tree")
    widths = np.array([0 if own.kind is Kind.NUMBER else len(own.categories) + 1 for own in schema.columns])
    width = widths[column[tests]]
    sizes = [*map(len, (stored.missing, stored.points, stored.thresholds, stored.routes))]
    require(
        sizes == [len(tests), len(tests) + 1, np.sum(width == 0), width.sum()], "has a list of a wrong size"
    )
    require(np.all((points >= 0) & (points <= 2**53)), "has points out of range")
    threshold, outcome = np.full(len(column), np.nan), np.zeros(len(column))
    missing, route_start = np.zeros(len(column), np.int32), np.full(len(column), -1)
    numbers = tests[width == 0]
    threshold[numbers], missing[tests], outcome[column < 0] = stored.thresholds, stored.missing, points
    route_start[tests] = np.where(width > 0, np.cumsum(width) - width, -1)
    splits = np.isfinite(threshold) | ((threshold > 0) & (missing == 1))
    require(splits[numbers].all(), "has a threshold that splits nothing")
    n_children, routes = 2 * (column >= 0).astype(np.int32), np.array(stored.routes, np.int32)
    counts = np.zeros((len(column), 1))
    return Tree(column.astype(np.int32), n_children, threshold, missing, route_start, routes, counts, outcome)
