"""The options of training, and what each algorithm makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from treerules.errors import TreerulesError, suggestion
from treerules.feedback import option


@dataclass(frozen=True)
class Algorithm:
    """The settings of the one grower that make a textbook algorithm.

    Attributes:
        multiway: One branch for each category, instead of two subsets.
        c45: Choose by gain ratio, charge for thresholds, and spread missing values over the branches.
    """

    title: str
    criterion: str
    prune: str
    multiway: bool = False
    c45: bool = False
    does_regression: bool = False


ALGORITHMS = {
    "cart": Algorithm("CART", "gini", "cost-complexity", does_regression=True),
    "c45": Algorithm("C4.5", "entropy", "pessimistic", multiway=True, c45=True),
    "id3": Algorithm("ID3", "entropy", "none", multiway=True),
    "sliq": Algorithm("SLIQ", "gini", "mdl"),
    "rules": Algorithm("Rule list", "gini", "none", does_regression=True),
}
PRUNERS = ("none", "cost-complexity", "pessimistic", "reduced-error", "mdl")
CRITERIA = ("gini", "entropy", "squared_error")

_LIST_OPTIONS = ("condition_cost", "max_rules", "max_conditions", "curve")
_SHARED_OPTIONS = ("algorithm", "class_weight", "costs", "min_samples_leaf", "random_state")
_LEAST_WHOLE = {
    "max_depth": 0,
    "max_leaf_nodes": 1,
    "n_folds": 2,
    "random_state": 0,
    "max_rules": 1,
    "max_conditions": 0,
}
_AMOUNTS = (
    "min_samples_split",
    "min_samples_leaf",
    "min_gain",
    "min_impurity_decrease",
    "ccp_alpha",
    "condition_cost",
)
_SHARES = {"chi_square": 1.0, "validation_fraction": 1.0, "confidence": 0.5}


@dataclass(frozen=True)
class Settings:
    """How to learn. None means the algorithm's own default; docs/algorithms.md describes each option."""

    algorithm: str = "cart"
    criterion: str | None = None
    prune: str | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: float | None = None
    min_samples_leaf: float | None = None
    min_gain: float | None = None
    min_impurity_decrease: float | None = None
    chi_square: float | None = None
    early_stopping: bool = False
    ccp_alpha: float | None = None
    n_folds: int | None = None
    validation_fraction: float | None = None
    confidence: float | None = None
    class_weight: str | Mapping[Any, float] | None = None
    costs: Mapping[Any, Any] | Sequence[Sequence[float]] | None = None
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None
    condition_cost: float | None = None
    max_rules: int | None = None
    max_conditions: int | None = None
    curve: bool = False
    random_state: int | None = None

    def __post_init__(self) -> None:
        for name, choices in (("algorithm", ALGORITHMS), ("prune", PRUNERS), ("criterion", CRITERIA)):
            self._settle_choice(name, list(choices))
        self._check_numbers()
        self._check_agreement()

    @property
    def method(self) -> Algorithm:
        return ALGORITHMS[self.algorithm]

    @property
    def pruner(self) -> str:
        return self.prune or ("cost-complexity" if self.ccp_alpha is not None else self.method.prune)

    @property
    def shrinks(self) -> bool:
        """Whether the rates of small categories are shrunk, so that no subset memorises rows."""
        return (self.pruner != "none" or self.algorithm == "rules") and not self.method.multiway

    @property
    def weighs_evidence(self) -> bool:
        """Whether the model depends on how many observations there are, and not only on their proportions."""
        stops = self.chi_square is not None or self.early_stopping
        return stops or self.pruner != "none" or self.method.c45 or self.algorithm == "rules"

    @property
    def spreads(self) -> bool:
        """Whether missing values are divided among branches. Bounds on rates only hold for whole rows."""
        return self.method.c45 and self.monotonic_cst is None

    @property
    def chooses_alpha(self) -> bool:
        return self.pruner == "cost-complexity" and self.ccp_alpha is None

    @property
    def needs_holdout(self) -> bool:
        return self.early_stopping or self.pruner == "reduced-error"

    @property
    def seed(self) -> int:
        return int(self.random_state or 0)

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {field.name: (getattr(self, field.name), field.default) for field in fields(self)}
        return {name: value for name, (value, default) in values.items() if not _same(value, default)}

    def check_regression(self) -> None:
        """Refuse what only makes sense for classes."""
        clashes = {
            "algorithm": not self.method.does_regression,
            "prune": self.pruner in ("pessimistic", "mdl"),
            "criterion": self.criterion in ("gini", "entropy"),
            **{name: getattr(self, name) is not None for name in ("class_weight", "costs", "chi_square")},
        }
        for name in (name for name, clash in clashes.items() if clash):
            value = getattr(self, name)
            raise TreerulesError(
                f"{option(name, value if isinstance(value, str) else None)} needs classes, but the target is "
                f"a number to estimate. Leave it out, or use {option('task', 'classification')}."
            )

    def _settle_choice(self, name: str, choices: list[str]) -> None:
        value = getattr(self, name)
        if value is None and name != "algorithm":
            return
        for choice in choices:
            if _letters(choice) == _letters(str(value)):
                object.__setattr__(self, name, choice)
                return
        raise TreerulesError(f"{option(name, value)} is not known. {suggestion(str(value), choices)}")

    def _check_numbers(self) -> None:
        for name, value in self.given().items():
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if name in _LEAST_WHOLE:
                valid = is_number and isinstance(value, Integral) and int(value) >= _LEAST_WHOLE[name]
                wanted = f"a whole number of at least {_LEAST_WHOLE[name]}"
            elif name in _AMOUNTS:
                valid, wanted = is_number and 0 <= value < float("inf"), "a number of at least 0"
            elif name in _SHARES:
                valid, wanted = is_number and 0 < value < _SHARES[name], f"between 0 and {_SHARES[name]:g}"
            else:
                continue
            if not valid:
                raise TreerulesError(f"{option(name)} must be {wanted}, not {value!r}.")

    def _check_agreement(self) -> None:
        given = self.given()
        for name in given:
            if name not in _SHARED_OPTIONS and (name in _LIST_OPTIONS) != (self.algorithm == "rules"):
                needed = "rules" if name in _LIST_OPTIONS else "cart"
                raise TreerulesError(
                    f"{option(name)} does not apply to {option('algorithm', self.algorithm)}. "
                    f"Leave it out, or use {option('algorithm', needed)}."
                )
        needs = {
            "ccp_alpha": (
                self.pruner == "cost-complexity" or not self.ccp_alpha,
                option("prune", PRUNERS[1]),
            ),
            "confidence": (self.pruner == "pessimistic", option("prune", "pessimistic")),
            "criterion": (not self.method.c45 or self.criterion == "entropy", option("algorithm", "cart")),
            "n_folds": (
                self.chooses_alpha and not self.needs_holdout and self.validation_fraction is None,
                "cost-complexity pruning chosen by cross-validation",
            ),
            "validation_fraction": (
                self.chooses_alpha or self.needs_holdout,
                f"pruning on held-out rows, such as {option('prune', 'reduced-error')}",
            ),
        }
        for name, (met, need) in needs.items():
            if name in given and not met:
                raise TreerulesError(f"{option(name)} only works with {need}. Leave out one or the other.")


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()


def _same(value: object, default: object) -> bool:
    return value is default or (isinstance(value, str) and value == default)
