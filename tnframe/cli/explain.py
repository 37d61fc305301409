"""`tnframe explain`: a table's rows with each column's share in their predictions, as CSV."""

from collections.abc import Iterator
from typing import Any

import click
import pandas as pd

from tnframe.cli.answers import has_uncertainty
from tnframe.cli.extended import print_extended
from tnframe.cli.messages import note
from tnframe.cli.options import named_output, output_option, takes_model, takes_table
from tnframe.estimators.base import TensorEstimator
from tnframe.inspection import shapley_values
from tnframe.tables.files import Cells, TableFile
from tnframe.tables.files.inputs import known_inputs


@click.command()
@takes_model
@takes_table
@output_option
def explain(model: TensorEstimator, file: TableFile, output: str) -> None:
    """Print TABLE as CSV, with the Shapley value of each of MODEL's inputs after its columns.

    The columns base and shapley_NAME add up to the column function. Each shapley_std_NAME is a
    value's posterior standard deviation.
    """
    chosen, described = named_output(model, output), []

    def answers(table: Cells, filled: pd.Series) -> Iterator[tuple[str, Any]]:
        why = shapley_values(model, known_inputs(table, model.fit_.schema), output=chosen)
        how = "exact" if why.exact else "sampled, since the model is no sum of products"
        described.append(f"The function is the {why.scale}. Its Shapley values are {how}.")
        yield "function", why.base_values + why.values.sum(1)
        yield "base", why.base_values
        for name, values, std in zip(why.feature_names, why.values.T, why.std.T, strict=True):
            yield f"shapley_{name}", values
            yield from [(f"shapley_std_{name}", std)] * has_uncertainty(model)

    print_extended(file, answers)
    note(described[0])
