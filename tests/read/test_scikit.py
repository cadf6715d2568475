import math
from itertools import product

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from tests.export.running import run_onnx, run_python
from tests.random_models import as_table
from treerules import from_sklearn, verify
from treerules.data.scoring import read_inputs
from treerules.errors import TreerulesError
from treerules.export.rule_text import to_rules
from treerules.feedback import collecting_notes
from treerules.model.conditions import Interval
from treerules.model.predictor import positions
from treerules.model.schema import Kind
from treerules.read.rule_text import parse_rules

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:Skipping features")

NUMBERS, TEXTS = ["income", "age"], ["region", "job"]


def customers(seed, n_rows=400, *, strangers=False):
    """Synthetic rows with gaps, and random labels, which make a tree test everything."""
    rng = np.random.default_rng(seed)

    def pick(*values, unseen=None, p=None):
        column = pd.Series(rng.choice(np.array(values, object), n_rows, p=p))
        return column.mask(
            rng.random(n_rows) < 0.1 * (strangers and unseen is not None), unseen
        ).infer_objects()

    frame = pd.DataFrame(
        {
            "income": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(50, 9, n_rows).round(1)),
            "age": rng.integers(18, 70, n_rows).astype(float),
            "region": pick("North", "South", "East", "West", np.nan, unseen="Moon"),
            "job": pick("a", "b", "c", "rare", "rarer", unseen="z", p=[0.3, 0.3, 0.3, 0.06, 0.04]),
            "grade": pick(1, 2, 3, 5, unseen=4),
            "rate": pick(0.5, 1.25, 2.0, np.nan, unseen=0.75),
            "owner": pick(True, False),
            "coded": pick(-1.0, 3.5, 7.0, -4.0),
        }
    )
    return frame, rng.choice(["no", "yes", "maybe"], n_rows)


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def predictions(model, frame):
    return model.outcomes[positions(model, as_table(records(frame), model.inputs))].tolist()


def on_thresholds(model, frame):
    """The rows, with their numbers moved onto the model's thresholds and the floats beside them."""
    rng, moved = np.random.default_rng(0), frame.copy()
    tests = [test for rule in model.rules for tests in rule.alternatives for test in tests]
    for name in {*NUMBERS, "coded"}:
        cuts = [test.high for test in tests if isinstance(test, Interval) and test.column == name]
        near = [math.nextafter(cut, to) for cut in cuts if math.isfinite(cut) for to in (-1e9, cut, 1e9)]
        if near:
            moved[name] = rng.choice(near, len(frame))
    return moved


def columns(*parts, **options):
    return make_column_transformer(*parts, **options)


def one_hot(**options):
    return OneHotEncoder(**{"handle_unknown": "ignore", **options})


def ordinal(**options):
    return OrdinalEncoder(**{"handle_unknown": "use_encoded_value", "unknown_value": -1, **options})


def imputed(*steps, **options):
    return make_pipeline(SimpleImputer(**options), *steps)


PREPARATIONS = {
    "passthrough": columns(("passthrough", [*NUMBERS, "owner"])),
    "standard": columns((StandardScaler(), NUMBERS)),
    "min-max": columns((MinMaxScaler((-3, 7), clip=True), NUMBERS)),
    "two scalers": columns((make_pipeline(RobustScaler(), "passthrough", MaxAbsScaler()), NUMBERS)),
    "imputed": columns((imputed(StandardScaler(), strategy="median", add_indicator=True), NUMBERS)),
    "imputed last": make_pipeline(columns((StandardScaler(), NUMBERS)), SimpleImputer()),
    "indicator": columns((MissingIndicator(), ["income", "region"]), (ordinal(), TEXTS)),
    "missing code": columns((imputed(missing_values=-1, add_indicator=True), ["coded"])),
    "category code": columns((imputed(one_hot(), missing_values="a", strategy="most_frequent"), ["job"])),
    "one-hot": columns((one_hot(), [*TEXTS, "grade", "owner"])),
    "drop first": columns((one_hot(drop="first"), TEXTS), (one_hot(drop="if_binary"), ["owner"])),
    "infrequent": columns(
        (one_hot(min_frequency=30, handle_unknown="infrequent_if_exist", drop="first"), TEXTS)
    ),
    "infrequent, ignoring": columns((one_hot(max_categories=3), TEXTS)),
    "filled": columns((imputed(one_hot(), strategy="constant", fill_value="none"), TEXTS)),
    "ordinal": columns((ordinal(), [*TEXTS, "grade"])),
    "ordinal with codes": columns(
        (ordinal(unknown_value=np.nan, encoded_missing_value=9, min_frequency=30), TEXTS)
    ),
    "ordinal, scaled": columns((make_pipeline(ordinal(), SimpleImputer(), StandardScaler()), TEXTS)),
    "fractions": columns((one_hot(), ["rate", "job"]), (ordinal(), ["rate"]), ("passthrough", NUMBERS)),
    "used twice": columns((one_hot(), ["grade"]), (StandardScaler(), ["grade", "age"])),
    "remainder": columns((one_hot(), TEXTS), ("drop", ["rate"]), (one_hot(), []), remainder=StandardScaler()),
    "sparse, then scaled": make_pipeline(
        columns((one_hot(), TEXTS), (SimpleImputer(), NUMBERS), sparse_threshold=1),
        StandardScaler(with_mean=False),
    ),
    "weights": ColumnTransformer([("a", "passthrough", NUMBERS)], transformer_weights={"a": 0.3}),
    "frames between steps": make_pipeline(
        columns(
            (one_hot(sparse_output=False), make_column_selector("region|job")),
            remainder="passthrough",
            verbose_feature_names_out=False,
        ),
        columns((StandardScaler(), ["age", "job_a"]), remainder="passthrough"),
    ).set_output(transform="pandas"),
}


