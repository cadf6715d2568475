"""scikit-learn estimators. Their parameters are the learner's options, described in docs/algorithms.md."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Bunch, Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from treerules.api.model import Model
from treerules.data.training import from_arrays
from treerules.errors import TreerulesError
from treerules.feedback import collecting_notes
from treerules.learn.fitting import fit
from treerules.learn.objective import class_weights
from treerules.learn.settings import Settings
from treerules.learn.source import MemorySource
from treerules.learn.trees import TreeLearner
from treerules.learn.validation.folds import Observations
from treerules.model.schema import Floats, Ints, value_text
from treerules.model.table import Dataset

ClassWeight = str | Mapping[Any, float] | None
Costs = Mapping[Any, float] | Sequence[Sequence[float]] | None
Monotonic = Mapping[str, int] | Sequence[int] | None
Columns = Sequence[str | int] | None


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """
    Attributes:
        model_: The fitted `Model`, with its rules and exports. Its `training.notes` say what fitting noticed.
    """

    _task: str
    _fixed: Mapping[str, Any] = {}
    categorical: Columns

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with collecting_notes(show=False) as notes:
            model = fit(self._dataset(X, y, sample_weight), self._settings())
        assert model.training
        self.model_ = Model.of(replace(model, training=replace(model.training, notes=tuple(notes))))
        return self

    def apply(self, X: Any) -> Ints:
        """The number of the rule that decides each row."""
        positions = self._positions(X)
        return self.model_.numbers.take(positions)

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", self.model_.schema.positions)
        return np.array([self.model_.importances.get(name, 0.0) for name in names])

    def _settings(self) -> Settings:
        parameters = {**self.get_params(), **self._fixed}
        del parameters["categorical"]
        if isinstance(parameters["random_state"], np.random.RandomState):
            parameters["random_state"] = check_random_state(parameters["random_state"]).randint(2**31)
        return Settings(**parameters)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A frame as it is, so that its columns keep their kinds; anything else as a 2-D array."""
        if not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, list) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)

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

    def _positions(self, X: Any) -> Ints:
        check_is_fitted(self)
        with collecting_notes(show=False):
            return self.model_.positions(self._checked(X, reset=False))


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    _task = "classification"
    class_weight: ClassWeight

    def predict(self, X: Any) -> NDArray[Any]:
        positions = self._positions(X)
        labels: NDArray[Any] = self.classes_[self._outcomes].take(positions)
        return labels

    def predict_proba(self, X: Any) -> Floats:
        """The class rates of each row's rule, after class weights, as scikit-learn's trees give them."""
        positions = self._positions(X)
        return self._probabilities.take(positions, axis=0)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        model = self.model_
        # A class whose rows all weigh nothing is among `classes_`, but not among the model's.
        places = {value_text(label): place for place, label in enumerate(self.classes_.tolist())}
        own = np.array([places[value_text(label)] for label in model.classes])
        self._outcomes = own[np.searchsorted(np.array(model.classes, model.outcomes.dtype), model.outcomes)]
        self._probabilities = np.zeros((len(model.counts), len(self.classes_)))
        self._probabilities[:, own] = model.counts * class_weights(
            model.schema, model.counts.sum(axis=0), self.class_weight
        )
        self._probabilities /= np.maximum(self._probabilities.sum(axis=1, keepdims=True), 1e-300)
        return self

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


class _TreeEstimator(_Estimator):
    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return self.model_.n_rules

    def get_depth(self) -> int:
        check_is_fitted(self)
        assert self.model_.tree
        return self.model_.tree.depth

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and the `impurities` and `n_leaves` left."""
        unpruned = {"prune": None, "ccp_alpha": 0, "n_folds": None, "validation_fraction": None}
        estimator = type(self)(**{**self.get_params(), **unpruned})
        settings = estimator._settings()
        source = MemorySource(Observations.of(estimator._dataset(X, y, sample_weight)), settings)
        return Bunch(**vars(TreeLearner(source, settings).path()))


class TreeClassifier(_Classifier, _TreeEstimator):
    """CART, C4.5, ID3 or SLIQ. It takes frames with text, dates and missing values as they are."""

    def __init__(
        self,
        algorithm: str = "cart",
        *,
        criterion: str | None = None,
        prune: str | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float | None = None,
        min_samples_leaf: float | None = None,
        min_gain: float | None = None,
        min_impurity_decrease: float | None = None,
        chi_square: float | None = None,
        early_stopping: bool = False,
        ccp_alpha: float | None = None,
        n_folds: int | None = None,
        validation_fraction: float | None = None,
        confidence: float | None = None,
        class_weight: ClassWeight = None,
        costs: Costs = None,
        monotonic_cst: Monotonic = None,
        categorical: Columns = None,
        random_state: int | None = None,
    ) -> None:
        _store(self, locals())


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A CART regression tree, by squared error."""

    _task = "regression"

    def __init__(
        self,
        algorithm: str = "cart",
        *,
        criterion: str | None = None,
        prune: str | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float | None = None,
        min_samples_leaf: float | None = None,
        min_gain: float | None = None,
        min_impurity_decrease: float | None = None,
        early_stopping: bool = False,
        ccp_alpha: float | None = None,
        n_folds: int | None = None,
        validation_fraction: float | None = None,
        monotonic_cst: Monotonic = None,
        categorical: Columns = None,
        random_state: int | None = None,
    ) -> None:
        _store(self, locals())

    def predict(self, X: Any) -> NDArray[Any]:
        positions = self._positions(X)
        return self.model_.outcomes.take(positions)


class RuleListClassifier(_Classifier):
    """A short ordered list of rules, in which the first match decides."""

    _fixed: Mapping[str, Any] = {"algorithm": "rules"}

    def __init__(
        self,
        *,
        condition_cost: float | None = None,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        min_samples_leaf: float | None = None,
        curve: bool = False,
        class_weight: ClassWeight = None,
        costs: Costs = None,
        categorical: Columns = None,
        random_state: int | None = None,
    ) -> None:
        _store(self, locals())


def _store(estimator: _Estimator, parameters: dict[str, Any]) -> None:
    """Keep each argument under its own name, which is all that scikit-learn lets `__init__` do."""
    estimator.__dict__.update({name: value for name, value in parameters.items() if name != "self"})
