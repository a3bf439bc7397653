"""Make a node of a technique that maps requests to requests."""

from collections.abc import Callable

from ...index.view import View
from ...models.assistant import Assistant
from ...retrievers.search import Request
from ..resources import Parts
from ..state import State, Update
from ..steps import Node


def on_requests(technique: Callable[[list[Request], View, Assistant], list[Request]]) -> Node:
    def node(state: State, parts: Parts) -> Update:
        return {"requests": technique(state["requests"], parts.view(state["turn"]), parts.assistant)}

    node.__name__ = technique.__name__
    return node
