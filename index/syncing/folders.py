"""List the files in a folder, following links, and passing over hidden files and other clutter."""

import errno
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

_CLUTTER = {"node_modules", "__pycache__", "__macosx", "$recycle.bin", "thumbs.db", "desktop.ini"}
_HIDDEN_OR_LOCK = (".", "~$")
_TEMPORARY = ("~", ".tmp", ".swp", ".crdownload")
_ENVIRONMENT_MARKERS = {"pyvenv.cfg", "conda-meta"}


class FoundFile(NamedTuple):
    path: Path  # as found under the root
    real_path: Path
    stat: os.stat_result


class Unreachable(NamedTuple):
    """A folder that cannot be listed, or a path that leads nowhere today. What it held may still exist."""

    path: Path
    real_path: Path
    reason: str


def find_files(root: Path, *, ignore: Path) -> Iterator[FoundFile | Unreachable]:
    """Every file under `root`, or `root` itself if it is a file, in a stable order."""
    home = real_path(ignore)
    listed = {home}
    links: deque[Path] = deque()

    def visit(path: Path, real: Path) -> Iterator[FoundFile | Unreachable]:
        try:
            stat = path.stat()
            entries = []
            if S_ISDIR(stat.st_mode) and real not in listed:
                listed.add(real)
                with os.scandir(path) as listing:
                    entries = sorted((entry.name, entry.is_symlink()) for entry in listing)
        except OSError as error:
            if error.errno != errno.ELOOP or path == root:
                yield Unreachable(path, real, f"{error.strerror}. Check that it exists and is readable.")
            return
        if S_ISREG(stat.st_mode):
            yield FoundFile(path, real, stat)
        elif path == root or not any(name in _ENVIRONMENT_MARKERS for name, _ in entries):
            for name, is_link in entries:
                if is_clutter(name):
                    continue
                if is_link:
                    links.append(path / name)
                else:
                    yield from visit(path / name, real / name)

    real_root = real_path(root)
    yield from visit(root, real_root)
    # Links come last, so that a file is first met under its own name.
    while links:
        link = links.popleft()
        target = real_path(link)
        is_loop = real_root.is_relative_to(target) or real_path(link.parent).is_relative_to(target)
        if not is_loop and not target.is_relative_to(home):
            yield from visit(link, target)


def real_path(path: Path) -> Path:
    """Unlike Path.resolve, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def is_clutter(name: str) -> bool:
    name = name.lower()
    return name in _CLUTTER or name.startswith(_HIDDEN_OR_LOCK) or name.endswith(_TEMPORARY)
