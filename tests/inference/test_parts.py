"""What is computed for many parts at once, or from one sorting, is what each alone would give."""

import numpy as np
import pytest

from nestreport.data.ordered import SortedColumns, commonest, known, quartiles
from nestreport.data.table import Column, Table
from nestreport.inference.parts import Parts, SampledParts, Statistics
from nestreport.inference.sampling import Influence, Sampling, Spread


@pytest.mark.parametrize("units", [(), ("groups",), ("periods",), ("groups", "periods")])
@pytest.mark.parametrize("distinct", [True, False])
def test_each_part_has_the_spread_that_it_has_alone(units, distinct):
    random = np.random.default_rng(0)
    codes = random.permutation(np.repeat([0, 2, 3, 4, 7, 9], [30, 2, 9, 30, 5, 124]))
    rows = np.arange(200) if distinct else random.integers(120, size=200)
    sampling = Sampling(rows, reuse=1.25, **{name: random.integers(12, size=200) for name in units})
    entries, parts = Parts.of(codes, kept := np.array([0, 2, 3, 4, 9]))
    values, weight = random.normal(size=200), random.random(200)
    found = Statistics(*parts.mean(values[entries], weight[entries]))
    se, df = SampledParts(parts, sampling[entries]).spreads(found, relative=True)

    for at, own in enumerate(np.flatnonzero(codes == code) for code in kept):
        shares = weight[own] / weight[own].sum()
        mean = shares @ values[own]
        alone = sampling[own].spread(
            Influence((values[own] - mean) * shares, shares), relative=True
        )
        assert found.values[at] == pytest.approx(mean)
        assert parts.distinct(rows[entries])[at] == len(set(rows[own]))
        assert isinstance(alone, Spread) == (len(own) > 2)
        assert (se[at], df[at]) == pytest.approx(alone) if len(own) > 2 else np.isnan(se[at])


@pytest.mark.parametrize("count", [4, 5, 6, 7, 41])
def test_summaries_of_merged_halves_are_numpys(count):
    values = np.random.default_rng(count).integers(9, size=count + 1) / 4
    values[1], rows = np.nan, np.arange(count)
    columns = SortedColumns(Table({"x": Column("number", values)}, count + 1), rows)
    for other in rows[1::2], rows[3::2] + 1:  # only the first completes the usual rows
        [(_, _, second)] = columns.in_two(["x"], rows[::2], other)
        np.testing.assert_array_equal(second, np.sort(values[other]))
        np.testing.assert_array_equal(columns.of("x", rows), np.sort(values[rows]))
    ordered = known(columns.of("x", rows))
    assert quartiles(ordered) == pytest.approx(np.nanquantile(values[rows], [0.25, 0.5, 0.75]))
    np.testing.assert_array_equal(commonest(ordered, 9), np.unique(ordered, return_counts=True))
