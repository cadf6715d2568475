"""Holding out the latest rows, as a test of how rules will do on the future."""

from dataclasses import replace
from typing import Any

import numpy as np

from treerules.data.options import ReadOptions, Roles, listed
from treerules.data.origin import Origin
from treerules.data.training import read_training
from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.model.schema import value_text
from treerules.model.table import Dataset


def split_by_time(
    source: Any, name: str, share: float, roles: Roles, options: ReadOptions
) -> tuple[Dataset, Dataset, str]:
    """The earlier rows, the latest `share`, and a name for those. One date is never on both sides."""
    others = [other for other in listed(roles.ignore) if str(other).casefold() != name.casefold()]
    data = read_training(source, replace(roles, ignore=others, keep=[*listed(roles.keep), name]), options)
    column = data.table.columns[
        Origin("the columns to learn from", list(data.schema.positions)).position(name)
    ]
    if not column.kind.is_ordered:
        raise TreerulesError(
            f'{option("split_by")} needs dates or numbers, but "{column.name}" holds categories.'
        )
    values = data.table[column.name]
    known = np.sort(values[~np.isnan(values)])
    if not len(known) or known[0] == known[-1]:
        raise TreerulesError(f'{option("split_by")} needs at least two different values in "{column.name}".')
    first = max(known[min(round(len(known) * (1 - share)), len(known) - 1)], known[known > known[0]][0])
    if len(others) < len(listed(roles.ignore)):
        data = replace(
            data, table=data.table.recoded([other for other in data.table.columns if other is not column])
        )
        if not data.table.columns:
            raise TreerulesError(f'There is no column to learn from, beside "{column.name}".')
    latest = values >= first
    return data.take(~latest), data.take(latest), f"{column.name} from {value_text(column.decode(first))} on"
