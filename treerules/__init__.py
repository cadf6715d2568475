"""Decision trees as IF-THEN rules, Python, SQL and ONNX that agree on every row."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from treerules.errors import TreerulesError

if TYPE_CHECKING:
    from treerules.api.extraction import extract
    from treerules.api.gains import gains
    from treerules.api.model import Model
    from treerules.api.reading import from_model, from_sklearn, load, parse_rules
    from treerules.api.review import check, diff, evaluate, verify
    from treerules.api.training import pruning_path, train
    from treerules.estimators import (
        PointsClassifier,
        PointsRegressor,
        RuleListClassifier,
        TreeClassifier,
        TreeRegressor,
    )

__all__ = [
    "Model",
    "PointsClassifier",
    "PointsRegressor",
    "RuleListClassifier",
    "TreeClassifier",
    "TreeRegressor",
    "TreerulesError",
    "check",
    "diff",
    "evaluate",
    "extract",
    "from_model",
    "from_sklearn",
    "gains",
    "load",
    "parse_rules",
    "pruning_path",
    "train",
    "verify",
]

# Each is imported on first use: scikit-learn alone takes a second.
_MODULES = {
    "api.extraction": ("extract",),
    "api.gains": ("gains",),
    "api.model": ("Model",),
    "api.reading": ("from_model", "from_sklearn", "load", "parse_rules"),
    "api.review": ("check", "diff", "evaluate", "verify"),
    "api.training": ("pruning_path", "train"),
    "estimators": (
        "PointsClassifier",
        "PointsRegressor",
        "RuleListClassifier",
        "TreeClassifier",
        "TreeRegressor",
    ),
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
