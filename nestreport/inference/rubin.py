"""Rubin's rules, with Barnard and Rubin's degrees of freedom, as in R's `mice::pool`."""

from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats


class Pooling(NamedTuple):
    se: Floats
    df: Floats
    missing_information: Floats


def rubin(estimates: Floats, variances: Floats, complete_df: float) -> Pooling:
    """The first axis runs over the imputations."""
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    share = between / total
    observed = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
    df = 1 / (share**2 / (count - 1) + 1 / observed)
    return Pooling(np.sqrt(total), df, share + (1 - share) * 2 / (df + 3))
