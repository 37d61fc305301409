"""Writing and reading the file: its version, its checksum and its size limit."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from tnframe.storage.atomic import replacing
from tnframe.storage.migrations import MIGRATIONS
from tnframe.storage.names import ModelFileError
from tnframe.storage.tree import Flattener, rebuild

FORMAT = "tnframe"
VERSION = 3
MAX_BYTES = 4 * 2**30


def write(value: Any, path: str | os.PathLike[str]) -> None:
    """Save a value. An earlier file at `path` stays whole until the new one is complete.

    Parameters
    ----------
    value : estimator, part, record, or arrays and plain values
    path : str or path
        A pipe or a device is written to directly.

    Raises
    ------
    ModelFileError
        If a model file cannot hold the value.
    """
    flattener = Flattener()
    tree = json.dumps(flattener.node(value, "The model"), separators=(",", ":"))
    tensors = flattener.tensors
    # The header also lists the tensors, in under 128 bytes each.
    _check_size(2 * len(tree) + sum(128 + each.nbytes for each in tensors.values()), "The model")
    header = {
        "format": FORMAT,
        "version": str(VERSION),
        "tree": tree,
        "sha256": _checksum(tree, tensors),
    }
    try:
        content = safetensors.numpy.save(tensors, header)
    except safetensors.SafetensorError as error:
        raise ModelFileError(f"The model does not fit a model file: {error}") from error
    with replacing(path) as file:
        file.write(content)


def read(path: str | os.PathLike[str]) -> Any:
    """The value saved at `path`, with its arrays in NumPy.

    Raises
    ------
    ModelFileError
        If the file is truncated, damaged, foreign or newer, or needs a missing plugin.
    """
    # Python's own errors name the path, and say if it is a directory or unreadable.
    with Path(path).open("rb") as opened:
        _check_size(os.fstat(opened.fileno()).st_size, str(path))
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            version = _version(header, path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ModelFileError(
            f"{path} is not a tnframe model file, or it is truncated ({error})."
        ) from error
    if header.get("sha256") != _checksum(header.get("tree", ""), tensors):
        raise ModelFileError(f"{path} is damaged: its checksum does not match its content.")
    try:
        tree = json.loads(header["tree"])
        for older in range(version, VERSION):
            tree = MIGRATIONS[older](tree, tensors)
        return rebuild(tree, tensors)
    except ModelFileError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ModelFileError(
            f"{path} holds a model that this tnframe and its plugins cannot rebuild ({error!r}). "
            "It may come from a newer version of either."
        ) from error


def _version(header: dict[str, str], path: object) -> int:
    if header.get("format") != FORMAT:
        raise ModelFileError(f"{path} is a safetensors file, but not a tnframe model file.")
    if header.get("version") not in [str(each) for each in (*MIGRATIONS, VERSION)]:
        raise ModelFileError(
            f"{path} has format version {header.get('version')}, and this tnframe reads up to "
            f"version {VERSION}. It needs a newer tnframe."
        )
    return int(header["version"])


def _check_size(size: int, subject: str) -> None:
    if size > MAX_BYTES:
        raise ModelFileError(
            f"{subject} takes {size:,} bytes, and the limit for a model file is {MAX_BYTES:,}."
        )


def _checksum(tree: str, tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(tree.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.data)
    return digest.hexdigest()
