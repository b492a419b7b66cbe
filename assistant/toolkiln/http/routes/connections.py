"""`/v1/connections`: the APIs and databases that tools use. A login needs a browser on the server's own machine."""

from pydantic import BaseModel, ConfigDict

from toolkiln.domain.connections import Connection, ConnectionOptions
from toolkiln.domain.errors import CheckFailed
from toolkiln.http.paging import Page
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1/connections", "connections")


class NewConnection(Body, ConnectionOptions):
    """The options of `toolkiln connections add`. A credential is given by its name."""

    # FastAPI cannot describe a body that is built late.
    model_config = ConfigDict(defer_build=False)


class Probe(Body):
    path: str = ""
    """For an API: a path under its URL that needs the secret."""


class Checked(BaseModel):
    name: str
    ok: bool
    found: list[str]


@router.post("", status_code=201, openapi_extra=needs("admin"))
async def add_connection(visit: Visit, body: NewConnection) -> Connection:
    """Add a connection, or replace the one of that name. Its `tools` and `servers` use it from now on."""
    return await visit.do(visit.desk.connections.add, **body.model_dump())


@router.get("", openapi_extra=needs("author"))
async def list_connections(visit: Visit, page: Page) -> list[Connection]:
    return page.of(await visit.do(visit.desk.connections.list))


@router.get("/{name}", openapi_extra=needs("author"))
async def get_connection(visit: Visit, name: str) -> Connection:
    return await visit.do(visit.desk.connections.get, name)


@router.post("/{name}/check", openapi_extra=needs("admin"))
async def check_connection(visit: Visit, name: str, body: Probe | None = None) -> Checked:
    """Try it, and its test side too. A check that fails is a 200 with `ok` false."""
    try:
        found = await visit.run(visit.desk.connections.check, name, path=body.path if body else "")
    except CheckFailed as failure:
        return Checked(name=name, ok=False, found=str(failure).splitlines())
    return Checked(name=name, ok=True, found=found)


@router.delete("/{name}", openapi_extra=needs("admin"))
async def remove_connection(visit: Visit, name: str) -> Connection:
    """Gives it as it was, with the tools and servers that now lack it. Its credentials stay."""
    return await visit.do(visit.desk.connections.remove, name)
