import json
import shutil
from pathlib import Path

import pytest

from lastro.core import InputError, Settings
from lastro.index import Index
from lastro.index.syncing import files
from support.embeddings import doc_ids, searchable


def counts(report):
    return report.added, report.changed, report.unchanged, report.dropped, report.embedded


def sections(count):
    return "".join(f"## Part {number}\n\nThe rule numbered {number}.\n\n" for number in range(count))


def lines(**texts):
    return "".join(json.dumps({"_id": name, "text": text}) + "\n" for name, text in texts.items())


def passages(index):
    return sorted(found["passage"] for found in searchable(index))


def test_a_second_ingestion_reads_and_embeds_nothing(index, embeddings, write, monkeypatch):
    write("docs/a.md", "Apples.")
    write("docs/deep/b.txt", "Boats.")
    assert counts(index.ingest("docs")) == (2, 0, 0, 0, 2)
    monkeypatch.setattr(files, "read_file", None)
    assert counts(index.ingest(["docs", "./docs/", Path("docs/deep/../a.md")])) == (0, 0, 2, 0, 0)
    assert (doc_ids(index), embeddings.embedded) == (["a.md", "deep/b.txt"], 2)


def test_only_the_changed_chunk_is_embedded(index, write):
    write("docs/a.md", sections(5))
    index.ingest("docs")
    write("docs/a.md", sections(5))
    assert counts(index.ingest("docs")) == (0, 0, 1, 0, 0)
    write("docs/a.md", sections(5).replace("numbered 3", "numbered 9"))
    assert counts(index.ingest("docs")) == (0, 1, 0, 0, 1)
    assert [passage[-2] for passage in passages(index)] == list("01294")


def test_a_file_shrinks_loses_a_field_and_is_deleted(index, write):
    write("docs/other.md", "Boats.")
    path = write("docs/a.md", "---\nclient: Vale\nyear: 2023\n---\n" + sections(5))
    index.ingest("docs")
    assert doc_ids(index, {"client": "Vale"}) == ["a.md"] * 5
    write(path, "---\nyear: 2023\n---\n" + sections(2))
    assert counts(index.ingest("docs")) == (0, 1, 1, 0, 0)
    assert doc_ids(index, {"client": "Vale"}) == []
    assert doc_ids(index, {"year": 2023}) == ["a.md"] * 2
    path.unlink()
    assert counts(index.ingest("docs")) == (0, 0, 1, 1, 0)
    assert doc_ids(index) == ["other.md"]


def test_an_emptied_file_is_dropped(index, write):
    write("docs/a.md", "Apples.")
    write("docs/b.md", "Boats.")
    index.ingest("docs")
    write("docs/a.md", "\n")
    report = index.ingest("docs")
    assert (list(report.skipped.values()), report.unreadable) == (["The file has no text."], [])
    assert doc_ids(index) == ["b.md"]


def test_a_moved_file_is_not_embedded_again(index, write):
    write("docs/old/a.md", "Apples.")
    index.ingest("docs")
    Path("docs/old").rename("docs/new")
    Path("docs/new/a.md").rename("docs/new/b.md")
    assert counts(index.ingest("docs")) == (1, 0, 0, 1, 0)
    assert doc_ids(index) == ["new/b.md"]


def test_equal_texts_are_each_found_under_their_own_filter(index, write):
    for number in range(300):
        write(f"docs/{number}.md", f"---\ncopy: {number}\n---\nThe same clause.")
    assert counts(index.ingest("docs")) == (300, 0, 0, 0, 1)
    for number in range(0, 300, 13):
        view = index.view({"copy": number})
        hits = view.nearest(view.embedders[0], view.embed(view.embedders[0], "clause"), 5)
        assert [found["doc_id"] for found in view.evidence(hits)] == [f"{number}.md"]


def test_json_lines_are_synced_line_by_line(index, write):
    write("docs/a.jsonl", lines(a="Apples.", b="Boats.", c="Cats."))
    index.ingest("docs")
    write("docs/a.jsonl", lines(d="Dogs.", c="Cats.", a="Apricots."))
    assert counts(index.ingest("docs")) == (1, 1, 1, 1, 2)
    assert passages(index) == ["Apricots.", "Cats.", "Dogs."]


