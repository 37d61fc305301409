"""Writing a file so that it is either complete or untouched."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` only if the block ends without an exception.

    A pipe or a device cannot be replaced, and is written to.
    """
    if _is_stream(path):
        with Path(path).open("wb") as stream:
            yield stream
        return
    with _beside(path) as (partial, target):
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the OSError that `replacing` would, if the folder takes no new file."""
    if not _is_stream(path):
        with _beside(path) as (partial, _):
            partial.touch(exist_ok=False)


def _is_stream(path: str | os.PathLike[str]) -> bool:
    return Path(path).exists() and not Path(path).is_file()


@contextmanager
def _beside(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """A temporary name in the folder of the file that `path` leads to, and that file."""
    target = Path(path).resolve()
    partial = target.parent / f".{uuid4().hex}.partial"
    try:
        yield partial, target
    except OSError as error:
        # The temporary name would mean nothing to the caller.
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if partial.exists():  # on a read-only disk, unlink fails even for an absent file
            partial.unlink()
