"""Files and frames, read into one kind of table."""

from nestreport.data.fingerprint import coding, fingerprint
from nestreport.data.labels import sort_labels
from nestreport.data.read import Reading, read_table
from nestreport.data.request import Wanted
from nestreport.data.table import Column, Table

__all__ = [
    "Column",
    "Reading",
    "Table",
    "Wanted",
    "coding",
    "fingerprint",
    "read_table",
    "sort_labels",
]
