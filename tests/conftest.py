from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.servers"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=HealthCheck,
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--data", type=Path, help="the folder of public tables; tests that need it skip without it"
    )
    parser.addoption(
        "--full",
        action="store_true",
        help="also test on database servers, Spark, Chromium and LibreOffice; a missing one is a failure",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "full: needs a server or program that only --full asks for")


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("needs --full")


@pytest.fixture(scope="session")
def public_data(request):
    folder = request.config.getoption("--data")
    if folder is None:
        pytest.skip("needs --data")
    return folder.resolve()


@pytest.fixture(scope="session")
def loans_csv():
    return Path(__file__).parent.parent / "examples" / "loans.csv"


@pytest.fixture
def cli(capsys):
    """Run a command line in this process, and return its `status`, `out` and `err`."""
    from treerules.cli.main import run

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return call
