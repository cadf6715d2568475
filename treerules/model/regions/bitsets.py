"""Sets of small whole numbers, held as the bits of an int."""

from collections.abc import Iterator


def below(position: int) -> int:
    """The set of everything before `position`."""
    return (1 << position) - 1


def lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def members(bits: int) -> Iterator[int]:
    """Each member, rising."""
    while bits:
        rest = bits & (bits - 1)
        yield (bits ^ rest).bit_length() - 1
        bits = rest


def runs(bits: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each stretch of consecutive members."""
    edges = members(bits ^ (bits << 1))
    return zip(edges, edges, strict=True)
