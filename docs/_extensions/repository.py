"""Lets a page's links to the repository's other folders work on the site too."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
LINKS = {
    r"\(\.\./plugins/([\w-]+)\)": r"(packages/\1.md)",
    r"\(\.\./CHANGELOG\.md\)": "(packages/changelog.md)",
    r"\(\.\./examples\)": "(gallery/index.rst)",
}


def write_packages(app) -> None:
    """Each example plugin's README, followed by its source, and the changelog."""
    folder = Path(app.srcdir) / "packages"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    changes = (ROOT / "CHANGELOG.md").read_text("utf-8").replace("](docs/", "](../")
    (folder / "changelog.md").write_text(f"---\norphan: true\n---\n{changes}", "utf-8")
    for readme in ROOT.glob("plugins/*/README.md"):
        source = "".join(each.read_text("utf-8") for each in readme.parent.glob("src/**/*.py"))
        text = readme.read_text("utf-8") + f"\n## Source\n\n```python\n{source}```\n"
        (folder / f"{readme.parent.name}.md").write_text(f"---\norphan: true\n---\n{text}", "utf-8")


def redirect_links(app, name: str, source: list[str]) -> None:
    for pattern, target in LINKS.items():
        source[0] = re.sub(pattern, target, source[0])


def setup(app) -> None:
    app.connect("builder-inited", write_packages)
    app.connect("source-read", redirect_links)
