"""Every Python block in the documentation runs, each page's in order and in one namespace."""

import re
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import pytest

from tnframe import registry

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for pattern in ("README.md", "docs/*.md", "plugins/*/README.md")
    for page in sorted(ROOT.glob(pattern))
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_run(page, tmp_path, monkeypatch):
    if page.parent.parent.name == "plugins" and not find_spec(page.parent.name.replace("-", "_")):
        pytest.skip(f"{page.parent.name} is not installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_installed", [])  # what a page registers ends with the page
    # A real module, so that the page's classes can be pickled.
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback give the page's own line numbers.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, page, "exec"), vars(module))
