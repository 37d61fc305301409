"""From CSV, Excel and Parquet files to typed columns. Errors name the cell, and the flag."""

from tnframe.tables.files.cells import Cells, Dialect
from tnframe.tables.files.source import TableFile

__all__ = ["Cells", "Dialect", "TableFile"]
