"""`/v1/tokens`: who may use this server."""

from toolkiln.domain.actors import Role
from toolkiln.domain.tokens import NewToken, Token
from toolkiln.http.paging import Page
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1/tokens", "tokens")


class Holder(Body):
    name: str
    role: Role
    for_users: bool = False
    """It may name the end user that a request is for."""


@router.post("", status_code=201, openapi_extra=needs("admin"))
async def create_token(visit: Visit, body: Holder) -> NewToken:
    """`token` is shown this once."""
    return await visit.do(visit.desk.tokens.create, body.name, body.role, for_users=body.for_users)


@router.get("", openapi_extra=needs("admin"))
async def list_tokens(visit: Visit, page: Page) -> list[Token]:
    """Oldest first, the revoked ones too."""
    return page.of(await visit.do(visit.desk.tokens.list))


@router.delete("/{name}", openapi_extra=needs("admin"))
async def revoke_token(visit: Visit, name: str) -> Token:
    """Every replica refuses it from its next request on."""
    return await visit.do(visit.desk.tokens.revoke, name)
