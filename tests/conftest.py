import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import databases, warm
from tests.support.packages import serve_index
from tests.support.servers import ModelServer, Site
from toolkiln import Workshop

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_environment(request, tmp_path_factory):
    """No test sees the user's home, keys or model. Installed packages are kept between runs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("TOOLKILN_", "OPENAI_")) and name != "TOOLKILN_PACKAGE_INDEX":
                patch.delenv(name)
        patch.setenv("TOOLKILN_HOME", str(tmp_path_factory.mktemp("unused-home")))
        patch.setenv("TOOLKILN_CACHE", str(request.config.rootpath / ".test_cache"))
        # Nothing listens there, so no test asks Pyodide's real distribution for a package.
        patch.setenv("TOOLKILN_PYODIDE_URL", "http://127.0.0.1:0")
        patch.setenv("NO_PROXY", "127.0.0.1,localhost")
        yield


@pytest.fixture(scope="session", autouse=True)
def _warm(request, tmp_path_factory):
    # Every module has been imported by now, and the collector need not walk them again and again.
    gc.freeze()
    homes = databases.homes_on_postgres if databases.SERVER else warm.homes_from_a_template
    with homes(tmp_path_factory.mktemp("template")), warm.one_pool((request.config.rootpath / ".test_cache").resolve()):
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLKILN_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def shop(home):
    with Workshop(home) as shop:
        yield shop


@pytest.fixture(scope="module")
def shared_shop(tmp_path_factory, _own_environment):
    """For tests that neither save examples nor count rows."""
    with Workshop(tmp_path_factory.mktemp("shared") / "home") as shop:
        yield shop


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def index(site, tmp_path, monkeypatch):
    return serve_index(site, tmp_path, monkeypatch)


@pytest.fixture
def model_server(monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "key-for-the-mock")
        monkeypatch.setenv("TOOLKILN_MODEL", "mock")
        # Its replies are one queue, from which an opinion would take the next turn's.
        monkeypatch.setenv("TOOLKILN_SECOND_OPINION", "false")
        yield server
