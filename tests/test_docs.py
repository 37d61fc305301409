"""Every Python block in the documentation runs."""

import runpy
from pathlib import Path

import pytest

API = runpy.run_path(Path(__file__).parent / "fixtures" / "make_manual.py")
PAGES = API["pages"](Path(__file__).parents[1])


@pytest.mark.parametrize("page", [page for page in PAGES if API["BLOCK"].search(PAGES[page])])
def test_the_examples_run(page, run_page):
    text = PAGES[page]
    # Blank lines in front make a traceback give the page's own line numbers.
    run_page(
        page, ["\n" * text.count("\n", 0, b.start(1)) + b[1] for b in API["BLOCK"].finditer(text)]
    )
