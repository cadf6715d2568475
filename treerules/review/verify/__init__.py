"""Running a model's exports, and comparing every answer with the model's own."""

import os
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from treerules.data.options import DEFAULTS, ReadOptions
from treerules.data.scoring import input_batches
from treerules.data.sources.files import is_url
from treerules.databases import connected
from treerules.databases.base import BATCH_ROWS, Database
from treerules.errors import TreerulesError
from treerules.export.code.javascript import to_javascript
from treerules.export.code.python import to_python
from treerules.export.formats import FORMATS
from treerules.export.model_json import to_json
from treerules.export.rule_text import to_rules
from treerules.export.sql.inputs import check_mapping, mapping_option
from treerules.export.sql.query import output_names
from treerules.export.sql.types import Family, SqlType
from treerules.feedback import option, progress
from treerules.model.core import RuleModel
from treerules.model.regions.space import Row
from treerules.read.model_json import from_json
from treerules.read.rule_text import parse_rules
from treerules.review.verify.results import Check, Verification
from treerules.review.verify.rows import Answers, probe_rows, rows_of, with_whole_numbers
from treerules.review.verify.runners import (
    Runner,
    Select,
    SqlFile,
    javascript_runner,
    model_runner,
    onnx_runner,
    python_runner,
    sql_runner,
)
from treerules.review.verify.tables import Compared, column_types, scored_rows, stored_prefix, stored_rows

__all__ = ["FILE_SUFFIXES", "Verification", "verify"]

FILE_SUFFIXES = (".sql", ".py", ".js", ".mjs", ".onnx")
_EMBEDDED = ("sqlite", "duckdb")

FileName = str | os.PathLike[str]


@dataclass(frozen=True)
class _Export:
    """An export to check. `prepare` may fail, which is a finding about this export alone."""

    check: Check
    prepare: Callable[[], Runner]
    engine: Database | None = None
    assumed: Mapping[str, SqlType] = field(default_factory=dict)


def verify(
    model: RuleModel,
    data: Any = None,
    *,
    files: FileName | Iterable[FileName] = (),
    db: str | None = None,
    table: str | None = None,
    deployed: str | None = None,
    typed: bool = False,
    prefix: str = "",
    columns: Mapping[str, str] | None = None,
    options: ReadOptions = DEFAULTS,
) -> Verification:
    """Run the exports on rows built from the rules, and on `data`. `treerules.verify` has the options."""
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    if is_url(data) and (table or options.query):
        table, options = None, replace(options, table=table)
    elif any(map(is_url, (data, table, deployed, *paths))):
        raise TreerulesError(
            f"A URL stands where a file or table should. Give a database with {option('db')} to run "
            f"the SQL there, or add {option('table')} to read its rows."
        )
    model.require_complete()
    columns = columns or {}
    check_mapping(model, columns)
    with ExitStack() as stack:
        if (real := deployed or table) is not None:
            named = option("deployed" if deployed else "table")
            if db is None:
                raise TreerulesError(f"{named} names a real table. Say where it is with {option('db')}.")
            if deployed and (table or paths):
                raise TreerulesError(
                    f"{named} checks what a table holds, and runs no SQL. Give no other table or file."
                )
            if data is not None or len(paths) > 1 or any(Path(p).suffix.lower() != ".sql" for p in paths):
                raise TreerulesError(
                    f"With {named}, that table's rows are checked. "
                    "Give no other data, and at most one file, of SQL."
                )
            if paths:
                path = Path(paths[0])
                return _on_table(_sql_file(model, path, db, columns, stack), real, _file_check(path))
            engine = stack.enter_context(connected(db))
            types = engine.describe(real) if typed else None
            # The table's other columns stay behind, so their names are free.
            used = {engine.dialect.fold(columns.get(column.name, column.name)) for column in model.inputs}
            types = types and {name: own for name, own in types.items() if engine.dialect.fold(name) in used}
            select = Select.exported(model, engine, columns, prefix=prefix, types=types)
            return _on_table(select, real, None if deployed else Check(engine.dialect.title))
        if paths:
            targets = [_file_target(model, Path(path), db, columns, stack) for path in paths]
        else:
            engines = [stack.enter_context(connected(url)) for url in (_EMBEDDED if db is None else [db])]
            targets = _fresh_targets(model, engines, columns, typed)
        return _on_rows(model, targets, data, options)


