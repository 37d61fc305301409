import os
import sys
from importlib.util import find_spec
from types import ModuleType

import pytest
from hypothesis import HealthCheck, settings

from tnframe import registry
from tnframe.backend import get_backend

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "tnframe",
    deadline=None,
    derandomize=True,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("tnframe")


@pytest.fixture(scope="session", params=["numpy", "torch"])
def backend(request):
    if request.param == "torch":
        pytest.importorskip("torch")
    return get_backend(request.param)


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Runs a page's Python blocks in order, in one namespace."""

    def run(page, blocks):
        if page.startswith("plugins/") and not find_spec(page.split("/")[1].replace("-", "_")):
            pytest.skip("its plugin is not installed")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(registry, "_installed", [])  # what a page registers ends with the page
        # A real module, so that the page's classes can be pickled.
        module = ModuleType("example")
        monkeypatch.setitem(sys.modules, module.__name__, module)
        for block in blocks:
            exec(compile(block, page, "exec"), vars(module))

    return run
