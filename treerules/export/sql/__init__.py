"""A model as SQL that gives the model's own answer on every row, or an error."""

from collections.abc import Iterable, Mapping, Sequence

from treerules.errors import TreerulesError, suggestion
from treerules.export.checksums import CODE, blank_seal
from treerules.export.reasons import check_count
from treerules.export.rendering import render
from treerules.export.sql import forms
from treerules.export.sql.dialects import DIALECTS, find_dialect
from treerules.export.sql.query import Query
from treerules.export.sql.selects import select
from treerules.feedback import option
from treerules.model.core import RuleModel

__all__ = ["DIALECTS", "FORMS", "column_mapping", "to_sql"]

_SELECTS = ("select", "view", "dbt")
FORMS = (*_SELECTS, "expression", "where", "update", "function")
# The forms that take each option. Where there is one, the option implies it.
_TAKEN_BY = {
    "view": ("view",),
    "rule": ("where",),
    "function": ("function",),
    "keep": _SELECTS,
    "reasons": _SELECTS,
    "probabilities": (*_SELECTS, "update"),
    "fingerprint": (*_SELECTS, "update"),
}


def to_sql(
    model: RuleModel,
    dialect: str | None = None,
    table: str | None = None,
    *,
    form: str | None = None,
    view: str | None = None,
    rule: int | None = None,
    function: str | None = None,
    keep: str | Sequence[str] | None = None,
    probabilities: bool = False,
    fingerprint: bool = False,
    reasons: int | None = None,
    columns: Mapping[str, str] | None = None,
    prefix: str = "",
    typed: bool | None = None,
    types: Mapping[str, str] | None = None,
) -> str:
    """One SELECT that keeps the table's columns and adds the outputs, or another `form`.

    `Model.to_sql` describes the options.
    """
    kept = [keep] if isinstance(keep, str) else None if keep is None else [*keep]
    given = {"view": view, "rule": rule, "function": function, "keep": kept, "reasons": reasons}
    form = _form(form, given | {"probabilities": probabilities or None, "fingerprint": fingerprint or None})
    if reasons is not None:
        check_count(reasons)
    source = model.training and model.training.source_table
    engine = find_dialect(dialect or (source.dialect if source else "duckdb"))
    if source and source.dialect == engine.name and table in (None, source.name):
        table, types = source.name, source.types if types is None and not columns else types
    table, types = "data" if table is None else table, None if typed is False else types
    query = Query(
        model, engine, columns or {}, probabilities, fingerprint, prefix, bool(typed), types, reasons or 0
    )
    if form == "function":
        body = forms.functions(query := forms.with_arguments(query), function)
    elif rule is not None:
        body = query.where(rule)
    elif form == "expression":
        body = "\n".join(next(iter(query.expressions().values())))
    elif form == "update":
        body = forms.update(query, table)
    else:
        body = (
            forms.view(query, table, view, kept)
            if form == "view"
            else select(query, engine.table(table), kept)
        )
    header = {**query.header(), "seal": blank_seal(model), "form": form}
    text = render("sql/file.sql.jinja", **header, body=body.rstrip("\n"))
    return CODE.applied_to_text(forms.for_dbt(text, table, engine) if form == "dbt" else text)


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


def _form(form: str | None, options: Mapping[str, object]) -> str:
    given = {name: _TAKEN_BY[name] for name, value in options.items() if value is not None}
    form = form or next((taking[0] for taking in given.values() if len(taking) == 1), "select")
    form = "function" if form == "macro" else form
    if form not in FORMS:
        raise TreerulesError(f'There is no SQL form "{form}". {suggestion(form, FORMS)}')
    for name in (name for name, taking in given.items() if form not in taking):
        raise TreerulesError(
            f"{option('form', form)} has no place for {option(name)}, which goes only with "
            f"{' or '.join(given[name])}. Leave one out."
        )
    if form == "where" and "rule" not in given:
        raise TreerulesError(f"A WHERE clause is for one rule. Give its number, as in {option('rule', 1)}.")
    if options["keep"] == []:
        raise TreerulesError(f"{option('keep')} needs at least one column, by which to tell the rows apart.")
    return form
