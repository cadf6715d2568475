"""What the tests of the reader share."""

import numpy as np

from treerules.data.options import ReadOptions, Roles
from treerules.data.scoring import read_inputs
from treerules.data.training import read_training
from treerules.feedback import collecting_notes

UNSEEN = "<unseen>"


def values_of(column, floats):
    """A column's float form as plain values."""
    unseen = None if column.kind.is_ordered else len(column.categories)
    return [
        None if np.isnan(value) else UNSEEN if value == unseen else column.decode(value) for value in floats
    ]


def contents(dataset):
    """Each column's kind and values by name, the target's last."""
    pairs = zip((*dataset.table.columns, dataset.target), (*dataset.table.values, dataset.y), strict=True)
    return {column.name: (column.kind.value, values_of(column, floats)) for column, floats in pairs}


def trained(data, target="y", **arguments):
    """The contents that training reads, and its notes as one text. Arguments may be reading options too."""
    options = {name: arguments.pop(name) for name in ReadOptions.__dataclass_fields__ if name in arguments}
    with collecting_notes(show=False) as notes:
        dataset = read_training(data, Roles(target, **arguments), ReadOptions(**options))
    return contents(dataset), "\n".join(notes)


def scored(data, column, **options):
    return values_of(column, read_inputs(data, [column], ReadOptions(**options)).values[0])
