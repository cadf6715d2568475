"""The keyword arguments of the public functions, sorted into the options that the packages below take."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from treerules.data.options import DEFAULTS, ReadOptions, Roles
from treerules.declarations import declare, one_of, picked, share, validate
from treerules.errors import TreerulesError, suggestion
from treerules.learn.settings import Settings

Parameters = ParamSpec("Parameters")
Request = TypeVar("Request")
Returned = TypeVar("Returned")


@dataclass(kw_only=True, eq=False, repr=False)
class RunOptions:
    """How one run of training is scored, and where it runs."""

    validation: Any = declare("Rows to prune on, instead of rows split off from the data.", "FILE")
    test: Any = declare("Rows to score on, which training never sees.", "FILE")
    split_by: str | None = declare(
        "A date column, whose latest rows are held out as the test.", "DATE_COLUMN"
    )
    test_size: float | None = declare("How much that holds out; 0.2 by default.", "SHARE", share())
    assess: bool = declare("Without a test, score by cross-validating the whole learner.", default=False)
    cutoff: float | None = declare(
        "Predict the positive class from this rate of it on, and not by majority.", "RATE"
    )
    engine: str = declare(
        "auto (the default), memory, or duckdb to stream files.",
        "NAME",
        one_of("auto", "memory", "duckdb", "spark"),
        default="auto",
    )
    memory_limit: str | int = declare("Larger files are streamed; 2GB by default.", "SIZE", default="2GB")
    cut_points: int | None = declare("When streaming, how many each column has; 256 by default.", "N")

    def __post_init__(self) -> None:
        validate(self)


@dataclass(eq=False, repr=False)
class _Data:
    data: Any = declare(
        "A path, pattern or database URL, or a pandas, polars, Arrow or Spark table.", default=MISSING
    )


@dataclass(kw_only=True, eq=False, repr=False)
class TableRequest(ReadOptions, Roles, _Data):
    """The arguments of a function that reads training rows. Each part is checked as it is taken."""

    def __post_init__(self) -> None:
        pass

    def part(self, kind: type[Request]) -> Request:
        """The options of one of the base classes."""
        return picked(kind, vars(self))


@dataclass(kw_only=True, eq=False, repr=False)
class TreeRequest(TableRequest, Settings):
    """The arguments of `pruning_path`."""


@dataclass(kw_only=True, eq=False, repr=False)
class TrainRequest(RunOptions, TreeRequest):
    """The arguments of `train`."""


def takes(
    request: Callable[Parameters, Request],
) -> Callable[[Callable[[Request], Returned]], Callable[Parameters, Returned]]:
    """Give a function of one dataclass the signature of that class, for `help()` and for editors."""

    def decorate(function: Callable[[Request], Returned]) -> Callable[Parameters, Returned]:
        own = signature(request).replace(return_annotation=signature(function).return_annotation)

        @wraps(function)
        def spread(*arguments: Parameters.args, **options: Parameters.kwargs) -> Returned:
            _require_known(options, [*own.parameters])
            return function(request(*arguments, **options))

        vars(spread).update(__signature__=own, options=request)
        return spread

    return decorate


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    """The options for reading a table, from keyword arguments."""
    if not given:
        return DEFAULTS
    _require_known(given, [each.name for each in fields(ReadOptions)])
    return picked(ReadOptions, given)


def _require_known(given: Mapping[str, Any], known: list[str]) -> None:
    for name in sorted(given.keys() - known):
        raise TreerulesError(f"There is no option {name}. {suggestion(name, known)}")


def is_spark_frame(data: object) -> bool:
    """Whether `data` is a Spark frame, told without importing Spark."""
    return type(data).__module__.startswith("pyspark.sql")
