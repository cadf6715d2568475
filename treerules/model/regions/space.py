"""All possible rows, as far as some rules can tell them apart, and boxes of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from treerules.errors import TreerulesError
from treerules.model.conditions import Alternative, Condition, Members
from treerules.model.regions.axes import Axis, CategoryAxis, CodedCondition, OrderedAxis
from treerules.model.rule import Rule
from treerules.model.schema import Column, Outcome, Schema, Value
from treerules.model.values import coded_values

Row = dict[str, Value | None]
# By the position of an axis, the atoms allowed on it. An axis that is left out allows all. Never changed.
Box = dict[int, int]


class Space:
    """One axis for each column that the rules use. The rules may come from several models, or sides.

    Attributes:
        columns: With every category that a side knows, and the codes and stand-ins that all sides share.
    """

    def __init__(self, *sides: tuple[Schema, Sequence[Rule]]) -> None:
        used = [_conditions_by_column(rules) for _, rules in sides]
        names = [
            column.name
            for (schema, _), conditions in zip(sides, used, strict=True)
            for column in schema.testable.values()
            if column.name in conditions
        ]
        self.positions = {name: position for position, name in enumerate(dict.fromkeys(names))}
        self.axes: list[Axis] = []
        self._own_codes: dict[tuple[int, str], frozenset[Outcome]] = {}
        for name in self.positions:
            versions = {side: schema[name] for side, (schema, _) in enumerate(sides) if name in used[side]}
            column = _joined(
                list(versions.values()), (test for side in versions for test in used[side][name])
            )
            tests: dict[CodedCondition, None] = {}
            for side, version in versions.items():
                own = frozenset(coded_values(version).values()) - {*coded_values(column).values()}
                self._own_codes[side, name] = own
                tests.update({(condition, own): None for condition in used[side][name]})
            self.axes.append((OrderedAxis if column.kind.is_ordered else CategoryAxis)(column, tests))
        self.columns = tuple(axis.column for axis in self.axes)
        self.full = [axis.full for axis in self.axes]

    def mask(self, condition: Condition, side: int = 0) -> tuple[int, int]:
        """The position of a condition's axis, and the atoms that pass it."""
        axis = self.positions[condition.column]
        return axis, self.axes[axis].masks[condition, self._own_codes[side, condition.column]]

    def box(self, alternative: Alternative, side: int = 0) -> Box:
        return self.joined(self.mask(condition, side) for condition in alternative)

    def joined(self, masks: Iterable[tuple[int, int]]) -> Box:
        """The box that lies within all of these masks, each given with its axis."""
        box: Box = {}
        for axis, mask in masks:
            if mask != self.full[axis]:
                box[axis] = box.get(axis, mask) & mask
        return box

    def parts(self, box: Box) -> Iterator[Box]:
        """A box as boxes that each make one alternative."""
        for masks in product(*(self.axes[axis].parts(mask) for axis, mask in box.items())):
            yield self.joined(zip(box, masks, strict=True))

    def alternative(self, box: Box) -> Alternative:
        """The conditions that a box spells. It must be one of `parts`."""
        return tuple(self.axes[axis].condition(mask) for axis, mask in box.items())

    def size(self, box: Box) -> int:
        return sum(self.axes[axis].size(mask) for axis, mask in box.items())

    def bounds(self, masks: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        """Masks, each given with its axis, as one for each condition that a reader meets."""
        return [
            (axis, bound)
            for axis, mask in masks
            for bound in (self.axes[axis].bounds(mask) if self.axes[axis].size(mask) == 2 else [mask])
        ]

    def idle(self, bounds: Sequence[tuple[int, int]], matters: Callable[[Box], bool]) -> list[int]:
        """The positions of bounds that can all go, given a test of whether the rows so gained matter."""
        kept = dict(enumerate(bounds))
        for spot, (axis, bound) in enumerate(bounds):
            others = self.joined(other for place, other in kept.items() if place != spot)
            gained = others.get(axis, self.full[axis]) & ~bound
            if not gained or not matters({**others, axis: gained}):
                del kept[spot]
        return [spot for spot in range(len(bounds)) if spot not in kept]

    def needed(self, box: Box, matters: Callable[[Box], bool]) -> Box:
        """A box without its `idle` bounds."""
        bounds = self.bounds(box.items())
        idle = self.idle(bounds, matters)
        return self.joined(bound for spot, bound in enumerate(bounds) if spot not in idle)

    def grown(self, box: Box, stray: Callable[[Box], Box | None]) -> Box:
        """One of `parts`, with as few bounds, each as far out, as keep out whatever `stray` can find."""
        box = self.needed(box, lambda gained: stray(gained) is not None)
        for position, mask in box.items():
            axis = self.axes[position]
            extra = axis.full ^ mask
            while extra and (found := stray({**box, position: extra})) is not None:
                extra &= ~found[position]
            spans = [span for span in axis.parts(mask | extra) if span & mask]
            box = {**box, position: spans[0] | (mask | extra) & ~axis.ordinary}
        return self.joined(box.items())

    def row(self, box: Box) -> Row:
        """The most natural row in a box."""
        return {
            axis.column.name: axis.example(box.get(position, axis.full))
            for position, axis in enumerate(self.axes)
        }

    def ordinary(self, box: Box) -> Box:
        """A box without its missing values and unseen categories, on each axis where it has others."""
        masks = ((box.get(position, axis.full), axis.ordinary) for position, axis in enumerate(self.axes))
        return self.joined(enumerate(mask & ordinary or mask for mask, ordinary in masks))


def intersection(one: Box, other: Box) -> Box:
    return {**one, **{axis: mask & one.get(axis, mask) for axis, mask in other.items()}}


def contains(outer: Box, inner: Box) -> bool:
    return all(axis in inner and not inner[axis] & ~mask for axis, mask in outer.items())


def _conditions_by_column(rules: Sequence[Rule]) -> dict[str, list[Condition]]:
    found: dict[str, list[Condition]] = {}
    for condition in dict.fromkeys(test for rule in rules for tests in rule.alternatives for test in tests):
        found.setdefault(condition.column, []).append(condition)
    return found


def _joined(versions: Sequence[Column], conditions: Iterable[Condition]) -> Column:
    """One column that serves every model that has a version of it."""
    first, last = versions[0], versions[-1]
    one, other = ("a score" if version.is_score else version.kind for version in (first, last))
    if one != other:
        raise TreerulesError(
            f'The models cannot be compared: column "{first.name}" is {one} in one and {other} in '
            "the other. Give it the same kind in the header of both rule files."
        )
    coded = [coded_values(version) for version in versions]
    shared = set(coded[0].values()) & set(coded[-1].values())
    labels = {label for test in conditions if isinstance(test, Members) for label in test.values}
    codes = []
    for version, values in zip(versions, coded, strict=True):
        for code in version.missing_codes:
            if code not in values or values[code] in shared:
                codes.append(code)
            elif not first.kind.is_ordered:
                labels.add(values[code])  # type: ignore[arg-type]
    return replace(
        first,
        categories=tuple(dict.fromkeys([*first.categories, *last.categories, *sorted(labels)])),
        missing_codes=tuple(dict.fromkeys(codes)),
        missing_as=first.missing_as if first.missing_as == last.missing_as else None,
        other_as=first.other_as if first.other_as == last.other_as else None,
    )
