import gc
import os
import signal
import sys

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
os.environ.setdefault("OMP_NUM_THREADS", "1")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would our children
# The tests start many Pythons, and each takes three times as long to start if it must compile the modules that it uses.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
gc.set_threshold(50_000)  # Numba makes millions of objects, and by default the collector walks them again and again
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The two longest tests are in tests/release. At the end of a parallel run they would leave workers idle."""
    items.sort(key=lambda item: item.path.parent.name != "release")


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
