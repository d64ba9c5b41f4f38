"""Whatever the study, every check reports; and sound studies are left in peace."""

import re
from pathlib import Path

import numpy as np
import pytest
from checks.studies import checks, simulate

import nestreport as nr

PAGE = Path(__file__).parents[2] / "docs" / "checks.md"
DOCUMENTED = re.findall(r"^\| `(\w+)` \|", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
MODELS = {
    "glm": nr.GLM("~ ns(x1, {df}) + x2 + x3 + x4", grid={"df": [1, 2, 3, 4]}),
    "ridge": nr.Ridge(),
    "lasso": nr.Lasso(),
}
SLOW = pytest.mark.slow


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("layout", ["independent", "grouped", "panel"])
@pytest.mark.parametrize(
    "family",
    ["gaussian", pytest.param("binomial", marks=SLOW), pytest.param("poisson", marks=SLOW)],
)
def test_sound_studies_raise_no_warning_in_nine_seeds_of_ten(family, layout, model):
    warned = {}
    for seed in range(10):
        data = simulate(seed, family=family, layout=layout)
        found = checks(data, "y ~ .", family=family, models={model: MODELS[model]}, seed=seed)
        if warnings := [one.evidence for one in found.values() if one.status == "warning"]:
            warned[seed] = warnings
    assert len(warned) <= 1, warned


def with_every_response(layout):
    data = simulate(n=400, layout=layout)
    counts = np.floor(np.exp(data.y / 2))
    return data.assign(
        w=1 + data.index % 3,
        positive=np.exp(data.y / 2),
        n=counts,
        m=1 + data.index % 4,
        grade=np.array(["a", "b", "c"])[np.digitize(data.y, [-0.5, 0.5])],
        dead=1 * (data.x6 < 0.7),
    )


FAMILIES = {
    "gaussian": ("y", {}),
    "binomial": ("cbind(n, m)", {}),
    "poisson": ("n", {"exposure": "m"}),
    "gamma": ("positive", {}),
    "tweedie": ("n", {"power": 1.5}),
    "negative_binomial": ("n", {}),
    "multinomial": ("grade", {}),
    "ordinal": ("grade", {"levels": ["a", "b", "c"]}),
    "cox": ("Surv(positive, dead)", {"risk_time": 1}),
}
DESIGNS = {
    "independent": nr.KFold(3, repeats=2),
    "grouped": nr.GroupKFold(3),
    "panel": nr.RollingOrigin(4, horizon=4, step=2),
}


@pytest.mark.parametrize("layout", DESIGNS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_documented_check_reports_for_every_family(family, layout):
    response, keys = FAMILIES[family]
    outer = nr.Blocked(3) if (family, layout) == ("cox", "panel") else DESIGNS[layout]
    models = {"m": nr.GLM("~ poly(x1, {degree}) + x2", grid={"degree": [1, 2]})}
    found = checks(
        with_every_response(layout),
        f"{response} ~ x1",
        family=family,
        weights="w",
        outer=outer,
        models=models,
        **keys,
    )
    assert list(found) == DOCUMENTED
    assert found["proxy"].status == found["duplicates"].status.replace("not_applicable", "passed")
    for one in found.values():
        assert one.title and one.remedy and one.evidence.endswith(".")
        assert not re.search(r"\b(nan|inf|None)\b", one.evidence)
        assert one.status == "not_applicable" or re.search(r"\d", one.evidence)


@pytest.mark.parametrize("column", ["y", "grade"])
def test_a_proxy_is_found_for_classes_and_survival(column):
    data = with_every_response("independent")
    keys = {"models": {"m": nr.Ridge(penalty=1)}}
    if column == "y":
        keys |= {"formula": "Surv(positive, dead) ~ x1 + y", "risk_time": 1}
    else:
        keys |= {"formula": "grade ~ x1 + y"}
    assert checks(data, **keys)["proxy"].status == "warning"
