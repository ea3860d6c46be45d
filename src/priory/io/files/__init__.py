"""Files as people save them.

A format (`formats/`) gives rows of cells as they were typed. `DataFile` decides on a sample what
each column holds (by `data/typer`), and parses every batch accordingly. `write` gives rows back.
"""

from priory.io.files.datafile import Batch, DataFile
from priory.io.files.output import check_output, write
from priory.io.files.reading import Reading
from priory.io.files.to_frame import read

__all__ = ["Batch", "DataFile", "Reading", "check_output", "read", "write"]
