import itertools
import operator
import random
from datetime import UTC, date, datetime

import numpy as np
import pytest

from tests.random_models import decide
from tests.read.models import POLICY
from treerules.errors import TreerulesError
from treerules.export.rule_text import to_rules
from treerules.feedback import collecting_notes
from treerules.model.conditions import Interval, Members
from treerules.model.schema import Kind
from treerules.read.files import load
from treerules.read.rule_text import parse_condition, parse_rules

HEADER = """\
FORMAT 1
TARGET d text ("approve", "decline")
COLUMN age number MISSING AS 37
COLUMN income number TYPICAL 50000 MISSING CODES (-200)
COLUMN region text ("East", "North", "South") MISSING AS "North" OTHER AS "North"
COLUMN grade integer (1, 2, 3)
COLUMN seen timestamp utc
"""
THEN = ' THEN d = "approve"'


def alternatives(condition, header=""):
    return parse_rules(f"{header}IF {condition}{THEN}").rules[0].alternatives


def error_of(text):
    with pytest.raises(TreerulesError) as caught:
        parse_rules(text, "policy.rules")
    return str(caught.value)


def test_a_file_with_no_header():
    model = parse_rules(POLICY)
    assert {column.name: column.kind for column in model.schema.columns} == {
        "income": "number", "region": "text", "debt ratio": "number", "opened": "date",
        "age": "number", "job": "text", "owner": "boolean",
    }  # fmt: skip
    assert model.numbers.tolist() == [8, 9, 7, 0]
    assert model.n_conditions == 8
    assert np.isnan(model.probabilities).all()
    blank = dict.fromkeys(model.schema.positions)
    rows = [
        ({"income": 30000, "region": "East"}, 8),
        ({"opened": date(2023, 12, 31)}, 9),
        ({"age": 60, "job": "nurse", "owner": True}, 7),
        ({"age": 60, "owner": True}, 0),
        ({"age": 25, "job": "nurse", "owner": True}, 0),
    ]
    assert [decide(model, blank | row).number for row, _ in rows] == [number for _, number in rows]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("x between 1 and 5", "1 <= x <= 5"),
        ("5 >= x > 1", "x > 1 AND x <= 5"),
        ("x NOT BETWEEN 1 AND 5", "x < 1 OR x > 5"),
        ("5 < x", "x > 5"),
        ("x <> 5", "x < 5 OR x > 5"),
        ("x IN (2, 1.0, 2)", "x == 1 OR x = 2"),
        ("x != 1 AND x != 2", "x NOT IN (1, 2)"),
        ("x ≤ 5 AND y ≥ −1 AND c ≠ “a”", 'x <= 5 AND y >= -1 AND c != "a"'),
        ("x\u00a0>\u2009–5\u200b", "x > -5"),
        (
            "地区　ＩＮ（＂北＂，“东”、'南'）AND 年龄＞＝３０．５",
            '地区 IN ("北", "东", "南") AND 年龄 >= 30.5',
        ),
        ('c = "a” AND b = “x" AND e = „y“ AND f = ‘z’', 'c = "a" AND b = "x" AND e = "y" AND f = "z"'),
        ('c = "a" OR c = "b"', 'c IN ("a", "b")'),
        ('(c != "a" OR c = "a") AND x > 1', "c IS NOT MISSING AND x > 1"),
        ("b != TRUE", "b = false"),
        ("t > 2024-01-01 AND t < 2024-01-02 10:30", "2024-01-01T00:00 < t < 2024-01-02T10:30:00.000"),
        ("t > 2024-01-01T02:00+02:00", "t > 2024-01-01T00:00:00Z"),
        ("a > 1 AND (b > 1 OR c > 1)", "a > 1 AND b > 1 OR a > 1 AND c > 1"),
        ("Sepal.Length > .5e1", "`Sepal.Length` > 5"),
    ],
)
def test_two_spellings_of_one_condition(typed, plain):
    assert alternatives(typed) == alternatives(plain)


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ('"a “b” ≤ （c），\u00a0d"', "a “b” ≤ （c），\u00a0d"),
        ("“O’Brien # 1”", "O’Brien # 1"),
        ('"5” pipe"', "5” pipe"),
        (r'"back\slash \"x\" \n\u00e9"', 'back\\slash "x" \né'),
        ('" a "', " a "),
    ],
)
def test_text_in_a_value_stays_as_typed(typed, value):
    assert alternatives(f"c = {typed}") == ((Members("c", frozenset({value})),),)


