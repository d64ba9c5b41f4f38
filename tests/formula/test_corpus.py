"""Each formula in the corpus gives the columns of R or patsy, or says what to write instead."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from formula.corpus import REFERENCE, ROWS, cases, digest, made_up
from formula.tables import table

from nestreport.data.table import Column
from nestreport.errors import FormulaError
from nestreport.formula import Designer, parse

CASES = cases()
EVERY = np.arange(len(ROWS))
# Formulas for a model that nestreport does not fit, and what their message says to write.
OTHER_MODELS = {
    r"frailty": "write `strata(g)`",
    r"tt\(": "Write the column itself",
    r"pspline\(": "Write `ns(x, df = {df})`",
    r"ridge\(": 'type = "ridge"',
    r"Surv\(\w+, \w+, \w+[ )]|left": "Write Surv(time, status)",
    r"te\(x\w?, \w+[,)]": "Write `te(cr(x, df = 4)",
    r"ti\(": "Write `ns(x, 3):ns(z, 3)`",
    r"\bs\(x\w?, \w+[,)]": "ns(x, 3) * ns(z, 3)",
    r"sp = |m = 1": "Leave it out",
    r'"tp"': "cubic regression spline",
}
# Those for a model that it does fit.
NOT_READ = {
    r"^c\(": "Name one",
    r", , ": "as in `C(g, poly, 1)`",
}


def as_table(frame):
    return table(
        **{
            name: Column("label", x.cat.codes.to_numpy(float), tuple(x.cat.categories))
            if x.dtype == "category"
            else x.to_numpy()
            for name, x in frame.items()
        }
    )


def close(ours, theirs):
    np.testing.assert_allclose(
        ours, np.array(theirs, dtype=float), rtol=1e-9, atol=1e-8, strict=True
    )


def compare(case):
    frame, formula = made_up(case["columns"]), parse(case["formula"])
    data, response = as_table(frame), formula.response
    assert set(formula.mentioned) <= set(data)
    dot = [name for name in data if not response or name not in response.columns]
    terms = formula.terms(data, dot, {}, {})
    designer = Designer(data, impute=False, functions={})
    designer.check(terms, EVERY)
    encoding = designer.learn(terms, EVERY)
    x = encoding.matrix(EVERY)
    if response:
        y = response.evaluate(data, {})[: 1 if response.form == "Surv" else 2]
        if "response" in case:
            close(digest(np.transpose([one.values for one in y])), case["response"])

    smooth = [at for at, term in enumerate(terms.products) if term[0].label.startswith("s(")]
    fixed = ~np.isin(encoding.term_of_column, smooth)  # smooths are held to mgcv by their fits
    assert len(smooth) == len(case.get("smooths", ()))
    if "::" in case["source"]:
        close(digest(x[:, fixed]), case["values"])
    else:  # patsy puts terms in another order
        close(np.sort(digest(x)), sorted(case["values"]))
    if "names" in case and not re.search(
        "base =|SAS|addNA", case["formula"]
    ):  # R numbers these levels
        assert np.array(encoding.names)[fixed].tolist() == [
            re.sub(r"\w+:::?", "", name) for name in case["names"]
        ]

    blocks = []
    for effect in terms.random_effects:
        z = designer.learn(effect.terms, EVERY).matrix(EVERY)
        groups = frame.groupby(effect.group.split(":"), observed=True).ngroups
        blocks.append([groups, *[digest(ROWS * 0 + 1)[0]] * effect.terms.intercept, *digest(z)])
    theirs = [[block["groups"], *block["values"]] for block in case.get("random", ())]
    for ours, block in zip(sorted(blocks), sorted(theirs), strict=True):
        close(np.array(ours), block)

    # A saved model gives any few rows the columns that they had among all of them.
    state, few = json.loads(json.dumps(encoding.state(), allow_nan=False)), EVERY[5:8]
    restored = Designer(as_table(frame.iloc[few]), impute=False, functions={}).restore(state)
    np.testing.assert_allclose(restored.matrix(np.arange(3)), x[few], rtol=1e-12, atol=1e-14)
    assert restored.names == encoding.names and len(encoding.readable_names) == x.shape[1]
    assert restored.describe() == encoding.describe()


def advice(case, refusals):
    return [words for pattern, words in refusals.items() if re.search(pattern, case["formula"])]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"][:70])
def test_it_gives_their_columns_or_says_what_to_write(case):
    if words := advice(case, OTHER_MODELS | NOT_READ):
        with pytest.raises(FormulaError, match=re.escape(words[0])):
            compare(case)
    else:
        compare(case)


def test_the_manual_gives_each_sources_counts():
    page = (REFERENCE.parents[1] / "docs" / "formulas.md").read_text("utf-8")
    found = pd.DataFrame(
        {
            "source": case["source"].partition(":")[0],
            "works": not advice(case, OTHER_MODELS | NOT_READ),
        }
        for case in CASES
        if "written" not in case
    )
    for source, works in [*found.groupby("source").works, ("All", found.works)]:
        assert re.search(rf"\| {source}\b[^|]* \| {len(works)} \| {works.sum()} \|", page), source
