"""Training rows alone decide the columns."""

import numpy as np
import pytest
from formula.tables import encode, mixed_table, table, terms_of

from nestreport.data.table import Column, Table
from nestreport.errors import FitError, FormulaError
from nestreport.formula import Designer, layout, source
from nestreport.formula.splines import NaturalSpline, RestrictedCubic

FORMULAS = [
    "x + z + g + b + day",
    "log(x) * g + I(x^z) + exp(z) + sin(x)",
    "factor(k):z + relevel(g, 'd') + I(g %in% c('a', 'd'))",
    "0 + g:b + poly(x, 2, raw = TRUE)",
    "ns(log(x), 3) * b + bs(z, 5)",
    "poly(scale(x), 2) + rcs(z, 3) + cut(z, 3)",
    "as.numeric(g) + as.numeric(factor(k)) + ifelse(b, g, 'none')",
    "z + offset(log(x)) + strata(g, k)",
]


def with_gaps(data, rng):
    def holed(x):
        return Column(x.kind, np.where(rng.random(data.n_rows) < 0.1, np.nan, x.values), x.levels)

    return Table({name: holed(x) for name, x in data.items()}, data.n_rows)


def spoiled(data, rows, rng):
    """Put extremes, gaps and new levels, which sort first and last, in these rows."""
    columns = {}
    for name, x in data.items():
        values, levels = x.values.copy(), x.levels
        choices = {"number": [1e9, -7.5, 0, np.inf], "logical": [0, 1], "date": [0]}.get(x.kind)
        if x.kind == "label":
            values, levels, choices = values + 1, ("0", *levels, "zz"), [0, len(levels) + 1]
        values[rows] = rng.choice([*choices, np.nan], len(rows))
        columns[name] = Column(x.kind, values, levels)
    return Table(columns, data.n_rows)


def lessons(terms, data, train, impute):
    encoding = Designer(data, impute=impute, functions={}).learn(terms, train, indicators=impute)
    matrix, offset, strata = encoding.matrix(train), encoding.offset(train), encoding.strata(train)
    assert matrix.flags.forc
    extras = [None if values is None else values.tolist() for values in (offset, strata)]
    return matrix.tobytes(), matrix.strides, extras, encoding.names, encoding.key, encoding.state()


@pytest.mark.parametrize("gaps", ["refused", "none", "imputed"])
@pytest.mark.parametrize("right", FORMULAS)
def test_other_rows_change_no_bit(right, gaps):
    for seed in range(6):
        rng, data = np.random.default_rng(seed), mixed_table(seed, n=[70, 700][seed % 2])
        data = with_gaps(data, rng) if gaps == "imputed" else data
        held = rng.random(data.n_rows) < 0.4
        train, terms = np.flatnonzero(~held), terms_of(right, data)
        other = spoiled(data, np.flatnonzero(held), rng)
        impute = gaps != "refused"
        assert lessons(terms, other, train, impute) == lessons(terms, data, train, impute)


@pytest.mark.parametrize("cells", [source.Cache.limit, 500])
def test_caches_change_nothing(cells, monkeypatch):
    rng = np.random.default_rng(1)
    data = with_gaps(mixed_table(1, n=90), rng)
    splits = [np.split(rng.permutation(90), [50]) for _ in range(3)]
    jobs = [(right, np.sort(train), test) for train, test in splits for right in FORMULAS]
    fresh = [encode(right, data, train, impute=True).matrix(test) for right, train, test in jobs]
    monkeypatch.setattr(source.Cache, "limit", cells)
    monkeypatch.setattr(layout, "_CHUNK_ROWS", 16)
    designer, shared = Designer(data, impute=True, functions={}), {}
    encodings = [
        designer.learn(terms_of(right, data), shared.setdefault(train.tobytes(), train))
        for right, train, _ in jobs
    ]
    for encoding, (_, train, test), expected in zip(encodings, jobs, fresh, strict=True):
        encoding.matrix(train)
        np.testing.assert_array_equal(encoding.matrix(test), expected)
        assert encoding.matrix(test[:0]).shape == (0, expected.shape[1])


