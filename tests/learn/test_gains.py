import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treerules
from tests.learn.tables import assert_same_model, mixed

BUYERS = Path(__file__).parents[2] / "examples" / "buyers.csv"
ROLES = {"target": "是否购买", "weight": "计数"}


def near(value):
    return pytest.approx(value, abs=6e-5)


def test_the_textbook_table_has_its_textbook_figures():
    table = treerules.gains(BUYERS, **ROLES)
    age = table["年龄"]
    assert (table.entropy, age.conditional_entropy, age.gain) == (near(0.9537), near(0.6877), near(0.2660))
    entropies = {min(branch.condition.values): branch.entropy for branch in age.branches}
    assert entropies == {"青年": near(0.9183), "中年": 0, "老年": near(0.9157)}
    assert (age.split_information, age.gain_ratio) == (near(1.5613), near(0.2660 / 1.5613))
    assert age.gini_index == near(3 / 8 * 4 / 9 + 3 / 8 * 2 * 257 * 127 / 384**2)
    assert age.gini_index < age.best_gini < table.gini


def test_id3_splits_on_age_first_whether_rows_are_weighted_or_repeated():
    model, frame = treerules.train(BUYERS, **ROLES, algorithm="id3"), pd.read_csv(BUYERS)
    assert model.schema.columns[model.tree.column[0]].name == "年龄"
    assert model.tree.n_children[0] == 3
    repeated = frame.loc[frame.index.repeat(frame.pop("计数"))]
    assert_same_model(model, treerules.train(repeated, "是否购买", algorithm="id3"))


@pytest.mark.parametrize(
    ("file", "column", "gain"),
    [
        ("2.0", "纹理", 0.3806),
        ("2.0-alpha", "纹理", 0.4236),
        ("3.0", "密度", 0.2624),
        ("3.0", "含糖率", 0.3493),
    ],
)
def test_watermelon_gains(public_data, file, column, gain):
    assert treerules.gains(public_data / "files" / f"watermelon-{file}.csv", "好瓜")[column].gain == near(
        gain
    )


def test_where_gives_the_table_of_a_node(cli):
    arguments = ["gains", BUYERS, "--target", "是否购买", "--weight", "计数", "--where", '年龄 = "青年"']
    table = json.loads(cli(*arguments, "--json").out)
    gains = {column["name"]: column["gain"] for column in table["columns"]}
    assert (table["n_rows"], gains["学生"], gains["年龄"]) == (384, near(0.9183), 0)
    assert '学生 = "是"' in cli(*arguments, "--branches").out


def test_a_condition_that_no_row_meets_is_refused():
    with pytest.raises(treerules.TreerulesError, match="No row meets"):
        treerules.gains(mixed(0), "y", where="size > 1000")


def test_a_number_target_gains_variance():
    table = treerules.gains({"x": [1, 1, 5, 5], "empty": [np.nan] * 4, "y": [0.5, 1.5, 10.5, 11.5]}, "y")
    assert (table.variance, table["x"].variance, table["x"].gain) == (25.25, 0.25, 25)
    assert "x <= 3" in str(table)
