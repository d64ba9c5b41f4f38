import re
from pathlib import Path

import numpy as np
import pytest
from report import studies

import nestreport as nr
from nestreport import report
from nestreport.inference.methods import _METHODS
from nestreport.record.results import stated
from nestreport.report.references import bibliography
from nestreport.report.template import packaged

DATA = studies.panel(8, 12)
DATA["gappy"] = DATA.z.mask(DATA.index % 17 == 0)


def ridge(formula=None, penalty=(1, 0.1), **keys):
    return {"models": {"m": nr.Ridge(formula, grid={"penalty": penalty}, **keys)}}


def rolling(**keys):
    return {
        "time": "year",
        "outer": nr.RollingOrigin(**{"origins": 3} | keys),
        "inner": nr.RollingOrigin(2),
    }


# Every one differs from the others in a setting that can change the result.
SETTINGS = [
    {},
    {"formula": "y ~ x"},
    {"formula": "log(size) ~ x + z"},
    {"formula": "y ~ x + gappy", "missing": "drop"},
    {"formula": "y ~ x + gappy", "missing": "impute"},
    {"formula": "case ~ x + z"},
    {"formula": "case ~ x + z", "event": 0},
    {"formula": "case ~ x + z", "outer": nr.KFold(3, stratify=False)},
    {"formula": "count ~ x + z"},
    {"formula": "count ~ x + z", "family": "poisson"},
    {"formula": "count ~ x + z", "exposure": "size"},
    {"formula": "count ~ x + z", "family": "tweedie", "power": 1.3},
    {"formula": "count ~ x + z", "family": "tweedie", "power": 1.6},
    {"formula": "Surv(size, case) ~ x + z", "risk_time": 1.4},
    {"formula": "Surv(size, case) ~ x + z", "risk_time": 1.6},
    {"formula": "grade ~ z", "levels": ["low", "mid", "high"], "models": {"m": nr.GLM()}},
    {"formula": "grade ~ z", "levels": ["mid", "low", "high"], "models": {"m": nr.GLM()}},
    {"weights": "size"},
    {"seed": 1},
    {"loss": "mae"},
    {"metrics": ["mae"]},
    {"aggregation": "fold_mean"},
    {"selection": "one_se"},
    {"confidence": 0.9},
    {"outer": nr.KFold(4)},
    {"outer": nr.KFold(3, repeats=2)},
    {"inner": nr.KFold(4)},
    {"outer": nr.Holdout(0.3)},
    {"outer": nr.Holdout(0.4)},
    {"outer": nr.Predefined("site")},
    {"group": "site", "outer": nr.GroupKFold(3)},
    {"group": "year", "outer": nr.GroupKFold(3)},
    {"group": "site", "outer": nr.LeaveOneGroupOut()},
    {"time": "year", "outer": nr.Blocked(3)},
    {"time": "year", "outer": nr.Blocked(3, gap=1)},
    rolling(),
    rolling(origins=4),
    rolling(horizon=2),
    rolling(step=2),
    rolling(gap=1),
    rolling(window=5),
    rolling() | {"lead": 1},
    rolling() | {"group": "site"},
    ridge(penalty=(1, 0.2)),
    ridge(penalty=np.geomspace(1, 0.01, 9)),
    ridge("~ x * z"),
    ridge(unpenalized=["x"]),
    ridge(screen=1),
    ridge(pca=1),
    ridge(penalty=(1, 0.1, 0.01), draws=2),
    {"models": {"m": nr.Lasso(grid={"penalty": [1, 0.1]})}},
    {"models": {"m": nr.ElasticNet(grid={"penalty": [1, 0.1]})}},
    {"models": {"m": nr.ElasticNet(grid={"penalty": [1, 0.1]}, l1_ratio=0.9)}},
    {"models": {"m": nr.GLM()}},
    {"models": {f"m{k}": nr.GLM(f"~ z + I(x^{k})") for k in range(2, 30)}},
    {"benchmarks": {"simple": nr.GLM("~ x")}},
    {"benchmarks": {"simple": nr.GLM("~ z")}},
]


def test_every_setting_changes_the_paragraph_and_none_breaks_its_length():
    seen = {}
    for setting in SETTINGS:
        keys = {"formula": "y ~ x + z", "outer": nr.KFold(3), **ridge(), **setting}
        run = studies.run_of(DATA, **keys)
        text = report.methods(run)
        assert 150 <= len(text.split()) <= 300, setting
        assert not re.search(r"None|\.\.|  | [,.;]|\(\)|[\[\]`]", text + " " + text.results), text
        # The run's id would make any two paragraphs differ.
        wording = text.replace(run.record.run_id, "")
        assert seen.setdefault(wording, setting) is setting, wording


