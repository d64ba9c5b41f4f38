"""The author's words for columns and models."""

import re

import pytest
from report import studies

import nestreport as nr
from nestreport import report
from nestreport.errors import StudyError
from nestreport.words import say
from nestreport.words.filters import in_words
from nestreport.words.names import labelled

RAW = {"x": "sys_bp", "site": "site_id", "sex": "sex_cd", "y": "ldl_c", "size": "wt_v"}
LABELS = {
    "sys_bp": "Pressure <b>",
    "site_id": "Clinic",
    "sex_cd": "Sex",
    "ldl_c": "Cholesterol",
    "wt_v": "Sampling weight",
    "m_one": "Full model",
    "m_two": "Small model",
}


def test_raw_names_stand_only_in_formulas_and_in_the_table_that_maps_them():
    run = studies.run_of(
        studies.panel().rename(columns=RAW),
        "log(ldl_c + 9) ~ sys_bp + sex_cd",
        group="site_id",
        weights="wt_v",
        subgroups=["sex_cd"],
        models={"m_one": nr.GLM(), "m_two": nr.GLM("~ sys_bp")},
        document={"labels": LABELS},
    )
    built, methods = report.everything(run), report.methods(run)
    prose = [
        "".join(built.words(span) for span in studies.spans(text) if span.kind != "code")
        for block in built.blocks
        for text in studies.texts(block)
    ]
    figure = report.figure(run, "tuning")
    prose += [built.title, methods, methods.results, *(one.get_title() for one in figure.axes)]
    assert not re.findall(r".{,30}[a-z]_[a-z].{,30}", "\n".join(prose))
    assert all(label in " ".join(prose) for label in LABELS.values())
    tables = report.tables(run)
    assert dict(tables["labels"].to_numpy().tolist()) == {k: LABELS[k] for k in RAW.values()}
    assert set(tables["characteristics"]["column"]) == set(RAW.values())


def test_a_check_gives_a_term_in_the_authors_words():
    facts = {"statistic": 9.0, "df": 2, "p_value": 0.01, "terms": ["log(sys_bp)", "age"]}
    with labelled(LABELS):
        markup = say("checks.proportional_hazards", **facts).worded().markup
    assert "for log(Pressure &lt;b&gt;) and <code>age</code>." in markup


def test_a_files_labels_serve_unless_the_author_gives_others(tmp_path):
    labels = {"x": "Pressure", "y": "Cholesterol", "z": "Unused"}
    data = studies.panel(4, 10)[["x", "y", "z"]]
    data.to_stata(tmp_path / "d.dta", variable_labels=labels, write_index=False)
    run = studies.run_of(tmp_path / "d.dta", "y ~ x", document={"labels": {"y": "LDL"}})
    assert run.record.data.labels == {"x": "Pressure", "y": "Cholesterol"}
    assert "predict LDL" in report.methods(run) and "on Pressure" in report.methods(run)
    assert report.everything(run, {"labels": {"x": "SBP"}}).title.startswith("Predicting LDL")
    assert run.record.run_id == studies.run_of(data, "y ~ x").record.run_id


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("log(x) × g: x", "log(Dose) × Arm: x"),
        ('I(g == "x") + ns(`a b`, df = 2)', 'I(Arm == "x") + ns(Age, df = 2)'),
        ("a b: 1", "Age: 1"),
    ],
)
def test_only_the_columns_of_a_term_are_reworded(term, words):
    with labelled({"x": "Dose", "g": "Arm", "a b": "Age", "log": "no", "df": "no"}):
        assert in_words(term) == words


def test_a_blank_label_is_refused():
    with pytest.raises(StudyError, match="labels"):
        nr.Study("y ~ x", document={"labels": {"x": " "}})


def test_the_word_for_a_row_is_each_report_s_own():
    run = studies.run_of(studies.panel(), "case ~ x", outer=nr.KFold(2))
    for words, plural in [
        ({"row": "patient"}, "patients"),
        ({"row": "child", "rows": "children"}, "children"),
        ({}, "rows"),
    ]:
        text = report.methods(studies.changed(run, study=run.record.study | {"document": words}))
        assert f"for new {plural} from" in text and f"The data were 144 {plural}" in text
        assert f"same held-out {plural}" in text.results
