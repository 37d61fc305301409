"""Compiled kernels follow their sources, and a bad cache costs only time."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tnframe.backend

HEADER = "from tnframe.backend.compiler import kernel\n"
OUTER = "from tnframe.inner import inner\n@kernel\ndef outer():\n    return inner()\n"
INNER = "from tnframe.sizes import SIZE\n@kernel\ndef inner():\n    return {} * SIZE\n"


@pytest.fixture
def package(tmp_path):
    """A copy of the compiler, beside a kernel that calls one in another file."""
    root = tmp_path / "tnframe"
    (root / "backend").mkdir(parents=True)
    for name in ("compiler.py", "tiles.py"):
        shutil.copy(Path(tnframe.backend.__file__).with_name(name), root / "backend")
    files = {"__init__": "", "outer": HEADER + OUTER, "inner": HEADER + INNER.format(1)}
    for name, text in (files | {"sizes": "SIZE = 5"}).items():
        (root / f"{name}.py").write_text(text)
    return root


def run(package, code="from tnframe.outer import outer; print(outer())", **variables):
    """What it prints, and whether it had to compile."""
    environment = (
        os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""} | variables
    )
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout), "compiling" in done.stderr


def test_a_change_to_a_kernel_or_a_constant_in_another_file_takes_effect(package):
    assert [run(package), run(package)] == [(5, True), (5, False)]
    (package / "inner.py").write_text(HEADER + INNER.format(2))
    assert run(package) == (10, True)
    (package / "sizes.py").write_text("SIZE = 7")
    assert run(package) == (14, True)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_written_again(package, pattern):
    run(package)
    for path in package.rglob(pattern):
        path.write_bytes(b"")
    assert [run(package), run(package)] == [(5, True), (5, False)]


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_a_full_disk_costs_only_the_cache(package):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert run(package, f"from tnframe.outer import outer; {limit}; print(outer())") == (5, True)


def test_the_lanes_are_those_of_numbas_target(package):
    code = "from tnframe.backend.tiles import LANES; print(LANES)"
    assert run(package, code, NUMBA_CPU_NAME="generic")[0] == 4
