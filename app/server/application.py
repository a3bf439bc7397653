"""The HTTP server: its routes, and what every request passes through."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from ...core import Settings
from . import asking, health, openai, records
from .errors import HANDLERS
from .guard import Guard
from .runner import Runner

PAGE = Path(__file__).with_name("page")


def create_app(settings: Settings) -> FastAPI:
    runner = Runner(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        runner.warm_up()
        yield
        runner.close()

    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="Lastro",
        version=version("lastro"),
        summary="Cited answers from your documents, SQL database and graph.",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers=HANDLERS,
    )
    app.state.runner, app.state.health = runner, health.Health(runner.turns)
    app.add_middleware(Guard, settings=settings)
    for routes in (asking, openai, records, health):
        app.include_router(routes.router)
    app.add_api_route(
        "/", lambda: FileResponse(PAGE / "index.html"), methods=["GET", "HEAD"], include_in_schema=False
    )
    app.mount("/page", StaticFiles(directory=PAGE))
    return app
