"""`extract`, on models that are imported and on objects that are only asked."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import treerules
from tests.random_ensembles import random_ensemble, random_frame
from treerules import TreerulesError
from treerules.learn import extraction


@pytest.fixture(autouse=True)
def few_mixtures(monkeypatch):
    monkeypatch.setattr(extraction, "_N_INVENTED", 2000)


@pytest.mark.parametrize(
    ("task", "algorithm"), [("two", "rules"), ("two", "points"), ("many", "cart"), ("number", "points")]
)
def test_the_reported_fidelity_is_that_on_new_rows(task, algorithm):
    estimator, _, frame, y = random_ensemble("hist", task, depth=2)
    short = treerules.extract(estimator, frame.assign(y=y), algorithm, max_conditions=20, target="y")
    new, report = random_frame(9, 3000), short.training.extraction
    fidelity = treerules.evaluate(short, new.assign(y=estimator.predict(new))).scores
    assert short.n_conditions <= 20
    assert 0.8 < (fidelity.accuracy or fidelity.r2) == pytest.approx(report.fidelity, abs=0.08)
    assert report.own_score == pytest.approx(report.source_score, abs=0.1)
    assert all(point.n_conditions <= point.parameter for point in short.training.curve)
    assert [point.score for point in short.training.curve if point.chosen] == [report.fidelity]
    assert short.counts.sum() == pytest.approx(len(frame))
    if short.classes:
        assert np.abs(short.predict_proba(new) - estimator.predict_proba(new)).mean() < 0.08
        differing = short.apply(frame)[short.predict(frame) != estimator.predict(frame)].tolist()
        assert all(each.off == differing.count(each.rule) for each in report.disagreements)
    assert treerules.parse_rules(short.to_rules()).fingerprint == short.fingerprint


class Policy:
    def predict(self, frame):
        assert [*frame.columns] == ["a", "b", "c", "colour"]
        return np.where(
            (np.asarray(frame["b"]) > 0.45) & (np.asarray(frame["colour"]) == "red"), "stop", "go"
        )


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_object_with_predict_is_asked_in_its_own_kind_of_frame(library):
    frame = random_frame(1).assign(y="go")
    short = treerules.extract(
        Policy(), frame if library == "pandas" else pl.from_pandas(frame), "cart", target="y"
    )
    new = random_frame(2)
    assert short.predict(new).tolist() == Policy().predict(new).tolist()
    assert short.training.extraction.fidelity == 1


@pytest.mark.parametrize("kind", [LinearRegression, LogisticRegression])
def test_a_linear_model_on_an_array(kind):
    x = np.random.default_rng(0).normal(size=(300, 2))
    short = treerules.extract(kind().fit(x, x[:, 0] > 0), x, "cart")
    assert short.training.extraction.fidelity > 0.9
    assert max(short.importances, key=short.importances.get) == "x0"


def test_no_held_out_value_is_learned_from():
    from treerules.api.teachers import teacher_of
    from treerules.data.options import DEFAULTS

    x = np.arange(200.0).reshape(100, 2)
    teacher, _ = teacher_of(LogisticRegression().fit(x, x[:, 0] > 50), x, None, DEFAULTS)
    taught = extraction.lessons(teacher, np.arange(60), np.random.default_rng(0))
    assert np.max(taught.table.values) == 119


def test_the_command(cli, tmp_path):
    _, model, frame, y = random_ensemble("forest", "two")
    model.save(path := tmp_path / "forest.json")
    frame.assign(y=y).to_csv(data := tmp_path / "rows.csv", index=False)
    result = cli("extract", path, data, "--algorithm", "cart", "-t", "y", "-o", f"{tmp_path}/out/")
    assert "Fidelity" in result.out
    assert "Against the actual outcomes" in result.out
    stored = treerules.load(tmp_path / "out" / "model.json")
    found = json.loads(cli("extract", path, data, "--algorithm", "cart", "-t", "y", "--json").out)
    assert (found["fingerprint"], found["fidelity"]) == (
        stored.fingerprint,
        stored.training.extraction.fidelity,
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame[:5], {}, "10 rows or more"),
        (lambda frame: frame.iloc[[0] * 20], {}, "one answer"),
        (lambda frame: frame, {"max_conditions": 0}, "from 1 up"),
        (lambda frame: frame, {"target": "y"}, '"y"'),
        (lambda frame: frame.assign(y=7), {"target": "y"}, "none of the model's classes"),
    ],
)
def test_what_is_refused(change, options, message):
    _, model, frame, _ = random_ensemble("hist", "two")
    with pytest.raises(TreerulesError, match=message):
        treerules.extract(model, change(frame), **options)
