"""Small simulated studies, and ways to read their reports."""

import re
from functools import cache
from html import unescape

import numpy as np
import pandas as pd
from pypdf import PdfReader

import nestreport as nr
from nestreport.record.schema import Run
from nestreport.report.build import build
from nestreport.report.source import Source
from nestreport.report.table import Table
from nestreport.report.template import load_template
from nestreport.report.text import spans
from nestreport.spec.document import Document

AWKWARD = ["<script>", "{{ 7*7 }}", r"\input{x}", "50% & more_", "=1+1", "$a^$", "[b]--c"]
LONG = "a_very_long_name_without_any_space_" * 6
FOREIGN = ["東京都の病院", "Αθήνα", "Москва", "Łódź"]


def run_of(data, formula, **keys) -> Run:
    return nr.Study(formula, **keys).run(data)._run


def changed(run, **fields) -> Run:
    return Run(run.record.model_copy(update=fields), run.tables, run.model, run.assessments)


def panel(groups=12, periods=12, seed=0):
    random = np.random.default_rng(seed)
    n = groups * periods
    data = pd.DataFrame(random.normal(size=(n, 3)), columns=["x", "z", "y"])
    data["y"] += data.x
    return data.assign(
        site=np.repeat([f"s{k}" for k in range(groups)], periods),
        year=np.tile(np.arange(periods) + 2000, groups),
        sex=random.choice(["f", "m"], n),
        case=(data.y > 0).astype(int),
        count=random.poisson(np.exp(1 + data.x / 3)),
        grade=pd.qcut(data.y, 3, labels=["low", "mid", "high"]).astype(str),
        size=random.uniform(1, 2, n),
    )


def two_models():
    return {"linear": nr.GLM(), "ridge": nr.Ridge(grid={"penalty": [1, 0.1, 0.01]})}


@cache
def grouped():
    return run_of(panel(), "case ~ x + z", group="site", models=two_models(), subgroups=["sex"])


@cache
def forecast():
    keys = {"outer": nr.RollingOrigin(origins=12, horizon=2), "inner": nr.RollingOrigin(origins=2)}
    keys["acceptance"] = {"mse": 50, "r2": 0.999}
    return run_of(panel(1, 60), "y ~ x", time="year", models=two_models(), **keys)


@cache
def awkward():
    """Markup, long names and other scripts, wherever a user can put text."""
    names = [*AWKWARD, *FOREIGN, LONG]
    data = panel(12, 24).assign(site=np.repeat(names, 24), kind=np.tile(names, 24))
    data = data.rename(columns={"z": LONG, "y": "<b>$y_&", "site": "</style>病院"})
    return run_of(
        data,
        f"`<b>$y_&` ~ x + {LONG} + kind",
        group="</style>病院",
        models={AWKWARD[2]: nr.GLM(), LONG: two_models()["ridge"], AWKWARD[5]: nr.GLM("~ x")},
        subgroups=["kind"],
        title=" ".join(AWKWARD),
        document={
            "purpose": "\n\n".join([*names, "bell\x07"]),
            "authors": '"><i>',
            "version": "~#",
        },
    )


def many_origins():
    keys = {"outer": nr.RollingOrigin(origins=200), "inner": nr.RollingOrigin(origins=2)}
    data = panel(1, 260).eval("y = y * 3e-5")
    return run_of(data, "y ~ x", time="year", models=two_models(), **keys)


def many_groups():
    data = panel(1000, 10).eval("y = y * 1e6")
    return run_of(data, "y ~ x", group="site", outer=nr.LeaveOneGroupOut(), subgroups=["year"])


def many_candidates():
    grid = {"df": [1, 2, 3, 4, 5], "penalty": np.geomspace(1e3, 1e-5, 400)}
    return run_of(panel(), "y ~ x", models={"ridge": nr.Ridge("~ ns(x, {df}) + z", grid=grid)})


def many_terms():
    values = np.random.default_rng(0).normal(size=(40, 10_001))
    data = pd.DataFrame(values).add_prefix("v")
    formula = "v0 ~ " + " + ".join(data.columns[1:])
    return run_of(data, formula, models={"ridge": two_models()["ridge"]}, outer=nr.KFold(3))


STRESS = [many_origins, many_groups, many_candidates, many_terms, awkward]


def texts(block):
    """All that a block prints."""
    if isinstance(block, Table):
        if not block.printed:
            return []
        rows = [[one.header for one in block.columns], *block.rows]
        return [block.caption, [[cell, " | "] for row in rows for cell in row], block.footnote]
    names = ("label", "text", "items", "paragraphs", "caption")
    return [*(getattr(block, name, "") for name in names), *getattr(block, "words", {}).values()]


def sections(run, template="paper", **statements):
    """Section name → its words, without drawing anything."""
    source = Source(
        run.record, run.record, run.assessments, Document(**statements), load_template(template)
    )
    built = build(source)

    def words(block):
        return " ".join("".join(map(built.words, spans(part))) for part in texts(block))

    return {s.name: " ".join(" ".join(map(words, s.blocks)).split()) for s in built.sections}


def html_text(path):
    body = path.read_text("utf-8").partition("<body>")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", "", body.replace("</td>", " | "))).split())


def pdf_text(path, pages=slice(None)):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages[pages]).split())
