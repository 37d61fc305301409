"""The arguments and options that several commands take."""

import codecs
import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from tnframe.cli.messages import Mistake
from tnframe.estimators import load
from tnframe.storage.atomic import check_writable
from tnframe.tables.files import Cells, Dialect, TableFile
from tnframe.tables.spellings import labels, listing

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_TABLE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, readable=False, writable=True, path_type=Path)

level_option = click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="The probability that an interval holds.",
)
target_option = click.option(
    "--target", multiple=True, help="The true values, if named otherwise than in training."
)
output_option = click.option(
    "--output", default="0", help="One of several targets or classes, or its position."
)
skip_option = click.option(
    "--skip-unlabelled", is_flag=True, help="Leave out rows whose target is missing."
)
share_option = click.option(
    "--test-share",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.2,
    show_default=True,
    help="The share of rows held out for the report. 0 skips it.",
)
latest_option = click.option(
    "--test-latest", metavar="COLUMN", help="Hold out the latest rows by this column of dates."
)


def named_output(model: Any, text: str) -> int | str:
    """What --output means. A class is looked up by its label before any position but 0."""
    named = text in labels(getattr(model, "classes_", ())) and text != "0"
    return int(text) if text.isdecimal() and not named else text


def split_names(given: tuple[str, ...], table: Cells) -> tuple[str, ...]:
    """Column names, of which several may be joined by commas."""
    lists = ([text] if table.positions(text) else text.split(",") for text in given)
    names = tuple(name.strip() for each in lists for name in each)
    if absent := [name for name in names if not table.positions(name)]:
        raise Mistake(f"{table.path} has no column {listing(absent)}, only {listing(table.names)}.")
    return tuple(table.names[at] for name in names for at in table.positions(name))


def _character(ctx: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is None or value == parameter.default:
        return value
    value = {"tab": "\t", r"\t": "\t", "space": " "}.get(value, value)
    if len(value) != 1 or value.isalnum() or value in '"\r\n':
        raise click.BadParameter("give one punctuation mark, 'tab' or 'space'.")
    return value


def _encoding(ctx: click.Context, parameter: click.Parameter, value: str) -> str:
    try:
        "".encode(value)
        name = codecs.lookup(value).name
    except LookupError as error:
        raise click.BadParameter(f"{error}. Try cp1252 or utf-16.") from error
    return "utf-8-sig" if name == "utf-8" else name


_DIALECT_OPTIONS = [
    click.option(
        "--delimiter", callback=_character, help="Between cells. By default a comma, ';' or tab."
    ),
    click.option("--decimal", default=".", callback=_character, help="The decimal mark."),
    click.option("--thousands", default="", callback=_character, help="The thousands separator."),
    click.option("--skip-lines", type=click.IntRange(0), default=0, help="Lines above the header."),
    click.option("--encoding", default="utf-8", callback=_encoding, help="UTF-8 by default."),
    click.option("--missing", multiple=True, help="A further mark of a missing value. Repeatable."),
    click.option("--date-format", help="Such as %d/%m/%Y, where day and month could swap."),
    click.option("--sheet", help="The name of a workbook's sheet. By default the first."),
]


def takes_table(command: Callable[..., None]) -> Callable[..., None]:
    """Add the argument TABLE and the options that describe it. The command gets a `file`."""
    return click.argument("table", type=_TABLE)(_with_dialect(command))


def takes_data(command: Callable[..., None]) -> Callable[..., None]:
    """As `takes_table`, with the table after --data."""
    option = click.option("--data", "table", type=_TABLE, required=True, help="The table to use.")
    return option(_with_dialect(command))


def _with_dialect(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(table: Path, **given: Any) -> None:
        dialect = Dialect(
            **{each.name: given.pop(each.name) for each in fields(Dialect) if each.compare}
        )
        if dialect.decimal == dialect.thousands:
            raise click.UsageError("--thousands must differ from --decimal.")
        if given.get("out"):
            _check_output(given["out"])
        command(file=TableFile(table, dialect), **given)

    # click shows a command's parameters in the reverse of this list's order.
    own = vars(run).pop("__click_params__", [])
    for option in reversed(_DIALECT_OPTIONS):
        option(run)
    vars(run)["__click_params__"] += own
    return run


def takes_model(command: Callable[..., None]) -> Callable[..., None]:
    """Add the argument MODEL and where to run it. The command gets an estimator."""

    @functools.wraps(command)
    def run(model: Path, backend: str | None, device: str | None, **given: Any) -> None:
        backend = backend or ("torch" if device not in (None, "cpu") else "numpy")
        command(model=load(model, backend, device), **given)

    click.option("--device", help="A torch device, such as cuda.")(run)
    click.option("--backend", help="numpy (the default) or torch.")(run)
    return click.argument("model", type=INPUT_FILE)(run)


def _check_output(out: Path) -> None:
    """Refuse before the work, and never write over an input."""
    if not out.parent.is_dir():
        raise click.BadParameter(f"there is no folder {out.parent}.", param_hint="--out")
    given = click.get_current_context().params
    for name in ("table", "model"):
        if name in given and out.is_file() and given[name].exists() and out.samefile(given[name]):
            raise click.BadParameter(f"that would overwrite the {name}.", param_hint="--out")
    check_writable(out)
