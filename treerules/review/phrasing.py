"""Lists of things, in a sentence."""

from collections.abc import Iterable

_MOST_NAMED = 8


def listed(items: Iterable[object]) -> str:
    """`a, b and c`; a long list ends with how many more there are."""
    texts = list(dict.fromkeys(map(str, items)))
    if len(texts) > _MOST_NAMED + 1:
        texts[_MOST_NAMED:] = [f"{len(texts) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def rules_named(numbers: Iterable[int]) -> str:
    """`rule 3`, `ELSE`, or `rules 1, 4 and ELSE`."""
    names = [str(number or "ELSE") for number in dict.fromkeys(numbers)]
    return "ELSE" if names == ["ELSE"] else f"rule{'s' * (len(names) > 1)} {listed(names)}"
