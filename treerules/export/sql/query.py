"""The pieces of an export: the inputs, the rules and the outputs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from treerules.errors import TreerulesError, suggestion
from treerules.export.outputs import Outputs, outputs_of
from treerules.export.sql.dialects import Dialect
from treerules.export.sql.inputs import EXPECTED, Input, mapping_option, table_names
from treerules.export.sql.literals import comment
from treerules.export.sql.logic import Logic, case_of, indented
from treerules.export.sql.operands import Operand, rough_test, typed_operand, with_stand_ins
from treerules.export.sql.sums import probabilities, sum_lines
from treerules.export.sql.types import Family, SqlType, sql_type
from treerules.feedback import option
from treerules.model.conditions import Condition
from treerules.model.core import RuleModel
from treerules.model.program import conditions_of
from treerules.model.schema import Kind, Outcome, value_text

# Reading a column takes one line up to this length, and is folded past it.
_LONGEST_LINE = 280


def output_names(
    model: RuleModel, dialect: Dialect, taken: Iterable[str] = (), prefix: str = "", n_reasons: int = 0
) -> Outputs:
    """The names of the outputs, as the engine gives them back."""

    def fits(name: str) -> bool:
        """Sixty bytes leave PostgreSQL and MySQL room for underscores."""
        return dialect.fits(name) and len(name.encode()) <= 60

    return outputs_of(model, taken, prefix, n_reasons, fits, lambda name: dialect.fold(name.lower()))


def _one_line(lines: Iterable[str]) -> str:
    return " ".join(map(str.lstrip, lines))


@dataclass(frozen=True, eq=False)
class Query:
    """A model for one engine.

    Attributes:
        columns: The table's name for each column that the model calls otherwise.
        typed: Whether each column has the natural type of its kind, unless `types` says otherwise.
        types: The declared type of each column of the table, by its name there, if they are known.
        reasons: How many of them to give.
    """

    model: RuleModel
    dialect: Dialect
    columns: Mapping[str, str] = field(default_factory=dict)
    probabilities: bool = False
    fingerprint: bool = False
    prefix: str = ""
    typed: bool = False
    types: Mapping[str, str] | None = None
    reasons: int = 0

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
    def outputs(self) -> Outputs:
        return output_names(self.model, self.dialect, self.columns.values(), self.prefix, self.reasons)

    @cached_property
    def table_types(self) -> dict[str, str]:
        """The declared types, by names as the engine compares them."""
        return {self.dialect.fold(name): declared for name, declared in (self.types or {}).items()}

    @cached_property
    def input_types(self) -> dict[str, SqlType]:
        """The type that the SQL assumes of each input; none, if it is to read any."""
        dialect, found = self.dialect, {}
        for column in self.model.inputs if self.typed or self.types is not None else ():
            name = self.columns.get(column.name, column.name)
            declared = self.table_types.get(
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
        found: dict[str, list[Condition]] = {name: [] for name in self.model.schema.testable}
        for test in conditions_of(self.model):
            found[test.column].append(test)
        return found

    @property
    def added(self) -> list[str]:
        """The names of the outputs that were asked for."""
        names = self.outputs
        optional = [*names.probabilities * self.probabilities, *[names.fingerprint] * self.fingerprint]
        rule_id = [] if self.model.link else [names.rule_id]
        return [names.prediction, *rule_id, *names.scores.values(), *optional, *names.reasons]

    def results(self, scores: Mapping[str, str]) -> dict[str, list[str]]:
        """For each output but reasons, by its name as SQL, every rule's value. `scores` has each as SQL."""
        model, dialect, names, n_rules = self.model, self.dialect, self.outputs, len(self.model.numbers)

        def literals(values: Sequence[Outcome]) -> list[str]:
            spelt = {value: dialect.literal(value) for value in {*values}}
            return [spelt[value] for value in values]

        predictions = literals(model.outcomes.tolist())
        for position, outcome in model.score_outcomes.items():
            # A factor is a float, and so makes the result one.
            score = scores[outcome.name] + f" * {dialect.literal(1.0)}" * (outcome.times == outcome.over)
            predictions[position] = outcome.spelt(score, dialect.literal, "EXP")
        results = {names.prediction: predictions}
        if not model.link:
            results[names.rule_id] = literals(model.numbers.tolist())
        for card in model.scorecards:
            scale = f" / {dialect.literal(card.over)}" * bool(model.link)
            results[dialect.name_of(names.scores[card.name])] = [scores[card.name] + scale] * n_rules
        if self.probabilities:
            if model.has_curve:
                rates = [[formula] * n_rules for formula in probabilities(model, scores, dialect)]
            else:
                rates = [*map(literals, model.probabilities.T.tolist())]
            results |= dict(zip(map(dialect.identifier, names.probabilities), rates, strict=True))
        if self.fingerprint:
            results[names.fingerprint] = literals([model.fingerprint] * n_rules)
        return results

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

    @property
    def is_plain(self) -> bool:
        """Whether the rules can compare every input as it is."""
        return len(self._plain()) == len(self.names)

    def _logic(self, operands: Mapping[str, Operand], scores: Mapping[str, str]) -> Logic:
        whole = sql_type(self.dialect.types[Kind.INTEGER], self.dialect.name)._replace(family=Family.INTEGER)
        sums = {
            name: Operand(
                Input(self.model.schema[name], self.dialect, value), value, whole, is_nullable=False
            )
            for name, value in scores.items()
        }
        return Logic(self.model, self.dialect, {**operands, **sums})

    def inline(self, alias: str, scores: Mapping[str, str]) -> tuple[Logic, list[str]]:
        """Rules that read each column where they test it, and the checks that must come first."""
        operands, checks = self._plain(alias), []
        for name, source in self._inputs(alias).items():
            if name not in operands:
                value, check = replace(source, is_immutable=True).read()
                operands[name] = Operand(source, _one_line(value))
                checks += check
        return self._logic(operands, scores), checks

    def _standalone(self) -> tuple[Logic, list[str], dict[str, str]]:
        """As `inline` over unqualified columns, with each score added up wherever it is used."""
        if self.model.picks_largest:
            raise TreerulesError(
                "One expression would repeat the trees of every class many times. "
                f"Use {option('form', 'select')} or {option('form', 'view')}."
            )
        terms, _ = self.inline("", {})
        scores = {
            card.name: "\n    ".join(sum_lines(terms, card, self.dialect)) for card in self.model.scorecards
        }
        logic, checks = self.inline("", scores)
        if scores:
            logic.n_terms = terms.n_terms * sum(
                len(rule.columns & scores.keys()) for rule in self.model.rules
            )
        return logic, checks, scores

    def staged(self, scores: Mapping[str, str]) -> tuple[Logic, dict[str, list[str]]]:
        """Rules on named values, and by name the expressions that read each of those once."""
        shape, operands, stage = self.dialect.shape, self._plain(), {}
        if self.model.link:
            # Trees test a column so often that it pays to set NaN aside once.
            operands = {name: operand for name, operand in operands.items() if not operand.has_nan}
        names = self.helpers(self.names, "in") if shape == "hidden" else self.names
        for name, source in self._inputs("t." * (shape in ("json_each", "lateral"))).items():
            if name not in operands:
                value, check = source.read()
                named = "m." * (shape == "lateral") + names[name]
                template, operands[name] = with_stand_ins(source, named, self._conditions[name])
                value = value if template == "{0}" else [template.format(_one_line(value))]
                lines = case_of([*check, f"ELSE {value[0]}", *indented(value[1:])]) if check else value
                stage[names[name]] = [line] if len(line := _one_line(lines)) <= _LONGEST_LINE else lines
        return self._logic(operands, scores), stage

    def helpers(self, names: Iterable[str], ending: str) -> dict[str, str]:
        """Names for the values that stand beside the table's own columns until the last step drops them."""
        in_table = (*self.model.schema.positions, *self.columns.values(), *self.table_types, *self.added)
        taken = {name.casefold() for name in in_table}
        helpers = {}
        for name in names:
            helper = "_".join([*re.findall(r"[^\W_]+", name[:40]), ending])
            while helper.casefold() in taken or helper == ending:
                helper += "_"
            taken.add(helper.casefold())
            plain = re.fullmatch("[A-Za-z][A-Za-z0-9_]*", helper)
            helpers[name] = helper if plain else self.dialect.quote(helper)
        return helpers

    def cases(
        self, logic: Logic, results: Mapping[str, list[str]], checks: Sequence[str] = ()
    ) -> dict[str, list[str]]:
        """An expression for each output. The prediction's has each rule in full, and the others are brief."""
        n_decided = 1 if self.model.link else 2
        numbers = [] if self.model.link else self.model.numbers.tolist()
        remarks = [f"rule {number}" if number else "" for number in numbers]
        n_checked = n_decided + len(self.model.scorecards)
        return {
            name: logic.case(values, remarks if place == 0 else (), checks)
            if place < n_decided or len(set(values)) > 1
            else case_of([*(checks if place < n_checked else ()), f"ELSE {values[0]}"])
            for place, (name, values) in enumerate(results.items())
        }

    def expressions(self) -> dict[str, list[str]]:
        """Each output as an expression over unqualified columns."""
        logic, checks, scores = self._standalone()
        cases = self.cases(logic, self.results(scores), checks)
        self.within_limits("\n".join(cases[self.outputs.prediction]), logic, cases.values())
        return cases

    def where(self, number: int) -> str:
        """The rows that one rule decides: those that it matches, less those that an earlier rule takes."""
        self.model.require_rules("A WHERE clause")
        numbers = self.model.numbers.tolist()
        if number not in numbers:
            is_term = any(term.number == number for term in self.model.terms)
            cause = f"Rule {number} only adds points" if is_term else f"The model has no rule {number}"
            raise TreerulesError(f"{cause}. {suggestion('', map(str, numbers))}")
        rule = self.model.rules[position := numbers.index(number)]
        earlier = self.model.rules[:position] if rule.is_else or not self.model.tree else ()
        logic, checks, _ = self._standalone()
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
        for condition in (test for test in conditions if test.column in inputs):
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
            (sum(tree.n_leaves - 1 for tree in self.model.trees), dialect.max_splits, "splits of trees"),
        ):
            if limit is not None and size > limit:
                shorten = "extract" if self.model.link else "simplify"
                raise TreerulesError(
                    f"This SQL would have {size:,} {unit}, and {dialect.title} takes about {limit:,}. "
                    f"Shorten the model with {shorten}, or train it with a lower {option('max_depth')}."
                )
        return text
