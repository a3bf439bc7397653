"""Split YAML or TOML front matter from a text, keeping its values as they were typed."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

import yaml

from ...core import InputError
from ...core.trace import warn
from .access import AccessError, is_like_access, mentions_access
from .values import unique

# Both limits were chosen by judgement, far above any front matter that a person writes.
_MOST_VALUES = 10_000
_MOST_CHARACTERS = 200_000

_OPENING = re.compile(r"\s*+(-{3,}+|\+{3})[^\S\n]*+\n")
_CLOSING = re.compile(r"^(?:-{3,}+|\.{3}|\+{3})[^\S\n]*+$", re.MULTILINE)
_FIELD_LINE = re.compile(r"\s*+[\w-]++ *[:=]")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")
_DECIMAL = re.compile(r"-?\d+\.\d+")
_AMOUNT = re.compile(r"-?[1-9]\d{2,12}\.\d\d")
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The fields and the body. Broken front matter stays in the body, unless it restricts access."""
    if not (opening := _OPENING.match(text)):
        return {}, text
    closing = _CLOSING.search(text, opening.end())
    block = text[opening.end() : closing.start() if closing else None]
    try:
        if closing is None:
            raise InputError(f"It is never closed. End it with a `{opening[1]}` line.")
        fields = parse_front_matter(block, is_toml=opening[1] == "+++", first_line=2)
    except InputError as error:
        if mentions_access(block):
            raise AccessError(f"The front matter sets `access` and cannot be read. {error}") from None
        if _FIELD_LINE.match(block):  # Otherwise the text merely starts with a horizontal rule.
            warn(f"The front matter cannot be read, so it was indexed as text. {error}")
        return {}, text
    if mentions_access(block) and not any(map(is_like_access, fields)):
        raise AccessError("The front matter has `access` inside another field. Unindent it, or rename it.")
    return fields, text[closing.end() :]


def parse_front_matter(block: str, *, is_toml: bool, first_line: int) -> dict[str, Any]:
    """The fields of a block with no fences. `first_line` is where it starts in its file, for errors."""
    if len(block) > _MOST_CHARACTERS:
        raise InputError(f"It is over {_MOST_CHARACTERS:,} characters long. Shorten it.")
    try:
        fields = tomllib.loads(block) if is_toml else _parse_yaml(block)
    except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        problem = error
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            problem = f"{error.problem} (line {error.problem_mark.line + first_line})"
        raise InputError(f"The parser says: {problem}. Put values that hold punctuation in quotes.") from None
    except RecursionError:
        raise InputError("It is nested too deeply, or refers to itself. Flatten it.") from None
    if not isinstance(fields, dict):
        raise InputError("Write one `name: value` a line, with a space after the colon.")
    return fields


def typed_scalar(typed: str) -> Any:
    """The value of unquoted text, which is a number only where that loses nothing.

    YAML's own rules would turn 2.10 into 2.1, drop the zeros of 0078, and read NO as false.
    """
    if _INTEGER.fullmatch(typed):
        return int(typed)
    if _AMOUNT.fullmatch(typed) or (_DECIMAL.fullmatch(typed) and str(float(typed)) == typed):
        return float(typed)
    return _CONSTANTS.get(typed.lower(), typed)


def _parse_yaml(block: str) -> Any:
    # YAML refuses tabs, and misreads the no-break spaces that word processors leave.
    root = yaml.compose(block.replace("\xa0", " ").expandtabs(4), yaml.BaseLoader)
    if root is None:  # What YAML takes for comments may be Markdown headings between two rules.
        return None if block.strip() else {}
    return _value(root, iter(range(_MOST_VALUES)))


def _value(node: yaml.Node, budget: Iterator[int]) -> Any:
    # Aliases can multiply a few lines into billions of values, so long text is charged by its length.
    for _ in range(1 + len(node.value) // 100):
        if next(budget, None) is None:
            raise InputError(f"It expands to over {_MOST_VALUES:,} values. Remove its aliases.")
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else typed_scalar(node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, budget) for item in node.value]
    return unique((str(_value(key, budget)), _value(item, budget)) for key, item in node.value)
