"""The model's columns as SQL: their names in the table, and the expressions that read them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from string import Template
from unicodedata import normalize

from treerules.errors import TreerulesError, suggestion
from treerules.export.sql.casts import Cast
from treerules.export.sql.dialects import Dialect
from treerules.export.sql.types import NUMBERS, Family, SqlType
from treerules.feedback import on_command_line, option
from treerules.model.core import RuleModel
from treerules.model.schema import Cleaning, Column, Kind, Value, value_text
from treerules.model.values import (
    DECLARE_IT,
    FALSE_WORDS,
    MISSING_WORDS,
    OTHER_SPACES,
    TRUE_WORDS,
    cleaned,
    coded_values,
    spelling_key,
    spellings,
)

EXPECTED = {
    Kind.NUMBER: "a number",
    Kind.DATE: "a date",
    Kind.TIMESTAMP: "a timestamp with no time zone",
    Kind.TIMESTAMP_UTC: "a timestamp with a time zone",
    Kind.TIME: "a time, as in 13:30:05",
    Kind.TEXT: "text",
    Kind.INTEGER: "a whole number",
    Kind.BOOLEAN: "a boolean",
}
_TRUE_WORDS, _FALSE_WORDS = (tuple(filter(str.isalpha, words)) for words in (TRUE_WORDS, FALSE_WORDS))
# Text that a loader may have stored as a number or a date, and so respelt.
_FIGURES = re.compile(r"\s*[-+]?\.?\d[-+\d\s.,:/eE]*")
# Oracle takes 1,000 values in a list.
_LONGEST_LIST = 1000
# Stands for a template's line break. Unlike that, it cannot be part of a name.
_FOLD = "\x00"


def check_mapping(model: RuleModel, mapping: Mapping[str, str]) -> None:
    for name in mapping:
        if name not in model.schema.positions:
            raise TreerulesError(
                f'The model has no column "{name}". {suggestion(name, model.schema.positions)}'
            )


def table_names(model: RuleModel, dialect: Dialect, mapping: Mapping[str, str]) -> dict[str, str]:
    """Each input's name in the table, as SQL. Refuses names that the engine cannot hold or tell apart."""
    check_mapping(model, mapping)
    quoted = {
        name: dialect.identifier(mapping.get(name, name), exact=name in mapping)
        for name in model.schema.positions
    }
    alike: dict[str, list[str]] = {}
    for name, spelt in quoted.items():
        alike.setdefault(dialect.fold(spelt[1:-1]), []).append(name)
    for name in (column.name for column in model.inputs):
        remedy = f"Give the name that it has in the table: {mapping_option(name)}."
        if not dialect.fits(mapping.get(name, name)):
            raise TreerulesError(
                f'{dialect.title} cannot name a column "{mapping.get(name, name)}". {remedy}'
            )
        twins = [other for other in alike[dialect.fold(quoted[name][1:-1])] if other != name]
        # A column that the rules do not use gives way to one that was mapped to its name.
        if twins and (name not in mapping or {*twins} & {column.name for column in model.inputs}):
            raise TreerulesError(f'{dialect.title} cannot tell column "{name}" from "{twins[0]}". {remedy}')
    return {column.name: dialect.unquoted(quoted[column.name]) for column in model.inputs}


def mapping_option(name: str) -> str:
    return option("column" if on_command_line.get() else "columns", {name: "NAME"})


def one_of(dialect: Dialect, value: str, choices: Sequence[str], *, negated: bool = False) -> str:
    """Whether `value` is among the literals `choices`, or not among them. NULL is neither."""
    if len(choices) == 1:
        return f"{value} {'<>' if negated else '='} {choices[0]}"
    if dialect.long_in and len(choices) > 5:
        return "NOT " * negated + dialect.long_in.format(value=value, values=", ".join(choices))
    step = _LONGEST_LIST if dialect.name == "oracle" else len(choices)
    lists = [
        f"{value} {'NOT ' * negated}IN ({', '.join(choices[start : start + step])})"
        for start in range(0, len(choices), step)
    ]
    return lists[0] if len(lists) == 1 else f"({(' AND ' if negated else ' OR ').join(lists)})"


