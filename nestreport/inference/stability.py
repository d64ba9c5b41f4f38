"""The population stability index: how far a column's distribution has moved."""

import numpy as np

from nestreport.data.table import Floats

BINS = 10


def stability_index(before: Floats, after: Floats, is_label: bool) -> float:
    """Σ (a − b) log(a / b) over the bins' shares a and b; NaN if either sample is empty.

    The bins are the labels' codes, or the deciles of `before`. A value that is several deciles, or
    one of only a few in `before`, has a bin to itself, or a fall from it could not show. So do
    missing values. A bin empty on one side gets half a row there.
    """
    if not len(before) or not len(after):
        return np.nan
    known = before[~np.isnan(before)]
    edges = np.unique(np.concatenate([known, after[~np.isnan(after)]]) if is_label else known)
    alone = edges
    if not is_label and len(edges) > BINS:
        deciles = np.quantile(known, np.arange(1, BINS) / BINS, method="inverted_cdf")
        edges, times = np.unique(deciles, return_counts=True)
        alone = edges[times > 1]
    edges = np.union1d(edges, np.nextafter(alone, -np.inf))

    def counts(values: Floats) -> Floats:
        bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
        return np.bincount(bins, minlength=len(edges) + 2).astype(np.float64)

    table = np.array([counts(before), counts(after)])
    table = np.maximum(table[:, table.any(axis=0)], 0.5)
    old, new = table / table.sum(axis=1, keepdims=True)
    return float((new - old) @ np.log(new / old))
