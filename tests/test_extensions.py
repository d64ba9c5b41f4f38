"""Families, learners, kinds of model and measures that come from outside the package."""

import ast
import os
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from docx import Document
from pypdf import PdfReader
from statsmodels.discrete.count_model import ZeroInflatedPoisson

import nestreport as nr
from nestreport import extend

EXTENSION = Path(__file__).parents[1] / "examples" / "zero_inflated" / "extension.py"
FAMILY = "zero_inflated_poisson"
rng = np.random.default_rng(0)
DATA = pd.DataFrame({"x": rng.normal(size=240), "fold": np.arange(240) % 3})
DATA["y"] = rng.poisson(np.exp(1 + 0.4 * DATA.x)) * (rng.random(240) > 0.3)


@pytest.fixture(scope="module")
def result():
    runpy.run_path(str(EXTENSION))
    models = {"curve": nr.GLM("~ poly(x, {k})", grid={"k": [1, 2]})}
    outer = nr.Predefined(column="fold")
    return nr.Study("y ~ x", family=FAMILY, models=models, outer=outer).run(DATA)


def test_both_outputs_and_the_measure_are_those_of_statsmodels(result):
    train, test = DATA[DATA.fold > 0], DATA[DATA.fold == 0]
    powers = result.record.outer_folds[0].params["k"] + 1
    fitted = ZeroInflatedPoisson(train.y, np.vander(train.x, powers)).fit(disp=False, gtol=1e-8)
    new = {"exog": np.vander(test.x, powers), "exog_infl": np.ones((len(test), 1))}
    ours = result.predictions.query("fold == 0")
    np.testing.assert_allclose(ours.predicted, fitted.predict(**new), rtol=1e-4)
    zero = fitted.predict(**new, which="prob-zero")
    np.testing.assert_allclose(ours.probability_of_zero, zero, rtol=1e-4)
    every = result.predictions
    brier = ((every.observed.eq(0) - every.probability_of_zero) ** 2).mean()
    assert result.record.metrics["zero_brier"].value == pytest.approx(brier)


def test_its_run_saves_predicts_and_verifies(result, tmp_path):
    result.save(tmp_path)
    loaded = nr.load(tmp_path)
    assert loaded.record.extensions == {"zero_inflated": "1.0"}
    pd.testing.assert_frame_equal(loaded.predict(DATA), result.predict(DATA))
    assert list(loaded.predict(DATA)) == ["predicted", "probability_of_zero"]
    assert [nr.verify(tmp_path, data).status for data in (DATA, None)] == ["verified"] * 2


@pytest.mark.slow
def test_its_sentences_reach_every_format(result, tmp_path):
    pdf, html, word, tex = (
        result.report(tmp_path / f"r.{x}") for x in ("pdf", "html", "docx", "tex")
    )
    for text in (
        " ".join(page.extract_text() for page in PdfReader(pdf).pages),
        html.read_text(encoding="utf-8"),
        " ".join(paragraph.text for paragraph in Document(word).paragraphs),
        tex.read_text(encoding="utf-8"),
    ):
        assert "an extra zero with one common probability" in " ".join(text.split())


@pytest.mark.slow
def test_without_it_the_run_renders_and_verify_names_it(result, tmp_path):
    result.save(tmp_path / "run")
    DATA.to_csv(tmp_path / "data.csv", index=False)

    def command(*words, **environment):
        program = Path(sys.executable).with_name("nestreport")
        options = {"cwd": tmp_path, "env": os.environ | environment, "text": True}
        return subprocess.run([program, *words], capture_output=True, **options)

    assert command("report", "run", "--to", "report.html").returncode == 0
    assert result.record.run_id in (tmp_path / "report.html").read_text(encoding="utf-8")
    found = command("verify", "run", "--data", "data.csv")
    assert found.returncode == 3
    assert "`zero_inflated` 1.0" in " ".join(found.stdout.split())

    installed = tmp_path / "zero_inflated-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: zero_inflated\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text("[nestreport]\nzero_inflated = extension\n")
    path = os.pathsep.join([str(tmp_path), str(EXTENSION.parent), *sys.path])
    assert command("verify", "run", "--data", "data.csv", PYTHONPATH=path).returncode == 0


@pytest.mark.slow
def test_workers_need_not_register_it(result):
    study = nr.Study("y ~ x", family=FAMILY)
    assert study.run(DATA, jobs=2, audit=True).estimate == study.run(DATA).estimate


def test_the_example_is_short_and_uses_public_names():
    source = EXTENSION.read_text(encoding="utf-8")
    assert len(source.splitlines()) < 150
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("nestreport"):
            assert node.module == "nestreport.extend"
            assert {name.name for name in node.names} <= set(extend.__all__)


class Quantile(extend.ModelSpec):
    type: Literal["training_quantile"] = "training_quantile"
    share: float = 0.5


class QuantileFit(extend.Fit):
    def __init__(self, values):
        self.values = np.array(values)

    def predict(self, features):
        return np.repeat(self.values[:, None], len(features.rows), axis=1)

    def state(self):
        return {"value": self.values[0]}


class QuantileLearner(extend.Learner):
    types = ("training_quantile",)

    def describe(self):
        return "a quantile of the training responses"

    def fit(self, training, points):
        return QuantileFit(np.quantile(training.outcomes.observed, [one.share for one in points]))

    def restore(self, state):
        return QuantileFit([state["value"]])


def test_a_new_kind_of_model_is_tuned_saved_and_verified(tmp_path):
    nr.register("quantiles", Quantile, QuantileLearner)
    model = {"type": "training_quantile", "grid": {"share": [0.99, 0.5]}}
    nr.Study("y ~ 1", loss="mae", models={"q": model}).run(DATA).save(tmp_path)
    loaded = nr.load(tmp_path)
    assert loaded.record.final.params == {"share": 0.5}
    assert set(loaded.predict(DATA)) == {DATA.y.median()}
    assert nr.verify(tmp_path, DATA).status == "verified"


def test_what_cannot_work_is_refused(result):
    with pytest.raises(nr.NestreportError, match=f'"ridge"`, which cannot fit the {FAMILY}.*"glm"'):
        nr.Study("y ~ x", family=FAMILY, models={"r": nr.Ridge()}).plan(DATA)
    with pytest.raises(nr.NestreportError, match="`poisson` already belongs to nestreport"):
        nr.register("mine", type("Mine", (extend.Family,), {"name": "poisson"}))
    with pytest.raises(nr.NestreportError, match="cannot be registered"):
        nr.register("mine", len)
    with pytest.raises(nr.NestreportError, match="Did you mean"):
        nr.Study("y ~ x", family="poison")
