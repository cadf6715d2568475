"""Write commands.md and api.md from the code: python docs/make_reference.py"""

import inspect
import re
from pathlib import Path

import typer.main

import treerules
from treerules.cli.main import build_app
from treerules.data.options import ReadOptions

COMMANDS = """# Commands

Results go to standard output, and notes and progress to standard error. The exit status is 0 if all is well,
1 if `verify`, `check` or `diff` found something, 2 for bad input, and over 128 after a signal.
"""
API = """# Python API

Everything is in `treerules`. Errors that a user can cause are `TreerulesError`, a kind of `ValueError`.
Notes and progress go to the logger `treerules`. This page is made from what `help()` shows. An option that
several names share is described under the first.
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
        shared = [option for option in options if option.name in vars(ReadOptions())]
        reading = shared or reading
        text = re.sub(r"Example: (.*)", r"Example: `\1`", inspect.cleandoc(command.help))
        text += " It takes the [reading options](#reading-tables) too." * bool(shared)
        table = options_table(option for option in options if option not in shared)
        parts.append(f"## {name}\n\n`treerules {name} {' '.join(arguments)}`\n\n{text}\n\n{table}\n")
    return "\n".join([*parts, f"## Reading tables\n\n{options_table(reading)}\n"])


def entry(name: str, thing, level: str, described: set[str]) -> str:
    summary, *parts = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(thing))
    blocks = [f"{level} {name}", summary]
    for title, text in zip(parts[::2], parts[1::2], strict=True):
        items = [
            (head, " ".join(body.split())) for head, body in re.findall(r"^(\S.*)((?:\n +.*)*)", text, re.M)
        ]
        if title == "Examples":
            blocks.append(f"```text\n{text}\n```")
        elif title == "Returns":
            blocks.append(f"Returns `{items[0][0]}`. {items[0][1]}")
        else:
            lines = [f"- `{head}`: {body}" for head, body in items if head + body not in described]
            others = [f"`{head.split()[0]}`" for head, body in items if head + body in described]
            described.update(map("".join, items))
            blocks += [f"{title}:", "\n".join([*lines, *[f"- As above: {', '.join(others)}"] * bool(others)])]
    return "\n\n".join(blocks) + "\n"


def api() -> str:
    names = sorted(
        {*treerules.__all__} - {"TreerulesError", "Model"},
        key=lambda name: (name != "train", name.swapcase()),
    )
    members = {name: each for name, each in vars(treerules.Model).items() if name[0] != "_" and name != "of"}
    described = set()
    parts = [entry(name, getattr(treerules, name), "##", described) for name in [*names, "Model"]]
    parts += [entry(f"model.{name}", each, "###", described) for name, each in members.items()]
    return "\n".join([API, *parts])


PAGES = {"commands.md": commands, "api.md": api}

if __name__ == "__main__":
    for page, make in PAGES.items():
        Path(__file__).with_name(page).write_text(make(), encoding="utf-8")
