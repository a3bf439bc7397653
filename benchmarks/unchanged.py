"""How long `lastro ingest` takes on an unchanged folder, against its first run. Both are the whole command.

python benchmarks/unchanged.py [--files 5000] [--words 500]
"""

import argparse
import json
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

WORDS = Path(__file__).parents[1] / "LICENSE"  # any English text that does not change


def generate(folder: Path, files: int, words: int) -> None:
    """Write the files, a tenth with a sidecar. No two chunks are alike, so the first run embeds them all."""
    vocabulary = re.findall(r"\b[a-z]{2,}\b", WORDS.read_text("utf-8"))
    chance = random.Random(0)
    for number in range(files):
        path = folder / f"team-{number % 50}" / f"note-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        sentences = [
            " ".join(chance.choices(vocabulary, k=20)).capitalize() + "." for _ in range(words // 20)
        ]
        paragraphs = (" ".join(sentences[start : start + 4]) for start in range(0, len(sentences), 4))
        path.write_text(f"# Note {number}\n\n" + "\n\n".join(paragraphs), "utf-8")
        if number % 10 == 0:
            path.with_name(f"{path.name}.meta.yaml").write_text(f"year: {2000 + number % 25}", "utf-8")


def ingest(project: Path, folder: str) -> tuple[float, dict[str, int]]:
    command = [sys.executable, "-m", "lastro.app.cli", "ingest", folder, "--json", "--home", f"{folder}-home"]
    started = time.perf_counter()
    output = subprocess.check_output(command, cwd=project)
    return time.perf_counter() - started, json.loads(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--words", type=int, default=500, help="in each file; 500 are about a page")
    arguments = parser.parse_args()

    with TemporaryDirectory() as name:
        project = Path(name)
        (project / "lastro.toml").write_text('[metadata."team-{team}/**"]\ndocument_type = "note"', "utf-8")
        generate(project / "warm", 1, arguments.words)
        generate(project / "docs", arguments.files, arguments.words)
        ingest(project, "warm")  # a download or an export of the models must not count as the first run
        first, report = ingest(project, "docs")
        runs = [ingest(project, "docs") for _ in range(3)]
    if any(again["unchanged"] != arguments.files or again["embedded"] for _, again in runs):
        sys.exit("A later run did not find the folder unchanged.")
    later = median(seconds for seconds, _ in runs)
    print(
        f"{report['added']:,} files, {report['embedded']:,} chunks: first run {first:.1f} s; "
        f"unchanged {later:.2f} s (median of 3), or {later / first:.1%}"
    )


if __name__ == "__main__":
    main()
