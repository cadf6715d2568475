"""What the "try a case" form needs: the JavaScript export, and the words to explain its answer."""

from treerules.export.code.javascript import to_javascript
from treerules.export.report.findings import Findings
from treerules.export.report.shapes import visible
from treerules.model.conditions import Condition, is_missing
from treerules.model.regions.values import unseen_label
from treerules.model.rule import Rule
from treerules.model.schema import Column, Kind, Label, value_text


def choices(column: Column) -> list[Label]:
    """The categories that a field offers. It also offers "missing" and, unless boolean, "any other"."""
    return [category for category in column.categories if category not in column.missing_codes]


def form_parts(findings: Findings) -> tuple[str, dict[str, object]]:
    """The module that decides, and what the form shows. Conditions are cited by their place in `holds`."""
    model = findings.model
    places = {column.name: place for place, column in enumerate(model.inputs)}
    conditions: dict[Condition, int] = {
        is_missing(column): place for place, column in enumerate(model.inputs)
    }

    def entry(rule: Rule, **own: object) -> dict[str, object]:
        cited = [
            [conditions.setdefault(test, len(conditions)) for test in tests] for tests in rule.alternatives
        ]
        return {"number": str(rule.number), "alternatives": cited, **own}

    rules = [
        entry(
            rule,
            outcome=value_text(rule.outcome),
            colour=findings.palette.colour(rule.outcome),
            isScore=position in model.score_outcomes,
        )
        for position, rule in enumerate(model.rules)
    ]
    cards = [
        {
            "name": card.name,
            "start": card.start,
            "terms": [
                entry(term, points=term.outcome, text=findings.phrases.rule(term)) for term in card.terms
            ],
        }
        for card in model.scorecards
    ]
    risk = model.calibrated and findings.positive is not None
    return to_javascript(model, list(conditions)), {
        "ordered": model.tree is None,
        "fields": [_field(column, findings) for column in model.inputs],
        "conditions": [
            {"field": places.get(test.column), "text": findings.phrases.condition(test)}
            for test in conditions
        ],
        "rules": rules,
        "cards": cards,
        "risk": model.schema.classes.index(findings.positive) if risk else None,
    }


def _field(column: Column, findings: Findings) -> dict[str, object]:
    missing_as, other_as = findings.stand_ins(column)
    texts = [visible(value_text(label)) for label in choices(column)]
    return {
        "name": column.name,
        "kind": column.kind.value,
        "unit": column.unit,
        # A list box drops the spaces that may be all that tells two categories apart.
        "choices": [
            text if text == " ".join(text.split()) else f'"{text}"'.replace(" ", "␣") for text in texts
        ],
        "values": [value_text(label) for label in choices(column)],
        "other": value_text(unseen_label(column)) if column.kind in (Kind.TEXT, Kind.INTEGER) else None,
        "missingAs": missing_as,
        "otherAs": other_as,
    }
