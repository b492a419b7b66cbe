"""`/v1/credentials`: secrets go in, and only their names come out."""

from pydantic import Field, SecretStr

from toolkiln.domain.tools import Credential
from toolkiln.http.paging import Page
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1/credentials", "credentials")


class NewCredential(Body):
    name: str
    value: SecretStr
    plain: bool = False
    hosts: list[str] = Field(default=[])
    """Bind it to these. With none, a new value keeps the hosts of the old one."""


class Binding(Body):
    hosts: list[str] = Field(min_length=1)


@router.post("", status_code=201, openapi_extra=needs("admin"))
async def set_credential(visit: Visit, body: NewCredential) -> Credential:
    """Store or replace a credential. A `plain` one is a setting: it is shown, and never masked."""
    value = body.value.get_secret_value()
    return await visit.do(lambda: visit.desk.credentials.set(body.name, value, plain=body.plain, hosts=body.hosts))


@router.get("", openapi_extra=needs("author"))
async def list_credentials(visit: Visit, page: Page) -> list[Credential]:
    return page.of(await visit.do(visit.desk.credentials.list))


@router.put("/{name}/hosts", openapi_extra=needs("admin"))
async def bind_credential(visit: Visit, name: str, body: Binding) -> Credential:
    """Tools get a placeholder, which becomes the value only on its way to these hosts."""
    return await visit.do(visit.desk.credentials.bind, name, body.hosts)


@router.delete("/{name}/hosts", openapi_extra=needs("admin"))
async def unbind_credential(visit: Visit, name: str) -> Credential:
    """The tools that list it get the value itself."""
    return await visit.do(visit.desk.credentials.unbind, name)


@router.delete("/{name}", openapi_extra=needs("admin"))
async def delete_credential(visit: Visit, name: str) -> Credential:
    """Gives it as it was, with the tools, connections and servers that now lack it."""
    return await visit.do(visit.desk.credentials.delete, name)
