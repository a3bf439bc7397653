import io
import queue

from lastro.core import progress


class Log(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = queue.Queue()

    def write(self, text):
        self.written.put(text)
        return super().write(text)

    def wait_for(self, wanted):
        assert any(wanted in self.written.get(timeout=30) for _ in range(1000))


def test_a_log_gets_plain_lines_even_while_one_step_stands_still(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr("sys.stderr", log := Log())
    with progress.progress_bar("Indexing", 10, " characters") as bar:
        bar.update(3)
        progress.announce("Waiting.")
    assert log.getvalue() == ""  # a program that imports Lastro keeps its log to itself

    with progress.progress_lines():
        log.wait_for("Working")
        with progress.progress_bar("Indexing", 5000, " characters") as bar:
            bar.update(1200)
            for _ in range(2):
                log.wait_for("] Indexing: 1,200 of 5,000 characters")
        with progress.progress_bar("Reading", None, " files") as bar:
            bar.update()
            log.wait_for("] Reading: 1 file")
    assert "1 files" not in log.getvalue() and "\r" not in log.getvalue()
