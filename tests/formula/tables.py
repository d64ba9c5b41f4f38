"""Small tables, and the steps from a formula to its matrix."""

import numpy as np

from nestreport.data.table import Column, Table
from nestreport.formula import Designer, parse


def column(values):
    if isinstance(values, Column):
        return values
    known = [value for value in values if value is not None]
    if isinstance(known[0], str):
        levels = tuple(sorted(set(known)))
        codes = [np.nan if value is None else levels.index(value) for value in values]
        return Column("label", np.array(codes, dtype=float), levels)
    kind = "logical" if isinstance(known[0], bool | np.bool_) else "number"
    return Column(kind, np.array(values, dtype=float))


def table(**values):
    columns = {name: column(x) for name, x in values.items()}
    return Table(columns, len(next(iter(columns.values())).values))


def mixed_table(seed=0, n=60):
    rng = np.random.default_rng(seed)
    return table(
        y=rng.normal(size=n),
        x=rng.uniform(1, 9, n),
        z=rng.normal(size=n),
        k=rng.integers(1, 5, n),
        g=rng.choice(list("abcd"), n, p=[0.5, 0.3, 0.15, 0.05]).tolist(),
        b=rng.random(n) < 0.5,
        day=Column("date", 18262.0 + np.arange(n)),
    )


def terms_of(right, data, functions=None, **params):
    dot = [name for name in data if name != "y"]
    return parse(f"~ {right}").terms(data, dot, params, functions or {})


def encode(right, data, train=None, *, impute=False, indicators=False, functions=None):
    """Check on every row, then learn on `train`."""
    terms, rows = terms_of(right, data, functions), np.arange(data.n_rows)
    designer = Designer(data, impute=impute, functions=functions or {})
    designer.check(terms, rows)
    return designer.learn(terms, rows if train is None else np.array(train), indicators=indicators)
