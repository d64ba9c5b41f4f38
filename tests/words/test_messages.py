import json
import pickle

import numpy as np
import pytest

from nestreport.errors import ReportError
from nestreport.record.base import Part
from nestreport.words import Text, layers, say, using


class Remark(Part):
    text: Text
    others: list[Text] = []
    reason: Text | None = None


class LaterRemark(Remark):
    count: int = 0


def folder_with(path, macros):
    (path / "text").mkdir(parents=True)
    (path / "text" / "demo.j2").write_text(macros, encoding="utf-8")
    return path


@pytest.fixture
def extension(tmp_path, monkeypatch):
    monkeypatch.setattr(layers, "_extensions", {})
    macros = """
    {% macro gaps(column, rows) %}
      {{ column|code }} lacks {{ rows|counted("value") }}
      {% if rows > 1 %}, which is many{% endif %}
      .
    {% endmacro %}
    {% macro both(parts) %}{{ parts|listing|capital }}{% endmacro %}
    {% macro ratio(value) %}a ratio of {{ value|figure }}{% endmacro %}
    """
    layers.add_folder(folder_with(tmp_path / "extension", macros))


def test_a_field_stores_facts_and_reads_as_a_string(extension):
    remark = LaterRemark(text=say("demo.gaps", column="age", rows=np.int64(1200)), others=["mine"])
    stored = json.loads(remark.model_dump_json())
    assert stored["text"] == {"code": "demo.gaps", "facts": {"column": "age", "rows": 1200}}
    for one in (remark, LaterRemark(**stored), pickle.loads(pickle.dumps(remark))):  # noqa: S301
        assert json.dumps(one.text) == '"`age` lacks 1,200 values, which is many."'
        assert dict(one)["others"] == ["mine"]
        assert one.reason is None


def test_words_that_were_read_are_stored_as_their_message_again(extension):
    remark = Remark(text=say("demo.ratio", value=-float("inf")))
    assert remark.text == "a ratio of −inf"
    copied = remark.model_copy(update={"others": [remark.text]})
    assert vars(copied)["others"] == [remark.text.message]
    assert Remark(text=remark.text) == remark


def test_users_text_is_never_markup(extension):
    name = "<code>a  &amp; `b` {{ 1 }}</code>"
    text = say("demo.both", parts=[say("demo.ratio", value=2), name]).worded()
    assert text == f"A ratio of 2.00 and {name}"
    assert "<" not in text.markup


def test_an_organisation_rewords_one_macro_and_only_while_in_use(extension, tmp_path):
    folder = folder_with(tmp_path / "ours", "{% macro ratio() %}some ratio{% endmacro %}")
    remark = Remark(text=say("demo.both", parts=[say("demo.ratio", value=2), "x"]))
    with using(folder):
        assert remark.text == "Some ratio and x"
    assert remark.text == "A ratio of 2.00 and x"


def test_a_code_without_a_template_shows_its_facts():
    text = str(say("absent.zeros", share=0.25, columns=["a", "b"]))
    assert text.startswith("[`absent.zeros`, share = 0.25; columns = a and b: ")
    assert "not installed" in text


@pytest.mark.parametrize("body", ["{{ typo }}", "{% if %}", "{{ value.__class__.__mro__ }}"])
def test_a_faulty_macro_is_named(tmp_path, body):
    folder = folder_with(tmp_path, "{% macro ratio(value) %}" + body + "{% endmacro %}")
    with using(folder), pytest.raises(ReportError, match=r"demo\.j2.* cannot be used"):
        str(say("demo.ratio", value=2))
