import math

from hypothesis import given
from hypothesis import strategies as st

from treerules.data import arrow, forms
from treerules.data.forms import Form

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
