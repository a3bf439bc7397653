import json
from pathlib import Path

from lastro.core import Settings

# For each question that is answered: what the answer says, what it must not, and the technique that it shows.
EXPECTED = [
    (["R$ 120,00"], "hotel", "rerank"),
    (["three days"], "another country", "rerank"),
    (["20 working days"], "three days", "rewrite"),
    (["90 days"], "60 dias", "self_query"),
    (["R$ 2.200,00", "180 dias"], "recesso", "decompose"),
]
# Then those that draw on the database and the graph: what the answer says, and its sources.
ACROSS = [
    (["2024-01-15"], ["sql"]),
    (["Bento Cratera", "Lúcia Eclipse"], ["graph"]),
    (["Odete Cometa", ": 4 ", "14 characters"], ["graph", "sql", "docs"]),
]


def test_the_demo_answers_rightly_in_a_home_of_its_own(lastro, write, tmp_path):
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "encoders").symlink_to(shared := Settings().cache / "encoders")
    shared.mkdir(parents=True, exist_ok=True)
    leftover = write("old/meals.md", "The meal limit is 5.")
    assert lastro("ingest", leftover, "--home", cache / "demo").exit_code == 0

    write("lastro.toml", 'embedder = "./missing"\nchunk_size = 200\nevidence_threshold = 99')
    result = lastro("demo", "--json", LASTRO_CACHE=cache)
    *answered, declined = json.loads(result.stdout)
    assert result.exit_code == 0 and "Warning" not in result.stderr
    for output, (facts, aside, technique) in zip(answered[: len(EXPECTED)], EXPECTED, strict=True):
        assert all(fact in output["answer"] for fact in facts) and aside not in output["answer"]
        assert technique in output["execution"]["techniques"]
    for output, (facts, sources) in zip(answered[len(EXPECTED) :], ACROSS, strict=True):
        assert all(fact in output["answer"] for fact in facts)
        assert [citation["source"] for citation in output["citations"]] == sources
    assert {output["execution"]["analysis"]["language"] for output in answered} == {"pt", "en"}
    assert declined["execution"]["status"] == "no_evidence"
    assert not Path(".lastro").exists()
    assert "meals.md" not in lastro("search", "The meal limit is 5.", "--home", cache / "demo").stdout
