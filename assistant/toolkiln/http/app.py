"""Puts the gate, the routes and the error shape together."""

from importlib.metadata import version
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.routing import Match

from toolkiln.domain.errors import ToolkilnError
from toolkiln.http import errors
from toolkiln.http.gate import Gate
from toolkiln.http.routes import ROUTES
from toolkiln.http.shared import Shared

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


class Health(BaseModel):
    status: Literal["ok"]


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document


def create_app(shared: Shared) -> FastAPI:
    app = _App(
        title="toolkiln",
        version=version("toolkiln"),
        summary="Make, test, publish and call sandboxed tools, and chat with the agents that have them.",
        lifespan=lambda _app: shared.lifespan(),
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        # Bodies hold source code and credentials, so nothing is handed to a collector.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.shared = shared
    app.add_middleware(Gate, shared=shared)
    for kind in (ToolkilnError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, errors.handle)
    for status in (404, 405):
        app.add_exception_handler(status, _no_route)
    # Flat, since `include_router` has each request matched at two levels.
    app.router.routes.extend(ROUTES)

    @app.get("/healthz", tags=["health"], operation_id="health", responses={503: {"model": errors.Error}})
    async def health() -> Health:
        """200 while this replica can reach its database and open the vault."""
        await shared.check_health()
        return Health(status="ok")

    return app


async def _no_route(request: Request, _error: Exception) -> Response:
    def serves(method: str) -> bool:
        return any(route.matches({**request.scope, "method": method})[0] is Match.FULL for route in request.app.routes)

    path = request.scope["path"][:200]
    if allowed := ", ".join(filter(serves, _METHODS)):
        rejection = errors.Rejection(405, "wrong_method", f"{path!r} takes only {allowed}.", {"Allow": allowed})
    else:
        rejection = errors.Rejection(404, "not_found", f"There is no route {path!r}. /docs lists them.")
    return errors.response_for(rejection)
