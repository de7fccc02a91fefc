import signal

import pytest


@pytest.fixture
def interruptible():
    """Let a child hear Ctrl-C. It would inherit the deafness of tests run in the background."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
