"""Write commands.md and api.md from the code: python docs/make_reference.py"""

import inspect
import re
from pathlib import Path

import typer.main

import treerules
from treerules.cli.main import build_app
from treerules.cli.reading import READ_FLAGS

COMMANDS = """# Commands

Results go to standard output, and notes and progress to standard error. The exit status is 0 if all is well,
1 if `verify`, `check` or `diff` found something, 2 for bad input, and 130 after an interrupt.
"""
API = """# Python API

Everything is in `treerules`. Errors that a user can cause are `TreerulesError`, a kind of `ValueError`.
Notes and progress go to the logger `treerules`. `**reading` stands for the options for
[reading tables](tables.md), and [Algorithms](algorithms.md#options) lists the learner's. A model also has
`rules`, `n_rules`, `n_conditions`, `fingerprint`, `schema`, `tree` (None for a list) and `training`.
"""


def options_table(options) -> str:
    lines = ["| Option | Meaning |", "|---|---|"]
    for option in options:
        usage = " ".join([", ".join(option.opts), *([] if option.is_flag else [option.metavar])])
        lines.append(
            "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{usage}`", option.help)) + " |"
        )
    return "\n".join(lines)


def commands() -> str:
    parts, reading = [COMMANDS], []
    for name, command in typer.main.get_command(build_app()).commands.items():
        options = [each for each in command.params if each.param_type_name == "option"]
        arguments = [each.metavar for each in command.params if each not in options]
        shared = [option for option in options if option.name in READ_FLAGS]
        reading = shared or reading
        text = re.sub(r"Example: (.*)", r"Example: `\1`", inspect.cleandoc(command.help))
        text += " It takes the [reading options](#reading-tables) too." * bool(shared)
        table = options_table(option for option in options if option not in shared)
        parts.append(f"## {name}\n\n`treerules {name} {' '.join(arguments)}`\n\n{text}\n\n{table}\n")
    return "\n".join([*parts, f"## Reading tables\n\n{options_table(reading)}\n"])


def entry(name: str, thing, level: str) -> str:
    text = inspect.getdoc(thing).replace("Args:\n", "")
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    if isinstance(thing, property) or thing is treerules.Model:
        return f"{level} {name}\n\n{text}\n"
    parameters = [
        each.replace(annotation=each.empty) for each in inspect.signature(thing).parameters.values()
    ]
    signature = inspect.Signature([each for each in parameters if each.name != "self"])
    return f"{level} {name}\n\n`{name}{signature}`\n\n{text}\n"


def api() -> str:
    names = sorted(
        {*treerules.__all__} - {"TreerulesError", "Model"},
        key=lambda name: (name != "train", name.swapcase()),
    )
    members = {name: each for name, each in vars(treerules.Model).items() if name[0] != "_" and name != "of"}
    parts = [entry(name, getattr(treerules, name), "##") for name in [*names, "Model"]]
    return "\n".join([API, *parts, *(entry(f"model.{name}", each, "###") for name, each in members.items())])


PAGES = {"commands.md": commands, "api.md": api}

if __name__ == "__main__":
    for page, make in PAGES.items():
        Path(__file__).with_name(page).write_text(make(), encoding="utf-8")
