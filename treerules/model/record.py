"""What a model remembers of its training. None of it affects a decision."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class CurvePoint:
    """One size that the learner considered, and its validated score (accuracy, or R² in regression)."""

    n_rules: int
    n_conditions: int
    score: float | None
    parameter: float
    chosen: bool = False


@dataclass(frozen=True)
class Training:
    """
    Attributes:
        options: Those that the user set, as JSON values.
        source: The data file's name, without its folder.
        importances: Each column's share of the model's improvement; they add up to 1.
        curve: From the smallest model to the largest.
    """

    algorithm: str
    n_rows: float
    options: dict[str, object] = field(default_factory=dict)
    source: str = ""
    notes: tuple[str, ...] = ()
    importances: dict[str, float] = field(default_factory=dict)
    curve: tuple[CurvePoint, ...] = ()
