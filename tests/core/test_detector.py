from pathlib import Path

import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from lastro.core.language import detector

LANGUAGES = ("en", "pt", "fr")
TEXTS = [
    "Zero-dimensional biomaterials show inductive properties",
    "Prazo máximo contratual",
    "Délai légal",
    "",
]


@pytest.fixture
def guesses(monkeypatch):
    """What a new process with this cache would make of the texts."""

    def guesses(cache):
        monkeypatch.setattr(detector, "_folder", cache)
        loaded = detector._load.__wrapped__(LANGUAGES)
        return [loaded.classify(text) for text in TEXTS]

    return guesses


def test_the_cached_detector_is_the_published_one_and_is_unpacked_once(guesses, monkeypatch):
    published = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    published.set_languages(LANGUAGES)
    expected = [published.classify(text) for text in TEXTS]
    unpacked = []
    monkeypatch.setattr(LanguageIdentifier, "from_model_file", lambda _: unpacked.append(1) or published)

    assert guesses(Path("cache")) == guesses(Path("cache")) == expected and len(unpacked) == 1

    [moves] = Path("cache").glob("*/moves.npy")
    moves.write_bytes(moves.read_bytes()[:1000])
    assert guesses(Path("cache")) == guesses(Path("cache")) == expected and len(unpacked) == 2

    Path("file").touch()  # a cache that cannot be written
    assert guesses(Path("file")) == expected
