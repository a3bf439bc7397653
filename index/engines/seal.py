"""Todo."""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# A file this large is taken on its size and time, so that opening an index does not read gigabytes.
TRUSTED_BYTES = 4_000_000


class Stamp(NamedTuple):
    size: int
    modified: int
    checksum: int | None = None


class Seal:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / "seal.json"

    def read(self) -> dict[Path, Stamp]:
        stamps = json.loads(self._path.read_bytes())
        return {self._folder / name: Stamp(*stamp) for name, stamp in stamps.items()}

    def write(self, stamps: dict[Path, Stamp]) -> None:
        named = {path.relative_to(self._folder).as_posix(): stamp for path, stamp in stamps.items()}
        write_whole(self._path, json.dumps(named))

    def renew(self, paths: Iterable[Path]) -> None:
        """Take these files as they now are. One that has not changed keeps its checksum."""
        known = self.read() if self._path.exists() else {}
        stamps = {path: known[path] if is_as(path, known.get(path)) else stamp_of(path) for path in paths}
        if stamps != known or not self._path.exists():
            self.write(stamps)

    def take_checksums(self) -> None:
        """Of the files that lack one, and are still as they were written."""
        known = self.read()
        taken = {
            path: stamp._replace(checksum=checksum_of(path, stamp.size))
            for path, stamp in known.items()
            if stamp.checksum is None and is_as(path, stamp)
        }
        if taken:
            self.write(known | taken)


def stamp_of(path: Path) -> Stamp:
    stat = path.stat()
    return Stamp(stat.st_size, stat.st_mtime_ns)


def is_as(path: Path, stamp: Stamp | None) -> bool:
    return stamp is not None and stamp_of(path)[:2] == stamp[:2]


def is_trusted(path: Path, stamp: Stamp | None) -> bool:
    return stamp is not None and stamp.size >= TRUSTED_BYTES and is_as(path, stamp)


def checksum_of(path: Path, size: int) -> int:
    """Of a file's first `size` bytes."""
    checksum = 0
    with path.open("rb") as stream:
        while size > 0 and (block := stream.read(min(size, 1 << 20))):
            checksum, size = zlib.crc32(block, checksum), size - len(block)
    return checksum


def write_whole(path: Path, text: str) -> None:
    """A kill or a full disk leaves the old text."""
    draft = path.with_suffix(".draft")
    draft.write_text(text, "ascii")
    draft.replace(path)
