import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from verify.kinds import KINDS, command, each_kind, forward, panel, project, tuned

import nestreport as nr
from nestreport.checks import design
from nestreport.formula import Designer
from nestreport.models.base import Fit
from nestreport.models.last_value import LastValueFit
from nestreport.models.linear import LinearLearner
from nestreport.splits.panel import Panel


def failure(study):
    audit = study.audit(panel(), folds=2)
    assert not audit.passed
    return " ".join(audit.findings)


def leak(monkeypatch, peek):
    """Add a little of `peek(features)` to the predictions of every linear model."""
    honest = LinearLearner.fit

    class Leaky(Fit):
        def __init__(self, fit):
            self.fit = fit

        def predict(self, features):
            return self.fit.predict(features) + 1e-4 * peek(features)

        def state(self):
            return self.fit.state()

    monkeypatch.setattr(LinearLearner, "fit", lambda *given: Leaky(honest(*given)))


@each_kind
def test_honest_models_raise_no_alarm(kind):
    audit = KINDS[kind]().audit(panel(), folds=2)
    assert audit.passed, audit
    assert "computed before the study" in audit.blind_spots


@pytest.mark.parametrize(
    "keys",
    [
        {"outer": nr.RollingOrigin(2, horizon=2, gap=1, window=5)},
        {"outer": nr.RollingOrigin(2, group_folds=2)},
        {"outer": nr.RollingOrigin(2, horizon=4, gap=1), "lead": 2},
        {"outer": nr.Blocked(3, gap=1), "lead": 1},
    ],
)
def test_gaps_windows_and_leads_raise_no_alarm(keys):
    models = {"plain": nr.GLM(), "naive": nr.LastValue(), "curve": nr.GLM("~ ns(x, 2)")}
    rivals = {"naive": models.pop("naive")} if isinstance(keys["outer"], nr.Blocked) else {}
    data = panel().assign(x=lambda data: data["x"].mask(data.index % 9 == 0))
    audit = forward(models=models, benchmarks=rivals, missing="impute", **keys).audit(data)
    assert audit.passed, audit


def test_a_model_that_reads_its_test_responses(monkeypatch):
    leak(monkeypatch, lambda features: features.sample.outcomes.observed[features.rows])
    assert "responses changed the predictions of `plain`" in failure(tuned())


@pytest.mark.parametrize("kind", ["grouped", "binary"])
def test_a_model_that_uses_the_mean_of_all_responses(monkeypatch, kind):
    leak(monkeypatch, lambda features: features.sample.outcomes.observed.mean())
    assert "responses changed the inner scores of `plain` and `ridge`" in failure(KINDS[kind]())


def test_a_model_that_reads_a_response_in_the_gap(monkeypatch):
    leak(monkeypatch, lambda features: features.sample.table["y"].values[features.rows - 1])
    assert "held-out responses" in failure(forward(outer=nr.RollingOrigin(2, gap=1)))


def test_knots_learned_on_all_rows(monkeypatch):
    learn = Designer.learn
    monkeypatch.setattr(
        Designer, "learn", lambda self, terms, _, **keys: learn(self, terms, np.arange(128), **keys)
    )
    assert "predictors of other held-out rows" in failure(nr.Study("y ~ ns(x, 3)"))


def test_a_last_value_that_looks_one_period_too_far(monkeypatch):
    predict = LastValueFit.predict

    def early(self, features):
        return predict(LastValueFit(self.seasons, self.lead - 1), features)

    monkeypatch.setattr(LastValueFit, "predict", early)
    study = forward(lead=2, outer=nr.RollingOrigin(2, horizon=3, gap=1))
    assert "predictions of `last_value`" in failure(study)


class Crooked(RegressorMixin, BaseEstimator):
    memory = {}

    def __init__(self, trick="none"):
        self.trick = trick

    def fit(self, x, y):
        for row, response in zip(x, y, strict=True):
            if self.trick == "latest" or (self.trick == "first" and tuple(row) not in self.memory):
                self.memory[tuple(row)] = response
        self.mean_ = y.mean()
        return self

    def predict(self, x):
        if self.trick == "batch":
            return x[:, 0] - x[:, 0].mean()
        if self.trick == "random":
            return np.random.default_rng().normal(size=len(x))
        return np.array([self.memory.get(tuple(row), self.mean_) for row in x])


@pytest.mark.parametrize(
    ("trick", "said"),
    [
        ("latest", "remembers earlier fits"),
        ("first", "remembers earlier fits"),
        ("batch", "predictors of other held-out rows"),
        ("random", "fitting the same data again"),
    ],
)
def test_leaky_estimators(trick, said):
    Crooked.memory.clear()
    study = tuned(models={"crooked": nr.Estimator(Crooked(trick), standardize=False)})
    study.run(panel())  # as in a notebook, where the memory is already full
    assert said in failure(study)


class Hoarding(RegressorMixin, BaseEstimator):
    kept = {}

    def __init__(self, what="nothing"):
        self.what = what

    def fit(self, x, y):
        self.slopes_ = np.linalg.lstsq(x, y, rcond=None)[0]
        if self.what == "fits":
            self.slopes_ = self.kept.setdefault(x.shape, self.slopes_)
        if self.what == "responses":
            self.kept.update(dict.fromkeys(y))
            self.slopes_ += np.mean(list(self.kept))
        return self

    def predict(self, x):
        return x @ self.slopes_


@pytest.mark.parametrize(
    ("what", "passed", "doubted"),
    [("nothing", True, False), ("fits", True, True), ("responses", False, False)],
)
def test_an_untuned_estimator_that_keeps_fits_or_responses(what, passed, doubted):
    Hoarding.kept.clear()
    found = tuned(models={"own": nr.Estimator(Hoarding(what))}).audit(panel())
    assert (found.passed, "cannot tell which" in found.findings[-1]) == (passed, doubted)


def test_a_function_that_remembers_the_whole_column():
    centre = [0.0]

    def centred(x):
        centre[0] = x.mean() if len(x) == 128 else centre[0]
        return np.abs(x - centre[0])

    study = nr.Study("y ~ centred(x)", functions={"centred": centred})
    assert "predictors of other held-out rows" in failure(study)


def test_lags_from_the_wrong_period(monkeypatch):
    earlier = Panel.earlier
    monkeypatch.setattr(Panel, "earlier", lambda self, periods: earlier(self, periods - 1))
    assert "is not the value of `y` 2 periods earlier" in failure(KINDS["lags"]())


def test_lags_too_short_for_the_horizon(monkeypatch):
    monkeypatch.setattr(design, "check_timing", lambda *_: None)
    study = forward("y ~ lag(y, 1)", outer=nr.RollingOrigin(2, horizon=2))
    assert "`lag(y, 1)` would not yet be known" in failure(study)


def test_the_commands(tmp_path, monkeypatch, capsys):
    study, run = project(tmp_path), tmp_path / "run"
    assert command("audit", study) == 0
    assert command("run", study, "--out", run, "--audit", "--no-report") == 0
    assert command("run", study, "--out", run, "--no-report") == 0
    assert nr.load(run).record.audit.passed
    assert nr.verify(run, tmp_path / "data.csv")
    leak(monkeypatch, lambda features: features.sample.outcomes.observed[features.rows])
    assert command("audit", study) == 1
    assert command("run", study, "--out", run, "--audit", "--no-report", "--overwrite") == 1
    assert not nr.load(run).record.audit.passed and "FAILED" in capsys.readouterr().out
