"""Term labels, coefficient names and every column, against R's model.matrix."""

import json
from pathlib import Path

import numpy as np
import pytest
from formula.tables import encode, terms_of

from nestreport.data.table import Column, Table
from nestreport.formula import Designer

R = json.loads((Path(__file__).parents[1] / "reference/formula_matrices.json").read_text())
KINDS = {"numeric": "number", "factor": "label", "logical": "logical", "Date": "date"}
DATA = Table(
    {
        name: Column(KINDS[x["kind"]], np.array(x["values"], dtype=float), tuple(x["levels"]))
        for name, x in R["columns"].items()
    },
    44,
)
TRAIN, NEW = np.arange(40), np.arange(40, 44)
each_case = pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["formula"])


def test_every_case_is_present():
    assert len(R["cases"]) == 122


@each_case
def test_columns_equal_rs(case):
    encoding = encode(case["formula"], DATA, TRAIN)
    ours = np.vstack([np.sqrt(TRAIN + 1) @ encoding.matrix(TRAIN), encoding.matrix(NEW)])
    np.testing.assert_allclose(ours, np.reshape(case["values"], ours.shape), rtol=1e-9, atol=1e-10)
    assert encoding.intercept == case["intercept"]
    assert list(encoding.term_of_column) == case["term_of_column"]
    if "names" in case:
        assert list(encoding.terms.labels) == case["labels"]
        assert list(encoding.names) == case["names"]


@each_case
def test_text_and_state_restore_the_same_columns(case):
    encoding = encode(case["formula"], DATA, TRAIN)
    again = terms_of(encoding.terms.text, DATA)
    assert (again, again.labels) == (encoding.terms, encoding.terms.labels)
    state = json.loads(json.dumps(encoding.state(), allow_nan=False, sort_keys=True))
    restored = Designer(DATA, impute=False, functions={}).restore(state)
    np.testing.assert_array_equal(restored.matrix(NEW), encoding.matrix(NEW))
    assert restored.names == encoding.names
    assert restored.describe() == encoding.describe()
    assert restored.state() == state
