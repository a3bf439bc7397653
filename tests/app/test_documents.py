import json
import re
import subprocess
import sys
from unittest.mock import Mock

import pytest

from lastro.index import Index
from lastro.index.building.chunks_and_vectors import Preparation
from support.plain_pdf import pdf
from support.roles import analysis


def test_a_folder_from_ingestion_to_removal(lastro, write):
    write("notes/tea.md", "Tea is served at four.")
    write("notes/soup.md", "Soup is served at noon.")
    assert "2 added" in lastro("ingest", "notes").stdout
    assert json.loads(lastro("ingest", "notes", "--json").stdout)["unchanged"] == 2

    stale = lastro("status", LASTRO_CHUNK_SIZE=300)
    assert "chunk_size 600" in stale.stdout and stale.stderr.count("lastro reindex") == 1
    assert "Reindexed 2 documents" in lastro("reindex", LASTRO_CHUNK_SIZE=300).stdout

    assert lastro("remove", "tea.md").stdout == "Dropped 1 document.\n"
    status = json.loads(lastro("status", "--json").stdout)
    assert (status["documents"], status["chunking"]["chunk_size"]) == (1, 300)
    refused = lastro("remove", "tea.md")
    assert refused.exit_code == 1 and "tea.md" in refused.stderr


def test_unsupported_files_are_listed_briefly_and_are_no_failure(lastro, write):
    write("notes/tea.md", "---\nvalid_from: 03/04/2024\n---\nTea is served at four.")
    for number in range(20):
        write(f"notes/{number}.mp3", "")
    result = lastro("ingest", "notes")
    assert result.exit_code == 0
    assert "Passed over 20 files" in result.stderr and result.stderr.count(".mp3") == 3
    assert result.stderr.count("Warning: ") == 1


def test_an_unreadable_file_fails_the_command_but_not_the_others(lastro, write):
    write("notes/tea.md", "Tea is served at four.")
    write("notes/broken.jsonl", "{")
    result = lastro("ingest", "notes", "missing", "--json")
    assert (result.exit_code, json.loads(result.stdout)["added"]) == (1, 1)
    assert result.stderr.count("broken.jsonl") == result.stderr.count("missing: ") == 1


@pytest.mark.parametrize("command", [("ingest", "notes"), ("reindex",)])
def test_ctrl_c_says_that_the_same_command_goes_on_and_it_does(lastro, write, monkeypatch, command):
    write("notes/tea.md", "Tea is served at four.")
    lastro("ingest", "notes")
    write("notes/tea.md", "Tea is served at five.")
    with monkeypatch.context() as patch:
        patch.setattr(Preparation, "sections", Mock(side_effect=KeyboardInterrupt))
        stopped = lastro(*command)
    assert stopped.exit_code == 1 and "run the same command to go on" in stopped.stderr
    assert lastro(*command).exit_code == 0


def test_an_ingestion_that_only_embeds_says_so(lastro, write):
    write("notes/a.md", "Apples."), write("notes/b.md", "Bread.")
    Index().ingest("notes", embed=False)
    assert lastro("ingest", "notes").stdout.endswith("Embedded 2 texts that an earlier run had left.\n")
    assert "Embedded" not in lastro("ingest", "notes").stdout


def test_a_dry_run_shows_the_same_report_first(lastro, write, tmp_path):
    write("lastro.toml", '[metadata."hr/**"]\naccess = ["people team"]')
    for number in range(12):
        write(f"notes/hr/{number}.md", "Salaries are paid on the fifth.")
    rehearsed = lastro("ingest", "notes", "--dry-run").stdout
    listed = json.loads(lastro("ingest", "notes", "--dry-run", "--json").stdout)["changes"]
    assert not (tmp_path / ".lastro").exists() and len(listed) == 12
    assert rehearsed == lastro("ingest", "notes").stdout + "This was a dry run: nothing was written.\n"
    assert "added    notes/hr/0.md: It is new.\n" in rehearsed and "and 2 more" in rehearsed
    assert "12 documents are restricted, to people team (12)." in rehearsed
    assert "--group 'people team'" in rehearsed


def test_self_query_works_on_pdf_contracts_once_fields_are_extracted(lastro, write, model):
    write(
        "lastro.toml", '[fields]\nclient = "Who pays"\nyear = { description = "Of signing", type = "number" }'
    )
    contracts = {"a": ("Vale", 2022), "b": ("VALE S.A.", 2023), "c": ("Natura", 2023)}
    for name, (client, year) in contracts.items():
        write(f"docs/{name}.pdf", pdf(f"Contract {name}, with {client}, signed in {year}. The fine is 2%."))
    refused = lastro("ingest", "docs", "--extract")
    assert refused.exit_code == 1 and "needs a chat model" in refused.stderr

    def extract(prompt):
        return dict(zip(("client", "year"), contracts[prompt.split("Contract ")[1][0]], strict=True))

    def self_query(prompt):
        wanted = {"client": re.search("vale(?: s.a.)?", prompt, re.IGNORECASE)[0], "year": 2023}
        conditions = [{"field": name, "operator": "eq", "values": [value]} for name, value in wanted.items()]
        return {"conditions": conditions, "search_text": "the fine"}

    model(extract=extract, self_query=self_query, analyze=analysis(has_constraints=True))
    assert "read 3 documents" in lastro("ingest", "docs", "--extract").stdout
    found = lastro("search", "What is the fine in the Vale contract of 2023?", "--json")
    [citation] = json.loads(found.stdout)["citations"]
    assert (citation["doc_id"], citation["metadata"]["extracted"]) == ("b.pdf", ["client", "year"])


def test_an_unchanged_folder_and_a_dry_run_load_no_model_and_no_chroma(lastro, write):
    write("notes/tea.md", "Tea is served at four.")
    write("more/soup.md", "Soup is served at noon.")
    lastro("ingest", "notes")
    program = (
        "import sys; from lastro.index import Index;"
        "print(Index().ingest('notes').unchanged, Index().ingest('more', dry_run=True).added,"
        "{'chromadb', 'onnxruntime', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1 1 set()\n"


def test_an_empty_home_says_what_to_do_and_stays_empty(lastro, tmp_path):
    status, reindex = lastro("status"), lastro("reindex")
    assert (status.exit_code, reindex.exit_code) == (0, 1)
    assert "lastro ingest" in status.stderr and "lastro ingest" in reindex.stderr
    assert not list(tmp_path.iterdir())
