"""`/v1/folder`: the whole library as files, for `toolkiln pull` and `push`."""

from pydantic import Field

from toolkiln.domain.folders import Agreed, Plan, Pulled
from toolkiln.http.visit import Body, Visit, guarded_router, needs

router = guarded_router("/v1/folder", "folder")


class Pushed(Body):
    files: dict[str, str]
    """Each file's text, by its path."""
    seen: Agreed = Field(default={})
    """What the folder last pulled or pushed, by each library's id. Nothing that has changed since is overwritten."""
    publish: bool = False
    dry_run: bool = False


@router.get("", openapi_extra=needs("author"))
async def pull_folder(visit: Visit, recordings: bool = False) -> Pulled:
    """Only an admin may ask for `recordings`."""
    return await visit.do(visit.desk.services.pull().run, recordings=recordings)


@router.post("", openapi_extra=needs("author"))
async def push_folder(visit: Visit, body: Pushed) -> Plan:
    """Test the folder's tools, and then make all of its changes or none."""
    push = visit.desk.services.push().run
    return await visit.run(push, body.files, body.seen, None, publish=body.publish, dry_run=body.dry_run)
