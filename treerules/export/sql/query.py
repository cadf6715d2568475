"""The pieces of an export: the inputs, the rules and the outputs, put together in each form."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from treerules.errors import TreerulesError, suggestion
from treerules.export.rendering import render
from treerules.export.sql.dialects import Dialect
from treerules.export.sql.inputs import EXPECTED, Input, mapping_option, table_names
from treerules.export.sql.literals import comment
from treerules.export.sql.logic import FLAT_LEAVES, Logic, case_of, indented, lookup
from treerules.export.sql.operands import Operand, rough_test, typed_operand, with_stand_ins
from treerules.export.sql.types import SqlType, sql_type
from treerules.feedback import option
from treerules.model.conditions import Condition
from treerules.model.core import RuleModel
from treerules.model.schema import value_text

# Ends the line of a SELECT that lists the table's columns.
KEPT = "  -- kept"
# Reading a column takes one line up to this length, and is folded past it.
_LONGEST_LINE = 280


def output_names(
    model: RuleModel, dialect: Dialect, taken: Iterable[str] = (), prefix: str = ""
) -> list[str]:
    """The names of the prediction, the rule number, the fingerprint and each class's probability."""
    labelled = [f"{prefix}probability_{value_text(label)}" for label in model.schema.classes]
    for place, name in enumerate(labelled):
        # Sixty bytes leave PostgreSQL and MySQL room for underscores.
        if not dialect.fits(name) or len(name.encode()) > 60:
            labelled[place] = f"{prefix}probability_{place}"
    wanted = (*(prefix + name for name in ("prediction", "rule_id", "fingerprint")), *labelled)
    return model.schema.output_names(wanted, taken, lambda name: dialect.fold(name.lower()))


def listed_lines(items: Iterable[Sequence[str]]) -> list[str]:
    """The lines of several items, with commas between the items."""
    lines: list[str] = []
    for item in items:
        if lines:
            lines[-1] += ","
        lines += item
    return lines


def _named(lines: Sequence[str], name: str) -> list[str]:
    return [*lines[:-1], f"{lines[-1]} AS {name}"]


def _one_line(lines: Iterable[str]) -> str:
    return " ".join(map(str.lstrip, lines))


