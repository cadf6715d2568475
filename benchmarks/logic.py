"""`check`, `diff` and `simplify`: their speed on synthetic rules, and what `simplify` saves on real trees.

python benchmarks/logic.py [--data FOLDER]
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from harness import header, row, seconds, show_time, synthetic

import treerules
from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema
from treerules.model.simplify import simplify
from treerules.review.check import check
from treerules.review.diff import diff


def overlapping_rules(n_rules: int, gaps: float, seed: int = 0) -> RuleModel:
    """Random rules of 3 to 6 conditions on 20 columns. A share `gaps` of those let missing values in."""
    rng = random.Random(seed)
    columns = tuple(Column(f"x{number}", Kind.NUMBER) for number in range(20))

    def condition(column: Column) -> Interval:
        side = rng.choice([{"high": rng.randint(5, 60)}, {"low": rng.randint(40, 95)}])
        return Interval(column.name, missing=rng.random() < gaps, **side)

    rules = [
        Rule(number, (tuple(map(condition, rng.sample(columns, rng.randint(3, 6)))),), rng.choice("ab"))
        for number in range(1, n_rules + 1)
    ]
    return RuleModel(Schema(columns, Column("y", Kind.TEXT, ("a", "b"))), (*rules, else_rule("a")))


def grown_tree(n_leaves: int, seed: int = 0) -> RuleModel:
    x, y = synthetic(40 * n_leaves, seed=seed)
    return treerules.TreeClassifier(prune="none", max_leaf_nodes=n_leaves).fit(x, y).model_


def edited(model: RuleModel) -> RuleModel:
    """The rules as a list, with a condition taken from one in the middle and a new rule on top."""
    rules = list(model.rules)
    middle = rules[len(rules) // 2]
    rules[len(rules) // 2] = replace(middle, alternatives=(middle.alternatives[0][1:],))
    policy = Rule(len(rules), (rules[0].alternatives[0][:1],), rules[1].outcome)
    return RuleModel(model.schema, (policy, *rules))


def speed(n_rules: int) -> None:
    header("Work", "Time", "Target")
    makers = {
        "leaves of a tree": lambda seed: grown_tree(n_rules, seed),
        "overlapping rules": lambda seed: overlapping_rules(n_rules, 0, seed),
        "overlapping rules that let gaps in": lambda seed: overlapping_rules(n_rules, 0.3, seed),
    }
    for name, make in makers.items():
        model, unrelated = make(0), make(1)
        changed = edited(model)
        works = {
            f"`check`, {n_rules} {name}, edited": lambda: check(changed).to_dict(),  # noqa: B023
            "`diff` with the original": lambda: diff(model, changed).to_dict(),  # noqa: B023
            "`diff` with an unrelated model": lambda: diff(model, unrelated).to_dict(),  # noqa: B023
        }
        for title, work in works.items():
            row(title, show_time(seconds(work)), "2 s")
    tree = grown_tree(2 * n_rules)
    row(f"`simplify`, {tree.n_rules:,} leaves", show_time(seconds(lambda: simplify(tree))), "5 s")


def savings(folder: Path) -> None:
    header("Table", "CART conditions", "Simplified", "C4.5 conditions", "Simplified")
    ratios: dict[str, list[float]] = {"cart": [], "c45": []}
    n_counted = 0
    for path in sorted((folder / "suite").glob("*.parquet")):
        cells = []
        for algorithm, found in ratios.items():
            tree = treerules.train(path, target="target", ignore=["fold"], algorithm=algorithm)
            short = simplify(tree)
            cells += [tree.n_conditions, short.n_conditions]
            found.append(short.n_conditions / tree.n_conditions if tree.n_conditions else 1.0)
            n_counted += all(rule.counts is not None for rule in short.rules)
        row(path.stem, *cells)
    row(
        "Ratio, geometric mean (target 0.5)",
        *(c for r in ratios.values() for c in ("", f"{geometric_mean(r):.2f}")),
    )
    print(f"\nEvery rule kept its counts in {n_counted} of {2 * len(ratios['cart'])} trees.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="a folder whose suite/ holds Parquet files with `target` and `fold`"
    )
    parser.add_argument("--rules", type=int, default=500)
    arguments = parser.parse_args()
    speed(arguments.rules)
    if arguments.data:
        print()
        savings(arguments.data)
