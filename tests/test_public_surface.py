"""What a release offered stays offered. After adding to it on purpose: python tests/test_public_surface.py"""

import asyncio
import dataclasses
import inspect
from importlib import import_module
from pathlib import Path
from typing import get_args

import click

from lastro.app.cli import main
from lastro.app.server.application import create_app
from lastro.app.server.mcp import build_server
from lastro.core import Settings
from lastro.graph import state
from lastro.graph.turn import STRATEGIES
from lastro.index.model import Change
from lastro.models.chat import LocalChatModel
from lastro.models.prompting import prompt_names
from lastro.retrievers.techniques import TECHNIQUES
from lastro.tools.cypher import GraphReport

RECORD = Path(__file__).with_name("fixtures") / "public-surface.txt"
PACKAGES = ("core", "models", "index", "retrievers", "tools", "graph", "app.evaluation")
INTERNAL = ("Index.view", "Settings.settings_customise_sources", ".assistant")


def members(name, value):
    """A function's arguments, or the fields and methods that Lastro gives a class."""
    if inspect.isfunction(value):
        for place, each in enumerate(inspect.signature(value).parameters.values()):
            if each.name != "self":
                yield f"{name}({'*' if each.kind is each.KEYWORD_ONLY else place}: {each.name})"
    elif inspect.isclass(value):
        for owner in (each for each in value.__mro__ if each.__module__.startswith("lastro.")):
            if dataclasses.is_dataclass(owner) or hasattr(owner, "model_fields"):
                yield from (f"{name}.{each}" for each in inspect.get_annotations(owner) if each[0] != "_")
            for key, member in vars(owner).items():
                if (
                    inspect.isfunction(member)
                    and (key[0] != "_" or key == "__init__")
                    and key != "model_post_init"
                ):
                    yield f"{name}.{key}"
                    yield from members(f"{name}.{key}", member)


def commands(name, command):
    yield name
    yield from (f"{name} {flag}" for each in command.params for flag in each.opts + each.secondary_opts)
    for each in command.commands.values() if isinstance(command, click.Group) else ():
        yield from commands(f"{name} {each.name}", each)


def surface():
    for package in PACKAGES:
        module = import_module(f"lastro.{package}")
        for name in module.__all__:
            yield (full := f"{module.__name__}.{name}")
            yield from members(full, getattr(module, name))
    for value in (LocalChatModel, Change, GraphReport):
        yield from members(value.__name__, value)
    for shape in (
        state.Input,
        state.Output,
        state.Citation,
        state.Execution,
        state.Analysis,
        state.Step,
        state.Groundedness,
    ):
        yield from (f"{shape.__name__}[{key}]" for key in shape.__annotations__)
    yield from (f"strategy {name}" for name in STRATEGIES)
    yield from (f"technique {name}" for name in TECHNIQUES)
    yield from (f"status {name}" for name in get_args(state.Status))
    yield from (f"prompt {name}" for name in prompt_names())
    yield from commands("lastro", main)
    described = create_app(Settings()).openapi()
    for path, methods in described["paths"].items():
        yield from (f"{method.upper()} {path}" for method in methods)
    for name, schema in described["components"]["schemas"].items():
        yield from (f"HTTP {name}[{key}]" for key in schema.get("properties", ()))
    for tool in asyncio.run(build_server(Settings(), ()).list_tools()):
        yield from (f"MCP {tool.name}({key})" for key in tool.input_schema["properties"])


def offered():
    return {line for line in surface() if not any(name in line for name in INTERNAL)}


def test_nothing_is_taken_away_and_nothing_is_added_by_accident():
    recorded, today = set(RECORD.read_text().splitlines()), offered()

    assert not recorded - today, "Programs use these. Keep them working."
    assert not today - recorded, __doc__


if __name__ == "__main__":
    RECORD.write_text("\n".join(sorted(offered().union(RECORD.read_text().splitlines()))) + "\n")
