"""Universal Binary JSON, as far as XGBoost writes it. Its typed arrays become NumPy's with no loop."""

from typing import Any

import numpy as np

_NUMBERS = {"i": ">i1", "U": ">u1", "I": ">i2", "l": ">i4", "L": ">i8", "d": ">f4", "D": ">f8"}
_CONSTANTS = {"Z": None, "T": True, "F": False}


def decode(content: bytes) -> Any:
    """The first value. Faults raise `ValueError` or `LookupError`."""
    at = 0

    def mark() -> str:
        nonlocal at
        at += 1
        return chr(content[at - 1])

    def takes(wanted: str) -> bool:
        return chr(content[at]) == wanted and bool(mark())

    def numbers(kind: str, count: int) -> Any:
        nonlocal at
        if count < 0:
            raise ValueError("a length is negative")
        found = np.frombuffer(content, _NUMBERS[kind], count, at)
        at += found.nbytes
        return found

    def length() -> int:
        return int(numbers(mark(), 1)[0])

    def text() -> str:
        return bytes(numbers("U", length())).decode()

    def value(kind: str) -> Any:
        if kind == "{":
            return {text(): value(mark()) for _ in iter(lambda: takes("}"), True)}
        if kind == "[":
            item = mark() if takes("$") else None
            if not takes("#"):
                return [value(mark()) for _ in iter(lambda: takes("]"), True)]
            return numbers(item, length()) if item else [value(mark()) for _ in range(length())]
        if kind == "S":
            return text()
        return _CONSTANTS[kind] if kind in _CONSTANTS else numbers(kind, 1).item()

    return value(mark())
