"""`tnframe export`: a compressed model for a database, a runtime or a reader."""

from pathlib import Path
from typing import Any

import click

from tnframe.cli.messages import Mistake, note
from tnframe.cli.options import OUTPUT_FILE, takes_data, takes_model
from tnframe.export.sql import DIALECTS
from tnframe.export.tables import write_workbook
from tnframe.storage.atomic import replacing
from tnframe.tables.files import TableFile
from tnframe.tables.files.inputs import known_inputs

_SUFFIXES = {"sql": "sql", "onnx": "onnx", "tables": "xlsx", "model": "tnf"}


@click.command()
@takes_model
@takes_data
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_SUFFIXES)),
    required=True,
    help="Tables are an Excel workbook, and a model is a file for tnframe.",
)
@click.option("--out", type=OUTPUT_FILE, help="The file to write. SQL is printed by default.")
@click.option(
    "--tol",
    type=click.FloatRange(0, min_open=True),
    default=0.02,
    show_default=True,
    help="The share by which the RMSE or the log loss may rise.",
)
@click.option(
    "--order",
    type=click.IntRange(1),
    default=4,
    show_default=True,
    help="The most columns in one term. With 1 there are no interactions.",
)
@click.option(
    "--dialect", "database", type=click.Choice(DIALECTS), default="sqlite", show_default=True
)
@click.option("--from", "source", default="rows", show_default=True, help="The database's table.")
@click.option("--keep", multiple=True, help="A column for the SQL to select too. Repeatable.")
def export(
    model: Any, file: TableFile, form: str, out: Path | None, tol: float, order: int, **sql: Any
) -> None:
    """Compress MODEL around the rows of --data, and write it in a --format.

    A model that is already compressed is written as it is.
    """
    if out and form == "tables" and out.suffix.lower() != ".xlsx":
        raise Mistake("The tables are a workbook, so --out must end in .xlsx.")
    if hasattr(model, "compress"):
        model = model.compress(known_inputs(file.sample().filled(), model.fit_.schema), tol, order)
    note(f"The compressed model's error is expected to be {model.error_:.1%} above the full one's.")
    if form == "sql":
        query = model.to_sql(sql["source"], sql["database"], sql["keep"]) + ";\n"
        if out is None:
            return click.echo(query, nl=False, color=True)
    out = out or Path(f"tnframe-export.{_SUFFIXES[form]}")
    if form == "model":
        model.save(out)
    else:
        with replacing(out) as written:
            if form == "tables":
                write_workbook(model.to_tables(), written)
            else:
                written.write(
                    query.encode() if form == "sql" else model.to_onnx().SerializeToString()
                )
    return note(f"Saved it to {out}")
