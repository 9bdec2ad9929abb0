"""Real parts for every test: a trained simulated shop, a Redis, and the service as a process."""

import os
import shutil
from datetime import UTC, datetime

import pytest
from filelock import FileLock

from tests import parts


def pytest_configure():
    for name in [name for name in os.environ if name.startswith("MAYWANT_")]:
        del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shop():
    """The simulated shop's tables. Its end is fixed, so that every run trains the same model."""
    from maywant.offline.simulator import simulate

    return simulate(events=15_000, end=datetime(2026, 6, 1, tzinfo=UTC))


@pytest.fixture(scope="session")
def customer(shop):
    """The shopper whom the release knows best."""
    return shop.events["user_id"].mode().min()


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One for all the processes of a run, so that they train once between them."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own


@pytest.fixture(scope="session")
def shop_folder(shop, shared_folder):
    from maywant.offline.simulator import write_shop

    folder = shared_folder / "shop"
    with FileLock(shared_folder / "shop.lock"):
        if not folder.exists():
            write_shop(shop, folder)
    return folder


@pytest.fixture(scope="session")
def trained_home(shop_folder, shared_folder):
    """Trained once and never served. Tests that change a home use `home`, a copy."""
    path = shared_folder / "home"
    with FileLock(shared_folder / "home.lock"):
        if not path.exists():
            parts.maywant("train", shop_folder, "--home", path)
    return path


@pytest.fixture
def home(trained_home, tmp_path):
    return shutil.copytree(trained_home, tmp_path / "home")


@pytest.fixture
def redis(tmp_path):
    with parts.Redis(tmp_path / "redis") as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def store_options(request):
    """The options of `maywant serve` for each store."""
    return ["--redis-url", request.getfixturevalue("redis").url] if request.param == "redis" else []


@pytest.fixture(scope="module")
def service(trained_home, tmp_path_factory):
    """One service for a module's tests, on the embedded store."""
    path = shutil.copytree(trained_home, tmp_path_factory.mktemp("served") / "home")
    with parts.Service(path) as running:
        yield running


@pytest.fixture(scope="module")
def postgres():
    from tests.servers import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    from tests.servers import S3

    with (
        S3(tmp_path_factory.mktemp("s3") / "files") as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in server.variables.items():
            patch.setenv(name, value)
        yield server
