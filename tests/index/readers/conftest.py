import pytest

from lastro.core import Settings
from lastro.index.readers import read_file


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.md", **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_file(path, Settings(**settings)))

    return read
