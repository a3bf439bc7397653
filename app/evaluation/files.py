"""Read a file of questions or judgements, in any usual encoding."""

from pathlib import Path

from ...core import InputError
from ...core.decoding import decode


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None
