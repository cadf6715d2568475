"""What the "try a case" form needs: its fields, and the rules as data for its script."""

from treerules.export.report.findings import Findings
from treerules.export.report.shapes import visible
from treerules.model.conditions import Condition, Members
from treerules.model.schema import Column, Kind, Label, value_text


def choices(column: Column) -> list[Label]:
    """The categories that a field offers. It also offers "missing" and, unless boolean, "any other"."""
    return [category for category in column.categories if category not in column.missing_codes]


def form_data(findings: Findings) -> dict[str, object]:
    """Conditions are listed once, and cite columns and categories by position, so names never act as keys."""
    model = findings.model
    places = {column.name: place for place, column in enumerate(model.inputs)}
    codes = [{label: code for code, label in enumerate(choices(column))} for column in model.inputs]
    conditions: dict[Condition, int] = {}
    rules = [
        {
            "number": str(rule.number),
            "outcome": value_text(rule.outcome),
            "colour": findings.palette.colour(rule.outcome),
            "alternatives": [
                [conditions.setdefault(test, len(conditions)) for test in tests]
                for tests in rule.alternatives
            ],
        }
        for rule in model.rules
    ]

    def described(test: Condition) -> dict[str, object]:
        place = places[test.column]
        common = {"field": place, "missing": test.missing, "text": findings.phrases.condition(test)}
        if isinstance(test, Members):
            members = sorted(codes[place][label] for label in test.values if label in codes[place])
            return common | {"members": members, "negated": test.negated}
        if test.no_value:
            return common | {"members": [], "negated": False}
        low = [test.low, test.low_closed] if test.has_low else None
        return common | {"low": low, "high": [test.high, test.high_closed] if test.has_high else None}

    return {
        "target": model.schema.target.name,
        "ordered": model.tree is None,
        "fields": [_field(column, findings) for column in model.inputs],
        "conditions": [described(test) for test in conditions],
        "rules": rules,
    }


def _field(column: Column, findings: Findings) -> dict[str, object]:
    missing_as, other_as = findings.stand_ins(column)
    texts = [visible(value_text(label)) for label in choices(column)]
    return {
        "name": column.name,
        "kind": column.kind.value,
        # A list box drops the spaces that may be all that tells two categories apart.
        "choices": [
            text if text == " ".join(text.split()) else f'"{text}"'.replace(" ", "␣") for text in texts
        ],
        "open": column.kind is not Kind.BOOLEAN,
        "codes": [value_text(code) for code in column.missing_codes],
        "missingAs": missing_as,
        "otherAs": other_as,
    }
