"""The code, output and links of the manual, and the docstrings behind its reference."""

import doctest
import inspect
import re
import runpy
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import nestreport as nr
from nestreport import extend
from nestreport.assessed import Assessed

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
REFRESH = runpy.run_path(str(ROOT / "docs" / "refresh.py"))
SECTIONS = {
    section.partition("\n")[0]: [resolve_name(name) for name in re.findall(r"::: (\S+)", section)]
    for section in (ROOT / "docs" / "reference.md").read_text(encoding="utf-8").split("\n## ")[1:]
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def with_members(public):
    if public not in (nr.Study, nr.Result, Assessed):
        return [public]
    own = [name for name in vars(public) if not name.startswith(("_", "model_"))]
    return [public, *(getattr(public, name) for name in own)]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page not in REFRESH["PAGES"]],
    ids=lambda page: page.stem,
)
def test_the_manuals_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / f"{page.stem}_page.py"
    script.write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    assert "nr" in runpy.run_path(str(script))


@pytest.mark.slow
@pytest.mark.parametrize("page", REFRESH["PAGES"], ids=lambda page: page.stem)
def test_a_page_shows_what_its_code_prints_and_draws(page, tmp_path):
    remedy = f"Run python docs/refresh.py {page.stem}, and reread the page."
    texts = REFRESH["run"](page, tmp_path), page.read_text(encoding="utf-8")
    printed, quoted = (re.sub(r"Python 3[.\d]+", "Python", text).split() for text in texts)
    assert printed == quoted, remedy
    pictures = REFRESH["pictures"](page, tmp_path)
    assert set(pictures) == set(page.with_suffix("").glob("*.png")), remedy
    for path, fresh in pictures.items():
        with Image.open(path) as shown:
            assert shown.size == fresh.size, remedy
            gaps = np.abs(np.asarray(shown.convert("RGB"), int) - np.asarray(fresh, int))
        # The stored picture has 256 colours; one changed digit moves some pixel by far more.
        assert gaps.max() < 64, f"{path.name}: {remedy}"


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


def test_the_reference_lists_every_public_name():
    public = {getattr(module, name) for module in (nr, extend) for name in module.__all__}
    public = public - {nr.verify} | {nr.verify.rerun.verify, Assessed}
    assert {one for section in SECTIONS.values() for one in section} == public


def test_every_parameter_and_result_is_described():
    internal = {"type", "scheme", "grids", "class_name", "code", "objects"}
    for public in (
        one for names in SECTIONS.values() for name in names for one in with_members(name)
    ):
        described = set(re.findall(r"^    \**(\w+): ", inspect.getdoc(public), re.M))
        if inspect.isroutine(public):
            signature = inspect.signature(public)
            assert described == set(signature.parameters) - {"self"}, public
            assert ("Returns:" in public.__doc__) == (signature.return_annotation is not None), (
                public
            )
        elif hasattr(public, "model_fields") and public is not nr.Study:
            shared = set() if public is extend.ModelSpec else set(extend.ModelSpec.model_fields)
            assert set(public.model_fields) - shared - internal <= described, public
            assert described - {"shared"} <= set(public.model_fields), public


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "section",
    [pytest.param(name, marks=[pytest.mark.slow] * (name == "Results")) for name in SECTIONS],
)
def test_every_public_name_has_an_example_that_holds(section, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, runner = {"np": np, "pd": pd, "nr": nr, "extend": extend}, doctest.DocTestRunner()
    names["__name__"] = __name__
    for public in (one for name in SECTIONS[section] for one in with_members(name)):
        test = doctest.DocTestParser().get_doctest(public.__doc__, names, repr(public), None, 0)
        failed, attempted = runner.run(test, clear_globs=False)
        assert attempted and not failed, public
        names = test.globs
