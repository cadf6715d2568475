"""Real engines for the tests marked `full`. Each server has a temporary folder and listens on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.stand_ins import TRANSLATED, Translated, ZetaSQL

PASSWORD = "s3cret-Pa55"


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if found is None:
        pytest.fail(f"--full needs {name}: install the postgresql and mariadb-server packages", pytrace=False)
    return found


def _conda_program(environment, name):
    path = Path(os.environ.get("TREERULES_SERVERS", ""), environment, name).absolute()
    if not path.exists():
        pytest.fail(f"--full needs {environment}/{name} under $TREERULES_SERVERS: see .ci/run", pytrace=False)
    return path


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _home(account):
    """A folder, and how to run a program there. Debian's servers run under their own account."""
    with tempfile.TemporaryDirectory(prefix=f"treerules-{account}-") as folder:
        launch = {"cwd": folder}
        if account and os.geteuid() == 0:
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
def mariadb_url():
    install, server = (_program(name, "/usr/sbin") for name in ("mariadb-install-db", "mariadbd"))
    yield from _mysql([install, "--skip-test-db"], [server], "--innodb-log-file-size=8M")


@pytest.fixture(scope="session")
def mysql_url():
    server = _conda_program("mysql", "bin/mysqld")
    yield from _mysql(
        [server, "--initialize-insecure"], [server, "--mysqlx=OFF"], "--skip-log-bin", as_root=True
    )


def _mysql(install, server, setting, as_root=False):
    import pymysql

    with _home(None if as_root else "mysql") as (folder, launch):
        common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", setting]
        common += ["--user=root"] * (as_root and os.geteuid() == 0)
        subprocess.run([install[0], *common, *install[1:]], check=True, capture_output=True, **launch)
        (folder / "setup.sql").write_text(
            "CREATE DATABASE tests CHARSET utf8mb4;\n"
            f"CREATE USER tester@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON tests.* TO tester@'127.0.0.1';\n"
        )
        port = _free_port()
        listen = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command = [
            server[0],
            *common,
            *server[1:],
            *listen,
            f"--init-file={folder}/setup.sql",
            "--skip-name-resolve",
        ]

        def connect():
            return pymysql.connect(host="127.0.0.1", port=port, user="tester", password=PASSWORD)

        with _serving(command, folder, launch, connect, signal.SIGTERM):
            yield f"mysql://tester:{PASSWORD}@127.0.0.1:{port}/tests"


@pytest.fixture(scope="session")
def trino_url():
    """One node with the memory connector alone, which starts in a fraction of the time."""
    import trino

    java, home = (_conda_program("trino", name) for name in ("bin/java", "opt/trino-server"))
    with _home(None) as (folder, launch):
        port = _free_port()
        (folder / "plugin").mkdir()
        (folder / "plugin" / "memory").symlink_to(home / "plugin" / "memory")
        (folder / "etc" / "catalog").mkdir(parents=True)
        (folder / "etc" / "catalog" / "memory.properties").write_text("connector.name=memory\n")
        (folder / "config").write_text(
            f"coordinator=true\nhttp-server.http.port={port}\ndiscovery.uri=http://127.0.0.1:{port}\n"
            "node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"
        )
        options = ["-Xmx2g", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]
        command = [java, *options, "-Dconfig=config", "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]

        def connect():
            connection = trino.dbapi.connect("127.0.0.1", port, "tester", max_attempts=1)
            connection.cursor().execute(
                "CREATE TABLE IF NOT EXISTS memory.default.up AS SELECT 1 x"
            ).fetchall()
            return connection

        with _serving(command, folder, launch, connect, signal.SIGKILL):
            yield f"trino://tester@127.0.0.1:{port}/memory/default"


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
    """Run a test on these engines alone. "mysql" stands for MariaDB too."""
    engines = dict.fromkeys([*engines, *["mariadb"] * ("mysql" in engines)])
    return pytest.mark.parametrize("db", [_engine(name) for name in engines], indirect=True)


def _engine(name):
    return pytest.param(name, marks=[] if name in ("sqlite", "duckdb", *TRANSLATED) else pytest.mark.full)


EVERY_ENGINE = (
    "sqlite",
    "duckdb",
    "postgres",
    "mysql",
    "mariadb",
    "spark",
    "clickhouse",
    "trino",
    "bigquery",
)


def _emptied(url):
    if url.startswith("postgres"):
        import psycopg

        with psycopg.connect(url) as connection:
            connection.execute("SET lock_timeout = '20s'; DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    elif url.startswith("mysql"):
        import pymysql

        address = {"host": "127.0.0.1", "port": urlsplit(url).port, "user": "tester", "password": PASSWORD}
        with pymysql.connect(**address, init_command="SET lock_wait_timeout = 20") as connection:
            connection.query("DROP DATABASE tests")
            connection.query("CREATE DATABASE tests CHARSET utf8mb4")
    return url


@pytest.fixture
def db(request):
    """What to give `verify` for the engine that `on` names. No earlier test's tables are left in it."""
    if request.param in ("postgres", "mysql", "mariadb", "trino"):
        return _emptied(request.getfixturevalue(f"{request.param}_url"))
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


@pytest.fixture
def engine(db):
    from treerules.databases import connected

    if db == "bigquery" or db in TRANSLATED:
        with closing(ZetaSQL() if db == "bigquery" else Translated(db)) as connection:
            connection.connect()
            yield connection
    else:
        with connected(db) as connection:
            yield connection
