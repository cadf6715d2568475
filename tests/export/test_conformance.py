"""Every target reads a text as the model does, or stops. None answers where the model refuses."""

import json
import shutil
import subprocess

import numpy as np
import pytest

import treerules
from tests.export.running import module, session
from tests.export.sql.running import fetch
from tests.servers import EVERY_ENGINE, on
from treerules.databases.base import SCRATCH
from treerules.model.schema import Kind
from treerules.model.values import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS

STOPS = "stops"
DAYS = (
    "2025-06-01",
    " 2025-06-02 ",
    "2025/06/01",
    "20250601",
    "2025-02-30",
    "2025-13-01",
    "2025-6-1",
    "01/06/2025",
    "2025-06",
    "Jun-2025",
)
CLOCKS = "12:00", "12:00:01", "12:00:00.000001", "11:59:59.9999999", "24:00:00", "12:60", "12", "12:00:61"
AMOUNTS = "US$1,200", "US$1,200.01", "(US$300)", "-US$300", "US$(301)", "US$ -", "(300)", "1,200", "1.5 US$"
ZONES = "Z", "+00:00", "+02", "-0130", " UTC", "+25:00", " CET"
ZONELESS = "2025-06-01 12:00:00", "2025-06-01"
# A column's declaration, its tests, texts that every target must read, and others.
CASES = {
    "number": (
        "number",
        ["x <= 1.5", "x <= 1000", "x <= 1234.5"],
        ["1.5", " 2 ", "-.5", "+3.", "1e3", "1E4", "007", ""],
        [
            "1_000",
            "0x10",
            "1,234.5",
            "1,234,567",
            "1,234",
            "2,5",
            "1 000",
            "1d",
            "1f",
            "1e",
            "--1",
            "1.2.3",
            "١٢",
            "inf",
            "-Infinity",
            "nan(1)",
            "true",
            "$5",
            "1e999",
            "5 kg",
            ".e1",
            "+",
            *MISSING_WORDS,
        ],
    ),
    "dollars": (
        'number UNIT "US$"',
        ["x <= -300", "x <= 0", "x <= 1.5", "x <= 1200"],
        ["1.5", "1200", "-300", ""],
        [
            *AMOUNTS,
            "us$ 1,200.50",
            "US$1.200,50",
            "$5",
            "€5",
            "5%",
            "US$",
            "US$US$5",
            "5US$5",
            "-(US$5)",
            "-",
            "US$1,20",
        ],
    ),
    "euros": (
        'number UNIT "€" DECIMAL ","',
        ["x <= -300", "x <= 1.5", "x <= 1200"],
        ["1.5", "1200", "-300", ""],
        [
            "1.200 €",
            "1.200",
            "1,200",
            "1.200,5\u00a0€",
            "1 200,00 €",
            "−300 €",
            "€1,200.50",
            "1,5",
            "- €",
            "300-",
        ],
    ),
    "time": (
        "time",
        ["x < 00:00", "x <= 13:08", "x <= 13:08:05.5", "x <= 2 days"],
        [
            "13:08",
            " 9:05 ",
            "13:08:01",
            "13:08:05.500001",
            "48:00:00",
            "48:00:01",
            "-00:00:01",
            "1080:00:00",
            "",
        ],
        [
            *(
                "2 days",
                "2 days 00:00:01",
                "-1 days +23:00:00",
                "1 day, 23:00:00",
                "13:08:05.5000009",
                "18.00.00",
            ),
            *(
                "1:30 PM",
                "13:60",
                "13:8",
                "13",
                "13:08:60",
                "1 mon",
                "13:08+02",
                "13:08:",
                ":08",
                "--1:00",
                "1.5:00",
            ),
            *("12:34.5", "1:2:3", "13:08:05.5.5", "2025-06-01 13:08", "NaT"),
        ],
    ),
    "integer": (
        "integer (1, 2)",
        ["x = 1"],
        ["1", "1.0", " 2", "3", ""],
        ["1_0", "0x1", "1e0", "one", "1.5", "NA"],
    ),
    "boolean": (
        "boolean",
        ["x = TRUE"],
        [*TRUE_WORDS, *FALSE_WORDS, "YES", " True ", ""],
        ["on", "off", "tr", "2", "01", "NA", "null"],
    ),
    "date": (
        "date",
        ["x <= 2025-06-01"],
        [*DAYS[:2], ""],
        [
            *DAYS[2:],
            "2025-06-01 23:00",
            "2025-06-01T23:00Z",
            "2025-06-01x",
            "2025-06-01 25:00",
            "45000",
            "today",
            "NaT",
        ],
    ),
    "timestamp": (
        "timestamp",
        ["x <= 2025-06-01T12:00:00"],
        ["2025-06-01 12:00:00", "2025-06-01T12:00:01", ""],
        [*DAYS, *(f"2025-06-01 {clock}" for clock in CLOCKS), "2025-06-01 12:00:00Z", "now", "infinity"],
    ),
    "timestamp utc": (
        "timestamp utc",
        ["x <= 2025-06-01T12:00:00Z"],
        [""],
        [
            *(f"2025-06-01 12:30:00{zone}" for zone in ZONES),
            "2025-02-30T00:00:00Z",
            *ZONELESS,
        ],
    ),
    "text": ('text ("a", "b")', ['x = "a"'], ["a", "A", " a", "a ", "NA", " ", "c", ""], []),
    "trimmed": (
        'text ("a", "青绿") TRIMMED MISSING CODES ("?")',
        ['x = "a"', 'x = "青绿"'],
        ["a", " a", "a  ", "A", " ?", " ", "c", " 青绿", "乌黑", ""],
        ["\ta", "a\u00a0", "\u3000青绿", "a\r\n", "\u200aa", "\u200ba"],
    ),
    "any spelling": (
        'text ("North", "Île", "a", "A") ANY SPELLING',
        ['x = "North"', 'x = "Île"', 'x = "A"'],
        ["North", "north", " NORTH. ", "Île", "île", "ÎLE", "a", "A", "A.", "South", ""],
        ["Ｎorth", "ÎLe", "I\u0302le", "north..", "Süd", "north\t"],
    ),
    "unknown": ("unknown", [], ["5", "word", ""], ["NA", "NULL", ".", " nan ", " "]),
}
every_case = pytest.mark.parametrize("case", CASES)