def _filled(template: str, parts: Mapping[str, str]) -> str:
    return Template(template.replace("\n", _FOLD)).safe_substitute(parts)


def _without(dialect: Dialect, value: str, codes: Sequence[str]) -> str:
    if len(codes) <= 1:
        return f"NULLIF({value}, {codes[0]})" if codes else value
    return f"CASE WHEN {one_of(dialect, value, codes, negated=True)} THEN {value} END"


@dataclass(frozen=True)
class Input:
    """One column of the model, as an engine reads it.

    Attributes:
        source: The table's column, as SQL.
        type: Its declared type, if that is known.
        is_immutable: Whether to avoid asking for the type, which a generated column cannot do.
    """

    column: Column
    dialect: Dialect
    source: str
    type: SqlType | None = None
    is_immutable: bool = False

    @property
    def kind(self) -> Kind:
        """The cast to use. Integers compare as floats, so that 1.0 is 1, unless that merges them."""
        if self.column.kind is not Kind.INTEGER:
            return self.column.kind
        return Kind.TEXT if any(abs(int(n)) >= 2**53 for n in self.column.categories) else Kind.NUMBER

    def literal(self, value: Value) -> str:
        """A value to compare this column with."""
        if self.kind is Kind.TEXT:
            text = self.dialect.literal(value_text(value))
            return self.dialect.category.format(text) if self.column.kind is Kind.TEXT else text
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        return self.dialect.literal(value)

    def read(self) -> tuple[list[str], list[str]]:
        """The lines of the value, and of any branch of a CASE that must stop at an unreadable one."""
        dialect, cast = self.dialect, self._cast()
        words = [
            code
            for code in self.column.missing_codes
            if isinstance(code, str) or self.kind is not Kind.NUMBER
        ]
        blanks = [dialect.literal(word) for word in ("", *map(value_text, words))]
        # In Oracle empty text is NULL, which would spoil a list.
        blanks = blanks[dialect.name == "oracle" :]
        parts = {"x": self.source, "message": dialect.literal(self._message()), **self._boolean_words()}
        parts["is_number"] = "" if self.is_immutable else _filled(dialect.is_number, parts)
        parts["text"] = _without(dialect, _filled(dialect.trimmed, parts), blanks)
        parts["value"] = self._text(cast) if self.column.kind is Kind.TEXT else _filled(cast.value, parts)
        if dialect.from_boolean and "true" in parts:
            parts["value"] = _filled(dialect.from_boolean, parts)
        value = _without(dialect, parts["value"], [self.literal(code) for code in self._codes()])
        doubt = self._doubt(parts["value"])
        if not (cast.unreadable or doubt):
            return value.split(_FOLD), []
        parts["categories"] = ", ".join(map(self.literal, (*self.column.categories, *self._codes())))
        parts["test"] = " OR ".join(filter(None, [_filled(cast.unreadable, parts), doubt]))
        return value.split(_FOLD), _filled(dialect.check, parts).split(_FOLD)

    def _message(self) -> str:
        column = self.column
        if column.is_untyped:
            return f"Column {column.name} has a word such as NA: {DECLARE_IT}"
        if self.dialect.name == "mysql" and self.kind is Kind.TIMESTAMP_UTC:
            return f"Column {column.name} needs SET time_zone = '+00:00' and a valid timestamp"
        detail = ", with no unit, brackets or groups of digits" if column.unit is not None else ""
        detail = ", with no character that only treerules can trim or respell" if column.cleaning else detail
        return f"Column {column.name} must be {EXPECTED[column.kind]}{detail}"

    def _text(self, cast: Cast) -> str:
        """A text column's value, cleaned as the model cleans it wherever SQL can."""
        column, dialect = self.column, self.dialect
        is_padded = any(str(category).endswith(" ") for category in column.categories)
        source = dialect.trimmed if column.cleaning else dialect.padded if is_padded else dialect.unpadded
        text = _filled(source, {"x": self.source})
        value, lower = (_filled(cast.value, {"x": each}) for each in (text, f"LOWER({text})"))
        if column.cleaning is not Cleaning.ANY_SPELLING:
            return value
        # Engines agree on letter case only in ASCII, so the usual forms of other text are listed.
        exact: dict[str, list[str]] = defaultdict(list)
        folded: dict[str, list[str]] = defaultdict(list)
        for key, category in spellings(column).items():
            if key == category and spellings(column)[spelling_key(key)] != key:
                exact[category].append(key)
            elif not key.isascii():
                forms = [*{key, key.upper(), key.title(), key.capitalize(), normalize("NFD", key)}]
                exact[category] += sorted(compress(forms, (to == category for to in cleaned(column, forms))))
            elif key == spelling_key(key):
                folded[category] += [key, f"{key}."]
        whens = [
            f"{_FOLD}  WHEN {one_of(dialect, subject, [*map(self.literal, texts)])} THEN {self.literal(to)}"
            for subject, groups in ((value, exact), (lower, folded))
            for to, texts in groups.items()
            if texts
        ]
        return f"CASE{''.join(whens)}{_FOLD}  ELSE {value}{_FOLD}END" if whens else value

    def _doubt(self, value: str) -> str:
        """Whether a text is one that the model would read otherwise than SQL does."""
        column, dialect = self.column, self.dialect
        text = _filled(dialect.trimmed, {"x": self.source})
        if column.is_untyped:
            words = one_of(dialect, f"LOWER({text})", [*map(dialect.literal, MISSING_WORDS)])
            return f"{words} AND {value} IS NOT NULL"
        if column.decimal == ",":
            # The model reads the text 1.200 as 1200.
            is_typed = self.type and self.type.family in NUMBERS
            return (
                ""
                if is_typed
                else f"{text} LIKE '%.___' AND NOT ({_filled(dialect.not_text, {'x': self.source})})"
            )
        if not column.cleaning:
            return ""
        letters = "[^ -~]" if column.cleaning is Cleaning.ANY_SPELLING else f"[{OTHER_SPACES}]"
        test = _filled(dialect.contains, {"text": text, "letters": dialect.literal(letters)})
        known = [*map(self.literal, (*column.categories, *self._codes()))]
        return f"{test} AND {one_of(dialect, value, known, negated=True)}" if known else test

    def _cast(self) -> Cast:
        if (self.column.kind, self.kind) == (Kind.INTEGER, Kind.TEXT):
            return Cast("$text", "$text LIKE '%.%' OR LOWER($text) LIKE '%e%'")
        cast, family = self.dialect.casts[self.kind], self.type and self.type.family
        if self.kind is Kind.NUMBER and family in NUMBERS and self.dialect.name == "postgres":
            return Cast("NULLIF($x::float8, 'NaN')")
        if self.kind is not Kind.TEXT or family in (Family.TEXT, Family.PADDED, Family.LOOSE_TEXT):
            return cast
        texts = [value_text(category) for category in self.column.categories]
        words = any(text.lower() in _TRUE_WORDS + _FALSE_WORDS for text in texts)
        restored = self.dialect.from_boolean and self._boolean_words()
        if any(map(_FIGURES.fullmatch, texts)) or (words and not restored):
            # Stored as another type, 00123 reads back as 123 and Yes as true: unseen categories, silently.
            return Cast(cast.value, f"{self.dialect.not_text} AND $value NOT IN ($categories)")
        return cast

    def _boolean_words(self) -> dict[str, str]:
        """The categories that true and false stand for, where the column has one such pair."""
        texts = [category for category in self.column.categories if isinstance(category, str)]
        true, false = (
            [text for text in texts if text.lower() in words] for words in (_TRUE_WORDS, _FALSE_WORDS)
        )
        if len(true) > 1 or len(false) > 1 or not (true or false):
            return {}
        return {"true": self.literal([*true, "true"][0]), "false": self.literal([*false, "false"][0])}

    def _codes(self) -> list[Value]:
        """The declared missing codes that can be met among the values read."""
        values = coded_values(self.column).values()
        return [self.column.decode(float(value)) if self.kind.is_time else value for value in values]
