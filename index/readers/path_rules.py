"""Give files fields by where they are: `[metadata."clients/{client}/**"]` in lastro.toml."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from ...core import InputError, Settings, SettingsError
from .front_matter import typed_scalar
from .metadata import field_name, normalise_metadata
from .sidecars import refuse_nested_access

_CAPTURE = re.compile(r"\{([^\W\d]\w*)\}")
_TOKEN = re.compile(r"\{[^\W\d]\w*\}|\*+|.", re.DOTALL)


class Rule:
    """It tests a file's whole path, so what it matches does not depend on which folder was ingested.

    Patterns start from `folder`. If that `is_project`, the folders above it do not count.
    """

    def __init__(
        self, pattern: str, fields: dict[str, Any], folder: Path, is_project: bool, settings: Settings
    ) -> None:
        self.pattern, self._settings = pattern, settings
        self._top = _plain(folder).rstrip("/") + "/" if is_project else ""
        self._filled = cache(self._fill)  # many files share a folder
        try:
            refuse_nested_access(fields)
            # A value that holds a capture can be checked only once that is filled in.
            open_ended = {
                field_name(name): value
                for name, value in fields.items()
                if any(capture in str(value) for capture in re.findall(r"\{\w+\}", pattern))
            }
            settled = [field for field in fields.items() if field_name(field[0]) not in open_ended]
            self._fields = normalise_metadata(settled, settings) | open_ended
            self._anchored, self._floating = _compile(pattern, folder)
        except InputError as error:
            raise SettingsError(f'The rule [metadata."{pattern}"] is wrong. {error}') from None

    def fields_for(self, paths: Iterable[Path]) -> list[dict[str, Any]]:
        """What it gives a file, for each of the file's absolute paths that it matches."""
        return [self._filled(**match.groupdict()) for path in paths if (match := self._match(_plain(path)))]

    def _match(self, path: str) -> re.Match[str] | None:
        anchored = next(filter(None, (pattern.fullmatch(path) for pattern in self._anchored)), None)
        return anchored or (self._floating and self._floating.fullmatch(path.removeprefix(self._top)))

    def _fill(self, /, **captures: str) -> dict[str, Any]:
        if not captures:
            return self._fields

        def fill(value: Any) -> Any:
            if isinstance(value, list):
                return [fill(item) for item in value]
            if isinstance(value, str) and (text := _CAPTURE.sub(replace, value)) != value:
                return typed_scalar(text)
            return value

        def replace(match: re.Match[str]) -> str:
            return captures.get(match[1], match[0])

        fields = {name: f"{{{name}}}" for name in captures} | self._fields
        return normalise_metadata([(name, fill(value)) for name, value in fields.items()], self._settings)


def _compile(pattern: str, folder: Path) -> tuple[list[re.Pattern[str]], re.Pattern[str] | None]:
    """The pattern from its folder, as written and with links resolved; and at any depth, if it may float."""
    text = unicodedata.normalize("NFC", pattern.strip()).replace("\\", "/")
    names = _CAPTURE.findall(text)
    if not text or "\0" in text or len(set(names)) < len(names) or re.search("[{}]", _CAPTURE.sub("", text)):
        raise InputError("Write a path with *, ** and ?, and each capture once, as in clients/{client}/**.")
    parts = text.rstrip("/").split("/")
    fixed = next((place for place, part in enumerate(parts) if re.search("[*?{]", part)), len(parts))
    start = folder / os.path.expanduser("".join(f"{part}/" for part in parts[:fixed]))  # noqa: PTH111
    starts = dict.fromkeys(_plain(Path(resolve(start))) for resolve in (os.path.normpath, os.path.realpath))
    anchored = [_regex(re.escape(path.rstrip("/")), parts[fixed:]) for path in starts]
    is_anchored = parts[0] in ("", ".", "..", "~") or PureWindowsPath(text).drive
    if is_anchored or (len(parts) > 1 and _CAPTURE.fullmatch(parts[0])):
        return anchored, None
    return anchored, _regex("(?:.*?/)??", parts, first="")


def _regex(start: str, parts: list[str], first: str = "/") -> re.Pattern[str]:
    """As in .gitignore, what matches a folder matches all that it holds."""
    separator = first
    for place, part in enumerate(filter(None, parts), 1):
        if part == "**" and place < len(parts):
            start, separator = f"{start}{separator}(?:.*?/)??", ""
        else:
            start, separator = start + separator + "".join(map(_translated, _TOKEN.findall(part))), "/"
    return re.compile(start + "(?:/.*)?", re.IGNORECASE | re.DOTALL)


def _translated(token: str) -> str:
    if token.startswith("{"):
        return f"(?P<{token[1:-1]}>[^/]+?)"
    return {"*": "[^/]*", "?": "[^/]"}.get(token) or (".*" if token.startswith("*") else re.escape(token))


def _plain(path: Path) -> str:
    return unicodedata.normalize("NFC", path.as_posix())