def test_the_key_is_shared_only_where_the_columns_are():
    data = table(x=[1, 2, 3, 4, 5, None], g=list("ababcb"))

    def key(right, train):
        return encode(right, data, train, impute=True).key

    assert key("log(x) * g", [0, 1, 2]) == key("log(x) * g", [1, 2, 3]) is not None
    assert key("log(x) * g", [0, 1, 2]) != key("log(x) * g", [0, 1, 4])
    assert key("x + g", [0, 1, 2]) != key("log(x) + g", [0, 1, 2])
    assert key("x + g", [0, 1, 5]) is None
    for right in ["scale(x)", "cut(x, 2)", "as.numeric(g)", "log(center(x) + 9)"]:
        assert key(right, [0, 1, 2]) is None


def test_an_unseen_level_gets_the_training_mean():
    data = table(g=list("bbbcaa"), h=list("pqqpqr"), x=[1, 1, 1, 1, 2, 2])
    encoding = encode("g * h + x:g + as.numeric(g)", data, range(4))
    assert encoding.names == ("gc", "hq", "as.numeric(g)", "gc:hq", "gb:x", "gc:x")
    test = np.array([4, 5])
    assert encoding.matrix(test).tolist() == [
        [0.25, 1.0, 1.25, 0.25, 1.5, 0.5],
        [0.25, 0.5, 1.25, 0.125, 1.5, 0.5],
    ]
    assert encoding.unseen(test) == {"g": 2, "h": 1}
    assert encoding.unseen(np.arange(4)) == {}
    assert encoding.readable_names[3] == "g: c (vs b) × h: q (vs p)"


def test_a_rare_level_is_not_missed():
    data = table(g=["a"] * 3001 + ["rare"] + ["b"] * 3000)
    assert encode("g", data).names == ("gb", "grare")


def test_a_factor_with_one_training_level_has_no_contrast():
    data = table(g=list("aab"), x=[1, 2, 3])
    assert encode("g", data, [0, 1]).matrix(np.arange(3)).shape == (3, 0)
    assert encode("g * x", data, [0, 1]).names == ("x",)
    assert encode("g:x", data, [0, 1]).matrix(np.arange(3)).ravel().tolist() == [1, 2, 3]
    assert encode("g", data, [0, 1]).describe() == [("g", "only level", "a")]


def test_raw_columns_are_imputed_before_any_transform():
    data = table(
        x=[1, 4, 16, 100, None, None], g=["b", "a", "b", "a", None, None], z=[1] * 5 + [None]
    )
    encoding = encode("log10(x) + g + I(x > 9) + z", data, range(5), impute=True, indicators=True)
    assert encoding.matrix(np.array([5])).tolist() == [[1, 0, 1, 1, 1, 1]]
    assert encoding.names[-2:] == ("is.na(x)TRUE", "is.na(g)TRUE")
    assert encoding.term_of_column == (0, 1, 2, 3, -1, -1)
    assert ("x", "imputed value", "10") in encoding.describe()
    assert ("g", "imputed value", "a") in encoding.describe()
    assert "factor(round(x))10" in encode("factor(round(x))", data, range(5), impute=True).names


def test_a_lag_is_never_imputed():
    data = table(**{"x": [1, 2, 3], "lag(x, 1)": [None, 1, 2]})
    with pytest.raises(FitError, match=r"`lag\(x, 1\)` is missing in row 1"):
        encode("lag(x)", data, [1, 2], impute=True).matrix(np.arange(3))


def test_offsets_add_and_strata_combine():
    data = table(x=[1, 2, 3], g=["a", "a, b", "a"], h=["b, c", "c", "b, c"])
    encoding = encode("offset(x) + offset(2 * x) + strata(g) + strata(h)", data, [0])
    assert encoding.offset(np.arange(3)).tolist() == [3, 6, 9]
    first, second, third = encoding.strata(np.arange(3))
    assert first == third != second
    assert encode("strata(g)", data).strata(np.arange(2)).tolist() == ["a", "a, b"]


