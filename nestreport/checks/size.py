"""Too little to learn from, or to judge by."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from nestreport.checks.evidence import Evidence, Size
from nestreport.checks.rule import Finding, check, not_applicable, percent, warn_if
from nestreport.data.table import Floats
from nestreport.errors import counted
from nestreport.splits.rows import Partition, RowSet

FEWEST_EVENTS, FEWEST_IN_FOLD, FEWEST_A_PARAMETER = 100, 10, 10
FEWEST_GROUPS, FEWEST_PERIODS = 30, 3


def scarce_events(found: Evidence) -> tuple[str, Floats] | None:
    """What is scarce, and each row's count of it. Weights are relative, so they add none."""
    study, outcomes, rows = found.study, found.data.sample.outcomes, found.data.rows
    observed = outcomes.observed
    if study.family == "binomial":
        trials = outcomes.extra.get("trials", 1.0)
        events, others = np.multiply([observed, 1 - observed], trials)
        is_rarer = events[rows].sum() <= others[rows].sum()
        return ("events", events) if is_rarer else ("non-events", others)
    if study.levels:
        counts = np.bincount(observed[rows].astype(np.intp))
        if study.family == "ordinal":
            return "rows outside the commonest level", 1.0 * (observed != counts.argmax())
        rarest = np.where(counts, counts, np.inf).argmin()
        return f"rows of the rarest class, {study.levels[rarest]}", 1.0 * (observed == rarest)
    if study.family == "tweedie":
        return "responses above zero", np.sign(observed)
    if study.family in ("cox", "poisson", "negative_binomial"):
        return "events", outcomes.extra.get("status", observed)
    return None


def _fewest(events: Floats, row_sets: Iterable[RowSet]) -> float:
    @cache
    def by_block(partition: Partition) -> list[float]:
        return np.bincount(partition.block_of_row + np.intp(1), events)[1:].tolist()  # type: ignore[no-any-return]

    return min(sum(map(by_block(one.partition).__getitem__, one.blocks)) for one in row_sets)


def _widest(found: Evidence) -> tuple[str, Size]:
    sizes = found.fitting.parameters.items()
    return max(sizes, key=lambda item: item[1], default=("", Size(0, 0)))


@check("Few events", "Use fewer parameters, a penalty or fewer folds, or get more data.")
def few_events(found: Evidence) -> Finding:
    if not (scarce := scarce_events(found)):
        return not_applicable("The response is continuous.")
    (what, events), splits = scarce, found.splits.outer
    total = events[found.data.rows].sum()
    tested = _fewest(events, (split.test for split in splits))
    text = f"There are {total:,.0f} {what}, and as few as {tested:,.0f} in a test fold."
    # A pooled loss does not mind how the events fall among the folds.
    by_fold = found.study.aggregation == "fold_mean"
    fault = total < FEWEST_EVENTS or (by_fold and tested < FEWEST_IN_FOLD)
    model, (slopes, _) = _widest(found)
    if slopes:
        each = _fewest(events, (split.train for split in splits)) / slopes
        text += f" An outer training set has as few as {each:,.1f} for each of the"
        text += f" {counted(slopes, 'unpenalized slope')} of `{model}`."
        fault = fault or each < FEWEST_A_PARAMETER
    return warn_if(fault, text)


@check(
    "Few groups",
    "Read the interval as rough, and look at performance by group. Only more groups mend this.",
)
def few_groups(found: Evidence) -> Finding:
    groups, keeps = found.data.sample.layout.groups, found.splits.keeps
    if not groups:
        return not_applicable("The study declares no `group`.")
    if keeps and "groups" not in keeps:
        return not_applicable("The estimate is for these same groups, however few.")
    sizes = np.bincount(groups.codes[found.data.rows])
    count, share = int(np.count_nonzero(sizes)), sizes.max() / sizes.sum()
    return warn_if(
        count < FEWEST_GROUPS or share >= 0.5,
        f"`{found.study.group}` has {counted(count, 'group')}; the largest holds {percent(share)} "
        "of the rows.",
    )


@check(
    "Small inner training sets",
    "Tuning on little data favours simple models. Use more inner folds, or fewer inner origins.",
)
def short_inner(found: Evidence) -> Finding:
    splits, periods = found.splits, found.data.sample.layout.periods
    if not splits.searches:
        return not_applicable("There was no inner loop.")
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
    text = f"The smallest inner training set has {counted(smallest.size, 'row')}"
    if forward and periods:
        count = int(np.count_nonzero(np.bincount(periods.codes[smallest.mask()])))
        text, fault = f"{text} in {counted(count, 'period')}", fault or count < FEWEST_PERIODS
    model, size = _widest(found)
    if smallest.size <= (parameters := sum(size)):
        text, fault = f"{text}, for the {parameters:,} parameters of `{model}`", True
    return warn_if(fault, f"{text}. One holds as little as {percent(share)} of its outer set.")
