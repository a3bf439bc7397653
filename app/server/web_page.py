"""Serve the parts of the web page that depend on Lastro's languages and techniques.

The rest of the page is static files in `page/`. None of this needs an API key, since signing in uses it too.
"""

import html
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, Response

from ...core.language import DEFAULT, VOCABULARIES, entry, message
from ...retrievers.techniques import TECHNIQUES
from .guard import ThePool

FILES = Path(__file__).with_name("page")
_GENERIC_NODES = ("prepare", "refine")  # these log a step for each technique, under the technique's name

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
def index() -> Response:
    """Without JavaScript the page cannot pick a language, so the notice that says so is in all of them."""
    notices = " ".join(
        f'<span lang="{code}">{html.escape(entry("page.needs_javascript", code))}</span>'
        for code in VOCABULARIES
    )
    return HTMLResponse((FILES / "index.html").read_text("utf-8").replace("{needs_javascript}", notices))


@router.get("/page/vocabularies.js")
def vocabularies(pool: ThePool) -> Response:
    """The page's words in each language, as an ES module."""
    steps = _steps_of(pool.runner.graph.builder.nodes)
    exports = {"DEFAULT": DEFAULT, "VOCABULARIES": {code: _words(code, steps) for code in VOCABULARIES}}
    script = "".join(f"export const {name} = {json.dumps(value)};\n" for name, value in exports.items())
    return Response(script, media_type="text/javascript")


def _steps_of(nodes: Iterable[str]) -> dict[str, str]:
    """Every step that a run can log, in the order of the graph's nodes. A technique's has its summary."""
    steps = {}
    for node in nodes:
        if node in _GENERIC_NODES:
            steps |= {name: each.summary for name, each in TECHNIQUES.items() if each.stage == node}
        else:
            steps[node] = ""
    return steps


def _words(language: str, steps: dict[str, str]) -> dict[str, Any]:
    """The page draws `steps` in this order. A step with no label in the vocabulary is shown by its name."""
    page = entry("page", language)
    labels = {name: page["steps"].get(name, [name, summary]) for name, summary in steps.items()}
    return page | {"steps": labels, "closest": message("closest", language)}