@pytest.mark.parametrize(
    "name", ["target", "rule", "missing", "column", "new", "other", "true_x", "ifx", "आयु", "อายุ"]
)
def test_words_that_are_names(name):
    model = parse_rules(f"IF {name} > 1 OR {name} IS MISSING THEN {name} = 1\nELSE {name} = 0")
    assert model.rules[0].alternatives == ((Interval(name, 1, low_closed=False, missing=True),),)
    assert parse_rules(to_rules(model)).fingerprint == model.fingerprint


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_from_mail_and_word(tmp_path, encoding, line_end):
    text = POLICY.replace("North", "Zürich")
    curly = text.replace(' "', " “").replace('("', "(“").replace('"', "”").replace(" AND ", "\u00a0AND ")
    (tmp_path / "a.rules").write_bytes(curly.replace("\n", line_end).encode(encoding))
    assert to_rules(load(tmp_path / "a.rules")) == to_rules(parse_rules(text))


def test_a_repeated_test_means_the_same_wherever_it_stands():
    tests = [
        'c = "a AND b"',
        'c = "a"',
        "(x > 1 OR x IS MISSING)",
        "x BETWEEN 1 AND 5",
        "1 < y <= 5",
        "z > 1 OR w > 1",
    ]
    lines = [f"IF {' AND '.join(chosen)}{THEN}" for chosen in itertools.permutations(tests, 3)]
    together = parse_rules("\n".join(lines))
    assert [rule.alternatives for rule in together.rules] == [
        parse_rules(line).rules[0].alternatives for line in lines
    ]


def test_a_line_break_from_word_ends_a_comment():
    assert parse_rules(f"# a note\vIF x > 1{THEN}\u2028ELSE d = 'b'").numbers.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("header", "outcomes", "kind", "classes"),
    [
        ("", ("212500", "90000"), Kind.NUMBER, ()),
        ("", ("0.5", "1"), Kind.NUMBER, ()),
        ("", ("1", "0"), Kind.INTEGER, (0, 1)),
        ("TASK regression\n", ("1", "0"), Kind.NUMBER, ()),
        ("TASK classification\n", ("100", "200"), Kind.INTEGER, (100, 200)),
        ("", ("1", '"refer"'), Kind.INTEGER, (1,)),
        ("", ("TRUE", "TRUE"), Kind.BOOLEAN, (False, True)),
    ],
)
def test_the_target_follows_from_the_outcomes(header, outcomes, kind, classes):
    schema = parse_rules(header + "IF x > 1 THEN y = {} ELSE y = {}".format(*outcomes)).schema
    assert (schema.target.kind, schema.classes) == (kind, classes)


def test_contradictions_and_idle_conditions_stay_as_typed():
    assert [
        len(alternatives(text)[0]) for text in ("x > 5 AND x < 1", "x > 1 AND x > 2", "x > 1 AND x < 5")
    ] == [2, 2, 1]


def test_a_bare_date_is_midnight_in_a_column_of_timestamps():
    ((test,),) = alternatives("seen >= 2024-01-01", HEADER)
    assert test.low == datetime(2024, 1, 1, tzinfo=UTC).timestamp() * 1e6


_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


def _random_test(rng, named):
    """A test as text, and as a function of the raw row and the row with stand-ins."""
    name = rng.choice(["age", "income", "region"])
    form = rng.choice(["compare", "compare", "list", "missing"])
    negated = rng.random() < 0.5
    if form == "missing":
        return f"{name} IS {'NOT ' * negated}MISSING", lambda raw, row: (raw[name] is None) != negated
    pool = ["East", "North", "South", "Isles"] if name == "region" else [20, 37, 50]
    values = rng.sample(pool, 2 if form == "list" else 1)
    named.update(values)
    if form == "list":
        text = f"{name} {'NOT ' * negated}IN {tuple(values)!r}"
        return text, lambda raw, row: row[name] is not None and (row[name] in values) != negated
    sign = rng.choice(["=", "!="] if name == "region" else list(_COMPARE))
    return (
        f"{name} {sign} {values[0]!r}",
        lambda raw, row: row[name] is not None and _COMPARE[sign](row[name], values[0]),
    )


