"""How long the three model files take to write and read, on synthetic rules.

python benchmarks/model_files.py [--rules 10000]
"""

import argparse
import random
from dataclasses import replace

from harness import header, row, seconds, show_time

from treerules.export.model_json import to_json
from treerules.export.rule_text import to_rules
from treerules.export.workbook import to_workbook
from treerules.model.core import RuleModel
from treerules.model.schema import Column, Kind, Schema
from treerules.model.tree import Node, Tree
from treerules.read.model_json import from_json
from treerules.read.rule_text import parse_rules
from treerules.read.workbook import from_workbook

N_COLUMNS = 20


def typed_rules(n_rules: int) -> str:
    """Rules as a person might type them: no header, three conditions each, and few repeats."""
    rng = random.Random(0)
    lines = []
    for _ in range(n_rules):
        one, other = rng.sample(range(N_COLUMNS), 2)
        first, second = rng.sample(range(50), 2)
        lines.append(
            f"IF x{one} <= {rng.random():.5f} AND x{other} > {rng.randrange(100_000)} "
            f'AND region IN ("r{first}", "r{second}") THEN y = "{rng.choice("ab")}"'
        )
    return "\n".join([*lines, 'ELSE y = "a"'])


def balanced_tree(n_leaves: int) -> RuleModel:
    """Each test cuts the range that its path has left of a random column."""
    rng = random.Random(0)
    nodes, ranges = [], [[(0.0, 1.0)] * N_COLUMNS]
    for position in range(2 * n_leaves - 1):
        node = Node(rng.randrange(2), (rng.randint(1, 99), rng.randint(1, 99)))
        if position < n_leaves - 1:
            column = rng.randrange(N_COLUMNS)
            low, high = ranges[position][column]
            cut = round(low + (high - low) * rng.uniform(0.3, 0.7), 6)
            for side in ((low, cut), (cut, high)):
                ranges.append([*ranges[position][:column], side, *ranges[position][column + 1 :]])
            children = (2 * position + 1, 2 * position + 2)
            node = replace(node, column=column, children=children, threshold=cut, missing=int(cut < 0.5))
        nodes.append(node)
    columns = tuple(Column(f"x{place}", Kind.NUMBER, missing_as=0.5) for place in range(N_COLUMNS))
    return RuleModel(Schema(columns, Column("y", Kind.TEXT, ("a", "b"))), Tree.from_nodes(nodes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=10_000)
    n_rules = parser.parse_args().rules
    header("Model", "File", "Size", "Write", "Read")
    typed = typed_rules(n_rules)
    read_time = show_time(seconds(lambda: parse_rules(typed)))
    row(
        f"{n_rules:,} typed rules, {3 * n_rules:,} conditions",
        ".rules",
        f"{len(typed) / 1e6:.2g} MB",
        "",
        read_time,
    )
    tree = balanced_tree(n_rules)
    for suffix, write, read in [
        (".rules", to_rules, parse_rules),
        (".json", to_json, from_json),
        (".xlsx", to_workbook, from_workbook),
    ]:
        content = write(tree)
        # A copy has none of the model's cached rules or fingerprint.
        write_time = seconds(lambda write=write: write(replace(tree)))
        read_time = seconds(lambda read=read, content=content: read(content))
        name = f"Tree of {n_rules:,} leaves, {tree.n_conditions:,} conditions"
        row(name, suffix, f"{len(content) / 1e6:.2g} MB", show_time(write_time), show_time(read_time))


if __name__ == "__main__":
    main()
