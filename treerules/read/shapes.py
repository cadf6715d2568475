"""Parsed JSON to dataclasses, checked against their type annotations."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from treerules.model.stored import NOT_FINITE

Builder = Callable[[Any], Any]
_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false", NoneType: "null"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_DEPTH = 20


class Misshapen(Exception):
    """A value that is not what its place calls for. `path` is filled in on the way out."""

    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(problem)
        self.problem, self.path = problem, path


def require(holds: object, problem: str) -> None:
    if not holds:
        raise Misshapen(problem)


def each(build: Builder, items: Iterable[Any], path: str = "") -> tuple[Any, ...]:
    """`build` applied to every item of the list at `path`."""
    built: list[Any] = []
    try:
        for item in items:
            built.append(build(item))
    except Misshapen as fault:
        raise Misshapen(fault.problem, f"{path}[{len(built)}]{fault.path}") from None
    return tuple(built)


def at(key: str, build: Builder, value: Any) -> Any:
    """`build` applied to the value of `key`."""
    try:
        return build(value)
    except Misshapen as fault:
        raise Misshapen(fault.problem, f".{key[:40]}{fault.path}") from None


@cache
def builder(shape: Any) -> Builder:
    """The function that turns parsed JSON into a `shape`, or raises `Misshapen`."""
    origin, arguments = get_origin(shape), get_args(shape)
    if origin is tuple:
        return _sequence(arguments)
    if origin is dict:
        return _mapping(builder(arguments[1]))
    if origin is Literal:
        return _choice({argument: argument for argument in arguments})
    if origin in (Union, UnionType):
        return _union(arguments)
    if shape is object:
        return _anything
    if is_dataclass(shape):
        return _record(shape)
    return (
        _choice({member.value: member for member in shape}) if issubclass(shape, Enum) else _scalar((shape,))
    )


def _scalar(types: tuple[type, ...]) -> Builder:
    wanted = "must be " + " or ".join(_NAMES[one] for one in types)

    def build(value: Any) -> Any:
        kind = type(value)
        if kind is str and str in types:
            require(value.isascii() or not _SURROGATE.search(value), "holds half of a character")
        elif kind is int and int in types:
            require(-(2**63) <= value < 2**63, "is too large")
        elif kind in (int, float) and float in types:
            require(
                abs(value) < 2**1023 or (kind is float and math.isfinite(value)), "is not a finite number"
            )
            return float(value)
        elif kind is float and int in types and value.is_integer():
            return build(int(value))
        elif kind not in types:
            require(float in types and value in NOT_FINITE.values(), wanted)
            return float(value)
        return value

    return build


def _union(shapes: tuple[Any, ...]) -> Builder:
    if all(shape in _NAMES for shape in shapes):
        return _scalar(shapes)
    (build,) = (builder(shape) for shape in shapes if shape is not NoneType)
    return lambda value: None if value is None else build(value)


def _choice(members: dict[Any, Any]) -> Builder:
    def build(value: Any) -> Any:
        require(isinstance(value, str) and value in members, f"must be one of: {', '.join(members)}")
        return members[value]

    return build


def _sequence(shapes: tuple[Any, ...]) -> Builder:
    item_shape, more = shapes
    assert more is Ellipsis
    build_item = builder(item_shape)

    def build(value: Any) -> Any:
        require(type(value) is list, "must be a list")
        return each(build_item, value)

    return build


def _mapping(build_item: Builder) -> Builder:
    def build(value: Any) -> Any:
        require(type(value) is dict, "must be an object")
        return {builder(str)(key): at(key, build_item, item) for key, item in value.items()}

    return build


def _record(cls: Any) -> Builder:
    builders = {name: builder(shape) for name, shape in get_type_hints(cls).items()}
    needed = {field.name for field in fields(cls) if field.default is field.default_factory is MISSING}

    def build(value: Any) -> Any:
        require(type(value) is dict, "must be an object")
        if not needed <= value.keys():
            raise Misshapen(f'lacks "{min(needed - value.keys())}"')
        if not value.keys() <= builders.keys():
            raise Misshapen(f"has the unknown key {min(value.keys() - builders.keys())[:40]!r}")
        return cls(**{key: at(key, builders[key], item) for key, item in value.items()})

    return build


def _anything(value: Any, depth: int = 0) -> Any:
    if not isinstance(value, list | dict):
        return value if type(value) is int else builder(str | float | bool | None)(value)
    require(depth < _MAX_DEPTH, "is nested too deeply")
    if isinstance(value, list):
        return [_anything(item, depth + 1) for item in value]
    return _mapping(lambda item: _anything(item, depth + 1))(value)
