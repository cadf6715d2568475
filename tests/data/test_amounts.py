"""Numbers with a unit, or in brackets."""

import openpyxl
import pandas as pd
import pytest

import treerules
from tests.data.reading import scored, trained
from tests.export.running import module
from treerules.errors import TreerulesError
from treerules.model.schema import Column, Kind

DOLLARS = Column("x", Kind.NUMBER, unit="$")


@pytest.mark.parametrize("n_copies", [1, 60])
@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["$1,200", "$3,400"], [1200, 3400], "$"),
        (["US$1,200.00", "-US$5.50", "us$ 7"], [1200, -5.5, 7], "US$"),
        ([" $(4,533.75)", " $-   ", "($5)", "$.50", "12", "n/a"], [-4533.75, 0, -5, 0.5, 12, None], "$"),
        (["13.5%", "-2 %", "(7%)", "0"], [13.5, -2, -7, 0], "%"),
        (["13,5 %", "%2"], [13.5, 2], "%"),
        (["R 1 200,50", "R 30"], [1200.5, 30], "R"),
        (["1,200", "(300)", "45-"], [1200, -300, -45], ""),
        (["1.200,50\u00a0€", "−3\u00a0€", "- €"], [1200.5, -3, 0], "€"),
        (["1.200 €", "950 €"], [1200, 950], "€"),
        (["R$ 1.234,56", "R$ -7"], [1234.56, -7], "R$"),
        (["$3.459", "$3.5"], [3.459, 3.5], "$"),
        (["₹12,34,567", "₹5"], [1234567, 5], "₹"),
        (["Rs. 500", "Rs.1,500"], [500, 1500], "Rs."),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3], "CHF"),
        (["1 200 Kč", "30 Kč"], [1200, 30], "Kč"),
        (["1200元", "35.5元"], [1200, 35.5], "元"),
        (["EUR 100", "200 EUR"], [100, 200], "EUR"),
        (["61.5 kg", "70kg"], [61.5, 70], "kg"),
    ],
)
def test_amounts_are_numbers(column_file, cells, values, unit, n_copies):
    frame = {"x": cells * n_copies * 2, "y": ["a", "b"] * len(cells) * n_copies}
    for data in (column_file(frame["x"]), frame):
        assert trained(data)[0]["x"] == ("number", values * n_copies * 2)
        column = treerules.train(data, "y", prune="none").schema["x"]
        assert column.unit == unit
        assert [scored({"x": cell}, column)[0] for cell in cells] == values


@pytest.mark.parametrize(
    "cells",
    [
        ["36 months", "60 months"],
        ["(1)", "(2)"],
        ["$0-$10", "$10+"],
        ["RS007", "RS008"],
        ["1st", "2nd"],
        ["1", "2-"],
    ],
)
def test_a_few_labels_with_digits_stay_categories(cells):
    assert trained({"x": cells * 2, "y": ["a", "b"] * 2})[0]["x"] == ("text", cells * 2)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "€7", "$9"], 'Row 3 .* "€7".* row 2 has "\\$5".* different currencies'),
        (["$1.200", "$3.400"], "two ways.*decimal"),
        (["$1,200.50", "$1.200,50"], "one decimal mark"),
        ([*(f"${n}" for n in range(30)), "free"], '"free".* otherwise holds numbers'),
        ([*(f"{n}%" for n in range(30)), "0.2"], '"0.2", which may be a share of 1 or of 100'),
    ],
)
def test_doubtful_amounts_stop(column_file, cells, message):
    with pytest.raises(TreerulesError, match=message):
        trained(column_file(cells))
    assert trained(column_file(cells), categorical="x")[0]["x"] == ("text", cells)