@pytest.mark.parametrize("name", PREPARATIONS)
def test_rules_predict_as_the_pipeline_does(name):
    frame, labels = customers(0)
    pipeline = make_pipeline(PREPARATIONS[name], DecisionTreeClassifier(max_depth=7, random_state=0))
    model = from_sklearn(pipeline.fit(frame, labels))
    fresh = customers(1, strangers=True)[0]
    rows = pd.concat([frame, fresh, on_thresholds(model, fresh)], ignore_index=True)
    assert predictions(model, rows) == pipeline.predict(rows).tolist()
    found = positions(model, as_table(records(rows), model.inputs))
    np.testing.assert_allclose(model.probabilities[found], pipeline.predict_proba(rows))
    assert predictions(parse_rules(to_rules(model)), rows) == pipeline.predict(rows).tolist()

    tidy = from_sklearn(pipeline, fresh, tidy=True)
    assert predictions(tidy, fresh) == pipeline.predict(fresh).tolist()


@pytest.mark.parametrize(
    ("x", "y", "asked"),
    [
        ([0.1, 0.2], [0, 1], [0.15]),
        ([1.8, 2.0], [0, 1], [1.9]),
        ([0.000001, 0.000003], [0, 1], [0.000002]),
        ([-3, -1], [0, 1], [-2, -1.9999999]),
        ([1, 2, 3, np.nan], [0, 1, 1, 0], [np.nan]),
        ([1, 2, np.nan, np.nan], [0, 0, 1, 1], [np.nan, 3e38]),
        ([1, 1], [10, 20], [1]),
        ([1, 2], [False, True], [1.5]),
        ([1, 2], [7, 7], [np.nan]),
        ([1700000000, 1700000200], [0, 1], [1700000060, 1700000064, 1700000065, 1700000192]),
        (range(110), [value % 2 for value in range(110)], [50.5]),
    ],
)
def test_traps_through_the_exports(x, y, asked):
    tree = DecisionTreeClassifier().fit(np.reshape(x, (-1, 1)), y)
    values = [*x, *(math.nextafter(value, to) for value in asked for to in (-math.inf, value, math.inf))]
    expected = list(map(repr, tree.predict(np.reshape(values, (-1, 1))).tolist()))
    model, rows = from_sklearn(tree), [{"x0": value} for value in values]
    for run in run_python, run_onnx:
        assert list(map(repr, run(model, rows)[0])) == expected


@pytest.mark.parametrize("tree", [DecisionTreeRegressor(), ExtraTreeClassifier(random_state=0)])
def test_other_trees(tree):
    frame = customers(0)[0][NUMBERS]
    model = from_sklearn(tree.fit(frame, np.arange(len(frame)) % 7), target="score")
    rows = pd.concat([frame, on_thresholds(model, frame)])
    assert predictions(model, rows) == tree.predict(rows).tolist()
    assert model.schema.target.name == "score"


