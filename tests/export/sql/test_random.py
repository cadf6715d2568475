"""Random trees and rule lists, with awkward names and values, on real engines."""

import math
import random
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest
import sqlglot

from tests.export.sql.running import assert_agrees
from tests.random_models import decide, random_list, random_rows, random_schema, random_tree
from tests.read.models import with_stand_ins
from tests.servers import EVERY_ENGINE, on
from tests.stand_ins import TRANSLATED
from treerules.databases.base import SCRATCH
from treerules.errors import TreerulesError
from treerules.export.sql import DIALECTS, FORMS, to_sql
from treerules.export.sql.literals import sqlite_digits
from treerules.model.core import RuleModel
from treerules.model.schema import Column, Kind, Schema
from treerules.model.tree import Node, Tree
from treerules.review.verify.rows import probe_rows
from treerules.review.verify.runners import Select

N_SEEDS = {"sqlite": 30, "duckdb": 8, "spark": 2, "clickhouse": 4, "trino": 3} | dict.fromkeys(
    ("bigquery", *TRANSLATED), 4
)


def models(engine):
    for seed in range(N_SEEDS.get(engine.dialect.name, 20)):
        yield seed, random_list(seed)
        yield seed, with_stand_ins(random_tree(seed, 60 if seed % 2 else 7), seed)


def spare_names(model, engine):
    """Other names for the columns that the engine cannot have."""
    names = enumerate(model.schema.positions)
    return {
        name: f"c{place}"
        for place, name in names
        if not engine.dialect.fits(name) or engine.dialect.name in TRANSLATED
    }


def balanced_tree(depth):
    """Rule n + 1 takes x = n, and every level of the tree needs a level of CASE."""
    nodes = []
    for place in range(1, 2 ** (depth + 1)):
        width = 2 ** (depth + 1 - place.bit_length())
        middle = place * width - 2**depth + width / 2 - 0.5
        test = (0, (2 * place - 1, 2 * place), middle) if width > 1 else ()
        nodes.append(Node(float(place), (1.0,), *test))
    return RuleModel(Schema((Column("x", Kind.NUMBER),), Column("y", Kind.NUMBER)), Tree.from_nodes(nodes))


@on(*EVERY_ENGINE, *TRANSLATED)
@pytest.mark.parametrize("typed", [False, True], ids=["any types", "typed"])
def test_select_agrees_with_the_model(engine, typed):
    for seed, model in models(engine):
        rows = random_rows(seed, model.schema)
        select = Select.exported(model, engine, spare_names(model, engine), typed=typed)
        rows = [*filter(select.holds, rows + probe_rows(model) * (seed < 2))]
        assert_agrees(engine, model, rows, select.columns, typed=typed)


@on(*EVERY_ENGINE)
@pytest.mark.parametrize("typed", [False, True], ids=["any types", "typed"])
def test_expressions_and_where_clauses_agree_with_the_model(engine, typed):
    for seed, model in list(models(engine))[: 2 if engine.dialect.name in ("spark", "trino") else 4]:
        rows, dialect, names = (
            random_rows(seed, model.schema, 60),
            engine.dialect.name,
            spare_names(model, engine),
        )
        written = partial(to_sql, typed=typed, columns=names)
        kinds = {"id": Kind.INTEGER} | {names.get(c.name, c.name): c.kind for c in model.schema.columns}
        engine.load(kinds, [[i, *row.values()] for i, row in enumerate(rows)])
        rules = [decide(model, row) for row in rows]
        prediction = written(model, dialect, form="expression")
        [found] = engine.fetch(f"SELECT\n{prediction} AS p FROM {SCRATCH} ORDER BY id")
        assert found == {"p": [rule.outcome for rule in rules]}
        for number in {rules[0].number, 0}:
            batches = engine.fetch(f"SELECT id FROM {SCRATCH}\n{written(model, dialect, rule=number)}")
            taken = sorted(i for batch in batches for i in batch["id"])
            assert taken == [i for i, rule in enumerate(rules) if rule.number == number]


