"""Record the size, time and checksum of a derived index's files, so that damage is noticed.

Neither Chroma nor tantivy checks the files that it reads.
"""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# A file this large is trusted if its size and time are unchanged, so that opening an index does not read
# gigabytes.
TRUSTED_BYTES = 4_000_000


class Stamp(NamedTuple):
    size: int
    modified: int
    checksum: int | None = None


class Seal:
    """The file `seal.json` in an index's folder, which has a stamp for each of the index's files."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / "seal.json"

    def read(self) -> dict[Path, Stamp]:
        stamps = json.loads(self._path.read_bytes())
        return {self._folder / name: Stamp(*stamp) for name, stamp in stamps.items()}

    def write(self, stamps: dict[Path, Stamp]) -> None:
        named = {path.relative_to(self._folder).as_posix(): stamp for path, stamp in stamps.items()}
        write_whole(self._path, json.dumps(named))

    def renew(self, paths: Iterable[Path]) -> None:
        """Record these files as they are now. One that has not changed keeps its checksum."""
        known = self.read() if self._path.exists() else {}
        stamps = {
            path: known[path] if is_unchanged(path, known.get(path)) else stamp_of(path) for path in paths
        }
        if stamps != known or not self._path.exists():
            self.write(stamps)

    def take_checksums(self) -> None:
        """Add a checksum for each file that lacks one and has not changed since it was recorded."""
        known = self.read()
        taken = {
            path: stamp._replace(checksum=checksum_of(path, stamp.size))
            for path, stamp in known.items()
            if stamp.checksum is None and is_unchanged(path, stamp)
        }
        if taken:
            self.write(known | taken)


def stamp_of(path: Path) -> Stamp:
    stat = path.stat()
    return Stamp(stat.st_size, stat.st_mtime_ns)


def is_unchanged(path: Path, stamp: Stamp | None) -> bool:
    return stamp is not None and stamp_of(path)[:2] == stamp[:2]


def is_trusted(path: Path, stamp: Stamp | None) -> bool:
    return stamp is not None and stamp.size >= TRUSTED_BYTES and is_unchanged(path, stamp)


def checksum_of(path: Path, size: int) -> int:
    """The CRC32 of a file's first `size` bytes."""
    checksum = 0
    with path.open("rb") as stream:
        while size > 0 and (block := stream.read(min(size, 1 << 20))):
            checksum, size = zlib.crc32(block, checksum), size - len(block)
    return checksum


def write_whole(path: Path, text: str) -> None:
    """Write a file atomically, so that a kill or a full disk leaves the old text."""
    draft = path.with_suffix(".draft")
    draft.write_text(text, "ascii")
    draft.replace(path)