def test_rules_speak_of_the_original_columns_and_units():
    frame = pd.DataFrame(product([20, 30, 40, 57], ["a", "b", "c"], ["x"]), columns=["age", "job", "id"])
    labels = np.where((frame.age > 35) & (frame.job == "b"), "yes", "no")
    pipeline = make_pipeline(
        columns((StandardScaler(), ["age"]), (OneHotEncoder(), ["job"])), DecisionTreeClassifier()
    )
    with collecting_notes() as notes:
        model = from_sklearn(pipeline.fit(frame, labels), frame, tidy=True, target="id")
    assert [(column.name, column.kind) for column in model.schema.columns] == [
        ("age", Kind.NUMBER),
        ("job", Kind.TEXT),
    ]
    assert "age > 35" in to_rules(model)
    assert "job IS MISSING" not in to_rules(model)
    assert "Tidied 1 of the thresholds" in notes[0]
    assert predictions(model, pd.DataFrame({"age": [50], "job": ["unknown"]})) == ["no"]


def test_tidying_on_few_rows_stays_close_and_loses_no_leaf():
    frame, labels = customers(0)
    tree = DecisionTreeClassifier(random_state=0).fit(frame[NUMBERS], labels)
    for n_rows in 0, 1, 5, 50:
        few = customers(2)[0].head(n_rows)
        model = from_sklearn(tree, few, tidy=True)
        assert predictions(model, few) == predictions(from_sklearn(tree), few)
        tests = [test for rule in model.rules for test in rule.alternatives[0]]
        assert all(test.missing or not test.no_value for test in tests)
    model = from_sklearn(tree, frame, tidy=True)
    cuts = model.tree.threshold[np.isfinite(model.tree.threshold)]
    assert (cuts == cuts.round(2)).all()


def test_float32_data_is_scaled_in_float32():
    rng = np.random.default_rng(0)
    x = (rng.integers(0, 500, (600, 1)) / 5).astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(x, rng.integers(0, 2, 600))
    fresh = (np.arange(1000).reshape(-1, 1) / 10).astype(np.float32)
    model = from_sklearn(pipeline, fresh)
    assert predictions(model, pd.DataFrame({"x0": fresh[:, 0]})) == pipeline.predict(fresh).tolist()


@pytest.mark.parametrize("class_weight", ["balanced", {"yes": 3.3, "no": 0.7, "maybe": 1}])
def test_class_weights_decide_outcomes_and_leave_counts_alone(class_weight):
    frame, labels = customers(0)
    tree = DecisionTreeClassifier(max_depth=4, class_weight=class_weight).fit(frame[NUMBERS], labels)
    model = from_sklearn(tree)
    assert predictions(model, frame) == tree.predict(frame[NUMBERS]).tolist()
    seen = pd.crosstab(positions(model, as_table(records(frame), model.inputs)), labels)
    assert model.counts[:-1].tolist() == seen.to_numpy().tolist()


def test_counts_that_cannot_be_recovered_are_not_invented():
    frame, labels = customers(0)
    weights = np.random.default_rng(0).random(len(frame))
    tree = DecisionTreeClassifier(max_depth=4, class_weight="balanced").fit(frame[NUMBERS], labels, weights)
    with collecting_notes() as notes:
        model = from_sklearn(tree)
    assert np.isnan(model.probabilities).all()
    assert "no probabilities" in notes[0]
    assert predictions(model, frame) == tree.predict(frame[NUMBERS]).tolist()


def test_an_array_keeps_the_places_of_dropped_columns():
    x = np.array([[1, 9, np.nan], [2, 9, np.nan], [3, 9, np.nan]])
    pipeline = make_pipeline(columns((SimpleImputer(), [2, 0])), DecisionTreeClassifier()).fit(
        x, [0.0, 0.0, 1.0]
    )
    model = from_sklearn(pipeline, feature_names=["a", "target", "c"])
    assert list(model.schema.positions) == ["a", "target", "c"]
    assert [column.name for column in model.inputs] == ["a"]
    assert (model.schema.target.name, model.schema.classes) == ("target_", (0, 1))


def test_none_is_a_missing_category_unless_the_tree_tells_it_from_nan():
    frame = pd.DataFrame({"job": np.array(["a", "b", None] * 2, object)}, dtype=object)
    pipeline = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(frame, [0, 0, 1] * 2)
    assert predictions(from_sklearn(pipeline), frame) == [0, 0, 1] * 2
    frame.loc[5, "job"] = np.nan
    with pytest.raises(TreerulesError, match=r'tells None from nan in column "job"'):
        from_sklearn(pipeline.fit(frame, [0, 0, 1, 0, 0, 0]))


