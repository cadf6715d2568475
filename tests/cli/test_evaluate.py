import json

import pytest

from treerules.read.files import load

RULES = """
IF late_payments > 2 THEN status = "default"
IF debt_ratio > 0.45 THEN status = "refer"
ELSE status = "repaid"
"""


@pytest.fixture
def rules(tmp_path):
    path = tmp_path / "policy.rules"
    path.write_text(RULES)
    return path


def test_terminal_json_and_reports_give_the_same_figures(cli, rules, loans_csv, tmp_path):
    outputs = [tmp_path / name for name in ("report.html", "report.md", "counted.rules")]
    printed = cli("evaluate", rules, loans_csv, *(word for path in outputs for word in ("-o", path)))
    figures = json.loads(cli("evaluate", rules, loans_csv, "--json").out)
    assert printed.status == 0
    for text in (printed.out, outputs[0].read_text("utf-8"), outputs[1].read_text("utf-8")):
        assert "On 4,000 rows of loans.csv" in text
        assert f"{figures['accuracy']:.1%}" in text
        assert f"{figures['auc']:.3f}" in text
        assert f"{figures['ranking'][1]['bad_rate']:.1%}" in text
    assert load(outputs[2]).counts.tolist() == [rule["counts"] for rule in figures["rules"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--positive", "defualt"], 'Did you mean "default"?'),
        (["--cutoff", "20"], "write 0.2"),
        (["-o", "model.sql"], "recounted rules"),
        (["--weight", "nothing"], "nothing"),
    ],
)
def test_bad_options_get_one_message(cli, rules, loans_csv, options, message):
    done = cli("evaluate", rules, loans_csv, *options)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_it_overwrites_neither_its_model_nor_other_edited_rules(cli, rules, loans_csv, tmp_path):
    other = tmp_path / "other.rules"
    other.write_text(RULES)
    for path in (rules, other):
        assert cli("evaluate", rules, loans_csv, "-o", path).status == 2
        assert path.read_text() == RULES
    assert cli("evaluate", rules, loans_csv, "-o", other, "--force").status == 0
