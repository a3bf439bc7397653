import json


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
        write(f"notes/{number}.png", "")
    result = lastro("ingest", "notes")
    assert result.exit_code == 0
    assert "Passed over 20 files" in result.stderr and result.stderr.count(".png") == 3
    assert result.stderr.count("Warning: ") == 1


def test_an_unreadable_file_fails_the_command_but_not_the_others(lastro, write):
    write("notes/tea.md", "Tea is served at four.")
    write("notes/broken.jsonl", "{")
    result = lastro("ingest", "notes", "missing", "--json")
    assert (result.exit_code, json.loads(result.stdout)["added"]) == (1, 1)
    assert result.stderr.count("broken.jsonl") == result.stderr.count("missing: ") == 1


def test_an_empty_home_says_what_to_do_and_stays_empty(lastro, tmp_path):
    status, reindex = lastro("status"), lastro("reindex")
    assert (status.exit_code, reindex.exit_code) == (0, 1)
    assert "lastro ingest" in status.stderr and "lastro ingest" in reindex.stderr
    assert not list(tmp_path.iterdir())
