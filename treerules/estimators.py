"""scikit-learn estimators. Their parameters are the learner's groups of options."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils import Bunch, Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from treerules.api.docstrings import documented
from treerules.api.model import Model
from treerules.data.options import Names
from treerules.data.scoring import read_inputs
from treerules.data.training import from_arrays
from treerules.declarations import declare, picked
from treerules.errors import TreerulesError
from treerules.feedback import collecting_notes
from treerules.learn.fitting import fit
from treerules.learn.objective import class_weights
from treerules.learn.settings import (
    ClassOptions,
    CommonOptions,
    ListOptions,
    ScaleOptions,
    Settings,
    ShapeOptions,
    TreeClassOptions,
    TreeOptions,
)
from treerules.learn.trees import path_of
from treerules.model.results import Results
from treerules.model.schema import Floats, Ints, value_text
from treerules.model.table import Dataset


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(CommonOptions, BaseEstimator):  # type: ignore[misc]
    """Parameters are dataclass fields, so `__init__` only stores them, as scikit-learn requires."""

    _task: ClassVar[str]
    categorical: Names = declare("Columns to read as categories, by name or position.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @documented
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules.

        Args:
            X: A frame, an array or a list of rows. Text, dates and missing values need no preparation.
            y: Each row's target.
            sample_weight: How many rows each row stands for. None counts each once.

        Returns:
            This estimator, with `model_` set.
        """
        with collecting_notes(show=False) as notes:
            model = fit(self._dataset(X, y, sample_weight), self._settings())
        assert model.training
        self.model_ = Model.of(replace(model, training=replace(model.training, notes=tuple(notes))))
        self._prepare_answers()
        return self

    @documented
    def apply(self, X: Any) -> Ints:
        """Find the rule that decides each row.

        Args:
            X: Rows with the columns that `fit` was given.

        Returns:
            The rules' numbers. `ELSE` is 0.
        """
        return self._results(X).numbers

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of what the model gained in training."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", self.model_.schema.positions)
        return np.array([self.model_.importances.get(name, 0.0) for name in names])

    def _prepare_answers(self) -> None:
        """Work out from `model_` whatever each prediction would otherwise work out again."""

    def _settings(self) -> Settings:
        parameters = {"algorithm": self.algorithm, **vars(self)}
        if isinstance(parameters["random_state"], np.random.RandomState):
            parameters["random_state"] = check_random_state(parameters["random_state"]).randint(2**31)
        return picked(Settings, parameters)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A frame as it is, so that its columns keep their kinds; anything else as a 2-D array."""
        if not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, list) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=None, ensure_all_finite=False)

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        if y is None:
            raise TreerulesError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = self._checked(X, reset=True)
        return from_arrays(X, self._target(y), sample_weight, task=self._task, categorical=self.categorical)

    def _target(self, y: Any) -> Any:
        return (
            y
            if getattr(y, "ndim", None) == 1 or (hasattr(y, "dtype") and hasattr(y, "name"))
            else column_or_1d(y, warn=True)
        )

    def _results(self, X: Any) -> Results:
        check_is_fitted(self)
        model = self.model_
        with collecting_notes(show=False):
            table = read_inputs(self._checked(X, reset=False), model.inputs, schema=model.schema)
        return Results.of(model, table)


@dataclass(eq=False, repr=False)
class _Classifier(ClassifierMixin, ClassOptions, _Estimator):  # type: ignore[misc]
    _task: ClassVar[str] = "classification"

    @documented
    def predict(self, X: Any) -> NDArray[Any]:
        """Predict classes.

        Args:
            X: Rows with the columns that `fit` was given.

        Returns:
            The outcome of each row's rule.
        """
        positions = self._results(X).positions
        labels: NDArray[Any] = self.classes_[self._outcomes].take(positions)
        return labels

    @documented
    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability after class weights, as scikit-learn's own classifiers do.

        Args:
            X: Rows with the columns that `fit` was given.

        Returns:
            One row for each row of `X`, and one column for each of `classes_`.
        """
        results = self._results(X)
        if self.model_.calibrated:
            return self._weighted(results.probabilities)
        return self._probabilities.take(results.positions, axis=0)

    def _weighted(self, rates: Floats) -> Floats:
        """Rates or counts of the model's classes, as probabilities of `classes_` after class weights."""
        model, weighted = self.model_, np.zeros((len(rates), len(self.classes_)))
        weighted[:, self._own] = rates * class_weights(
            model.schema, model.counts.sum(axis=0), self.class_weight
        )
        weighted /= np.maximum(weighted.sum(axis=1, keepdims=True), 1e-300)
        return weighted

    def _prepare_answers(self) -> None:
        model = self.model_
        # A class whose rows all weigh nothing is among `classes_`, but not among the model's.
        places = {value_text(label): place for place, label in enumerate(self.classes_.tolist())}
        self._own = own = np.array([places[value_text(label)] for label in model.classes])
        self._outcomes = own[np.searchsorted(np.array(model.classes, model.outcomes.dtype), model.outcomes)]
        self._probabilities = self._weighted(model.counts)

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        data = super()._dataset(X, y, sample_weight)
        labels = np.asarray(y).ravel()
        if sample_weight is None:
            self.classes_ = np.array(
                data.target.categories, object if labels.dtype.kind == "O" else labels.dtype
            )
        else:
            self.classes_ = np.unique(labels)
        return data

    def _target(self, y: Any) -> Any:
        y = super()._target(y)
        if np.asarray(y).dtype.kind in "fc":
            check_classification_targets(y)
        return y


