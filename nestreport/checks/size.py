"""Too little to learn from, or to judge by."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from nestreport.checks import sample_size
from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, not_applicable, warn_if
from nestreport.data.table import Floats
from nestreport.families.base import Size
from nestreport.splits.rows import Partition, RowSet
from nestreport.words import Message

FEWEST_EVENTS, FEWEST_IN_FOLD, FEWEST_A_PARAMETER = 100, 10, 10
FEWEST_GROUPS, FEWEST_PERIODS = 30, 3


def scarce_events(found: Evidence) -> tuple[Message, Floats] | None:
    """What is scarce, and each row's count of it. Weights are relative, so they add none."""
    return found.family.scarce(found.data.sample.outcomes, found.data.rows)


def _fewest(events: Floats, row_sets: Iterable[RowSet]) -> float:
    @cache
    def by_block(partition: Partition) -> list[float]:
        return np.bincount(partition.block_of_row + np.intp(1), events)[1:].tolist()  # type: ignore[no-any-return]

    return min(sum(map(by_block(one.partition).__getitem__, one.blocks)) for one in row_sets)


def _widest(found: Evidence) -> tuple[str, Size]:
    sizes = found.fitting.parameters.items()
    return max(sizes, key=lambda item: item[1], default=("", Size(0, 0)))


@check
def few_events(found: Evidence) -> Finding:
    if not (scarce := scarce_events(found)):
        return not_applicable()
    (what, events), splits = scarce, found.splits.outer
    total = events[found.data.rows].sum()
    tested = _fewest(events, (split.test for split in splits))
    # A pooled loss does not mind how the events fall among the folds.
    by_fold = found.study.aggregation == "fold_mean"
    fault = total < FEWEST_EVENTS or (by_fold and tested < FEWEST_IN_FOLD)
    model, (slopes, _) = ("", (0, 0)) if sample_size.applies(found) else _widest(found)
    each = _fewest(events, (split.train for split in splits)) / slopes if slopes else None
    fault = fault or (each is not None and each < FEWEST_A_PARAMETER)
    shown = tested if found.splits.are_made else None
    return warn_if(
        fault, what=what, total=total, tested=shown, model=model, slopes=slopes, each=each
    )


@check
def few_groups(found: Evidence) -> Finding:
    groups, keeps = found.data.sample.layout.groups, found.splits.keeps
    if not groups or (keeps and "groups" not in keeps):
        return not_applicable(group=found.study.group)
    sizes = np.bincount(groups.codes[found.data.rows])
    count, share = int(np.count_nonzero(sizes)), sizes.max() / sizes.sum()
    fault = count < FEWEST_GROUPS or share >= 0.5
    return warn_if(fault, group=found.study.group, groups=count, largest_share=share)


@check
def short_inner(found: Evidence) -> Finding:
    splits, periods = found.splits, found.data.sample.layout.periods
    if not splits.searches:
        return not_applicable()
    forward = "later" in splits.inner_keeps
    # The rolling origins of a study are many, and each one's least training set is its first.
    least = [
        (
            min(
                (split.train for split in inner if not forward or split.origin == inner[0].origin),
                key=lambda rows: rows.size,
            ),
            parent,
        )
        for parent, inner in splits.searches
    ]
    smallest = min((rows for rows, _ in least), key=lambda rows: rows.size)
    share = min(rows.size / parent.size for rows, parent in least)
    fault = any(rows.size < parent.size // 2 for rows, parent in least)
    count = None
    if forward and periods:
        count = int(np.count_nonzero(np.bincount(periods.codes[smallest.mask()])))
        fault = fault or count < FEWEST_PERIODS
    model, size = _widest(found)
    return warn_if(
        fault or smallest.size <= sum(size),
        rows=smallest.size,
        periods=count,
        model=model,
        parameters=sum(size),
        share=share,
    )
