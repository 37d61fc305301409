"""Finds parts by registered name, among the built-in ones and installed plugins."""

import inspect
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

import pluggy
from sklearn.base import clone

from tnframe import hookspecs
from tnframe.hookspecs import KINDS
from tnframe.part import Part


class PluginError(ValueError):
    """A plugin cannot be registered, or a name is claimed twice."""


class PluginWarning(UserWarning):
    """An installed plugin was left out. The other parts keep working."""


@dataclass(frozen=True)
class Entry:
    """One registered part, and the distribution (or object) that it came from."""

    kind: str
    name: str
    cls: type[Part]
    source: str


class Registry:
    """The parts that a set of plugins offer, and the plugins that failed to load."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.failures: dict[str, str] = {}

    def load_installed(self) -> None:
        """Add the built-in parts and every entry point of the group ``tnframe``."""
        self.entries += _offered(import_module("tnframe.builtin"), "tnframe")
        for point in entry_points(group="tnframe"):
            source = point.dist.name if point.dist else point.name
            try:
                self.entries += _offered(point.load(), source)
            except (Exception, SystemExit) as error:  # a plugin must not stop the others
                reason = " ".join(f"{type(error).__name__}: {error}".split())
                earlier = self.failures.get(source)
                self.failures[source] = f"{earlier}; {reason}" if earlier else reason
        for source, reason in self.failures.items():
            warnings.warn(f"The plugin {source} failed to load. {reason}", PluginWarning, 2)

    def register(self, plugin: object) -> None:
        """Add all of a plugin's parts, or raise PluginError and add none."""
        source = getattr(plugin, "__name__", type(plugin).__name__)
        new = _offered(plugin, source)
        # Running a notebook's cell again replaces what that cell registered.
        replaced = {(entry.kind, entry.name, entry.source, _path(entry.cls)) for entry in new}
        kept = [e for e in self.entries if (e.kind, e.name, e.source, _path(e.cls)) not in replaced]
        for entry in new:
            _only([e for e in [*kept, entry] if (e.kind, e.name) == (entry.kind, entry.name)])
        self.entries = kept + new

    @contextmanager
    def lending(self, cls: type[Part]) -> Iterator[None]:
        """Know a class for the length of a block, so that it can be saved unregistered."""
        entry = Entry(cls.kind, _path(cls), cls, cls.__module__)
        self.entries.append(entry)
        try:
            yield
        finally:
            self.entries.remove(entry)

    def claims(self, kind: str) -> dict[str, list[Entry]]:
        """The entries of one kind, grouped by name."""
        if kind not in KINDS:
            raise ValueError(f"Unknown kind of part {kind!r}. The kinds are: {', '.join(KINDS)}.")
        claims: dict[str, list[Entry]] = {}
        for entry in self.entries:
            if entry.kind == kind:
                claims.setdefault(entry.name, []).append(entry)
        return claims

    def available(self, kind: str) -> dict[str, type[Part]]:
        """The usable parts of one kind. A name claimed twice is left out, with a warning."""
        parts = {}
        for name, entries in self.claims(kind).items():
            try:
                parts[name] = _only(entries).cls
            except PluginError as error:
                warnings.warn(str(error), PluginWarning, 3)
        return parts

    def find(self, kind: str, name: str) -> type[Part]:
        """The class registered under a name."""
        claims = self.claims(kind)
        if name not in claims:
            failed = "".join(f" {s} failed to load ({why})." for s, why in self.failures.items())
            known = ", ".join(sorted(claims))
            raise ValueError(f"Unknown {kind} {name!r}. The known names are: {known}.{failed}")
        return _only(claims[name]).cls


def _path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _only(entries: list[Entry]) -> Entry:
    if len({entry.cls for entry in entries}) > 1:
        rivals = " and ".join(f"{entry.source} ({_path(entry.cls)})" for entry in entries)
        raise PluginError(
            f"The {entries[0].kind} name {entries[0].name!r} is claimed by {rivals}. "
            "Remove or rename one of them, or pass an instance instead of the name."
        )
    return entries[0]


def _offered(plugin: object, source: str) -> list[Entry]:
    """Call a plugin's hooks. Each plugin gets its own manager, so that a fault stays with it."""
    plugin = plugin() if isinstance(plugin, type) else plugin
    manager = pluggy.PluginManager("tnframe")
    manager.add_hookspecs(hookspecs)
    advice = f"The hooks are {', '.join(KINDS.values())}."
    try:
        manager.register(plugin, name=source)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise PluginError(f"{error}. {advice} They take no arguments.") from error
    # pluggy passes over these in silence, and the part would just be missing.
    for name in dir(plugin):
        meant = name.startswith("tnframe_") and inspect.isroutine(getattr(plugin, name))
        if meant and manager.parse_hookimpl_opts(plugin, name) is None:
            raise PluginError(f"{source}'s {name} is not marked with @tnframe.hookimpl. {advice}")
    entries = []
    for kind, hook in KINDS.items():
        caller = getattr(manager.hook, hook)
        answers = [answer for answer in caller() if isinstance(answer, dict)]
        if len(answers) < len(caller.get_hookimpls()):
            raise PluginError(f"{source}'s {hook} must return a dict from name to class.")
        entries += [Entry(kind, name, cls, source) for d in answers for name, cls in d.items()]
    for entry in entries:
        _check(entry)
    if not entries:
        raise PluginError(f"{source} offers no part. Mark a hook with @tnframe.hookimpl. {advice}")
    return entries


def _check(entry: Entry) -> None:
    cls, name = entry.cls, entry.name
    offer = f"{entry.source} offers {cls!r} as the {entry.kind} {name!r}"
    if not isinstance(name, str) or name in ("", "auto"):
        raise PluginError(f"{offer}, but a name must be text, and not 'auto'.")
    if not (isinstance(cls, type) and getattr(cls, "kind", None) == entry.kind):
        raise PluginError(f"{offer}, but it is not a subclass of that kind's base class.")
    if inspect.isabstract(cls):
        raise PluginError(f"{offer}, but it lacks {', '.join(sorted(cls.__abstractmethods__))}.")


_lock = threading.RLock()
_installed: list[Registry] = []


def installed() -> Registry:
    """This process's registry, loaded on first use."""
    with _lock:
        if not _installed:
            # Stored first, because a plugin may look up parts while it is being imported.
            _installed.append(Registry())
            _installed[0].load_installed()
        return _installed[0]


def available(kind: str) -> dict[str, type[Part]]:
    """The installed parts of one kind.

    Parameters
    ----------
    kind : {"decomposition", "features", "likelihood", "solver", "uncertainty", "learner"}

    Returns
    -------
    dict
        ``{name: class}``.
    """
    return installed().available(kind)


def register(plugin: object) -> None:
    """Add a plugin to this process: any module, class or object with `hookimpl` functions."""
    installed().register(plugin)


def name_of(part: Part) -> str:
    """A part's registered name, or else that of its class."""
    names = (entry.name for entry in installed().entries if entry.cls is type(part))
    return next(names, type(part).__name__)


def resolve(kind: str, part: object) -> Any:
    """A fresh part with checked settings, from its registered name or from an instance."""
    if isinstance(part, str):
        fresh = installed().find(kind, part)()
    elif isinstance(part, Part) and part.kind == kind:
        fresh = clone(part)
    else:
        known = ", ".join(sorted(installed().claims(kind)))
        raise ValueError(f"{kind} must be one of {known}, or an instance of one; got {part!r}.")
    fresh.check_settings()
    return fresh