@dataclass(eq=False, repr=False)
class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    _task: ClassVar[str] = "regression"

    @documented
    def predict(self, X: Any) -> NDArray[Any]:
        """Estimate the target.

        Args:
            X: Rows with the columns that `fit` was given.

        Returns:
            The mean of each row's rule, or what its points add up to.
        """
        return self._results(X).predictions


@dataclass(eq=False, repr=False)
class _TreeEstimator(ShapeOptions, TreeOptions, _Estimator):
    def get_n_leaves(self) -> int:
        """How many leaves the fitted tree has."""
        check_is_fitted(self)
        return self.model_.n_rules

    def get_depth(self) -> int:
        """The most tests on a path of the fitted tree."""
        check_is_fitted(self)
        assert self.model_.tree
        return self.model_.tree.depth

    @documented
    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow a whole tree, and find each `ccp_alpha` at which it loses leaves.

        Args:
            X: A frame, an array or a list of rows. Text, dates and missing values need no preparation.
            y: Each row's target.
            sample_weight: How many rows each row stands for. None counts each once.

        Returns:
            The arrays `ccp_alphas`, and the `impurities` and `n_leaves` that remain at each.
        """
        unpruned = {"prune": None, "ccp_alpha": 0, "n_folds": None, "validation_fraction": None}
        estimator = clone(self).set_params(**unpruned)
        settings = estimator._settings()
        return Bunch(**vars(path_of(estimator._dataset(X, y, sample_weight), settings)))


@documented
@dataclass(eq=False, repr=False)
class TreeClassifier(_Classifier, TreeClassOptions, _TreeEstimator):
    """A decision tree for classes. It takes frames with text, dates and missing values as they are.

    Attributes:
        model_: The fitted `Model`, with its rules and exports. Its `training.notes` say what fitting noticed.
        classes_: The labels, in the order of `predict_proba`.
        feature_importances_: Each column's share of the fall in impurity.
        n_features_in_: How many columns `fit` was given.
        feature_names_in_: Their names, if they were a frame's.

    Example:
        >>> tree = treerules.TreeClassifier(prune="none").fit([[1], [2], [8], [9]], ["a", "a", "b", "b"])
        >>> tree.predict([[3]]).tolist()
        ['a']
    """

    algorithm: str = declare("cart, c45, id3 or sliq.", default="cart")


@documented
@dataclass(eq=False, repr=False)
class TreeRegressor(_Regressor, _TreeEstimator):
    """A regression tree, by squared error. It takes frames with text, dates and missing values as they are.

    Attributes:
        model_: The fitted `Model`, with its rules and exports. Its `training.notes` say what fitting noticed.
        feature_importances_: Each column's share of the fall in squared error.
        n_features_in_: How many columns `fit` was given.
        feature_names_in_: Their names, if they were a frame's.

    Example:
        >>> tree = treerules.TreeRegressor(prune="none", max_depth=1).fit([[1], [2], [9]], [10, 20, 90])
        >>> tree.predict([[3]]).tolist()
        [15.0]
    """

    algorithm: str = declare("Only cart grows regression trees.", default="cart")


@documented
@dataclass(eq=False, repr=False)
class RuleListClassifier(_Classifier, ListOptions):
    """A short ordered list of rules, in which the first match decides.

    Attributes:
        model_: The fitted `Model`, with its rules and exports. Its `training.notes` say what fitting noticed.
        classes_: The labels, in the order of `predict_proba`.
        feature_importances_: Each column's share of what shuffling it loses.
        n_features_in_: How many columns `fit` was given.
        feature_names_in_: Their names, if they were a frame's.

    Example:
        >>> rules = treerules.RuleListClassifier().fit([[n] for n in range(40)], [n > 9 for n in range(40)])
        >>> rules.model_.n_rules
        2
    """

    algorithm: ClassVar[str] = "rules"


@documented
@dataclass(eq=False, repr=False)
class PointsClassifier(_Classifier, ScaleOptions, ShapeOptions, ListOptions):
    """A scorecard for two classes: a few terms whose whole points add up to a score with calibrated odds.

    Attributes:
        model_: The fitted `Model`, with its `scores`, `reasons` and exports.
        classes_: The labels, in the order of `predict_proba`.
        feature_importances_: Each column's share of the variance of the terms.
        n_features_in_: How many columns `fit` was given.
        feature_names_in_: Their names, if they were a frame's.

    Example:
        >>> points = treerules.PointsClassifier().fit([[n] for n in range(40)], [n > 9 for n in range(40)])
        >>> points.predict([[3], [30]]).tolist()
        [False, True]
    """

    algorithm: ClassVar[str] = "points"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        data = super()._dataset(X, y, sample_weight)
        if (n_classes := len(data.target.categories)) > 2:
            # scikit-learn looks for the first sentence.
            raise TreerulesError(
                f"Only binary classification is supported. Points need two classes, and y has {n_classes}. "
                "Use RuleListClassifier."
            )
        return data


@documented
@dataclass(eq=False, repr=False)
class PointsRegressor(_Regressor, ShapeOptions, ListOptions):
    """A number as the sum of the points of a few terms.

    Attributes:
        model_: The fitted `Model`, with its `scores`, `reasons` and exports.
        feature_importances_: Each column's share of the variance of the terms.
        n_features_in_: How many columns `fit` was given.
        feature_names_in_: Their names, if they were a frame's.

    Example:
        >>> points = treerules.PointsRegressor().fit([[n] for n in range(40)], [10] * 20 + [90] * 20)
        >>> points.predict([[3], [30]]).round().tolist()
        [10.0, 90.0]
    """

    algorithm: ClassVar[str] = "points"
