"""Expected positions are written by hand; the rules are then tried on seeded random layouts."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.linear_model import Ridge

import nestreport as nr
from nestreport.splits.stream import Stream


def table(periods, groups=1, **columns):
    rows = np.arange(periods * groups)
    return pd.DataFrame(
        {"t": rows // groups, "g": rows % groups, "x": np.sin(rows), "y": np.cos(rows * 3)}
        | columns
    )


def plan(data, **keys):
    return nr.Study("y ~ x", models={"m": nr.Ridge(grid={"penalty": [1, 2]})}, **keys).plan(data)


def outer(data, **keys):
    splits = nr.Study("y ~ x", **keys).plan(data).splits()
    return [(train.tolist(), test.tolist()) for train, test in splits]


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        (nr.RollingOrigin(2), [([0, 1, 2, 3, 4, 5], [6]), ([0, 1, 2, 3, 4, 5, 6], [7])]),
        (nr.RollingOrigin(2, horizon=2, gap=1), [([0, 1, 2], [4, 5]), ([0, 1, 2, 3, 4], [6, 7])]),
        (nr.RollingOrigin(2, horizon=2, step=1, window=2), [([3, 4], [5, 6]), ([4, 5], [6, 7])]),
        (nr.RollingOrigin(2, step=3, window=5), [([0, 1, 2, 3], [4]), ([2, 3, 4, 5, 6], [7])]),
        (nr.RollingOrigin(window=1), [([4], [5]), ([5], [6]), ([6], [7])]),
        (nr.Blocked(2, gap=1), [([5, 6, 7], [0, 1, 2, 3]), ([0, 1, 2], [4, 5, 6, 7])]),
        (nr.Holdout(0.25), [([0, 1, 2, 3, 4, 5], [6, 7])]),
    ],
)
def test_time_schemes(scheme, expected):
    assert outer(table(8), time="t", outer=scheme) == expected


def test_a_period_without_usable_rows_still_counts_and_its_block_is_reported():
    data = table(8).assign(y=lambda d: d.y.mask(d.t == 6))
    study = nr.Study("y ~ x", time="t", outer=nr.RollingOrigin(3, gap=1, window=3))
    assert [(a.tolist(), b.tolist()) for a, b in study.plan(data).splits()] == [
        ([1, 2, 3], [5]),
        ([3, 4, 5], [7]),
    ]
    assert "less 1 test block with no usable rows" in study.run(data).record.protocol.outer.phrase


def test_labels_are_held_out_in_sorted_order():
    data = table(6, g=["b", "A", "c", "b", "A", "c"], fold=[10, 9, 10, 9, 2, 2])
    assert [test for _, test in outer(data, group="g", outer=nr.LeaveOneGroupOut())] == [
        [1, 4],
        [0, 3],
        [2, 5],
    ]
    assert [test for _, test in outer(data, outer=nr.Predefined("fold"))] == [
        [4, 5],
        [1, 3],
        [0, 2],
    ]


@pytest.mark.parametrize(("groups", "inner_splits"), [(4, 3), (13, 12), (14, 5)])
def test_the_default_inner_scheme_under_leave_one_group_out(groups, inner_splits):
    folds = plan(table(3, groups), group="g", outer=nr.LeaveOneGroupOut()).folds
    assert set(folds.inner_splits) == {inner_splits}


def test_the_default_inner_scheme_has_one_repeat_and_default_origins():
    assert set(plan(table(30), outer=nr.KFold(3, repeats=2)).folds.inner_splits) == {3}
    assert plan(table(14), time="t", outer=nr.RollingOrigin(2)).folds.inner_splits.tolist() == [
        4,
        5,
    ]


def test_a_hundred_rows_in_five_by_four_folds():
    made = plan(table(100), outer=nr.KFold(5), inner=nr.KFold(4))
    assert set(zip(made.folds.n_train, made.folds.n_test, strict=True)) == {(80, 20)}
    assert made.inner_folds(0).n_test.tolist() == [20] * 4


def test_five_by_five_folds_and_fifty_candidates():
    study = nr.Study("y ~ x", models={"m": nr.Ridge(grid={"penalty": range(1, 51)})})
    fits = study.plan(table(100)).fits
    assert (fits.inner, fits.outer, fits.final_inner, fits.final) == (1250, 5, 250, 1)


def test_the_stream_is_splitmix64_from_the_names_hash():
    def splitmix(state):
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        return state ^ state >> 31

    assert splitmix(0) == 0xE220A8397B1DCDAF
    assert Stream("abc").uniform(1)[0] == (splitmix(0xBA7816BF8F01CFEA) >> 11) / 2**53


def test_a_seeds_folds_never_change():
    """Stored runs verify only while these hold."""
    assert [test for _, test in outer(table(9), outer=nr.KFold(3), seed=1)] == [
        [1, 4, 7],
        [0, 2, 3],
        [5, 6, 8],
    ]
    assert [test for _, test in outer(table(1, 6), group="g", outer=nr.GroupKFold(3), seed=1)] == [
        [4, 5],
        [0, 2],
        [1, 3],
    ]


def random_panel(seed):
    random = np.random.default_rng(seed)
    data = table(int(random.integers(14, 20)), int(random.integers(12, 20)))
    data = data.sample(frac=random.uniform(0.6, 1), random_state=seed).reset_index(drop=True)
    return data.assign(y=(random.random(len(data)) < 0.3).astype(int))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("scheme", "roles"),
    [
        (nr.KFold(4, repeats=2), {}),
        (nr.Holdout(0.3), {}),
        (nr.GroupKFold(3, repeats=2), {"group": "g"}),
        (nr.GroupKFold(4, stratify=False), {"group": "g"}),
        (nr.Holdout(0.3), {"group": "g"}),
        (nr.LeaveOneGroupOut(), {"group": "g"}),
        (nr.RollingOrigin(2, horizon=2, gap=1, window=9), {"time": "t"}),
        (nr.RollingOrigin(2, group_folds=2), {"time": "t", "group": "g"}),
    ],
)
def test_splits_keep_their_rules(scheme, roles, seed):
    data = random_panel(seed)
    made = plan(data, outer=scheme, seed=seed, **roles)
    loops = [(data.index, made.splits())] + [
        (train, made.splits(k)) for k, (train, _) in enumerate(made.splits())
    ]
    for parent, splits in loops:
        for train, test in splits:
            assert set(train).isdisjoint(test)
            assert {*train, *test} <= set(parent)
            assert "group" not in roles or set(data.g[train]).isdisjoint(data.g[test])
            assert "time" not in roles or data.t[test].min() - data.t[train].max() > scheme.gap
        if "time" not in roles and len(splits) > 1:
            tested = np.bincount(np.concatenate([test for _, test in splits]), minlength=len(data))
            assert len(set(tested[parent])) == 1


@pytest.mark.parametrize("seed", range(8))
def test_folds_are_balanced_and_stratified_and_repeats_differ(seed):
    data = random_panel(seed)
    folds = plan(data, outer=nr.KFold(4), seed=seed).folds
    assert np.ptp(folds.n_test) <= 1
    assert np.ptp(folds.test_events) <= 1

    sizes = np.arange(1, 41)
    data = table(sizes.sum(), g=np.repeat(sizes, sizes), y=np.repeat(sizes % 4 == 0, sizes))
    folds = plan(data.assign(y=data.x), group="g", outer=nr.GroupKFold(2), seed=seed).folds
    assert np.ptp(folds.n_test) <= 5
    made = plan(data, group="g", outer=nr.GroupKFold(5, repeats=3), seed=seed)
    assert made.folds.test_events.min() >= 28  # of 220, in groups of 4 to 40
    assert len({tuple(test) for _, test in made.splits()}) >= 14


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"group": "g", "outer": nr.GroupKFold(5)}, "outer scheme has 5 folds but only 3 groups"),
        ({"group": "g", "outer": nr.GroupKFold(3)}, "inner scheme.* 3 folds but only 2 groups"),
        ({"outer": nr.GroupKFold()}, "needs `group`"),
        ({"outer": nr.RollingOrigin()}, "needs `time`"),
        ({"outer": nr.KFold(31)}, "only 30 rows"),
        ({"time": "t", "outer": nr.RollingOrigin(10)}, "needs at least 11 periods.* but has 10"),
        ({"time": "t", "inner": nr.RollingOrigin(6)}, "inner scheme.* at least 7 periods.* has 6"),
        ({"time": "t", "outer": nr.Blocked(2, gap=5)}, "no usable rows"),
        ({"outer": nr.KFold(repeats=10**9)}, "past the limit"),
        ({"inner": nr.Holdout(), "selection": "one_se"}, "at least two inner folds"),
        ({"outer": nr.Predefined("fould")}, "which the data lack"),
    ],
)
def test_impossible_splits_are_refused(keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        plan(table(10, 3), **keys)


def test_our_schemes_serve_as_cv():
    data = table(10, 4)
    for scheme, groups in [
        (nr.KFold(3), None),
        (nr.GroupKFold(2), data.g),
        (nr.RollingOrigin(3), data.t),
    ]:
        search = model_selection.GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=scheme)
        search.fit(data[["x"]], data.y, groups=groups)
        keys = {} if groups is None else {"group": "g"} if groups.name == "g" else {"time": "t"}
        ours = [(a.tolist(), b.tolist()) for a, b in scheme.split(data, data.y, groups)]
        assert ours == outer(data, outer=scheme, **keys)
        assert search.n_splits_ == len(ours)


def test_a_scikit_learn_splitter_is_used_seeded_checked_and_named():
    data = table(10, 4).sample(frac=1, random_state=0).reset_index(drop=True)
    splitter = model_selection.GroupKFold(2)
    expected = [(a.tolist(), b.tolist()) for a, b in splitter.split(data, groups=data.g)]
    assert outer(data, group="g", outer=splitter) == expected
    shuffled = model_selection.KFold(3, shuffle=True)
    assert (
        outer(data, outer=shuffled)
        == outer(data, outer=shuffled)
        != outer(data, outer=shuffled, seed=1)
    )
    with pytest.raises(nr.NestreportError, match="scheme_mismatch"):
        outer(data, group="g", outer=shuffled)
    with pytest.raises(nr.NestreportError, match="uses a row twice"):
        outer(
            data,
            outer=type("Leaky", (), {"get_n_splits": None, "split": lambda *_: [([0, 1], [1])]})(),
        )
    record = nr.Study("y ~ x", time="t", outer=model_selection.TimeSeriesSplit(4)).run(data).record
    assert record.protocol.generalises_to == "later periods"
    assert "TimeSeriesSplit" in record.custom_code[0]


def test_a_repeated_splitters_folds_are_numbered_within_their_repeats():
    splitter = model_selection.RepeatedKFold(n_splits=3, n_repeats=2)
    splits = plan(table(30), outer=splitter)._plan.splits
    assert [(one.repeat, one.fold, one.known_until) for one in splits] == [
        (repeat, fold, None) for repeat in range(2) for fold in range(3)
    ]


def test_years_of_daily_origins_share_their_rows_and_their_fits():
    made = plan(table(450), time="t")._plan
    assert sum(map(len, made.searches)) > 15_000
    assert len(made.inner_splits) == 250  # test periods 200 to 449
    assert len({id(split.train) for search in made.searches for split in search}) == 250
