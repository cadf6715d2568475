"""Declaring an option once. Its check, its flag and its documentation all follow from the declaration."""

import math
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from treerules.errors import TreerulesError, suggestion
from treerules.feedback import option

Options = TypeVar("Options")
# Takes an option's name and value, and gives the value in its usual form or raises `TreerulesError`.
Validator = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Declared:
    """What is known of an option beside its name, type and default.

    Attributes:
        effect: What it does, for `help()` and `--help`.
        metavar: What its value is called on the command line.
    """

    effect: str
    metavar: str
    validator: Validator | None


def declare(
    effect: str, metavar: str = "", validator: Validator | None = None, *, default: Any = None
) -> Any:
    """A field of a dataclass that is an option."""
    return field(default=default, metadata={"declared": Declared(effect, metavar, validator)})


def declared_fields(options: Any) -> list[tuple["Field[Any]", Declared]]:
    """The options of a dataclass, or of one of its instances."""
    return [(each, each.metadata["declared"]) for each in fields(options) if each.metadata]


def given(options: Any) -> dict[str, Any]:
    """The options that differ from their defaults."""
    values = ((each.name, getattr(options, each.name), each.default) for each, _ in declared_fields(options))
    return {
        name: value
        for name, value, default in values
        if not (value is default or (isinstance(value, str | tuple) and value == default))
    }


def validate(options: Any) -> None:
    """Check each option that is given, and put it in its usual form."""
    values = given(options)
    for each, declared in declared_fields(options):
        if declared.validator and values.get(each.name) is not None:
            setattr(options, each.name, declared.validator(each.name, values[each.name]))


def picked(kind: type[Options], values: Mapping[str, Any]) -> Options:
    """The dataclass `kind`, from those of the values that are its fields. None stands for a default."""
    names = (each.name for each in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: values[name] for name in names if values.get(name) is not None})


def one_of(*choices: str) -> Validator:
    """Takes one of these, in any letter case and with any punctuation: C4.5 is c45."""

    def key(text: str) -> str:
        return "".join(filter(str.isalnum, text)).lower() or text

    def chosen(name: str, value: Any) -> str:
        for choice in choices:
            if key(choice) == key(str(value)):
                return choice
        raise TreerulesError(f"{option(name, value)} is not known. {suggestion(str(value), choices)}")

    return chosen


def _number(wanted: str, holds: Callable[[Any], bool]) -> Validator:
    def checked(name: str, value: Any) -> Any:
        if isinstance(value, bool) or not isinstance(value, Real) or not holds(value):
            raise TreerulesError(f"{option(name)} must be {wanted}, not {value!r}.")
        return value

    return checked


def whole(least: int) -> Validator:
    """Takes a whole number from `least` up."""
    return _number(
        f"a whole number of at least {least}", lambda n: isinstance(n, Integral) and int(n) >= least
    )


def share(most: float = 1.0) -> Validator:
    """Takes a number strictly between 0 and `most`."""
    return _number(f"between 0 and {most:g}", lambda number: 0 < number < most)


def between(least: float, most: float) -> Validator:
    """Takes a number from `least` to `most`."""
    return _number(f"a number from {least:g} to {most:g}", lambda number: least <= number <= most)


amount = _number("a number of at least 0", lambda number: 0 <= number < math.inf)
