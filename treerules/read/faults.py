"""A fault in a JSON model file, with the path to its place."""

from collections.abc import Callable, Iterable
from typing import Any


class Misshapen(Exception):
    """A value that is not what its place calls for. `path` is filled in on the way out."""

    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(problem)
        self.problem, self.path = problem, path


def require(holds: object, problem: str) -> None:
    """Raise the problem unless `holds`."""
    if not holds:
        raise Misshapen(problem)


def at(path: str, build: Callable[[Any], Any], value: Any) -> Any:
    """`build` applied to the value at `path`."""
    try:
        return build(value)
    except Misshapen as fault:
        raise Misshapen(fault.problem, ("" if "[" in path else ".") + path + fault.path) from None


def each(build: Callable[[Any], Any], items: Iterable[Any], path: str = "") -> tuple[Any, ...]:
    """`build` applied to every item of the list at `path`."""
    return tuple([at(f"{path}[{index}]", build, item) for index, item in enumerate(items)])
