import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from lastro.core import Settings
from lastro.index import Index

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")

HANDBOOK = Path(__file__).parents[1] / "app" / "demo" / "handbook"

# No test may pick up the developer's settings or reach a real provider. The encoders' cache is shared.
for name in list(os.environ):
    if (
        name.startswith(("LASTRO_", "OPENAI_", "AZURE_OPENAI_", "LANGSMITH_", "NEO4J_"))
        and name != "LASTRO_CACHE"
    ):
        del os.environ[name]


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    """Each test runs in an empty folder, so `Settings()` has a fresh home and no .env or lastro.toml."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def through_chroma(monkeypatch):
    """Even a small index is searched as a large one is."""
    monkeypatch.setenv("LASTRO_EXACT_SEARCH_CHUNKS", "0")


@pytest.fixture(scope="session")
def handbook_home(tmp_path_factory):
    """A home with the demo's handbook, on the real encoders. Tests only read it."""
    home = tmp_path_factory.mktemp("handbook") / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home.parent)
        Index(Settings(home=home)).ingest(HANDBOOK)
    return home


@pytest.fixture
def copied_handbook(handbook_home, own_directory):
    """The same, in the test's own default home, where it may be changed."""
    shutil.copytree(handbook_home, ".lastro", ignore=shutil.ignore_patterns("history.*"))
