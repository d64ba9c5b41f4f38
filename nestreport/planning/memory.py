"""Refuses a design that this machine cannot hold, before anything large is allocated."""

import psutil

from nestreport.errors import StudyError
from nestreport.formula.layout import LEAST_SHARE
from nestreport.models.large_factor import cells_from_codes
from nestreport.models.model import Model

_CELL_BYTES = 8
_GIGABYTE = 1e9


def check_memory(model: Model, rows: int, width: int, of_factor: int) -> None:
    learner, others = model.learner, width - of_factor
    cells = learner.working_cells(rows, width)
    if of_factor >= learner.codes_from:
        # A training set with too few of the levels forms their columns after all.
        formed = int(max(others + learner.codes_from, others / (1 - LEAST_SHARE)))
        cells = max(learner.working_cells(rows, formed), cells_from_codes(rows, others))
    if (needed := _CELL_BYTES * cells) > (memory := psutil.virtual_memory().total):
        raise StudyError(
            f"Model `{model.name}` has {width:,} columns on {rows:,} rows. One fit would need "
            f"about {needed / _GIGABYTE:,.0f} GB of memory, and this machine has "
            f"{memory / _GIGABYTE:,.0f} GB. Leave out an interaction of factors with many levels, "
            "or merge their rare levels."
        )
