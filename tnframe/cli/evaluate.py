"""`tnframe evaluate`: how well a model does on a table with targets."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import click
from click.core import ParameterSource

from tnframe.cli.facts import fact_sources, takes_facts
from tnframe.cli.holdout import Holdout, order_of
from tnframe.cli.messages import Mistake
from tnframe.cli.options import (
    latest_option,
    level_option,
    share_option,
    skip_option,
    takes_model,
    takes_table,
    target_option,
)
from tnframe.cli.report import report
from tnframe.cli.training import check_targets, fitted_targets, training_data
from tnframe.estimators.base import TensorEstimator
from tnframe.tables.files import TableFile
from tnframe.tables.files.arguments import Roles, fit_arguments
from tnframe.tables.files.inputs import known_inputs
from tnframe.tables.files.labelled import labelled_batches


@click.command()
@takes_model
@takes_table
@target_option
@takes_facts("exposure", "censored", "noise_std")
@skip_option
@latest_option
@share_option
@level_option
def evaluate(
    model: TensorEstimator,
    file: TableFile,
    target: tuple[str, ...],
    facts: dict[str, str | None],
    skip_unlabelled: bool,
    test_latest: str | None,
    test_share: float,
    level: float,
) -> None:
    """Report MODEL's error and coverage on TABLE.

    With --test-latest, a model with MODEL's settings is fitted to TABLE's earlier rows and tested
    on the rest. MODEL is not changed.
    """
    names = target or model.fit_.targets.names or ()
    if test_latest is not None:
        table = file.sample()
        order = order_of(table, test_latest, test_share)
        roles = Roles(facts=fact_sources(facts, table, model), order=order)
        X, y = known_inputs(table, model.fit_.schema), fitted_targets(table, model, names)
        data = training_data(file, table, X, y, roles, skip_unlabelled, model)
        check_targets(model, data, file)
        holdout = Holdout(test_share, order=order)
        click.echo(holdout.test(model.set_params(verbose=False), data, file, level)[1], nl=False)
        return
    source = click.get_current_context().get_parameter_source("test_share")
    if facts.pop("noise_std") is not None or source != ParameterSource.DEFAULT:
        raise Mistake("--test-share and --noise-std serve the fit that --test-latest makes.")
    roles = Roles(facts=fact_sources(facts, file.head, model))
    count, lines = report(model, _batches(model, file, names, roles, skip_unlabelled), level)
    click.echo(f"Test on {count:,} rows:\n{lines}")


def _batches(
    model: TensorEstimator, file: TableFile, names: Sequence[str], roles: Roles, skip: bool
) -> Iterator[dict[str, Any]]:
    read_targets = partial(fitted_targets, model=model, names=names)
    for table, y, kept in labelled_batches(file.batches(), read_targets, skip):
        batch = fit_arguments(table, known_inputs(table, model.fit_.schema), y, kept, roles)
        check_targets(model, batch, file)
        yield batch
