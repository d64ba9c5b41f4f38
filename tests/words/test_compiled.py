"""The compiled templates that are kept between runs."""

from jinja2 import BaseLoader

from nestreport.words import macros
from nestreport.words.layers import using


def test_kept_code_follows_its_source_and_survives_damage(tmp_path, monkeypatch):
    (here := tmp_path / "macros.py").touch()
    monkeypatch.setattr(macros, "__file__", str(here))
    monkeypatch.setattr("nestreport.words.layers._extensions", {})  # other tests register some

    def rendered(source):
        return macros.environment(BaseLoader()).from_string(source).render(x="<")

    assert [rendered("a{{ x }}"), rendered("a{{ x }}"), rendered("b")] == ["a&lt;", "a&lt;", "b"]
    kept = list(tmp_path.glob("__pycache__/*"))
    assert len(kept) == 2
    for file in kept:
        file.write_bytes(file.read_bytes()[:40])
    assert rendered("a{{ x }}") == "a&lt;"
    with using(tmp_path):
        assert rendered("an organisation's own") == "an organisation's own"
    assert len(list(tmp_path.glob("__pycache__/*"))) == 2
