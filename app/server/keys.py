"""From a request's API key to its caller."""

import hashlib
import hmac
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ..history.caller import Caller
from .runner import Runner

_BEARER = HTTPBearer(auto_error=False, description="Needed when the server has API keys.")


async def _runner(request: Request) -> Runner:
    return request.app.state.runner


TheRunner = Annotated[Runner, Depends(_runner)]


async def _caller(
    runner: TheRunner, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Caller:
    if not runner.settings.api_keys:
        return Caller("web")
    digest = hashlib.sha256(given.credentials.encode("latin-1") if given else b"").hexdigest()
    for name, key in runner.settings.api_keys.items():
        if given and hmac.compare_digest(digest, key.digest):
            return Caller(f"key:{name}", key.groups)
    message = "That API key is not known." if given else "Send an API key, as `Authorization: Bearer KEY`."
    raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


TheCaller = Annotated[Caller, Depends(_caller)]
