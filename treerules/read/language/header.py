"""The schema of a rule file: what its header declares, and what its rules imply about the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from treerules.errors import closest, suggestion
from treerules.model.limits import MAX_SCORES
from treerules.model.notation import UNTYPED, Spelling, name_text
from treerules.model.schema import Cleaning, Column, Kind, Label, Schema, ScoreColumn, Value
from treerules.model.values import reading_fault
from treerules.read.language.doubts import Doubts
from treerules.read.language.literals import check_spelling, kind_of, name_of, stored_value, value_of
from treerules.read.language.syntax import (
    Declaration,
    OddsLine,
    ParsedRule,
    Predicate,
    ScoreLine,
    ScoreToken,
    Setting,
    Statement,
    Token,
)

# With no header, outcomes that are all whole numbers in this range are classes, and any others are amounts.
_CLASS_NUMBERS = range(-1, 100)
# The field that each of these clauses sets, and the type of its value.
_READING = {"UNIT": ("unit", str), "DECIMAL": ("decimal", str), "YEARS_FROM": ("first_year", int)}


class Header:
    """The settings and declarations of one file.

    Attributes:
        missing_as: The columns whose `MISSING AS` is in force; likewise `other_as`.
        scores: The line that declares each score.
    """

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.settings: dict[str, Token] = {}
        self.missing_as: set[str] = set()
        self.other_as: set[str] = set()
        self.spelling = Spelling()
        self.columns: dict[str, Column] = {}
        self.target: Column | None = None
        self.scores: dict[str, ScoreLine] = {}
        self.odds: OddsLine | None = None
        # Declared with no list of categories, so they have those that the rules name.
        self._unlisted: set[tuple[str, str]] = set()
        for statement in statements:
            if isinstance(statement, Setting):
                self._set(statement.start, statement.value)
            elif isinstance(statement, Declaration):
                self._declare(statement)
            elif isinstance(statement, ScoreLine):
                self._declare_score(statement)
            elif isinstance(statement, OddsLine):
                if self.odds:
                    raise statement.start.error("Only one score can give the odds. Remove one ODDS line.")
                self.odds = statement
        self.doubts = Doubts(are_errors=self.setting("FORMAT") == 2)
        for statement in statements:
            for clause in statement.clauses if isinstance(statement, Declaration) else ():
                self.doubts.look_at(Column("", Kind.NUMBER), clause.values, None)

    def setting(self, keyword: str) -> Value | None:
        """The value that the header gives after a keyword, if it has that."""
        return value_of(self.settings[keyword]) if keyword in self.settings else None

    def _set(self, keyword: Token, value: Token) -> None:
        if self.settings.setdefault(keyword.type, value) is not value:
            raise keyword.error(f"{keyword.type} is given twice. Remove one.")

    def _declare(self, declaration: Declaration) -> None:
        column = self._column(declaration)
        if declaration.categories is None:
            self._unlisted.add((declaration.start.type, column.name))
        if declaration.start.type == "TARGET":
            self._set(declaration.start, declaration.name)
            if column.kind.is_time:
                raise declaration.kind[0].error("A target is number, text, integer or boolean.")
            self.target = column
        elif self.columns.setdefault(column.name, column) is not column:
            raise declaration.name.error(f"{name_text(column.name)} is declared twice. Remove one line.")

    def _declare_score(self, line: ScoreLine) -> None:
        if self.scores.setdefault(name := name_of(line.name), line) is not line:
            raise line.name.error(f"{name_text(name)} is declared twice. Remove one line.")
        if len(self.scores) > MAX_SCORES:
            raise line.start.error(f"A model has at most {MAX_SCORES} scores. Remove some.")

    def _column(self, declaration: Declaration) -> Column:
        words = " ".join(word.text.lower() for word in declaration.kind[:3])
        if words == UNTYPED and declaration.start.type == "COLUMN" and not declaration.clauses:
            return Column(name_of(declaration.name), Kind.TEXT, is_untyped=True)
        is_ordinal, words = words.endswith(" ordered"), words.removesuffix(" ordered")
        if words not in list(Kind):
            raise declaration.kind[0].error(f'"{words}" is not a kind of column. {suggestion(words, Kind)}')
        column = Column(name_of(declaration.name), Kind(words))
        if column.kind.is_ordered and declaration.categories:
            raise declaration.categories[0].error(f"A {words} column has no categories. Remove the list.")
        categories = _categories(column, declaration.categories or ())
        column = replace(column, categories=categories, is_ordinal=is_ordinal)
        if (
            is_ordinal
            and column.kind is not Kind.BOOLEAN
            and len(categories) < len(declaration.categories or ())
        ):
            raise declaration.kind[-1].error("A level is listed twice. Give each one place in the order.")
        given: dict[str, Any] = {}
        for clause in declaration.clauses:
            keyword = clause.keyword.type
            if keyword in given:
                raise clause.keyword.error(f"{clause.keyword.shown} is given twice. Remove one.")
            if keyword in _READING:
                given[keyword] = value = value_of(clause.values[0])
                field, wanted = _READING[keyword]
                if type(value) is not wanted:
                    raise clause.values[0].error(f"Write {'text in quotes' if wanted is str else 'a year'}.")
                column = replace(column, **{field: given[keyword]})
                continue
            if keyword == "MISSING_CODES":
                given[keyword] = tuple(_code(token, column) for token in clause.values)
                continue
            if (
                declaration.start.type == "TARGET"
                or (column.kind.is_ordered and keyword in ("OTHER_AS", "COMMONEST"))
                or (column.kind is not Kind.TEXT and not clause.values)
            ):
                raise clause.keyword.error(
                    f"{clause.keyword.shown} does not apply to this column. Remove it."
                )
            if not clause.values:
                given[keyword] = True
                continue
            given[keyword] = stored_value(clause.values[0], column)
            check_spelling(clause.values[0], given[keyword], column, self.spelling)
        if fault := reading_fault(column):
            raise declaration.name.error(f"{fault}.")
        if "MISSING_AS" in given:
            self.missing_as.add(column.name)
        if "OTHER_AS" in given:
            self.other_as.add(column.name)
        typical = given.get("TYPICAL")
        commonest = given.get("COMMONEST", typical if column.kind in (Kind.TEXT, Kind.INTEGER) else None)
        return replace(
            column,
            cleaning=next((each for each in reversed(Cleaning) if each.name in given), Cleaning.NONE),
            missing_codes=given.get("MISSING_CODES", ()),
            missing_as=given.get("MISSING_AS", typical),
            other_as=given.get("OTHER_AS", commonest),
        )

    def schema(self, tests: Iterable[Predicate], drafts: Sequence[ParsedRule]) -> Schema:
        """The declared columns, then any others in order of first mention. `drafts` hold no term."""
        by_name: dict[str, list[Predicate]] = {}
        for test in tests:
            by_name.setdefault(name_of(test.name), []).append(test)
        columns = dict(self.columns)
        for name, own in by_name.items():
            values = [value for test in own for value in test.values]
            if name in self.scores:
                self.doubts.look_at(ScoreColumn(name), values, None)
                continue
            if name not in columns:
                self._allow_undeclared(own[0].name)
            if name not in columns or columns[name].is_untyped:
                columns[name] = Column(name, _implied_kind(values), is_untyped=not values)
            if name not in self.columns or ("COLUMN", name) in self._unlisted:
                columns[name] = _with_named_categories(columns[name], values)
            self.doubts.look_at(columns[name], values, self._listed("COLUMN", self.columns.get(name)))
        target = self._checked_target(drafts)
        self.doubts.look_at(target, _constants(drafts), self._listed("TARGET", self.target))
        return Schema(tuple(columns.values()), target, tuple(map(ScoreColumn, self.scores)))

    def _listed(self, keyword: str, column: Column | None) -> Column | None:
        return column if column and (keyword, column.name) not in self._unlisted else None

    def _allow_undeclared(self, token: Token) -> None:
        """An exported header lists every column. One typed by hand may list only some."""
        name = name_of(token)
        if "FORMAT" in self.settings or self.spelling.meant("", name, tuple(self.columns)):
            raise token.error(
                f"{unknown_column(name, self.columns)} To use a new column, declare it in the header, "
                f"as in: COLUMN {name_text(name)} number"
            )

    def _checked_target(self, drafts: Sequence[ParsedRule]) -> Column:
        task = self.settings.get("TASK")
        wanted = task.text.lower() if task else None
        if task and wanted not in ("classification", "regression"):
            raise task.error("Write TASK classification or TASK regression.")
        outcomes = _constants(drafts)
        is_score = not wanted and any(isinstance(draft.outcome, ScoreToken) for draft in drafts)
        kind = _target_kind(outcomes, "regression" if is_score else wanted)
        target = self.target or Column(name_of(drafts[0].target), kind)
        if task and (wanted == "regression") != (target.kind is Kind.NUMBER):
            raise task.error(
                f"The target is {target.kind}, which does not fit this task. "
                "Regression has a number target; classes are text, integer or boolean."
            )
        for draft in drafts:
            if name_of(draft.target) != target.name:
                name = name_text(target.name)
                raise draft.target.error(f"Every rule must decide the same target. Write {name} here.")
        if self.target is None or ("TARGET", target.name) in self._unlisted:
            own = [
                token
                for token in outcomes
                if target.kind is Kind.TEXT or not isinstance(value_of(token), str)
            ]
            return _with_named_categories(target, own)
        return target


def _constants(drafts: Iterable[ParsedRule]) -> list[Token]:
    """The distinct outcomes that are not scores."""
    distinct = {draft.outcome.text: draft.outcome for draft in reversed([*drafts])}
    return [token for token in reversed(distinct.values()) if not isinstance(token, ScoreToken)]


def unknown_column(name: str, known: Iterable[str]) -> str:
    meant = closest(name[:200], known)
    return f"There is no column {name_text(name)}." + (f" Did you mean {name_text(meant)}?" if meant else "")


def _categories(column: Column, tokens: Iterable[Token]) -> tuple[Label, ...]:
    labels: Any = tuple(dict.fromkeys(stored_value(token, column) for token in tokens))
    return (False, True) if column.kind is Kind.BOOLEAN else labels


def _with_named_categories(column: Column, tokens: Iterable[Token]) -> Column:
    return (
        column
        if column.kind.is_ordered
        else replace(column, categories=tuple(sorted(_categories(column, tokens))))
    )


def _code(token: Token, column: Column) -> Any:
    """A missing code. Text can be one in a column of any kind, and so can a number in a column of dates."""
    value = value_of(token)
    if isinstance(value, str) or (column.kind.is_time and kind_of(value) is Kind.NUMBER):
        return value
    if column.kind.is_time:
        raise token.error(f'Put this code in quotes, as the data spells it: "{token.shown}".')
    return stored_value(token, column)


def _implied_kind(tokens: Iterable[Token]) -> Kind:
    """The kind of the first value; but a date may stand for midnight among timestamps."""
    kinds = [kind_of(value_of(token)) for token in tokens] or [Kind.TEXT]
    if kinds[0] is Kind.DATE:
        return next((kind for kind in kinds if kind.has_date and kind.has_clock), Kind.DATE)
    return kinds[0]


def _target_kind(outcomes: Iterable[Token], task: str | None) -> Kind:
    """Text among other outcomes, as in 0, 1 and "refer", is an outcome that is no class."""
    values = [value_of(token) for token in outcomes]
    numbers = [value for value in values if kind_of(value) is Kind.NUMBER]
    if task == "regression":
        return Kind.NUMBER
    if not numbers:
        return Kind.BOOLEAN if any(isinstance(value, bool) for value in values) else Kind.TEXT
    like_classes = all(isinstance(value, int) and value in _CLASS_NUMBERS for value in numbers)
    return Kind.INTEGER if task or like_classes or len(numbers) < len(values) else Kind.NUMBER
