"""From arrays, frames, files and Dask collections to typed columns of numbers."""

from tnframe.tables.functionals import Functional
from tnframe.tables.rows import Rows
from tnframe.tables.schema import Schema
from tnframe.tables.summary import Column

__all__ = ["Column", "Functional", "Rows", "Schema"]
