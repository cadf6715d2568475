"""The scores of a rule file: their header lines, their terms, and outcomes that are scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from treerules.errors import suggestion
from treerules.feedback import note
from treerules.model.core import RuleModel
from treerules.model.digests import score_digest
from treerules.model.directions import higher_is_worse
from treerules.model.notation import folded, name_text
from treerules.model.rule import Rule
from treerules.model.schema import Kind, Schema, ScoreOutcome
from treerules.model.scorecard import Odds, Scorecard, name_fault, scorecard_fault
from treerules.read.language.header import Header
from treerules.read.language.literals import name_of, stored_value, value_of
from treerules.read.language.syntax import OddsLine, ScoreToken, Token


def declared_score(token: Token, header: Header) -> str:
    """The name of a score that the header declares."""
    if (name := name_of(token)) not in header.scores:
        known = suggestion(name, header.scores) + " " if header.scores else ""
        raise token.error(
            f"There is no score {name_text(name)}. {known}"
            f"A score is declared in a line such as: SCORE {name_text(name)} FROM 0"
        )
    return name


def points_of(token: Token) -> int:
    value = value_of(token)
    if type(value) is not int:
        raise token.error(
            "Points are whole numbers, which every engine adds exactly. "
            "For fractions, multiply all the points by 10 or 100."
        )
    return value


def score_outcome(token: ScoreToken, header: Header, schema: Schema) -> ScoreOutcome:
    if schema.target.kind is not Kind.NUMBER:
        raise token.error(
            f"{name_text(schema.target.name)} has classes, so a score cannot be its outcome. "
            f"Test the score instead, as in IF {token.name.shown} >= 0 THEN ..."
        )
    name = declared_score(token.name, header)
    if token.factor is None:
        return ScoreOutcome(name)
    if not 1e-100 <= (factor := _number(token.factor)) <= 1e100:
        raise token.factor.error("Write a number above 0, from 1e-100 to 1e100.")
    return ScoreOutcome(name, over=factor) if token.divides else ScoreOutcome(name, times=factor)


def _number(token: Token) -> float:
    value = value_of(token)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise token.error("Write a number here.")
    return float(value)


def with_scorecards(model: RuleModel, header: Header, terms: Mapping[str, Sequence[Rule]]) -> RuleModel:
    """The model with the scores that the header declares, given the terms of each."""
    schema, cards = model.schema, []
    taken = {column.name.casefold() for column in (*schema.columns, schema.target)}
    calibrated = header.odds and declared_score(header.odds.name, header)
    for name, line in header.scores.items():
        card = Scorecard(name, points_of(line.value) if line.value else 0, tuple(terms.get(name, ())))
        if fault := name_fault(name, taken) or scorecard_fault(card, schema):
            raise line.name.error(f"{fault}.")
        taken.add(name.casefold())
        if header.odds and name == calibrated:
            card = _with_odds(card, header.odds, schema)
        is_worse = (
            folded(line.direction.text).upper().endswith("WORSE")
            if line.direction
            else higher_is_worse(model, card)
        )
        cards.append(replace(card, higher_is_worse=is_worse))
    return replace(model, scorecards=tuple(cards))


def _with_odds(card: Scorecard, line: OddsLine, schema: Schema) -> Scorecard:
    """Odds that were fitted to other terms are set aside."""
    label = stored_value(line.label, schema.target)
    odds = Odds(label, *map(_number, (line.odds, line.at, line.doubling)))  # type: ignore[arg-type]
    if fault := scorecard_fault(replace(card, odds=odds), schema):
        raise line.start.error(f"{fault}.")
    if line.fitted is None or value_of(line.fitted) == score_digest(card, schema):
        return replace(card, odds=odds)
    note(f"The score {name_text(card.name)} was edited, so its odds are set aside until `evaluate`.")
    return card
