"""Any isolated extreme value is noticed, and ordinary shapes of data are not."""

import numpy as np
import pandas as pd
import pytest

import nestreport as nr

DRAW, N = np.random.default_rng(0), 300
LEVEL, LIKERT = DRAW.uniform(0.5, 9, N).round(1), DRAW.integers(1, 6, N)


def finding(x):
    frame = pd.DataFrame({"x": x, "y": np.sin(np.arange(N))})
    return nr.Study("y ~ x").run(frame).checks.set_index("code").loc["disguised_missing"]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (LEVEL, [-200] * 9),
        (LEVEL, [-1] * 9),
        (LEVEL - 5, [-327.68, 555] * 4),
        (LEVEL + 100, [0] * 3),
        (LEVEL, [9999]),
        (LIKERT, [9] * 5),
        (LIKERT, [-8, -9, 97, 98] * 2),
    ],
)
def test_an_isolated_code(values, codes):
    found = finding(np.r_[codes, values[len(codes) :]])
    assert found.status == "warning"
    for code in sorted(set(codes))[:4]:
        assert f"is {code} in {codes.count(code)} row".replace("-", "−") in found.evidence


@pytest.mark.parametrize(
    "values",
    [
        LIKERT - 2,
        10.0 ** (LIKERT - 1),
        2 ** (LIKERT % 4),
        DRAW.poisson(1, N),
        DRAW.lognormal(3, 1.5, N).round(),
        (LEVEL > 6) * LEVEL * DRAW.lognormal(3, 1, N),
        np.r_[40, LEVEL[1:]],
    ],
)
def test_scales_doses_counts_and_long_tails_are_no_codes(values):
    assert finding(values).status == "passed"
