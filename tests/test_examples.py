"""The shipped examples."""

import runpy
from pathlib import Path

import pytest
from pypdf import PdfReader

import nestreport as nr

ROOT = Path(__file__).parents[1]


def examples(file, quick):
    return [
        pytest.param(path, id=name, marks=[pytest.mark.slow] * (name not in quick))
        for path in sorted(ROOT.glob(f"examples/*/{file}"))
        for name in [path.parent.name]
    ]


@pytest.mark.parametrize("script", examples("analysis.py", quick=["health_visits"]))
def test_a_script_gives_the_numbers_of_its_study_file(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripted = runpy.run_path(str(script))["result"].record
    declared = nr.Study.from_toml(script.with_name("study.toml")).run().record
    assert (scripted.run_id, scripted.estimate) == (declared.run_id, declared.estimate)
    (report,) = tmp_path.glob("*.pdf")
    assert scripted.run_id in PdfReader(report).pages[0].extract_text()


@pytest.mark.parametrize("path", examples("study.toml", quick=["noise", "survival", "equipment"]))
def test_only_the_noise_example_lacks_skill(path):
    record = nr.Study.from_toml(path).run().record
    rival = record.benchmarks.get("no_predictors") or next(iter(record.benchmarks.values()))
    gain = rival.value - record.estimate.value
    if path.parent.name == "noise":
        assert record.estimate.lower < 0.5 < record.estimate.upper
    else:
        assert (gain < 0) == record.measure_info[record.estimate.measure].higher_is_better
