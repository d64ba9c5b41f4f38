"""What a formula says about itself before any training set is seen."""

import copy
import pickle

import numpy as np
import pytest
from formula.tables import encode, mixed_table, table, terms_of

from nestreport.errors import FormulaError
from nestreport.formula import Lag, parse

DATA = mixed_table()


def test_a_formula_lists_what_is_written_in_it():
    formula = parse(
        "log(y) ~ poly(T, {d}, raw = T) + Q('a b') + sin(pi * t) + pi + {v} + . + (1|g)"
    )
    assert formula.mentioned == ("y", "T", "a b", "t", "pi", "g")
    assert formula.placeholders == ("d", "v")
    assert formula.has_dot
    assert parse("~ x").response is None
    assert not parse("y ~ x.1 + .5").has_dot


@pytest.mark.parametrize("name", ["class", "µg", "x.T", "C", "I", "np", "pi", "T", "größe", "आयु"])
def test_any_r_name_is_a_column(name):
    data = table(**{name: [1.0, 2.0, 4.0]})
    assert encode(f"I(2 * {name})", data).matrix(np.arange(3)).ravel().tolist() == [2, 4, 8]


def test_odd_names_survive_the_dot():
    names = ["a b", "TRUE", ".", "back`tick", "back\\slash", "{df}", "1st", "line\nbreak", "a + b"]
    data = table(**{name: [1.0, 2.0] for name in names})
    assert terms_of(terms_of(".", data).text, data).columns == tuple(names)


@pytest.mark.parametrize(
    ("right", "text"),
    [
        (".", "x + z + k"),
        (". - z + log(x)", "x + k + log(x)"),
        (". - x - z - k + g", "x + z + k - x - z - k + g"),
        ("g * .", "g * (x + z + k)"),
        (".^2 - x:z", "(x + z + k)^2 - x:z"),
        ("g + x - .", "g + x - (x + z + k)"),
    ],
)
def test_the_dot_is_written_out(right, text):
    terms = parse(f"y ~ {right}").terms(DATA, ["x", "z", "k"], {}, {})
    assert terms.text == text
    assert terms.labels == terms_of(text, DATA).labels


@pytest.mark.parametrize(
    ("right", "value", "text"),
    [
        ("ns(x, {p})", np.int64(3), "ns(x, 3)"),
        ("I(x^{p})", -0.5, "I(x^-0.5)"),
        ("I({p}^2 * x)", -2, "I((-2)^2 * x)"),
        ("I(x * {p})", 0.1 + 0.2, "I(x * 0.30000000000000004)"),
        ("poly(x, 2, raw = {p})", True, "poly(x, 2, raw = TRUE)"),
        ("{p} + ns({p}, 2) + I({p} > 1)", "x", "x + ns(x, 2) + I(x > 1)"),
        ("relevel(g, {p}) + I(g == {p})", "b", 'relevel(g, "b") + I(g == "b")'),
        ("I(day > {p})", "2020-02-01", 'I(day > "2020-02-01")'),
        ("I(g == {p})", 'a") + z + I("', 'I(g == "a\\") + z + I(\\"")'),
    ],
)
def test_placeholders_are_values_not_text(right, value, text):
    terms = terms_of(right, DATA, p=value)
    assert terms.text == text
    assert terms_of(text, DATA).labels == terms.labels


def test_columns_are_told_apart_by_their_role():
    terms = terms_of("factor(k):lag(y) + z - z + offset(log(x)) + strata(b) + (day | g)", DATA)
    assert terms.labels == ("factor(k):lag(y, 1)",)
    assert terms.variables == (frozenset({"k", "y"}),)
    assert terms.columns == ("k", "x", "b", "day", "g")
    assert terms.fixed_columns == terms.factor_columns == ("k",)
    assert terms.has_offset and terms.strata
    (effect,) = terms.random_effects
    assert (effect.group, effect.terms.labels, effect.terms.intercept) == ("g", ("day",), True)
    assert not terms_of("x + (0 + z | g)", DATA).random_effects[0].terms.intercept
    assert terms_of("g + cut(x, 2) + I(z > 0)", DATA).factor_columns == ("g",)


def test_lags_move_to_the_leaves():
    terms = terms_of("lag(log(x), 2) + lag(lag(z) + x, k = 3) + lag(k, 0) + k", DATA)
    assert terms.lags == (Lag("x", 2), Lag("z", 4), Lag("x", 3))
    assert terms.columns == ("k",)
    assert len(terms.labels) == 3
    lagged = DATA.with_columns({"lag(x, 2)": DATA["k"]})
    matrix = encode("lag(log(x), 2) + log(x)", lagged).matrix(np.arange(60))
    np.testing.assert_array_equal(matrix.T, np.log([DATA["k"].values, DATA["x"].values]))


def test_what_is_learned_is_named():
    assert terms_of("x + poly(z, 2, raw = TRUE)", DATA).learned == ()
    learned = terms_of("ns(scale(x), 2) + g + bs(z)", DATA).learned
    assert tuple(map(str, learned)) == ("centres and scales", "spline knots", "factor levels")


