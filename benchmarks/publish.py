"""Fills the docs' figures from the files of results, and draws the README's plot.

A page marks a figure with a comment, and what lies between it and `<!-- end -->` is rewritten:

    <!-- value SCRIPT STUDY "{measure:.2f}" case=... method=... -->   one result
    <!-- grid SCRIPT STUDY "Corner" "{measure:.2f}" -->               cases by methods
    <!-- list SCRIPT STUDY "Title={case}" "Title={measure:.2f}" -->   a row for each result

`case=` and `method=` keep, in their order, the names that they join by `|`. Templates are those of
`str.format`.
"""

import re
import shlex
from contextlib import suppress
from pathlib import Path

import pandas as pd
from studies import RESULTS, read

ROOT = Path(__file__).parents[1]
MARKED = re.compile(r"(<!-- (value|grid|list)\s(.*?)-->).*?(<!-- end -->)", re.DOTALL)


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


class _Number(float):
    """Zero, or one with no format, is written as stored: a published 0.100 keeps its zeros."""

    def __init__(self, text: str):
        self.text = text

    def __format__(self, spec: str) -> str:
        return super().__format__(spec) if spec and self else self.text


def _number(text: str) -> _Number | str:
    with suppress(ValueError):
        return _Number(text)
    return text


def _results(script: str, study: str, filters: dict[str, str]) -> list[dict]:
    """The measures of each case and method, together with those two names."""
    lines, found = read(RESULTS / f"{script}.csv"), {}
    for line in lines[lines.study == study].itertuples():
        names = {"case": line.case, "method": line.method}
        found.setdefault((line.case, line.method), names)[line.measure] = _number(line.value)
    results = list(found.values())
    for key, names in filters.items():
        if missing := set(names.split("|")) - {each[key] for each in results}:
            raise LookupError(f"{script}.csv has no {key} {min(missing)!r} in {study}.")
        results = [each for name in names.split("|") for each in results if each[key] == name]
    if not results:
        raise LookupError(f"{script}.csv has no results of {study}.")
    return results


def _cells(template: str, results: list[dict]) -> list[str]:
    """Empty for a result that lacks a measure."""
    cells = [""] * len(results)
    for position, result in enumerate(results):
        with suppress(KeyError):
            cells[position] = re.sub(r"(?<![\w.])-(?=\d)", "−", template.format_map(result))
    if not any(cells):
        raise LookupError(f"No result has the measures of {template}.")
    return cells


def _markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.fillna("").to_numpy()]
    return "\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows) + "\n"


def render(form: str, arguments: str) -> str:
    script, study, *words = shlex.split(arguments)
    filters = dict(word.split("=", 1) for word in words if word.startswith(("case=", "method=")))
    words, results = words[: len(words) - len(filters)], _results(script, study, filters)
    if form == "value":
        (cell,) = _cells(words[0], results)
        return cell
    if form == "list":
        columns = (word.split("=", 1) for word in words)
        return _markdown(pd.DataFrame({title: _cells(own, results) for title, own in columns}))
    (corner, template), rows = words, {}
    for each, cell in zip(results, _cells(template, results), strict=True):
        rows.setdefault(each["case"], {corner: each["case"]})[each["method"]] = cell
    return _markdown(pd.DataFrame(rows.values()))


def filled(text: str) -> str:
    return MARKED.sub(lambda match: match[1] + render(match[2], match[3]) + match[4], text)


if __name__ == "__main__":
    from arena_plot import draw

    for page in pages():
        page.write_text(filled(page.read_text("utf-8")), "utf-8")
    draw(RESULTS / "arena.csv", ROOT / "docs/figures/arena.png")
