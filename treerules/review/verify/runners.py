"""Running each kind of export on rows."""

import json
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from types import ModuleType
from typing import Any

from treerules.databases.base import SCRATCH, Database, ResultBatch
from treerules.errors import TreerulesError
from treerules.export.onnx.feed import matrix_name, to_onnx_feed
from treerules.export.outputs import Outputs
from treerules.export.reasons import N_REASONS, has_reasons
from treerules.export.sql.query import Query, output_names
from treerules.export.sql.selects import KEPT, select
from treerules.export.sql.types import Family, SqlType, sql_type
from treerules.model.core import RuleModel
from treerules.model.regions.space import Row
from treerules.model.schema import Kind, Value, value_text
from treerules.review.verify.rows import Answers, by_row


@dataclass(frozen=True)
class Runner:
    """An export that is ready to run.

    Attributes:
        fingerprint: That of the rules which the export says it was written from.
        holds: Whether its table can store a row.
    """

    run: Callable[[Sequence[Row]], Answers]
    fingerprint: str | None
    holds: Callable[[Row], bool] | None = None


def model_runner(model: RuleModel) -> Runner:
    """A model that was read back from its rule text or its JSON."""
    return Runner(lambda rows: Answers.of_rows(model, rows), model.fingerprint)


def _module(source: str | bytes, name: str) -> Any:
    module = ModuleType("exported")
    exec(compile(source, name, "exec"), vars(module))
    return module


def _in_order(scores: Sequence[Any] | None) -> list[list[Any]] | None:
    """Each row's scores, from a mapping or from pairs."""
    return None if scores is None else [[value for _, value in sorted(dict(row).items())] for row in scores]


def python_runner(source: str | bytes, name: str = "model.py") -> Runner:
    code = _module(source, name)

    def run(rows: Sequence[Row]) -> Answers:
        others = (getattr(code, function, None) for function in ("rule_id", "predict_proba", "scores"))
        numbers, rates, scores = (other and [*map(other, rows)] for other in others)
        reasons = [code.reasons(row, N_REASONS) for row in rows] if hasattr(code, "reasons") else None
        return Answers([*map(code.predict, rows)], numbers, rates, _in_order(scores), reasons)

    return Runner(run, getattr(code, "FINGERPRINT", None))


def javascript_runner(model: RuleModel, source: str) -> Runner:
    """Each batch is run by a process of Node.js."""
    script = (files("treerules") / "templates" / "code" / "run.js").read_text(encoding="utf-8")

    def ask(rows: Sequence[Row]) -> Any:
        given = [{name: _as_json(value) for name, value in row.items()} for row in rows]
        done = subprocess.run(
            [shutil.which("node") or "node", "--input-type=module", "--eval", script],
            input=json.dumps({"source": source, "rows": given, "nReasons": N_REASONS}),
            capture_output=True,
            encoding="utf-8",
        )
        result = json.loads(
            done.stdout or "{}", object_hook=lambda got: int(got["digits"]) if "digits" in got else got
        )
        if "answers" not in result:
            raise TreerulesError(result.get("error") or f"Node.js stopped: {done.stderr[-300:]}")
        return result

    def run(rows: Sequence[Row]) -> Answers:
        predictions, numbers, rates, scores, reasons = ask(rows)["answers"]
        predictions = [*map(float, predictions)] if model.schema.is_regression else predictions
        return Answers(predictions, numbers, rates, _in_order(scores), reasons)

    return Runner(run, ask([])["fingerprint"])


def _as_json(value: Value | None) -> object:
    """Text for a value that JSON or a float cannot hold."""
    if value is None or value != value:
        return None
    return value if isinstance(value, int | float) and abs(value) < 2**53 else value_text(value)


def onnx_runner(model: RuleModel, graph: bytes) -> Runner:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    session = onnxruntime.InferenceSession(graph, settings, providers=["CPUExecutionProvider"])
    names = {value.name for value in session.get_inputs()}
    whole = not names <= {column.name for column in model.inputs}
    code = _module(to_onnx_feed(model, matrix=names == {matrix_name(model)}, all_columns=whole), "feed.py")
    unused = dict.fromkeys(code.COLUMNS)

    def run(rows: Sequence[Row]) -> Answers:
        fed = code.feed([unused | row for row in rows])
        outputs = session.run(None, {name: fed[name] for name in names if name in fed})
        values = [output.tolist() for output in outputs]
        if model.link:
            values.insert(1, None)
        n_others = 2 if model.schema.is_regression else 3
        scores = dict(zip((card.name for card in model.scorecards), values[n_others:], strict=False))
        return Answers(*values[:n_others], scores=by_row(scores))  # type: ignore[misc]

    return Runner(run, session.get_modelmeta().custom_metadata_map.get("fingerprint"))


