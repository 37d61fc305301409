"""A program that follows a release's manual keeps working, or the changelog says what to change."""

import json
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
API = runpy.run_path(ROOT / "tests/fixtures/make_manual.py")
RELEASES = sorted(ROOT.glob("tests/fixtures/manual_*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text())


def breaks(released, present):
    """How the present description of one name would break a caller or a subclass."""
    if present is None:
        return ["removed"]
    added = set(present.get("abstract", ())) - set(released.get("abstract", ()))
    found = [f"{name} is now abstract" for name in sorted(added)]
    before, now = released["parameters"] or [], present["parameters"] or []
    for position, (name, kind, default) in enumerate(before):
        places = now if kind == "KEYWORD_ONLY" else now[position : position + 1]
        if not any(
            own == name
            and own_kind in (kind, "POSITIONAL_OR_KEYWORD")
            and (default is None or value == default)
            for own, own_kind, value in places
        ):
            found.append(f"{name} moved, or has another default")
    known = {name for name, *_ in before}
    return found + [
        f"{name} is now required"
        for name, kind, default in now
        if before and name not in known and default is None and not kind.startswith("VAR")
    ]


@each_release
def test_a_documented_name_keeps_its_arguments_or_has_an_upgrade_step(release):
    present = API["snapshot"]()
    changes = re.findall(r"^\| ([^|]+) \|", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)
    announced = set(re.findall(r"`([\w.]+)`", " ".join(changes)))
    for key, released in recorded(release, "names").items():
        module, name = key.split(":")
        owner = f"{module}:{name.split('.')[0]}"
        path = key.replace(":", ".").removeprefix("tnframe.")
        # A class that is gone takes its members along.
        gone = {name.split(".")[0], path.rpartition(".")[0]} if not present.get(owner) else set()
        if not {name, path, *gone} & announced:
            assert breaks(released, present.get(key)) == [], key


@each_release
def test_every_flag_is_kept(release):
    present = API["command_line"]()
    for command, flags in recorded(release, "flags").items():
        assert set(flags) <= set(present[command])


def changed_pages():
    """The others' blocks run as today's manual."""
    today = {page: API["BLOCK"].findall(text) for page, text in API["pages"](ROOT).items()}
    for release in RELEASES:
        for page, blocks in recorded(release, "programs").items():
            if blocks != today.get(page):
                yield pytest.param(page, blocks, id=f"{release.name}/{page}")


@pytest.mark.parametrize(("page", "blocks"), list(changed_pages()))
def test_the_python_blocks_run_unchanged(page, blocks, run_page):
    run_page(page, blocks)


@pytest.mark.parametrize(
    ("changed", "broken"),
    [
        (lambda a, b=1, *, c=2, d=3: None, False),
        (lambda a, b=1, c=2: None, False),
        (lambda a, d=3, b=1, *, c=2: None, True),
        (lambda a, b=5, *, c=2: None, True),
        (lambda a, b=1: None, True),
        (lambda a, *, b=1, c=2: None, True),
        (lambda a, b=1, *, c=2, d: None, True),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(changed, broken):
    released, present = (
        {"parameters": API["parameters"](each)} for each in (lambda a, b=1, *, c=2: None, changed)
    )
    assert bool(breaks(released, present)) == broken
