"""The manual's Python examples run, and print what their comments say."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lastro.core import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_print_what_they_say(page, handbook_home):
    for folder in ("handbook", "app/demo/handbook"):
        shutil.copytree(ROOT / "app" / "demo" / "handbook", folder)
    program = "\n".join(EXAMPLE.findall(page.read_text("utf-8")))
    if ".ingest(" not in program:
        shutil.copytree(handbook_home, ".lastro")

    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)

    assert run.returncode == 0, run.stderr
    for expected in re.findall(r"print\(.*\)  # (.*)", program):
        assert expected in run.stdout


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)

    assert [
        link for link in re.findall(r"\]\((?!http)([^)#]+)", prose) if not (page.parent / link).exists()
    ] == []


def test_every_setting_is_described():
    page = (ROOT / "docs" / "settings.md").read_text("utf-8")

    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
