"""What the rules compare, and each condition as a test of it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from treerules.export.phrases import listed
from treerules.export.sql.inputs import Input, one_of
from treerules.export.sql.literals import plain_decimal
from treerules.export.sql.types import NUMBERS, Family, SqlType
from treerules.model.conditions import Condition, Interval, Members
from treerules.model.schema import Kind, Label, Outcome, Value
from treerules.model.values import coded_values

TRUE, FALSE = "1 = 1", "1 = 0"
# With more categories than this, listing them all is no shorter than NOT IN.
_MOST_LISTED = 32
_NATURAL = {
    Kind.NUMBER: NUMBERS,
    Kind.INTEGER: NUMBERS,
    Kind.BOOLEAN: (Family.BOOLEAN,),
    Kind.DATE: (Family.DATE,),
    Kind.TIMESTAMP: (Family.TIMESTAMP,),
    Kind.TIMESTAMP_UTC: (Family.INSTANT,),
    Kind.TIME: (Family.TIME,),
    Kind.TEXT: (Family.TEXT, Family.PADDED, Family.LOOSE_TEXT),
}


@dataclass(frozen=True)
class Operand:
    """An expression that stands for one input.

    Attributes:
        type: The column's own type, if `value` keeps that. Otherwise it is as `Input.read` gives it.
        has_nan: Whether it can be NaN.
        codes: The labels or float forms that it can have, and that mean missing.
        known: The only categories that it can have, once a stand-in has taken the place of others.
    """

    input: Input
    value: str
    type: SqlType | None = None
    is_nullable: bool = True
    has_nan: bool = False
    codes: Sequence[Outcome] = ()
    known: frozenset[Label] | None = None

    def test(self, condition: Condition) -> str:
        """A condition, which is safe to join to others with AND. A comparison with NULL simply fails."""
        value, dialect = self.value, self.input.dialect
        if isinstance(condition, Members):
            condition = self._as_compared(condition)
        codes = [code for code in self.codes if condition.holds(code) != condition.missing]  # type: ignore[arg-type]
        is_open = condition.negated if isinstance(condition, Members) else not condition.has_high
        passes_nan = not condition.no_value and is_open
        if isinstance(condition, Interval) and not (dialect.nan_is_greatest or condition.any_value):
            passes_nan = False
        mends_nan = self.has_nan and passes_nan != condition.missing
        odd = (
            [one_of(dialect, value, [*map(self._stored, codes)], negated=not condition.missing)]
            if codes
            else []
        )
        if mends_nan:
            # A cast lets the test serve any number type, but would make a known decimal convert.
            is_decimal = self.type and self.type.family is Family.DECIMAL
            nan_test = dialect.nan_tests[not condition.missing].format(value)
            odd.append(nan_test.removesuffix("::float8") if is_decimal else nan_test)
        tests = [] if condition.no_value or condition.any_value else self._comparisons(condition)
        if not condition.missing:
            present = [f"{value} IS NOT NULL"] if self.is_nullable else [TRUE]
            return FALSE if condition.no_value else " AND ".join([*tests, *odd] or present)
        if condition.any_value:
            return TRUE
        either = [*filter(None, [" AND ".join(tests)]), *[f"{value} IS NULL"] * self.is_nullable, *odd]
        return f"({' OR '.join(either)})" if either[1:] else next(iter(either), FALSE)

    def _as_compared(self, test: Members) -> Members:
        """The set with the codes where missing values belong, and as a list if a stand-in allows that."""
        if self.known is not None:
            return listed(self.input.column, test, self.known)
        codes = frozenset[Label](self.codes)  # type: ignore[arg-type]
        return replace(
            test, values=test.values | codes if test.missing != test.negated else test.values - codes
        )

    def _comparisons(self, condition: Condition) -> list[str]:
        if isinstance(condition, Members):
            choices = [*map(self._literal, self.input.column.in_order(condition.values))]
            return [one_of(self.input.dialect, self.value, choices, negated=condition.negated)]
        bounds = condition.comparisons
        if self.type and self.type.family is Family.INTEGER:
            # A fraction would make the engine convert the column, and so pass over its index.
            bounds = [(sign, _whole(sign, bound)) for sign, bound in bounds]
        return [f"{self.value} {sign} {self._stored(bound)}" for sign, bound in bounds]

    def _stored(self, value: Outcome) -> str:
        column = self.input.column
        return self._literal(column.decode(float(value)) if column.kind.is_ordered else value)

    def _literal(self, value: Value) -> str:
        dialect, family = self.input.dialect, self.type and self.type.family
        if family is Family.SINGLE and isinstance(value, int | float):
            return dialect.literal(float(value))
        if family is Family.DECIMAL and isinstance(value, float):
            return format(Decimal(repr(value)).normalize(), "f")
        if family and not isinstance(value, str | bool) and isinstance(value, int):
            return str(value)
        if family in (Family.TEXT, Family.PADDED):
            return dialect.literal(value)
        text = self.input.literal(value)
        if isinstance(value, float) and text == dialect.literal(value):
            return plain_decimal(value, dialect.digits(value)) or text
        return text


def _whole(sign: str, bound: float) -> float:
    return bound if sign == "=" else float((math.floor if sign in ("<=", ">") else math.ceil)(bound))


def typed_operand(source: Input, declared: SqlType, conditions: Collection[Condition]) -> Operand | None:
    """The column itself, if its type compares as the model does once a few values are set aside."""
    column, dialect, family, value = source.column, source.dialect, declared.family, source.source
    is_boolean = column.kind is Kind.BOOLEAN and dialect.name in ("sqlserver", "oracle") and family in NUMBERS
    if not (family in _NATURAL[column.kind] or is_boolean) or column.cleaning or column.is_untyped:
        return None
    codes = [*coded_values(column).values(), *[""] * (column.kind is Kind.TEXT and dialect.name != "oracle")]
    if column.kind in (Kind.NUMBER, Kind.INTEGER) and not _compares_as_float(declared, codes, conditions):
        return None
    if family is Family.PADDED and any(str(label).endswith(" ") for label in (*column.categories, *codes)):
        return None
    if family is Family.LOOSE_TEXT:
        value = dialect.exact_text.format(value)
    elif family is Family.TIME and dialect.seconds:
        value = dialect.seconds.format(value)
    elif family is Family.TIME or (family is Family.INSTANT and dialect.name == "mysql"):
        return None
    if any(isinstance(code, float) and math.isinf(code) for code in codes):
        return None
    is_numeric = family is Family.DECIMAL and dialect.name == "postgres"
    is_float = family in (Family.DOUBLE, Family.SINGLE) or is_numeric
    return Operand(source, value, declared, declared.is_nullable, is_float and bool(dialect.nan_tests), codes)


def _compares_as_float(
    declared: SqlType, codes: Sequence[Outcome], conditions: Collection[Condition]
) -> bool:
    """Whether no value of the type, once rounded to a float, would change sides.

    Decimals of up to 15 digits keep their order as floats, so it is enough that those near a bound are such.
    """
    numbers = [*codes]
    for test in conditions:
        numbers += test.values if isinstance(test, Members) else {test.low, test.high} - {-math.inf, math.inf}
    if declared.family in (Family.DOUBLE, Family.SINGLE):
        # SQLite compares its integers with floats exactly.
        return all(abs(float(number)) < 2**53 for number in numbers) or "int" not in declared.declared.lower()
    if declared.scale is None:
        return False
    is_whole = declared.family is Family.INTEGER
    return all(
        (is_whole and isinstance(number, int))
        or (
            abs(float(number)) < 10 ** (15 - declared.scale)
            and (is_whole or round(float(number), 18) == number)
        )
        for number in numbers
    )


def rough_test(source: Input, declared: SqlType, condition: Condition) -> str | None:
    """For a column that is converted, a test that an index can serve and that each matching row passes."""
    if condition.missing or condition.no_value or condition.any_value or source.column.cleaning:
        return None
    bare = Operand(source, source.source, declared)
    if (
        isinstance(condition, Interval)
        and declared.family is Family.DECIMAL
        and source.dialect.name == "postgres"
    ):
        low, high = condition.cuts
        return bare.test(
            Interval(
                condition.column, low if condition.has_low else -math.inf, math.nextafter(high, math.inf)
            )
        )
    is_text = declared.family is Family.LOOSE_TEXT and source.column.kind is Kind.TEXT
    # An enum, or a narrower character set, may refuse the very literal.
    takes_any = not any(word in declared.declared.lower() for word in ("enum", "latin", "ascii", "utf8mb3"))
    if is_text and takes_any and isinstance(condition, Members) and not condition.negated:
        return replace(bare, type=declared._replace(family=Family.TEXT)).test(condition)
    return None


def with_stand_ins(source: Input, name: str, conditions: Collection[Condition]) -> tuple[str, Operand]:
    """A format that puts the stand-ins in a value's place, and the operand that `name` then is.

    A stand-in is used only if every condition treats it just as what it stands in for.
    """
    column, operand, template = source.column, Operand(source, name), "{0}"
    missing_as, other_as = column.missing_as, column.other_as
    sets = [test for test in conditions if isinstance(test, Members)]
    fills = missing_as is not None and any(test.missing for test in conditions)
    fills = fills and all(test.holds(missing_as) == test.missing for test in conditions)  # type: ignore[arg-type]
    is_short = other_as is not None and 1 < len(column.categories) <= _MOST_LISTED
    if (
        is_short
        and any(test.negated for test in sets)
        and all(test.holds(other_as) == test.negated for test in sets)
    ):
        assert other_as is not None
        others = [source.literal(label) for label in column.categories if label != other_as]
        is_known = one_of(source.dialect, "\0", others)
        otherwise = "ELSE" if fills and missing_as == other_as else "WHEN \0 IS NOT NULL THEN"
        template = _braced(f"CASE WHEN {is_known} THEN \0 {otherwise} {source.literal(other_as)} END")
        operand = replace(
            operand, known=frozenset({*column.categories, other_as}), is_nullable=otherwise != "ELSE"
        )
    if fills and operand.is_nullable:
        assert missing_as is not None
        template = f"COALESCE({template}, {_braced(operand._stored(missing_as))})"
        operand = replace(operand, is_nullable=False)
    return template, operand


def _braced(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}").replace("\0", "{0}")