def test_the_paragraph_states_the_design():
    run = studies.grouped()
    text = report.methods(run)
    for fact in (
        "144 rows",
        "12 groups (site)",
        "4 candidates",
        "penalty = 1, 0.1 or 0.01",
        "5-fold cross-validation grouped by site",
        "lowest inner log loss (ties to the first listed)",
        "pooled",
        "95% confidence interval",
        "Seed 0",
        f"nestreport {nr.__version__}",
    ):
        assert fact in text
    performance, choice, *_ = text.results.split("\n\n")
    assert stated(run.record.estimate) in performance
    assert choice.startswith("The final search chose")


@pytest.mark.parametrize("make", [studies.grouped, studies.forecast])
def test_references_are_just_those_cited(make):
    text = report.methods(make())
    both = f"{text} {text.results}"
    cited = set(re.findall(r"[(;] ?([A-Z]\w+)(?: and \w+| et al\.)? (\d{4})(?=[;)])", both))
    assert cited == {re.match(r"(\w+) .*?\((\d{4})\)", line).groups() for line in text.references}
    keys = re.findall(r"^@\w+\{(\w+),", text.bibtex, re.MULTILINE)
    assert set(keys) == {name.lower() + year for name, year in cited}
    assert "hoerl1970" in keys and "tibshirani1996" not in keys


def test_every_key_that_a_method_cites_is_in_the_bibliography():
    keys = {key for _, references in _METHODS.values() for key in references}
    keys |= set(
        re.findall(r'"([a-z]+\d{4})"', packaged("text", "manuscript.j2").read_text("utf-8"))
    )
    assert keys <= set(bibliography())


def test_a_key_from_a_later_version_is_left_uncited():
    run = studies.grouped()
    methods = run.record.interval_methods.items()
    later = {key: one.model_copy(update={"references": ["later2099"]}) for key, one in methods}
    text = report.methods(studies.changed(run, interval_methods=later))
    assert "2099" not in text + text.bibtex


def test_a_metric_aggregated_unlike_the_loss_says_so():
    methods = nr.Study("case ~ x", metrics=["brier", "auc"]).run(DATA).methods()
    assert "Brier score and area under the ROC curve (averaged over folds)" in methods


def test_an_inner_loop_that_tuned_a_benchmark_is_not_denied(tmp_path):
    result = nr.Study("y ~ x", benchmarks={"shrunk": nr.Ridge()}).run(DATA)
    result.report(tmp_path / "report.html")
    assert "the inner loop tuned only benchmarks" in result.methods()
    assert "no inner loop" not in (tmp_path / "report.html").read_text()


def test_a_pair_that_diebold_mariano_cannot_test_is_named(tmp_path):
    example = Path(__file__).parents[2] / "examples/unemployment"
    study = tmp_path / "study.toml"
    study.write_text('forecast_test = "diebold_mariano"\n' + (example / "study.toml").read_text())
    result = nr.Study.from_toml(study).run(example / "data.csv")
    assert [one.method for one in result.record.comparisons][:2] == ["diebold_mariano", "cosine_t"]
    assert "where defined, and otherwise" in result.methods()
    page = result.report(tmp_path / "report.html").read_text()
    assert "test was not defined for Whole procedure − Last value, so" in page
    keys = rolling(origins=6) | {"forecast_test": "diebold_mariano"}
    one_step = nr.Study("y ~ x", group="site", **keys).run(DATA).methods()
    assert "Diebold–Mariano" in one_step and "otherwise" not in one_step


def test_only_a_constant_is_called_a_model_with_no_predictors():
    assert (
        "a model with no predictors"
        in nr.Study("y ~ x", **rolling(), group="site").run(DATA).methods()
    )
    own = {"no_predictors": nr.ARIMA("~ 1", p=1)}
    methods = nr.Study("y ~ x", **rolling(), group="site", benchmarks=own).run(DATA).methods()
    assert "no predictors" not in methods
    assert "ARIMA" in methods


def test_all_features_are_not_reported_as_one():
    tree = {"type": "estimator", "class": "sklearn.tree.DecisionTreeRegressor", "max_depth": 2}
    models = {"tree": tree | {"grid": {"max_features": [1, 1.0]}}}
    run = studies.run_of(studies.panel(), "y ~ x", models=models)
    tables = report.tables(run)
    assert tables["candidates"].grid[0] == "max_features = 1 or 1.0"
    assert tables["grid"].settings.tolist() == ["max_features = 1", "max_features = 1.0"]
    assert not run.record.candidates[0].is_same(run.record.candidates[1])
