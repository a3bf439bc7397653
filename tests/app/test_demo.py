import json
from pathlib import Path

from lastro.core import Settings


def test_the_demo_keeps_to_a_home_of_its_own(lastro, write, tmp_path):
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
    assert {output["execution"]["status"] for output in answered} == {"answered"}
    assert {output["execution"]["analysis"]["language"] for output in answered} == {"pt", "en"}
    assert declined["execution"]["status"] == "no_evidence"
    assert not Path(".lastro").exists()
    assert "meals.md" not in lastro("search", "The meal limit is 5.", "--home", cache / "demo").stdout
