"""Columns that may be quantities or codes."""

import pytest

from tests.data.reading import trained
from treerules.errors import TreerulesError

HEIGHTS = [f"{feet}ft {inches}in" for feet in (4, 5, 6) for inches in range(12)] * 3
PADDED = [f"{7 * n:04}" for n in range(300)] * 2
LONG = [str(2**64 + n % 5) for n in range(40)]


@pytest.mark.parametrize(
    ("cells", "kind", "remedy"),
    [(HEIGHTS, "text", "plain numbers"), (PADDED, "text", "numeric=['x']"), (LONG, "number", "too long")],
)
def test_a_note_says_how_it_was_read_and_how_to_change_that(column_file, cells, kind, remedy):
    found, notes = trained(column_file(cells))
    assert found["x"][0] == kind
    assert remedy in notes and "categorical=['x']" in notes
    assert trained(column_file(cells), categorical="x") == (found | {"x": ("text", cells)}, "")


@pytest.mark.parametrize("cells", [HEIGHTS, PADDED, LONG, [2**62 + n % 5 for n in range(40)]])
def test_such_a_target_stops_training(cells):
    rows = {"x": [n % 3 for n in range(len(cells))], "y": cells}
    with pytest.raises(TreerulesError, match="task='classification'"):
        trained(rows)
    assert trained(rows, task="classification")[0]["y"][1] == cells


def test_padded_numbers_can_be_read_as_numbers(column_file):
    assert trained(column_file(PADDED), numeric="x")[0]["x"] == ("number", [*map(int, PADDED)])


def test_a_quantity_that_is_left_out_is_pointed_out():
    rows = {"x": [f"{n}h{n % 60}m" for n in range(50)], "z": [1, 2] * 25, "y": ["a", "b"] * 25}
    assert "If they are quantities" in trained(rows)[1]
    assert "quantities" not in trained(rows | {"x": [f"L{n}" for n in range(50)]})[1]


@pytest.mark.parametrize("cells", [[f"{n:02}" for n in range(24)] * 2, ["Type 1", "Type 2"] * 9])
def test_a_few_codes_get_no_note(column_file, cells):
    assert trained(column_file(cells))[1] == ""
