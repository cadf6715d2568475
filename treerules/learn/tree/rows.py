"""What the grower asks of its rows."""

from collections.abc import Iterator
from typing import Protocol

from treerules.learn.tree.lists import Lists, Words
from treerules.learn.tree.splitter import Splits
from treerules.model.schema import Flags, Floats, Ints


class Rows(Protocol):
    """Training rows, which follow a tree down as it grows: in memory, or counted by an engine."""

    @property
    def whole(self) -> Flags:
        """For each column, whether it holds only whole numbers."""

    def lists(self) -> Iterator[Lists]:
        """The open nodes in order, in as many parts as memory requires. At first, the roots."""

    def descend(self, splits: Splits, opened: Flags) -> None:
        """Send the rows to the children of `splits`, of which the `opened` ones are searched next."""

    def gap(self, columns: Ints, below: Words, above: Words) -> tuple[Floats, Floats]:
        """For pairs of entries, the values between which a threshold may be put to part them."""
