"""A query as one SELECT, whose steps each work out some values once and give them names."""

from collections.abc import Sequence
from typing import NamedTuple

from treerules.errors import TreerulesError, suggestion
from treerules.export.reasons import lower_reasons
from treerules.export.rendering import render
from treerules.export.sql.literals import comment
from treerules.export.sql.logic import FLAT_LEAVES, listed_lines, lookup
from treerules.export.sql.query import Query
from treerules.export.sql.sums import ReasonCodes, sum_lines
from treerules.feedback import option
from treerules.model.schema import value_text

# Ends the line of a SELECT that lists the table's columns.
KEPT = "  -- kept"


class Step(NamedTuple):
    """Expressions by name, which later steps and the outputs may read."""

    alias: str
    values: dict[str, list[str]]

    @property
    def lines(self) -> list[str]:
        return _listed(self.values)


def _listed(values: dict[str, list[str]]) -> list[str]:
    return listed_lines([*lines[:-1], f"{lines[-1]} AS {name}"] for name, lines in values.items())


def select(query: Query, table: str, keep: Sequence[str] | None = None) -> str:
    """The table's columns, or those to `keep`, and the outputs."""
    model, dialect, shape = query.model, query.dialect, query.dialect.shape
    _refuse_clashes(query, keep)
    sums = query.helpers([card.name for card in model.scorecards], "sum")
    number, codes = map(model.schema.output_name, ("matched_rule_number", "matched_reason_codes"))

    def named(alias: str, name: str) -> str:
        """A value as a later step reads it."""
        if shape == "json_table":
            return (
                f"{alias}_{[*sums.values()].index(name) + 1}.{name}" if alias == "sums" else f"{alias}.{name}"
            )
        return f"{alias}.{name}" if shape == "lateral" else name

    scores = {name: named("sums", helper) for name, helper in sums.items()}
    checks: list[str] = []
    inputs: dict[str, list[str]] = {}
    if shape == "json_table":
        logic, checks = query.inline("t." * (bool(sums) or not query.is_plain), scores)
    else:
        logic, inputs = query.staged(scores)
    steps = [Step("sums", {sums[card.name]: sum_lines(logic, card, dialect) for card in model.scorecards})]
    is_direct = _is_direct(query)
    if not is_direct:
        remarks = [comment(value_text(rule.outcome)) for rule in model.rules]
        steps.append(Step("matched", {number: logic.case([*map(str, model.numbers)], remarks, checks)}))
    reasons = ReasonCodes(lower_reasons(model), logic, dialect) if query.reasons else None
    if reasons:
        steps.append(Step("coded", {codes: reasons.lines(named("matched", number), model.numbers.tolist())}))
    steps = [step for step in steps if step.values]
    if shape in ("postgres", "json_each") and (steps or inputs):
        # In SQLite, a bare name could also be one of the columns of json_each.
        inputs = {name: [f"t.{name}"] for name in query.names.values()} | inputs

    found = {name: named(step.alias, name) for step in steps for name in step.values}
    if shape == "json_each":
        found = {name: f"json_extract(matched.value, '$[{place}]')" for place, name in enumerate(found)}
        found = found if len(found) > 1 else dict.fromkeys(found, "matched.value")
    results = query.results({name: found[helper] for name, helper in sums.items()})
    outputs = query.cases(logic, results) if is_direct else _looked_up(query, results, found[number])
    if reasons:
        outputs |= {
            name: reasons.text(found[codes], place) for place, name in enumerate(query.outputs.reasons)
        }
    template = shape if inputs or steps else "plain"
    alias = "t." * (template != "hidden")
    text = render(
        f"sql/{template}.sql.jinja",
        dialect=dialect,
        table=table + dialect.alias,
        kept=keep and ", ".join(alias + dialect.name_of(name) for name in keep) + f",{KEPT}",
        clashes=[*outputs] if dialect.hides_clashes and not keep and query.types is None else [],
        inputs=_listed(inputs),
        steps=steps,
        helpers=[*inputs, *found] if shape == "hidden" else [*found],
        outputs=_listed(outputs),
    )
    expressions = [lines for step in steps for lines in step.values.values()]
    return query.within_limits(text, logic, [*expressions, *outputs.values()])


def _is_direct(query: Query) -> bool:
    """Whether the rules are written out for each output. Otherwise they give a number, which is looked up."""
    shape, is_plain = query.dialect.shape, query.is_plain and not query.model.scorecards
    if query.reasons or (query.probabilities and not query.model.has_curve):
        return False
    # PostgreSQL's subqueries cost more than the rules do, and may name the table's columns only 1,664 times.
    if shape == "postgres" and is_plain:
        return True
    return len(query.model.numbers) <= FLAT_LEAVES + 1 and (is_plain or not shape.startswith("json"))


def _looked_up(query: Query, results: dict[str, list[str]], number: str) -> dict[str, list[str]]:
    numbers = query.model.numbers.tolist()
    return {
        name: [number] if name == query.outputs.rule_id else lookup(query.dialect, number, numbers, values)
        for name, values in results.items()
    }


def _refuse_clashes(query: Query, keep: Sequence[str] | None) -> None:
    fold, in_table = query.dialect.fold, query.table_types
    for name in (name for name in keep or () if in_table and fold(name) not in in_table):
        raise TreerulesError(
            f'The table has no column "{name}" to keep. {suggestion(name, query.types or ())}'
        )
    kept = {*map(fold, keep)} if keep else in_table
    for name in (name for name in query.added if fold(name) in kept):
        raise TreerulesError(
            f'The table already has a column "{name}". Add {option("prefix", "new_")}, or choose the '
            f"columns with {option('keep')}."
        )
