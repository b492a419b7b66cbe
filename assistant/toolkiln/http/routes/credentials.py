"""`/v1/credentials`: secrets go in, and only their names come out."""

from pydantic import SecretStr

from toolkiln.domain.tools import Credential
from toolkiln.http.paging import Page
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1/credentials", "credentials")


class NewCredential(Body):
    name: str
    value: SecretStr
    plain: bool = False


@router.post("", status_code=201, openapi_extra=needs("admin"))
async def set_credential(visit: Visit, body: NewCredential) -> Credential:
    """Store or replace a credential. A `plain` one is a setting: it is shown, and never masked."""
    value = body.value.get_secret_value()
    return await visit.do(lambda: visit.desk.credentials.set(body.name, value, plain=body.plain))


@router.get("", openapi_extra=needs("author"))
async def list_credentials(visit: Visit, page: Page) -> list[Credential]:
    return page.of(await visit.do(visit.desk.credentials.list))


@router.delete("/{name}", openapi_extra=needs("admin"))
async def delete_credential(visit: Visit, name: str) -> Credential:
    """Gives it as it was, with the tools and servers that now lack it."""
    return await visit.do(visit.desk.credentials.delete, name)