def test_extrapolated_rows_are_counted_once():
    data = table(x=[1, 2, 3, 4, 0, 9, 2], z=[1, 2, 3, 4, 9, 2, 4])
    encoding = encode("ns(x, 2) + bs(z)", data, range(4))
    assert encoding.extrapolated(np.arange(7)) == 2
    assert ("ns(x, 2)", "knots", "2.5") in encoding.describe()


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("poly(x, 2)", "needs 3 distinct values and has 2"),
        ("bs(same)", "2 distinct values"),
        ("ns(x, 3)", "reaches the upper boundary"),
        ("rcs(x, 3)", "6 rows"),
        ("cut(same, 2)", "2 distinct values"),
        ("log(scale(x))", "undefined in row 1"),
        ("absent", "missing in every row"),
    ],
)
def test_a_training_set_that_cannot_support_a_term_fails_the_fit(right, message):
    data = table(x=[1, 2, 2, 3], same=[0.1, 0.1, 0.1, 2], absent=[None, None, None, 1])
    with pytest.raises(FitError, match=message):
        encode(right, data, range(3), impute=True).matrix(np.arange(3))


def test_scaling_a_constant_gives_zeros():
    matrix = encode("scale(x)", table(x=[0.1, 0.1, 0.1, 1.1]), range(3)).matrix(np.arange(4))
    assert matrix.ravel().tolist() == [0, 0, 0, 1]


def test_a_users_function_gets_copies_of_complete_rows():
    def hinge(x, g, at, only):
        x -= at
        return np.maximum(x, 0) * (g == only)

    data = table(x=[1, 5, None, 9], g=list("aaab"))
    encoding = encode(
        "hinge(x, g, 2, only = 'a') + x", data, impute=True, functions={"hinge": hinge}
    )
    assert encoding.matrix(np.arange(4)).tolist() == [[0, 1], [3, 5], [3, 5], [0, 9]]


@pytest.mark.parametrize("right", ["f(x)", "ns(f(x), 2)", "f(scale(x))", "offset(f(x))"])
@pytest.mark.parametrize(
    "leaky",
    [
        lambda x: x - x.mean(),
        lambda x: x / x.max(),
        lambda x: x.argsort().argsort(),
        lambda x: np.roll(x, 1),
        lambda x: x > np.median(x),
        lambda x: np.minimum(x, np.quantile(x, 0.99)),
        np.cumsum,
    ],
)
def test_a_function_that_reads_other_rows_is_refused(right, leaky):
    with pytest.raises(FormulaError, match="`f` depends on other rows"):
        encode(right, mixed_table(), functions={"f": leaky})
    assert encode(right, mixed_table(), functions={"f": np.arctan}).intercept


@pytest.mark.parametrize(
    ("function", "message"),
    [(np.mean, "one number for each row"), (lambda x: x.shift(1), "AttributeError")],
)
def test_a_broken_function_is_named(function, message):
    with pytest.raises(FormulaError, match=f"Your function `f`.*{message}"):
        encode("f(x)", mixed_table(), functions={"f": function})


def test_knots_that_fall_on_ties_are_rs():
    # Hmisc::rcspline.eval(t, nk = 4, knots.only = TRUE), and attr(splines::ns(u, 5), "knots")
    t = np.array([0] * 20 + [0.7, 1.2, 1.7, 4, 4.3, 6.8, 8.5, 12.1, 13.2, 18.8])
    assert RestrictedCubic(4, None).learn(t)["knots"] == [0.7, 1.4, 6.8]
    u = np.append(np.zeros(64), np.arange(1, 43))
    assert NaturalSpline(4, None, None, 3, False).learn(u)["knots"] == [0, 0, 0, 21]


def test_knots_that_differ_by_rounding_are_one():
    knots = RestrictedCubic(4, (0.1, 0.2, 0.3, 0.1 + 0.2)).learn(np.arange(9.0))["knots"]
    assert knots == [0.1, 0.2, 0.3]
