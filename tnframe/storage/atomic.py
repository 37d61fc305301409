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
    """A new file, which takes the place of `path` only if the block ends without an exception."""
    target = Path(path).resolve()
    partial = target.parent / f".{uuid4().hex}.partial"
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        # The temporary name would mean nothing to the caller.
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        partial.unlink(missing_ok=True)
