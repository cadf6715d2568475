"""Typed rules to a model: their numbers, outcomes and counts. Rule text and workbooks both end here."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from treerules.model.core import RuleModel
from treerules.model.limits import MAX_COUNTS
from treerules.model.notation import MAX_RULE_NUMBER, descent, literal_text, name_text
from treerules.model.rule import Rule
from treerules.model.schema import Column, Kind, Outcome, Schema, ScoreOutcome, value_text
from treerules.read.language.header import Header
from treerules.read.language.literals import check_spelling, stored_value, value_of
from treerules.read.language.lowering import Lowering
from treerules.read.language.scorecards import declared_score, points_of, score_outcome, with_scorecards
from treerules.read.language.syntax import Counts, Expression, ParsedRule, Predicate, ScoreToken, Token


def assemble(
    header: Header, drafts: Sequence[ParsedRule], nodes: Iterable[Expression], note: str
) -> RuleModel:
    """The model that one or more `drafts` spell. `nodes` are all of theirs, with parts before wholes."""
    distinct, deciding = dict.fromkeys(nodes), [draft for draft in drafts if not draft.is_term]
    _check_order(deciding, drafts[-1])
    schema = header.schema((node for node in distinct if isinstance(node, Predicate)), deciding)
    if len(drafts) * len(schema.classes) > MAX_COUNTS:
        raise drafts[-1].start.error(f"Rules times classes come to more than the limit of {MAX_COUNTS:,}.")
    lowering = Lowering(schema, distinct, header.spelling, header.missing_as, header.other_as)
    outcomes: dict[str, Outcome | ScoreOutcome] = {}
    places = {literal_text(label): place for place, label in enumerate(schema.classes)}
    rules, terms = [], defaultdict(list)
    for draft, number in zip(drafts, _numbers(drafts), strict=True):
        if not (draft.is_term or draft.outcome.text in outcomes):
            outcomes[draft.outcome.text] = _outcome(draft.outcome, header, schema)
        rule = Rule(
            number,
            lowering.branches(draft.branches, draft.start) if number else ((),),
            points_of(draft.outcome) if draft.is_term else outcomes[draft.outcome.text],
            _counts(draft.counts, schema.target, places) if draft.counts else None,
            joined(draft.notes),
            _reason(draft.reason) if draft.reason else "",
        )
        if not draft.is_term:
            rules.append(rule)
        elif rule.columns & header.scores.keys():
            raise draft.start.error("A term cannot test a score. Test it in a rule that decides.")
        else:
            terms[declared_score(draft.target, header)].append(rule)
    model = RuleModel(schema, tuple(rules), note=note, doubts=tuple(header.doubts.messages))
    return _with_descent(with_scorecards(model, header, terms), header)


def _with_descent(model: RuleModel, header: Header) -> RuleModel:
    """If the logic was edited: the model that records what it came from, with its counts set aside."""
    written_as, first = header.setting("FINGERPRINT"), header.setting("EDITED_FROM")
    edited_from = None if (first or written_as) == model.fingerprint else descent(first or written_as)
    counted = {rule.number: rule.counts for rule in model.all_rules if rule.counts is not None}
    if counted and written_as != model.fingerprint:
        uncounted = model.with_rules(lambda rule: replace(rule, counts=None))
        return replace(uncounted, stale_counts=counted, edited_from=edited_from)
    return replace(model, edited_from=edited_from) if edited_from else model


def joined(lines: Iterable[str]) -> str:
    """Lines as one note."""
    return "\n".join(line.rstrip() for line in lines).strip()


def _check_order(deciding: Sequence[ParsedRule], last: ParsedRule) -> None:
    if not deciding:
        score = last.target.shown
        raise last.start.error(
            f'No rule decides. After the terms, write IF {score} >= 0 THEN decision = "decline" '
            f'ELSE decision = "approve", or for a number ELSE price = SCORE {score}'
        )
    for draft, following in pairwise(deciding):
        if not draft.branches:
            raise following.start.error("Nothing after ELSE can decide a row. Make ELSE the last rule.")


def _reason(token: Token) -> str:
    if not isinstance(text := value_of(token), str):
        raise token.error('Put a reason in quotes, as in REASON "Late payments".')
    return text.strip()


def _numbers(drafts: Sequence[ParsedRule]) -> list[int]:
    written: dict[int, ParsedRule] = {}
    for draft in drafts:
        if draft.number is not None:
            number = value_of(draft.number)
            if type(number) is not int or not 0 < number <= MAX_RULE_NUMBER:
                raise draft.number.error(
                    f"A rule's number is a whole number from 1 to {MAX_RULE_NUMBER}. ELSE is rule 0."
                )
            if written.setdefault(number, draft) is not draft:
                raise draft.number.error(
                    f"There is already a rule {number}. Give this one another number, or none."
                )
    numbers, last = [], max(written, default=0)
    typed = iter(written)
    for draft in drafts:
        if draft.number is not None or not draft.branches:
            numbers.append(next(typed) if draft.branches else 0)
        elif (last := last + 1) <= MAX_RULE_NUMBER:
            numbers.append(last)
        else:
            raise draft.start.error("No number is left above the highest one. Give this rule a number.")
    return numbers


def _outcome(token: Token, header: Header, schema: Schema) -> Outcome | ScoreOutcome:
    if isinstance(token, ScoreToken):
        return score_outcome(token, header, schema)
    value, target = value_of(token), schema.target
    if isinstance(value, str) and value and target.kind in (Kind.INTEGER, Kind.BOOLEAN):
        if value.upper() in map(value_text, target.categories):
            raise token.error(f"{name_text(target.name)} is {target.kind}. Write {value} without quotes.")
        return value
    if value == "":
        raise token.error("An outcome cannot be empty. Write one.")
    outcome = stored_value(token, target)
    if isinstance(outcome, float) and math.isinf(outcome):
        raise token.error("An outcome must be a finite number.")
    check_spelling(token, outcome, target, header.spelling)
    return outcome


def _counts(counts: Counts, target: Column, places: dict[str, int]) -> tuple[float, ...]:
    """Only each class's count is read: the rows and the precision beside them are rounded for the eye."""
    if target.kind is Kind.NUMBER:
        return (_count(counts.total),)
    found = [0.0] * len(target.categories)
    for label, count in counts.classes:
        place = places.get(label.text)
        if place is None and (place := places.get(literal_text(value_of(label)))) is None:
            raise label.error(
                f"{label.shown} is not a class of {name_text(target.name)}. "
                "Add it to the TARGET line, or delete these counts."
            )
        found[place] = _count(count)
    return tuple(found)


def _count(token: Token) -> float:
    value = value_of(token)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e300:
        raise token.error("A count is a number, zero or more. Delete these counts, or recount them.")
    return float(value)
