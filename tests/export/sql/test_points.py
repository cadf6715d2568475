"""Random scorecards, and reasons, on real engines."""

from functools import partial

import pytest

from tests.export.sql.running import execute, fetch, make_table
from tests.export.sql.test_random import N_SEEDS, spare_names
from tests.random_models import random_list, random_rows, random_tree
from tests.random_points import assert_answers, random_points, slow_answer
from tests.servers import EVERY_ENGINE, on
from tests.stand_ins import TRANSLATED
from treerules.databases.base import SCRATCH
from treerules.errors import TreerulesError
from treerules.export.sql import to_sql
from treerules.model.schema import Kind
from treerules.read.rule_text import parse_rules
from treerules.review.verify.runners import Select, sql_runner

SMALL = parse_rules("""
TARGET y text ("bad", "good")
SCORE risk FROM -5
ODDS OF "bad" ARE 1 AT risk = 0 DOUBLING EVERY 5
IF x > 2 THEN ADD 10 TO risk REASON "Large"
IF risk >= 0 THEN y = "bad" ELSE y = "good"
""")


@on(*EVERY_ENGINE, *TRANSLATED)
@pytest.mark.parametrize("typed", [False, True], ids=["any types", "typed"])
@pytest.mark.parametrize("reasons", [0, 4])
def test_select_agrees_with_the_model(engine, typed, reasons):
    for seed in range(min(N_SEEDS.get(engine.dialect.name, 20), 12)):
        model = random_points(
            seed + 100 * typed + 50 * reasons, [6, 15 if reasons else 55, 6, 0][seed % 4] if typed else 6
        )
        select = Select.exported(model, engine, spare_names(model, engine), typed=typed, reasons=reasons)
        rows = [*filter(select.holds, random_rows(seed, model.schema, 80))]
        assert_answers(model, rows, sql_runner(select).run(rows), reasons=reasons)


@on(*EVERY_ENGINE, *TRANSLATED)
def test_reasons_of_lists_and_trees(engine):
    for model in random_list(1), random_tree(2, 40):
        select = Select.exported(model, engine, spare_names(model, engine), reasons=4)
        rows = [*filter(select.holds, random_rows(0, model.schema, 60))]
        assert sql_runner(select).run(rows).reasons == [slow_answer(model, row)[-1] for row in rows]


@on(*EVERY_ENGINE)
def test_expressions_and_where_clauses_agree_with_the_model(engine):
    for seed in range(1 if engine.dialect.name in ("spark", "trino") else 4):
        model = random_points(seed)
        rows, names = random_rows(seed, model.schema, 60), spare_names(model, engine)
        written = partial(to_sql, model, engine.dialect.name, typed=bool(seed % 2), columns=names)
        kinds = {"id": Kind.INTEGER} | {names.get(c.name, c.name): c.kind for c in model.schema.columns}
        engine.load(kinds, [[i, *row.values()] for i, row in enumerate(rows)])
        predictions, numbers, *_ = zip(*(slow_answer(model, row) for row in rows), strict=True)
        [found] = engine.fetch(f"SELECT\n{written(form='expression')} AS p FROM {SCRATCH} ORDER BY id")
        assert found == {"p": [*predictions]}
        for number in {*numbers[:3]}:
            batches = engine.fetch(f"SELECT id FROM {SCRATCH}\n{written(rule=number)}")
            taken = sorted(i for batch in batches for i in batch["id"])
            assert taken == [i for i, own in enumerate(numbers) if own == number]


@on(*EVERY_ENGINE)
def test_select_adds_only_its_outputs(engine):
    make_table(engine, "INTEGER", ["1", "9"])
    found = fetch(engine, to_sql(SMALL, engine.dialect.name, probabilities=True, reasons=1, prefix="m_"))
    assert list(found.items()) == [
        ("id", [0, 1]),
        ("x", [1, 9]),
        ("m_prediction", ["good", "bad"]),
        ("m_rule_id", [0, 2]),
        ("m_risk", [-5, 5]),
        ("m_probability_bad", pytest.approx([1 / 3, 2 / 3])),
        ("m_probability_good", pytest.approx([2 / 3, 1 / 3])),
        ("m_reason_1", [None, "Large"]),
    ]


@on("sqlite", "duckdb", "postgres", "mysql")
def test_an_update_fills_the_score_in(engine):
    make_table(engine, "INTEGER", ["1", "9"])
    for column in "prediction TEXT", "rule_id INTEGER", "risk INTEGER":
        execute(engine, f"ALTER TABLE data ADD COLUMN {column}")
    execute(engine, to_sql(SMALL, engine.dialect.name, form="update"))
    assert fetch(engine, "SELECT id, risk, rule_id FROM data") == {
        "id": [0, 1],
        "risk": [-5, 5],
        "rule_id": [0, 2],
    }


@on(*EVERY_ENGINE)
def test_many_terms_that_each_fit_in_32_bits_add_up_past_them(engine):
    terms = "".join(f"IF x > {cut} THEN ADD 2000000000 TO risk\n" for cut in range(120))
    model = parse_rules(f'SCORE risk FROM 0\n{terms}IF risk > 0 THEN y = "bad" ELSE y = "good"')
    make_table(engine, "INTEGER", ["0", "500"])
    assert fetch(engine, to_sql(model, engine.dialect.name))["risk"] == [0, 240_000_000_000]


@on("duckdb", "postgres")
def test_a_score_gets_a_function_of_its_own(engine):
    execute(engine, to_sql(SMALL, engine.dialect.name, function="card"))
    assert fetch(engine, "SELECT 0 AS id, card(9) AS y, card_risk(9) AS risk") == {
        "id": [0],
        "y": ["bad"],
        "risk": [5],
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": 1}, "Rule 1 only adds points"),
        ({"reasons": 0}, "from 1 to 100"),
        ({"reasons": 2, "form": "expression"}, "no place for reasons"),
        ({"types": {"x": "DOUBLE", "Risk": "DOUBLE"}}, 'already has a column "risk"'),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(TreerulesError, match=message):
        to_sql(SMALL, **options)
