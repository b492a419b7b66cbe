import ssl

import pytest
import trustme

from tests.support.servers import Site
from tests.support.tools import run, tool
from toolkiln import Refused, ToolkilnError, Workshop

CLIENTS = {
    "urllib": ("urllib.request", "return urllib.request.urlopen(url).read().decode()"),
    "requests": ("requests", "return requests.get(url, timeout=5).text"),
    "httpx": ("httpx", "return httpx.get(url).text"),
    "httpx async": (
        "asyncio, httpx",
        "async def both():\n    async with httpx.AsyncClient() as client:\n"
        "        return await asyncio.gather(client.get(url), client.get(url))\nreturn asyncio.run(both())[1].text",
    ),
    "boto3": (
        "boto3, botocore.config",
        "once = botocore.config.Config(retries={'total_max_attempts': 1})\n"
        "s3 = boto3.client('s3', endpoint_url=url, aws_access_key_id='a', aws_secret_access_key='b', config=once)\n"
        "return s3.get_object(Bucket='bin', Key='key')['Body'].read().decode()",
    ),
}


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def secure_site(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)
    with Site(context) as site:
        yield site


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.slow
def test_unmodified_clients_work_over_http_and_verified_https(client, site, secure_site, authority, home, monkeypatch):
    for server in (site, secure_site):
        server.routes["/bin/key"] = server.routes["/"]
    imports, body = CLIENTS[client]
    secure = f"localhost:{secure_site.port}"
    source = tool(body, parameters="url: str", above=f"import {imports}", header=f'hosts = ["{site.host}", "{secure}"]')
    with Workshop(home) as shop:
        plain = run(shop, source, url=site.url)
        assert (plain.error, plain.result, plain.hosts) == (None, "hello", (site.host,))
        assert shop.audit.list()[0].hosts == (site.host,)
        assert "CERTIFICATE_VERIFY_FAILED" in run(shop, source, url=f"https://{secure}").error
        assert f'Add "{secure_site.host}" to `hosts`' in run(shop, source, url=secure_site.url).error
    with authority.cert_pem.tempfile() as bundle:
        monkeypatch.setenv("TOOLKILN_CA_BUNDLE", bundle)
        with Workshop(home) as shop:
            verified = run(shop, source, url=f"https://{secure}")
            shop.tools.publish("probe")
            called = shop.tools.call("probe", {"url": f"https://{secure}"})
    assert (verified.error, verified.result) == (called.error, called.result) == (None, "hello")


def reader(path):
    return tool(f"return open({str(path)!r}).read()", header=f'read = ["{path}"]')


@pytest.mark.parametrize("written", ["sales.csv", "./data/sales.csv", "../up/sales.csv"])
def test_a_relative_path_is_fixed_when_added_and_opens_as_written(shop, tmp_path, monkeypatch, written):
    (work := tmp_path / "work").mkdir()
    (work / written).parent.mkdir(exist_ok=True)
    (work / written).write_text("first")
    monkeypatch.chdir(work)
    shop.tools.add(reader(written))
    monkeypatch.chdir(tmp_path)
    assert shop.tools.test("probe").result == "first"
    (work / "saved.tmp").write_text("as an editor saves it")
    (work / "saved.tmp").replace(work / written)
    assert shop.tools.test("probe").result == "as an editor saves it"


def test_toolkilns_own_files_and_the_kernels_cannot_be_granted(shop, home, tmp_path):
    (link := tmp_path / "innocent").symlink_to(home / "toolkiln.db")
    for path in (
        home,
        home / "toolkiln.db",
        tmp_path,
        "/",
        link,
        "/proc/self",
        "/sys",
        "/dev/null",
        tmp_path / "missing",
    ):
        with pytest.raises(Refused, match="may not read"):
            shop.tools.add(reader(path))


def test_a_granted_path_is_checked_again_at_each_run(shop, home, tmp_path):
    (data := tmp_path / "data.txt").write_text("fine")
    assert run(shop, reader(data)).result == "fine"
    (tmp_path / "other.txt").write_text("other")
    for target, message in ((home, "toolkiln's home"), (tmp_path / "other.txt", "now leads to")):
        data.unlink()
        data.symlink_to(target)
        with pytest.raises(ToolkilnError, match=message):
            shop.tools.test("probe")
    assert shop.audit.list()[0].outcome == "refused"


def test_a_limit_above_the_ceiling_is_refused(shop):
    with pytest.raises(Refused, match="TOOLKILN_MAX_TIMEOUT"):
        shop.tools.add(tool("pass", header="timeout = 9999"))
