"""A tool's versions, and how it has fared in use."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from toolkiln.domain.activity import RecentCall, Usage
from toolkiln.domain.diffs import Diff, Rollback
from toolkiln.domain.tools import Version
from toolkiln.http.paging import LARGEST_NUMBER, Page
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1/tools", "history")


class Target(Body):
    version: int


class Export(BaseModel):
    files: dict[str, str] = Field(description="Each file's text, by its name.")


@router.get("/{name}/versions", openapi_extra=needs("author"))
async def list_versions(visit: Visit, name: str, page: Page) -> list[Version]:
    """Newest first."""
    return page.of(await visit.do(visit.desk.tools.versions, name))


@router.get("/{name}/diff", openapi_extra=needs("author"))
async def diff_versions(visit: Visit, name: str, old: int | None = None, new: int | None = None) -> Diff:
    """Compare code and behaviour, with no side effects. By default, the draft with the live version."""
    return await visit.run(visit.desk.tools.diff, name, old, new)


@router.post("/{name}/rollback", openapi_extra=needs("author"))
async def roll_back(visit: Visit, name: str, body: Target) -> Rollback:
    """Make a version that was once published live again."""
    return await visit.run(visit.desk.tools.rollback, name, body.version)


@router.get("/{name}/export", openapi_extra=needs("author"))
async def export_tool(visit: Visit, name: str, version: int | None = None, recordings: bool = False) -> Export:
    """The source, the examples, and a pytest file that needs no toolkiln. Only an admin may ask for `recordings`."""
    return Export(files=await visit.do(visit.desk.services.exports.files, name, version, recordings))


@router.get("/{name}/failures", openapi_extra=needs("author"))
async def list_failures(visit: Visit, name: str, page: Page) -> list[RecentCall]:
    """Recent calls that failed, newest first, with secrets removed."""
    return page.of(await visit.do(visit.desk.tools.failures, name, min(page.offset + page.probe, LARGEST_NUMBER)))


@router.get("/{name}/usage", openapi_extra=needs("author"))
async def get_usage(visit: Visit, name: str, days: Annotated[int, Query(ge=1, le=90)] = 14) -> Usage:
    tools = visit.desk.tools
    return await visit.do(lambda: tools.usage([tools.get(name).name], days)[name])
