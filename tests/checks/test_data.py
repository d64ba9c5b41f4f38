"""The checks that look at the data and the splits."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from checks.studies import expect, simulate
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import nestreport as nr

PLAIN = simulate()
BINARY = simulate(family="binomial")
GROUPED = simulate(layout="grouped")
PANEL = simulate(layout="panel")
NOISE = np.random.default_rng(1).normal(size=2000)


def test_a_proxy_on_another_scale_has_scipys_spearman():
    data = PLAIN.assign(z=np.exp(-3 * (PLAIN.y + 0.1 * NOISE)).round(3))
    rho = abs(spearmanr(data.z, data.y).statistic)
    expect("warning", "proxy", data, "y ~ .", says=f"Spearman correlation of {rho:.3f}")
    expect("passed", "proxy", PLAIN.assign(z=PLAIN.y + 0.4 * NOISE), "y ~ .", says="`z`")


def test_a_tied_proxy_has_scikit_learns_auc():
    data = BINARY.assign(z=(3 * BINARY.y + NOISE).round())
    auc = roc_auc_score(data.y, data.z)
    expect("warning", "proxy", data, "y ~ x1 + z", says=f"`z` has an AUC of {auc:.3f}")
    expect("passed", "proxy", BINARY.assign(z=2 * BINARY.y + NOISE), "y ~ x1 + z")


def test_a_proxy_in_labels_or_in_missingness():
    labels = np.where(BINARY.y, "m", np.where(NOISE > 0, "a", "z"))
    ridge = {"ridge": nr.Ridge(penalty=0.1)}
    expect("warning", "proxy", BINARY.assign(z=labels), "y ~ x1 + z", models=ridge, says="`z`")
    ids = BINARY.assign(z=[f"k{k % 900}" for k in range(2000)])
    expect("passed", "proxy", ids[:300], "y ~ x1 + z", models=ridge)
    for data in (BINARY, PLAIN):
        gapped = data.assign(x2=data.x2.mask(data.y > 0.5))
        expect("warning", "proxy", gapped, missing="impute", says="whether `x2` is missing")
        at_random = data.assign(x2=data.x2.mask(NOISE > 1))
        expect("passed", "proxy", at_random, missing="impute")


def test_a_sample_finds_the_proxy_of_a_rare_event():
    data = simulate(n=40_000).assign(y=np.arange(40_000) % 2000 == 7)
    expect("warning", "proxy", data.assign(x2=data.x2 + 5 * data.y), says="a seeded sample of")
    expect("passed", "proxy", data)


def test_a_proxy_among_many_predictors():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 1500))).add_prefix("x")
    ridge = {"ridge": nr.Ridge(penalty=1)}
    expect("passed", "proxy", data.assign(y=NOISE[:60]), "y ~ .", models=ridge)
    expect("warning", "proxy", data.assign(y=data.x1234**3), "y ~ .", models=ridge, says="`x1234`")


def test_the_responses_own_lag_is_no_proxy():
    expect("passed", "proxy", PANEL.assign(y=PANEL.y + 9 * PANEL.g), "y ~ lag(y, 1) + x1")


def test_hidden_groups_has_the_analysis_of_variance_icc():
    data = PLAIN.assign(code=[f"k{k // 4}" for k in range(2000)], y=PLAIN.y + NOISE[:500].repeat(4))
    by_id = data.groupby("code").y
    between, within = 4 * by_id.mean().var(), by_id.var().mean()
    icc = (between - within) / (between + 3 * within)
    expect("warning", "hidden_groups", data, says="`code` has 500 values in 2,000 rows")
    expect("warning", "hidden_groups", data, says=f"ICC of {icc:.2f}")
    expect("passed", "hidden_groups", data.assign(y=PLAIN.y), says="`code`")
    expect("not_applicable", "hidden_groups", data, group="code")


@pytest.mark.parametrize("name", ["patient_id", "PatientID", "who"])
def test_hidden_pairs_in_a_large_table(name):
    data = simulate(n=30_000)
    data[name] = 10**6 * (np.arange(30_000) % 15_000)
    expect("warning", "hidden_groups", data.assign(y=data.y + np.tile(data.x6[:15_000], 2)))


def test_what_counts_as_a_hidden_group():
    ids = np.arange(2000) // 20
    clustered = PLAIN.assign(y=PLAIN.y + NOISE[ids])
    expect("warning", "hidden_groups", clustered.assign(subject=ids), "y ~ .")
    expect("warning", "hidden_groups", PLAIN.assign(clinic=ids % 4, y=PLAIN.y + ids % 2))
    expect("passed", "hidden_groups", PLAIN.assign(age=(50 + 5 * PLAIN.x1).round()))
    expect("passed", "hidden_groups", clustered.assign(region=ids), "y ~ x1 + factor(region)")
    by_id = clustered.assign(subject=ids, fold=ids % 5)
    expect("passed", "hidden_groups", by_id, outer=nr.Predefined("fold"))
    dated = PLAIN.assign(seen=pd.date_range("2020-01-01", periods=2000))
    expect("warning", "hidden_groups", dated, says="`seen` holds dates, spanning 1,999 days")


def test_duplicates_are_counted_exactly():
    data = PLAIN.assign(fold=np.arange(2000) % 5)
    across, within = data[:30].assign(fold=(data.fold + 1) % 5), data[30:90]
    copied = pd.concat([data, across, within], ignore_index=True)
    expect("warning", "duplicates", copied, outer=nr.Predefined("fold"), says="60 of 2,090")
    expect("passed", "duplicates", PLAIN)
    expect("not_applicable", "duplicates", copied, "y ~ x1")


def test_duplicates_in_a_large_table():
    data = simulate(n=40_000)
    expect("warning", "duplicates", pd.concat([data, data[:400]], ignore_index=True))
    near = data[:4000].assign(x4=0.0)
    expect("passed", "duplicates", pd.concat([data, near], ignore_index=True))


def test_equal_rows_that_chance_or_the_groups_explain():
    coarse = BINARY.assign(x1=(10 * BINARY.x1).round(), x2=(10 * BINARY.x2).round())
    expect("passed", "duplicates", coarse, "y ~ x1 + x2", says="chance would give")
    expect("passed", "duplicates", pd.concat([GROUPED, GROUPED]), says="0 of 4,000")


def test_rows_lost():
    def without(data, lost):
        return data.assign(y=data.y.mask(lost))

    expect("warning", "rows_lost", without(PLAIN, PLAIN.index < 101), says="no response: 101")
    expect("passed", "rows_lost", without(PLAIN, PLAIN.index < 100), says="100 of 2,000")
    expect("warning", "rows_lost", without(GROUPED, GROUPED.index < 12), says="0 lost 12 of its 20")
    expect("passed", "rows_lost", PANEL, "y ~ lag(y, 4)", says="Without the 200")
    expect("warning", "rows_lost", PANEL[NOISE < 1.2], "y ~ lag(y, 1)")


@pytest.mark.parametrize(("column", "code"), [("x2", -99), ("x2", 999), ("y", 9999)])
def test_a_disguised_missing_code(column, code):
    data = PLAIN.assign(**{column: PLAIN[column].mask(PLAIN.index % 100 == 0, code)})
    expect("warning", "disguised_missing", data, says=f"{abs(code)} in 20 rows")


def test_ordinary_values_are_no_disguise():
    expect("passed", "disguised_missing", PLAIN.assign(x2=18 + np.arange(2000) % 82))
    expect("passed", "disguised_missing", GROUPED.assign(x2=NOISE[GROUPED.g]))
    expect(
        "passed", "disguised_missing", GROUPED.assign(x2=(NOISE > 0) * GROUPED.x2 * (GROUPED.g > 0))
    )
    stuck = GROUPED.assign(x2=GROUPED.x2.mask(GROUPED.g == 7, 0))
    expect("warning", "disguised_missing", stuck, says="all 20 rows of `g` 7")


@pytest.mark.parametrize(
    ("status", "times"),
    [
        *(
            ("passed", pd.date_range("2019-01-01", periods=40, freq=freq))
            for freq in ("h", "D", "B", "W", "MS", "ME", "BME", "QS", "YE")
        ),
        ("passed", pd.bdate_range("2019-01-01", periods=41).delete(12)),
        ("passed", (2001 + np.arange(40) / 12).round(2)),
        ("passed", pd.period_range("2019-01", periods=40, freq="M").strftime("%Y%m").astype(int)),
        ("warning", pd.date_range("2019-01-01", periods=41, freq="MS").delete(12)),
        ("warning", pd.date_range("2019-01-01", periods=41).delete(12)),
        ("warning", np.arange(40) ** 2),
        ("not_applicable", pd.CategoricalIndex([f"wave {k:02}" for k in range(40)], ordered=True)),
    ],
)
def test_irregular_time(status, times):
    data = PANEL[:200].assign(t=times[PANEL.t[:200].to_numpy()])
    expect(status, "irregular_time", data, outer=nr.RollingOrigin(3), says="40 periods")


def test_formula():
    expect("warning", "formula", PLAIN, "y ~ x1^2", says="I(x1^2)")
    expect("passed", "formula", PLAIN, "y ~ I(x1^2) + (x2 + x3)^2")


def test_few_events():
    def with_events(count):
        return PLAIN.assign(y=1 * (PLAIN.index < count))

    expect("warning", "few_events", with_events(99), says="99 events")
    expect("warning", "few_events", with_events(1901), says="99 non-events")
    per_slope = partial(expect, data=with_events(100), sample_size="per_parameter")
    per_slope("passed", "few_events", says="20.0 for each of the 4")
    per_slope("warning", "few_events", formula="y ~ ns(x1, 9)", says="8.9 for each of the 9")
    expect("passed", "few_events", with_events(100), "y ~ ns(x1, 9)")  # left to `sample_size`
    ridge = {"ridge": nr.Ridge(penalty=1)}
    per_slope("passed", "few_events", formula="y ~ ns(x1, 9)", models=ridge)
    expect(
        "warning", "few_events", with_events(100), loss="auc", outer=nr.KFold(20), says="as 5 in"
    )
    trials = PLAIN[:50].assign(s=3, f=np.arange(50) + 7)
    expect("passed", "few_events", trials, "cbind(s, f) ~ x1", says="150 events")


def test_every_class_but_one_has_its_own_slopes():
    data = PLAIN[:300].assign(y=np.array(["a", "b", "c"])[np.arange(300) % 3])
    expect("passed", "few_events", data, says="10.0 for each of the 8")
    expect("passed", "few_events", data, levels=["a", "b", "c"], says="40.0 for each of the 4")


def test_the_widest_grid_point_is_found_wherever_it_is_listed():
    data = PLAIN.assign(y=1 * (PLAIN.index < 100))
    for formula, grid in [
        ("~ ns(x1, {a})", {"a": [1, 9, 2]}),
        ("~ ns(x1, {a}) + ns(x2, {b})", {"a": [1, 5], "b": [4, 1]}),
    ]:
        keys = {"models": {"wide": nr.GLM(formula, grid=grid)}, "sample_size": "per_parameter"}
        expect("warning", "few_events", data, **keys, says="8.9 for each of the 9")


def test_only_the_intercepts_that_are_fitted_count_as_parameters():
    full = "(x1 + x2 + x3 + x4 + x5 + x6)^2"
    models = {"line": nr.GLM("~ x1"), "full": nr.GLM(f"~ 0 + {full}")}
    expect("warning", "short_inner", PLAIN[:30], models=models, says="21 parameters of `full`")
    data = PLAIN[:30].assign(y=np.array(["a", "b", "c"])[np.arange(30) % 3])
    models = {"line": nr.GLM("~ x1"), "full": nr.GLM(f"~ {full}")}
    expect("warning", "short_inner", data, models=models, says="44 parameters of `full`")


def test_few_groups():
    expect("passed", "few_groups", GROUPED[:600], says="30 groups")
    expect("warning", "few_groups", GROUPED[:580], says="29 groups")
    expect("warning", "few_groups", GROUPED.assign(g=GROUPED.g.clip(0, 40)), says="60% of the rows")
    expect("not_applicable", "few_groups", PANEL[:200])


def test_short_inner():
    tuned = {"models": {"ridge": nr.Ridge(grid={"penalty": [1, 0.1]})}}
    expect("passed", "short_inner", PLAIN, **tuned, says="1,280 rows")
    expect("passed", "short_inner", PLAIN[:101], inner=nr.KFold(2), **tuned)
    expect("warning", "short_inner", PLAIN, inner=nr.Holdout(0.6), **tuned, says="40%")
    early = PANEL[PANEL.t < 5]
    expect("warning", "short_inner", early, **tuned, says="in 2 periods")
    models = {"line": nr.GLM(), "full": nr.GLM("~ (x1 + x2 + x3 + x4 + x5 + x6)^2")}
    expect("warning", "short_inner", PLAIN[:30], models=models, says="22 parameters of `full`")
