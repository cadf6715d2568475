import math
import random
import re
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

import treerules
from tests.export.running import module
from treerules.data import arrow, forms
from treerules.data.forms import Form
from treerules.errors import TreerulesError

PIECES = [
    "0",
    "1",
    "12",
    "13",
    "234",
    "2024",
    ".",
    ",",
    "-",
    "/",
    " ",
    "e",
    "Jan",
    "+",
    ":00",
    "n/a",
    "%",
    "２",
    "inf",
    *("$", "€", "(", ")", "Rs.", "kg", "Q", "pm", " days"),
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map(
    lambda parts: "".join(parts).strip() or "x"
)


@given(st.lists(TEXTS, min_size=1, max_size=30))
def test_arrow_and_python_see_the_same_forms(texts):
    many = texts * (arrow.FEW_TEXTS + 1)
    assert forms.classify(arrow.from_texts(many))[: len(texts)].tolist() == list(map(forms.form_of, texts))


@given(st.lists(TEXTS, min_size=20, max_size=20), st.sampled_from(".,"))
def test_the_quick_way_to_numbers_agrees_with_the_patterns(texts, mark):
    for text in texts:
        array = arrow.from_texts([text])
        if (values := forms.plain_numbers(array, mark)) is None:
            continue
        if math.isnan(values[0]):
            assert forms.form_of(text) is Form.NO_VALUE
        else:
            assert forms.form_of(text) in forms.NUMBERS
            assert values[0] == float(forms.plain_digits(array, mark)[0].as_py())


def test_a_column_of_any_one_shape_is_refused_or_scored_as_it_was_learned():
    rng, kinds = random.Random(0), set()
    for _ in range(300):
        shape = "".join(rng.choices([*PIECES, *["12", "234"] * 6], k=rng.randint(2, 4)))
        cells = [
            re.sub("[1-4]", lambda _: str(rng.randint(1, 3)), shape) for _ in range(rng.choice([15, 120]))
        ]
        rows = {"x": cells, "y": [cell > cells[0] for cell in cells]}
        with suppress(TreerulesError):
            model = treerules.train(rows, "y", prune="none")
            kinds.add((model.schema["x"].kind, model.schema["x"].unit))
            numbers, code = model.apply(rows), module(model.to_python())
            assert [int((numbers == rule.number).sum()) for rule in model.rules] == [
                rule.support for rule in model.rules
            ]
            for cell, number in zip(cells, numbers, strict=True):
                with suppress(ValueError):
                    assert code.rule_id({"x": cell}) == number, cell
    assert {("number", "$"), ("time", None), ("text", None)} <= kinds
