"""A package index on loopback that serves wheels made here."""

import io
import json
import zipfile

from tests.support.tools import tool


def wheel(version, name="kiln-sample", files=None, metadata=""):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path, text in (files or {"kiln_sample.py": f"VERSION = {version!r}"}).items():
            archive.writestr(path, text)
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in [*archive.namelist(), f"{info}/RECORD"]))
    return content.getvalue()


def serve_index(site, tmp_path, monkeypatch):
    files = []

    def release(version, name=None):
        files.append(name := name or f"kiln_sample-{version}-py3-none-any.whl")
        site.routes[f"/{name}"] = lambda request: (200, wheel(version))

    def listing(request):
        return 200, "".join(f'<a href="/{name}">{name}</a>' for name in files), {"Content-Type": "text/html"}

    site.release, site.routes["/simple/kiln-sample/"] = release, listing
    release("1.0")
    release("2.0")
    monkeypatch.setenv("TOOLKILN_PACKAGE_INDEX", f"{site.url}/simple")
    monkeypatch.setenv("TOOLKILN_ALLOWED_PACKAGES", "kiln-sample")
    monkeypatch.setenv("TOOLKILN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_NO_CACHE", "1")
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    return site


def offer(site, name, files, metadata="", uploaded=None):
    """Another package, on an index that gives upload times."""
    file = f"{name.replace('-', '_')}-1.0-py3-none-any.whl"
    listed = {"filename": file, "url": f"/{file}", "hashes": {}} | ({"upload-time": uploaded} if uploaded else {})
    page = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": [listed]})
    site.routes[f"/{file}"] = lambda request: (200, wheel("1.0", name, files, metadata))
    site.routes[f"/simple/{name}/"] = lambda request: (
        200,
        page,
        {"Content-Type": "application/vnd.pypi.simple.v1+json"},
    )


def sample(pin="", name="probe", comment=""):
    header = f'dependencies = ["kiln-sample{pin}"]' if pin else ""
    return tool(f"return kiln_sample.VERSION {comment}", above="import kiln_sample", header=header, name=name)
