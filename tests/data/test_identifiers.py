"""Identifiers and codes are found from all the rows, in any order."""

import numpy as np
import pytest

import treerules
from tests.learn.tables import noise
from treerules import TreerulesError

NUMBERS = 5_100_000 + np.arange(600)


@pytest.mark.parametrize("name", ["ID", "customer_no", "kunde"])
@pytest.mark.parametrize(
    "numbers",
    [NUMBERS, np.random.default_rng(0).permutation(NUMBERS), NUMBERS + (NUMBERS > 5_100_300) * 40],
    ids=["in order", "shuffled", "with a gap"],
)
def test_a_customer_number_is_left_out(name, numbers):
    assert name not in treerules.train(noise(0, 600).assign(**{name: numbers}), "y").schema.positions


@pytest.mark.parametrize("name", ["year", "jahr"])
@pytest.mark.parametrize("seed", [None, 1])
def test_consecutive_years_are_kept(name, seed):
    years = np.arange(1960, 2020)
    frame = noise(0, 60).assign(**{name: years}, y=years > 1990)
    model = treerules.train(frame if seed is None else frame.sample(frac=1, random_state=seed), "y")
    assert [column.name for column in model.inputs] == [name]


def test_a_counter_that_predicts_is_asked_about():
    frame = noise(0, 200).assign(depth=np.arange(200), y=np.arange(200) > 70).sample(frac=1, random_state=0)
    with pytest.raises(TreerulesError, match=r"ignore=\['depth'\].*keep=\['depth'\]"):
        treerules.train(frame, "y")
    assert treerules.train(frame, "y", keep="depth").n_rules == 2
    assert treerules.train(frame, "y", ignore="depth").n_rules == 1


@pytest.mark.parametrize("engine", ["memory", "duckdb"])
def test_a_code_in_a_number_target_stops_training_wherever_it_is(tmp_path, cli, engine):
    frame = noise(0, 9000).assign(y=lambda rows: (rows["x0"] + 10).round(2))
    frame.loc[8000:8040, "y"] = -200
    frame.to_csv(path := tmp_path / "air.csv", index=False)
    train = ("train", path, "-t", "y", "--engine", engine, "--max-depth", 2)
    result = cli(*train)
    assert (result.status, "--missing y=-200" in result.err) == (2, True)
    assert "Skipped 41 rows" in cli(*train, "--missing", "y=-200").err
    assert cli(*train, "--keep", "y").status == 0
