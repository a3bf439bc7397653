import os
import sys
import threading

import pytest

from lastro.core import InputError, Settings
from lastro.index.readers.common import worker
from lastro.index.readers.formats import read_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs named pipes and a cap on memory")


@pytest.fixture
def endless(tmp_path):
    """A file whose reading never ends."""
    os.mkfifo(path := tmp_path / "endless.csv")
    return path


def test_a_hang_and_a_crash_each_cost_one_file(read, endless):
    with pytest.raises(InputError, match=r"no progress for 0.2 s.*LASTRO_READ_TIMEOUT"):
        list(read_file(endless, Settings(read_timeout=0.2)))

    def kill_the_reader():
        with endless.open("w"):  # This waits until the reader opens the other end.
            worker._worker._process.kill()

    threading.Thread(target=kill_the_reader, daemon=True).start()
    with pytest.raises(InputError, match="crashed its reader"):
        list(read_file(endless, Settings()))
    assert read("<p>Fine.", "a.html")[0].page_content == "Fine."


def test_memory_is_capped(tmp_path):
    with (path := tmp_path / "sparse.csv").open("wb") as stream:
        stream.truncate(1_500_000_000)
    with pytest.raises(InputError, match=r"MB of memory.*LASTRO_MAX_UNPACKED_MEGABYTES"):
        list(read_file(path, Settings(max_file_megabytes=2000, max_unpacked_megabytes=1)))
