"""The options of learning, in groups, and what each algorithm makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from treerules.declarations import amount, between, declare, given, one_of, share, validate, whole
from treerules.errors import TreerulesError
from treerules.feedback import option

CRITERIA = ("gini", "entropy", "squared_error")
PRUNERS = ("none", "cost-complexity", "pessimistic", "reduced-error", "mdl")


@dataclass(kw_only=True, eq=False, repr=False)
class CommonOptions:
    """For every learner."""

    min_samples_leaf: float | None = declare(
        "The fewest rows in a rule; below 1, a share of the table. By default validation chooses.",
        "N",
        amount,
    )
    random_state: int | None = declare(
        "The seed of folds, holdouts and searches; 0 by default.", "N", whole(0)
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ClassOptions:
    """For every learner, where the target has classes."""

    class_weight: str | Mapping[Any, float] | None = declare(
        "What each class weighs, or balanced for all to weigh alike.", "balanced|CLASS=X"
    )
    costs: Mapping[Any, Any] | Sequence[Sequence[float]] | None = declare(
        "The cost of a mistake, by its actual and its predicted class. Others cost 1.", "ACTUAL:PREDICTED=X"
    )
    positive: Any = declare("Of two classes, the one whose rate is the risk. By default the rarer.", "CLASS")


@dataclass(kw_only=True, eq=False, repr=False)
class TreeOptions:
    """For trees."""

    criterion: str | None = declare(
        "gini, entropy or squared_error, in place of the algorithm's own.", "NAME", one_of(*CRITERIA)
    )
    prune: str | None = declare(
        "none, cost-complexity, pessimistic, reduced-error or mdl. Each algorithm has its own default.",
        "NAME",
        one_of(*PRUNERS),
    )
    max_depth: int | None = declare("The most tests on a path.", "N", whole(0))
    max_leaf_nodes: int | None = declare(
        "The most leaves. The splits that gain most are made first.", "N", whole(1)
    )
    min_samples_split: float | None = declare(
        "The fewest rows that may be split; below 1, a share of the table.", "N", amount
    )
    min_gain: float | None = declare("The least gain of a split, measured at its node.", "X", amount)
    min_impurity_decrease: float | None = declare(
        "The least gain times the node's share of the rows, as in scikit-learn.", "X", amount
    )
    early_stopping: bool = declare(
        "Split only if that split alone does better on held-out rows.", default=False
    )
    ccp_alpha: float | None = declare("Prune at this alpha, instead of validating one.", "X", amount)
    n_folds: int | None = declare("The folds that choose alpha; 10 by default.", "N", whole(2))
    validation_fraction: float | None = declare(
        "The share of rows to split off and prune on: 0.3, and 0.2 from 100,000 rows.", "SHARE", share()
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ShapeOptions:
    """For trees and points."""

    monotonic_cst: Mapping[str, int] | Sequence[int] | None = declare(
        "By column, 1 or -1 if the prediction, or the second class's rate, must rise or fall with it.",
        "COLUMN=1|-1",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassOptions:
    """For trees, where the target has classes."""

    chi_square: float | None = declare(
        "Split only if class and branch are dependent at this level, such as 0.01.", "LEVEL", share()
    )
    confidence: float | None = declare(
        "For pessimistic pruning; 0.25 by default. Lower prunes more.", "X", share(0.5)
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ListOptions:
    """For rule lists and points."""

    condition_cost: float | None = declare(
        "Lists and points: above 1 gives a shorter model, below 1 a longer.", "X", amount
    )
    max_rules: int | None = declare("Lists and points: the most rules, counting ELSE.", "N", whole(1))
    max_conditions: int | None = declare("Lists and points: the most conditions in all.", "N", whole(0))
    curve: bool = declare(
        "Also find the validated score at each size. Pruned trees always do.", default=False
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ScaleOptions:
    """For points, where the target has classes. With any of these, a higher score is the safer one."""

    base_score: float | None = declare(
        "Points, as lenders scale them: the score at the base odds; 600 by default.", "N", between(-1e6, 1e6)
    )
    base_odds: float | None = declare(
        "The odds against the positive class at the base score; 50 by default.", "X", between(1e-6, 1e6)
    )
    pdo: float | None = declare("The points that double those odds; 20 by default.", "X", between(1, 1e6))


@dataclass(frozen=True)
class Algorithm:
    """One choice of the option `algorithm`.

    Attributes:
        learner: The module of `treerules.learn` whose `learn` makes the model.
        options: The groups of options that it takes, beside those of every learner.
        criterion, prune: Its defaults for the grower.
        multiway: One branch for each category, instead of two subsets.
        c45: Choose by gain ratio, charge for thresholds, and spread missing values over the branches.
    """

    title: str
    learner: str = "trees"
    options: tuple[type, ...] = (TreeOptions, TreeClassOptions, ShapeOptions)
    criterion: str = "gini"
    prune: str = "none"
    multiway: bool = False
    c45: bool = False
    does_regression: bool = False

    @property
    def is_tree(self) -> bool:
        return self.learner == "trees"

    def takes(self, name: str) -> bool:
        """Whether the option applies."""
        groups = (CommonOptions, ClassOptions, *self.options)
        return name in ("algorithm", "curve") or any(
            each.name == name for group in groups for each in fields(group)
        )


ALGORITHMS = {
    "cart": Algorithm("CART", prune="cost-complexity", does_regression=True),
    "c45": Algorithm("C4.5", criterion="entropy", prune="pessimistic", multiway=True, c45=True),
    "id3": Algorithm("ID3", criterion="entropy", multiway=True),
    "sliq": Algorithm("SLIQ", prune="mdl"),
    "rules": Algorithm("Rule list", "rules.learner", (ListOptions,), does_regression=True),
    "points": Algorithm(
        "Points", "points.learner", (ListOptions, ShapeOptions, ScaleOptions), does_regression=True
    ),
}


@dataclass(kw_only=True, eq=False, repr=False)
class _First:
    """The last base of a dataclass gives its first fields."""

    algorithm: str = declare(
        "cart (the default), c45, id3, sliq, rules or points.", "NAME", one_of(*ALGORITHMS), default="cart"
    )


@dataclass(kw_only=True, eq=False, repr=False)
class Settings(
    ScaleOptions,
    ListOptions,
    ClassOptions,
    TreeClassOptions,
    CommonOptions,
    ShapeOptions,
    TreeOptions,
    _First,
):
    """How to learn: every option, checked. None means the algorithm's own default."""

    def __post_init__(self) -> None:
        validate(self)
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
        return (self.pruner != "none" or not self.method.is_tree) and not self.method.multiway

    @property
    def weighs_evidence(self) -> bool:
        """Whether the model depends on how many observations there are, and not only on their proportions."""
        stops = self.chi_square is not None or self.early_stopping
        return stops or self.pruner != "none" or self.method.c45 or not self.method.is_tree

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

    def check_regression(self) -> None:
        """Refuse what only makes sense for classes."""
        clashes = {
            "algorithm": not self.method.does_regression,
            "prune": self.pruner in ("pessimistic", "mdl"),
            "criterion": self.criterion in ("gini", "entropy"),
            **{
                each.name: each.name in given(self)
                for each in fields(ClassOptions) + fields(TreeClassOptions) + fields(ScaleOptions)
            },
        }
        for name in (name for name, clash in clashes.items() if clash):
            value = getattr(self, name)
            raise TreerulesError(
                f"{option(name, value if isinstance(value, str) else None)} needs classes, but the target is "
                f"a number to estimate. Leave it out, or use {option('task', 'classification')}."
            )

    def _check_agreement(self) -> None:
        names = given(self).keys()
        for name in (name for name in names if not self.method.takes(name)):
            needed = next(key for key, other in ALGORITHMS.items() if other.takes(name))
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
            if name in names and not met:
                raise TreerulesError(f"{option(name)} only works with {need}. Leave out one or the other.")