def test_a_bad_line_leaves_the_stored_version_and_the_other_files_go_in(index, write):
    write("docs/a.jsonl", lines(a="Apples.", b="Boats."))
    index.ingest("docs")
    path = write("docs/a.jsonl", lines(a="Apricots.", c="Cats.") + "{oops\n")
    write("docs/z.md", "Zebras.")
    report = index.ingest("docs")
    assert counts(report) == (1, 0, 0, 0, 1)
    assert report.unreadable == [str(path.resolve())]
    reason = report.skipped[str(path.resolve())]
    assert reason.startswith("Line 3") and reason.endswith("The stored version stays.")
    assert passages(index) == ["Apples.", "Boats.", "Zebras."]
    assert index.ingest("docs").unreadable == report.unreadable


def test_a_missing_folder_keeps_its_documents_until_it_is_removed(index, write):
    write("docs/a.md", "Apples.")
    write("docs/empty.md", "")
    write("more/b.md", "Boats.")
    index.ingest(["docs", "more"])
    shutil.rmtree("docs")
    report = index.ingest(["docs", "more"])
    assert report.unreadable == [str(Path("docs").resolve())]
    assert "lastro remove" in report.warnings[0]
    assert doc_ids(index) == ["a.md", "b.md"]
    report = index.remove("docs")
    assert (report.dropped, report.warnings, doc_ids(index)) == (1, [], ["b.md"])


def test_a_file_that_is_unreadable_now_keeps_its_stored_version(index, write):
    path = write("docs/a.md", "Apples.")
    index.ingest("docs")
    write(path, bytes(range(256)))
    [reason] = index.ingest("docs").skipped.values()
    assert reason.endswith("The stored version stays.") and passages(index) == ["Apples."]


def test_a_section_repeated_under_two_groups_is_cited_from_each_one_s_file(index, write):
    paths = [write(f"docs/{name}.md", f"---\naccess: {name}\n---\n{sections(1)}") for name in ("hr", "legal")]
    index.ingest("docs")
    assert [doc_ids(index, groups=groups) for groups in ([], ["hr"], ["legal"])] == [
        [],
        ["hr.md"],
        ["legal.md"],
    ]
    paths[0].unlink()
    index.ingest("docs")
    [found] = searchable(index, groups=["hr", "legal"])
    assert found["doc_id"] == "legal.md" and "The rule numbered 0." in found["passage"]


def test_lock_files_hidden_folders_loops_and_a_visible_home_are_passed_over(embeddings, write):
    for name in ("a.md", "~$a.docx", ".~lock.a.docx#", ".git/b.md"):
        write(f"docs/{name}", "Apples.")
    Path("docs/loop").symlink_to(".")
    Path("docs/knot").symlink_to("knot")
    index = Index(Settings(home=Path("docs/home")), embeddings=embeddings)
    reports = [index.ingest("docs") for _ in range(2)]
    assert ([report.skipped for report in reports], doc_ids(index)) == ([{}, {}], ["a.md"])


def test_only_an_unreadable_path_is_logged(index, write, caplog):
    write("docs/song.mp3", b"ID3")
    [path] = index.ingest(["missing/", "docs"]).unreadable
    assert caplog.messages == [f"{path}: No such file or directory. Check that it exists and is readable."]


@pytest.mark.parametrize("ingested", ["new/docs", "new"])
def test_a_moved_folder_is_not_stored_twice(index, write, ingested):
    write("docs/a.md", "Apples.")
    write("docs/deep/b.jsonl", lines(b="Boats.", c="Cats."))
    write("docs/empty.md", "")
    index.ingest("docs")
    shutil.move("docs", "new/docs")
    report = index.ingest(ingested)
    assert (counts(report), report.warnings) == ((3, 0, 0, 3, 0), [])
    assert index.status()["folders"] == [str(Path(ingested).resolve())]
    paths = sorted(found["metadata"]["path"] for found in searchable(index))
    assert paths == [str(Path("new/docs", name).resolve()) for name in ("a.md", *["deep/b.jsonl"] * 2)]


def test_a_project_moves_with_its_home_and_one_file_is_edited(embeddings, write):
    for name in "abc":
        write(f"old/docs/{name}.md", f"Text {name}.")
    Index(Settings(home=Path("old/.lastro")), embeddings=embeddings).ingest("old/docs")
    Path("old").rename("new")
    write("new/docs/c.md", "Cats.")
    index = Index(Settings(home=Path("new/.lastro")), embeddings=embeddings)
    report = index.ingest("new/docs")
    assert (counts(report), report.warnings) == ((3, 0, 0, 3, 1), [])
    assert passages(index) == ["Cats.", "Text a.", "Text b."]