def _random_expression(rng, named, depth):
    if depth == 0 or rng.random() < 0.25:
        return _random_test(rng, named)
    word, join = rng.choice([("AND", all), ("OR", any)])
    texts, tests = zip(
        *(_random_expression(rng, named, depth - 1) for _ in range(rng.randint(2, 3))), strict=True
    )
    return "(" + f" {word} ".join(texts) + ")", lambda raw, row: join(test(raw, row) for test in tests)


def test_random_expressions_mean_what_they_say_and_survive_export():
    numbers = [None, 10, 20, 30, 37, 50, 60]
    for seed in range(150):
        named = {"East", "North", "South"}
        text, holds = _random_expression(random.Random(seed), named, 3)
        model = parse_rules(f'{HEADER}IF {text}{THEN} ELSE d = "decline"')
        for age, income, region in itertools.product(
            numbers, numbers, [None, "East", "North", "Isles", "Moon"]
        ):
            raw = {"age": age, "income": income, "region": region}
            row = raw | {"age": 37 if age is None else age, "region": region if region in named else "North"}
            assert (decide(model, raw).number == 1) == holds(raw, row), (text, raw)
        again = parse_rules(to_rules(model))
        assert (again.fingerprint, to_rules(again)) == (model.fingerprint, to_rules(model)), text


def test_a_new_category_is_allowed_unless_it_looks_like_a_slip():
    assert 'Did you mean "North"? If it is really a new one, write NEW "Nort"' in error_of(
        f'{HEADER}IF region = "Nort"{THEN}'
    )
    assert 'Did you mean "approve"?' in error_of(f'{HEADER}ELSE d = "Approve"')
    model = parse_rules(
        f'{HEADER}IF region IN (NEW "Nort", "Isles") THEN d = "refer" ELSE d = NEW "approved"'
    )
    assert model.schema["region"].categories == ("East", "North", "South")
    assert model.outcomes.tolist() == ["refer", "approved"]
    assert parse_rules(to_rules(model)).fingerprint == model.fingerprint


def test_naming_a_missing_code_gets_a_note():
    with collecting_notes(show=False) as notes:
        alternatives("income = -200", HEADER)
    assert "only IS MISSING matches it" in notes[0]


def test_comments_become_notes():
    model = parse_rules(
        f"# Title\n\n#: not a note\n# First\n#\n#   second\nIF x > 1 # inside\n{THEN} # beside\n"
        '# Last resort\nELSE d = "b"\n# Signed off'
    )
    assert [rule.note for rule in model.rules] == ["First\n\n  second\ninside\nbeside", "Last resort"]
    assert model.note == "Title\nSigned off"


