import pytest

from lastro.core import Settings
from lastro.index.building.layout import Recipe, sections_of
from lastro.index.model import Record
from lastro.index.readers.formats import read_file


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.md", **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_file(path, Settings(**settings)))

    return read


@pytest.fixture
def sections(read):
    """A file's parents, as the index would store them."""

    def sections(content, name, **settings):
        [document] = read(content, name, **settings)
        record = Record("", "", "", name, False, False, document.metadata, document.page_content)
        return sections_of(record, Recipe("none", 600, 100, 4000), len, None)

    return sections
