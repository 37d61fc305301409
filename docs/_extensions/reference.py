"""Writes the API's pages, one for each public name."""

import inspect
import runpy
import shutil
from importlib import import_module
from pathlib import Path

API = runpy.run_path(str(Path(__file__).parents[2] / "tests/fixtures/make_manual.py"))
INTRODUCTION = """The changelog has an upgrade step for any change to these names. Most programs
need only the first module, and perhaps `plots`, `inspection` and `metrics`."""


def _directive(head: str, *lines: str) -> str:
    return "\n   ".join([f".. {head}", *lines])


def _write(path: Path, title: str, *parts: str) -> None:
    path.write_text("\n\n".join([f"{title}\n{'=' * len(title)}", *parts]) + "\n", "utf-8")


def _entry(name: str, value: object) -> str:
    if inspect.isclass(value):
        # The docstring has the parameters and the fitted attributes.
        taken = {each for each, *_ in API["parameters"](value) or []}
        members = ", ".join(
            m for m in API["members"](value) if hasattr(value, m) and m not in taken
        )
        options = [f":members: {members}", ":undoc-members:"] * bool(members)
        return _directive(f"autoclass:: {name}", *options)
    return _directive(f"{'autofunction' if inspect.isfunction(value) else 'autodata'}:: {name}")


def write_pages(app) -> None:
    """A page for each module, and one for each name, under the first module that exports it."""
    folder, homes = Path(app.srcdir) / "api", {}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in API["MODULES"]:
        module, listed, pages = import_module(path), [], []
        for name in API["public_names"](module):
            value, full = getattr(module, name), f"{path}.{name}"
            listed.append(homes.setdefault((name, id(value)), full))
            if listed[-1] == full:
                # Some file systems take a class and a function that differ in case for one.
                pages.append(full + "-class" * inspect.isclass(value))
                _write(folder / f"{pages[-1]}.rst", name, _entry(full, value))
        table = _directive("autosummary::", ":nosignatures:", "", *(f"~{each}" for each in listed))
        tree = _directive("toctree::", ":hidden:", "", *pages)
        _write(
            folder / f"{path}.rst",
            path,
            _directive(f"automodule:: {path}"),
            ".. currentmodule:: None",
            table,
            tree,
        )
    table = _directive("autosummary::", "", *API["MODULES"])
    _write(
        folder / "index.rst",
        "API",
        INTRODUCTION,
        table,
        _directive("toctree::", ":hidden:", "", *API["MODULES"]),
    )


def setup(app) -> None:
    app.connect("builder-inited", write_pages)
