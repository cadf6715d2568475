"""The unit of a column of amounts."""

import numpy as np

from treerules.data import arrow, forms
from treerules.data.amounts import PERCENT, is_currency, split_amounts
from treerules.data.cells import Text
from treerules.data.forms import Form
from treerules.data.origin import Cell, quoted
from treerules.errors import TreerulesError
from treerules.model.schema import Flags

# More different endings than this are not units, but words.
_MOST_UNITS = 50


class Units:
    """Tallies the amounts of one column, batch after batch.

    Attributes:
        first: The first cell whose digits have each form.
        has_hundreds: Whether some amount has three digits and no mark, as in $950.
    """

    def __init__(self) -> None:
        self.first: dict[Form, Cell] = {}
        self.has_hundreds = False
        self._units: dict[str, tuple[str, Cell]] = {}

    def add(self, cells: Text, words: Flags) -> None:
        """`words` says which of the cells' words are amounts."""
        amounts = split_amounts(arrow.selected(cells.trimmed, words))

        def first(chosen: Flags) -> Cell:
            among_all = words.copy()
            among_all[words] = chosen
            return cells.first(among_all)

        shapes = forms.classify(amounts.digits)
        for form in {*map(Form, np.unique(shapes))} - self.first.keys():
            self.first[form] = first(shapes == form)
        self.has_hundreds |= bool(
            np.any(np.diff(arrow.text_bytes(amounts.digits)[0])[shapes == Form.WHOLE] == 3)
        )
        for place, unit in enumerate(amounts.units):
            if unit and unit.lower() not in self._units and len(self._units) < _MOST_UNITS:
                self._units[unit.lower()] = unit, first(amounts.unit == place)

    @property
    def unit(self) -> str | None:
        """The first unit, as it was written; empty if there are only brackets, and None if no amounts."""
        return next((unit for unit, _ in self._units.values()), "" if self.first else None)

    @property
    def are_codes(self) -> bool:
        """Whether some digits are no number, as in RS007."""
        return any(form is Form.CODE or form not in forms.NUMBERS for form in self.first)

    @property
    def is_single(self) -> bool:
        return len(self._units) <= 1

    @property
    def is_percent(self) -> bool:
        return self.is_single and arrow.text_matches(self.unit or "", PERCENT)

    @property
    def is_money(self) -> bool:
        return self.is_single and is_currency(self.unit or "")

    def require_one_currency(self, remedy: str) -> None:
        cells = [cell for unit, cell in self._units.values() if is_currency(unit)]
        if len(cells) > 1:
            raise TreerulesError(
                f"{cells[1]}, but row {cells[0].row} has {quoted(cells[0].text)}. Amounts in different "
                f"currencies cannot be compared. Write the whole column in one, or add {remedy} if it "
                "holds categories."
            )
