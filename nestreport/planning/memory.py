"""Refuses a design that this machine cannot hold, before anything large is allocated."""

import psutil

from nestreport.errors import StudyError
from nestreport.models.model import Model

_CELL_BYTES = 8
_GIGABYTE = 1e9


def check_memory(model: Model, rows: int, width: int) -> None:
    needed = _CELL_BYTES * model.learner.working_cells(rows, width)
    if needed > (memory := psutil.virtual_memory().total):
        raise StudyError(
            f"Model `{model.name}` has {width:,} columns on {rows:,} rows. One fit would need "
            f"about {needed / _GIGABYTE:,.0f} GB of memory, and this machine has "
            f"{memory / _GIGABYTE:,.0f} GB. Leave out an interaction of factors with many levels, "
            "or merge their rare levels."
        )
