"""`tnframe export`: a compressed model for a database, a runtime or a reader."""

from pathlib import Path
from typing import Any

import click
import pandas as pd
from click.core import ParameterSource

from tnframe.cli.facts import fact_sources, takes_facts
from tnframe.cli.messages import Mistake, note
from tnframe.cli.options import OUTPUT_FILE, split_names, takes_data, takes_model
from tnframe.export.sql import DIALECTS
from tnframe.export.tables import write_workbook
from tnframe.storage.atomic import replacing
from tnframe.tables.files import TableFile
from tnframe.tables.files.arguments import read_fact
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
@click.option("--schema", help="The schema that holds it.")
@click.option("--keep", multiple=True, help="Columns for the SQL to select too, such as a key.")
@takes_facts("exposure")
def export(
    model: Any,
    file: TableFile,
    form: str,
    out: Path | None,
    tol: float,
    order: int,
    facts: dict[str, str | None],
    **sql: Any,
) -> None:
    """Compress MODEL around the rows of --data, and write it in a --format.

    A model that is already compressed is written as it is.
    """
    if out and form == "tables" and out.suffix.lower() != ".xlsx":
        raise Mistake("The tables are a workbook, so --out must end in .xlsx.")
    table, context = file.whole().filled(), click.get_current_context()
    keep = split_names(sql["keep"], table)
    if hasattr(model, "compress"):
        X = known_inputs(table, model.fit_.schema)
        sources, every = fact_sources(facts, table, model).items(), pd.Series(True, X.index)
        known = {fact: read_fact(table, fact, source, every) for fact, source in sources}
        model = model.compress(X, tol, order, **known)
    elif ParameterSource.COMMANDLINE in map(context.get_parameter_source, ("tol", "order")):
        raise Mistake("The model is already compressed, so --tol and --order need the full one.")
    note(f"The compressed model's error is expected to be {model.error_:.1%} above the full one's.")
    if form == "sql":
        source = (sql["schema"], sql["source"]) if sql["schema"] else sql["source"]
        query = model.to_sql(source, sql["database"], keep) + ";\n"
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
