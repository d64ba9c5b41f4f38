"""The outer loop's predictions: all that estimates, intervals and diagnostics are made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nestreport.data.table import Floats, Rows
from nestreport.metrics.outcomes import Outcomes
from nestreport.splits.layout import Coded
from nestreport.splits.scheme import Structure


class Fold(NamedTuple):
    repeat: int
    fold: int
    n_train: int
    entries: slice


@dataclass(frozen=True, eq=False)
class OuterPredictions:
    """One entry for each test row of each outer fold, fold after fold.

    A row has several entries under repeats or overlapping blocks.
    """

    folds: list[Fold]
    keeps: frozenset[Structure]  # what the outer splits keep apart
    rows: Rows
    outcomes: Outcomes
    predicted: dict[str, Floats]  # the procedure's, then each model's and benchmark's that has any
    groups: Coded | None
    periods: Coded | None  # codes count the periods of the table as read
    steps: Rows | None  # periods ahead of what was known, under forward splits
    exposure: Floats | None

    def repeats(self) -> Iterator[tuple[slice, list[Fold]]]:
        """Each repeat's entries and folds."""
        for repeat in range(self.folds[-1].repeat + 1):
            folds = [fold for fold in self.folds if fold.repeat == repeat]
            yield slice(folds[0].entries.start, folds[-1].entries.stop), folds
