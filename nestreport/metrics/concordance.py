"""Harrell's concordance, with each row's part in it."""

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.metrics.classes import TIE
from nestreport.metrics.follow_up import merge_times
from nestreport.metrics.measure import Ranking
from nestreport.metrics.outcomes import Outcomes
from nestreport.words import say


def _weight_under(rank: Rows, weight: Floats, start: Rows, stop: Rows, bound: Rows) -> Floats:
    """For each query, the weight of the entries in `start:stop` whose rank is under `bound`.

    This is a wavelet matrix, which answers all queries together with one pass for each bit.
    """
    total = np.zeros(bound.shape)
    for bit in reversed(range(int(rank.max() + 1).bit_length())):
        low, takes_low = (rank >> bit) & 1 == 0, (bound >> bit) & 1 == 1
        count, sums = np.append(0, low.cumsum()), np.append(0, (weight * low).cumsum())
        total += takes_low * (sums[stop] - sums[start])
        start, stop = (
            np.where(takes_low, count[-1] + end - count[end], count[end]) for end in (start, stop)
        )
        order = np.argsort(~low, kind="stable")
        rank, weight = rank[order], weight[order]
    return total


def _exit_order(outcomes: Outcomes) -> Floats:
    """An event is comparable with exactly the rows that come strictly later in this order."""
    time = np.unique(merge_times(outcomes.observed), return_inverse=True)[1]
    order: Floats = 2.0 * time - (outcomes.extra["status"] == 1)
    return order


def _harrell_pairs(outcomes: Outcomes, predicted: Floats) -> tuple[Floats, Floats]:
    exits, weight, count = _exit_order(outcomes), outcomes.weight, len(outcomes)
    events, order = weight * (outcomes.extra["status"] == 1), np.argsort(exits)
    risks, rank = np.unique(predicted, return_inverse=True)
    # The mean of the weights under these two ranks counts a tie as a half.
    bounds = np.array([risks.searchsorted(risks - TIE), risks.searchsorted(risks + TIE, "right")])

    def lower_and_all(weights: Floats, start: Rows, stop: Rows) -> tuple[Floats, Floats]:
        sums = np.append(0, weights[order].cumsum())
        lower = _weight_under(rank[order], weights[order], start, stop, bounds[:, rank])
        return lower.mean(axis=0), sums[stop] - sums[start]

    first, last = (exits[order].searchsorted(exits, side) for side in ("left", "right"))
    lower_later, later = lower_and_all(weight, last, np.full(count, count))
    lower_earlier, earlier = lower_and_all(events, np.zeros(count, np.intp), first)
    return (
        events * lower_later + weight * (earlier - lower_earlier),
        events * later + weight * earlier,
    )


def _has_comparable_pair(outcomes: Outcomes) -> bool:
    exits = _exit_order(outcomes)
    return bool(1 in outcomes.extra["status"][exits < exits.max()])


CONCORDANCE = Ranking(
    name="concordance",
    label=say("measures.concordance"),
    equation=r"\Pr(p_i > p_j) + \frac{1}{2}\Pr(p_i = p_j),\quad t_i < t_j,\ \delta_i = 1",
    details=say("measures.concordance_details"),
    pairs=_harrell_pairs,
    requires=_has_comparable_pair,
)
