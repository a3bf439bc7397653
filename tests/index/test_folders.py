import os
from pathlib import Path

import pytest

from lastro.index.readers.formats import is_supported
from lastro.index.syncing.folders import FoundFile, Unreachable, find_files


@pytest.fixture
def root(tmp_path):
    return tmp_path.resolve() / "docs"


def create(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text")


def walk(root):
    return [
        (type(one), one.path.relative_to(root).as_posix()) for one in find_files(root, ignore=root / "home")
    ]


def test_documents_come_in_order_and_clutter_is_passed_over(root):
    create(root, "z.md", "b/c.pdf", "a.md", ".git/a.md", ".a.md", "~$a.docx", "a.md~", "home/a.md")
    create(root, "node_modules/a.md", "env/pyvenv.cfg", "env/lib/a.txt")
    os.mkfifo(root / "pipe.md")
    assert walk(root) == [(FoundFile, "a.md"), (FoundFile, "b/c.pdf"), (FoundFile, "z.md")]


def test_links_are_followed_but_not_into_loops_or_the_home(root):
    create(root, "real/a.md", "home/in/a.md", "../outside/b.md", "../neighbour.md")
    links = {
        "alias": "real",
        "real/up": "..",
        "top": "..",
        "self": "self",
        "h": "home/in",
        "out": "../outside",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert [(one.path, one.real_path) for one in find_files(root, ignore=root / "home")] == [
        (root / "real/a.md", root / "real/a.md"),
        (root / "out/b.md", root.parent / "outside/b.md"),
    ]


def test_what_cannot_be_reached_is_reported(root, monkeypatch):
    assert walk(root) == [(Unreachable, ".")]
    create(root, "closed/a.md", "open/a.md")
    (root / "share").symlink_to("../unmounted")
    scandir = os.scandir

    def refuse(path):  # Permissions would not stop a test run as root.
        if path.name == "closed":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        assert walk(root) == [(Unreachable, "closed"), (FoundFile, "open/a.md"), (Unreachable, "share")]


def test_a_file_named_outright_is_found_even_if_hidden(root):
    create(root, ".notes.md")
    [found] = find_files(root / ".notes.md", ignore=root / "home")
    assert found.stat.st_size == 4


def test_formats_are_known_by_their_ending_in_any_case():
    names = ["a.MD", "a.b.Txt", "a.jsonl.GZ", "a.gz", "a.exe", "md"]
    assert [name for name in names if is_supported(Path(name))] == names[:3]
