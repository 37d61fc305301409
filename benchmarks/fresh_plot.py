"""Score against time on the fresh tables."""

from math import isclose
from pathlib import Path

from matplotlib.figure import Figure
from mixed_scores import ratios
from studies import saved

NAMES = {
    "sparse": "tnframe, sparse",
    "Auto": "tnframe, Auto",
    "LightGBM": "LightGBM",
    "CatBoost": "CatBoost",
}
TOP = 1.4  # A worse ratio is drawn here, so that one cannot flatten the rest.


def draw(results: Path, out: Path) -> None:
    table = saved(results, "scores")
    scores, seconds = ratios(table, "score"), table.seconds.unstack()
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    ax = figure.subplots()
    ax.axhline(1, color="0.6", linewidth=0.8)
    for (method, name), colour, marker in zip(
        NAMES.items(), ("C0", "C9", "C1", "C3"), "oDs^", strict=True
    ):
        x, y, style = seconds[method], scores[method], {"color": colour, "marker": marker}
        ax.scatter(x, y.clip(upper=TOP), 14, alpha=0.45, linewidths=0, **style)
        ax.scatter(x.median(), y.median(), 110, edgecolors="k", label=name, zorder=3, **style)
    ax.set(
        xscale="log",
        xlabel="CPU seconds of the fit",
        ylabel="score over the best peer's\n(lower is better)",
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_major_formatter(lambda y, _: f"{'≥ ' if isclose(y, TOP) else ''}{y:.1f}")
    figure.legend(
        loc="outside right center",
        title="Large: the median\nSmall: one table",
        frameon=False,
        labelspacing=1,
    )
    figure.savefig(out, dpi=110)
