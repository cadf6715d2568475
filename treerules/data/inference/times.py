"""What the dates and times of one column show: a time of day, a zone, and the century of two digits."""

import re
from collections.abc import Collection, Iterable
from datetime import date

import numpy as np

from treerules.data import arrow, forms
from treerules.data.cells import Text
from treerules.data.origin import Cell, quoted
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.model.schema import Flags, Kind
from treerules.model.values import FIRST_YEAR

_DATE_TRAITS = (forms.HAS_CLOCK, forms.HAS_ZONE, forms.SHORT_YEAR)
_TIME_TRAITS = (forms.TWO_PARTS, forms.WITH_SECONDS, forms.NO_CLOCK)
# A few of these may as well be labels, or version numbers.
_LABEL = re.compile(r".* days?|\d\.\d\d\.\d\d", re.IGNORECASE)


class Times:
    """Tallies the cells that look like dates or times, batch after batch.

    Attributes:
        n_dotted: How many of the dates could also be times, as 10.10.10 could.
    """

    def __init__(self) -> None:
        self.n_dotted = 0
        self._traits: dict[str, Cell] = {}
        # The earliest and the latest years that two digits would usually be read as.
        self._short_years: dict[int, Cell] = {}

    def add_times(self, cells: Text, words: Flags) -> None:
        self._add_traits(cells, words, _TIME_TRAITS)

    def add_dates(self, cells: Text, words: Flags) -> None:
        self._add_traits(cells, words, _DATE_TRAITS)
        if forms.SHORT_YEAR not in self._traits:
            return
        self.n_dotted += int(cells.counts[words & arrow.matches(cells.trimmed, forms.DOTTED_TIME)].sum())
        if (short := words & arrow.matches(cells.trimmed, forms.SHORT_YEAR)).any():
            years = np.zeros(len(short), int)
            years[short] = forms.short_years(arrow.selected(cells.trimmed, short), FIRST_YEAR)
            for year in (years[short].min(), years.max()):
                self._short_years.setdefault(int(year), cells.first(years == year))

    def _add_traits(self, cells: Text, words: Flags, patterns: Iterable[str]) -> None:
        for pattern in patterns:
            if pattern not in self._traits and (found := words & arrow.matches(cells.trimmed, pattern)).any():
                self._traits[pattern] = cells.first(found)

    @property
    def date_kind(self) -> Kind:
        if forms.HAS_ZONE in self._traits:
            return Kind.TIMESTAMP_UTC
        return Kind.TIMESTAMP if forms.HAS_CLOCK in self._traits else Kind.DATE

    def are_times(self, samples: Collection[str], *, is_varied: bool) -> bool:
        """Whether a column of nothing but these is one of times. Stops if they can be read in two ways."""
        short, long = self._traits.get(forms.TWO_PARTS), self._traits.get(forms.WITH_SECONDS)
        if short and long and forms.NO_CLOCK in self._traits:
            raise TreerulesError(
                f"{short}, which may be hours or minutes, since row {long.row} has {quoted(long.text)}. "
                "Write the whole column as hours:minutes:seconds."
            )
        return is_varied or not all(map(_LABEL.fullmatch, samples))

    @property
    def has_short_years(self) -> bool:
        return bool(self._short_years)

    def require_usual_century(self) -> None:
        """Stop where the usual hundred years would put dates in the future, and nothing else suggests it."""
        earliest, latest, now = min(self._short_years), max(self._short_years), date.today().year
        if latest > now and (earliest < 2000 or latest > now + 10):
            cell = self._short_years[latest]
            past, future = (option("first_year", {cell.column: year}) for year in (now - 99, now - 40))
            raise TreerulesError(
                f"{cell}, whose year may be {latest - 100} or {latest}. Name the first of the hundred years "
                f"that are meant: {past} if no date is in the future, or else one such as {future}."
            )
        note(
            f"{self._traits[forms.SHORT_YEAR]}. "
            f"Years of two digits were read as {FIRST_YEAR} to {FIRST_YEAR + 99}."
        )
