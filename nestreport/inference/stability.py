"""The population stability index: how far a column's distribution has moved."""

from collections import Counter

import numpy as np
from scipy.special import chdtrc

from nestreport.data.fingerprint import rounded
from nestreport.data.table import Column, Floats
from nestreport.record.diagnostics import Shift
from nestreport.record.model import Histogram

BINS = 10
FEWEST_ROWS = 20  # below this, the half rows in the empty bins would pass for stability


def stability_index(before: Floats, after: Floats, is_label: bool) -> float:
    """Σ (a − b) log(a / b) over the bins' shares a and b; NaN if either sample is empty.

    The bins are the labels' codes, or the deciles of `before`. A value that is several deciles, or
    one of only a few in `before`, has a bin to itself, or a fall from it could not show. So do
    missing values. A bin empty on one side gets half a row there.
    """
    if not len(before) or not len(after):
        return np.nan
    edges = np.unique(np.concatenate([before, after])) if is_label else _edges(before)
    return _index(np.array([_counts(edges[~np.isnan(edges)], one) for one in (before, after)]))


def _edges(values: Floats) -> Floats:
    known = values[np.isfinite(values)]
    edges = alone = np.unique(known)
    if len(edges) > BINS:
        deciles = np.quantile(known, np.arange(1, BINS) / BINS, method="inverted_cdf")
        edges, times = np.unique(deciles, return_counts=True)
        alone = edges[times > 1]
    return np.union1d(edges, np.nextafter(alone, -np.inf))


def _counts(edges: Floats, values: Floats) -> list[int]:
    bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return list(np.bincount(bins, minlength=len(edges) + 2).tolist())


def _index(table: Floats) -> float:
    table = np.maximum(table[:, table.any(axis=0)], 0.5)
    old, new = table / table.sum(axis=1, keepdims=True)
    return float((new - old) @ np.log(new / old))


def histogram(column: Column) -> Histogram:
    """All that `shift` needs. Numbers are rounded, so that a last digit changes no bin."""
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
        table = np.array([before.counts, _counts(np.array(before.edges), rounded(after.values))])
    else:
        codes, labels = after.codes()
        old = Counter(dict(zip([*before.labels, None], before.counts, strict=True)))
        new = Counter(dict(zip([None, *labels], np.bincount(codes + 1).tolist(), strict=False)))
        table = np.array([[side[label] for label in old | new] for side in (old, new)])
    index, bins = _index(table), int(table.any(axis=0).sum())
    p_value = chdtrc(max(bins - 1, 1), index / (1 / table.sum(axis=1)).sum())
    return Shift(name=name, index=index, p_value=p_value)
