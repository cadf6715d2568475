"""The exports of ensembles, on real engines."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier

import treerules
from tests.export.sql.running import execute, fetch, make_table
from tests.random_ensembles import KINDS, every_kind, random_ensemble
from tests.servers import EVERY_ENGINE, on
from tests.stand_ins import TRANSLATED
from treerules import TreerulesError
from treerules.review.verify.results import Check
from treerules.review.verify.rows import Answers, probe_rows
from treerules.review.verify.runners import Select, sql_runner


def assert_sql_agrees(model, engine, typed, n_rows=100):
    select = Select.exported(model, engine, {}, typed=typed)
    rows = [*filter(select.holds, probe_rows(model))]
    rows, check = rows[:: len(rows) // n_rows + 1], Check("SQL")
    check.compare(rows, Answers.of_rows(model, rows), sql_runner(select).run(rows))
    assert check.ok, check.first.lines()


@every_kind
def test_every_export_agrees_with_the_model(library, task):
    _, model, frame, _ = random_ensemble(library, task)
    result = treerules.verify(model, frame)
    assert result.ok, str(result)


@on(*EVERY_ENGINE, *TRANSLATED)
@pytest.mark.parametrize("typed", [False, True], ids=["any types", "typed"])
def test_sql_agrees_on_every_engine(engine, typed):
    for library, task in [*KINDS[typed:4:2], *KINDS[9 + typed :: 3], KINDS[-1]]:
        assert_sql_agrees(random_ensemble(library, task, n_trees=3, depth=3).model, engine, typed)


@pytest.mark.full
@on(*EVERY_ENGINE)
def test_500_trees_of_depth_6_run_or_are_refused_at_export(engine):
    model = random_ensemble("forest", "number", n_trees=500, depth=6).model
    try:
        model.to_sql(engine.dialect.name, typed=True)
    except TreerulesError as error:
        assert "extract" in str(error)
    else:
        assert_sql_agrees(model, engine, typed=True, n_rows=10)


def test_ties_go_to_the_first_class_everywhere():
    rng = np.random.default_rng(0)
    for n_classes in 2, 3:
        forest = RandomForestClassifier(2, random_state=0)
        x = rng.integers(0, 99, (60, 2))
        model = treerules.from_model(forest.fit(x, rng.integers(0, n_classes, 60)))
        assert (model.predict_proba(x).max(axis=1) == 0.5).any()
        assert model.predict(x).tolist() == forest.predict(x).tolist()
        assert treerules.verify(model, x).ok


def test_trees_with_no_split():
    model = treerules.from_model(GradientBoostingRegressor(n_estimators=2).fit([[1], [1]], [1, 4]))
    assert model.predict([[7]]).tolist() == [2.5]
    assert treerules.verify(model).ok


@on("duckdb", "postgres")
def test_functions_and_updates_give_the_score_and_no_rule(engine):
    boosted = GradientBoostingRegressor(n_estimators=1, learning_rate=1).fit([[1], [9]], [0.5, 2])
    model, dialect = treerules.from_model(boosted, feature_names=["x"]), engine.dialect.name
    make_table(engine, "INTEGER", ["1", "9"])
    assert [*fetch(engine, model.to_sql(dialect))] == ["id", "x", "prediction", "score"]
    execute(engine, model.to_sql(dialect, function="f"))
    assert fetch(engine, "SELECT id, f(x) AS y, f_score(x) AS s FROM data")["s"] == [0.5, 2]
    for column in "prediction", "score":
        execute(engine, f"ALTER TABLE data ADD COLUMN {column} FLOAT8")
    execute(engine, model.to_sql(dialect, form="update"))
    assert fetch(engine, "SELECT id, prediction FROM data")["prediction"] == [0.5, 2]


@pytest.mark.parametrize("suffix", [".rules", ".xlsx", ".html", ".md", ".svg", ".dot"])
def test_formats_of_rules_point_to_extract(suffix, tmp_path):
    with pytest.raises(TreerulesError, match="treerules extract"):
        random_ensemble("hist", "two").model.save(tmp_path / f"model{suffix}")
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("method", ["apply", "explain", "positions", "reasons", "simplify"])
def test_questions_about_rules_point_to_extract(method):
    _, model, frame, _ = random_ensemble("hist", "two")
    with pytest.raises(TreerulesError, match="treerules extract"):
        getattr(model, method)(frame)


@pytest.mark.parametrize("task", ["two", "many", "count"])
def test_every_command_takes_a_boosters_file(task, cli, tmp_path):
    estimator, model, frame, y = random_ensemble("lightgbm", task)
    path, data, out = tmp_path / "lgb.txt", tmp_path / "rows.csv", tmp_path / "out"
    estimator.booster_.save_model(path)
    frame.assign(target=y).to_csv(data, index=False)
    assert "An ensemble of" in cli("show", path).out
    assert '"n_trees"' in cli("show", path, "--json").out
    assert cli("export", path, "-o", f"{out}/").status == 0
    assert {file.suffix for file in out.iterdir()} == {".json", ".py", ".sql", ".onnx"}
    assert cli("verify", path, "--file", out / "model.sql", "--file", out / "model.py").status == 0
    header, first, *_ = cli("predict", path, data).out.replace('"', "").splitlines()
    assert header.startswith("a,b,c,colour,target,prediction,score")
    assert float(first.split(",")[5]) == pytest.approx(estimator.predict(frame)[0])
    assert cli("evaluate", path, data).status == 0
    assert cli("check", path).out.startswith("An ensemble has no rules to check")
    scores = treerules.evaluate(path, data).to_dict()
    assert scores["accuracy" if model.classes else "r2"] == pytest.approx(estimator.score(frame, y))
    assert cli("diff", path, out / "model.json").status == 0
    treerules.train(data, "target", max_depth=2).save(tmp_path / "tree.rules")
    assert cli("diff", path, tmp_path / "tree.rules", data).status == 1
    assert "treerules extract" in cli("simplify", path).err


def test_the_auc_is_that_of_the_probabilities():
    from sklearn.metrics import roc_auc_score

    for library in "forest", "hist":
        estimator, model, frame, y = random_ensemble(library, "two")
        expected = roc_auc_score(y, estimator.predict_proba(frame)[:, 1])
        assert treerules.evaluate(model, frame.assign(target=y)).scores.auc == pytest.approx(
            expected, abs=1e-4
        )


def test_reading_a_file_needs_neither_library(tmp_path):
    random_ensemble("xgboost", "two").estimator.save_model(tmp_path / "m.ubj")
    code = "import sys, treerules; treerules.load(sys.argv[1]); print(*sys.modules)"
    found = subprocess.run([sys.executable, "-c", code, tmp_path / "m.ubj"], capture_output=True, text=True)
    assert "treerules" in found.stdout.split()
    assert not {"xgboost", "lightgbm"} & {*found.stdout.split()}
