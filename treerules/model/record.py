"""What a model remembers of its training. None of it affects a decision."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from treerules.model.schema import Label


@dataclass(frozen=True)
class CurvePoint:
    """One size that the learner considered, and its validated score (accuracy, or R² in regression)."""

    n_rules: int
    n_conditions: int | None
    score: float | None
    parameter: float
    chosen: bool = False


@dataclass(frozen=True)
class Scores:
    """How well some rows were predicted. A figure that does not apply, or has no value, is None.

    Attributes:
        classes: The model's, and any others that the rows hold.
        confusion: Weights by actual class, then by predicted class. Rows whose outcome is no class are
            neither here nor in any accuracy.
        baseline_accuracy: That of always guessing the commonest class of these rows.
        guess: The constant behind `baseline_mae` and `baseline_rmse`: the mean that the model was trained on.
    """

    n_rows: float
    classes: tuple[Label, ...] = ()
    confusion: tuple[tuple[float, ...], ...] = ()
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    balanced_accuracy: float | None = None
    baseline_balanced_accuracy: float | None = None
    auc: float | None = None
    ks: float | None = None
    r2: float | None = None
    mae: float | None = None
    rmse: float | None = None
    guess: float | None = None
    baseline_mae: float | None = None
    baseline_rmse: float | None = None


@dataclass(frozen=True)
class Spread:
    """How some rows fell among a score's terms and values. All but `terms` are empty if unknown.

    Attributes:
        terms: For each term, each class's weight among the rows that it matches; in regression, one total.
        values: The scores that occurred, rising; in regression, the lower ends of bands of them.
        counts: As `terms`, for each value.
        means: For each value, the target's mean in regression, beside the mean prediction in `estimates`.
        term_means: The same for each term.
    """

    terms: tuple[tuple[float, ...], ...]
    values: tuple[float, ...] = ()
    counts: tuple[tuple[float, ...], ...] = ()
    means: tuple[float | None, ...] = ()
    estimates: tuple[float | None, ...] = ()
    term_means: tuple[float | None, ...] = ()

    def fits(self, n_terms: int, width: int) -> bool:
        """Whether every table has the shape that a score needs. A model file may have been edited."""
        sizes = (len(self.means), len(self.estimates), len(self.term_means))
        return (
            (len(self.terms), len(self.counts)) == (n_terms, len(self.values))
            and sizes in ((0, 0, 0), (len(self.values), len(self.values), n_terms))
            and all(
                len(row) == width and min(row) >= 0 and sum(row) < 1e300 for row in self.terms + self.counts
            )
            and all(abs(value) < 1e16 for value in self.values)
            and all(low < high for low, high in pairwise(self.values))
            and all(sum(row) > 0 for row in self.counts)
        )


@dataclass(frozen=True)
class Sample:
    """How some rows fell among a model's rules. Each tuple has one item a rule, or is empty if unknown.

    Attributes:
        counts: The weight of each of `scores.classes`; in regression, one total.
        right: The weight that refitted models predicted correctly.
        agreed: The weight to which refitted models gave the rule's own outcome.
        means: The target's mean in regression, beside its standard deviation and the mean absolute error.
        by_missing: The weight that came to the rule by a missing value, most often in `missing_columns`.
        spreads: One for each of the model's scores.
    """

    scores: Scores
    counts: tuple[tuple[float, ...], ...]
    right: tuple[float, ...] = ()
    agreed: tuple[float, ...] = ()
    means: tuple[float | None, ...] = ()
    deviations: tuple[float | None, ...] = ()
    errors: tuple[float | None, ...] = ()
    by_missing: tuple[float, ...] = ()
    missing_columns: tuple[str, ...] = ()
    spreads: tuple[Spread, ...] = ()


@dataclass(frozen=True)
class Assessment:
    """A model's figures on the rows behind its counts, and on other rows.

    Attributes:
        fingerprint: That of the logic measured. Under any other, none of this holds.
        kind: What `checked` is. "test": rows that training never saw. "refit": rows held out in turn from
            refits of the whole learner, which judge the method and not these very rules. "data": any table.
        method: Where `checked` came from, such as "5-fold cross-validation" or a file's name.
        recounted: Whether the counts were made again, on other rows than those of training.
    """

    fingerprint: str
    counted: Sample | None
    checked: Sample | None = None
    kind: Literal["test", "refit", "data"] = "test"
    method: str = ""
    recounted: bool = False


@dataclass(frozen=True)
class SourceTable:
    """A database's table, with the declared type of each column."""

    dialect: str
    name: str
    types: dict[str, str]


@dataclass(frozen=True)
class Disagreement:
    """One of the extracted rules: how many of the given rows it decides, and how far off they are.

    Attributes:
        off: How many of them the other model puts in another class, or the sum of their absolute errors.
    """

    rule: int
    n_rows: int
    off: float


@dataclass(frozen=True)
class Extraction:
    """How well rules stand in for the model that they came from. Scores are accuracy, or R² for a number.

    Attributes:
        fidelity: Their score against that model's answers, on `n_held_out` rows that a second run never saw.
        disagreements: The rules that are furthest off, worst first.
        own_score, source_score: On the same held-out rows, each one's score against the actual outcomes.
    """

    n_held_out: int
    fidelity: float | None
    disagreements: tuple[Disagreement, ...] = ()
    own_score: float | None = None
    source_score: float | None = None


@dataclass(frozen=True)
class Training:
    """How a model was trained, and how it scored.

    Attributes:
        options: Those that the user set, as JSON values.
        source: The data file's name, without its folder.
        importances: Each column's share of the model's improvement; they add up to 1.
        curve: From the smallest model to the largest.
        chosen: The options that the learner settled by validation, where the user set none.
        positive: The class whose rate is the risk, if the user named one.
        cutoff: The rate from which a rule predicts that class, if majority vote does not decide.
        source_table: The table that the rows came from, which SQL is written for unless another is named.
        extraction: Set if the rules were extracted from another model. The `curve` is then one of fidelity.
    """

    algorithm: str
    n_rows: float
    options: dict[str, object] = field(default_factory=dict)
    source: str = ""
    notes: tuple[str, ...] = ()
    importances: dict[str, float] = field(default_factory=dict)
    curve: tuple[CurvePoint, ...] = ()
    positive: Label | None = None
    cutoff: float | None = None
    assessment: Assessment | None = None
    chosen: dict[str, object] = field(default_factory=dict)
    source_table: SourceTable | None = None
    extraction: Extraction | None = None
