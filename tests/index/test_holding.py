"""A restricted file does not become public by being renamed, copied, or ingested from elsewhere."""

import shutil
from pathlib import Path

import pytest

from lastro.core import SettingsError
from lastro.index import Index
from support.embeddings import doc_ids

RULE = '[metadata."RH/**"]\naccess = ["rh"]\n'


@pytest.fixture
def ingest(embeddings, write):
    write("empresa/aviso.txt", "Feriado na sexta.")
    return lambda path="empresa", **options: Index(embeddings=embeddings).ingest(path, **options)


def held(report):
    return [Path(path).name for path in report.unreadable if "held back" in report.skipped[path]]


@pytest.mark.parametrize("is_public", [False, True])
def test_a_renamed_folder_is_held_back_until_its_owner_decides(ingest, index, write, is_public):
    write("lastro.toml", RULE)
    write("empresa/RH/salários.txt", "Zuleide ganha 48.")
    ingest()
    for old, new in (("RH", "Recursos Humanos"), ("Recursos Humanos", "Pessoas")):
        Path("empresa", old).rename(f"empresa/{new}")
        for report in (ingest(dry_run=True), ingest(), ingest()):
            assert (held(report), report.added, doc_ids(index)) == (["salários.txt"], 0, ["aviso.txt"])
    assert "public: true" in report.skipped[report.unreadable[0]]
    assert doc_ids(index, groups=["rh"]) == ["RH/salários.txt", "aviso.txt"]

    write("lastro.toml", '[metadata."Pessoas/**"]\n' + ("public = true" if is_public else 'access = "rh"'))
    assert ingest().unreadable == []
    assert doc_ids(index, groups=["rh"]) == ["Pessoas/salários.txt", "aviso.txt"]
    assert len(doc_ids(index)) == 1 + is_public


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_copy_stays_held_through_edits_and_the_loss_of_its_original(ingest, index, write, is_stored):
    original, sidecar = (
        write("empresa/ata.txt", "Compra."),
        write("empresa/ata.txt.meta.yaml", "access: board"),
    )
    if is_stored:
        ingest()
    write("empresa/ata - Copia.txt", "Compra.")
    write("empresa/z.txt", "Zebras.")
    assert held(ingest()) == ["ata - Copia.txt"]
    write("empresa/ata - Copia.txt", "Compra aprovada.")
    original.unlink()
    sidecar.unlink()
    assert held(ingest()) == held(ingest()) == ["ata - Copia.txt"]
    assert doc_ids(index) == ["aviso.txt", "z.txt"]
    write("empresa/ata - Copia.txt.meta.yaml", "public: true")
    assert ingest().added == 1


def test_a_copy_goes_in_once_its_original_is_public(ingest, write):
    write("empresa/ata.txt", "Compra.")
    write("empresa/cópia.txt", "Compra.")
    sidecar = write("empresa/ata.txt.meta.yaml", "access: board")
    assert held(ingest()) == ["cópia.txt"]
    sidecar.unlink()
    assert (ingest().added, ingest().unchanged) == (1, 3)


@pytest.mark.parametrize(("text", "is_held"), [("access: a", True), ("acesso: [a", True), ("year: 1", False)])
def test_a_new_file_beside_a_lost_sidecar_is_held_back(ingest, index, write, text, is_held):
    ingest()
    new, sidecar = write("empresa/ata 2026.txt", "Compra."), write("empresa/ata.txt.meta.yaml", text)
    assert held(ingest(new)) == held(ingest()) == [new.name] * is_held
    assert "aviso.txt" in doc_ids(index)
    sidecar.unlink()
    assert (ingest().unreadable, len(doc_ids(index))) == ([], 2)


def test_a_shared_heading_holds_nothing_back(ingest, write):
    write("lastro.toml", RULE + '[metadata."*.md"]\nkind = "note"')
    write("empresa/RH/a.md", "# Foro\n\nRecife.\n\n# Preço\n\nDez.")
    ingest()
    write("empresa/c.md", "# Foro\n\nRecife.")
    assert (ingest().added, ingest().unreadable) == (1, [])


@pytest.mark.parametrize("path", ["empresa", "empresa/RH", "empresa/RH/a.txt"])
def test_access_in_a_lastro_toml_above_a_file_holds_from_anywhere(ingest, write, path):
    write("empresa/lastro.toml", RULE)
    write("empresa/RH/a.txt", "Salários.")
    report = ingest(path, dry_run=True)
    assert report.groups == {"rh": 1} and "run Lastro from" in report.warnings[0]


@pytest.mark.parametrize("text", [RULE[:-3], RULE.replace("access", "acesso")])
def test_a_lastro_toml_that_may_restrict_and_is_wrong_stops_the_run(ingest, index, write, text):
    write("empresa/lastro.toml", text)
    with pytest.raises(SettingsError, match="nothing was changed"):
        ingest()
    assert index.status()["documents"] == 0


@pytest.mark.parametrize("whole_folder", [False, True])
def test_a_file_moved_under_a_rule_leaves_its_public_place(ingest, index, write, whole_folder):
    write("lastro.toml", RULE)
    write("rascunhos/plano.txt", "Demissões.")
    deleted = write("empresa/velho.txt", "Outro texto.")
    ingest(["empresa", "rascunhos"])
    deleted.unlink()
    Path("empresa/RH").mkdir()
    shutil.move("rascunhos" if whole_folder else "rascunhos/plano.txt", "empresa/RH")
    report = ingest("empresa/RH")
    assert [change.reason[:11] for change in report.changes] == ["It moved fr", "It moved to"]
    assert doc_ids(index) == ["aviso.txt", "velho.txt"]
