"""One statistic in each of many parts of the entries, such as groups, all at once."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows
from nestreport.families.target import Target
from nestreport.inference.sampling import (
    FEWEST_UNITS,
    ROUNDING,
    Influence,
    Sampling,
    Units,
    cosines,
    jackknifed,
    sandwiches,
    two_way,
)


class Statistics(NamedTuple):
    values: Floats  # one a part, NaN where it has none
    influence: Influence | None  # of each entry on its own part's value


class Parts:
    """Runs of entries, end to end, none of them empty."""

    def __init__(self, sizes: Rows) -> None:
        self.sizes, self.starts = sizes, sizes.cumsum() - sizes

    @classmethod
    def of(cls, codes: Rows, kept: Rows) -> tuple[Rows, "Parts"]:
        """The entries that have each of the ascending codes `kept`, and their runs."""
        entries = np.isin(codes, kept).nonzero()[0]
        narrow = codes[entries].astype(np.min_scalar_type(kept[-1]))  # so sorted by radix
        return entries[np.argsort(narrow, kind="stable")], cls(np.bincount(narrow)[kept])

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[slice]:
        return (slice(*ends) for ends in pairwise([0, *self.sizes.cumsum().tolist()]))

    @cached_property
    def of_entry(self) -> Rows:
        return np.arange(len(self)).repeat(self.sizes)

    def total(self, values: NDArray[Any]) -> Floats:
        return np.add.reduceat(values, self.starts, dtype=float)

    def largest(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.starts)

    def by_entry(self, values: Floats) -> Floats:
        return values.repeat(self.sizes) if len(self) > 1 else values

    def cells(self, codes: Rows) -> tuple[Rows, Rows]:
        """Each entry's cell, which is one code in one part; and each cell's part."""
        stride = codes.max() + 1
        cells = Units.of(self.of_entry * stride + codes)
        return cells.of_entry, cells.codes // stride

    def distinct(self, codes: Rows) -> Rows:
        return self.sizes if np.bincount(codes).max() == 1 else np.bincount(self.cells(codes)[1])

    def mean(self, values: Floats, weight: Floats) -> tuple[Floats, Influence]:
        total = self.total(weight)
        means, leverage = self.total(weight * values) / total, weight / self.by_entry(total)
        return means, Influence((values - self.by_entry(means)) * leverage, leverage)

    def observed(self, target: Target) -> tuple[Floats, Influence, Floats]:
        """`Target.mean_observed` and `Target.known`, with each part's own censoring."""
        if target.follow_up is None:
            return *self.mean(target.observed, target.weight), target.weight
        own = [target[at] for at in self] if len(self) > 1 else [target]
        means, influences = zip(*(one.mean_observed() for one in own), strict=True)
        joined = Influence(*map(np.concatenate, zip(*influences, strict=True)))
        return np.array(means), joined, np.concatenate([one.known for one in own])


class SampledParts:
    """`Sampling.spread` in each part. Parts with equally many units are computed together."""

    def __init__(self, parts: Parts, sampling: Sampling) -> None:
        self._count, self._sampling = len(parts), sampling
        units = {name: one.of_entry for name, one in sampling.units.items()}
        if len(units) > 1:
            units["cell"] = sampling.cells.of_entry
        is_distinct = "row" in units and len(sampling.units["row"].codes) == len(sampling.rows)
        self._cells = {
            name: (np.arange(len(codes)), parts.of_entry) if is_distinct else parts.cells(codes)
            for name, codes in units.items()
        }

    def spreads(self, found: Statistics, *, relative: bool = False) -> tuple[Floats, Floats]:
        """Standard errors and degrees of freedom, NaN where the data cannot support them."""
        if found.influence is None:
            return np.full(self._count, np.nan), np.full(self._count, np.nan)
        (se, df), *others = (self._over(name, found.influence, relative) for name in self._cells)
        if others:
            (second, its_df), (shared, _) = others
            se, df = two_way(se, second, shared), np.minimum(df, its_df)
        return np.where(se > ROUNDING * np.abs(found.values), se, np.nan), df

    def _over(self, unit: str, influence: Influence, relative: bool) -> Floats:
        of_entry, part = self._cells[unit]
        totals, leverage = (np.bincount(of_entry, one) for one in influence)
        bearing = (leverage > 0).nonzero()[0]
        counts = np.bincount(part[bearing], minlength=self._count)
        starts, spreads = counts.cumsum() - counts, np.full((2, self._count), np.nan)
        for n in set(counts[counts >= FEWEST_UNITS].tolist()):
            at = bearing[starts[counts == n, None] + np.arange(n)]
            scaled = jackknifed(totals[at], leverage[at])
            se, df = cosines(scaled) if unit == "period" else sandwiches(scaled)
            share = 0 if unit == "cell" else self._sampling.widening(unit, n, relative)
            spreads[0, counts == n], spreads[1, counts == n] = se * np.sqrt(1 + share), df
        return spreads
