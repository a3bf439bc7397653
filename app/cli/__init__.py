"""The `lastro` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import click

from .evaluate import evaluate

__all__ = ["main"]


@click.group(commands=[evaluate], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lastro", prog_name="lastro")
def main() -> None:
    """Cited answers from your documents. Start with `lastro demo`."""
