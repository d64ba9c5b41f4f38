import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nestreport as nr

random = np.random.default_rng(1)
X = random.normal(size=(90, 12)) @ random.normal(size=(12, 12)) * np.geomspace(1, 1e3, 12)
DATA = pd.DataFrame(X).add_prefix("x").assign(y=X[:, 0] + random.normal(0, 4, 90))


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({"screen": 3}, [SelectKBest(f_regression, k=3)]),
        ({"pca": 4}, [StandardScaler(), PCA(4)]),
        ({"screen": 6, "pca": 2}, [SelectKBest(f_regression, k=6), StandardScaler(), PCA(2)]),
        ({"screen": 99, "pca": 99}, []),
        ({"missing_indicators": True}, [SimpleImputer(strategy="median", add_indicator=True)]),
    ],
)
def test_agrees_with_a_scikit_learn_pipeline(settings, steps, tmp_path):
    data = DATA.assign(x3=DATA.x3.mask(DATA.y > 2)) if "missing_indicators" in settings else DATA
    study = nr.Study("y ~ .", models={"m": nr.GLM(**settings)}, missing="impute")
    result, x = study.run(data), data.drop(columns="y")
    pipeline = make_pipeline(*steps, LinearRegression())
    expected = cross_val_predict(pipeline, x, data.y, cv=study.plan(data).splits())
    assert_allclose(result.predictions.sort_values("row").predicted, expected, atol=1e-7)
    result.save(tmp_path / "run")
    assert_array_equal(nr.load(tmp_path / "run").predict(data), result.predict(data))
    assert_allclose(result.predict(data), pipeline.fit(x, data.y).predict(x), atol=1e-7)


def test_classes_are_screened_as_by_the_f_statistic():
    data = DATA.assign(y=pd.qcut(DATA.y, 3, labels=list("abc")))
    study = nr.Study("y ~ .", models={"m": nr.Estimator(KNeighborsClassifier(), screen=3)})
    pipeline = make_pipeline(SelectKBest(f_classif, k=3), StandardScaler(), KNeighborsClassifier())
    expected = cross_val_predict(
        pipeline, X, data.y, cv=study.plan(data).splits(), method="predict_proba"
    )
    assert_allclose(
        study.run(data).predictions.sort_values("row").filter(like="predicted"), expected
    )


def test_unpenalized_terms_pass_the_screen():
    data = DATA.assign(arm=np.arange(90) % 2)
    model = nr.Ridge(penalty=1.0, screen=1, unpenalized=["arm"])
    final = nr.Study("y ~ .", models={"m": model}).run(data).record.final
    strongest = f"x{f_regression(X, data.y)[0].argmax()}"
    assert [one.name for one in final.coefficients][1:] == [strongest, "arm"]


@pytest.mark.slow
def test_screening_pure_noise_gives_an_auc_of_a_half():
    study = nr.Study(
        "y ~ .", loss="auc", models={"m": nr.Ridge(penalty=0.1, grid={"screen": [5, 20]})}
    )
    nested, leaked = [], []
    for seed in range(20):
        x = np.random.default_rng(seed).normal(size=(60, 2000))
        data = pd.DataFrame(x).add_prefix("x").assign(y=np.arange(60) % 2)
        nested.append(study.run(data).estimate.value)
        chosen = SelectKBest(f_classif, k=20).fit(x, data.y).get_support(indices=True)
        leaked.append(study.run(data.iloc[:, [*chosen, -1]]).estimate.value)
    assert np.mean(nested) == pytest.approx(0.5, abs=0.06)  # three standard errors
    assert np.mean(leaked) > 0.9