def _fresh_targets(
    model: RuleModel, engines: Sequence[Database], columns: Mapping[str, str], typed: bool
) -> list[_Export]:
    from treerules.export.onnx import to_onnx

    def sql(engine: Database) -> Runner:
        return sql_runner(Select.exported(model, engine, columns, typed=typed))

    return [
        *[_Export(Check("Rule text"), lambda: model_runner(parse_rules(to_rules(model))))] * (not model.link),
        _Export(Check("JSON"), lambda: model_runner(from_json(to_json(model)))),
        _Export(Check("Python"), lambda: python_runner(to_python(model))),
        *[_Export(Check("JavaScript"), lambda: javascript_runner(model, to_javascript(model)))] * _has_node(),
        _Export(Check("ONNX"), lambda: onnx_runner(model, to_onnx(model).SerializeToString())),
        *(_Export(Check(engine.dialect.title), partial(sql, engine), engine) for engine in engines),
    ]


def _has_node() -> bool:
    return shutil.which("node") is not None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise TreerulesError(f"Cannot read {path}: {error.strerror}.") from None


def _file_check(path: Path) -> Check:
    """Rows built from the model cannot find every rule that someone has added to a file."""
    found, check = FORMATS[path.suffix.lower()].seal.provenance(_read(path)), Check(str(path))
    if found and found.is_changed:
        check.problems.append("It was changed since its export. Edit the rules instead, and export again.")
    return check


def _file_target(
    model: RuleModel, path: Path, db: str | None, columns: Mapping[str, str], stack: ExitStack
) -> _Export:
    suffix = path.suffix.lower()
    if suffix not in FILE_SUFFIXES:
        raise TreerulesError(
            f"Cannot check {path}. Give a .sql, .py, .js or .onnx file; diff compares two models."
        )
    check = _file_check(path)
    if suffix == ".sql":
        select = _sql_file(model, path, db, columns, stack)
        return _Export(check, partial(sql_runner, select), select.engine, select.assumed)
    if suffix == ".py":
        return _Export(check, partial(python_runner, _read(path), str(path)))
    if suffix != ".onnx":
        if not _has_node():
            raise TreerulesError(f"Checking {path} needs Node.js. Install it, so that `node` is on the PATH.")
        return _Export(check, partial(javascript_runner, model, _read(path).decode(errors="replace")))
    return _Export(check, partial(onnx_runner, model, _read(path)))


def _sql_file(
    model: RuleModel, path: Path, db: str | None, columns: Mapping[str, str], stack: ExitStack
) -> Select:
    file = SqlFile.parse(_read(path).decode("utf-8-sig", errors="replace"))
    if file.form == "where":
        raise TreerulesError(f"{path} is a WHERE clause, which predicts nothing. Check another form.")
    if file.form in ("update", "function"):
        raise TreerulesError(
            f"{path} is not a query. Run it, and check the result with {option('deployed')}."
        )
    if db is None and file.dialect not in (None, *_EMBEDDED):
        raise TreerulesError(f"{path} is written for {file.dialect}. Name such a server with {option('db')}.")
    engine = stack.enter_context(connected(db or file.dialect or "duckdb"))
    if file.dialect not in (None, engine.dialect.name):
        raise TreerulesError(
            f"{path} is written for {file.dialect}, and {option('db')} is {engine.dialect.name}."
        )
    if not engine.confined:
        raise TreerulesError(
            f"{engine.dialect.title} would let {path} reach this machine's files, so it is not run there. "
            "Verify the model alone, which exports the same SQL."
        )
    engine.confine()
    prediction, *_ = output_names(model, engine.dialect, columns.values(), file.prefix)
    return Select(
        model,
        engine,
        columns,
        partial(file.over, prediction),
        file.fingerprint,
        file.prefix,
        file.assumed(model),
    )