def test_an_amount_never_seen_is_placed_by_its_size(tmp_path):
    rows = {"price": [f"US${n:,}" for n in range(100, 1300, 100)] * 5, "y": (["low"] * 6 + ["high"] * 6) * 5}
    model, plain = (
        treerules.train(data, "y") for data in (rows, rows | {"price": [*range(100, 1300, 100)] * 5})
    )
    assert model.fingerprint != plain.fingerprint
    assert not treerules.diff(model, plain).equivalent
    assert 'UNIT "US$"' in model.to_rules()
    assert all("numbers are in US$" in text for text in (str(model), model.to_html()))
    new = ["US$150.00", "US$1,150", 150]
    for suffix in ("rules", "json", "xlsx"):
        again = treerules.load(*model.save(tmp_path / f"model.{suffix}"))
        assert again.fingerprint == model.fingerprint
        assert again.predict({"price": new}).tolist() == ["low", "high", "low"]
    assert module(model.to_python()).predict_many({"price": x} for x in new) == ["low", "high", "low"]
    assert treerules.verify(model, rows).ok
    with pytest.raises(TreerulesError, match=r'"€150".* are in US\$'):
        model.predict({"price": "€150"})
    with pytest.raises(TreerulesError, match=r'price number UNIT "US\$"'):
        plain.predict({"price": "US$150"})


def test_a_row_in_memory_is_read_alike_in_any_batch():
    assert scored({"x": ["$1,200", "$1.200,50"]}, DOLLARS) == [1200, 1200.5]


def test_a_target_of_amounts_is_a_number(tmp_path):
    profit = [f"${n:,}.00" if n >= 0 else f"$({-n:,}.00)" for n in range(-3000, 9000, 100)]
    frame = pd.DataFrame({"units": [n // 3 for n in range(120)], "Profit": profit, "w": "$2"})
    model = treerules.load(*treerules.train(frame, "Profit", weight="w").save(tmp_path / "m.rules"))
    assert (model.schema.task, model.schema.target.unit) == ("regression", "$")
    assert treerules.evaluate(model, frame, weight="w").scores.r2 > 0.95
    assert trained({"x": [1, 2, 3, 3], "y": ["$0", "$5"] * 2})[0]["y"][0] == "text"


def test_a_sheet_that_shows_percentages_matches_a_model_of_them(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], [0.135, 0.135], [0.07, 0.07]):
        book.active.append(row)
    for cell in book.active["A"]:
        cell.number_format = "0.0%"
    book.save(path := tmp_path / "rates.xlsx")
    assert scored(path, Column("x", Kind.NUMBER, unit="%")) == [13.5, 7]
    assert (
        scored(path, Column("y", Kind.NUMBER, unit="%"))
        == scored(path, Column("x", Kind.NUMBER))
        == [0.135, 0.07]
    )


@pytest.mark.parametrize(
    "clause",
    ['text UNIT "$"', 'number UNIT "5"', "number UNIT 5", 'number DECIMAL ","', "number YEARS FROM 1930"],
)
def test_a_clause_that_does_not_fit_is_refused(clause):
    with pytest.raises(TreerulesError, match="line 1"):
        treerules.parse_rules(f"COLUMN x {clause}\nIF x IS MISSING THEN y = 1 ELSE y = 0")


def test_the_new_keywords_can_still_name_columns():
    text = "COLUMN unit number\nCOLUMN decimal number\n"
    text += "IF unit > 1 AND decimal > 1 AND days > 1 AND years > 1 THEN ordered = 1 ELSE ordered = 0"
    assert [column.name for column in treerules.parse_rules(text).inputs] == [
        "unit",
        "decimal",
        "days",
        "years",
    ]


def test_a_percentage_that_the_workbook_turned_into_a_fraction_is_refused(tmp_path):
    model = treerules.parse_rules('COLUMN x number UNIT "%"\nIF x > 45 THEN y = 1 ELSE y = 0')
    book = openpyxl.load_workbook(*model.save(path := tmp_path / "m.xlsx"))
    book["Rules"]["B2"] = 0.45
    book.save(path)
    with pytest.raises(TreerulesError, match=r"B2.* may not be what was typed"):
        treerules.load(path)
