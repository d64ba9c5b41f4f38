"""Every family and kind of model gets a whole report."""

import re

import pytest
from report import studies
from sklearn.metrics import median_absolute_error
from sklearn.tree import DecisionTreeRegressor

import nestreport as nr
from nestreport import report
from nestreport.report.writers.latex import is_safe


def kinds():
    lasso = {"plain": nr.GLM(), "lasso": nr.Lasso()}
    draws = {"penalty": {"log_uniform": [0.001, 1.0]}, "l1_ratio": [0.1, 0.5, 0.9]}
    trees = {"max_depth": [None, 2], "criterion": ["squared_error", "absolute_error"]}
    series = {"arima": nr.ARIMA(grid={"p": [0, 1], "d": [0, 1]}), "ets": nr.ETS()}
    return {
        "cox": {"formula": "Surv(size, case) ~ x + z", "risk_time": 1.5, "models": lasso},
        "multinomial": {"formula": "grade ~ x + z", "subgroups": ["sex"]},
        "ordinal": {"formula": "grade ~ x + z", "levels": ["low", "mid", "high"]},
        "negative_binomial": {"formula": "count ~ x", "family": "negative_binomial"},
        "tweedie": {"formula": "count ~ x", "family": "tweedie", "power": 1.5, "weights": "size"},
        "trials": {"formula": "cbind(case, count) ~ x", "loss": "auc", "models": lasso},
        "mixed": {"group": "site", "time": "year", "models": {"m": nr.Mixed("~ x + (1 | site)")}},
        "series": {
            "formula": "y ~ 1",
            "time": "year",
            "models": series,
            "outer": nr.RollingOrigin(6),
            "inner": nr.RollingOrigin(2),
        },
        "random_search": {
            "models": {"net": nr.ElasticNet(grid=draws, draws=12, screen=1)},
            "selection": "one_se",
        },
        "estimator": {"models": {"tree": nr.Estimator(DecisionTreeRegressor(), grid=trees)}},
        "own_measure": {"loss": nr.Metric(median_absolute_error, higher_is_better=False)},
        "holdout": {"outer": nr.Holdout(), "models": lasso},
        "blocked": {"time": "year", "group": "site", "outer": nr.Blocked(3, gap=1)},
    }


def run_of(kind):
    data = studies.panel(1, 50) if kind == "series" else studies.panel()
    return studies.run_of(data, **{"formula": "y ~ x + z", **kinds()[kind]})


@pytest.mark.slow
@pytest.mark.parametrize("kind", kinds())
def test_a_report_is_written(kind, tmp_path, recwarn):
    run = run_of(kind)
    recwarn.clear()
    text = studies.html_text(report.write_report(run, tmp_path / "r.html", template="clinical"))
    assert not re.search(r"\bnan\b|(?<!= )\bNone\b(?! of|:)|\.\.|\\frac", text)
    assert not recwarn.list
    assert 150 <= len(report.methods(run).split()) <= 300
    assert all(is_safe(info.equation) for info in run.record.measure_info.values())
    assert report.tables(run)["measures"].value[0] == run.record.estimate.value
