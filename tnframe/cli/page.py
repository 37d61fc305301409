"""`tnframe report`: one self-contained HTML page about a model."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import click
import numpy as np
import pandas as pd
from click.core import ParameterSource
from sklearn.base import is_classifier

from tnframe import inspection
from tnframe.cli.answers import has_uncertainty
from tnframe.cli.facts import takes_facts
from tnframe.cli.messages import note
from tnframe.cli.options import (
    OUTPUT_FILE,
    level_option,
    named_output,
    output_option,
    skip_option,
    takes_data,
    takes_model,
    target_option,
)
from tnframe.cli.panels import Panels, read_rows
from tnframe.cli.report import measures
from tnframe.cli.training import check_targets
from tnframe.functions.output import Output
from tnframe.storage.atomic import replacing
from tnframe.tables.files import TableFile
from tnframe.tables.spellings import labels, readable

_MAX_EFFECTS, _MAX_PAIRS = 8, 4
_MIN_PAIR_SHARE = 0.005


@click.command("report")
@takes_model
@takes_data
@click.option(
    "--out",
    type=OUTPUT_FILE,
    default="tnframe-report.html",
    show_default=True,
    help="The page to write.",
)
@output_option
@target_option
@takes_facts("exposure", "censored")
@skip_option
@level_option
def report_page(
    model: Any,
    file: TableFile,
    out: Path,
    output: str,
    target: tuple[str, ...],
    facts: dict[str, str | None],
    skip_unlabelled: bool,
    level: float,
) -> None:
    """Write one HTML page with MODEL's scores on a table, and what it has learnt."""
    which = named_output(model, output)
    Output.of(model, which)  # refuses a wrong one before the work
    X, y, known = read_rows(model, file.whole(), target, facts, skip_unlabelled)
    if y is not None:
        check_targets(model, {"y": y, "line": X.index.to_numpy(), **known}, file)
    source = click.get_current_context().get_parameter_source("output")
    if (
        source == ParameterSource.DEFAULT
        and len(classes := labels(getattr(model, "classes_", ()))) == 2
    ):
        first = model.predict_proba(X)[:, 0] if y is None else y == model.classes_[0]
        which = classes[int(first.mean() >= 0.5)]  # the rarer
    chosen = Output.of(model, which)
    panels = Panels(model, X, y, known, [], chosen.position, which, level)
    title = f"{type(model).__name__}: {chosen.name or 'target'}"
    body = "\n".join([*_scores(panels, file.path), *_explanations(panels, chosen, which)])
    template = Template(files("tnframe.cli").joinpath("page.html").read_text("utf-8"))
    with replacing(out) as page:
        page.write(template.substitute(title=escape(title), body=body).encode())
    note(f"Saved the report to {out}")


def _scores(panels: Panels, path: Any) -> Iterator[str]:
    model = panels.model
    if panels.y is None:
        yield _section("Scores", f"{path} has no targets, so there are none.")
        return
    count, found = measures(model, [{"X": panels.X, "y": panels.y, **panels.facts}], panels.level)
    caution = "If the model was fitted on them, these figures flatter it."
    yield _section("Scores", f"On the {count:,} rows of {Path(path).name}. {caution}")
    yield _html(
        pd.Series({title: own for title, own in found if isinstance(own, str)}).to_frame(), False
    )
    for title, own in found:
        yield from [] if isinstance(own, str) else [f"<h3>{escape(title)}</h3>", _html(own)]
    kinds = ["calibration", "pit"] * has_uncertainty(model) + ["survival"] * (
        "censored" in panels.facts
    )
    if is_classifier(model) or has_uncertainty(model):
        yield _section("Calibration", "Do the stated probabilities match what happens?")
        for kind in ("reliability", "confusion") if is_classifier(model) else kinds:
            yield _figure(f"The {kind} plot", partial(panels.draw, kind))


def _explanations(panels: Panels, chosen: Output, output: int | str) -> Iterator[str]:
    from tnframe import plots

    model, settings = panels.model, dict[str, Any](level=panels.level, output=output)
    indices, pairs = (
        inspection.sobol_indices(model, **settings),
        inspection.interactions(model, **settings),
    )
    how = "exact for each draw" if indices.attrs["exact"] else "sampled"
    intervals = f", with {100 * panels.level:g}% intervals" * has_uncertainty(model)
    yield _section(
        "Importances",
        f"Shares of the variance of the {chosen.scale}{intervals}. "
        f"They are {how}, and take the columns as independent.",
    )
    yield _table(model.summary(**settings))
    yield _figure("Each column's Sobol indices", plots.ImportanceDisplay(indices).plot)
    yield _section("Effects", "How the function moves with a column, on average over the others.")
    draw: Callable[..., Any]
    for name in indices.total[indices.total > 0].nlargest(_MAX_EFFECTS).index:
        draw = partial(plots.EffectDisplay.from_estimator, model, name, **settings)
        yield _figure(f"The effect of {name}", draw)
    strong = pairs[pairs.share >= _MIN_PAIR_SHARE][:_MAX_PAIRS]
    if len(strong):
        yield _section("Interactions", "What two columns do together, beyond the effect of each.")
    for pair in zip(strong.column, strong.other, strict=True):
        draw = partial(plots.PairDisplay.from_estimator, model, pair, **settings)
        yield _figure(f"The interaction of {pair[0]} and {pair[1]}", draw)
    yield _section("One row", "How the first row's columns move it away from the baseline.")
    draw = partial(plots.WaterfallDisplay.from_estimator, model, panels.X, **settings)
    yield _figure("The first row's Shapley values", draw)


def _section(title: str, text: str) -> str:
    return f"<h2>{escape(title)}</h2>\n<p>{escape(text)}</p>"


def _table(summary: pd.DataFrame) -> str:
    def with_interval(name: str, form: Callable[[float], str]) -> list[str]:
        each = summary[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
        template = "{} ({} to {})" if np.ptp(each, axis=1).any() else "{}"
        return [template.format(*map(form, own)) for own in each]

    digits = 3 - int(np.log10(np.abs(summary.effect.to_numpy(float)).max(initial=1e-300)))
    columns = {
        "share": with_interval("share", "{:.1%}".format),
        f"effect on {summary.columns.name}": with_interval(
            "effect", lambda v: readable(float(f"{round(v, digits) + 0:.3g}"))
        ),
        "lowest at": summary.lowest_at,
        "highest at": summary.highest_at,
    }
    return _html(pd.DataFrame(columns, summary.index))


def _html(table: pd.DataFrame, header: bool = True) -> str:
    with pd.option_context("display.max_colwidth", None):
        return f"<div>{table.to_html(border=0, escape=True, header=header)}</div>"


def _figure(description: str, draw: Callable[..., Any]) -> str:
    """The browser sets the text, and so has letters that matplotlib's fonts lack."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, picture = Figure(figsize=(5.6, 3.8), layout="constrained"), io.BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(ax=figure.add_subplot())
        figure.savefig(picture, format="svg", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="{source}">'
