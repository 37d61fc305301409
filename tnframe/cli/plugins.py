"""``tnframe plugins``: what is installed, and what failed to load."""

import warnings

import click

from tnframe.hookspecs import KINDS
from tnframe.registry import PluginError, PluginWarning, installed


@click.command()
def plugins() -> None:
    """List each part, and any plugin that failed to load, with the reason."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PluginWarning)  # the failures are listed below
        registry = installed()
    rows, conflicts = [("KIND", "NAME", "DISTRIBUTION", "SUMMARY")], []
    for kind in KINDS:
        for name, entries in registry.claims(kind).items():
            rows += [(kind, name, entry.source, _summary(entry.cls)) for entry in entries]
            try:
                registry.find(kind, name)
            except PluginError as error:
                conflicts.append(f"Conflict: {error}")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    failures = [f"Failed to load {source}: {why}" for source, why in registry.failures.items()]
    if problems := failures + conflicts:
        click.echo("\n".join(["", *problems]))


def _summary(cls: type) -> str:
    return (cls.__doc__ or "").strip().partition("\n")[0]
