"""Random scorecards through the predictor, the model files, code and ONNX."""

import random
import shutil
import subprocess
import sys
from dataclasses import replace

import onnx
import pytest

from tests.export.running import module
from tests.random_models import random_list, random_rows, random_schema, random_tree
from tests.random_points import CARD, assert_answers, random_points, slow_answer
from treerules.api.model import Model
from treerules.export.code.javascript import to_javascript
from treerules.export.code.python import to_python
from treerules.export.model_json import to_json
from treerules.export.onnx import to_onnx
from treerules.export.report import notebook_html, to_dot, to_html, to_markdown, to_svg
from treerules.export.rule_text import to_rules
from treerules.export.workbook import to_workbook
from treerules.model.schema import Kind
from treerules.read.model_json import from_json
from treerules.read.rule_text import parse_rules
from treerules.read.workbook import from_workbook
from treerules.review.verify.rows import Answers, probe_rows
from treerules.review.verify.runners import javascript_runner, onnx_runner, python_runner


@pytest.mark.parametrize("seed", range(30))
def test_the_predictor_python_and_onnx_agree_with_the_slow_interpreter(seed):
    model = random_points(seed, [6, 6, 0, 60][seed % 4])
    rows = random_rows(seed, model.schema) + probe_rows(model) * (seed < 2)
    assert_answers(model, rows, Answers.of_rows(model, rows))
    assert_answers(model, rows, python_runner(to_python(model)).run(rows))
    onnx.checker.check_model(graph := to_onnx(model), full_check=True)
    assert_answers(model, rows, onnx_runner(model, graph.SerializeToString()).run(rows), reasons=False)


@pytest.mark.parametrize("seed", range(6))
def test_onnx_on_a_matrix(seed):
    kinds = (Kind.NUMBER, Kind.DATE, *[Kind.INTEGER] * (seed % 2))
    schema = random_schema(random.Random(seed), kinds=kinds)
    schema = replace(schema, columns=tuple(replace(column, missing_codes=()) for column in schema.columns))
    model = random_points(seed, schema=schema)
    rows, graph = random_rows(seed, schema), to_onnx(model, matrix=True).SerializeToString()
    assert_answers(model, rows, onnx_runner(model, graph).run(rows), reasons=False)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("seed", range(12))
def test_javascript(seed):
    model = random_points(seed)
    rows = random_rows(seed, model.schema)
    assert_answers(model, rows, javascript_runner(model, to_javascript(model)).run(rows))


@pytest.mark.parametrize("seed", range(30))
def test_model_files_hold_the_whole_scorecard(seed):
    def unconditional(model):
        """The fingerprint covers the conditions, which a workbook puts in the order of its columns."""
        bare = model.with_rules(lambda rule: replace(rule, alternatives=()))
        return bare.rules, bare.scorecards

    model = random_points(seed)
    for again in parse_rules(to_rules(model)), from_json(to_json(model)), from_workbook(to_workbook(model)):
        assert (again.fingerprint, again.edited_from, again.stale_counts) == (model.fingerprint, None, {})
        assert unconditional(again) == unconditional(model)


@pytest.mark.parametrize("seed", range(10))
def test_reasons_of_lists_and_trees(seed):
    model = (random_tree if seed % 2 else random_list)(seed)
    rows = random_rows(seed, model.schema)
    expected = [slow_answer(model, row, 3)[-1] for row in rows]
    assert Model.of(model).reasons(rows, 3) == expected
    assert [*map(module(to_python(model, reasons=3)).reasons, rows)] == expected
    assert "def reasons" not in to_python(model)


@pytest.mark.parametrize("seed", range(8))
def test_every_page_and_picture_has_the_terms_as_text(seed):
    model = random_points(seed)
    assert to_html(model).count('<tr id="rule-') == len(model.all_rules)
    for page in to_html(model).split("<script")[0], notebook_html(model), to_svg(model), to_markdown(model):
        assert "<script" not in page
    for text in to_svg(model), to_dot(model):
        assert all(f"Rule {term.number}: IF" in text for term in model.terms)


def test_generated_python_passes_strict_type_checks_and_linting(tmp_path):
    pytest.importorskip("mypy")
    models = [parse_rules(CARD), *map(random_points, range(6))]
    for place, model in enumerate(models):
        (tmp_path / f"card{place}.py").write_text(to_python(model), encoding="utf-8")
    for tool in ["mypy", "--strict", "--cache-dir=cache"], ["ruff", "check", "--isolated"]:
        done = subprocess.run(
            [sys.executable, "-m", *tool, "."], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout
