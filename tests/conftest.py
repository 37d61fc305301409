import os

import pytest
from hypothesis import HealthCheck, settings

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
