"""Mixed and additive models against lme4 and mgcv, and where neither has a fit."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from families.simulated import coefficients, problems

import nestreport as nr
from nestreport.models.solvers import effects
from nestreport.record.public import printable

R = json.loads((Path(__file__).parents[1] / "reference" / "effects.json").read_text())
DATA, NEW = pd.DataFrame(R["data"]), pd.DataFrame(R["new"])
pytestmark = pytest.mark.filterwarnings("ignore:A spline was extrapolated")


def study(formula, kind=None, **keys):
    kind = kind or ("gam" if "s(" in formula else "mixed")
    return nr.Study(formula, **{"models": {"only": {"type": kind}}, "outer": nr.Holdout(), **keys})


def run(formula, data=DATA, **keys):
    return study(formula, **keys).run(data)


@pytest.mark.parametrize("name", R["cases"])
def test_against_r(name):
    case = R["cases"][name]
    result = run(kind=case["type"], **case["study"])
    np.testing.assert_allclose(result.predict(NEW), case["predicted"], rtol=1e-4, atol=1e-5)
    found, final = coefficients(result), result.record.final
    spreads = sorted(found.pop(one.name) for one in final.variance_components)
    ours = [*found.values(), *([one.freedom for one in final.smooths] or spreads)]
    np.testing.assert_allclose(ours, case["coefficients"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("formula", ["cbind(hits, 6 - hits) ~ s(x)", "ill ~ x + (1 | school)"])
def test_weights_are_relative(formula):
    plain, scaled = (run(formula, DATA.assign(w=DATA.w * k), weights="w") for k in (1, 1e4))
    assert coefficients(scaled) == pytest.approx(coefficients(plain))


@pytest.mark.slow
def test_each_spread_and_smooth_is_named():
    tables = run("y ~ f + s(x, by = f) + (z | school) + (1 | school:class)").tables()
    assert tables["fixed_effects"].term.tolist() == ["(Intercept)", "f: b (vs a)"]
    assert tables["smooths"][["term", "level", "most"]].values.tolist() == [
        ["s(x, by = f)", "a", 9],
        ["s(x, by = f)", "b", 9],
    ]
    components = tables["variance_components"]
    assert components.drop(columns="value").astype(object).fillna(0).values.tolist() == [
        ["school", 0, 0, 10],
        ["school", "z", 0, 10],
        ["school", 0, "z", 10],
        ["school:class", 0, 0, 30],
        [0, 0, 0, 0],
    ]
    assert tables["coefficients"].coefficient[2:].tolist() == components.value.tolist()


def test_groups_that_do_not_differ_have_a_spread_of_exactly_zero():
    data = pd.concat(DATA[:40].assign(copy=copy) for copy in "abcd")
    result = run("ill ~ x + (x | copy)", data)
    assert [one.value for one in result.record.final.variance_components] == [0, 0]
    assert "a singular random-effect covariance" in problems(result)


def test_exposure_is_an_offset():
    case = R["cases"]["mixed count ~ x + offset(log(w)) + (x || school) + (1 | rater)"]
    result = run("count ~ x + (x || school) + (1 | rater)", exposure="w")
    np.testing.assert_allclose(result.predict(NEW), case["predicted"], rtol=1e-4)


def test_a_new_groups_number_is_not_out_of_range(recwarn):
    data = DATA.assign(school=DATA.school.map(ord))
    run("y ~ x + (1 | school)", data).predict(data.assign(school=9999))
    assert not recwarn


def test_a_new_class_of_a_known_school_gets_the_schools_effect_alone():
    result = run("count ~ 1 + (1 | school/class)", family="poisson")
    rows = pd.DataFrame({"school": ["a", "a", "a", "a", "new"], "class": [*"pqr", "new", "p"]})
    found = coefficients(result)
    *classes, school, unknown = np.log(result.predict(rows)) - found["(Intercept)"]
    assert unknown == pytest.approx(0, abs=1e-12)
    # At the mode, a school's effect is to the sum of its classes' as their variances are.
    ratio = np.divide(*list(found.values())[1:]) ** 2
    assert school == pytest.approx(ratio * (sum(classes) - 3 * school))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("(1 | a/b/c)", ["1 a", "1 a:b", "1 a:b:c"]),
        ("(1 | a/(b/c))", ["1 a", "1 a:b", "1 a:b:c"]),
        ("(1 | interaction(a, b)) + (1 | factor(c))", ["1 a:b", "1 c"]),
        ("(x + log(z) || a)", ["1 a", "0 + x a", "0 + log(z) a"]),
        ("(0 + x || a/b)", ["0 + x a", "0 + x a:b"]),
    ],
)
def test_groupings_expand_as_in_lme4(written, meant):
    data = DATA.assign(a=DATA.school, b=DATA["class"], c=DATA.f, z=DATA.z + 1)
    [terms] = study(f"y ~ {written}")._plan(data).problem.models[0].terms
    assert [f"{one.terms.text} {one.group}" for one in terms.random_effects] == meant


@pytest.mark.parametrize("spread", [1, 1e3])
def test_balanced_crossed_groups_have_the_analysis_of_variance_estimates(spread):
    random = np.random.default_rng(0)
    y = spread * (random.normal(size=(9, 1)) + random.normal(size=7)) + random.normal(size=(9, 7))
    data = pd.DataFrame({"y": y.ravel(), "a": np.arange(63) // 7, "b": np.arange(63) % 7})
    rows, columns = y.mean(axis=1), y.mean(axis=0)
    within = ((y - rows[:, None] - columns + y.mean()) ** 2).sum() / (8 * 6)
    variances = [rows.var(ddof=1) - within / 7, columns.var(ddof=1) - within / 9, within]
    found = coefficients(run("y ~ (1 | a) + (1 | b)", data))
    assert list(found.values()) == pytest.approx([y.mean(), *np.sqrt(variances)], rel=1e-5)


def test_huge_counts_give_the_spread_of_the_groups_log_rates():
    logs = 14 + np.random.default_rng(0).normal(size=10)
    data = pd.DataFrame({"g": np.arange(80) % 10, "x": np.arange(80) // 10 / 8})
    data["y"] = np.exp(logs[data.g] + 0.3 * data.x).round()
    found = coefficients(run("y ~ x + (1 | g)", data, family="poisson"))
    assert list(found.values()) == pytest.approx([logs.mean(), 0.3, logs.std()], rel=1e-4)


@pytest.mark.parametrize("right", ["x + (1 | school)", "s(x)"])
def test_a_level_without_events_is_counted_and_leaves_the_rest_alone(right):
    data = pd.concat([DATA.assign(rare=False), DATA[:20].assign(rare=True, count=0)])
    result = run(f"count ~ rare + {right}", data, family="poisson")
    assert "separation" in problems(result)
    predicted, rest = result.predict(data), run(f"count ~ {right}", family="poisson")
    assert predicted[240:].max() < 1e-6
    np.testing.assert_allclose(predicted[:240], rest.predict(DATA), rtol=1e-5)


@pytest.mark.slow
def test_a_fit_without_an_optimum_is_a_counted_failure():
    """A curve separates the events, so the less it is smoothed the better it does."""
    models = {"line": nr.GLM("~ x"), "curve": nr.GAM("~ s(x, k = 5)")}
    data = DATA.assign(ill=(DATA.x.abs() > 0.7) * 1)
    result = nr.Study("ill ~ x", models=models, outer=nr.Holdout(), inner=nr.KFold(2)).run(data)
    assert result.record.models["curve"].value is None
    assert result.record.final.model == "line"
    assert "the solver did not converge" in {one.what for one in result.record.fit_problems}


@pytest.mark.parametrize(
    ("formula", "keys", "message"),
    [
        ("y ~ s(x)", {"kind": "glm"}, 'needs `type = "gam"`'),
        ("y ~ s(x) + (1 | school)", {"kind": "mixed"}, 'needs `type = "gam"`'),
        ("y ~ x", {"kind": "gam"}, "has no smooth"),
        ("w ~ s(x)", {"family": "gamma"}, "cannot fit the gamma"),
        ("y ~ s(x)", {"models": {"m": nr.GAM(pca=2)}}, "would break up"),
        ("y ~ s(x, z)", {}, "one variable"),
        ("y ~ s(x, bs = 'tp')", {}, "cubic regression spline"),
        ("y ~ s(school, bs = 're')", {}, r"as \(1 \| school\)"),
        ("y ~ s(f)", {}, "a number is needed"),
        ("y ~ s(x, k = 2)", {}, "from 3 to"),
        ("y ~ s(x):f", {}, "cannot be in an interaction"),
        ("y ~ I(s(x, by = f))", {}, "term of its own"),
        ("y ~ s(x, by = z > 1)", {}, "takes a factor"),
        ("y ~ s(x, by = C(f, Sum))", {}, "takes a factor"),
        ("y ~ s(hits)", {}, "needs 10 distinct values and has 7"),
        ("y ~ (s(x) | school)", {}, "ordinary terms"),
        ("ill ~ (woe(x) | school)", {}, "in a random effect"),
        ("y ~ (1 | school + rater)", {}, "For crossed groups"),
        ("y ~ (1 | school:class) + (1 | class:school)", {"kind": "mixed"}, "repeats an intercept"),
        ("ill ~ x + (1 | school)", {"data": DATA.assign(ill=DATA.x > 0)}, "fit exactly"),
    ],
)
def test_refusals(formula, keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        run(formula, **keys)


@pytest.mark.slow
def test_many_crossed_effects_get_the_same_fit_as_few(monkeypatch):
    formula = "ill ~ x + (x | school) + (1 | school:class)"
    dense = coefficients(run(formula))
    monkeypatch.setattr(effects, "SPARSE_FROM", 0)
    assert coefficients(run(formula)) == pytest.approx(dense)


def test_too_many_crossed_effects_are_refused(monkeypatch):
    monkeypatch.setattr(effects, "MOST_TRAILING", 5)
    with pytest.raises(nr.NestreportError, match="leave out a grouping"):
        run("y ~ (1 | school) + (1 | rater)")


def test_a_users_own_function_may_be_called_s():
    own = run("y ~ s(x):f", kind="glm", functions={"s": np.sin})
    assert own.estimate == run("y ~ sin(x):f", kind="glm").estimate


def test_spreads_are_printed_though_the_groups_are_small():
    data = DATA.assign(pair=np.arange(240) // 4)
    record = run("y ~ (1 | pair) + (1 | rater)", data, group="pair", outer=nr.GroupKFold(2)).record
    assert printable(record).final.coefficients == record.final.coefficients


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "keys", "words"),
    [
        ("ill ~ x + (1 | school/class)", {}, "a logistic mixed model.*Laplace"),
        (
            "count ~ f + s(x, by = f, k = {k}) + (1 | school)",
            {"models": {"m": nr.GAM(grid={"k": [4, 6]})}, "exposure": "w", "weights": "w"},
            "Poisson generalized additive model.*cubic regression spline.*scaled to average 1",
        ),
    ],
)
def test_a_run_is_saved_verified_audited_and_described(formula, keys, words, tmp_path):
    data = DATA.assign(x=DATA.x.mask(DATA.index % 30 == 0))
    loops = {"outer": nr.GroupKFold(3), "inner": nr.GroupKFold(2), "group": "school"}
    result = study(formula, missing="impute", **loops, **keys).run(
        data, out=tmp_path / "run", audit=True
    )
    assert result.record.audit.passed
    np.testing.assert_allclose(nr.load(tmp_path / "run").predict(NEW), result.predict(NEW))
    assert nr.verify(tmp_path / "run", data)
    result.report(tmp_path / "report.html")
    assert re.search(words, " ".join((tmp_path / "report.html").read_text().split()))