@on("sqlite")
@pytest.mark.parametrize("seed", range(8))
def test_the_long_list_of_an_edited_tree_is_nested_and_still_exact(engine, seed):
    schema = random_schema(random.Random(seed), 9)
    rules = list(random_tree(seed, 220, schema).rules)
    rng = random.Random(seed)
    for rule in random_list(seed, seed % 4, schema).rules[:-1]:
        rules.insert(rng.choice([0, rng.randrange(len(rules))]), replace(rule, number=rule.number + 10_000))
    del rules[rng.randrange(len(rules) - 1)]
    model = RuleModel(schema, tuple(rules))
    assert to_sql(model, "sqlite").count("THEN CASE") > 2
    assert_agrees(engine, model, random_rows(seed, schema, 400))


@on("sqlite", "duckdb", "postgres", "mysql")
def test_a_tree_deeper_than_an_engine_can_nest(engine):
    model = balanced_tree(10)
    assert_agrees(engine, model, [{"x": float(x)} for x in range(0, 1024, 7)])


def test_nesting_stays_within_ten_levels_for_sql_server():
    depth = deepest = 0
    for word in to_sql(balanced_tree(12), "sqlserver", form="expression").replace("(", " ").split():
        depth += (word == "CASE") - (word.rstrip(")") == "END")
        deepest = max(deepest, depth)
    assert 5 < deepest < 10


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_form_parses(dialect):
    reader = {"sqlserver": "tsql"}.get(dialect, dialect)
    around = {"expression": "SELECT\n{}\nFROM t", "where": "SELECT 1 FROM t\n{}"}
    n_parsed = 0
    for seed in range(6):
        model = random_tree(seed, 40) if seed == 0 else random_list(seed, 3)
        columns = {
            column.name: f"c{place}"
            for place, column in enumerate(model.schema.columns)
            if not DIALECTS[dialect].fits(column.name)
        }
        for form in {*FORMS} - {"dbt", "function"} if seed < 2 else ["select"]:
            rule = int(model.numbers[1]) if form == "where" else None
            more = form in ("select", "view") and not model.schema.is_regression
            sql = to_sql(
                model,
                dialect,
                "s.t",
                form=form,
                rule=rule,
                probabilities=more,
                columns=columns,
                typed=seed % 2 == 1,
            )
            *_, statement = sqlglot.parse(around.get(form, "{}").format(sql), reader)
            if (dialect, form) != ("clickhouse", "update"):
                assert statement.key == {"view": "create", "update": "update"}.get(form, "select")
            n_parsed += 1
    assert n_parsed == 14


@on("sqlite")
def test_sqlite_reads_every_literal_back(engine):
    rng = random.Random(0)
    numbers = [round(rng.random(), rng.randint(1, 17)) for _ in range(15_000)]
    numbers += [rng.random() * 10.0 ** rng.randint(-200, 200) for _ in range(5_000)]
    numbers += [5.84097359227991e29, math.nextafter(1, 0), 0.0]
    for start in range(0, len(numbers), 1000):
        part = numbers[start : start + 1000]
        assert (
            list(engine.connection.execute(f"SELECT {', '.join(map(sqlite_digits, part))}").fetchone())
            == part
        )


@on("clickhouse")
def test_clickhouse_runs_what_is_not_refused(engine):
    with pytest.raises(TreerulesError, match=r"ClickHouse takes about .* simplify"):
        to_sql(balanced_tree(13), "clickhouse")
    assert_agrees(engine, balanced_tree(11), [{"x": float(x)} for x in range(0, 2048, 99)])


@on("trino")
@pytest.mark.parametrize("typed", [False, True], ids=["any types", "typed"])
def test_trino_runs_what_is_not_refused(engine, typed):
    schema = random_schema(random.Random(1), 9, (Kind.NUMBER, Kind.NUMBER, Kind.TEXT))
    for make in (random_tree, random_list):
        size = 1100
        while not _is_written(model := make(1, size, schema), typed):
            size = size * 9 // 10
        assert size > 100 and (size < 1100 or make is random_list)
        assert_agrees(engine, model, random_rows(0, schema, 20), typed=typed)


def _is_written(model, typed):
    with suppress(TreerulesError):
        return to_sql(model, "trino", typed=typed)
    return False
