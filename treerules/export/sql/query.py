"""The pieces of an export: the inputs, the rules and the outputs, put together in each form."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from treerules.errors import TreerulesError, suggestion
from treerules.export.rendering import render
from treerules.export.sql.dialects import Dialect
from treerules.export.sql.inputs import EXPECTED, Input, table_names
from treerules.export.sql.literals import comment
from treerules.export.sql.logic import FLAT_LEAVES, Logic, case_of, indented, lookup
from treerules.feedback import option
from treerules.model.core import RuleModel
from treerules.model.schema import value_text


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


def _listed(items: Iterable[Sequence[str]]) -> list[str]:
    """The lines of several items, with commas between the items."""
    lines: list[str] = []
    for item in items:
        if lines:
            lines[-1] += ","
        lines += item
    return lines


def _named(lines: Sequence[str], name: str) -> list[str]:
    return [*lines[:-1], f"{lines[-1]} AS {name}"]


class Query:
    """A model for one engine. `columns` maps the model's names to the table's, where they differ."""

    def __init__(
        self,
        model: RuleModel,
        dialect: Dialect,
        columns: Mapping[str, str],
        probabilities: bool,
        prefix: str = "",
    ) -> None:
        model.require_complete()
        if not re.fullmatch("([A-Za-z][A-Za-z0-9_]{0,39})?", prefix):
            raise TreerulesError(
                f"{option('prefix')} takes up to 40 letters, digits and underscores, such as risk_."
            )
        if probabilities and model.schema.is_regression:
            raise TreerulesError(
                f"A regression model has no probabilities. Leave out {option('probabilities')}."
            )
        self.model, self.dialect, self._probabilities = model, dialect, probabilities
        self._prefix = prefix
        self._names = table_names(model, dialect, columns)
        self._outputs = output_names(model, dialect, columns.values(), prefix)
        self._numbers = [str(number) for number in model.numbers.tolist()]

    @cached_property
    def _results(self) -> dict[str, list[str]]:
        """For each output, every rule's value."""
        prediction, rule_id, _, *classes = self._outputs
        results = {prediction: self.model.outcomes.tolist(), rule_id: self.model.numbers.tolist()}
        if self._probabilities:
            results |= zip(classes, self.model.probabilities.T.tolist(), strict=True)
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
            expected = ", ".join(
                filter(None, [EXPECTED[column.kind], column.cleaning, column.unit and f"in {column.unit}"])
            )
            expected += f" (missing: {codes})" if codes else ""
            columns.append(comment(f"{self._names[column.name]}: {expected}"))
        return {
            "target": comment(self.model.schema.target.name),
            "fingerprint": self.model.fingerprint,
            "dialect": self.dialect.name,
            "prefix": self._prefix,
            "columns": columns,
            "is_large": len(self._numbers) > 200,
        }

    def _inputs(self, prefix: str) -> dict[str, Input]:
        return {c.name: Input(c, self.dialect, prefix + self._names[c.name]) for c in self.model.inputs}

    def _inline(self, prefix: str = "") -> tuple[Logic, list[str]]:
        """Rules that read each column where they test it, and the checks that must come first."""
        inputs = self._inputs(prefix)
        read = {name: source.read() for name, source in inputs.items()}
        values = {name: " ".join(map(str.lstrip, value)) for name, (value, _) in read.items()}
        checks = [line for _, check in read.values() for line in check]
        return Logic(self.model, self.dialect, inputs, values), checks

    def _staged(self) -> tuple[Logic, dict[str, list[str]]]:
        """Rules on named values, and by name the expressions that read each of those once."""
        inputs = self._inputs("t.")
        names = self._helpers() if self.dialect.shape == "hidden" else self._names
        stage = {}
        for name, source in inputs.items():
            value, check = source.read()
            stage[names[name]] = (
                case_of([*check, f"ELSE {value[0]}", *indented(value[1:])]) if check else value
            )
        prefix = "m." if self.dialect.shape == "lateral" else ""
        return Logic(self.model, self.dialect, inputs, {name: prefix + names[name] for name in names}), stage

    def _helpers(self) -> dict[str, str]:
        """Names for the values that stand beside the table's own columns until the last step drops them."""
        in_table = (*self.model.schema.positions, *(quoted[1:-1] for quoted in self._names.values()))
        taken = {name.casefold() for name in in_table}
        helpers = {}
        for name in self._names:
            helper = "_".join([*re.findall(r"[^\W_]+", name[:40]), "in"])
            while helper.casefold() in taken or helper == "in":
                helper += "_"
            taken.add(helper.casefold())
            plain = re.fullmatch("[A-Za-z][A-Za-z0-9_]*", helper)
            helpers[name] = helper if plain else self.dialect.quote(helper)
        return helpers

    def select(self, table: str, *, fingerprint: bool) -> str:
        dialect = self.dialect
        checks: list[str] = []
        stage: dict[str, list[str]] = {}
        if dialect.shape == "json_table":
            logic, checks = self._inline("t.")
        else:
            logic, stage = self._staged()
        hidden = self.model.schema.output_name("matched_rule_number")
        rule_id = {"hidden": hidden, "json_each": "matched.value"}.get(dialect.shape, "matched.rule_id")
        numbers = self.model.numbers.tolist()
        outputs = {
            name: [rule_id] if name == self._outputs[1] else lookup(dialect, rule_id, numbers, results)
            for name, results in self._results.items()
        }
        if fingerprint:
            outputs[self._outputs[2]] = [dialect.literal(self.model.fingerprint)]
        text = render(
            f"sql/{dialect.shape}.sql.jinja",
            dialect=dialect,
            table=table + dialect.alias,
            clashes=[*map(self._output, outputs)] if dialect.hides_clashes else [],
            rule_id=rule_id,
            rules=logic.case(self._annotated_numbers(), checks),
            outputs=_listed(_named(lines, self._output(name)) for name, lines in outputs.items()),
            inputs=_listed(_named(lines, name) for name, lines in stage.items()),
            helpers=[rule_id, *stage],
        )
        return self._within_limits(text, logic.n_terms + len(numbers))

    def _annotated_numbers(self) -> list[str]:
        """In a model short enough to read, each rule's number has its outcome beside it."""
        if not 1 < len(self._numbers) <= FLAT_LEAVES + 1:
            return self._numbers
        outcomes = (comment(value_text(outcome)) for outcome in self.model.outcomes.tolist())
        return [f"{number}  -- {outcome}" for number, outcome in zip(self._numbers, outcomes, strict=True)]

    def _output(self, name: str) -> str:
        """Only a probability's name holds text of the user's, and needs quotes."""
        return name if name in self._outputs[:3] else self.dialect.identifier(name)

    def expression(self) -> str:
        """The prediction alone, over unqualified columns."""
        logic, checks = self._inline()
        results = next(iter(self._results.values()))
        text = "\n".join(logic.case(results, checks))
        return self._within_limits(text, logic.n_terms + len(results))

    def where(self, number: int) -> str:
        """The rows that one rule decides: those that it matches, less those that an earlier rule takes."""
        if str(number) not in self._numbers:
            raise TreerulesError(f"The model has no rule {number}. {suggestion('', self._numbers)}")
        position = self._numbers.index(str(number))
        rule = self.model.rules[position]
        earlier = self.model.rules[:position] if rule.is_else or not self.model.tree else ()
        logic, checks = self._inline()
        if earlier or checks:
            branches = logic.branches([*earlier, rule], ["0"] * len(earlier) + ["1"])
            first, *others = case_of([*checks, *branches, *["ELSE 0"] * (not rule.is_else)])
            others[-1] += " = 1"
        else:
            first, *others = logic.matches(rule.alternatives)
            others = indented(others)
            if len(rule.alternatives) > 1:
                first, others[-1] = f"({first}", f"{others[-1]})"
        return self._within_limits("\n".join([f"WHERE {first}", *others]), logic.n_terms)

    def _within_limits(self, text: str, n_terms: int) -> str:
        dialect = self.dialect
        for size, limit, unit in (
            (len(text.encode()), dialect.max_bytes, "bytes"),
            (n_terms, dialect.max_terms, "comparisons and constants"),
        ):
            if limit is not None and size > limit:
                raise TreerulesError(
                    f"This SQL would have {size:,} {unit}, and {dialect.title} takes about {limit:,}. "
                    f"Shorten the model with simplify, or train it with a lower {option('max_depth')}."
                )
        return text
