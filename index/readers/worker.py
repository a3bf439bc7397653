"""The process that converts files: a JSON request a line on standard input, and a reply to each."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Any

from ...core import InputError, Settings
from ...core.trace import Trace, tracing
from ..metadata.values import AccessError
from .deadline import deadline, stalled


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints must not mix with the replies.
    sys.setrecursionlimit(5000)
    print("ready", file=replies, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        settings = Settings.model_construct(**request["settings"])
        with deadline.enforced(settings.read_timeout, replies):
            reply = json.dumps(_convert(request["converter"], Path(request["path"]), settings))
        print(reply, file=replies, flush=True)


def _convert(converter: str, path: Path, settings: Settings) -> dict[str, Any]:
    megabytes = 1000 + 2 * settings.max_unpacked_megabytes
    try:
        _cap_memory(megabytes)
        module = import_module(f".converters.{converter}", __package__)
        with tracing(Trace()) as trace:
            blocks, fields = module.convert(path, settings)
        return {"text": "\n\n".join(filter(None, blocks)), "fields": fields, "warnings": trace.warnings}
    except InputError as error:
        return {"error": str(error), "is_about_access": isinstance(error, AccessError)}
    except TimeoutExpired:
        return {"error": stalled(settings.read_timeout), "is_about_access": False}
    except Exception as error:  # Parsers raise every kind of error on a damaged file.
        return {"error": _explained(error, megabytes), "is_about_access": False}


def _explained(error: BaseException, megabytes: float) -> str:
    while inner := error.__cause__ or error.__context__:
        if isinstance(error, MemoryError | RecursionError):
            break
        error = inner
    if isinstance(error, MemoryError):
        return (
            f"Reading the file takes over the limit of {megabytes:g} MB of memory. "
            "Split it, or raise LASTRO_MAX_UNPACKED_MEGABYTES."
        )
    if isinstance(error, RecursionError):
        return "The file's contents are nested too deeply. Flatten them."
    if isinstance(error, ImportError):
        return f"A library that reads this kind of file is missing ({error}). Install Lastro again."
    if isinstance(error, PermissionError | FileNotFoundError):
        return f"{error.strerror}. Check that the file exists and is readable."
    cause = ascii(f"{type(error).__name__}: {error}"[:200])[1:-1]
    return f"The file is damaged or cut off ({cause}). Copy it again, or open it and save a new copy."


def _cap_memory(megabytes: float) -> None:
    """Only Linux enforces this limit."""
    if sys.platform == "linux":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        wanted = int(min(megabytes * 1e6, sys.maxsize))
        resource.setrlimit(resource.RLIMIT_DATA, (wanted if most < 0 else min(wanted, most), most))


if __name__ == "__main__":
    main()