def test_a_missing_folder_is_not_taken_for_a_lookalike_or_for_its_stored_copy(index, write):
    for folder, text in (("drive", "Apples."), ("copy", "Apples."), ("other", "Boats.")):
        write(f"{folder}/licence.md", "The same licence.")
        write(f"{folder}/a.md", text)
    index.ingest(["drive", "copy"])
    shutil.rmtree("drive")
    assert counts(index.ingest(["copy", "other"])) == (2, 0, 2, 0, 1)


def test_links_are_followed_once_and_dropped_with_the_link(index, write):
    write("docs/a.md", "Apples.")
    write("outside/b.md", "Boats.")
    Path("docs/again.md").symlink_to("a.md")
    Path("docs/loop").symlink_to(".")
    Path("docs/shared").symlink_to("../outside")
    Path("alias").symlink_to("docs")
    assert index.ingest(["docs", "alias"]).added == 2
    assert doc_ids(index) == ["a.md", "shared/b.md"]
    Path("outside").rename("unmounted")
    assert index.ingest("docs").dropped == 0
    Path("docs/shared").unlink()
    assert index.ingest("docs").dropped == 1
    assert doc_ids(index) == ["a.md"]


@pytest.mark.parametrize("order", [("docs/sub", "docs"), ("docs", "docs/sub"), ("docs/sub/b.md", "docs")])
def test_a_subfolder_and_its_parent_store_a_file_once(index, embeddings, write, order):
    write("docs/a.md", "Apples.")
    path = write("docs/sub/b.md", "Boats.")
    for name in order:
        index.ingest(name)
    assert (doc_ids(index), embeddings.embedded) == (["a.md", "sub/b.md"], 2)
    path.unlink()
    index.ingest("docs/sub")
    assert doc_ids(index) == ["a.md"]


def test_the_same_name_in_two_folders_is_two_documents(index, write):
    write("docs/contrato.md", "Apples.")
    write("docs2/contrato.md", "Boats.")
    index.ingest("docs")
    index.ingest("docs2")
    assert passages(index) == ["Apples.", "Boats."]
    Path("docs/contrato.md").unlink()
    Path("docs2/contrato.md").unlink()
    index.ingest("docs")
    assert passages(index) == ["Boats."]


def test_an_unknown_kind_of_file_is_a_failure_only_when_asked_for(index, write):
    path = write("docs/song.mp3", b"ID3")
    report = index.ingest("docs")
    assert (list(report.skipped), report.unreadable) == ([str(path.resolve())], [])
    assert index.ingest(["docs", path]).unreadable == [str(path.resolve())]


def test_the_home_inside_the_folder_is_passed_over(index, write):
    write("~draft.md", "Apples.")
    assert index.ingest("~draft.md").added == 1
    assert (index.ingest(".").skipped, doc_ids(index)) == ({}, ["~draft.md"])


def test_removing_a_folder_takes_what_it_links_to_and_touches_no_file(index, write):
    kept = [write("docs/a.md", "Apples."), write("outside/b.md", "Boats."), write("docs2/c.md", "Cats.")]
    Path("docs/b.md").symlink_to("../outside/b.md")
    index.ingest(["docs", "docs2"])
    assert index.remove("docs").dropped == 2
    assert doc_ids(index) == ["c.md"]
    assert all(path.exists() for path in kept)


def test_what_was_removed_by_doc_id_returns_with_its_file(index, write):
    write("docs/a.jsonl", lines(a="Apples.", b="Boats."))
    write("docs/c.md", "Cats.")
    index.ingest("docs")
    assert index.remove("a", "c.md").dropped == 2
    assert doc_ids(index) == ["b"]
    assert index.ingest("docs").added == 2


def test_a_default_doc_id_that_files_share_is_refused_and_a_given_one_is_not(index, write):
    paths = [write(f"{folder}/contrato.md", f"Text {folder}.").resolve() for folder in "ab"]
    for version in (1, 2):
        write(f"a/{version}.md", f"---\ndoc_id: meals\nversion: {version}\n---\nMeals.")
    index.ingest(["a", "b"])
    with pytest.raises(InputError, match="nothing was removed") as refusal:
        index.remove("meals", "contrato.md")
    assert str(refusal.value).endswith(f"{paths[0]}, {paths[1]}")
    assert (index.remove("meals", paths[0]).dropped, passages(index)) == (3, ["Text b."])
    assert index.remove("contrato.md").dropped == 1


@pytest.mark.parametrize("name", ["nothing", "", "\0"])
def test_an_unknown_name_removes_nothing(index, write, name):
    index.ingest(write("a.md", "Apples."))
    with pytest.raises(InputError, match=r"Nothing stored has .* Give the file's path"):
        index.remove("a.md", name)
    assert doc_ids(index) == ["a.md"]
