import pytest

import treerules
from treerules import TreerulesError

TABLES = [
    "país,y\nEspaña,1\nMéxico,0\n",
    "price,y\n£5,1\n£7,0\n",
    "a,y\n" + "café,1\n" * 40_000 + "España,0\n",
]


@pytest.mark.parametrize("text", TABLES, ids=range(3))
def test_a_table_with_two_readings_stops_and_shows_both(tmp_path, cli, text):
    (path := tmp_path / "rows.csv").write_bytes(text.encode("cp1252"))
    (rules := tmp_path / "model.rules").write_text("IF y = 1 THEN d = 1\nELSE d = 0")
    result = cli("predict", rules, path)
    assert result.status == 2
    assert "--encoding windows-1252: " in result.err
    assert "--encoding windows-1250: " in result.err
    assert cli("predict", rules, path, "--encoding", "cp1252").out.count(text.split()[-1]) == 1


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1252", "café"), ("gbk", "色泽青绿的好瓜是乌黑"), ("cp1251", "Москва"), ("cp932", "東京はい")],
)
def test_one_likely_reading_is_taken(tmp_path, encoding, word):
    (path := tmp_path / "rows.csv").write_bytes(f"a,y\n{word},1\nb,0\n".encode(encoding))
    assert word in treerules.train(path, "y").schema["a"].categories


def test_a_rule_file_is_read_in_the_same_way(tmp_path, cli):
    (path := tmp_path / "a.rules").write_bytes('IF p = "España" THEN y = "£"\nELSE y = "no"'.encode("cp1252"))
    with pytest.raises(TreerulesError, match="two ways"):
        treerules.load(path)
    assert treerules.load(path, encoding="cp1252").predict({"p": "España"}).tolist() == ["£"]
    assert "España" in cli("show", path, "--encoding", "cp1252").out
