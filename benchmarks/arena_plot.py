"""Error against time on TabArena's tables."""

from pathlib import Path

from matplotlib.figure import Figure
from studies import saved

NAMES = {
    "sparse": "tnframe, sparse",
    "Auto": "tnframe, Auto",
    "Auto, keeping rows": "tnframe, Auto keeping rows",
    "CatBoost, run here": "one CatBoost",
}


def draw(results: Path, out: Path) -> None:
    summary = saved(results, "summary").loc["all"]
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    ax = figure.subplots()
    for method, name in NAMES.items():
        place = summary.seconds[method], summary.ratio[method]
        ax.plot(*place, "o", color="C0" if name.startswith("tnframe") else "C3", markersize=9)
        ax.annotate(name, place, (9, 0), textcoords="offset points", va="center")
    for method, ratio in summary.ratio.drop(list(NAMES)).items():
        ax.axhline(ratio, color="0.75", linewidth=0.8, zorder=0)
        side = {"xycoords": ("axes fraction", "data"), "va": "center", "color": "0.35"}
        ax.annotate(method, (1.01, ratio), **side)
    ax.set_title("As published", x=1.01, ha="left", color="0.35", size="medium")
    ax.set(xlim=(0, 1.7 * summary.seconds.max()), xlabel="CPU seconds of a fit, geometric mean")
    ax.set_ylabel("error over default CatBoost's\n(lower is better)")
    figure.savefig(out, dpi=110)
