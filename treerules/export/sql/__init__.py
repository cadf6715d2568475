"""A model as SQL that gives the model's own answer on every row, or an error."""

import re
from collections.abc import Iterable, Mapping

from treerules.errors import TreerulesError, suggestion
from treerules.export.checksums import CODE, blank_seal
from treerules.export.rendering import render
from treerules.export.sql.dialects import DIALECTS, Dialect, find_dialect
from treerules.export.sql.literals import name_parts
from treerules.export.sql.query import Query
from treerules.feedback import option
from treerules.model.core import RuleModel

__all__ = ["DIALECTS", "FORMS", "column_mapping", "expressions", "to_sql"]

FORMS = ("select", "view", "expression", "dbt", "where")


def to_sql(
    model: RuleModel,
    dialect: str = "duckdb",
    table: str = "data",
    *,
    form: str | None = None,
    view: str | None = None,
    rule: int | None = None,
    probabilities: bool = False,
    fingerprint: bool = False,
    columns: Mapping[str, str] | None = None,
    prefix: str = "",
) -> str:
    """One SELECT that keeps the table's columns and adds `prediction` and `rule_id`, or another `form`.

    Args:
        table: `table` or `schema.table`, with double quotes around a part that holds a dot.
        form: `select`, `view`, `dbt`, `expression` (the prediction alone) or `where`.
        view: The name of the view to create; by default the table's, with `_scored`.
        rule: The number of the rule whose WHERE clause is wanted.
        probabilities: Add `probability_<class>` for each class.
        fingerprint: Add the model's fingerprint as a column.
        columns: The table's name for each column that the model calls otherwise.
        prefix: Begins the name of each output, for a table that already has a `prediction`.
    """
    form = _form(form, view, rule, adds_columns=probabilities or fingerprint)
    query = Query(model, find_dialect(dialect), columns or {}, probabilities, prefix)
    source = query.dialect.table(table)
    if rule is not None:
        body = query.where(rule)
    elif form == "expression":
        body = query.expression()
    else:
        body = query.select(source, fingerprint=fingerprint)
    if form == "view":
        view = query.dialect.table(view or re.sub('("?)$', r"_scored\1", table, count=1))
    header = {**query.header(), "seal": blank_seal(model), "form": form, "view": view}
    text = render("sql/file.sql.jinja", **header, body=body.rstrip("\n"))
    return CODE.applied_to_text(_for_dbt(text, table, query.dialect) if form == "dbt" else text)


def column_mapping(pairs: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Read `MODEL=TABLE` pairs. The model's `known` names settle which `=` divides one that has several."""
    mapping = {}
    names = sorted(known, key=len, reverse=True)
    for pair in pairs:
        name = next((name for name in names if pair.startswith(f"{name}=")), pair.rpartition("=")[0])
        if not name or pair == f"{name}=":
            raise TreerulesError(f'Cannot read the mapping "{pair}". Write MODEL_COLUMN=TABLE_COLUMN.')
        mapping[name] = pair.removeprefix(f"{name}=")
    return mapping


def _form(form: str | None, view: str | None, rule: int | None, *, adds_columns: bool) -> str:
    if form is None:
        form = "where" if rule is not None else "view" if view is not None else "select"
    if form not in FORMS:
        raise TreerulesError(f'There is no SQL form "{form}". {suggestion(form, FORMS)}')
    for name, value, needed in (("view", view, "view"), ("rule", rule, "where")):
        if value is not None and form != needed:
            raise TreerulesError(f"{option(name)} goes only with {option('form', needed)}. Leave one out.")
    if form == "where" and rule is None:
        raise TreerulesError(f"A WHERE clause is for one rule. Give its number, as in {option('rule', 1)}.")
    if adds_columns and form in ("expression", "where"):
        raise TreerulesError(
            f"{option('form', form)} has no place for probabilities or the fingerprint. "
            f"Use {option('form', 'select')}."
        )
    return form


def _for_dbt(text: str, table: str, dialect: Dialect) -> str:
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
