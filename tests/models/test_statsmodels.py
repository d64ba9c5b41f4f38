"""statsmodels' models as candidates, against statsmodels used directly on its own data sets."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.linear_model import Ridge
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

import nestreport as nr

links, families = sm.families.links, sm.families
STAR = sm.datasets.star98.load_pandas().data[:150]
DATA = STAR[["NABOVE", "NBELOW"]].assign(
    a=STAR.LOWINC,
    b=STAR.PTRATIO,
    n=STAR.NABOVE + STAR.NBELOW,
    y=STAR.NABOVE / (STAR.NABOVE + STAR.NBELOW),
    g=np.arange(150) // 5,
    half=np.arange(150) // 75,
    w=1 + np.arange(150) % 3,
)
DATA = DATA.assign(
    poor=DATA.a > 40, good=(DATA.y > 0.45).astype(int), grade=np.digitize(DATA.y, [0.35, 0.55])
)


def study(model, response="y", right="a + b", **keys):
    keys = {"outer": nr.Predefined("half")} | keys
    return nr.Study(f"{response} ~ {right}", models={"m": model}, **keys)


def coefficients(result):
    return {one.name: one.value for one in result.record.final.coefficients}


CASES = {
    "rlm": (
        study(nr.Statsmodels(sm.RLM, M=sm.robust.norms.TukeyBiweight(c=4))),
        lambda d: smf.rlm("y ~ a + b", d, M=sm.robust.norms.TukeyBiweight(c=4)).fit(maxiter=500),
    ),
    "probit": (
        study(nr.Statsmodels(sm.Probit), "good"),
        lambda d: smf.probit("good ~ a + b", d).fit(disp=False),
    ),
    "cloglog": (
        study(
            nr.Statsmodels(sm.GLM, family=families.Binomial(links.CLogLog())), "good", weights="w"
        ),
        lambda d: smf.glm(
            "good ~ a + b", d, family=families.Binomial(links.CLogLog()), var_weights=d.w
        ).fit(),
    ),
    "trials": (
        study(
            nr.Statsmodels(sm.GLM, family={"class": "Binomial", "link": "Probit"}),
            "cbind(NABOVE, NBELOW)",
        ),
        lambda d: smf.glm(
            "NABOVE + NBELOW ~ a + b", d, family=families.Binomial(links.Probit())
        ).fit(),
    ),
    "gee": (
        study(
            nr.Statsmodels(sm.GEE, cov_struct=sm.cov_struct.Exchangeable()),
            "NABOVE",
            group="g",
            exposure="n",
        ),
        lambda d: smf.gee(
            "NABOVE ~ a + b",
            "g",
            d,
            family=families.Poisson(),
            cov_struct=sm.cov_struct.Exchangeable(),
            offset=np.log(d.n),
        ).fit(),
    ),
    "beta": (
        study(nr.Statsmodels(BetaModel)),
        lambda d: BetaModel.from_formula("y ~ a + b", d).fit(),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_predicts_as_statsmodels_does_and_is_stored_as_plain_data(name, tmp_path):
    declared, fit = CASES[name]
    result = declared.run(DATA)

    def predict(training, new):
        return np.asarray(fit(training).predict(new) * (new.n if name == "gee" else 1))

    found = result.predictions.sort_values("row").predicted
    assert_allclose(found[75:], predict(DATA[:75], DATA[75:]), rtol=1e-4)
    assert result.record.custom_code == []
    assert result.record.versions["statsmodels"] == sm.__version__
    result.save(tmp_path / "run")
    assert_allclose(nr.load(tmp_path / "run").predict(DATA), predict(DATA, DATA), rtol=1e-4)
    final = result.final_model(DATA)
    assert list(final.params.index[:3]) == ["(Intercept)", "a", "b"]
    assert_allclose(final.predict(), result.predict(DATA), rtol=1e-10)
    assert "(Intercept)" in str(final.summary())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rlm", "gee", "beta"])
def test_verifies_passes_the_audit_and_is_described(name, tmp_path):
    declared = CASES[name][0]
    result = declared.run(DATA, out=tmp_path / "run")
    assert nr.verify(tmp_path / "run", data=DATA).status == "verified"
    assert declared.audit(DATA).passed
    assert declared.models["m"].class_name in result.record.model_info["m"].details


@pytest.mark.slow
def test_a_stopped_run_resumes(tmp_path, monkeypatch, capsys):
    models = {
        "rlm": nr.Statsmodels(sm.RLM, grid=[{"M": ["HuberT", "Hampel"]}, {"maxiter": [2]}]),
        "raw": nr.Estimator(Ridge(), raw_columns=True),
    }
    declared = nr.Study("y ~ a + b", models=models, outer=nr.KFold(2), inner=nr.KFold(2))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("nestreport.evaluation.run.fit_final", lambda *_: 1 / 0)
        declared.run(DATA, out=tmp_path / "run")
    resumed = declared.run(DATA, out=tmp_path / "run")
    assert "Resuming" in capsys.readouterr().err
    assert resumed.tuning.equals(declared.run(DATA).tuning)


@pytest.mark.slow
def test_a_study_file_tunes_norms_by_name(tmp_path):
    (tmp_path / "study.toml").write_text(
        'formula = "y ~ a + b"\nouter = { scheme = "kfold", folds = 2 }\n[models.m]\n'
        'type = "statsmodels"\nclass = "statsmodels.api.RLM"\n'
        'grid = { M = ["HuberT", { class = "TukeyBiweight", c = 3 }] }\n'
    )
    norms = [sm.robust.norms.HuberT(), sm.robust.norms.TukeyBiweight(3)]
    ours = study(nr.Statsmodels(sm.RLM, grid={"M": norms}), outer=nr.KFold(2)).run(DATA)
    assert nr.Study.from_toml(tmp_path / "study.toml").run(DATA).tuning.equals(ours.tuning)
    assert ours.tuning.final.nunique() == 2


@pytest.mark.slow
def test_classes_get_a_probability_each():
    model = nr.Statsmodels(OrderedModel, distr="logit", method="bfgs")
    theirs, ours = (study(one, "grade", family="ordinal").run(DATA) for one in (model, nr.GLM()))
    assert_allclose(theirs.predict(DATA), ours.predict(DATA), atol=1e-4)
    assert coefficients(theirs) == pytest.approx(coefficients(ours), abs=1e-3)
    theirs, ours = (
        study(one, "grade", "a", family="multinomial").run(DATA)
        for one in (nr.Statsmodels(sm.MNLogit), nr.GLM())
    )
    assert coefficients(theirs) == pytest.approx(coefficients(ours), rel=1e-6)


def test_a_precision_is_reported_on_its_own_scale():
    found, theirs = CASES["beta"][0].run(DATA), CASES["beta"][1](DATA)
    wanted = theirs.model.predict(theirs.params, which="precision")[0]
    assert coefficients(found)["(precision)"] == pytest.approx(wanted, rel=1e-4)


def test_clustered_errors_use_the_studys_groups_and_residuals_keep_their_rows():
    data = DATA.assign(y=DATA.y.mask(DATA.index == 3))
    final = study(nr.Statsmodels(sm.OLS, cov_type="cluster"), group="g").run(data).final_model(data)
    data = data.dropna()
    wanted = smf.ols("y ~ a + b", data).fit(cov_type="cluster", cov_kwds={"groups": data.g})
    assert_allclose(final.bse, wanted.bse)
    assert_allclose(final.resid[4], wanted.resid[4])


@pytest.mark.slow
def test_autoregressive_errors_follow_time_and_not_the_files_order():
    data, serial = DATA.assign(t=DATA.index % 5), sm.cov_struct.Autoregressive(grid=True)
    declared = study(nr.Statsmodels(sm.GEE, cov_struct=serial), group="g", time="t")
    result = declared.run(data.sample(frac=1, random_state=0))
    wanted = smf.gee("y ~ a + b", "g", data, cov_struct=serial).fit()
    assert_allclose(result.predict(data), wanted.predict(data))


@pytest.mark.slow
def test_a_search_that_overshoots_is_restarted():
    data = sm.datasets.randhie.load_pandas().data.sample(400, random_state=0, ignore_index=True)
    data = data.assign(e=np.random.default_rng(0).uniform(0.5, 3, 400)).sample(200, random_state=7)
    keys = {"response": "mdvis", "right": "disea + lncoins", "exposure": "e", "outer": nr.KFold(2)}
    theirs = study(nr.Statsmodels(sm.NegativeBinomialP), **keys).run(data)
    ours = study(nr.GLM(), family="negative_binomial", **keys).run(data)
    assert_allclose(theirs.predict(data), ours.predict(data), rtol=1e-4)


def test_a_repeated_column_is_dropped_and_counted():
    result = study(nr.Statsmodels(sm.Probit), "good", "a + b + I(a + b)").run(DATA)
    assert_allclose(result.predict(DATA), CASES["probit"][1](DATA).predict(DATA))
    assert result.record.fit_problems[0].count == 2


@pytest.mark.parametrize(
    ("kind", "response"), [(sm.RLM, "y"), (sm.Probit, "good"), (sm.GLM, "good"), (BetaModel, "y")]
)
def test_a_fit_that_does_not_converge_is_a_counted_failure(kind, response):
    model = nr.Statsmodels(kind, grid={"maxiter": [2, 500]})
    result = study(model, response, inner=nr.KFold(2)).run(DATA)
    assert result.tuning.failed_searches.tolist() == [3, 0]
    assert "did not converge" in result.record.fit_problems[0].what


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("kind", "seed"), [(sm.GLM, 19), (sm.GLM, 45), (sm.GEE, 19)])
@pytest.mark.slow
def test_a_glm_that_runs_off_and_claims_convergence_is_refitted(kind, seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"a": random.lognormal(size=60, sigma=1.2)})
    data["y"] = 1 * (random.random(60) < 1 / (1 + np.e / data.a))
    family = families.Binomial(links.CLogLog())
    astray = smf.glm("y ~ a", data, family=family).fit()
    assert astray.converged
    assert astray.deviance > 10 * astray.null_deviance
    data = pd.concat([data.assign(half=0), data.assign(half=1)]).assign(g=range(120))
    result = study(nr.Statsmodels(kind, family=family), right="a", group="g").run(data)
    best = minimize(lambda b: -astray.model.loglike(b), [0, 0], method="Nelder-Mead", tol=1e-9)
    assert_allclose(list(coefficients(result).values()), best.x, rtol=1e-4)


COUNTS = {"family": "poisson"}


def from_file(name, **keys):
    return {"type": "statsmodels", "class": name, **keys}


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        (nr.Statsmodels(sm.RLM), {"weights": "w"}, "RLM, which cannot take the study's `weights`"),
        (nr.Statsmodels(sm.OLS), {"weights": "w"}, "`weights`"),
        (nr.Statsmodels(sm.Probit), {"response": "cbind(NABOVE, NBELOW)"}, "trials"),
        (nr.Statsmodels(sm.RLM), {"response": "NABOVE", "exposure": "n"}, "`exposure`"),
        (
            nr.Statsmodels(sm.GLM, family=families.Poisson(links.Sqrt())),
            {"response": "NABOVE", "exposure": "n"},
            "Sqrt link",
        ),
        (nr.Statsmodels(sm.GEE), {}, "needs groups"),
        (nr.Statsmodels(sm.OLS, cov_type="cluster"), {}, "needs groups"),
        (nr.Statsmodels(sm.GEE, maxiter=1), {"group": "g"}, "did not converge"),
        (nr.Statsmodels(sm.Logit), {"response": "good", "exposure": "w"} | COUNTS, "proportional"),
        (nr.Statsmodels(sm.TruncatedLFPoisson), {"response": "grade"} | COUNTS, "rows when given"),
        (nr.Statsmodels(sm.GLM), {"response": "n", "family": "negative_binomial"}, "dispersion"),
        (nr.Statsmodels(BetaModel), {"response": "n"}, "strictly between"),
        (nr.Statsmodels(sm.MNLogit), {"response": "good"}, "multinomial or ordinal"),
        (nr.Statsmodels(sm.RLM), {"response": "grade", "family": "ordinal"}, "each class"),
        (nr.Statsmodels(sm.GLM, var_weights=[1, 2]), {}, "Give the study `weights`"),
        (nr.Statsmodels(sm.RLM, maxitr=3), {}, "Did you mean `maxiter`"),
        (nr.Statsmodels(sm.RLM, M="Huber"), {}, "Did you mean `HuberT`"),
        (nr.Statsmodels(sm.MixedLM), {"group": "g"}, 'type = "mixed"'),
        (nr.Statsmodels(sm.OLS), {"response": "good"}, "not a probability"),
        (nr.Statsmodels(sm.Logit), {"response": "poor"}, "separate"),
        (nr.Statsmodels(sm.OLS), {"right": "I(a * 1e17) + b"}, "differ too much in size"),
        (from_file("subprocess.Popen"), {}, "--allow-import subprocess"),
        (from_file("statsmodels.api.load"), {}, "not a statsmodels model"),
        (from_file("statsmodels.sandbox.examples.bayesprior.Model"), {}, "Give a model in full"),
        (from_file("statsmodels.api.RLM", M={"class": "np"}), {}, "no class of"),
    ],
)
def test_refusals(model, keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        study(model, **keys).run(DATA)


@pytest.mark.slow
def test_a_class_or_a_norm_of_ones_own_is_named_as_code(tmp_path):
    class Mine(sm.RLM):
        pass

    class Norm(sm.robust.norms.HuberT):
        pass

    declared = study(nr.Statsmodels(Mine, M=Norm(t=1)))
    result = declared.run(DATA, out=tmp_path / "run")
    wanted = smf.rlm("y ~ a + b", DATA, M=sm.robust.norms.HuberT(t=1)).fit().predict(DATA)
    assert_allclose(nr.load(tmp_path / "run", study=declared).predict(DATA), wanted)
    assert "Mine" in result.record.custom_code[0]
    with pytest.raises(nr.NestreportError, match="your own code"):
        nr.Study(**result.record.study).run(DATA)
