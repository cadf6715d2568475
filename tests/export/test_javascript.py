import shutil

import pytest

import treerules
from tests.export.running import chain, edge_models, wide_tree
from tests.random_models import random_list, random_rows, random_tree
from treerules.export.code.javascript import to_javascript
from treerules.review.verify.results import Check
from treerules.review.verify.rows import Answers
from treerules.review.verify.runners import javascript_runner

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

MODELS = [make(seed) for seed in range(25) for make in (random_tree, random_list)]
MODELS += [*edge_models(), chain(1500), chain(1500, left=True), wide_tree(5000), random_list(0, 3000)]
MODELS.append(
    treerules.parse_rules(
        "TARGET y integer COLUMN `__proto__` integer COLUMN class text\n"
        'IF `__proto__` = 9007199254740993 OR class IN ("a", "b", "c", "</script>\\u2028")\n'
        "THEN y = 9007199254740993 ELSE y = 0"
    )
)


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
def test_node_gives_the_models_answers(model):
    rows, source, check = random_rows(0, model.schema, 100), to_javascript(model), Check("")
    check.compare(rows, Answers.of_rows(model, rows), javascript_runner(model, source).run(rows))
    assert (check.n_rows, check.first) == (100, None)
    assert "</" not in source


def test_an_absent_key_is_an_error_that_names_the_column():
    model = treerules.parse_rules("IF a > 1 AND toString > 1 THEN y = 1\nELSE y = 0")
    with pytest.raises(treerules.TreerulesError, match='no column "toString"'):
        javascript_runner(model, model.to_code("javascript")).run([{"a": 0.0}])


def test_verify_runs_the_file(cli, tmp_path):
    (rules := tmp_path / "a.rules").write_text("IF a > 1 THEN y = 1\nELSE y = 0")
    path = tmp_path / "a.js"
    assert cli("export", rules, "-o", path).status == 0
    assert cli("verify", rules, "--file", path).status == 0
    assert "JavaScript" in cli("verify", rules).out
    path.write_text(path.read_text().replace("a > 1", "a >= 1"))
    assert "DIFFERS" in cli("verify", rules, "--file", path).out
