"""Columns of several tables, put end to end with their labels matched by text."""

from collections.abc import Sequence

import numpy as np

from nestreport.data.table import Column, Table
from nestreport.errors import DataError


def stacked(name: str, tables: Sequence[Table]) -> Column:
    blanks = (Column("number", np.full(table.n_rows, np.nan)) for table in tables)
    return joined(
        f"`{name}`", [table.get(name, blank) for table, blank in zip(tables, blanks, strict=True)]
    )


def joined(name: str, columns: Sequence[Column]) -> Column:
    """Give the columns newest first: an older one's labels come before those that it lacks."""
    kinds = sorted({column.kind for column in columns if not np.isnan(column.values).all()}) or [
        "number"
    ]
    if len(kinds) > 1:
        raise DataError(
            f"{name} holds {kinds[0]}s in one table and {kinds[1]}s in another. Make them alike."
        )
    levels = {label: None for column in reversed(columns) for label in column.levels}
    place = {label: at for at, label in enumerate(levels)}
    values = [
        (
            np.array([*map(place.get, column.levels), np.nan])[
                np.nan_to_num(column.values, nan=-1).astype(np.intp)
            ]
            if column.kind == "label"
            else column.values
        )
        for column in columns
    ]
    zone = next((column.zone for column in columns if column.zone), "")
    offsets = tuple(sorted(change for column in columns for change in column.offsets))
    return Column(kinds[0], np.concatenate(values), tuple(levels), zone, offsets)
