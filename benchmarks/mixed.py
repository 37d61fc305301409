"""The sparse and Auto estimators beside boosted trees, on the tables that chose the defaults.

Everything runs on one thread, and seconds are the CPU seconds of a fit.
"""

from mixed_scores import compare, summarize
from mixed_tables import MIXED
from studies import run, saved


def scores(options):
    yield from compare(options, MIXED, ["sparse", "Auto"])


def summary(options):
    yield from summarize(saved(options.out, "scores"))


if __name__ == "__main__":
    run(scores, summary)
