"""A command that is stopped says so in a line, and leaves nothing behind."""

import os
import signal
import subprocess
import sys

import pytest

from treerules.data import arrow

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def predict(folder, loans_csv, output, prelude):
    (folder / "a.rules").write_text("IF age > 30 THEN d = 1\nELSE d = 0")
    script = f"{prelude}\nfrom treerules.cli.main import main\nmain()"
    command = [sys.executable, "-c", script, "predict", "a.rules", loans_csv, "-o", output]
    result = subprocess.run(
        command, cwd=folder, text=True, capture_output=True, env=os.environ | {"TMPDIR": str(folder)}
    )
    assert [path.name for path in folder.iterdir()] == ["a.rules"]
    return result


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_leaves_no_scratch_file(tmp_path, loans_csv, name):
    prelude = (
        f"import signal, treerules.data.output as writing\nsignal.signal(signal.{name}, signal.SIG_DFL)\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"writing.write_table = lambda *_, **__: signal.raise_signal(signal.{name})"
    )
    result = predict(tmp_path, loans_csv, "out.csv", prelude)
    assert (result.returncode, result.stderr.count("Interrupted")) == (128 + getattr(signal, name), 1)


@pytest.mark.parametrize("output", ["out.xlsx", "out.csv", "out.parquet"])
@pytest.mark.parametrize("room", [100, 30_000])
def test_a_full_disk_is_one_line(tmp_path, loans_csv, output, room):
    prelude = (
        "import resource, treerules, treerules.data.output, treerules.data.output.workbook\n"
        "treerules.parse_rules('IF age > 30 THEN d = 1 ELSE d = 0').predict({'age': [1.0, 2.0]})\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    )
    result = predict(tmp_path, loans_csv, output, prelude)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr


def test_arrows_threads_hold_no_python_object():
    content = bytes(bytearray(b"a,b\n1,2\n"))
    before = sys.getrefcount(content)
    buffer = arrow.owned_buffer(content)
    assert (sys.getrefcount(content), buffer.to_pybytes()) == (before, content)
