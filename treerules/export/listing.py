"""A model as `treerules show` prints it: the rules and their figures, without a rule file's header."""

from dataclasses import asdict
from textwrap import indent

from treerules.export.phrases import Phrases, rows_text, scale_text
from treerules.export.rule_text import comment_lines, reading_order, rule_lines, score_lines
from treerules.figures_text import plural
from treerules.model.core import RuleModel
from treerules.model.notation import literal_text, name_text
from treerules.model.risk import positive_class
from treerules.model.rule import Rule
from treerules.model.schema import Label, plain_outcome


def to_listing(model: RuleModel, top: int | None = None) -> str:
    """With `top`, only that many rules: those with the most support, in their own order."""
    if model.link:
        return _ensemble_text(model)
    phrases, rules = Phrases(model), _largest(model, top)
    total = sum(rule.support or 0 for rule in model.rules)
    blocks = ["\n".join([*comment_lines(model.note), _title(model)])]
    blocks += filter(None, ["\n".join(score_lines(model))])
    positive = positive_class(model) if model.scorecards else None
    for rule in rules:
        lines = rule_lines(phrases, rule, _figures(phrases, rule, total, positive))
        blocks.append("\n".join([*comment_lines(rule.note), *lines]))
    if len(rules) < len(model.all_rules):
        blocks.append(
            f"{'Smaller' if total else 'Later'} rules are left out here. `treerules show` prints them all."
        )
    scales = ((name_text(column.name), scale_text(column)) for column in (model.schema.target, *model.inputs))
    if lines := [f"{name}: {text}" for name, text in scales if text]:
        blocks.append("\n".join(lines))
    if clauses := _clauses(model, phrases):
        blocks.append("Missing values and categories never seen:\n" + indent("\n".join(clauses), "  "))
    if model.stale_counts:
        blocks.append(
            "The rules were edited since they were counted. Recount them with `treerules evaluate`."
        )
    if not model.has_else:
        blocks.append("There is no ELSE.")
    return "\n\n".join(blocks)


def _ensemble_text(model: RuleModel) -> str:
    schema, names = model.schema, ", ".join(name_text(column.name) for column in model.inputs)
    lines = [
        f"An ensemble of {plural(len(model.trees), 'tree')} for {name_text(schema.target.name)}, with "
        f"{plural(model.n_conditions, 'split')}, fingerprint {model.fingerprint}.",
        *[f"Classes: {', '.join(map(literal_text, schema.classes))}"] * bool(schema.classes),
        f"Link: {model.link}",
        f"Columns: {names or 'none'}",
        "For rules that people can read: treerules extract MODEL DATA -o short.rules",
    ]
    return "\n".join(lines)


def model_summary(model: RuleModel, top: int | None = None) -> dict[str, object]:
    """The same as JSON values. Each rule's conditions are complete, with no stand-in."""
    phrases, schema, kept = (
        Phrases(model.schema),
        model.schema,
        {rule.number for rule in _largest(model, top)},
    )

    def entry(rule: Rule, **own: object) -> dict[str, object]:
        return {
            "number": rule.number,
            "if": None if rule.is_else else phrases.rule(rule),
            **own,
            "support": rule.support,
            "counts": rule.counts and list(rule.counts),
            "note": rule.note,
            "reason": rule.reason,
        }

    return {
        "target": schema.target.name,
        "task": schema.task,
        "classes": list(schema.classes),
        "fingerprint": model.fingerprint,
        "n_rules": model.n_rules,
        "n_conditions": model.n_conditions,
        "columns": [
            {"name": column.name, "kind": str(column.kind)} | ({"unit": column.unit} if column.unit else {})
            for column in model.inputs
        ],
        **({"n_trees": len(model.trees), "link": str(model.link)} if model.link else {}),
        "note": model.note,
        "stale_counts": bool(model.stale_counts),
        "scorecards": [
            {
                "name": card.name,
                "start": card.start,
                "higher_is_worse": card.higher_is_worse,
                "odds": card.odds and asdict(card.odds),
                "terms": [entry(term, points=term.outcome) for term in card.terms if term.number in kept],
            }
            for card in (() if model.link else model.scorecards)
        ],
        "rules": [
            entry(rule, outcome=plain_outcome(rule.outcome), precision=phrases.precision(rule))
            for rule in model.rules
            if rule.number in kept
        ],
    }


def _largest(model: RuleModel, top: int | None) -> list[Rule]:
    kept = {rule.number for rule in sorted(model.all_rules, key=lambda rule: -(rule.support or 0))[:top]}
    return [rule for rule in model.all_rules if rule.number in kept and not model.link]


def _title(model: RuleModel) -> str:
    n_rules, n_conditions = model.n_rules, model.n_conditions
    return (
        f"{n_rules:,} rule{'s' * (n_rules != 1)} for {name_text(model.schema.target.name)}, "
        f"{n_conditions:,} condition{'s' * (n_conditions != 1)}, fingerprint {model.fingerprint}. "
        + reading_order(model)
    )


def _figures(phrases: Phrases, rule: Rule, total: float, positive: Label | None) -> str:
    if rule.support is None:
        return ""
    if not rule.support:
        return "no rows"
    text = f"support {rows_text(rule.support)} ({rule.support / max(total, rule.support):.1%})"
    if rule.number in phrases.score_of and rule.counts and positive is not None:
        rate = rule.counts[phrases.schema.classes.index(positive)] / rule.support
        return f"{text}, rate of {literal_text(positive)} {rate:.1%}"
    precision = phrases.precision(rule)
    return text if precision is None else f"{text}, precision {precision:.1%}"


def _clauses(model: RuleModel, phrases: Phrases) -> list[str]:
    stand_ins, lines = phrases.stand_ins, []
    for column in model.inputs:
        codes = ", ".join(map(literal_text, column.missing_codes))
        if clauses := " ".join(
            filter(None, [codes and f"MISSING CODES ({codes})", stand_ins.get(column.name)])
        ):
            lines.append(f"{name_text(column.name)} {clauses}")
    return lines
