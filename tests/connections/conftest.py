import itertools
import ssl

import pytest
import trustme

from tests.support.oauth import OAuthSite
from tests.support.servers import Site
from tests.support.tools import published, tool
from toolkiln import Workshop

_NUMBERS = itertools.count()
SECRET = "k3y-9f8e7d6c/5b4a+3210"
ABOVE = """
import http.client, json, os, urllib.error, urllib.request

def _ask(path, data=None, method=None, **headers):
    body = None if data is None else json.dumps(data).encode()
    url = path if path.startswith("http") else os.environ[VARIABLE] + path
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return json.load(urllib.request.urlopen(urllib.request.Request(url, body, headers, method=method)))
"""


@pytest.fixture(scope="package")
def authority():
    return trustme.CA()


@pytest.fixture(scope="package")
def tls(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "localhost", "api.corp.test").configure_cert(context)
    return context


@pytest.fixture(scope="package")
def kiln(tmp_path_factory, authority, _own_environment):
    """One workshop for every test here, which trusts the private CA."""
    folder = tmp_path_factory.mktemp("connections")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOOLKILN_CA_BUNDLE", str(folder / "ca.pem"))
        shop = Workshop(folder / "home")
    with shop:
        shop.home_folder = folder / "home"
        shop.credentials.set("API_KEY", SECRET)
        yield shop


@pytest.fixture
def name():
    """Of this test's connection, and of its tool."""
    return f"crm{next(_NUMBERS)}"


@pytest.fixture
def other():
    with Site() as site:
        yield site


@pytest.fixture
def oauth(kiln):
    with OAuthSite() as site:
        kiln.credentials.set("CLIENT_SECRET", site.secret)
        yield site


@pytest.fixture
def add(kiln, name):
    """Adds a version of this test's tool. Its `_ask(path, data)` goes through this test's connection."""

    def add(body, parameters="", header="", above="", publish_on=None):
        above = f"{above}\nVARIABLE = '{name.upper()}_URL'\n{ABOVE}"
        source = tool(body, parameters=parameters, above=above, header=f'connections = ["{name}"]\n{header}', name=name)
        return kiln.tools.add(source) if publish_on is None else published(kiln, source, publish_on)

    return add
