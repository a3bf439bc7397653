"""`lastro check`."""

from dataclasses import asdict
from functools import partial
from typing import Any

import click

from .command import Command, home_option, json_option, llm_option, read_settings
from .terminal import one_line, show, show_json

COLOURS = {"ok": "green", "note": "yellow", "failed": "red"}


@click.command(cls=Command)
@home_option
@llm_option
@json_option
def check(as_json: bool, **flags: Any) -> None:
    """Try each configured part, and say what to fix.

    Fallbacks are off. With a chat model, this makes about 25 small calls to it.
    """
    from ..checks import run_checks

    findings = []
    for finding in run_checks(partial(read_settings, fallbacks=False, **flags)):
        findings.append(finding)
        if not as_json:
            show(f"{finding.status:<8}", nl=False, fg=COLOURS[finding.status])
            show(f"{finding.part:<15}{one_line(finding.message)}")
    passed = all(finding.status != "failed" for finding in findings)
    if as_json:
        show_json({"ok": passed, "checks": list(map(asdict, findings))})
    if not passed:
        raise click.exceptions.Exit(1)
