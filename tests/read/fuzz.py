"""Fuzz one reader of model files with atheris (`pip install atheris`). Keep what it finds as a test.

python -m tests.read.fuzz rules|json|workbook [SECONDS]

A reader must give a model or a `TreerulesError`, and a model must survive rule text and JSON.
"""

import io
import logging
import sys
import tempfile
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["treerules"]):
    from tests.random_points import CARD, random_points
    from tests.read.models import POLICY, assorted
    from treerules.errors import TreerulesError
    from treerules.export.model_json import to_json
    from treerules.export.rule_text import to_rules
    from treerules.export.workbook import to_workbook
    from treerules.read import model_json
    from treerules.read.rule_text import parse_rules
    from treerules.read.workbook import from_workbook

MODELS = [*assorted(8), *map(random_points, range(6))]
with zipfile.ZipFile(io.BytesIO(to_workbook(parse_rules(POLICY)))) as _archive:
    PARTS = {name: _archive.read(name) for name in _archive.namelist()}
# A damaged archive is refused at once, so an input is one part of a workbook, after a byte that says which.
FUZZED = [
    name for name in PARTS if any(word in name for word in ("sheet1.xml", "Strings", "workbook", "styles"))
]


def read_workbook(data):
    parts = PARTS | {FUZZED[sum(data[:1]) % len(FUZZED)]: data[1:]}
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return from_workbook(output.getvalue())


def ignore_fingerprints():
    """Anyone can compute a fingerprint, so the other checks must hold without it."""
    require = model_json.require
    model_json.require = lambda holds, problem: require(holds or "fingerprint" in problem, problem)


READERS = {
    "rules": (
        lambda data: parse_rules(data.decode(errors="replace")),
        lambda: [text.encode() for text in (POLICY, CARD, *map(to_rules, MODELS))],
    ),
    "json": (model_json.from_json, lambda: [to_json(model).encode() for model in MODELS]),
    "workbook": (read_workbook, lambda: [bytes([place]) + PARTS[name] for place, name in enumerate(FUZZED)]),
}


def main(reader, seconds=120):
    read, seeds = READERS[reader]

    def try_one(data):
        try:
            model = read(data)
        except TreerulesError:
            return
        assert parse_rules(to_rules(model)).schema.target.name == model.schema.target.name
        assert model_json.from_json(to_json(model)).fingerprint == model.fingerprint
        assert reader == "json" or parse_rules(to_rules(model)).fingerprint == model.fingerprint

    logging.disable()
    ignore_fingerprints()
    corpus = Path(tempfile.mkdtemp(prefix="treerules-fuzz-"))
    for number, seed in enumerate(seeds()):
        (corpus / str(number)).write_bytes(seed)
    limits = [
        f"-max_total_time={seconds}",
        "-timeout=20",
        "-rss_limit_mb=1500",
        f"-artifact_prefix={corpus}/",
    ]
    atheris.Setup([sys.argv[0], str(corpus), *limits], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