@pytest.mark.parametrize(
    ("right", "warning"),
    [
        ("x^2", "`x^2` means just `x`, as in R. For the power, write `I(x^2)`."),
        ("I(g == 'A')", "`g` is compared with `A`, which it never equals. Did you mean `a`?"),
        ("bs(x, 2)", "`bs(x, 2)` has 3 columns, as in R, although `df` is 2."),
    ],
)
def test_likely_slips_are_warned_of(right, warning):
    assert list(map(str, terms_of(right, DATA).warnings)) == [warning]
    assert terms_of("(x + z)^2 + I(g == 'a') + bs(x, 3)", DATA).warnings == ()


def test_terms_can_be_sent_to_a_worker():
    terms = terms_of("ns(x, 3) * g + I(g %in% c('a', 'b')) + (1 | k)", DATA)
    assert b"ns(x, 3)" in pickle.dumps(terms)
    assert copy.deepcopy(terms).labels == terms.labels
    assert len({terms, terms_of(terms.text, DATA)}) == 1


def test_a_long_sum_is_not_deep():
    data = table(**{f"x{i}": [1.0, 2.0] for i in range(3000)})
    total = " + ".join(data)
    assert len(terms_of(total, data).labels) == 3000
    assert encode(f"I({total})", data).matrix(np.arange(2)).tolist() == [[3000], [6000]]


@pytest.mark.parametrize(
    ("left", "form", "transformed", "expected"),
    [
        ("a", "value", False, [[4, 1, np.nan]]),
        ("a - n", "value", True, [[-1, -1, np.nan]]),
        ("sqrt(a)", "value", True, [[2, 1, np.nan]]),
        ("factor(a)", "value", False, [[1, 0, np.nan]]),
        ("n > 3 | a > 2", "value", True, [[1, 0, np.nan]]),
        ("cbind(a, n - a)", "cbind", False, [[4, 1, np.nan], [1, 1, np.nan]]),
        ("Surv(event = a == 1, n)", "Surv", False, [[5, 2, 3], [0, 1, np.nan]]),
    ],
)
def test_the_response_is_one_expression(left, form, transformed, expected):
    response = parse(f"{left} ~ 1").response
    assert (response.form, response.transformed) == (form, transformed)
    columns = response.evaluate(table(a=[4, 1, None], n=[5, 2, 3]), {})
    np.testing.assert_array_equal([column.values for column in columns], expected)


@pytest.mark.parametrize(
    ("left", "message"),
    [
        ("log(a)", r"`log\(a\)` is infinite or undefined in rows 2 and 4"),
        ("scale(a)", "its own row alone"),
        ("a - lag(a)", r"cannot hold a placeholder, `.` or `lag\(\)`"),
        ("Surv(a, a, a)", r"Surv\(time, status\)"),
        ("cbind(a, g)", "a number is needed"),
    ],
)
def test_unsound_responses_are_refused(left, message):
    with pytest.raises(FormulaError, match=message):
        parse(f"{left} ~ 1").response.evaluate(table(a=[1, 0, None, -1], g=list("abab")), {})


@pytest.mark.parametrize(
    ("left", "expected"),
    [
        ("ifelse(a == 1, death, last)", [3, 8, np.nan, np.nan]),
        ("I(a == 1 | death > 5)", [1, np.nan, 1, np.nan]),
        ("I(a == 1 & death > 5)", [0, 0, np.nan, np.nan]),
        ("pmin(death, last)", [np.nan] * 4),
    ],
)
def test_a_response_is_missing_only_where_rs_is(left, expected):
    data = table(a=[1, 0, 1, None], death=[3, None, None, None], last=[None, 8, 2, 2])
    (column,) = parse(f"{left} ~ 1").response.evaluate(data, {})
    np.testing.assert_array_equal(column.values, expected)


def test_an_infinite_response_is_refused_beside_an_unused_missing_input():
    with pytest.raises(FormulaError, match="infinite or undefined in row 1"):
        parse("ifelse(a < 1, log(a), n) ~ 1").response.evaluate(table(a=[0, 1], n=[None, 1]), {})


def test_intervals_of_dates_are_named_by_their_start_as_in_r():
    cut = 'cut(day, as.Date(c("2020-01-01", "2020-02-01", "2020-04-01")))'
    encoding = encode(f'I({cut} == "2020-02-01") + relevel({cut}, "2020-02-01")', DATA)
    assert encoding.matrix(np.array([30, 31])).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("factor", ["cut(x, c(0, 3, 9))", "factor(k)", 'relevel(g, "b")'])
def test_a_level_that_a_computed_factor_lacks_is_noticed(factor):
    assert "which it never equals" in str(terms_of(f'I({factor} == "(3, 9]")', DATA).warnings[0])
    with pytest.raises(FormulaError, match="has no level"):
        terms_of(f'relevel({factor}, "(3, 9]")', DATA)


def test_numbering_labels_that_spell_other_numbers_is_warned_of():
    data = table(dose=["10", "20", "50"], grade=["1", "2", "3"])
    assert "not the number that it spells" in str(terms_of("as.numeric(dose)", data).warnings[0])
    assert not terms_of("as.numeric(grade) + as.numeric(factor(dose))", data).warnings
    assert "quotation" in str(
        terms_of('as.numeric(ifelse(grade == "1", "10", "9"))', data).warnings[0]
    )
