"""Formulas from the manuals and docstrings of patsy and statsmodels, and patsy's matrix for each.

Run from tests/: python -m reference.formula_corpus
"""

import json

import numpy as np
import patsy
from formula.corpus import REFERENCE, digest, made_up

FORMULAS = {
    "patsy: quickstart": """
        y ~ x1 + x2; ~ x1 + x2 - 1; ~ x1 + np.log(x2 + 10); ~ center(x1) + standardize(x2)
        ~ I(x1 + x2); ~ 0 + a; ~ a; ~ 0 + a:b; ~ a + b + a:b; ~ a*b; ~ C(c, Poly); ~ a:x1
        ~ x1 + a:x1; ~ C(a, Poly):center(x1)""",
    "patsy: spline regression": """
        ~ bs(x, df=6, degree=3, include_intercept=True) - 1; ~ bs(x, df=4); ~ cr(x, df=6) - 1
        ~ cc(x, df=6) - 1; ~ cr(x, df=4, constraints='center'); ~ te(cr(x1, 3), cc(x2, 3)) - 1
        ~ te(cr(x1, df=3), cr(x2, df=3), cc(x3, df=3), constraints='center')""",
    "patsy: categorical coding": "~ C(a, [[1], [2], [-4]])",
    "patsy: docstrings": """
        y ~ a; ~ C(a); ~ 0 + C(a); ~ 1 + C(a); ~ C(a, Treatment); ~ 0 + C(a, Treatment)
        ~ C(a, Treatment(1)); ~ C(a, Treatment('a2')); ~ C(a, Poly); ~ 0 + C(a, Poly)
        ~ C(a, Poly([1, 2, 10])); ~ C(a, Sum); ~ 0 + C(a, Sum); ~ C(a, Sum(1)); ~ C(a, Sum('a1'))
        ~ C(a, Helmert); ~ 0 + C(a, Helmert); ~ C(a, Diff); ~ 0 + C(a, Diff)""",
    "statsmodels: formulas": """
        Lottery ~ Literacy + Wealth + Region; Lottery ~ Literacy + Wealth + C(Region)
        Lottery ~ Literacy + Wealth + C(Region) -1; Lottery ~ Literacy : Wealth - 1
        Lottery ~ Literacy * Wealth - 1; Lottery ~ np.log(Literacy); Lottery ~ Literacy * Wealth""",
    "statsmodels: contrasts": """
        write ~ C(race, Treatment); write ~ C(race, Sum); write ~ C(race, Diff)
        write ~ C(race, Helmert); write ~ C(readcat, Poly)""",
    "statsmodels: docstrings": """
        Days ~ C(Weight) * C(Duration); np.log(Days+1) ~ C(Weight) + C(Duration)
        np.log(Days+1) ~ C(Duration, Sum)*C(Weight, Sum); y ~ 0 + x1 + x2; y ~ age + trt + base
        cong_mesg ~ emo + treat + age + educ + gender + income
        cong_mesg ~ emo + treat*age + emo*age + educ + gender + income
        emo ~ treat + age + educ + gender + income; emo ~ treat*age + educ + gender + income
        TOTEMP ~ GNPDEFL + GNP + UNEMP + ARMED + POP + YEAR; y ~ x1 + x2 + x3 + x4
        conformity ~ C(fcategory, Sum)*C(partner_status, Sum); test_score ~ age + pretest
        iyield ~ C(batch, Treatment(10)) + temp; methylation ~ disease + age + gender + coverage
        murder ~ hs_grad + urban + poverty + single; test_score ~ age""",
}
# Arguments and functions that those manuals describe without an example.
WRITTEN = """
    ~ cc(x, df=4, lower_bound=0.5, upper_bound=12.5, constraints='center') + x1
    ~ cr(x, knots=[3, 5, 7], lower_bound=2, upper_bound=8) - 1
    ~ bs(x, knots=[4, 6], lower_bound=0, upper_bound=10); ~ I(x - x.mean()) + I(x1/np.max(x1))
    ~ np.power(x, 2) + np.square(x1) + np.ceil(x2) + np.round(x3, 1) + np.arctan(x4)
    ~ np.clip(x - 1, 2, 5) + np.cosh(x1); ~ 0 + C(a, [[1, 0], [2, 1], [-4, 3]]):x"""
LEVELS = {
    **{name: [f"{name}{i}" for i in (1, 2, 3)] for name in "abc"},
    **{name: list("CEN") for name in ("Region", "fcategory", "partner_status", "gender")},
    **{name: [1, 2, 3, 4] for name in ("race", "readcat", "Weight", "Duration")},
    "batch": [1, 2, 3, 10],
}


def case(source, formula):
    from nestreport.formula import parse

    columns = {
        name: {"values": LEVELS[name]} if name in LEVELS else {"range": [1, 9]}
        for name in parse(formula).mentioned
    }
    data, (left, right) = made_up(columns), formula.split("~")
    names = patsy.EvalEnvironment([{"np": np}])
    x = patsy.dmatrix(right, data, names, return_type="dataframe")
    found = {"values": digest(x.drop(columns="Intercept", errors="ignore")).tolist()}
    if left:
        found["response"] = digest(patsy.dmatrix(f"0 + I({left})", data, names)).tolist()
    return {"source": source, "formula": formula, "columns": columns} | found


def listed(text):
    return [one.strip() for one in text.strip().replace("\n", ";").split(";")]


if __name__ == "__main__":
    cases = [case(source, one) for source, text in FORMULAS.items() for one in listed(text)]
    cases += [case("patsy: reference", one) | {"written": True} for one in listed(WRITTEN)]
    lines = "".join(json.dumps(one, separators=(",", ":")) + "\n" for one in cases)
    (REFERENCE / "formula_corpus_patsy.jsonl").write_text(lines, "utf-8")
