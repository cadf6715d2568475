"""Sorting keyword arguments into the options that the packages below take."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from treerules.data.options import DEFAULTS, ReadOptions
from treerules.errors import TreerulesError, suggestion


def field_names(options: type) -> list[str]:
    return [field.name for field in fields(options)]


def read_options(given: Mapping[str, Any], others: Iterable[str] = ()) -> ReadOptions:
    """The reading options among `given`. Any other name must be one of `others`."""
    if not given:
        return DEFAULTS
    known = field_names(ReadOptions)
    allowed = [*others, *known]
    for name in given:
        if name not in allowed:
            raise TreerulesError(f"There is no option {name}. {suggestion(name, allowed)}")
    return ReadOptions(**{name: given[name] for name in known if given.get(name) is not None})


def is_spark_frame(data: object) -> bool:
    return type(data).__module__.startswith("pyspark.sql")
