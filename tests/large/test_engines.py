import errno
import tempfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import treerules
from tests.learn.tables import assert_same_model, customers, mixed, noise, numbers
from treerules import TreerulesError
from treerules.large import files, rows


@pytest.fixture(params=["duckdb", pytest.param("spark", marks=pytest.mark.full)])
def on_engine(request, tmp_path_factory):
    """Train on a frame that was first parted into several files or partitions."""

    def train(frame, n_parts=2, **options):
        if request.param == "spark":
            session = request.getfixturevalue("spark")
            parted = session.createDataFrame(pa.Table.from_pandas(frame, preserve_index=False)).repartition(
                n_parts
            )
            return treerules.train(parted, "y", **options)
        folder = tmp_path_factory.mktemp("parts")
        for number, part in enumerate(np.array_split(np.arange(len(frame)), n_parts)):
            frame.iloc[part].to_parquet(folder / f"{number}.parquet", index=False)
        return treerules.train(str(folder / "*.parquet"), "y", engine="duckdb", **options)

    return train


def weighted(frame):
    return frame.assign(w=np.random.default_rng(0).uniform(0.5, 3, len(frame)))


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {"algorithm": "cart"}),
        (3, {"algorithm": "id3", "weight": "w"}),
        (2, {"algorithm": "c45", "max_depth": 7}),
        (3, {"algorithm": "sliq", "class_weight": "balanced", "min_samples_leaf": 8, "prune": "mdl"}),
        (0, {"weight": "w", "max_depth": 7}),
    ],
    ids=str,
)
def test_an_engine_grows_the_tree_that_memory_does(on_engine, n_classes, options):
    frame, options = weighted(mixed(0, 250, n_classes, gaps=0.25)), {"prune": "none", **options}
    options["ignore"] = [] if "weight" in options else ["w"]
    model, expected = on_engine(frame, **options), treerules.train(frame, "y", **options)
    assert_same_model(model, expected)
    assert model.schema == expected.schema


def test_neither_order_nor_parts_change_a_pruned_tree(on_engine):
    x, y = numbers(0, 6000, n_classes=0)
    frame, options = weighted(pd.DataFrame(x).add_prefix("x").assign(y=y)), {"weight": "w", "max_depth": 5}
    model = on_engine(frame, 1, **options)
    assert on_engine(frame.sample(frac=1, random_state=0), 9, **options).to_rules() == model.to_rules()
    assert "256 quantile cut points" in " ".join(model.training.notes)
    assert all(len(repr(cut)) <= 7 for cut in model.tree.threshold[model.tree.column >= 0].tolist())
    decided = np.bincount(model.positions(frame), frame["w"])
    np.testing.assert_allclose(decided, model.counts[:-1, 0], rtol=1e-8)


def test_cut_points_cost_little_accuracy(on_engine):
    frame, fresh = (
        pd.DataFrame(x).add_prefix("x").assign(y=y) for x, y in (numbers(0, 60_000), numbers(1, 100_000))
    )
    models = (
        on_engine(frame, max_depth=6, prune="none"),
        treerules.train(frame, "y", max_depth=6, prune="none"),
    )
    ours, exact = ((model.predict(fresh) == fresh["y"]).mean() for model in models)
    assert ours > exact - 0.003


def test_a_level_may_take_several_passes(monkeypatch):
    frame = mixed(1, 500, gaps=0.3)
    monkeypatch.setattr(rows, "MAX_CELLS", 1500)
    for algorithm in ("cart", "c45"):
        options = {"algorithm": algorithm, "prune": "none"}
        assert_same_model(
            treerules.train(frame, "y", engine="duckdb", **options), treerules.train(frame, "y", **options)
        )


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_a_handful_of_rows_still_gives_a_model(n_rows):
    for seed in range(6):
        table = {"x": [0.5, 7, 2][:n_rows], "y": list("aba")[:n_rows]}
        assert (
            treerules.train(table, "y", engine="duckdb", assess=True, random_state=seed).counts.sum()
            == n_rows
        )


def test_few_distinct_rows_are_still_held_out_fairly():
    rng = np.random.default_rng(0)
    x = rng.random((40_000, 3)) < 0.5
    frame = pd.DataFrame(x, columns=list("abc")).assign(y=(x[:, 0] & x[:, 1]) ^ (rng.random(len(x)) < 0.2))
    for seed in range(4):
        model = treerules.train(frame, "y", engine="duckdb", random_state=seed)
        assert (model.n_rules, [column.name for column in model.inputs]) == (3, ["a", "b"])


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "sliq"])
def test_large_data_takes_the_engine_by_itself_and_is_scored(
    cli, loans_csv, tmp_path, algorithm, monkeypatch
):
    monkeypatch.setattr("treerules.api.training.STREAMING_BYTES", 0)
    arguments = ["--target", "status", "--algorithm", algorithm, "--memory-limit", "100KB", "--max-depth", 5]
    result = cli("train", loans_csv, *arguments, "-o", tmp_path / "model.json")
    assert "were streamed" in result.err
    model = treerules.load(tmp_path / "model.json")
    assert 0.87 < model.training.assessment.checked.scores.accuracy < 0.94
    assert treerules.evaluate(model, loans_csv).recounted.counts.tolist() == model.counts.tolist()


