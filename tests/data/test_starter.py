import re
import tomllib

import numpy as np
import pandas as pd
import pytest

import nestreport as nr
from nestreport.cli.starter import starter_study
from nestreport.errors import StudyError

AWKWARD = 'dose `"mg"\\ {a}\x7f # x'


@pytest.fixture
def start(tmp_path):
    draw, n = np.random.default_rng(0), 60
    frame = pd.DataFrame(
        {
            "RecordID": draw.permutation(n) + 100,
            "patient": np.repeat(np.arange(12), 5),
            "seen": np.tile(pd.date_range("2020-01-01", periods=5), 12),
            "remark": [f"remark\nseed = {k}" for k in range(n)],
            "unit": "kg",
            "height": ["n/a", *draw.normal(size=n - 1)],
            AWKWARD: [None, *draw.normal(size=n - 1)],
            "status": draw.choice(["case", "control"], n),
            "stage": draw.choice(["I", "II", "III"], n),
            "y": draw.normal(size=n),
        }
    )
    frame.to_csv(data := tmp_path / "my data.csv")
    (path := tmp_path / "studies" / "study.toml").parent.mkdir()

    def start(response, footer=""):
        with data.open("a") as file:
            file.write(footer)
        path.write_text(text := starter_study(data, path, response), encoding="utf-8")
        return text, tomllib.loads(text), path

    return start


def test_the_study_has_only_usable_predictors(start):
    text, study, _ = start("Y")
    assert study == {
        "data": "../my data.csv",
        "formula": 'y ~ `dose \\`"mg"\\\\ {a}\x7f # x` + status + stage',
        "missing": "impute",
        "seed": 1,
        "models": {"ridge": {"type": "ridge"}, "glm": {"type": "glm"}},
    }
    assert re.findall("# ((?:group|time) = .*)", text) == ['group = "patient"', 'time = "seen"']
    assert '`height` has "n/a" in line 2' in text


@pytest.mark.parametrize(
    ("response", "event", "models"),
    [("y", None, ["ridge", "glm"]), ("status", "case", ["ridge", "glm"]), ("stage", None, ["glm"])],
)
def test_it_runs_as_it_stands(start, response, event, models):
    _, study, path = start(response)
    assert (study.get("event"), list(study["models"])) == (event, models)
    assert len(nr.Study.from_toml(path).run().predictions) == 60


@pytest.mark.parametrize(("height", "has_dot"), [("n/a", False), ("1", True)])
def test_it_runs_once_the_response_and_group_are_named(start, tmp_path, height, has_dot):
    data = tmp_path / "my data.csv"
    data.write_bytes(data.read_bytes().replace(b"n/a", height.encode()))
    text, study, path = start(None)
    assert ("~ ." in study["formula"]) == has_dot
    text = text.replace('"RESPONSE', '"y').replace(' + y"', '"').replace("# group =", "group =")
    path.write_text(text, encoding="utf-8")
    assert len(nr.Study.from_toml(path).run().predictions) == 60


def test_totals_are_dropped_with_a_comment(start):
    text, study, _ = start("y", footer="Total,,,,,,,,,,3\n")
    assert study["read"] == {"totals": "drop"}
    assert "# 60 rows" in text


@pytest.mark.parametrize(("response", "message"), [("stag", "mean `stage`"), ("seen", "dates")])
def test_an_unfit_response(start, response, message):
    with pytest.raises(StudyError, match=message):
        start(response)


@pytest.mark.parametrize(
    ("response", "is_advised"), [("dead", True), ("futime", True), ("x", False)]
)
def test_a_status_beside_its_time_is_taken_for_survival(response, is_advised, tmp_path):
    (data := tmp_path / "data.csv").write_text("futime,dead,x\n5,1,2\n9,0,7\n4,1,3\n")
    text = starter_study(data, tmp_path / "study.toml", response)
    assert ("Surv(futime, dead)" in text.replace("\n#", "")) == is_advised
