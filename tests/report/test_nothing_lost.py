"""Users' text stays text, their files stay theirs, and a result can leave its process."""
# ruff: noqa: S301

import copy
import logging
import pickle
import re
import shlex
import sys
import warnings
from html.parser import HTMLParser
from io import BytesIO
from pathlib import Path, PureWindowsPath

import docx
import numpy as np
import pytest
from pypdf import PdfReader
from report import studies
from sklearn.tree import DecisionTreeRegressor
from verify.kinds import KINDS, command, each_kind, panel

import nestreport as nr
from nestreport import report
from nestreport.cli.options import quoted
from nestreport.report.writers.pdf import pdf

MARKS = "\u202e\u2067\u200f\u061c"


@pytest.fixture(scope="module")
def marked():
    name = f"x{MARKS}¹²"
    data = panel().rename(columns={"x": name, "z": "שלום"})
    document = {"authors": f"A¹², B{MARKS}³", "purpose": MARKS}
    study = nr.Study(
        f"y ~ `{name}` + שלום", title=f"A {MARKS}", outer=nr.Holdout(), document=document
    )
    return study.run(data)


@pytest.fixture
def small(marked):
    run = marked._run
    return studies.changed(run, diagnostics=type(run.record.diagnostics)())


def test_no_attribute_holds_markup_and_no_direction_mark_is_printed(marked, small, tmp_path):
    files = report.write_reports(small, [tmp_path / f"r.{s}" for s in ("html", "tex", "docx")])
    page, tex = (file.read_text("utf-8") for file in files[:2])
    parser, attributes = HTMLParser(), []
    parser.handle_starttag = lambda _, pairs: attributes.extend(value for _, value in pairs)
    parser.feed(page)
    assert "A¹², B³" in attributes and not [one for one in attributes if re.search("<\\w", one)]
    word = docx.Document(files[2]).element.xml
    for text in (page, tex, word, repr(marked), marked._repr_html_(), marked.methods()):
        assert not set(MARKS) & set(text)
    assert "<bdi>שלום</bdi>" in page and "שלום\u200e" in word


def test_a_letter_without_a_font_warns_even_if_logging_is_off():
    logging.disable()
    try:
        with pytest.warns(UserWarning, match="No installed font"):
            content = pdf("<p>a \U00016fe4\U0010fffd</p>", {})
    finally:
        logging.disable(logging.NOTSET)
    assert "[U+10FFFD]" in PdfReader(BytesIO(content)).pages[0].extract_text()


@pytest.mark.parametrize("suffix", ["html", "docx", "tex"])
def test_a_file_that_is_not_ours_is_kept(small, tmp_path, suffix):
    text = f"Three years of work, on Run {small.record.run_id}."
    path, taken = tmp_path / f"thesis.{suffix}", tmp_path / f"superseded-1-thesis.{suffix}"
    path.write_text(text)
    taken.write_text("older")
    with pytest.warns(UserWarning, match=f"kept as .*superseded-2-thesis.{suffix}"):
        report.write_report(small, path)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*kept as")
        report.write_report(small, path, document={"purpose": "Our own is replaced."})
    assert [one.read_text() for one in sorted(tmp_path.glob("superseded*"))] == ["older", text]


def edit_word(path):
    document = docx.Document(path)
    document.add_paragraph("A week of work.")
    document.save(path)


def edit_latex(path):
    path.write_bytes(
        path.read_bytes().replace(b"\\end{document}", b"A week of work.\\end{document}")
    )


@pytest.mark.parametrize(("suffix", "edit"), [("docx", edit_word), ("tex", edit_latex)])
def test_an_edited_report_is_kept(small, tmp_path, suffix, edit):
    path = report.write_report(small, tmp_path / f"paper.{suffix}")
    edit(path)
    edited = path.read_bytes()
    with pytest.warns(UserWarning, match="was edited"):
        report.write_report(small, path)
    assert [one.read_bytes() for one in tmp_path.rglob("superseded*")] == [edited]
    assert path.read_bytes() != edited


@each_kind
def test_a_result_can_be_pickled(kind):
    result = KINDS[kind]().run(panel())
    back = pickle.loads(pickle.dumps(result))
    assert back.record == result.record and back.predictions.equals(result.predictions)
    new, history = panel().assign(t=lambda data: data["t"] + 16), panel()
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(*(x.predict(new, history=history) for x in (back, result)))


def test_a_pickled_result_keeps_its_lambdas_and_its_estimator():
    models = {"tree": nr.Estimator(DecisionTreeRegressor(max_depth=2))}
    study = nr.Study("y ~ f(x)", functions={"f": lambda x: x**2}, models=models, outer=nr.Holdout())
    result = study.run(panel())
    twice = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    for other in (twice, copy.copy(result)):
        assert other.predict(panel()).tolist() == result.predict(panel()).tolist()
        assert other.compare("tree", "no_predictors") == result.compare("tree", "no_predictors")


def test_printed_commands_suit_both_shells():
    assert quoted(PureWindowsPath(r"C:\runs\a.toml")) == "C:/runs/a.toml"
    assert quoted(Path("my R&D (new)/it's.toml")) == '"my R&D (new)/it\'s.toml"'
    assert shlex.split(quoted(Path('-a "$b'))) == ['./-a "$b']


@pytest.mark.parametrize(
    "crash",
    [KeyError(), MemoryError(), EOFError(), BrokenPipeError(32, ""), SystemExit(1)],
    ids=repr,
)
def test_no_crash_looks_like_a_failed_verification(crash, monkeypatch):
    def crashing(*_, **__):
        raise crash

    monkeypatch.setattr("nestreport.verify.rerun.verify", crashing)
    monkeypatch.setattr(sys, "stdout", sys.stdout)  # Typer replaces both after a broken pipe
    monkeypatch.setattr(sys, "stderr", sys.stderr)
    assert command("verify", "run") == 4
