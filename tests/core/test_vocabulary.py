"""The vocabularies agree with each other and with the source, and a faulty one says what is wrong."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from string import Formatter

import pytest

from lastro.core import SettingsError, language
from lastro.core.language import DEFAULT, SLOT, VOCABULARIES, entry, keys_of, read_vocabularies, word_set
from lastro.core.language.phrases import Phrases

FOLDER = Path(language.__file__).resolve().parent
ROOT = FOLDER.parents[1]
PACKAGES = ("core", "models", "index", "retrievers", "tools", "graph", "app")
KEYS = [key for key in keys_of(VOCABULARIES[DEFAULT]) if key != "file"]
SENTENCES = ("messages.", "citation_label.", "page.")
PORTUGUESE = (FOLDER / "portuguese.toml").read_text("utf-8")


@pytest.mark.parametrize("code", VOCABULARIES)
def test_every_language_has_the_keys_of_english_in_their_order(code):
    def is_within(key, table):
        return key == table or key.startswith(f"{table}.")

    # A table that is empty in English, such as `stemming.plurals`, has keys of its own in other languages.
    own = [
        next((table for table in KEYS if is_within(key, table)), key) for key in keys_of(VOCABULARIES[code])
    ]

    assert list(dict.fromkeys(own)) == [*KEYS, "file"]
    assert entry("page.steps", code).keys() <= entry("page.steps", DEFAULT).keys()


@pytest.mark.parametrize("code", VOCABULARIES)
def test_every_pattern_compiles_and_every_message_keeps_its_placeholders(code):
    def placeholders(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    for key in KEYS:
        value = entry(key, code)
        if key.startswith(SENTENCES):
            assert not isinstance(value, str) or placeholders(value) == placeholders(entry(key, DEFAULT)), key
        elif isinstance(value, str | list):
            Phrases(key, language=code).search("")


def test_no_key_is_unused():
    sources = [
        path.read_text("utf-8").replace("'", '"') for name in PACKAGES for path in (ROOT / name).rglob("*.py")
    ]
    quoted = set(re.findall(r'(?<=")[\w.]+(?=")', "\n".join(sources)))
    page = "".join(path.read_text("utf-8") for path in (ROOT / "app/server/page").iterdir())
    in_slots = {
        name if "." in name else f"{key.rpartition('.')[0]}.{name}"
        for code in VOCABULARIES
        for key in KEYS
        for name in SLOT.findall(str(entry(key, code)))
    }

    def is_used(key):
        table, _, name = key.rpartition(".")
        if key.startswith("page."):
            return key in quoted or re.search(rf"\b{key.split('.')[1]}\b", page)
        if table == "messages":
            return name in quoted
        # A module may read a whole table, or build the key from the table's name and a name that it quotes.
        top = key.partition(".")[0]
        return key in quoted | in_slots or any(
            f'entry("{table}"' in source
            or ((f'"{table}.{{' in source or f'"{top}.{{' in source) and f'"{name}"' in source)
            for source in sources
        )

    named_at_run_time = ("messages.part_failed", "messages.part_needs_model", "option_names.")
    assert [key for key in KEYS if not key.startswith(named_at_run_time) and not is_used(key)] == []


def test_phrases_are_whole_words_with_or_without_accents_and_the_longest_wins():
    at_least = Phrases("limits.at_least", signs=[">="])

    assert all(text in at_least for text in ("No mínimo", "no minimo", "no cheaper than", ">="))
    assert not at_least.search("that leasting")
    assert Phrases("small_talk.thanks").opening("¡thank you!")[0] == "thank you"
    assert Phrases("grammar.prepositions", "grammar.definite").start_of_run("fee of the Acme", 11) == 4


def test_a_slot_stands_for_the_words_of_another_key_in_the_same_language():
    assert word_set("grammar.articles", "en") == {"the", "a", "an"}
    assert "larger than" in Phrases("limits.above")
    assert "larger do que" not in Phrases("limits.above")


def test_phrases_can_touch_other_letters_or_need_their_accents():
    assert re.fullmatch(rf"1{Phrases('numbers.ordinal_endings').unbounded}", "1st")
    assert "fazê-lo" in Phrases("reading.hyphenated", needs_accents=True)
    assert "esco-la" not in Phrases("reading.hyphenated", needs_accents=True)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('or = ["ou"]', "", "other.toml lacks words.or"),
        ('or = ["ou"]', 'or = ["ou"', "other.toml is not valid TOML"),
        ('code = "pt"', 'code = "en"', "other.toml has the same `code` as english.toml"),
    ],
)
def test_a_faulty_file_is_refused_by_name(tmp_path, old, new, said):
    shutil.copy(FOLDER / "english.toml", tmp_path)
    (tmp_path / "other.toml").write_text(PORTUGUESE.replace(old, new), "utf-8")

    with pytest.raises(SettingsError, match=said):
        read_vocabularies(tmp_path)


@pytest.mark.parametrize("item", ["mais (de", "<nothing>", "<nothing> de", "<above>"])
def test_a_broken_pattern_is_refused_with_its_file_and_key(monkeypatch, item):
    monkeypatch.setitem(VOCABULARIES, "xx", {"file": "other.toml", "limits": {"above": [item]}})

    with pytest.raises(SettingsError, match=r"other\.toml has a broken pattern under limits\.above"):
        Phrases("limits.above", language="xx").search("")


def test_a_new_language_changes_the_keyword_index_but_no_stored_fingerprint(tmp_path):
    for name in (*PACKAGES, "prompts"):
        shutil.copytree(ROOT / name, tmp_path / "lastro" / name)
    (tmp_path / "lastro/__init__.py").touch()
    program = (
        "from lastro.index.engines.keywords import KeywordIndex\n"
        "from lastro.index.syncing.fingerprints import fingerprint_of\n"
        "print(KeywordIndex.version, fingerprint_of('Il prezzo della casa sale di 900 euro.').hashes.sum())"
    )

    def stored(code, old="", new=""):
        if code:
            text = PORTUGUESE.replace('code = "pt"', f'code = "{code}"').replace(old, new)
            (tmp_path / "lastro/core/language/zz.toml").write_text(text, "utf-8")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment).split()

    versions, fingerprints = zip(
        stored(None),
        stored("it", 'function = """', 'function = """il della di '),
        stored("it", 'company_forms = "', 'company_forms = "spa '),
        stored("it"),
        strict=True,
    )

    assert len(set(versions)) == 4
    assert len(set(fingerprints)) == 1