@dataclass(frozen=True)
class Select:
    """A SELECT that scores a table, on the engine that is to run it.

    Attributes:
        over: Gives the query that reads a table, or a subquery in brackets.
        columns: The table's name for each column that the model calls otherwise.
        assumed: The type that the query assumes of each input, if any.
    """

    model: RuleModel
    engine: Database
    columns: Mapping[str, str]
    over: Callable[[str], str]
    fingerprint: str | None
    prefix: str = ""
    assumed: Mapping[str, SqlType] = field(default_factory=dict)

    @classmethod
    def exported(
        cls, model: RuleModel, engine: Database, columns: Mapping[str, str], **options: Any
    ) -> "Select":
        """A fresh export. The `options` are those of `Query`."""
        options = {"reasons": N_REASONS * has_reasons(model), **options}
        query = Query(model, engine.dialect, columns, not model.schema.is_regression, **options)
        return cls(
            model, engine, columns, partial(select, query), model.fingerprint, query.prefix, query.input_types
        )

    def holds(self, row: Row) -> bool:
        """Whether a table of the assumed types can store the row."""
        fits = (_fits(row[name], declared) for name, declared in self.assumed.items())
        return all(map(self.engine.holds, row.values())) and all(fits)

    @property
    def names(self) -> dict[str, str]:
        """The table's name for each input."""
        return {column.name: self.columns.get(column.name, column.name) for column in self.model.inputs}

    @property
    def outputs(self) -> Outputs:
        return output_names(self.model, self.engine.dialect, self.columns.values(), self.prefix, N_REASONS)

    def answers(self, batch: ResultBatch) -> Answers:
        """Those that the batch has. Engines differ in the letter case in which they give a name back."""
        names, found = self.outputs, {name.lower(): values for name, values in batch.items()} | batch

        def column(name: str) -> Any:
            return found.get(name, found.get(name.lower()))

        if column(names.prediction) is None:
            raise LookupError(f"The query gives no column {names.prediction}.")
        rates = [values for name in names.probabilities if (values := column(name)) is not None]
        scores, reasons = (
            {own: column(name) for own, name in names.scores.items()},
            [*map(column, names.reasons)],
        )
        return Answers(
            column(names.prediction),
            column(names.rule_id),
            list(zip(*rates, strict=True)) or None,
            None if None in scores.values() else by_row(scores),
            None if None in reasons else [[*filter(None, row)] for row in zip(*reasons, strict=True)],
        )


def _fits(value: Value | None, declared: SqlType) -> bool:
    if value is None:
        return declared.is_nullable
    if isinstance(value, float) and declared.family is Family.INTEGER:
        return value.is_integer()
    return value == value or declared.family is not Family.DECIMAL


def sql_runner(select: Select) -> Runner:
    model, engine, sql = select.model, select.engine, select.over(SCRATCH)
    index = model.schema.output_name("treerules_row")
    kinds = {index: Kind.INTEGER} | {select.names[column.name]: column.kind for column in model.inputs}

    def run(rows: Sequence[Row]) -> Answers:
        numbered = [[i, *(row[column.name] for column in model.inputs)] for i, row in enumerate(rows)]
        whole: ResultBatch = {}
        for start in range(0, len(rows), engine.max_rows):
            engine.load(kinds, numbered[start : start + engine.max_rows])
            for batch in engine.fetch(sql):
                for name, values in batch.items():
                    whole.setdefault(name, []).extend(values)
        if sorted(whole.get(index, ())) != list(range(len(rows))):
            raise LookupError("The query does not give each of the table's rows once, with its columns.")
        order = sorted(range(len(rows)), key=whole[index].__getitem__)
        return select.answers({name: [values[i] for i in order] for name, values in whole.items()})

    return Runner(run, select.fingerprint, select.holds)


@dataclass(frozen=True)
class SqlFile:
    """An exported file, and what its header says."""

    text: str
    fingerprint: str | None
    dialect: str | None
    form: str
    prefix: str = ""

    @classmethod
    def parse(cls, text: str) -> "SqlFile":
        header = re.search(
            r"^-- fingerprint: (\w+), dialect: (\w+), form: (\w+)(?:, prefix: (\w+))?", text, re.MULTILINE
        )
        return cls(text, *header.groups("")) if header else cls(text, None, None, "select")

    def assumed(self, model: RuleModel) -> dict[str, SqlType]:
        """The types that its header lists, by the model's names."""
        block = re.search(r"^-- Assumed types\..*\n((?:--   .*\n)*)", self.text, re.MULTILINE)
        types = (
            sql_type(line.rpartition(": ")[2], self.dialect or "")
            for line in (block[1] if block else "").splitlines()
        )
        return dict(zip((column.name for column in model.inputs), types, strict=False))

    def over(self, prediction: str, table: str) -> str:
        """The file's query, reading `table` in place of its own. As a subquery it cannot be a command."""
        body = self.text.rstrip().removesuffix(";")
        if self.form == "expression":
            return f"SELECT t.*, (\n{body}\n) AS {prediction} FROM {table} AS t"
        if self.form == "dbt":
            body = body.replace("{{ '{' }}", "{")
        body = re.sub(r"(?m)^(DROP VIEW .*\n)?CREATE (OR \w+ )?VIEW .* AS\s*$", "", body, count=1)
        body = re.sub(rf"(?m)^  (t\.)?.*,{KEPT}\s*$", r"  \1*,", body, count=1)
        body, found = re.subn(
            r"^\s*FROM .* AS t\s*$", lambda _: f"FROM {table} AS t", body, flags=re.MULTILINE
        )
        if not found:
            raise LookupError("It has no line FROM ... AS t, as the SQL that treerules writes does.")
        return f"SELECT * FROM (\n{body}\n) AS scored"
