"""From CSV and Parquet files to typed columns. Errors name the cell, and the flag to pass."""

from tnframe.tables.files.cells import Cells, Dialect
from tnframe.tables.files.source import TableFile

__all__ = ["Cells", "Dialect", "TableFile"]
