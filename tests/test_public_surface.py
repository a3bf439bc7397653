"""The packages export only what the manual shows, and the manual's table of techniques is the code's.

To write that table again: make docs
"""

import re
from importlib import import_module
from pathlib import Path

import pytest

from lastro.retrievers.techniques import TECHNIQUES

ROOT = Path(__file__).parents[1]
MANUAL = "\n".join(page.read_text("utf-8") for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
TECHNIQUES_PAGE = ROOT / "docs" / "techniques.md"


@pytest.mark.parametrize(
    "package", ["core", "models", "index", "retrievers", "tools", "graph", "app.evaluation"]
)
def test_each_export_is_in_the_manual(package):
    names = import_module(f"lastro.{package}").__all__

    assert [name for name in names if not re.search(rf"\b{name}\b", MANUAL)] == []


def page_with_techniques():
    rows = "".join(
        f"| `{each.name}` | {each.summary} | {each.when} | {each.calls} |\n" for each in TECHNIQUES.values()
    )
    page = TECHNIQUES_PAGE.read_text("utf-8")
    return re.sub(r"(?m)(^\| Technique \|.*\n.*\n)(?:\|.*\n)*", lambda table: table[1] + rows, page, count=1)


def test_the_manual_lists_the_techniques_of_the_table():
    assert TECHNIQUES_PAGE.read_text("utf-8") == page_with_techniques(), "Run `make docs`."


if __name__ == "__main__":
    TECHNIQUES_PAGE.write_text(page_with_techniques(), "utf-8")
