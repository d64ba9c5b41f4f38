import numpy as np
import pandas as pd
import pytest

import nestreport as nr

DATA = pd.DataFrame({"x": np.linspace(1, 9, 60), "z": np.cos(range(60)), "y": np.sin(range(60))})


def candidates(model, data=DATA, **keys):
    record = nr.Study("y ~ x + z", models={"m": model}, **keys).run(data).record
    return [tuple(one.params.values()) for one in record.candidates]


def test_the_first_axis_is_slowest_and_penalties_run_largest_first():
    model = nr.Ridge("~ poly(x, {k})", grid={"k": [2, 1], "penalty": np.array([0.1, 10])})
    assert candidates(model) == [(2, 10), (2, 0.1), (1, 10), (1, 0.1)]


def test_random_search_depends_on_the_seed_and_not_on_the_data():
    model = nr.Ridge(
        "~ poly(x, {k})", grid={"k": [1, 2], "penalty": {"log_uniform": [1e-3, 1e3]}}, draws=40
    )
    drawn = candidates(model)
    assert len(set(drawn)) == 40
    assert drawn == sorted(drawn, key=lambda point: (point[0], -point[1]))
    assert 10 <= sum(penalty < 1 for _, penalty in drawn) <= 30
    assert drawn == candidates(model, DATA[:40].assign(y=DATA.x))
    assert drawn != candidates(model, seed=1)


def test_random_search_over_lists_never_repeats_a_point():
    grid = {"l1_ratio": [0.2, 0.5, 0.9], "penalty": [1, 0.1]}
    assert len(set(candidates(nr.ElasticNet(grid=grid, draws=5)))) == 5
    assert len(candidates(nr.ElasticNet(grid=grid, draws=50))) == 6


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nr.GLM("~ ns(x, {df})"), "no values for it"),
        (nr.Ridge(grid={"penality": [1]}), "Did you mean `penalty`"),
        (nr.Ridge("~ I(x^{penalty})", grid={"penalty": [1]}), "Rename the placeholder"),
        (nr.Ridge(penalty=1.0, grid={"penalty": [1, 2]}), "both directly and in its grid"),
        (nr.Ridge(grid={"penalty": [1, -2]}), "`penalty` should be greater than or equal to 0"),
        (nr.Ridge(grid={"penalty": {"log_uniform": [1, 2]}}), "needs `draws`"),
        (nr.GLM("log(y) ~ x"), "Give only the right side"),
        (
            nr.GLM("~ I({a} * x + {b} * z^{c})", grid=dict.fromkeys("abc", range(1000))),
            "1,000,000,000 grid points, past the limit",
        ),
    ],
)
def test_faulty_grids_are_refused(model, message):
    with pytest.raises(nr.NestreportError, match=message):
        candidates(model)
