"""How the inner loops are compiled: without the GIL, once, and with a notice."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

# Sums over rows may be reordered, which lets them be vectorised. NaN keeps its meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
}
_IMPORT = re.compile(rb"from tnframe\.([\w.]+) import")


@cache
def _sources_digest() -> str:
    """Of every file that has kernels, and of those that they import, which have their constants."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(root.rglob("*.py")):
        if b"backend.compiler import" in (text := path.read_bytes()):
            imported = (root / name.decode().replace(".", "/") for name in _IMPORT.findall(text))
            files = filter(Path.exists, (each.with_suffix(".py") for each in imported))
            digest.update(b"".join([text, *map(Path.read_bytes, files)]))
    return digest.hexdigest()


class _Cache(FunctionCache):
    """Numba's own stamps only a kernel's file, though it holds the code of all that it calls.

    It also raises where it cannot be read or written, though compiling would do.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = self._cache_file._source_stamp, _sources_digest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle may raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any], signature: Any = None) -> Any:
    """Compile a function at its first call, and keep the result on disk if there is a place.

    With a `signature` it is compiled at once, and for no other types.
    """
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's can be written
        compiled._cache = _Cache(function)
    if signature and not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        compiled.compile(signature)
        compiled.disable_compile()
    return compiled


def _add_pair(_: Any, sums: Any, to: Any, values: Any, at: Any) -> Any:
    """sums[2·to : 2·to + 2] += values[2·at : 2·at + 2] in one instruction, for float32 vectors.

    Numba would emit two stores, and stores are what a histogram waits for.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = []
        for number in (0, 2):
            array = context.make_array(signature.args[number])(context, builder, arguments[number])
            index = arguments[number + 1]
            if context.enable_boundscheck:
                count = builder.lshr(array.nitems, index.type(1))
                numba.core.cgutils.do_boundscheck(context, builder, index, count)
            first = builder.bitcast(array.data, ir.VectorType(ir.FloatType(), 2).as_pointer())
            pairs.append(builder.gep(first, [index]))
        total = builder.fadd(*(builder.load(pair, align=4) for pair in pairs))
        builder.store(total, pairs[0], align=4)

    return numba.void(sums, numba.int64, values, numba.int64), generate


add_pair: Any = intrinsic(_add_pair)


class _Notice(event.Listener):
    """Says once why the first call is slow. Loading from the cache raises no such event."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("tnframe."):
            self.given = True
            print(
                "tnframe: compiling inner loops, which takes some seconds. "
                "Later runs reuse the result.",
                file=sys.stderr,
                flush=True,
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
