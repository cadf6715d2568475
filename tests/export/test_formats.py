from dataclasses import replace

import openpyxl
import pytest

from tests.random_models import random_list, random_tree
from tests.read.models import POLICY, facts
from treerules.errors import TreerulesError
from treerules.export.formats import FOLDER_FILES, FORMATS, output_paths, save, save_all
from treerules.read.files import load
from treerules.read.rule_text import parse_rules

MODEL, OTHER = random_tree(1), random_list(2)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_carries_the_fingerprint_and_is_the_same_each_time(tmp_path, suffix):
    (path,) = save(MODEL, tmp_path / f"a{suffix.upper()}")
    first = path.read_bytes()
    assert save(MODEL, path)[0].read_bytes() == first
    if suffix in (".rules", ".json", ".xlsx"):
        assert facts(load(path)) == facts(MODEL)
    else:
        assert MODEL.fingerprint.encode() in first


def test_each_writer_gets_its_own_options(tmp_path):
    save_all(
        MODEL, output_paths(tmp_path), table="loans", feed=True, title="For May", dialect=None, matrix=False
    )
    assert names(tmp_path) == sorted([*FOLDER_FILES, "model_feed.py"])
    assert "loans" in (tmp_path / "model.sql").read_text()
    assert "For May" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.py", {"dialect": "sqlite"}, "dialect applies only to .sql"),
        ("a.sql", {"feed": True}, "feed applies only to .onnx"),
        ("a.sql", {"dialekt": "sqlite"}, 'Did you mean "dialect"'),
        ("a.pkl", {}, "names no format"),
    ],
)
def test_what_does_not_apply_is_refused(tmp_path, name, options, message):
    with pytest.raises(TreerulesError, match=message):
        save(MODEL, tmp_path / name, **options)
    assert names(tmp_path) == []


def test_a_folder_is_written_whole_or_not_at_all(tmp_path):
    with pytest.raises(TreerulesError, match="No rule decides"):
        save_all(parse_rules("IF x > 1 THEN y = 1"), output_paths(tmp_path))
    assert names(tmp_path) == []


def _annotate(path):
    book = openpyxl.load_workbook(path)
    book["Rules"]["Z1"] = "# seen"
    book.save(path)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("a.rules", lambda path: path.write_text(path.read_text().replace("RULE 1:", "RULE 99:"))),
        ("a.rules", lambda path: path.write_text(path.read_text() + "# seen\n")),
        ("a.rules", lambda path: path.write_text(POLICY)),
        ("a.xlsx", _annotate),
        ("a.xlsx", lambda path: path.write_text("something else")),
    ],
)
def test_edited_files_are_replaced_only_by_force(tmp_path, name, edit):
    (path,) = save(OTHER, tmp_path / name)
    save(MODEL, path)
    edit(path)
    before = path.read_bytes()
    with pytest.raises(TreerulesError, match="force=True"):
        save(OTHER, path)
    assert path.read_bytes() == before
    save(OTHER, path, force=True)
    assert load(path).fingerprint == OTHER.fingerprint


def test_other_line_ends_are_no_edit(tmp_path):
    (path,) = save(MODEL, tmp_path / "a.rules")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert load(save(OTHER, path)[0]).fingerprint == OTHER.fingerprint


def test_an_edited_rule_file_stops_the_whole_folder(tmp_path):
    (tmp_path / "model.rules").write_text(POLICY)
    with pytest.raises(TreerulesError, match="edited or written by hand"):
        save_all(MODEL, output_paths(tmp_path))
    assert names(tmp_path) == ["model.rules"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.rules", None, "Cannot read"),
        ("a.json", b"", "is empty"),
        ("a.csv", b"x,y", "not a model file"),
        ("a.rules", b"\x89PNG\r\n\x1a\n\0\0\xff\xfe", "not text"),
    ],
)
def test_what_cannot_be_loaded(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(TreerulesError, match=message):
        load(tmp_path / name)


@pytest.mark.parametrize("suffix", [".rules", ".json", ".xlsx"])
def test_a_model_file_too_large_to_read_back_is_not_written(suffix, tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, suffix, replace(FORMATS[suffix], limit=None if suffix == ".xlsx" else 100))
    monkeypatch.setattr("treerules.export.workbook.MAX_CELLS", 10)
    with pytest.raises(TreerulesError, match="could not be read back"):
        save(random_tree(0), tmp_path / f"model{suffix}")
    assert not list(tmp_path.iterdir())
