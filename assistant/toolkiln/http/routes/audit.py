"""`/v1/audit`: who changed or ran what."""

from datetime import UTC, datetime

from toolkiln.domain.records import AuditEntry
from toolkiln.http.paging import Page
from toolkiln.http.visit import Visit, guarded_router, needs

router = guarded_router("/v1/audit", "audit")


@router.get("", openapi_extra=needs("author"))
async def list_audit(
    visit: Visit,
    page: Page,
    tool: str = "",
    agent: str = "",
    actor: str = "",
    user: str = "",
    action: str = "",
    outcome: str = "",
    since: datetime | None = None,
) -> list[AuditEntry]:
    """Newest first. A `since` with no zone is in UTC."""
    found = await visit.do(
        visit.desk.audit.list,
        tool=tool,
        agent=agent,
        actor=actor,
        user=user,
        action=action,
        outcome=outcome,
        since=since and since.replace(tzinfo=since.tzinfo or UTC),
        limit=page.probe,
        offset=page.offset,
    )
    return page.cut(found)
