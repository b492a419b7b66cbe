import base64
import hashlib
import io
import json
import tarfile

import pytest

from tests.support.servers import Site


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """An npm registry on loopback. Each of its packages gives its own version, and those of its dependencies."""
    with Site() as site:
        releases = {}

        def release(name, version, **dependencies):
            about = {"name": name, "version": version, "dependencies": dependencies}
            about["scripts"] = {"postinstall": f"touch {tmp_path / 'script-ran'}"}
            code = f"module.exports = [{version!r}, ...{list(dependencies)}.flatMap((one) => require(one))];"
            with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
                for file, text in {"package.json": json.dumps(about), "index.js": code}.items():
                    (member := tarfile.TarInfo(f"package/{file}")).size = len(text)
                    archive.addfile(member, io.BytesIO(text.encode()))
            path, digest = f"/{name}/-/{name}-{version}.tgz", hashlib.sha512(content.getvalue()).digest()
            about["dist"] = {"tarball": site.url + path, "integrity": f"sha512-{base64.b64encode(digest).decode()}"}
            releases.setdefault(name, {})[version] = about
            site.routes[path] = lambda request: (200, content.getvalue())
            listing = {"name": name, "dist-tags": {"latest": version}, "versions": releases[name]}
            site.routes[f"/{name}"] = lambda request: (200, listing)

        site.release = release
        release("inner", "1.0.0")
        release("outer", "1.0.0", inner="^1")
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", site.url)
        monkeypatch.setenv("TOOLKILN_CACHE", str(tmp_path / "cache"))
        yield site
