"""Files as people save them.

A format (`formats/`) gives rows of cells as they were typed. `DataFile` decides on a sample what
each column holds (`columns`), and types every batch by that decision. `write` gives rows back.
"""

from priory.io.files.datafile import Batch, DataFile, read
from priory.io.files.output import check_output, write
from priory.io.files.reading import Reading

__all__ = ["Batch", "DataFile", "Reading", "check_output", "read", "write"]