def test_a_table_too_small_to_gain_from_streaming_ignores_the_memory_limit(loans_csv):
    model = treerules.train(loans_csv, "status", memory_limit="10KB")
    assert model.to_rules() == treerules.train(loans_csv, "status").to_rules()


def test_a_noiseless_grid_is_learned_whole(on_engine):
    cells = np.random.default_rng(0).integers(0, 4, (3000, 3))
    frame = pd.DataFrame(cells, columns=list("abc")).assign(y=cells[:, 0] + cells[:, 1] > cells[:, 2] + 1)
    assert (on_engine(frame).predict(frame) == frame["y"]).all()


def test_an_edge_far_out_in_a_tail_is_found(on_engine):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (120_000, 3))).add_prefix("flag")
    frame["amount"] = rng.lognormal(4, 1.6, len(frame)).round(2)
    frame["y"] = np.where(frame["amount"] > 10_000, "fraud", "ok")
    model = on_engine(frame)
    assert model.n_rules == 2
    assert (model.predict(frame) == frame["y"]).all()


def test_a_group_stays_on_one_side_of_the_holdout(on_engine):
    frame = customers(0)
    assert on_engine(frame, ignore="customer").n_rules > 20
    assert on_engine(frame, group="customer").n_rules == 1
    with pytest.raises(TreerulesError, match="gives 7 groups"):
        on_engine(frame.assign(customer=np.arange(len(frame)) % 7), group="customer")


@pytest.mark.parametrize("weight", [1, 1.5])
def test_copies_of_a_row_stay_on_one_side_of_the_holdout(on_engine, weight):
    assert on_engine(pd.concat([noise(0)] * 2).assign(w=weight), weight="w").n_rules == 1


def test_a_test_file_is_compared_with_the_streamed_rows(on_engine):
    frame = mixed(0, 600)
    model = on_engine(frame[:400], test=frame[300:])
    assert model.training.assessment.checked.scores.n_rows == 200


@pytest.mark.parametrize("options", [{"algorithm": "rules"}, {"n_folds": 5}, {"split_by": "day"}], ids=str)
def test_what_an_engine_cannot_do_is_refused_by_name(options):
    with pytest.raises(TreerulesError, match=f"{next(iter(options))}.* needs all the rows in memory"):
        treerules.train(mixed(0), "y", engine="duckdb", **options)


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 2, "TMPDIR"),
        (KeyboardInterrupt(), 130, "Interrupted"),
    ],
)
def test_a_failure_leaves_nothing_behind(cli, loans_csv, tmp_path, monkeypatch, failure, status, message):
    opened = []

    class Failing:
        def __init__(self):
            opened.append(tempfile.TemporaryFile(dir=tmp_path))  # noqa: SIM115
            self.close, self.seek = opened[-1].close, opened[-1].seek

        def write(self, content):
            raise failure

    monkeypatch.setattr(
        files, "tempfile", SimpleNamespace(TemporaryFile=Failing, gettempdir=lambda: tmp_path)
    )
    result = cli(
        "train", loans_csv, "--target", "status", "--engine", "duckdb", "-o", tmp_path / "model.json"
    )
    assert (result.status, message in result.err) == (status, True)
    assert opened[0].closed
    assert not list(tmp_path.iterdir())


@pytest.mark.full
def test_a_spark_frame_is_predicted_by_spark(spark):
    others = spark.catalog.listTables()
    frame = mixed(0).assign(id=[f"row {number}" for number in range(400)], n=np.arange(400))
    parted = spark.createDataFrame(pa.Table.from_pandas(frame)).cache()
    model = treerules.train(parted, "y", max_depth=3)
    assert {"id", "n"}.isdisjoint(model.schema.positions)
    scored = model.predict_proba(parted).toArrow().to_pandas().sort_values("n")
    assert scored["prediction"].tolist() == model.predict(frame).tolist()
    assert scored["rule_id"].tolist() == model.apply(frame).tolist()
    assert scored["probability_1"].tolist() == model.predict_proba(frame)[:, 1].tolist()
    assert model.predict(parted).columns == [*frame.columns, "prediction", "rule_id"]
    assert parted.storageLevel.useMemory
    assert spark.catalog.listTables() == others


@pytest.mark.full
def test_a_failed_spark_job_is_one_clear_error(spark):
    frame = spark.range(100).selectExpr("id % 7 AS x", "id % 2 AS y", "id - 50 AS w")
    with pytest.raises(TreerulesError, match="weight must be a finite number"):
        treerules.train(frame, "y", weight="w")
    with pytest.raises(TreerulesError, match=r"A Spark job failed: .*broken source"):
        treerules.train(frame.selectExpr("y", "IF(x = 3, raise_error('broken source'), x) AS x"), "y")
    with pytest.raises(TreerulesError, match=r'"list" is of type array'):
        treerules.train(frame.selectExpr("y", "array(x) AS list"), "y")
