"""An extension: zero-inflated Poisson regression, on statsmodels.

It adds a family with two outputs, the learner that fits it, a measure, and sentences in `text/`.
Import this file to use them. Run it to see them at work on the `health_visits` example's data.
"""

import warnings
from importlib.resources import files
from pathlib import Path

import numpy as np
from scipy.special import expit
from statsmodels.discrete.count_model import ZeroInflatedPoisson

import nestreport as nr
from nestreport.extend import Average, Family, Fit, FitError, Learner, say

ZERO = "probability_of_zero"
ZERO_BRIER = Average(
    name="zero_brier",
    label=say("zero_inflated.brier"),
    details=say("zero_inflated.brier_details"),
    equation=r"\frac{1}{n}\sum_i (\mathbf{1}(y_i = 0) - q_i)^2",
    bounds=(0.0, 1.0),
    outputs=(ZERO,),
    numerator=lambda outcomes, zero: ((outcomes.observed == 0) - zero) ** 2,
)


class ZeroInflated(Family):
    name = "zero_inflated_poisson"
    link, ratio = "log", "rate"
    keys = ("exposure",)
    outputs = ("predicted", ZERO)
    default_measures = ("poisson_deviance", "zero_brier", "rmse")
    is_continuous = False

    def read(self, response, columns):
        coding = super().read(response, columns)
        if ((coding.observed < 0) | (coding.observed % 1 > 0)).any():
            raise nr.NestreportError(f"`{response.text}` must hold counts: 0, 1, 2 and so on.")
        return coding

    def describe(self, response):
        return response.text, say("zero_inflated.predicted")


class ZeroInflatedFit(Fit):
    """`estimates` are the log odds of an extra zero, the intercept, then the slopes."""

    def __init__(self, estimates):
        self.estimates = np.asarray(estimates, dtype=float)

    def predict(self, features):
        extra, linear = expit(self.estimates[0]), features.x @ self.estimates[2:]
        offset = 0 if features.offset is None else features.offset
        count = np.exp(self.estimates[1] + linear + offset)[None]  # for the one grid point
        return {"predicted": (1 - extra) * count, ZERO: extra + (1 - extra) * np.exp(-count)}

    def coefficients(self, names):
        labels = ["(Log odds of an extra zero)", "(Intercept)", *names]
        return list(zip(labels, self.estimates.tolist(), strict=True))

    def state(self):
        return {"estimates": self.estimates.tolist()}


class ZeroInflatedLearner(Learner):
    types, families = ("glm",), (ZeroInflated.name,)
    libraries = ("statsmodels",)

    def check(self, terms, points):
        super().check(terms, points)
        if self.study.weights or not terms.intercept:
            raise nr.NestreportError("A zero-inflated model needs an intercept, and no `weights`.")

    def describe(self):
        return say("zero_inflated.model")

    def details(self):
        return say("zero_inflated.model_details")

    def fit(self, training, points):
        # The optimiser needs columns of like size; the estimates are put back on their own scale.
        centre, scale = training.x.mean(axis=0), training.x.std(axis=0)
        x = np.column_stack([np.ones(len(training.x)), (training.x - centre) / scale])
        if not scale.all() or np.linalg.matrix_rank(x) < x.shape[1]:
            raise FitError("a column depends on the others")
        model = ZeroInflatedPoisson(training.outcomes.observed, x, offset=training.offset)
        with warnings.catch_warnings(action="ignore"):  # convergence is checked below
            found = model.fit(method="bfgs", gtol=1e-7, maxiter=500, disp=False)
        if not found.mle_retvals["converged"]:
            raise FitError("the optimiser did not converge")
        odds, intercept, slopes = *found.params[:2], found.params[2:] / scale
        return ZeroInflatedFit([odds, intercept - slopes @ centre, *slopes])

    def restore(self, state):
        return ZeroInflatedFit(state["estimates"])


nr.register(
    "zero_inflated",
    ZeroInflated,
    ZeroInflatedLearner,
    ZERO_BRIER,
    version="1.0",
    templates=Path(__file__).parent,
)

if __name__ == "__main__":
    study = nr.Study(
        "visits ~ age + sex + health + diseases",
        title="Yearly visits to a doctor, with extra zeros",
        family="zero_inflated_poisson",
        group="person",
        exposure="years_eligible",
        models={
            "linear": nr.GLM(),
            "curved": nr.GLM("~ ns(age, {df}) + sex + health + diseases", grid={"df": [2, 4]}),
        },
    )
    result = study.run(files("nestreport_examples") / "health_visits" / "data.csv")
    print(result)
    result.report("zero_inflated.pdf")
