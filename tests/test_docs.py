"""The manual's examples run, and print what it says that they print.

A page's Python blocks run as one program. A `print(...)  # text` must print that text, and a text block right
after an example must be in its output. The tutorial's shell blocks run too, unless they are marked "not run".
In their output, `...` stands for anything.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lastro.core import Settings
from support.openai_server import OpenAIServer
from support.roles import by_step, number_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?P<skip><!-- not run -->\n)?```(?P<language>\w+)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples_of(page, language):
    """Each example's code, and the output that is shown under it."""
    blocks = BLOCK.finditer(page.read_text("utf-8"))
    return [
        (each["code"], each["shown"]) for each in blocks if each["language"] == language and not each["skip"]
    ]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples_of(page, "python")], ids=lambda page: page.name
)
def test_examples_print_what_they_say(page, handbook_home):
    shutil.copytree(ROOT / "app" / "demo", "app/demo")
    shutil.copytree("app/demo/handbook", "handbook")
    examples = examples_of(page, "python")
    program = "\n".join(code for code, _ in examples)
    if ".ingest(" not in program:
        shutil.copytree(handbook_home, ".lastro")

    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)

    assert run.returncode == 0, run.stderr
    for expected in re.findall(r"print\(.*\)  # (.*)", program):
        assert expected in run.stdout
    for _, shown in examples:
        assert (shown or "") in run.stdout


def test_the_tutorial_prints_what_it_shows():
    """One shell runs every step. Its chat model is a local stand-in for OpenAI."""
    examples, end = examples_of(ROOT / "docs" / "tutorial.md", "sh"), "END-OF-EXAMPLE"
    script = "".join(f"{code}echo {end}\n" for code, _ in examples)
    reply_to = by_step(
        answer=lambda prompt: f"Three nights may cost up to 3 × $180 = $540. [{number_of('$180', prompt)}]"
    )

    with OpenAIServer(lambda request: reply_to(request.prompt)) as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = os.environ | {"PATH": path, "OPENAI_BASE_URL": server.url}
        run = subprocess.run(
            ["bash", "-ec", script], env=variables, capture_output=True, text=True, check=False
        )

    assert run.returncode == 0 and "Warning" not in run.stderr, run.stderr
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for (_, shown), printed in zip(examples, run.stdout.split(f"{end}\n")[:-1], strict=True):
        assert doctest.OutputChecker().check_output(shown or "", printed, options), printed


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
