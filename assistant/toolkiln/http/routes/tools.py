"""`/v1/tools`: the library."""

from typing import Annotated, Any, Literal

from fastapi import Query

from toolkiln.domain.activity import Usage
from toolkiln.domain.runs import Run
from toolkiln.domain.tools import LanguageName, Tool
from toolkiln.http.paging import Page
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1", "tools")

Order = Literal["name", "-name", "created", "-created", "updated", "-updated", "asc", "desc"]


class Source(Body):
    source: str
    """The text of one file."""
    language: LanguageName | None = None
    """By default, its syntax tells."""


class Arguments(Body):
    input: dict[str, Any] | None = None


class NewName(Body):
    name: str


class Seen(Body):
    digest: str | None = None
    """The version that you looked at. If the tool has been edited since, nothing is published."""


# First, because routes are tried in order and this one is by far the busiest.
@router.post("/tools/{name}/calls", openapi_extra=needs("caller"))
async def call_tool(visit: Visit, name: str, body: Arguments) -> Run:
    """Run the live version. A run that fails is still a 200, with `ok` false."""
    return await visit.run(visit.desk.tools.call, name, body.input)


@router.post("/tools", status_code=201, openapi_extra=needs("author"))
async def add_tool(visit: Visit, body: Source) -> Tool:
    """Add a tool, or a new version of one. Unchanged source changes nothing."""
    return await visit.do(visit.desk.tools.add, body.source, language=body.language)


@router.get("/tools", openapi_extra=needs("caller"))
async def list_tools(
    visit: Visit, page: Page, order: Order = "name", search: str = "", category: str = ""
) -> list[Tool]:
    """Every word of `search` must match."""
    found = await visit.do(
        visit.desk.tools.list, limit=page.probe, offset=page.offset, order=order, search=search, category=category
    )
    return page.cut(found)


@router.get("/tools/{name}", openapi_extra=needs("caller"))
async def get_tool(visit: Visit, name: str) -> Tool:
    return await visit.do(visit.desk.tools.get, name)


@router.delete("/tools/{name}", openapi_extra=needs("author"))
async def delete_tool(visit: Visit, name: str) -> Tool:
    """Delete every version and example. Gives the tool as it was."""
    return await visit.do(visit.desk.tools.delete, name)


@router.patch("/tools/{name}", openapi_extra=needs("author"))
async def rename_tool(visit: Visit, name: str, body: NewName) -> Tool:
    """Its versions, examples and agents follow, and the live version stays live."""
    return await visit.do(visit.desk.tools.rename, name, body.name)


@router.post("/tools/{name}/publish", openapi_extra=needs("author"))
async def publish_tool(visit: Visit, name: str, body: Seen | None = None) -> Tool:
    """Make the newest version live, after rerunning any example that it has not passed yet."""
    return await visit.run(visit.desk.tools.publish, name, digest=body.digest if body else None)


@router.get("/stats", openapi_extra=needs("author"))
async def get_stats(visit: Visit, days: Annotated[int, Query(ge=1, le=90)] = 14) -> dict[str, Usage]:
    """Every tool's calls, failures, times and last use, by its name."""
    return await visit.do(visit.desk.tools.stats, days)


@router.get("/categories", openapi_extra=needs("author"))
async def count_categories(visit: Visit) -> dict[str, int]:
    """Each category, and how many tools it has."""
    return await visit.do(visit.desk.tools.categories)
