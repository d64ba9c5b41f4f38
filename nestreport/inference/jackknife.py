"""Influence values for a measure that is known only as a function, by leaving units out.

Units are merged into a limited number of clusters, which bounds the calls of the function.
"""

import math
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Rows
from nestreport.errors import StudyError
from nestreport.inference.influence import Mean, Scorer
from nestreport.inference.sampling import Sampling
from nestreport.metrics.measure import Influence
from nestreport.splits.stream import Stream

SIDES = (11, 7, 5)  # primes; there are as many clusters as the square of one
MOST_SCORED = 5_000_000  # entries, over all calls, unless the smallest side needs more


def clustered(sampling: Sampling) -> Sampling:
    """Rows and groups are merged at random, and periods with their neighbours."""
    counts = {name: len(units.codes) for name, units in sampling.units.items()}
    most = min(MOST_SCORED / len(sampling.rows), math.prod(counts.values()))
    side = next((side for side in SIDES if side**2 <= most), SIDES[-1])
    codes = {}
    for name, count in counts.items():
        order = np.arange(count) if name == "period" else Stream(name).permutation(count)
        clusters = min(count, side**2 if len(counts) == 1 else SIDES[0])
        codes[name] = (order * clusters // count)[sampling.units[name].of_entry]
    rows = codes.get("row", sampling.rows)
    return Sampling(rows, codes.get("group"), codes.get("period"), sampling.reuse, counts)


def _partitions(count: int) -> tuple[list[Rows], int]:
    """Ways of parting the clusters, and how often they then count each cluster's influence.

    Leaving out one cluster at a time misjudges a median. So clusters that fill a square are left
    out a line at a time, in every direction: any two of them share exactly one line.
    """
    side = math.isqrt(count)
    if side not in SIDES or side**2 < count:
        return [np.arange(count)], 1
    across, down = np.divmod(np.arange(count), side)
    return [across, *((slope * across + down) % side for slope in range(side))], side


def jackknife(
    scorer: Scorer, repeats: list[list[slice]], mean: Mean, clusters: Sampling
) -> Influence:
    """An entry's pull on its block's score, and its part of the block's on the mean.

    The values are NaN if the measure cannot do without some cluster.
    """
    blocks, weight = list(chain(*repeats)), scorer.outcomes.weight
    sizes = [at.stop - at.start for at in blocks]
    leverage = weight * np.repeat(mean.shares / [weight[at].sum() for at in blocks], sizes)

    def pull(kept: NDArray[np.bool_]) -> float:
        try:
            return sum(
                (score - scorer.score(at.start + kept[at].nonzero()[0])) * (leverage[at] @ kept[at])
                for at, score in zip(blocks, mean.by_block, strict=True)
                if kept[at].any() and not kept[at].all()
            )
        except StudyError:
            return math.nan

    cluster = clusters.cells.of_entry
    partitions, times = _partitions(len(clusters.cells.codes))
    totals = sum(
        np.array([pull(parts[cluster] != part) for part in range(parts.max() + 1)])[parts]
        for parts in partitions
    )
    within = (totals / times / np.bincount(cluster, leverage))[cluster]
    return Influence(leverage * (within + np.repeat(mean.by_block - mean.value, sizes)), leverage)
