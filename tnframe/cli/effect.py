"""`tnframe effect`: the average change of the prediction when a column is set to another value."""

from dataclasses import replace
from typing import Any

import click
import pandas as pd

from tnframe.cli.options import level_option, named_output, takes_data, takes_model
from tnframe.inspection import average_effect
from tnframe.tables.files import TableFile
from tnframe.tables.files.inputs import known_inputs
from tnframe.tables.spellings import readable


@click.command()
@takes_model
@takes_data
@click.option("--column", required=True, help="The one to change.")
@click.option("--from", "before", required=True, help="Its value before, written as in the table.")
@click.option("--to", "after", required=True, help="Its value after.")
@click.option("--by", metavar="COLUMN", help="Give an effect for each of its values.")
@click.option("--output", help="One of several targets or classes. By default the last class.")
@level_option
def effect(
    model: Any,
    file: TableFile,
    column: str,
    before: str,
    after: str,
    by: str | None,
    output: str | None,
    level: float,
) -> None:
    """Say how MODEL's prediction changes if a column is set to another value in all rows of --data.

    It is causal only if the model's other columns hold all that drives both it and the target.
    """
    table, schema = file.whole().filled(), model.fit_.schema
    X, names = known_inputs(table, schema), list(map(str, schema.names))
    if column not in names:
        raise click.BadParameter(f"the model's columns are {names}.", param_hint="--column")
    texts = pd.DataFrame({column: [before, after]}, pd.Index([1, 2], name="value"))
    given = replace(table, path="--from and --to", frame=texts)
    values = known_inputs(given, schema.select([names.index(column)])).iloc[:, 0].tolist()
    groups = None
    if by is not None:
        groups = X.iloc[:, names.index(by)] if by in names else table.column(*table.require([by]))
    options: dict[str, Any] = {"by": groups, "output": output and named_output(model, output)}
    found = average_effect(model, X, schema.names[names.index(column)], tuple(values), **options)
    click.echo(f"Change in {found.name}, as {column} goes from {before} to {after}:")
    ends, title = found.interval(level), f"{100 * level:g}% interval"
    each = (
        [("all rows", found.mean, *ends)]
        if by is None
        else zip(found.mean.index, found.mean, ends.low, ends.high, strict=True)
    )
    for label, *numbers in each:
        mean, low, high = map(readable, numbers)
        click.echo(f"  {readable(label)}: {mean} ({title}: {low} to {high})")
