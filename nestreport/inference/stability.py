"""The population stability index: how far a column's distribution has moved."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc

from nestreport.data.fingerprint import rounded
from nestreport.data.ordered import firsts, known
from nestreport.data.table import Column, Floats
from nestreport.record.diagnostics import Shift
from nestreport.record.model import Histogram

BINS = 10
FEWEST_ROWS = 20  # below this, the half rows in the empty bins would pass for stability
_FINITE = np.array([np.finfo(float).min, np.inf])


def stability_index(before: Floats, after: Floats, is_label: bool) -> float:
    """Of two sorted samples: Σ (a − b) log(a / b) over the bins' shares, or NaN if one is empty.

    The bins are the labels' codes, or the deciles of `before`. A value that is several deciles, or
    one of only a few in `before`, has a bin to itself, or a fall from it could not show. So do
    missing values. A bin empty on one side gets half a row there.
    """
    if not len(before) or not len(after):
        return np.nan
    if is_label:
        edges = known(np.union1d(before[firsts(before)], after[firsts(after)]))
    else:
        edges = _edges(before)
    return _index(_counts(edges, before), _counts(edges, after))


def _edges(ordered: Floats) -> Floats:
    finite = ordered[slice(*ordered.searchsorted(_FINITE))]
    if np.count_nonzero(first := firsts(finite)) > BINS:
        edges = [finite.item(math.ceil(len(finite) * (k / BINS) - 1)) for k in range(1, BINS)]
        alone = [edge for edge, following in pairwise(edges) if edge == following]
    else:
        edges = alone = finite[first].tolist()
    return np.array(sorted({*edges, *(math.nextafter(edge, -math.inf) for edge in alone)}))


def _counts(edges: Floats, ordered: Floats) -> list[int]:
    stops = [0, *ordered.searchsorted(edges, "right").tolist(), len(known(ordered)), len(ordered)]
    return [stop - start for start, stop in pairwise(stops)]


def _index(before: Sequence[int], after: Sequence[int]) -> float:
    bins = [(old or 0.5, new or 0.5) for old, new in zip(before, after, strict=True) if old or new]
    olds, news = map(sum, zip(*bins, strict=True))
    return sum((new / news - old / olds) * math.log(new * olds / (old * news)) for old, new in bins)


def histogram(column: Column) -> Histogram:
    """All that `shift` needs, of a sorted column. It is rounded, so a last digit changes no bin."""
    if column.kind != "label":
        edges = _edges(values := rounded(column.values))
        return Histogram(edges=edges.tolist(), counts=_counts(edges, values))
    codes, labels = column.codes()
    counts = np.bincount(codes + 1, minlength=len(labels) + 1)
    return Histogram(labels=labels, counts=np.roll(counts, -1).tolist())


def shift(name: str, before: Histogram, after: Column) -> Shift:
    """The same index, from a histogram. Times the samples' harmonic size, it is about χ²."""
    if len(after.values) < FEWEST_ROWS:
        return Shift(name=name, index=None)
    if before.labels is None:
        counts = _counts(np.array(before.edges), rounded(np.sort(after.values)))
        table = np.array([before.counts, counts])
    else:
        codes, labels = after.codes()
        old = Counter(dict(zip([*before.labels, None], before.counts, strict=True)))
        new = Counter(dict(zip([None, *labels], np.bincount(codes + 1).tolist(), strict=False)))
        table = np.array([[side[label] for label in old | new] for side in (old, new)])
    index, bins = _index(*table.tolist()), int(table.any(axis=0).sum())
    p_value = chdtrc(max(bins - 1, 1), index / (1 / table.sum(axis=1)).sum())
    return Shift(name=name, index=index, p_value=p_value)
