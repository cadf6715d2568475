"""A model as rule text. Nothing in it depends on how the model was made, so it survives being read back."""

import re
from collections.abc import Iterable
from dataclasses import astuple

from treerules.export.checksums import BLANK, RULE_TEXT
from treerules.export.phrases import Phrases
from treerules.export.rendering import render
from treerules.model.core import RuleModel
from treerules.model.digests import score_digest
from treerules.model.notation import FORMAT_VERSION, REMARK, UNTYPED, backticked, literal_text, name_text
from treerules.model.rule import Rule
from treerules.model.schema import Column, Kind, Value

_WIDTH = 110
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")


def to_rules(model: RuleModel) -> str:
    model.require_rules("Rule text")
    phrases = Phrases(model)
    text = render(
        "model.rules.jinja",
        remark=REMARK,
        legend=_legend(model, phrases),
        note=comment_lines(model.note),
        stamp=stamp(model, BLANK),
        declarations=declarations(model, phrases),
        rules=[
            [*comment_lines(rule.note), *rule_lines(phrases, rule, phrases.counts(rule))]
            for rule in model.all_rules
        ],
    )
    return RULE_TEXT.applied_to_text(text)


def stamp(model: RuleModel, checksum: str | None = None) -> str:
    """The header's first line."""
    settings = {"FINGERPRINT": model.fingerprint, "CHECKSUM": checksum, "EDITED FROM": model.edited_from}
    return f"FORMAT {FORMAT_VERSION}" + "".join(
        f'  {name} "{text}"' for name, text in settings.items() if text
    )


def reading_order(model: RuleModel) -> str:
    if model.scorecards:
        return "Each ADD that matches counts; then the first rule that matches decides."
    return "The first rule that matches decides."


def _legend(model: RuleModel, phrases: Phrases) -> list[str]:
    """What a reader must know to follow these rules by eye."""
    lines = [reading_order(model), "A comparison on a missing value is false."]
    lines = lines if model.scorecards else [" ".join(lines)]
    if phrases.missing_as:
        lines.append("But in a column with MISSING AS, a missing value is compared as the value given there.")
    if phrases.other_as:
        lines.append(
            "In a column with OTHER AS, a category named nowhere here counts as the one given there."
        )
    if any(_idle_stand_ins(phrases, column) for column in phrases.schema.columns):
        lines.append("TYPICAL and COMMONEST only describe the training data. They affect no rule.")
    return lines


def declarations(model: RuleModel, phrases: Phrases) -> list[str]:
    """The lines that declare the task, the target, the columns and the scores."""
    schema, stand_ins = phrases.schema, phrases.stand_ins
    declared = [("TARGET", schema.target), *(("COLUMN", column) for column in schema.columns)]
    width = min(max(len(name_text(column.name)) for _, column in declared), 24)
    lines = [f"TASK   {schema.task}"]
    for keyword, column in declared:
        pieces = [
            f"{keyword} {name_text(column.name):{width}}  {UNTYPED if column.is_untyped else column.kind}"
        ]
        if column.kind in (Kind.TEXT, Kind.INTEGER) and not column.is_untyped:
            pieces += _list_pieces("ORDERED " * column.is_ordinal, column.categories)
        pieces += [f"{keyword} {literal_text(value)}" for keyword, value in column.reading.items()]
        pieces += [column.cleaning.upper()] * bool(column.cleaning)
        if column.missing_codes:
            pieces += _list_pieces("MISSING CODES ", column.missing_codes)
        if keyword == "COLUMN":
            pieces += [*filter(None, [stand_ins.get(column.name)]), *_idle_stand_ins(phrases, column)]
        lines += _wrapped(pieces, " " * (width + 9))
    return lines + score_lines(model, sealed=True)


def score_lines(model: RuleModel, *, sealed: bool = False) -> list[str]:
    """Where each score starts, and any odds. If `sealed`, those name the terms that they were fitted to."""
    lines = []
    for card in model.scorecards:
        # Before FROM, these two words would be read as part of a keyword.
        name = backticked(card.name) if card.name.upper() in ("EDITED", "YEARS") else name_text(card.name)
        lines.append(
            f"SCORE  {name} FROM {card.start}  HIGHER IS {'WORSE' if card.higher_is_worse else 'BETTER'}"
        )
        if card.odds:
            label, odds, at, doubling = map(literal_text, astuple(card.odds))
            fitted = f'  FITTED "{score_digest(card, model.schema)}"' * sealed
            lines.append(f"ODDS OF {label} ARE {odds} AT {name} = {at} DOUBLING EVERY {doubling}{fitted}")
    return lines


def _idle_stand_ins(phrases: Phrases, column: Column) -> list[str]:
    """Stand-ins that are not in force, under names that only record them.

    So a rule that someone adds on an unused column never passes a missing value by surprise.
    """
    clauses = []
    has_others = column.kind in (Kind.TEXT, Kind.INTEGER)
    idle = column.missing_as is not None and column.name not in phrases.missing_as
    if typical := idle and (column.other_as is not None or not has_others):
        clauses.append(f"TYPICAL {phrases.stored(column, column.missing_as)}")
    implied = typical and has_others and column.other_as == column.missing_as
    if column.other_as is not None and column.name not in phrases.other_as and not implied:
        clauses.append(f"COMMONEST {phrases.stored(column, column.other_as)}")
    return clauses


def rule_lines(phrases: Phrases, rule: Rule, figures: str) -> list[str]:
    outcome = phrases.action(rule) + f" REASON {literal_text(rule.reason)}" * bool(rule.reason)
    if figures:
        outcome += f"  [{figures}]"
    if rule.is_else:
        return [f"ELSE {outcome}"]
    label = f"RULE {rule.number}: "
    first, *others = phrases.pieces(rule)
    indent = " " * len(label)
    return [*_wrapped([f"{label}IF {first}", *others], indent + "   "), f"{indent}THEN {outcome}"]


def _list_pieces(lead: str, values: Iterable[Value]) -> list[str]:
    pieces = [literal_text(value) + "," for value in values] or [","]
    pieces[0] = f"{lead}({pieces[0]}"
    pieces[-1] = pieces[-1][:-1] + ")"
    return pieces


def _wrapped(pieces: list[str], indent: str) -> list[str]:
    lines = pieces[:1]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) >= _WIDTH or piece.startswith("OR ("):
            lines.append(indent + piece)
        else:
            lines[-1] += " " + piece
    return lines


def comment_lines(note: str) -> list[str]:
    """A control character would act on a terminal, so it becomes a space."""
    return [f"# {_CONTROL.sub(' ', line)}".rstrip() for line in note.strip().splitlines()]