@dataclass(frozen=True, eq=False)
class Query:
    """A model for one engine.

    Attributes:
        columns: The table's name for each column that the model calls otherwise.
        typed: Whether each column has the natural type of its kind, unless `types` says otherwise.
        types: The declared type of each column of the table, by its name there, if they are known.
    """

    model: RuleModel
    dialect: Dialect
    columns: Mapping[str, str] = field(default_factory=dict)
    probabilities: bool = False
    fingerprint: bool = False
    prefix: str = ""
    typed: bool = False
    types: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        self.model.require_complete()
        if not re.fullmatch("([A-Za-z][A-Za-z0-9_]{0,39})?", self.prefix):
            raise TreerulesError(
                f"{option('prefix')} takes up to 40 letters, digits and underscores, such as risk_."
            )
        if self.probabilities and self.model.schema.is_regression:
            raise TreerulesError(
                f"A regression model has no probabilities. Leave out {option('probabilities')}."
            )

    @cached_property
    def names(self) -> dict[str, str]:
        """Each input's name in the table, as SQL."""
        return table_names(self.model, self.dialect, self.columns)

    @cached_property
    def _outputs(self) -> list[str]:
        return output_names(self.model, self.dialect, self.columns.values(), self.prefix)

    @cached_property
    def _table_types(self) -> dict[str, str]:
        return {self.dialect.fold(name): declared for name, declared in (self.types or {}).items()}

    @cached_property
    def input_types(self) -> dict[str, SqlType]:
        """The type that the SQL assumes of each input; none, if it is to read any."""
        dialect, found = self.dialect, {}
        for column in self.model.inputs if self.typed or self.types is not None else ():
            name = self.columns.get(column.name, column.name)
            declared = self._table_types.get(
                dialect.fold(name), dialect.types[column.kind] if self.typed else None
            )
            if declared is None:
                raise TreerulesError(
                    f'The table has no column "{name}". '
                    f"If it has another name there, give {mapping_option(column.name)}."
                )
            found[column.name] = sql_type(declared, dialect.name)
            if not found[column.name].holds(column.kind, dialect.name):
                raise TreerulesError(
                    f'Column "{name}" is {declared}, but the model needs {EXPECTED[column.kind]}. '
                    "Score a view that converts it."
                )
        return found

    @cached_property
    def _conditions(self) -> dict[str, list[Condition]]:
        found: dict[str, list[Condition]] = {name: [] for name in self.names}
        for test in {test for rule in self.model.rules for tests in rule.alternatives for test in tests}:
            found[test.column].append(test)
        return found

    @cached_property
    def results(self) -> dict[str, list[str]]:
        """For each output, by its name as SQL, every rule's value."""
        prediction, rule_id, fingerprint, *classes = self._outputs
        results = {prediction: self.model.outcomes.tolist(), rule_id: self.model.numbers.tolist()}
        if self.probabilities:
            results |= zip(
                map(self.dialect.identifier, classes), self.model.probabilities.T.tolist(), strict=True
            )
        if self.fingerprint:
            results[fingerprint] = [self.model.fingerprint] * len(self.model.numbers)
        spelt = {
            name: {value: self.dialect.literal(value) for value in {*values}}
            for name, values in results.items()
        }
        return {name: [spelt[name][value] for value in values] for name, values in results.items()}

    def header(self) -> dict[str, object]:
        """What the comment at the top says."""
        columns = []
        for column in self.model.inputs:
            codes = ", ".join(map(value_text, column.missing_codes))
            remarks = [column.cleaning, column.unit and f"in {column.unit}", codes and f"missing if {codes}"]
            remark = f" ({'; '.join(filter(None, remarks))})" if any(remarks) else ""
            declared = self.input_types.get(column.name)
            expected = declared.declared if declared else EXPECTED[column.kind]
            columns.append(comment(f"{self.names[column.name]}{remark}: {expected}"))
        return {
            "target": comment(self.model.schema.target.name),
            "fingerprint": self.model.fingerprint,
            "dialect": self.dialect.name,
            "prefix": self.prefix,
            "columns": columns,
            "is_typed": bool(self.input_types),
            "is_large": len(self.model.numbers) > 200,
        }

    def _inputs(self, alias: str) -> dict[str, Input]:
        return {
            column.name: Input(
                column, self.dialect, alias + self.names[column.name], self.input_types.get(column.name)
            )
            for column in self.model.inputs
        }

    def _plain(self, alias: str = "") -> dict[str, Operand]:
        """The inputs whose types let the rules compare them as they are."""
        operands = (
            (name, source.type and typed_operand(source, source.type, self._conditions[name]))
            for name, source in self._inputs(alias).items()
        )
        return {name: operand for name, operand in operands if operand}

    def _inline(self, alias: str = "") -> tuple[Logic, list[str]]:
        """Rules that read each column where they test it, and the checks that must come first."""
        operands, checks = self._plain(alias), []
        for name, source in self._inputs(alias).items():
            if name not in operands:
                value, check = replace(source, is_immutable=True).read()
                operands[name] = Operand(source, _one_line(value))
                checks += check
        return Logic(self.model, self.dialect, operands), checks

    def _staged(self) -> tuple[Logic, dict[str, list[str]]]:
        """Rules on named values, and by name the expressions that read each of those once."""
        shape, operands, stage = self.dialect.shape, self._plain(), {}
        names = self._helpers() if shape == "hidden" else self.names
        for name, source in self._inputs("t." * (shape in ("json_each", "lateral"))).items():
            if name not in operands:
                value, check = source.read()
                named = "m." * (shape == "lateral") + names[name]
                template, operands[name] = with_stand_ins(source, named, self._conditions[name])
                value = value if template == "{0}" else [template.format(_one_line(value))]
                lines = case_of([*check, f"ELSE {value[0]}", *indented(value[1:])]) if check else value
                stage[names[name]] = [line] if len(line := _one_line(lines)) <= _LONGEST_LINE else lines
        return Logic(self.model, self.dialect, operands), stage

    def _helpers(self) -> dict[str, str]:
        """Names for the values that stand beside the table's own columns until the last step drops them."""
        in_table = (*self.model.schema.positions, *self.columns.values(), *self._table_types)
        taken = {name.casefold() for name in in_table}
        helpers = {}
        for name in self.names:
            helper = "_".join([*re.findall(r"[^\W_]+", name[:40]), "in"])
            while helper.casefold() in taken or helper == "in":
                helper += "_"
            taken.add(helper.casefold())
            plain = re.fullmatch("[A-Za-z][A-Za-z0-9_]*", helper)
            helpers[name] = helper if plain else self.dialect.quote(helper)
        return helpers

    def select(self, table: str, keep: Sequence[str] | None = None) -> str:
        """The table's columns, or those to `keep`, and the outputs."""
        dialect, shape = self.dialect, self.dialect.shape
        self._refuse_clashes(keep)
        is_plain = len(self._plain()) == len(self.names)
        checks: list[str] = []
        stage: dict[str, list[str]] = {}
        if shape == "json_table":
            logic, checks = self._inline("" if is_plain else "t.")
        else:
            logic, stage = self._staged()
        # A few rules are written out for each output. Otherwise they give a number, which is looked up.
        is_direct = len(self.model.numbers) <= FLAT_LEAVES + 1 and not self.probabilities
        is_direct &= is_plain or not shape.startswith("json")
        if shape == "postgres":
            # Its subqueries cost more than the rules do, and may name the table's columns only 1,664 times.
            is_direct |= is_plain and not self.probabilities
        if shape in ("postgres", "json_each"):
            # In SQLite, a bare name could also be one of the columns of json_each.
            stage = (
                {}
                if is_direct and is_plain
                else {name: [f"t.{name}"] for name in self.names.values()} | stage
            )
        number = self.model.schema.output_name("matched_rule_number")
        matched = {"hidden": number, "json_each": "matched.value"}.get(shape, f"matched.{number}")
        numbers = self.results[self._outputs[1]]
        rules = [] if is_direct else logic.case(numbers, self._outcome_remarks(), checks)
        outputs = (
            self.cases(logic)
            if is_direct
            else {
                name: [matched]
                if results is numbers
                else lookup(dialect, matched, self.model.numbers.tolist(), results)
                for name, results in self.results.items()
            }
        )
        template = shape if stage or rules else "plain"
        alias = "t." * (template != "hidden")
        text = render(
            f"sql/{template}.sql.jinja",
            dialect=dialect,
            table=table + dialect.alias,
            kept=keep and ", ".join(alias + dialect.name_of(name) for name in keep) + f",{KEPT}",
            clashes=[*outputs] if dialect.hides_clashes and not keep and self.types is None else [],
            number=number,
            rules=rules,
            outputs=listed_lines(_named(lines, name) for name, lines in outputs.items()),
            inputs=listed_lines(_named(lines, name) for name, lines in stage.items()),
            helpers=[*stage, *[number] * bool(rules)],
        )
        return self.within_limits(text, logic, [rules, *outputs.values()])

    def _refuse_clashes(self, keep: Sequence[str] | None) -> None:
        fold = self.dialect.fold
        for name in (name for name in keep or () if self.types and fold(name) not in self._table_types):
            raise TreerulesError(
                f'The table has no column "{name}" to keep. {suggestion(name, self.types or ())}'
            )
        kept = {*map(fold, keep)} if keep else self._table_types
        for name in (name for name in self.results if fold(name) in kept):
            raise TreerulesError(
                f'The table already has a column "{name}". Add {option("prefix", "new_")}, or choose the '
                f"columns with {option('keep')}."
            )

    def _outcome_remarks(self) -> list[str]:
        return [comment(value_text(outcome)) for outcome in self.model.outcomes.tolist()]

    def cases(self, logic: Logic, checks: Sequence[str] = ()) -> dict[str, list[str]]:
        """An expression for each output. The prediction's has each rule in full, and the others are brief."""
        remarks = [f"rule {number}" if number else "" for number in self.model.numbers.tolist()]
        return {
            name: logic.case(results, remarks if place == 0 else (), checks)
            if place < 2 or len(set(results)) > 1
            else results[:1]
            for place, (name, results) in enumerate(self.results.items())
        }

    def expressions(self) -> dict[str, list[str]]:
        """Each output as an expression over unqualified columns."""
        logic, checks = self._inline()
        cases = self.cases(logic, checks)
        self.within_limits("\n".join(cases[self._outputs[0]]), logic, cases.values())
        return cases

    def where(self, number: int) -> str:
        """The rows that one rule decides: those that it matches, less those that an earlier rule takes."""
        numbers = self.model.numbers.tolist()
        if number not in numbers:
            raise TreerulesError(f"The model has no rule {number}. {suggestion('', map(str, numbers))}")
        rule = self.model.rules[position := numbers.index(number)]
        earlier = self.model.rules[:position] if rule.is_else or not self.model.tree else ()
        logic, checks = self._inline()
        # An index serves only tests that stand outside any CASE.
        tests = [*self._rough_tests(rule.alternatives[0])] if len(rule.alternatives) == 1 else []
        if not (checks or rule.is_else):
            first, *others = logic.matches(rule.alternatives)
            if len(rule.alternatives) > 1:
                first, others[-1] = f"({first}", f"{others[-1]})"
            tests += ["\n  ".join([first, *others])]
        if earlier or checks or rule.is_else:
            own = [rule] if checks else []
            branches = logic.branches([*earlier, *own], ["0"] * len(earlier) + ["1"] * len(own))
            ending = [] if own and rule.is_else else [f"ELSE {int(not own)}"]
            tests += ["\n  ".join(case_of([*checks, *branches, *ending])) + " = 1"]
        text = "WHERE " + "\n  AND ".join(tests)
        return self.within_limits(text, logic, [[text]])

    def _rough_tests(self, conditions: Iterable[Condition]) -> Iterable[str]:
        inputs, plain = self._inputs(""), self._plain()
        for condition in conditions:
            source, operand = inputs[condition.column], plain.get(condition.column)
            is_converted = operand is None or operand.value != source.source
            if is_converted and source.type and (test := rough_test(source, source.type, condition)):
                yield test

    def within_limits(self, text: str, logic: Logic, expressions: Iterable[Sequence[str]]) -> str:
        dialect = self.dialect
        longest = dialect.max_expression and max(
            len(re.findall(r"\b(?:WHEN|AND|OR|IN)\b", " ".join(lines))) for lines in expressions
        )
        for size, limit, unit in (
            (len(text.encode()), dialect.max_bytes, "bytes"),
            (logic.n_terms + len(self.model.numbers), dialect.max_terms, "comparisons and constants"),
            (longest or 0, dialect.max_expression, "tests in one expression"),
        ):
            if limit is not None and size > limit:
                raise TreerulesError(
                    f"This SQL would have {size:,} {unit}, and {dialect.title} takes about {limit:,}. "
                    f"Shorten the model with simplify, or train it with a lower {option('max_depth')}."
                )
        return text
