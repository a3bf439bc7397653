from pathlib import Path

import pytest

from lastro.index import Index
from support.embeddings import WordEmbeddings


@pytest.fixture
def embeddings():
    return WordEmbeddings()


@pytest.fixture
def index(embeddings):
    return Index(embeddings=embeddings)


@pytest.fixture
def write():
    def write(name, text):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def ruled(write, embeddings):
    def ruled(rules):
        write("lastro.toml", rules)
        return Index(embeddings=embeddings)

    return ruled
