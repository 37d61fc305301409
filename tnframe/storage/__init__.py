"""Model files: one safetensors file, whose header describes a tree of values. No pickle."""

from tnframe.storage.file import read, write
from tnframe.storage.names import ModelFileError, saved_as

__all__ = ["ModelFileError", "read", "saved_as", "write"]
