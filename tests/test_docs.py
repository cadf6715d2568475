"""The examples in the README and the manual run, and print what they show."""

import doctest
import inspect
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import treerules

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_as_shown(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {}
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(block, names)
            continue
        for command, shown in re.findall(r"^\$ treerules (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            result = cli(*shlex.split(command))
            assert result.status < 2 or shown.startswith("Error"), result.err
            printed = {" ".join(line.split()) for line in (result.out + result.err).splitlines()}
            shown = shown if shutil.which("node") else re.sub("^JavaScript .*", "", shown, flags=re.MULTILINE)
            assert {" ".join(line.split()) for line in shown.splitlines()} - {*printed, "", "..."} == set()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text(encoding="utf-8")
    ] == []


def test_the_references_are_current():
    for page, make in runpy.run_path(ROOT / "docs" / "make_reference.py")["PAGES"].items():
        assert (ROOT / "docs" / page).read_text(encoding="utf-8") == make(), (
            "run python docs/make_reference.py"
        )


@pytest.mark.parametrize(("script", "expected"), [("buyers.py", "0.2660"), ("recommend.py", "you liked")])
def test_example_scripts(script, expected, capsys):
    runpy.run_path(ROOT / "examples" / script)
    assert expected in capsys.readouterr().out


PUBLIC = {name: getattr(treerules, name) for name in treerules.__all__ if name != "TreerulesError"}


@pytest.mark.parametrize("name", PUBLIC)
def test_help_describes_every_parameter_and_its_example_runs(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    thing = PUBLIC[name]
    methods = inspect.getmembers(
        thing, lambda each: str(getattr(each, "__module__", "")).startswith("treerules.")
    )
    methods = [each for key, each in methods if inspect.isfunction(each) and not re.match("_|set_", key)]
    for each in [thing] * (name != "Model") + [
        each for each in methods if "model.core" not in each.__module__
    ]:
        for parameter in inspect.signature(each).parameters.keys() - {"self"}:
            assert re.search(rf"^\**{parameter}\b.*\n    \S", inspect.getdoc(each), re.MULTILINE), (
                each,
                parameter,
            )
    example = doctest.DocTestParser().get_doctest(thing.__doc__, {"treerules": treerules}, name, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert (result.failed, result.attempted > 0) == (0, True)
