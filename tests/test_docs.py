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


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"\]\(.*?\)|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    targets = [(page.parent / (path or page.name), anchor) for path, anchor in links]

    assert [path for path, _ in targets if not path.exists()] == []
    assert [(path, anchor) for path, anchor in targets if anchor and anchor not in anchors_of(path)] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose_of(PAGES[0])] == []


def test_every_setting_is_described():
    page = (ROOT / "docs" / "settings.md").read_text("utf-8")

    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
