"""The statements that put a query to use: a view, an update, a function, and a dbt model."""

import re
from dataclasses import replace

from treerules.errors import TreerulesError
from treerules.export.sql.dialects import Dialect
from treerules.export.sql.literals import name_parts
from treerules.export.sql.logic import indented, listed_lines
from treerules.export.sql.query import Query
from treerules.export.sql.selects import select
from treerules.feedback import option
from treerules.model.schema import Kind


def _suffixed(name: str, suffix: str) -> str:
    """A longer name. If it ends in a quote, the suffix goes inside."""
    return re.sub('("?)$', rf"{suffix}\1", name, count=1)


def view(query: Query, table: str, name: str | None, keep: list[str] | None) -> str:
    """A statement that may be run again, to replace the view."""
    dialect, name = query.dialect, name or _suffixed(table, "_scored")
    if dialect.name == "bigquery" and min(len(name_parts(each)) for each in (table, name)) < 2:
        raise TreerulesError(
            f"In BigQuery, a view and its table are named with their dataset, "
            f"as in {option('table', 'bank.loans')}."
        )
    return f"{dialect.create_view.format(dialect.table(name))}\n{select(query, dialect.table(table), keep)}"


def update(query: Query, table: str) -> str:
    """A statement that fills the outputs in as columns of the table, which must have them."""
    items = ([f"{name} = {first}", *others] for name, (first, *others) in query.expressions().items())
    start, end = query.dialect.update.split("{values}")
    return "\n".join([start.format(query.dialect.table(table)), *indented(listed_lines(items))]) + end


def with_arguments(query: Query) -> Query:
    """The query that a function holds. In PostgreSQL its arguments have types, to which values convert."""
    if query.dialect.name not in ("postgres", "duckdb"):
        raise TreerulesError(
            f"Functions are written for PostgreSQL and DuckDB. Use {option('form', 'expression')}."
        )
    if query.dialect.name == "duckdb":
        return query
    # An argument keeps the collation of its column.
    texts = (query.columns.get(c.name, c.name) for c in query.model.inputs if c.kind is Kind.TEXT)
    return replace(query, typed=True, types=dict.fromkeys(texts, "text COLLATE any"))


def functions(query: Query, name: str | None) -> str:
    """One function of the inputs for the prediction, one for the rule's number, and one for each score."""
    dialect, model = query.dialect, query.model
    name = name or query.prefix + "_".join(
        ["predict", *re.findall("[a-z0-9]+", model.schema.target.name.lower()[:30])]
    )
    endings = [*["rule_id"] * (not model.link), *(re.sub(r"\W", "_", card.name) for card in model.scorecards)]
    names = [name, *(_suffixed(name, f"_{ending}") for ending in model.schema.output_names(endings, ()))]
    kinds = [model.outcome_kind, *[Kind.NUMBER if model.link else Kind.INTEGER] * len(endings)]
    statements = []
    for own, kind, lines in zip(names, kinds, query.expressions().values(), strict=True):
        if dialect.name == "duckdb":
            start = f"CREATE OR REPLACE MACRO {dialect.table(own)}({', '.join(query.names.values())}) AS"
        else:
            arguments = ", ".join(f"{query.names[c.name]} {dialect.types[c.kind]}" for c in model.inputs)
            start = f"CREATE OR REPLACE FUNCTION {dialect.table(own)}({arguments})\n"
            start += f"RETURNS {dialect.types[kind]} LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN"
        statements.append("\n".join([start, *lines]) + ";")
    return "\n\n".join(statements)


def for_dbt(text: str, table: str, dialect: Dialect) -> str:
    """dbt runs the file through Jinja, so users' own braces are escaped before the table becomes a call."""
    parts = [part for part, _ in name_parts(table)]
    if len(parts) > 2:
        raise TreerulesError(f'dbt knows a table as model or source.table, not as "{table}".')
    call = f"{'ref' if len(parts) == 1 else 'source'}({', '.join(map(repr, parts))})"
    pieces = re.split(
        f"(?<=FROM ){re.escape(dialect.table(table) + dialect.alias)}$", text, flags=re.MULTILINE
    )
    return f"{{{{ {call} }}}}{dialect.alias}".join(
        re.sub(r"\{(?=[{%#])", "{{ '{' }}", piece) for piece in pieces
    )
