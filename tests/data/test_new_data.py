"""New rows mean what the development rows did, or the user is told."""

import warnings

import numpy as np
import pandas as pd
import pytest

import nestreport as nr
from nestreport.errors import DataError

DRAW = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "glucose": DRAW.uniform(60, 300, 60),
        "town": DRAW.choice(["Łódź", "Győr"], 60),
        "y": DRAW.normal(size=60),
    }
)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    nr.Study("y ~ glucose").run(DATA).save(folder := tmp_path_factory.mktemp("far") / "run")
    return nr.load(folder)


@pytest.mark.parametrize("factor", [1 / 18, 10, -1])
def test_a_column_in_other_units_warns(loaded, factor):
    with pytest.warns(UserWarning, match="`glucose` lies far outside its training range"):
        loaded.predict(DATA.assign(glucose=DATA.glucose * factor))


def test_a_little_extrapolation_does_not(loaded):
    with warnings.catch_warnings(action="error"):
        assert np.isfinite(loaded.predict(pd.DataFrame({"glucose": [40, 400], "y": -999}))).all()


def test_an_assessment_keeps_such_warnings_for_the_response_too(loaded):
    with pytest.warns(UserWarning, match="far outside"):
        found = loaded.assess(DATA.assign(glucose=DATA.glucose * 100, y=DATA.y + 50))
    far = [str(text).split()[0] for text in found.warnings if "in 60 of 60 rows" in str(text)]
    assert sorted(far) == ["`glucose`", "`y`"]


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-16"])
def test_the_encoding_carries_over_unless_a_file_is_unicode(tmp_path, encoding):
    DATA.to_csv(old := tmp_path / "old.csv", encoding="cp1250", index=False)
    DATA.to_csv(new := tmp_path / "new.csv", encoding=encoding, index=False)
    result = nr.Study("y ~ town", read={"encoding": "cp1250"}).run(old)
    assert result.predict(new) == pytest.approx(DATA.groupby("town").y.transform("mean").to_numpy())


@pytest.mark.filterwarnings("ignore:Of 60 rows")
def test_labels_with_a_full_stop_are_matched_in_predictors_and_the_response():
    data = DATA.assign(y=np.where(DATA.y > 0, ">50K", "<=50K"))
    result = nr.Study("y ~ town", event=">50K").run(data)
    dotted = data.assign(y=data.y + ".", town=data.town + ".")
    with pytest.raises(DataError, match='case = "merge"'):
        result.predict(dotted)
    assert result.assess(dotted, read={"case": "merge"}).metrics == result.assess(data).metrics


def test_times_without_a_zone_are_in_the_development_zone():
    at = pd.date_range("2021-03-01", periods=60, freq="h", tz="Asia/Tokyo")
    data = DATA.assign(at=at, y=np.arange(60) + DATA.y)
    result = nr.Study("y ~ at").run(data)
    clocks = data.assign(at=at.tz_localize(None))
    assert result.predict(clocks) == pytest.approx(result.predict(data))
