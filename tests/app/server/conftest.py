from contextlib import ExitStack

import pytest

from lastro.core import Settings
from support.serving import serving


@pytest.fixture
def serve():
    """Start a server on the test's own home, and give a client of it."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(serving(Settings(**settings)))