@contextmanager
def _recording(check: Check, engine: Database | None) -> Iterator[None]:
    """Whatever stops an export is a finding: the code may be anyone's, and each engine has its own errors."""
    try:
        yield
    except (Exception, SystemExit) as error:
        plain = str(error) if isinstance(error, TreerulesError) else f"{type(error).__name__}: {error}"
        check.problems.append(engine.explained(error) if engine else plain)


def _check_fingerprint(check: Check, model: RuleModel, fingerprint: str | None) -> None:
    """Rows built from one model cannot find every rule that another has added."""
    if fingerprint not in (None, model.fingerprint):
        check.problems.append(
            f"It was exported from other rules, with fingerprint {fingerprint}. Export it again."
        )


def _on_rows(model: RuleModel, targets: Sequence[_Export], data: Any, options: ReadOptions) -> Verification:
    runners: dict[int, Runner] = {}
    for place, target in enumerate(targets):
        progress(f"Preparing {target.check.name}")
        with _recording(target.check, target.engine):
            runners[place] = target.prepare()
            _check_fingerprint(target.check, model, runners[place].fingerprint)

    def run(rows: Sequence[Row], answers: Answers) -> int:
        for start in range(0, len(rows), BATCH_ROWS):
            batch = rows[start : start + BATCH_ROWS]
            expected = answers.take(range(start, start + len(batch)))
            for place in list(runners):
                target, runner = targets[place], runners.pop(place)
                progress(f"Running {target.check.name}: {target.check.n_rows:,} rows done")
                with _recording(target.check, target.engine):
                    _compare(target.check, runner, batch, expected)
                    runners[place] = runner
        return len(rows)

    progress("Building rows from the rules")
    integers = {
        name for target in targets for name, own in target.assumed.items() if own.family is Family.INTEGER
    }
    probes = with_whole_numbers(probe_rows(model), integers)
    n_probes = run(probes, Answers.of_rows(model, probes))
    batches = () if data is None else input_batches(data, model.inputs, options, model.schema, streamed=True)
    n_data = sum(
        run(rows_of(model, batch, table), Answers.of_table(model, table)) for batch, table in batches
    )
    return Verification(model.fingerprint, tuple(target.check for target in targets), n_probes, n_data)


def _compare(check: Check, runner: Runner, rows: Sequence[Row], expected: Answers) -> None:
    if runner.holds:
        places = [place for place, row in enumerate(rows) if runner.holds(row)]
        rows, expected = [rows[place] for place in places], expected.take(places)
    if rows:
        check.compare(rows, expected, runner.run(rows))


def _on_table(select: Select, table: str, check: Check | None) -> Verification:
    """The `check` of the query on the table's rows, if there is one, and that of any predictions in them."""
    described = select.engine.describe(table)
    types, prefix = column_types(select, described), stored_prefix(select, described)
    runs: list[tuple[Check, Generator[Compared, None, None]]] = []
    if check:
        _check_fingerprint(check, select.model, select.fingerprint)
        runs.append((check, scored_rows(select, table, types)))
    if prefix is not None:
        rows = stored_rows(replace(select, prefix=prefix), table, types, described)
        runs.append((Check(f"Stored in {table}"), rows))
    if not runs:
        raise TreerulesError(
            f'"{table}" has no column {select.prefix}prediction. If its name begins otherwise, '
            f"give {option('prefix')}."
        )
    absent = [name for name, column in zip(select.names, types, strict=True) if column.found is None]
    for own, rows in runs:
        if absent:
            own.problems.append(
                f'Table "{table}" has no column "{select.names[absent[0]]}". '
                f"If it has another name there, give {mapping_option(absent[0])}."
            )
            continue
        with _recording(own, select.engine), closing(rows):
            for batch in rows:
                own.compare(*batch)
                progress(f"Reading {table}: {own.n_rows:,} rows done")
        if check is None and own.ok and not own.n_rows:
            own.problems.append("It has no rows, so nothing was checked.")
    checks = tuple(own for own, _ in runs)
    return Verification(select.model.fingerprint, checks, 0, checks[0].n_rows, tuple(types))
