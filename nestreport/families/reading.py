"""What reading any response needs: its labels' spelling, and refusals that name the row."""

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Column, Floats
from nestreport.errors import StudyError, counted, listing
from nestreport.spec.base import Label


def miscoded(text: str) -> StudyError:
    return StudyError(f"{text} [outcome_coding]")


def refuse_rows(bad: NDArray[np.bool_], column: Column, rule: str, remedy: str) -> None:
    if bad.any():
        first, others = int(bad.argmax()), int(bad.sum()) - 1
        more = f" (and so for {counted(others, 'more row')})" if others else ""
        value = column.text(column.values[first])
        raise miscoded(f"{rule}, but row {first + 1} of the data has {value}{more}. {remedy}")


def require_numbers(column: Column, what: str, remedy: str = "") -> None:
    if column.kind in ("label", "date"):
        examples = listing(column.codes()[1], 4)
        raise miscoded(f"{what} must be numbers, not {column.kind}s ({examples}).{remedy}")


def spelled(label: Label) -> str:
    """A label from the study, as `Column.text` spells the same value."""
    if isinstance(label, bool):
        return str(label).upper()
    return label if isinstance(label, str) else str(label).removesuffix(".0")


def beyond_zero_one(values: Floats) -> NDArray[np.bool_]:
    return np.asarray((values != 0) & (values != 1) & ~np.isnan(values))


def is_zero_one(column: Column) -> bool:
    return column.kind != "label" and not beyond_zero_one(column.values).any()
