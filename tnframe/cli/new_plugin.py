"""`tnframe new-plugin`: a package with one working part, to make your own."""

import re
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tnframe.cli.messages import Mistake
from tnframe.hookspecs import KINDS
from tnframe.registry import installed


@click.command("new-plugin")
@click.argument("kind", type=click.Choice(list(KINDS)), metavar="KIND")
@click.argument("name")
@click.option(
    "--out", type=click.Path(path_type=Path), help="The folder to create. By default tnframe-NAME."
)
def new_plugin(kind: str, name: str, out: Path | None) -> None:
    """Write an installable package with a working part, and its contract tests.

    KIND is decomposition, features, likelihood, solver, uncertainty or learner.
    """
    name = name.replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
        raise Mistake(f"NAME takes lower-case words and digits, such as my_part2; got {name!r}.")
    if name in ("auto", "none", "true", "false", *installed().claims(kind)):
        raise Mistake(f"The {kind} name {name!r} is taken. Choose another.")
    folder = out or Path(_distribution(name))
    if folder.exists() or folder.is_symlink():
        raise Mistake(f"{folder} exists, and is left as it is. Pass another folder as --out.")
    if not folder.parent.is_dir():
        raise Mistake(f"There is no folder {folder.parent}.")
    # Written aside and then renamed, so that a failure leaves no half of a package.
    with TemporaryDirectory(dir=folder.parent) as aside:
        for path, text in _package(kind, name).items():
            Path(aside, "package", path).parent.mkdir(parents=True, exist_ok=True)
            Path(aside, "package", path).write_text(text, "utf-8")
        Path(aside, "package").rename(folder)
    click.echo(f"Wrote {folder}. In that folder, run: pip install -e . && pytest")


def _text(name: str) -> str:
    return files("tnframe.cli.templates").joinpath(name).read_text("utf-8")


def _distribution(name: str) -> str:
    return f"tnframe-{name.replace('_', '-')}"


def _package(kind: str, name: str) -> dict[str, str]:
    """The text of each file."""
    source = _text(f"{kind}.py")
    cls, noun = name.title().replace("_", ""), "FeatureMap" if kind == "features" else kind.title()
    # A class of this name would hide one that the module imports.
    if re.search(rf"\b{cls}\b", source + _text("test.py.txt")):
        cls += "Part"
    words = {"kind": kind, "name": name, "cls": cls, "contract": f"{noun}Contract"}
    words |= {"distribution": _distribution(name), "rival": next(iter(installed().claims(kind)))}
    renamed = re.sub("[Tt]emplate", lambda found: cls if found[0].istitle() else name, source)
    return {
        "pyproject.toml": _text("pyproject.toml.txt").format(**words),
        "README.md": _text("README.md.txt").format(**words),
        f"src/tnframe_{name}/__init__.py": renamed,
        f"tests/test_{name}.py": _text("test.py.txt").format(**words),
    }
