"""Testing a tool, and the examples that every published version has to pass."""

from typing import Annotated, Any

from fastapi import Path

from toolkiln.domain.runs import Example, Run
from toolkiln.http.paging import LARGEST_NUMBER, Page
from toolkiln.http.routes.tools import Arguments
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1/tools", "examples")

_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class Test(Arguments):
    """With one of the expectations, the case is saved as an example."""

    expect: Any = None
    """The whole result. Leaving it out differs from null."""
    expect_fields: Any = None
    """Some of the result's fields."""
    expect_error: str | bool = False
    """True, or words or an exception type that the error must contain."""
    expect_runs: bool = False
    """Any result will do."""
    user: str | None = None
    """What the tool gets as `context.user`."""
    state: dict[str, Any] | None = None
    """What its `ToolContext` starts with."""
    send: bool | str = False
    """A network tool's test stops at a write, which `held` shows. True, or that request's id, agrees to send it."""
    reply: Any = None
    """What to answer the held request with, instead of sending it."""
    offline: bool = False
    """Replay what was recorded, and send nothing."""


class Confirmation(Body):
    run: Run
    """As a test or a call gave it."""
    fields: list[str] | None = None
    """Keep only these fields of the result."""
    only_that_it_runs: bool = False


class Renames(Body):
    renames: dict[str, str] | None = None
    """Old parameter names to new ones. Leave it out for those that were detected."""


@router.post("/{name}/tests", openapi_extra=needs("author"))
async def test_tool(visit: Visit, name: str, body: Test) -> Run:
    """Run the newest version."""
    given = {field: getattr(body, field) for field in body.model_fields_set}
    return await visit.run(visit.desk.tools.test, name, **given)


@router.get("/{name}/examples", openapi_extra=needs("author"))
async def list_examples(visit: Visit, name: str, page: Page) -> list[Example]:
    return page.of(await visit.do(visit.desk.tools.examples, name))


@router.post("/{name}/examples", openapi_extra=needs("author") | {"requestBody": _FILE})
async def test_examples(visit: Visit, name: str) -> list[Run]:
    """Test and save every example in the body: a CSV, xlsx, JSON or JSON Lines file. With a bad row, none is saved."""
    return await visit.run(visit.desk.tools.test_examples, name, await visit.body())


@router.delete("/{name}/examples/{id}", openapi_extra=needs("author"))
async def drop_example(visit: Visit, name: str, id: Annotated[int, Path(ge=0, le=LARGEST_NUMBER)]) -> Example:
    return await visit.do(visit.desk.tools.drop_example, name, id)


@router.post("/{name}/confirm", openapi_extra=needs("author"))
async def confirm_run(visit: Visit, name: str, body: Confirmation) -> Run:
    """Keep a run as an example. Publishing runs it again."""
    confirm = visit.desk.tools.confirm
    return await visit.do(confirm, name, body.run, fields=body.fields, only_that_it_runs=body.only_that_it_runs)


@router.get("/{name}/renames", openapi_extra=needs("author"))
async def get_renames(visit: Visit, name: str) -> dict[str, str]:
    """The parameters in saved examples that the newest version seems to have renamed."""
    return await visit.do(visit.desk.tools.renames, name)


@router.post("/{name}/renames", openapi_extra=needs("author"))
async def carry_examples(visit: Visit, name: str, body: Renames) -> list[Example]:
    """Rename parameters in every example. Gives those that changed."""
    return await visit.do(visit.desk.tools.carry_examples, name, body.renames)