def test_an_error_shows_its_place():
    assert error_of(f"IF x > 1{THEN}\r\nIF 年龄 > 30,000{THEN}") == (
        'policy.rules, line 2, column 11: Unexpected ",". '
        "Write numbers without thousands separators, as in 30000.\n"
        '  IF 年龄 > 30,000 THEN d = "approve"\n'
        "              ^"
    )


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("x > 0,5", "decimal point"),
        ("x > 45%", "0.45 or 45"),
        ("x > $5", "currency"),
        ("x > 30k", "in full"),
        ("x => 5", "<= or >="),
        ("x > 1 && y > 1", "Write AND"),
        ("x IS NULL", "IS MISSING"),
        ("debt ratio > 1", "backticks"),
        ("in > 1", "`in`"),
        ("x + y > 1", "no arithmetic"),
        ("c = North", 'as in "North"'),
        ('c = "North', "quote seems to be missing"),
        ('c = ""', "IS MISSING"),
        ('c = "a" OR "b"', "x IN"),
        ('c < "a"', "no order"),
        ('c LIKE "a%"', "compares exactly"),
        ("NOT x > 1", "opposite"),
        ("(x > 1", "Close the parenthesis"),
        ("x > 1)", "closes nothing"),
        ("x IN (1,000, 2,000)", "thousands separators"),
        ("zip = 00123", '"00123"'),
        ("x > 1e999", "too large"),
        ("x > 01/02/2024", "year-month-day"),
        ("x > 2024-02-30", "not in the calendar"),
        ("t > 0001-01-01T00:00+05:00", "not in the calendar"),
        ("t > 2024-01-01T00:00Z AND t < 2025-01-01T00:00", "with a time zone"),
        ("1 < x > 3", "same way"),
        ('x > 1 AND x = "a"', "holds numbers"),
        (r'c = "\ud800"', "half of a character"),
    ],
)
def test_a_faulty_condition_is_told_what_to_write(condition, advice):
    assert advice in error_of(f"IF {condition}{THEN}")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("# nothing", "holds no rule"),
        ("IF x > 1 THN d = 1", "Did you mean THEN?"),
        ('IF x > 1 THEN "a"', 'THEN decision = "a"'),
        ("IF x > 1 THEN approve", "Write the target"),
        (f"IF x > 1{THEN} ELSE IF x > 2{THEN}", "without ELSE"),
        (f"ELSE d = 'a' IF x > 2{THEN}", "ELSE the last"),
        (f"RULE 3: IF x > 1{THEN} RULE 3: IF x > 2{THEN}", "already a rule 3"),
        (f"RULE 0: IF x > 1{THEN}", "ELSE is rule 0"),
        (f"RULE 2147483647: IF x > 1{THEN} IF x > 2{THEN}", "No number is left"),
        (f"IF x > 1{THEN} ELSE e = 'a'", "same target"),
        (f"{HEADER}IF incme > 1{THEN}", "Did you mean income?"),
        (f"{HEADER}IF height > 1{THEN}", "COLUMN height number"),
        (f"{HEADER}IF grade = 1.5{THEN}", "whole-number categories"),
        (f"{HEADER}COLUMN age text\nIF age > 1{THEN}", "declared twice"),
        (f"{HEADER}TASK regression\nIF age > 1{THEN}", "does not fit this task"),
        (f"{HEADER}ELSE d = 1", "Put the value in quotes"),
        (f'{HEADER}ELSE d = "approve" [3 rows; "other": 3]', "not a class"),
        (f'{HEADER}ELSE d = "approve" [3 rows; "approve": -3]', "zero or more"),
        ('TARGET y integer (0, 1) ELSE y = "1"', "without quotes"),
        ("COLUMN x numbr ELSE y = 1", 'Did you mean "number"?'),
        ("COLUMN x number OTHER AS 1 ELSE y = 1", "does not apply"),
        ("FORMAT 3\nSOMETHING {new}", "Upgrade treerules"),
    ],
)
def test_a_faulty_file_is_told_what_to_write(text, advice):
    assert advice in error_of(text)


def _product(n_factors, first=0):
    return " AND ".join(f"(a{i} > {first} OR b{i} > 1)" for i in range(n_factors))


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "IF " + "(" * 100_000, "nest more than 100"),
        (lambda: f"IF {_product(60)}{THEN}", "10,000 alternatives"),
        (lambda: "".join(f"IF {_product(12, first)}{THEN}\n" for first in range(500)), "1,000,000 added"),
        (lambda: f"IF x IN {tuple(range(10_001))}{THEN}", "10,000 alternatives"),
        (lambda: " " * (33 * 2**20), "32 MB"),
    ],
)
def test_limits(make, limit):
    assert limit in error_of(make())


def test_what_is_within_the_limits():
    assert len(alternatives("(" * 100 + "x > 1" + ")" * 100)) == 1
    assert len(alternatives(_product(12))) == 4096
    assert len(alternatives(" AND ".join(f"x != {value}" for value in range(60)))) == 61


def test_a_condition_alone_uses_no_stand_in():
    schema = parse_rules(f"{HEADER}IF age > 1{THEN}").schema
    assert parse_condition("age > 30 AND grade = 1.0", schema) == (
        (Interval("age", 30, low_closed=False), Members("grade", frozenset({1}))),
    )
    with pytest.raises(TreerulesError, match="Did you mean age"):
        parse_condition("agee > 1", schema)
