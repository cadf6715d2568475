"""The JSON model file to a model. Nothing in the file is trusted: kernels index arrays with it."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import Any

import msgspec

from treerules.errors import TreerulesError
from treerules.model.conditions import Condition, Interval, Members
from treerules.model.core import RuleModel
from treerules.model.limits import MAX_COUNTS, MAX_SCORES, MAX_TREE_CONDITIONS
from treerules.model.notation import FORMAT_VERSION, MAX_RULE_NUMBER, READABLE_VERSIONS, descent
from treerules.model.rule import Rule
from treerules.model.schema import Column, Kind, Link, Outcome, Schema, ScoreColumn, ScoreOutcome
from treerules.model.scorecard import Scorecard, name_fault, scorecard_fault
from treerules.model.stored import Bound, StoredCondition, StoredModel, StoredNode, StoredRule, StoredScore
from treerules.model.tree import Node, Tree
from treerules.model.values import reading_fault, time_of
from treerules.read.ensemble_json import stored_ensemble
from treerules.read.faults import Misshapen, at, each, require

_LABEL_TYPES = {Kind.TEXT: str, Kind.INTEGER: int, Kind.BOOLEAN: bool}
_REMEDY = (
    "Use the file as it was written, or export it again. To change a model, edit its .rules or .xlsx export."
)


def from_json(content: str | bytes, source: str = "the model") -> RuleModel:
    """The model that `content` holds. Errors call it `source`."""
    try:
        text = content if isinstance(content, str) else content.decode(json.detect_encoding(content))
        document = msgspec.json.decode(text)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise TreerulesError(f"{source} is not JSON, or is cut short ({problem}). {_REMEDY}") from None
    if not isinstance(document, dict) or document.get("format") != "treerules":
        raise TreerulesError(
            f"{source} is JSON, but not a treerules model. Make one with `treerules train`, "
            "or with the save_model of XGBoost or LightGBM."
        )
    if isinstance(version := document.get("version"), int | float) and version not in READABLE_VERSIONS:
        raise TreerulesError(
            f"{source} has format version {version}, and this "
            f"treerules reads up to {FORMAT_VERSION}. Upgrade treerules to read a newer file."
        )
    try:
        # Only a lax conversion reads the texts that stand for numbers which are not finite.
        return _model(msgspec.convert(document, StoredModel, strict=False))
    except (msgspec.ValidationError, OverflowError) as error:
        raise TreerulesError(f"{source} is damaged: {str(error)[:200]}. {_REMEDY}") from None
    except Misshapen as fault:
        raise TreerulesError(
            f"{source} is damaged: {fault.path.lstrip('.') or 'it'} {fault.problem}. {_REMEDY}"
        ) from None


def _model(stored: StoredModel) -> RuleModel:
    scores = tuple(ScoreColumn(score.name) for score in stored.scores)
    schema = Schema(each(_column, stored.columns, "columns"), at("target", _column, stored.target), scores)
    require(len(schema.positions) == len(schema.columns), "has two columns of one name")
    require(not schema.target.kind.is_time, "has a date for a target")
    if stored.link:
        model = replace(stored_ensemble(schema, stored, stored.link), training=stored.training)
    else:
        model = _of_rules(schema, stored)
    if stored.training and stored.training.positive is not None:
        at("training.positive", partial(_class_position, schema), stored.training.positive)
    require(model.fingerprint == stored.fingerprint, "does not match its own fingerprint, so it was changed")
    return model


def _of_rules(schema: Schema, stored: StoredModel) -> RuleModel:
    require(bool(stored.tree) != bool(stored.rules), 'must have either "tree" or "rules"')
    numbers = [rule.number for rules in (stored.rules, *(s.terms for s in stored.scores)) for rule in rules]
    require(len(numbers) * len(schema.classes) <= MAX_COUNTS, "has too many rules and classes")
    require(len({*numbers}) == len(numbers), "has two rules of one number")
    logic = at("tree", partial(_tree, schema), stored.tree) if stored.tree else _rules(schema, stored.rules)
    cards = _scorecards(schema, stored)
    stale = at("stale_counts", partial(_stale_counts, schema), stored.stale_counts)
    edited_from = stored.edited_from and descent(stored.edited_from)
    return RuleModel(schema, logic, stored.training, stale, stored.note, edited_from, scorecards=cards)


def _labels(column: Column, labels: Sequence[object]) -> None:
    wanted = _LABEL_TYPES.get(column.kind)
    require(
        all(type(label) is wanted and label != "" for label in labels),
        f"has a value that is not {column.kind}",
    )
    require(all(-(2**63) <= label < 2**63 for label in labels if isinstance(label, int)), "is too large")


def _column(column: Column) -> Column:
    _labels(column, column.categories)
    require(len(column.codes) == len(column.categories), "has a category twice")
    require(column.kind is not Kind.BOOLEAN or column.categories == (False, True), "must list false and true")
    require(
        column.missing_rate is None or 0 <= column.missing_rate <= 1, "has a missing rate that is no share"
    )
    require(column.kind is Kind.TEXT or not (column.cleaning or column.is_untyped), "cleans what is not text")
    require(not (fault := reading_fault(column)), f"has a wrong clause: {fault}")
    codes = [code for code in column.missing_codes if not isinstance(code, str)]
    _labels(column, [] if column.other_as is None else [column.other_as])
    if not column.kind.is_ordered:
        _labels(column, codes if column.missing_as is None else [*codes, column.missing_as])
        return column
    require(not any(isinstance(code, bool) for code in codes), "has true or false for a missing code")
    if column.missing_as is None:
        return column
    require(type(column.missing_as) in (int, float), "has a stand-in that is not a number")
    stand_in = float(column.missing_as)
    try:
        require(column.encode(column.decode(stand_in)) == stand_in, "has a stand-in between two dates")
    except OverflowError:
        raise Misshapen("has a stand-in that is not in the calendar") from None
    return replace(column, missing_as=stand_in)


def _named(schema: Schema, name: str) -> Column:
    if name not in schema.testable:
        raise Misshapen(f'tests {name[:60]!r}, which is not among "columns"')
    return schema[name]


def _bound(column: Column, bound: Bound) -> float:
    if column.kind is Kind.NUMBER:
        require(
            isinstance(bound, float) or bound in ("Infinity", "-Infinity"), "has a bound that is no number"
        )
        return float(bound)
    try:
        if column.kind is Kind.TIME:
            return column.encode(time_of(str(bound)))
        moment = (date if column.kind is Kind.DATE else datetime).fromisoformat(str(bound))
        zoned = isinstance(moment, datetime) and moment.tzinfo is not None
        require(zoned == (column.kind is Kind.TIMESTAMP_UTC), "mixes timestamps with and without a time zone")
        return column.encode(moment)
    except (ValueError, OverflowError):
        raise Misshapen(f"has a bound that is no {column.kind}") from None


def _counts(schema: Schema, counts: tuple[float, ...]) -> tuple[float, ...]:
    require(
        len(counts) == (1 if schema.is_regression else len(schema.classes)), "must have one count a class"
    )
    require(all(0 <= count < 1e300 for count in counts), "has a count that is negative or not finite")
    return counts


def _stale_counts(schema: Schema, stale: dict[str, tuple[float, ...]]) -> dict[int, tuple[float, ...]]:
    require(all(key.isdecimal() and len(key) <= 10 for key in stale), "must have rule numbers for keys")
    return {int(key): _counts(schema, counts) for key, counts in stale.items()}


def _amount(outcome: Outcome) -> float:
    require(type(outcome) in (int, float), "has an outcome that is not a number")
    return float(outcome)


def _class_position(schema: Schema, label: Any) -> int:
    _labels(schema.target, [label])
    require(label in schema.target.codes, "is not a class of the target")
    return schema.target.codes[label]


def _tree(schema: Schema, stored: Sequence[StoredNode]) -> Tree:
    require(
        all(node.id == position for position, node in enumerate(stored)), "must number its nodes in order"
    )
    nodes = each(partial(_node, schema), stored)
    # Each node but the root has one parent, which comes before it. So there is no cycle and no stray node.
    depths = {0: 0}
    for position, node in enumerate(nodes):
        require(position in depths, f"has no way down to node {position}")
        for child in node.children:
            require(child < len(nodes) and child >= 0, f"has no node {child}, which node {position} leads to")
            require(child not in depths, f"leads to node {child} twice, or in a circle")
            depths[child] = depths[position] + 1
    n_tested = len({node.column for node in nodes})
    size = sum(min(depths[position], n_tested) for position, node in enumerate(nodes) if not node.children)
    require(size <= MAX_TREE_CONDITIONS, f"spells more than the limit of {MAX_TREE_CONDITIONS:,} conditions")
    return Tree.from_nodes(nodes)


def _node(schema: Schema, node: StoredNode) -> Node:
    counts = _counts(schema, node.counts)
    outcome = (
        _amount(node.outcome)
        if schema.is_regression
        else at("outcome", partial(_class_position, schema), node.outcome)
    )
    if node.column is None:
        require(node == StoredNode(node.id, node.outcome, counts), "is part of a test, but has no column")
        return Node(outcome, counts)
    column, branches = _named(schema, node.column), range(len(node.children))
    require(len(branches) >= 2, "must have at least two children")
    if node.missing is None or node.missing not in branches:
        raise Misshapen("sends missing values to a child that it does not have")
    position = schema.positions[column.name]
    if not column.kind.is_ordered:
        require(node.threshold is None, "has a threshold on categories")
        require(len(node.route) == len(column.categories) + 1, "must route each category, then unseen ones")
        require(all(branch in branches for branch in node.route), "routes to a child that it does not have")
        return Node(outcome, counts, position, node.children, missing=node.missing, route=node.route)
    if node.threshold is None or node.route or len(branches) != 2:
        raise Misshapen("must have a threshold, two children and no route")
    threshold = math.inf if node.threshold == "Infinity" else _bound(column, node.threshold)
    require(
        math.isfinite(threshold) or (threshold > 0 and node.missing == 1),
        "has a threshold that splits nothing",
    )
    return Node(outcome, counts, position, node.children, threshold, node.missing)


def _rules(schema: Schema, stored: Sequence[StoredRule]) -> tuple[Rule, ...]:
    rules = each(partial(_rule, schema, partial(_outcome, schema)), stored, "rules")
    require(not any(rule.is_else for rule in rules[:-1]), "has rules after ELSE, which is number 0")
    return rules


def _scorecards(schema: Schema, stored: StoredModel) -> tuple[Scorecard, ...]:
    require(not (stored.scores and stored.tree), "has scores beside a tree")
    require(len(stored.scores) <= MAX_SCORES, "has too many scores")
    require(sum(bool(score.odds) for score in stored.scores) <= 1, "has odds for two scores")
    taken = {column.name.casefold() for column in (*schema.columns, schema.target)}

    def scorecard(score: StoredScore) -> Scorecard:
        terms = each(partial(_rule, replace(schema, scores=()), _points), score.terms, ".terms")
        require(all(term.number for term in terms), "has a term numbered 0")
        require(not score.trees and score.over == 1, "has trees, but the model has no link")
        card = Scorecard(score.name, score.start, terms, score.higher_is_worse, score.odds, score.spread)
        require(
            not (fault := name_fault(card.name, taken) or scorecard_fault(card, schema)), f"is wrong: {fault}"
        )
        require(
            not card.spread or card.spread.fits(len(terms), len(schema.classes) or 1), "has a wrong spread"
        )
        if card.odds:
            _class_position(schema, card.odds.label)
        taken.add(card.name.casefold())
        return card

    return each(scorecard, stored.scores, "scores")


def _points(points: Outcome | ScoreOutcome) -> Outcome | ScoreOutcome:
    require(type(points) is int, "has points that are not a whole number")
    return points


def _outcome(schema: Schema, outcome: Outcome | ScoreOutcome) -> Outcome | ScoreOutcome:
    if isinstance(outcome, ScoreOutcome):
        require(schema.is_regression and ScoreColumn(outcome.name) in schema.scores, "names no score")
        require(outcome.link is Link.IDENTITY, "has a link, which only an ensemble may have")
        factors = (outcome.times, outcome.over)
        require(1 in factors and all(1e-100 <= by <= 1e100 for by in factors), "has a wrong factor")
    elif schema.is_regression:
        return _amount(outcome)
    elif not (isinstance(outcome, str) and outcome):
        _labels(schema.target, [outcome])
    return outcome


def _rule(schema: Schema, checked: Callable[[Any], Outcome | ScoreOutcome], rule: StoredRule) -> Rule:
    require(0 <= rule.number <= MAX_RULE_NUMBER, "has a number out of range")
    require(rule.alternatives, "has no alternative")
    require(rule.number or rule.alternatives == ((),), "is ELSE, but has conditions")
    alternatives = each(partial(each, partial(_condition, schema)), rule.alternatives, ".alternatives")
    counts = None if rule.counts is None else _counts(schema, rule.counts)
    return Rule(rule.number, alternatives, checked(rule.outcome), counts, rule.note, rule.reason)


def _condition(schema: Schema, test: StoredCondition) -> Condition:
    column = _named(schema, test.column)
    lows = [bound for bound in (test.above, test.at_least) if bound is not None]
    highs = [bound for bound in (test.below, test.at_most) if bound is not None]
    lists = [labels for labels in (test.one_of, test.none_of) if labels is not None]
    if not column.kind.is_ordered:
        require(len(lists) == 1 and not lows and not highs, "must have one list of categories, and no bound")
        require(
            column.kind is not Kind.BOOLEAN or test.none_of is None, 'must use "one_of" for true and false'
        )
        _labels(column, lists[0])
        return Members(column.name, frozenset(lists[0]), test.one_of is None, test.missing)
    if lists:
        require(
            lists == [()] and test.none_of is None and not lows + highs,
            "has categories for an ordered column",
        )
        return Interval.nothing(column.name, missing=test.missing)
    require(len(lows) <= 1 and len(highs) <= 1, "has two bounds on one side")
    low = _bound(column, lows[0]) if lows else -math.inf
    high = _bound(column, highs[0]) if highs else math.inf
    interval = Interval(column.name, low, high, test.above is None, test.below is None, test.missing)
    require(
        (interval.has_low, interval.has_high) == (bool(lows), bool(highs)), "has a bound that bounds nothing"
    )
    return Interval.nothing(column.name, missing=test.missing) if interval.no_value else interval
