"""Check the home, the catalog, and the two indexes that are derived from it."""

from pathlib import Path
from tempfile import TemporaryFile

from ...core import StoreError
from ...core.trace import warn
from ...index import Index
from ...index.filters import EVERYTHING
from ...index.view import View

REBUILD = "Run `lastro reindex`."


def check_home(home: Path) -> str:
    """A check makes no home, so it tries the nearest folder that exists."""
    folder = next(path for path in (home, *home.parents) if path.exists())
    try:
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise StoreError(f"Cannot write in {folder}: {error.strerror}. Choose another LASTRO_HOME.") from None
    return f"{home} can be written."


def check_catalog(index: Index) -> str:
    status = index.status()
    for warning in status["warnings"]:
        warn(warning)
    return f"Documents: {status['documents']:,}. Chunks: {status['chunks']:,}."


def check_vectors(view: View) -> str:
    # The stored probe stands for a question, so a broken embedder does not fail this check too.
    vectors, _ = view.store.derived(view.moment.layout)
    for embedder in view.embedders:
        if not vectors.search(view.moment.generation, embedder, embedder.probe, EVERYTHING, 1):
            raise StoreError(f"It has no vectors from {embedder.name}. {REBUILD}")
    return "It answers a search."


def check_keywords(view: View) -> str:
    held, stored = view.chunks.searcher.num_docs, view.store.catalog.count_chunks(view.moment.layout)
    if held != stored:
        raise StoreError(f"It holds {held:,} chunks, and the catalog {stored:,}. {REBUILD}")
    return "It holds every chunk."
