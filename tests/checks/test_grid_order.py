import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import nestreport as nr

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "y"])


@pytest.mark.parametrize(
    ("model", "status"),
    [
        (nr.Estimator(Ridge(), grid={"alpha": [0.1, 10]}), "warning"),
        (nr.Estimator(Ridge(), grid={"alpha": [10, 0.1]}), "passed"),
        (nr.Estimator(DecisionTreeRegressor(), grid={"max_depth": [None, 2]}), "warning"),
        (nr.Estimator(make_pipeline(SVR()), grid={"svr__C": [10, 1]}), "warning"),
        (nr.Estimator(GradientBoostingRegressor(), grid={"n_estimators": [2, 1]}), "warning"),
        (nr.Estimator(KNeighborsRegressor(), grid={"p": [2, 1]}), "not_applicable"),
        (nr.GLM("~ ns(a, {df})", grid={"df": [3, 1]}), "warning"),
        (nr.GLM(grid={"pca": [2, 1]}), "warning"),
        (nr.Ridge(grid={"penalty": [0.1, 10]}), "passed"),
    ],
)
def test_one_se_warns_of_a_grid_that_runs_from_complex_to_simple(model, status):
    study = nr.Study("y ~ a + b", models={"m": model}, selection="one_se", outer=nr.KFold(2))
    assert study.run(DATA).checks.set_index("code").status["grid_order"] == status
