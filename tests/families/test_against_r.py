"""Final models against coxph, glmnet, multinom, polr, glm.nb, statmod and lmer."""

import numpy as np
import pytest
from families.simulated import NEW, R, coefficients, run


def test_every_case_is_there():
    assert len(R["cases"]) == 30


@pytest.mark.parametrize("name", R["cases"])
def test_predictions_and_coefficients(name):
    case = R["cases"][name]
    result = run(model=case["model"], **case["study"])
    close = {"rtol": case["tolerance"], "atol": case["tolerance"]}
    np.testing.assert_allclose(result.predict(NEW), case["predicted"], **close)
    if case["coefficients"]:
        ours = [value for term, value in coefficients(result).items() if "baseline" not in term]
        np.testing.assert_allclose(ours, case["coefficients"], **close)
