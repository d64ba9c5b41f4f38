"""A record holds facts and no sentence, and format 1's sentences still read."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nestreport as nr
from nestreport.checks.catalogue import RULES
from nestreport.record.migration import as_format_1, migrated_record
from nestreport.record.public import printable
from nestreport.record.schema import Record
from nestreport.words import say
from nestreport.words.message import WHOLE_SENTENCES

KINDS = Path(__file__).parents[1] / "record" / "format_1" / "kinds"
NAMES = sorted(study.stem for study in KINDS.glob("*.toml"))
QUICK = ("binomial", "cox", "mixed")
NOT_OURS = ("study", "equation", "formula", "text", "coding", "verdict", "excluded", "custom_code")
NOT_OURS += ("coefficients",)  # named, as in "(Log baseline cumulative hazard)"
NOT_OURS += ("reasons",)  # the keys of `excluded`, which `rows_lost` repeats


def strings(value, key=""):
    if isinstance(value, dict) and key not in NOT_OURS:
        return [text for name, one in value.items() for text in strings(one, name)]
    if isinstance(value, list):
        return [text for one in value for text in strings(one, key)]
    return [value] if isinstance(value, str) and key not in NOT_OURS else []


@pytest.mark.parametrize(
    "name", [pytest.param(k, marks=[pytest.mark.slow] * (k not in QUICK)) for k in NAMES]
)
def test_a_record_holds_no_sentence_and_every_message_has_its_words(name):
    keys = tomllib.loads((KINDS / f"{name}.toml").read_text())
    record = nr.Study(**keys).run(KINDS / "data.csv").record
    wordy = re.compile(r"([a-z]+ ){3}")
    assert list(filter(wordy.search, strings(record.model_dump(mode="json")))) == []
    worded = strings(record.model_dump(mode="json", context=WHOLE_SENTENCES))
    assert [text for text in worded if "not installed" in text or "  " in text] == []
    assert len(list(filter(wordy.search, worded))) > 50


@pytest.mark.filterwarnings("ignore")
def test_neither_a_lost_benchmark_nor_an_assessments_warning_is_stored_as_a_sentence():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(60, 3)), columns=[*"xyz"]).assign(g=[*"abc"] * 20)
    data.loc[0, "z"] = np.nan
    result = nr.Study("y ~ ns(x, df = 2) + g", benchmarks={"z": nr.GLM("~ z")}).run(data)
    made = result.assess(data.assign(x=data.x * 9, g=[*"abd"] * 20))
    assert result.record.benchmarks["z"].reason == "it needs z, missing in some of the rows used"
    assert "20 rows with a new level of g got the average over its known levels." in made.warnings
    stored = strings(
        [one.model_dump(mode="json") for one in (result.record, *result._run.assessments)]
    )
    assert list(filter(re.compile(r"([a-z]+ ){4}").search, stored)) == []


@pytest.mark.parametrize(
    "keys",
    [
        {"loss": "rmsle"},
        {"family": "inverse_gaussian"},
        {"outer": {"scheme": "leave_one_out"}},
        {"models": {"m": {"type": "gbm"}}},
        {"models": {"m": {"type": "estimator", "class": "sklearn.linear_model.BetaRegressor"}}},
        {"models": {"m": {"type": "estimator", "class": "sklearn.svm.SVR", "min_iter": 5}}},
    ],
)
def test_a_hint_never_names_another_method(keys):
    with pytest.raises(nr.NestreportError) as refused:
        nr.Study("y ~ x", **keys).plan(pd.DataFrame({"x": range(20), "y": np.arange(20.0) ** 2}))
    assert "Did you mean" not in str(refused.value)


def test_every_check_has_a_title_and_a_remedy():
    texts = [str(say(f"checks.{code}_{part}")) for code in RULES for part in ("title", "remedy")]
    assert [text for text in texts if "not installed" in text] == []


def test_running_and_saving_never_loads_jinja(tmp_path):
    program = (
        "import sys, nestreport as nr; "
        "nr.Study.from_toml(sys.argv[1]).run(sys.argv[2], out=sys.argv[3]); "
        "sys.exit('jinja2' in sys.modules)"
    )
    arguments = [shutil.copy(KINDS / "binomial.toml", tmp_path), KINDS / "data.csv"]
    subprocess.run([sys.executable, "-c", program, *arguments, tmp_path / "run"], check=True)


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", NAMES)
def test_format_1_reads_whole_and_again_after_saving(name, tmp_path):
    stored = json.loads((KINDS / name / "record.json").read_text("utf-8"))
    result = nr.load(KINDS / name)
    record = result.record
    assert (record.format, record.first_format) == (2, 1)
    assert holds(record.model_dump(mode="json", context=WHOLE_SENTENCES), stored | {"format": 2})
    assert record.protocol.outer.phrase == stored["protocol"]["outer"]["phrase"]
    if name in QUICK:
        result.save(tmp_path)
        assert nr.load(tmp_path).record == record


def test_format_1_implies_its_defaults_where_they_apply():
    cox, lags, gamma = (nr.load(KINDS / name).record.study for name in ("cox", "lags", "gamma"))
    assert (cox["censoring"], gamma["censoring"]) == ("training", None)
    assert (lags["forecast_test"], gamma["forecast_test"]) == ("diebold_mariano", None)
    assert (lags["mase_scale"], gamma["comparison_method"]) == ("pooled", "format_1")
    assert "censoring" not in as_format_1(cox)
    assert as_format_1(cox | {"censoring": "test"})["censoring"] == "test"


def test_a_small_group_goes_unnamed_in_either_format():
    site = np.repeat([f"site {k}" for k in range(13)], [3, *[12] * 12])
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"site": site, "x": rng.normal(size=147), "y": rng.normal(size=147)})
    data.loc[:2, "y"] += 30
    new = nr.Study("y ~ x", group="site").run(data).record
    keys = migrated_record(new.model_dump(mode="json", context=WHOLE_SENTENCES))
    for record in new, Record.model_validate(keys, context=WHOLE_SENTENCES):
        whole, shown = (
            next(check.evidence for check in one.checks if check.code == "dominated")
            for one in (record, printable(record))
        )
        assert "; `site` site 0 holds " in whole
        assert shown == whole.replace("`site` site 0", "one `site`")


@pytest.mark.parametrize(
    ("old", "new"), [('"n_train": ', '"n_train": 1'), ('"seed": ', '"seed": 1')]
)
def test_an_edited_record_is_not_opened(old, new, tmp_path):
    file = shutil.copytree(KINDS / "gamma", tmp_path / "run") / "record.json"
    file.write_text(file.read_text("utf-8").replace(old, new, 1), "utf-8")
    with pytest.raises(nr.NestreportError, match="was edited"):
        nr.load(file.parent)
