"""Flags that are made from declared options."""

import csv
import inspect
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import MISSING, is_dataclass
from functools import wraps
from typing import Annotated, Any, get_args

import typer

from treerules.declarations import declared_fields, picked
from treerules.errors import TreerulesError

Command = Callable[..., None]


def valued(metavar: str, help: str, *names: str) -> Any:
    """A flag that takes a value."""
    return typer.Option(*names, metavar=metavar, help=help)


def with_options(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Replace each of a command's parameters that is a dataclass of options with a flag for each option."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command, eval_str=True)
        groups: dict[str, Any] = {
            name: each.annotation
            for name, each in signature.parameters.items()
            if is_dataclass(each.annotation)
        }
        parameters = []
        for name, parameter in signature.parameters.items():
            own = declared_fields(groups[name]) if name in groups else []
            parameters += (
                [_flag(*pair) for pair in own if pair[0].name not in without] if own else [parameter]
            )

        @wraps(command)
        def with_flags(**typed: Any) -> None:
            values = {
                name: _READERS[name](value) if name in _READERS and value else value
                for name, value in typed.items()
            }
            options = {name: picked(kind, values) for name, kind in groups.items()}
            command(**{name: typed[name] for name in signature.parameters if name not in groups}, **options)

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
        vars(with_flags)["__signature__"] = signature.replace(parameters=parameters)
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate


def _flag(option: Any, declared: Any) -> inspect.Parameter:
    simple = next(
        (kind for kind in (get_args(option.type) or [option.type])[:1] if kind in (bool, int, float)), str
    )
    kind: Any = list[str] if option.name in _READERS else simple
    names = ["--" + option.name.replace("_", "-"), *["-t"] * (option.name == "target")]
    flag = typer.Option(*names, metavar=declared.metavar or None, help=declared.effect)
    default = inspect.Parameter.empty if option.default is MISSING else None
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind | None, flag]
    )


def items(values: Sequence[str]) -> list[str]:
    """The items of a flag that may be repeated and may hold commas. Quote an item that has one, as in CSV."""
    return [item.strip() for row in csv.reader(values, skipinitialspace=True) for item in row if item.strip()]


def _codes(text: str) -> list[str]:
    """`age=-1,-9` is two codes for one column. A number such as `-200,0` is one, and so is a phrase."""
    name, sign, values = text.partition("=") if "=" in text else ("", "", text)
    if ", " in values or re.fullmatch(r"-?[\d.]+,\d+", values):
        return [text]
    return [value if "=" in value else name + sign + value for value in values.split(",")]


def _pairs(values: Sequence[str], flag: str, example: str) -> dict[str, float]:
    pairs = {}
    for item in items(values):
        if (match := re.fullmatch(r"(.+)=\s*([-+]?\d*\.?\d+(?:e[-+]?\d+)?)", item)) is None:
            raise TreerulesError(f'--{flag} takes items such as {example}, not "{item}".')
        pairs[match[1].strip()] = float(match[2])
    return pairs


def _costs(values: Sequence[str]) -> dict[tuple[str, ...], float]:
    pairs = _pairs(values, "costs", "default:repaid=5")
    for pair in (pair for pair in pairs if pair.count(":") != 1):
        raise TreerulesError(f'--costs names the actual class, a colon and the predicted one, not "{pair}".')
    return {tuple(pair.split(":")): cost for pair, cost in pairs.items()}


def _first_years(values: Sequence[str]) -> Any:
    if len(values) == 1 and values[0].isdecimal():
        return int(values[0])
    return {name: int(year) for name, year in _pairs(values, "first-year", "born=1930").items()}


# How the flags of options that are lists or mappings are typed. Each may be repeated.
_READERS: dict[str, Callable[[list[str]], Any]] = {
    **dict.fromkeys(("ignore", "categorical", "numeric", "keep"), items),
    "names": lambda values: [name.strip() for text in values for name in text.split(",")],
    "skip_rows": lambda values: [int(row) if row.isdecimal() else row for row in items(values)],
    "missing": lambda values: [code for text in values for code in _codes(text)],
    "class_weight": lambda values: (
        "balanced" if values == ["balanced"] else _pairs(values, "class-weight", "yes=5")
    ),
    "monotonic_cst": lambda values: _pairs(values, "monotonic-cst", "income=-1"),
    "costs": _costs,
    "ordered": lambda values: {
        name: items([levels]) for name, _, levels in (text.partition("=") for text in values)
    },
    "first_year": _first_years,
}
