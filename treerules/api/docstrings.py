"""Public docstrings in scikit-learn's layout, with types and defaults taken from the signature."""

import inspect
import re
from textwrap import fill
from typing import Any, TypeVar

from treerules.declarations import declared_fields

Public = TypeVar("Public")

_SECTION = re.compile(r"^(Args|Attributes|Returns|Example):\n", re.MULTILINE)
_ENTRY = re.compile(r"^    \**(\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)


def documented(public: Public) -> Public:
    """Rewrite a docstring that has the sections Args, Attributes, Returns and Example.

    An option that is declared in a dataclass needs no entry under Args.
    """
    thing: Any = public
    summary, *parts = _SECTION.split(inspect.cleandoc(thing.__doc__ or "") + "\n")
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    options, signature = getattr(thing, "options", thing), inspect.signature(thing)
    effects = dict(_ENTRY.findall(sections.get("Args", "")))
    if hasattr(options, "__dataclass_fields__"):
        effects = {each.name: declared.effect for each, declared in declared_fields(options)} | effects
    parameters = [_parameter(each, effects) for each in signature.parameters.values() if each.name in effects]
    attributes = [_entry(*pair) for pair in _ENTRY.findall(sections.get("Attributes", ""))]
    returned = [
        _entry(_type(signature.return_annotation), text) for text in [sections.get("Returns")] if text
    ]
    example = inspect.cleandoc("\n" + sections.get("Example", "")).splitlines()
    titled = {"Parameters": parameters, "Attributes": attributes, "Returns": returned, "Examples": example}
    blocks = ("\n".join([title, "-" * len(title), *lines]) for title, lines in titled.items() if lines)
    thing.__doc__ = "\n\n".join([summary.strip(), *blocks])
    return public


def _parameter(parameter: inspect.Parameter, effects: dict[str, str]) -> str:
    if parameter.kind is parameter.VAR_KEYWORD:
        return _entry(f"**{parameter.name}", effects[parameter.name])
    default = "" if parameter.default is parameter.empty else f", default={parameter.default!r}"
    return _entry(f"{parameter.name} : {_type(parameter.annotation)}{default}", effects[parameter.name])


def _entry(heading: str, text: str) -> str:
    return f"{heading}\n" + fill(" ".join(text.split()), 100, initial_indent="    ", subsequent_indent="    ")


def _type(annotation: Any) -> str:
    text = annotation.__name__ if type(annotation) is type else str(annotation)
    # Each version of NumPy prints its array types in another way.
    return re.sub(r"^(ndarray|NDArray)\[.*", "ndarray", re.sub(r"\b(\w+\.)+", "", text))