def model_of(case):
    kind, tests, *_ = CASES[case]
    rules = [f"IF {test} THEN y = 1" for test in [*tests, "x IS MISSING"]]
    return treerules.parse_rules("\n".join([f"COLUMN x {kind}", *rules, "ELSE y = 0"]))


def outcome(answer, text):
    try:
        return int(answer(text))
    except Exception:
        return STOPS


def assert_conforms(case, answer, *, must_read=True):
    model, (*_, plain, others) = model_of(case), CASES[case]
    expected = {text: outcome(lambda x: model.apply({"x": [x]})[0], text) for text in [*plain, *others]}
    found = {text: outcome(answer, text) for text in expected}
    assert STOPS not in [expected[text] for text in plain]
    allowed = {text: [expected[text]] + [STOPS] * (text not in plain or not must_read) for text in expected}
    assert {text: (expected[text], found[text]) for text in found if found[text] not in allowed[text]} == {}
    return found


@every_case
def test_python(case):
    code = module(model_of(case).to_python())
    found = assert_conforms(case, lambda text: code.rule_id({"x": text}))
    assert STOPS not in [
        found.get(text) for text in ("1,234.5", "2025/06/01", "1.200 €", "2 days", *AMOUNTS[:-3])
    ]


@every_case
def test_onnx(case):
    model = model_of(case)
    feed, graph = module(model.to_onnx_feed()).feed, session(model.to_onnx())
    assert_conforms(case, lambda text: graph.run(["rule_id"], feed([{"x": text}]))[0][0])
    if model.schema["x"].kind is Kind.TEXT:
        raw = lambda text: graph.run(["rule_id"], {"x": np.array([[text]], object)})[0][0]  # noqa: E731
        assert_conforms(case, raw, must_read=case == "text")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@every_case
def test_javascript(case):
    texts = [*CASES[case][2], *CASES[case][3]]
    answers = json.dumps(texts) + ".map((x) => { try { return ruleId({ x }); } catch { return null; } })"
    script = f"{model_of(case).to_code('javascript')}\nconsole.log(JSON.stringify({answers}))"
    done = subprocess.run(
        ["node", "--input-type=module"], input=script.encode(), capture_output=True, check=True
    )
    found = assert_conforms(case, dict(zip(texts, json.loads(done.stdout), strict=True)).get)
    assert STOPS not in [
        found.get(text) for text in ("1,234.5", "2025/06/01", "1.200 €", "2 days", *AMOUNTS[:-3])
    ]


@on(*EVERY_ENGINE)
@every_case
def test_sql(engine, case):
    sql = model_of(case).to_sql(engine.dialect.name, SCRATCH)

    def answer(text):
        engine.load({"id": Kind.INTEGER, "x": Kind.TEXT}, [[0, text]])
        return fetch(engine, sql)["rule_id"][0]

    # These two engines hold an instant as a time with no zone.
    is_native = case == "timestamp utc" and engine.dialect.name in ("sqlite", "mysql")
    assert_conforms(case, lambda text: STOPS if is_native and text in ZONELESS else answer(text))
