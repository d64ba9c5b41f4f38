"""The shipped examples, and the code in the manual and the docstrings."""

import doctest
import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from pypdf import PdfReader

import nestreport as nr

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "script", sorted(ROOT.glob("examples/*/analysis.py")), ids=lambda path: path.parent.name
)
def test_a_script_gives_the_numbers_of_its_study_file(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripted = runpy.run_path(str(script))["result"].record
    declared = nr.Study.from_toml(script.with_name("study.toml")).run().record
    assert (scripted.run_id, scripted.estimate) == (declared.run_id, declared.estimate)
    (report,) = tmp_path.glob("*.pdf")
    assert scripted.run_id in PdfReader(report).pages[0].extract_text()


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("examples/*/study.toml")), ids=lambda path: path.parent.name
)
def test_only_the_noise_example_lacks_skill(path):
    record = nr.Study.from_toml(path).run().record
    rival = record.benchmarks.get("no_predictors") or next(iter(record.benchmarks.values()))
    gain = rival.value - record.estimate.value
    if path.parent.name == "noise":
        assert record.estimate.lower < 0.5 < record.estimate.upper
    else:
        assert (gain < 0) == record.measure_info[record.estimate.measure].higher_is_better


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (not blocks(page, "python")))
        for page in PAGES
        if blocks(page, "python") or "tutorials" in page.parts
    ],
    ids=lambda page: page.stem,
)
def test_the_manuals_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for commands in blocks(page, "sh") if "tutorials" in page.parts else []:
        subprocess.run(["sh", "-ec", commands], check=True)
    script = tmp_path / f"{page.stem}_page.py"
    script.write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    assert "nr" in runpy.run_path(str(script)) or list(tmp_path.glob("*.pdf"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.stem
)
def test_the_manuals_study_keys_are_valid(page):
    for block in blocks(page, "toml"):
        assert nr.Study.from_mapping({"formula": "y ~ x"} | tomllib.loads(block)).formula


def test_the_manuals_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [
        page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme
    ] == []


def test_every_study_key_is_in_the_manual():
    page = (ROOT / "docs" / "study.md").read_text(encoding="utf-8")
    assert [key for key in nr.Study.model_fields if f"`{key}`" not in page] == []


@pytest.mark.parametrize("name", nr.__all__)
def test_a_public_name_has_an_example_that_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = nr.verify.rerun.verify if name == "verify" else getattr(nr, name)
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(
        public, globs=dict(vars(sys.modules[public.__module__]))
    ):
        runner.run(test)
    assert runner.tries
    assert not runner.failures
