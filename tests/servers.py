"""Real engines for the tests marked `full`. Each server has a temporary folder and listens on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "s3cret-Pa55"


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if found is None:
        pytest.fail(f"--full needs {name}: install the postgresql and mariadb-server packages", pytrace=False)
    return found


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _home(account):
    """A folder, and how to run a program there. Neither server runs as root."""
    with tempfile.TemporaryDirectory(prefix=f"treerules-{account}-") as folder:
        launch = {"cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, account, account)
            launch |= {"user": account, "group": account, "extra_groups": []}
        yield Path(folder), launch


@contextmanager
def _serving(command, folder, launch, connect, stop):
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, **launch)
    try:
        deadline = time.monotonic() + 120
        while True:
            try:
                connect().close()
                break
            except Exception:
                if server.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"{command[0]} did not start:\n{log.read_text()}", pytrace=False)
                time.sleep(0.1)
        yield
    finally:
        server.send_signal(stop)
        server.wait()


@pytest.fixture(scope="session")
def postgres_url():
    import psycopg

    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, postgres = (_program(name, *folders) for name in ("initdb", "postgres"))
    with _home("postgres") as (folder, launch):
        (folder / "password").write_text(PASSWORD)
        setup = ["-Ddata", "-Utester", "--pwfile=password", "-Ascram-sha-256", "-EUTF8", "--locale=C", "-N"]
        subprocess.run([initdb, *setup], check=True, capture_output=True, **launch)
        port = _free_port()
        url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}/postgres"
        command = [postgres, "-Ddata", "-h127.0.0.1", f"-p{port}", f"-k{folder}", "-F"]
        with _serving(command, folder, launch, lambda: psycopg.connect(url), signal.SIGINT):
            yield url


@pytest.fixture(scope="session")
def mysql_url():
    import pymysql

    install, mariadbd = (_program(name, "/usr/sbin") for name in ("mariadb-install-db", "mariadbd"))
    with _home("mysql") as (folder, launch):
        common = [
            "--no-defaults",
            f"--datadir={folder}/data",
            f"--tmpdir={folder}",
            "--innodb-log-file-size=8M",
        ]
        subprocess.run([install, *common, "--skip-test-db"], check=True, capture_output=True, **launch)
        (folder / "setup.sql").write_text(
            "CREATE DATABASE tests CHARSET utf8mb4;\n"
            f"CREATE USER tester@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON tests.* TO tester@'127.0.0.1';\n"
        )
        port = _free_port()
        listen = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command = [mariadbd, *common, *listen, f"--init-file={folder}/setup.sql", "--skip-name-resolve"]

        def connect():
            return pymysql.connect(host="127.0.0.1", port=port, user="tester", password=PASSWORD)

        with _serving(command, folder, launch, connect, signal.SIGTERM):
            yield f"mysql://tester:{PASSWORD}@127.0.0.1:{port}/tests"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local Spark session."""
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.local.dir": str(folder),
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def on(*engines):
    """Run a test on these engines alone."""
    return pytest.mark.parametrize("db", [_engine(name) for name in engines], indirect=True)


def _engine(name):
    return pytest.param(name, marks=[] if name in ("sqlite", "duckdb") else pytest.mark.full)


EVERY_ENGINE = ("sqlite", "duckdb", "postgres", "mysql", "spark", "clickhouse")


@pytest.fixture
def db(request):
    """What to give `verify` for the engine that `on` names."""
    if request.param in ("postgres", "mysql"):
        return request.getfixturevalue(f"{request.param}_url")
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


@pytest.fixture
def engine(db):
    from treerules.databases import connected

    with connected(db) as connection:
        yield connection