def test_public_tables(public_data):
    for name in "adult", "autos", "hmeq", "hypothyroid", "soybean", "titanic":
        frame = pd.read_parquet(public_data / "suite" / f"{name}.parquet").head(3000).drop(columns="fold")
        labels = frame.pop("target")
        preparation = columns(
            (imputed(StandardScaler()), make_column_selector(dtype_include="number")),
            remainder=one_hot(min_frequency=3),
        )
        pipeline = make_pipeline(preparation, DecisionTreeClassifier(random_state=0))
        pipeline.fit(frame[::2], labels[::2])
        for model in from_sklearn(pipeline), from_sklearn(pipeline, frame, tidy=True):
            found = positions(model, read_inputs(frame, model.inputs))
            assert model.outcomes[found].tolist() == pipeline.predict(frame).tolist(), name


def test_data_alone_moves_no_threshold():
    frame, labels = customers(0)
    tree = DecisionTreeClassifier(random_state=0).fit(frame[NUMBERS], labels)
    assert from_sklearn(tree, frame).fingerprint == from_sklearn(tree).fingerprint
    with pytest.raises(TreerulesError, match="needs data"):
        from_sklearn(tree, tidy=True)


def test_dummy_columns_are_booleans():
    frame, labels = customers(0)
    dummies = pd.get_dummies(frame[["age", "job"]])
    tree = DecisionTreeClassifier(max_depth=5, random_state=0).fit(dummies, labels)
    assert from_sklearn(tree, dummies).schema["job_a"].kind is Kind.BOOLEAN
    for model in from_sklearn(tree, dummies), from_sklearn(tree):
        scored = duckdb.from_df(dummies).query("data", model.to_sql()).df()
        assert scored["prediction"].tolist() == tree.predict(dummies).tolist()
        assert verify(model, dummies).ok


@pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(), reason="needs scikit-learn 1.10"
)
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier, DecisionTreeRegressor])
def test_the_trees_own_categories(kind):
    c = np.array([[0], [1], [2], [3]] * 25)
    model = from_sklearn(kind(categorical_features=[0]).fit(c, c[:, 0] % 2))
    assert model.predict(c).tolist() == (c[:, 0] % 2).tolist()

    (frame, labels), names = customers(0), ["region", "income", "job", "grade"]
    tree = kind(categorical_features=["region", "job", "grade"], random_state=0, max_depth=8)
    tree.fit(frame[names], labels == "yes")
    fresh = pd.concat([frame, customers(1, strangers=True)[0]])[names]
    assert from_sklearn(tree).predict(fresh).tolist() == tree.predict(fresh).tolist()


def test_an_import_that_differs_from_the_estimator_is_refused(monkeypatch):
    tree = DecisionTreeClassifier().fit([[1], [2], [3]], [0, 1, 1])
    monkeypatch.setattr(tree, "predict", lambda x: DecisionTreeClassifier.predict(tree, x - 0.25))
    with pytest.raises(TreerulesError, match="it predicts 0, and the rules 1"):
        from_sklearn(tree)


class OwnScaler(StandardScaler):
    pass


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([PCA(), DecisionTreeClassifier()], "PCA"),
        ([columns((OwnScaler(), [0])), DecisionTreeClassifier()], "OwnScaler"),
        ([FunctionTransformer(np.log), DecisionTreeClassifier()], "FunctionTransformer"),
        ([StandardScaler(), OneHotEncoder(), DecisionTreeClassifier()], "OneHotEncoder after a scaler"),
        ([StandardScaler(), SimpleImputer(missing_values=0), DecisionTreeClassifier()], "missing_values=0"),
        ([BaggingClassifier()], "BaggingClassifier"),
        ([GridSearchCV(DecisionTreeClassifier(), {}, cv=2)], "GridSearchCV.*best_estimator_"),
    ],
)
def test_what_is_unsupported_is_refused_by_name(steps, message):
    pipeline = make_pipeline(*steps).fit([[1], [2], [3], [4]], [0, 1, 0, 1])
    with pytest.raises(TreerulesError, match=message):
        from_sklearn(pipeline)


def test_bad_arguments():
    with pytest.raises(TreerulesError, match="not fitted"):
        from_sklearn(DecisionTreeClassifier())
    with pytest.raises(TreerulesError, match="multi-output"):
        from_sklearn(DecisionTreeRegressor().fit([[1], [2]], [[1, 2], [3, 4]]))
    tree = DecisionTreeRegressor().fit([[1], [2]], [1, 2])
    with pytest.raises(TreerulesError, match="1 different names"):
        from_sklearn(tree, feature_names=["a", "b"])
    with pytest.raises(TreerulesError, match="one of the inputs"):
        from_sklearn(tree, target="x0")
